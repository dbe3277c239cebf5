// SPDX-License-Identifier: Apache-2.0
// Escaping, patterns and the printing of values.
#include "support/check.h"

#include <stdio.h>

#include "base/escape.h"
#include "base/regexp.h"
#include "profile/units.h"

#define assert_written(put, expected, ...)             \
    do {                                               \
        TP_AUTO_BUFFER written = {0};                  \
        put(&written, __VA_ARGS__);                    \
        assert_str(tp_buffer_str(&written), expected); \
    } while (0)

TEST(control_characters_never_pass)
{
    assert_written(tp_put_printable, "a long name \\x1b[2J\\x0a\t\\x7f", TP_STR("a long name \033[2J\n\t\177"));
    assert_written(tp_put_printable, "\\x9b \\x9b gr\xc3\x9f", TP_STR("\xc2\x9b \x9b gr\xc3\x9f"));
    assert_written(tp_put_printable, "1234567\\x7f", TP_STR("1234567\177"));
}

TEST(markup_stays_text)
{
    assert_written(tp_put_html, "&lt;a b=&#34;&#39;&amp;&gt;\xef\xbf\xbd\xef\xbf\xbd", TP_STR("<a b=\"'&>\001\xff"));
    assert_written(tp_put_json_string, "\"\\u003c/script>\\\"\\\\\\u000a\xef\xbf\xbd\"", TP_STR("</script>\"\\\n\xc3"));
    assert_written(tp_put_shell_word, "'it'\\''s $x'", TP_STR("it's $x"));
    assert_written(tp_put_shell_word, "lib/a.so", TP_STR("lib/a.so"));
}

TEST(a_csv_cell_is_never_a_formula)
{
    assert_written(tp_put_csv_cell, "'=cmd()", TP_STR("=cmd()"));
    assert_written(tp_put_csv_cell, "' @sum", TP_STR(" @sum"));
    assert_written(tp_put_csv_cell, "\"'-a,\"\"b\"\"\"", TP_STR("-a,\"b\""));
    assert_written(tp_put_csv_cell, "a+b", TP_STR("a+b"));
}

static bool matches(const char *pattern, const char *text)
{
    TP_AUTO_REGEXP *regexp = NULL;
    bool found = false;
    assert_ok(tp_regexp_new(tp_str_of(pattern), &regexp));
    assert_ok(tp_regexp_matches(regexp, tp_str_of(text), &found));
    return found;
}

TEST(patterns_have_gos_syntax)
{
    assert_true(matches("(?<word>a)(?i)B\\pL", "xabü"));
    assert_true(matches("^a.b$", "a\377b"));
    assert_false(matches("^[(?<]$", "P"));
    tp_regexp *regexp;
    assert_fails(tp_regexp_new(TP_STR("a("), &regexp), "missing closing ): `a(`");
    assert_fails(tp_regexp_new(TP_STR("\\C"), &regexp), "invalid escape sequence");
    assert_fails(tp_regexp_new(TP_STR("(?<=a)"), &regexp), "error parsing regexp");
}

TEST(a_unicode_class_has_long_names_in_any_case)
{
    assert_true(matches("^\\p{Letter}\\p{decimal number}\\p{greek}\\pl\\p{lu}$", "ü1αaB"));
    assert_true(matches("^[\\p{Uppercase_Letter}\\p{punct}]+\\p{^Letter}\\P{digit}$", "A.1x"));
    assert_false(matches("\\p{Lowercase-Letter}|\\p{Old_Italic}|\\p{SignWriting}", "A1"));
    assert_true(matches("^\\\\pl\\Q\\p{letter}\\E$", "\\pl\\p{letter}"));
    tp_regexp *regexp;
    const char *const invalid[] = {"\\p", "\\p{", "\\p{^", "\\p{}", "\\p{Letters}", "\\p{letter=L}", "\\p_"};
    for (size_t i = 0; i < TP_COUNT_OF(invalid); i++)
        assert_fails(tp_regexp_new(tp_str_of(invalid[i]), &regexp), "error parsing regexp");
}

TEST(values_take_pprofs_units)
{
    assert_written(tp_put_value, "1.50MB", 3 << 19, "bytes", "auto");
    assert_written(tp_put_value, "-90s", -90000, "Milliseconds", "minimum");
    assert_written(tp_put_value, "2hrs", 7200, "seconds", "auto");
    assert_written(tp_put_value, "0", -4, "ns", "s");
    assert_written(tp_put_value, "2048B", 2, "kb", "ms");
    assert_written(tp_put_value, "7ms", 7, "count", "ms");
    assert_written(tp_put_value, "-9223372036854775808", INT64_MIN, "count", "auto");
    assert_written(tp_put_percentage, "  100%", 9996, 10000);
    assert_written(tp_put_percentage, " 5.50%", -55, 1000);
    assert_written(tp_put_percentage, "0.012%", 123, 1000000);
    assert_written(tp_put_percentage, "    0%", 1, 0);
}

TEST(values_round_as_printf_does)
{
    uint64_t seed = 7;
    for (int i = 0; i < 50000; i++) {
        int64_t value = (int64_t)(test_random(&seed) >> (1 + i % 60)) + 1024;
        const char *from = i % 2 ? "bytes" : "us", *to = i % 2 ? "kB" : "ms", *unit;
        char number[64], expected[80];
        snprintf(number, sizeof number, "%.2f", tp_unit_scale(value, from, to, &unit));
        tp_str digits = tp_str_of(number);
        tp_str_eat_suffix(&digits, ".00");
        snprintf(expected, sizeof expected, "%.*s%s", (int)digits.size, number, unit);
        assert_written(tp_put_value, expected, value, from, to);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(control_characters_never_pass),
        cmocka_unit_test(markup_stays_text),
        cmocka_unit_test(a_csv_cell_is_never_a_formula),
        cmocka_unit_test(patterns_have_gos_syntax),
        cmocka_unit_test(a_unicode_class_has_long_names_in_any_case),
        cmocka_unit_test(values_take_pprofs_units),
        cmocka_unit_test(values_round_as_printf_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
