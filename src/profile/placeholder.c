// SPDX-License-Identifier: Apache-2.0
// placeholder.c - writes and recognizes the placeholders of unnamed functions.
#include "profile/placeholder.h"

#include "base/path.h"

tp_str tp_file_in_placeholder(tp_str path)
{
    tp_str name = tp_last_component(path), inside = name;
    return tp_str_eat(&inside, "[") && tp_str_eat_suffix(&inside, "]") ? inside : name;
}

void tp_put_placeholder(tp_buffer *out, tp_str path, uint64_t start)
{
    tp_put_char(out, '[');
    tp_put(out, tp_file_in_placeholder(path));
    tp_puts(out, "+0x");
    tp_put_hex(out, start, 1);
    tp_put_char(out, ']');
}

bool tp_parse_placeholder(tp_str text, tp_placeholder *out)
{
    if (!tp_str_eat(&text, "[") || !tp_str_eat_suffix(&text, "]"))
        return false;
    size_t plus = tp_str_find_last_byte(text, '+');
    tp_str digits = tp_str_skip(text, plus);
    tp_placeholder placeholder = {.file = tp_str_head(text, plus)};
    if (!placeholder.file.size || !tp_str_eat(&digits, "+0x") || !tp_parse_uint(digits, 16, &placeholder.start))
        return false;
    if (out)
        *out = placeholder;
    return true;
}

bool tp_profile_has_placeholders(const tp_profile *profile)
{
    for (size_t i = 0; i < profile->functions.count; i++) {
        const tp_function *function = &profile->functions.items[i];
        tp_str name = tp_profile_string(profile, function->system_name ? function->system_name : function->name);
        if (name.data[0] == '[' && tp_parse_placeholder(name, NULL))
            return true;
    }
    return false;
}
