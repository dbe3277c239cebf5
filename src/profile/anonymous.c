// SPDX-License-Identifier: Apache-2.0
// anonymous.c - spells the names of anonymous functions.
#include "profile/anonymous.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/path.h"

#define PREFIX "(anonymous "

// A line or a column of 0 is left out.
static tp_error *spell(tp_buffer *name, tp_str file, int64_t line, uint32_t column)
{
    name->size = 0;
    tp_puts(name, PREFIX);
    tp_put(name, file);
    if (line)
        tp_printf(name, ":%" PRId64, line);
    if (line && column)
        tp_printf(name, ":%" PRIu32, column);
    tp_put_char(name, ')');
    return tp_buffer_finish(name);
}

tp_error *tp_builder_anonymous_function(tp_builder *builder, tp_string_id file, uint32_t line, uint32_t column,
                                        uint32_t *index)
{
    TP_AUTO_BUFFER name = {0};
    tp_function function = {.file = file, .start_line = line};
    TP_TRY(spell(&name, tp_profile_string(builder->profile, file), line, column));
    TP_TRY(tp_builder_string(builder, tp_buffer_str(&name), &function.system_name));
    function.name = function.system_name;
    return tp_builder_function(builder, function, index);
}

bool tp_is_anonymous_function(const tp_profile *profile, const tp_function *function, uint32_t *column)
{
    tp_str rest = tp_profile_string(profile, function->system_name);
    if (!function->file || !tp_str_eat(&rest, PREFIX))
        return false;
    tp_str file = tp_profile_string(profile, function->file);
    if (!tp_str_equal(tp_str_head(rest, file.size), file))
        return false;
    rest = tp_str_skip(rest, file.size);
    uint64_t numbers[2] = {0};
    for (size_t i = 0; i < TP_COUNT_OF(numbers) && tp_str_eat(&rest, ":"); i++)
        tp_str_eat_uint(&rest, 10, &numbers[i]);
    *column = (uint32_t)numbers[1];
    return tp_str_is(rest, ")") && numbers[0] == (uint64_t)function->start_line && numbers[0] <= UINT32_MAX;
}

// Notes that a value was seen under a key. The key then holds `several` if it has seen different values.
static bool note(tp_map *seen, uint64_t key, uint32_t value, uint32_t several)
{
    uint32_t before = tp_map_get(seen, key);
    return tp_map_put(seen, key, before == TP_NONE || before == value ? value : several);
}

tp_error *tp_name_anonymous_functions(tp_profile *profile)
{
    const uint32_t several = TP_NONE - 1;
    TP_AUTO_FREE tp_map files_by_name = {0};
    TP_AUTO_FREE tp_map functions_by_line = {0};
    TP_AUTO_BUFFER name = {0};
    // The first pass gives the shortest names, and the second lengthens those that are then not unique.
    for (int pass = 0; pass < 2 && (pass == 0 || files_by_name.count); pass++) {
        for (size_t i = 0; i < profile->functions.count; i++) {
            tp_function *function = &profile->functions.items[i];
            uint32_t column;
            if (!tp_is_anonymous_function(profile, function, &column))
                continue;
            uint64_t line = (uint64_t)function->start_line << 32 | function->file;
            bool needs_folder = pass && tp_map_get(&files_by_name, function->name) == several;
            bool needs_column = pass && tp_map_get(&functions_by_line, line) == several;
            tp_str file = tp_profile_string(profile, function->file);
            TP_TRY(spell(&name, needs_folder ? file : tp_last_component(file), function->start_line,
                         needs_column ? column : 0));
            TP_TRY(tp_strings_intern(&profile->strings, tp_buffer_str(&name), &function->name));
            if (pass == 0)
                TP_TRY_ALLOC(note(&files_by_name, function->name, function->file, several) &&
                             note(&functions_by_line, line, function->system_name, several));
        }
    }
    return NULL;
}
