// SPDX-License-Identifier: Apache-2.0
// frame_pattern.c - lists the strings of frames, and keeps what a regexp says of each.
#include "analysis/frame_pattern.h"

#include "analysis/view.h"
#include "base/texts.h"

// How a string is used.
enum { AS_PATH = 1, AS_NAME = 2, AS_BINARY = 4 };

// What can be pasted for a string: a function's name, or "[libc.so.6]" as reports call a binary's unnamed code.
static tp_error *find_printed_name(tp_str text, unsigned uses, tp_arena *arena, tp_str *name)
{
    *name = uses & AS_NAME ? text : TP_STR("");
    if (name->size || !text.size || !(uses & AS_BINARY))
        return NULL;
    TP_AUTO_BUFFER printed = {0};
    tp_put_frame_name(&printed, &(tp_frame){.object = text});
    return tp_buffer_take(&printed, arena, name);
}

tp_error *tp_frame_texts_collect(tp_frame_texts *out, const tp_profile *profile, tp_arena *arena)
{
    size_t string_count = tp_strings_count(&profile->strings), count = 0;
    uint8_t *uses = TP_NEW(arena, uint8_t, string_count);
    bool *is_function = TP_NEW(arena, bool, string_count);
    tp_string_id *ids = TP_NEW(arena, tp_string_id, string_count);
    tp_str *texts = TP_NEW(arena, tp_str, string_count), *names = TP_NEW(arena, tp_str, string_count);
    TP_TRY_ALLOC(uses && is_function && ids && texts && names);

    for (size_t i = 0; i < profile->mappings.count; i++)
        uses[profile->mappings.items[i].file] |= AS_BINARY;
    for (size_t i = 0; i < profile->functions.count; i++) {
        uses[profile->functions.items[i].name] |= AS_NAME;
        uses[profile->functions.items[i].file] |= AS_PATH;
    }
    for (tp_string_id id = 0; id < string_count; id++) {
        if (!uses[id])
            continue;
        ids[count] = id;
        is_function[count] = uses[id] & AS_NAME;
        texts[count] = tp_profile_string(profile, id);
        TP_TRY(find_printed_name(texts[count], uses[id], arena, &names[count]));
        count++;
    }
    *out = (tp_frame_texts){.candidates = {.texts = texts, .names = names, .count = count},
                            .ids = ids,
                            .is_function = is_function,
                            .string_count = string_count};
    return NULL;
}

tp_error *tp_frame_pattern_parse(tp_frame_pattern *pattern, const char *text, const tp_query *query, tp_fields ignored)
{
    *pattern = (tp_frame_pattern){0};
    return tp_identities_parse(&pattern->identities, text, query, ignored);
}

tp_error *tp_frame_pattern_run(tp_frame_pattern *pattern, const tp_context *context, const char *option,
                               const tp_frame_texts *texts)
{
    tp_identities *identities = &pattern->identities;
    if (!identities->regexp)
        return NULL;
    TP_AUTO_FREE bool *selected = calloc(texts->candidates.count + 1, sizeof *selected);
    pattern->strings = TP_NEW(&identities->arena, bool, texts->string_count);
    TP_TRY_ALLOC(selected && pattern->strings);
    tp_pattern regexp = {.option = option, .text = identities->regexp, .literal = identities->query->literal};
    TP_TRY(tp_pattern_select(context, regexp, texts->candidates, selected, &pattern->selects_strings));
    for (size_t i = 0; i < texts->candidates.count; i++)
        pattern->strings[texts->ids[i]] = selected[i];
    return NULL;
}

void tp_frame_pattern_free(tp_frame_pattern *pattern)
{
    tp_identities_free(&pattern->identities);
}

static bool selects_a_string_of(const bool *strings, const tp_profile *profile, const tp_location *location,
                                uint32_t line)
{
    if (location->mapping != TP_NONE && strings[profile->mappings.items[location->mapping].file])
        return true;
    if (location->line_count == 0)
        return false;
    const tp_function *function = &profile->functions.items[profile->lines.items[location->first_line + line].function];
    return strings[function->name] || strings[function->file];
}

bool tp_frame_pattern_matches(tp_frame_pattern *pattern, const tp_profile *profile, uint32_t location, uint32_t line)
{
    return (pattern->strings &&
            selects_a_string_of(pattern->strings, profile, &profile->locations.items[location], line)) ||
           tp_identities_match(&pattern->identities, profile, location, line);
}
