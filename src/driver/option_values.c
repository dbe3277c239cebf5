// SPDX-License-Identifier: Apache-2.0
// option_values.c - reads and prints the values of options.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver/options.h"
#include "profile/units.h"

static bool is_any_of(tp_str text, const char *words, bool ignore_case)
{
    tp_str rest = tp_str_of(words);
    for (tp_str word; tp_str_next_word(&rest, &word);)
        if (word.size == text.size &&
            (ignore_case ? strncasecmp(word.data, text.data, word.size) == 0 : tp_str_equal(word, text)))
            return true;
    return false;
}

bool tp_parse_flag_bool(tp_str text, bool *value)
{
    *value = is_any_of(text, "1 t T true True TRUE", false);
    return *value || is_any_of(text, "0 f F false False FALSE", false);
}

static bool parse_bool(tp_str text, bool *value)
{
    bool is_true = !text.size || is_any_of(text, "true t yes y 1", true);
    if (!is_true && !is_any_of(text, "false f no n 0", true))
        return false;
    *value = is_true;
    return true;
}

// As in Go's source: 0x, 0b, 0o or a leading 0 give the base, and underscores may part the digits.
static bool eat_go_integer(tp_str *text, int64_t *value)
{
    bool negative = tp_str_eat(text, "-");
    if (!negative)
        tp_str_eat(text, "+");
    unsigned base = tp_str_eat(text, "0x") || tp_str_eat(text, "0X")                                     ? 16
                    : tp_str_eat(text, "0b") || tp_str_eat(text, "0B")                                   ? 2
                    : tp_str_eat(text, "0o") || tp_str_eat(text, "0O") || tp_str_starts_with(*text, "0") ? 8
                                                                                                         : 10;
    int64_t sum = 0;
    for (bool wants_digit = true;; wants_digit = tp_str_eat(text, "_")) {
        tp_str next = tp_str_head(*text, 1);
        uint64_t digit;
        if (!tp_str_eat_uint(&next, base, &digit)) {
            *value = negative ? -sum : sum;
            return !wants_digit;
        }
        if (__builtin_mul_overflow(sum, base, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
        *text = tp_str_skip(*text, 1);
    }
}

static bool counts_bytes(const tp_option *option)
{
    return strcmp(option->value_name, "BYTES") == 0;
}

static bool parse_integer(const tp_option *option, const char *text, bool as_flag, int64_t *value)
{
    tp_str rest = tp_str_of(text);
    int64_t number;
    if (!(as_flag ? eat_go_integer(&rest, &number) : tp_str_eat_int(&rest, &number)))
        return false;
    if (rest.size) {
        const char *unit;
        if (!counts_bytes(option) || !tp_units_compatible(rest.data, "bytes") ||
            __builtin_mul_overflow(number, (int64_t)tp_unit_scale(1, rest.data, "bytes", &unit), &number))
            return false;
    }
    *value = number;
    return true;
}

static bool parse_float(const char *text, double *value)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || (unsigned char)text[0] <= ' ' || !isfinite(number))
        return false;
    *value = number;
    return true;
}

static tp_error *bad_value(const tp_option *option, tp_str value)
{
    static const char *const expected[] = {
        [TP_OPTION_BOOL] = "true or false",        [TP_OPTION_INT] = "a whole number", [TP_OPTION_FLOAT] = "a number",
        [TP_OPTION_STRING] = "text without a NUL", [TP_OPTION_CHOICE] = "one of",
    };
    TP_AUTO_BUFFER hint = {0};
    tp_puts(&hint,
            option->type == TP_OPTION_INT && counts_bytes(option) ? "a size such as 4GB" : expected[option->type]);
    for (const tp_choice *choice = option->choices; choice && choice->name; choice++)
        if (*choice->name)
            tp_printf(&hint, " %s%s", choice->name, choice[1].name ? "," : "");
    return tp_error_new(TP_ERR_USAGE, "invalid value \"%.*s\" for %s: expected %s", TP_STR_ARGS(value), option->name,
                        tp_buffer_cstring(&hint));
}

static tp_error *set(const tp_option *option, tp_settings *settings, tp_str value, bool as_flag, tp_arena *arena)
{
    void *member = (char *)settings + option->offset;
    const char *text = tp_arena_string(arena, value);
    TP_TRY_ALLOC(text);
    bool valid = strlen(text) == value.size;
    int choice = tp_option_choice(option, value);
    if (valid && option->type == TP_OPTION_BOOL)
        valid = as_flag ? tp_parse_flag_bool(value, member) : parse_bool(value, member);
    else if (valid && option->type == TP_OPTION_INT)
        valid = parse_integer(option, text, as_flag, member);
    else if (valid && option->type == TP_OPTION_FLOAT)
        valid = parse_float(text, member);
    else if (valid && option->type == TP_OPTION_STRING)
        *(const char **)member = text;
    else if ((valid = choice >= 0))
        *(unsigned *)member = (unsigned)choice;
    return valid ? NULL : bad_value(option, value);
}

tp_error *tp_option_set(const tp_option *option, tp_settings *settings, tp_str value, tp_arena *arena)
{
    return set(option, settings, value, false, arena);
}

tp_error *tp_option_set_from_flag(const tp_option *option, tp_settings *settings, tp_str value, tp_arena *arena)
{
    return set(option, settings, value, true, arena);
}

static void put_shortest_float(tp_buffer *out, double value)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    tp_puts(out, text);
}

void tp_option_put(tp_buffer *out, const tp_option *option, const tp_settings *settings)
{
    const void *member = (const char *)settings + option->offset;
    switch (option->type) {
    case TP_OPTION_BOOL:
        tp_puts(out, *(const bool *)member ? "true" : "false");
        break;
    case TP_OPTION_INT:
        tp_put_int(out, *(const int64_t *)member);
        break;
    case TP_OPTION_FLOAT:
        put_shortest_float(out, *(const double *)member);
        break;
    case TP_OPTION_STRING:
        tp_puts(out, *(const char *const *)member);
        break;
    case TP_OPTION_CHOICE:
        tp_puts(out, option->choices[*(const unsigned *)member].name);
    }
}
