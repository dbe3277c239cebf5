// SPDX-License-Identifier: Apache-2.0
// attributes.c - what contention and Java profiles have in common.
#include "formats/legacy/attributes.h"

#include "formats/legacy/counters.h"

static bool parse_number(tp_str text, int64_t *value)
{
    if (!tp_str_eat(&text, "0x"))
        return tp_str_eat_int(&text, value) && text.size == 0;
    uint64_t hex = 0;
    bool valid = tp_parse_uint(text, 16, &hex) && hex <= INT64_MAX;
    *value = (int64_t)hex;
    return valid;
}

static bool set_attribute(tp_attributes *attributes, tp_str key, tp_str value)
{
    int64_t millis;
    if (tp_str_is(key, "cycles/second"))
        return parse_number(value, &attributes->cycles_per_second);
    if (tp_str_is(key, "ms since reset"))
        return parse_number(value, &millis) && !__builtin_mul_overflow(millis, 1000000, &attributes->duration_nanos);
    if (tp_str_is(key, "sampling period")) {
        attributes->has_period = true;
        return parse_number(value, &attributes->period);
    }
    if (tp_str_is(key, "resolution"))
        attributes->resolution = value;
    else if (!tp_str_is(key, "format") || !tp_str_is(value, "java"))
        return tp_str_is(key, "discarded samples");
    attributes->is_java = true;
    return true;
}

bool tp_attributes_parse(tp_legacy *reader, tp_attributes *attributes)
{
    *attributes = (tp_attributes){0};
    tp_str key, value;
    while (tp_legacy_next_line(reader) && tp_str_cut(reader->lines.line, "=", &key, &value) &&
           !tp_str_contains(key, "@") && !tp_str_starts_with(key, "0x"))
        if (!set_attribute(attributes, tp_str_trim(key), tp_str_trim(value)))
            return false;
    return true;
}

tp_error *tp_parse_amount_row(tp_legacy *reader, int64_t *amount, int64_t *count, bool *valid)
{
    tp_str text = reader->lines.line;
    *valid = tp_eat_counter(&text, amount) && tp_eat_counter(&text, count) && tp_eat_token(&text, "@");
    if (*valid)
        TP_TRY(tp_legacy_parse_addresses(reader, text, valid));
    if (*valid) {
        *count = tp_unwrap_counter(reader, *count, 0);
        *amount = tp_unwrap_counter(reader, *amount, 1);
    }
    return NULL;
}

bool tp_has_java_attributes(tp_bytes input)
{
    tp_legacy_header header = tp_legacy_header_of_input(input);
    if (header != TP_LEGACY_CONTENTION)
        return header == TP_LEGACY_JAVA_HEAP;
    tp_legacy reader = tp_legacy_at_header(NULL, input, NULL);
    tp_attributes attributes;
    tp_attributes_parse(&reader, &attributes);
    return attributes.is_java;
}
