// SPDX-License-Identifier: Apache-2.0
// mixed_builds.c - hides the placeholders of unnamed functions where those of several builds could be confused.
#include "base/hash.h"
#include "binaries/miss.h"
#include "profile/placeholder.h"
#include "symbolize/symbolize.h"

// Never 0.
static uint64_t key_of_file(tp_str file)
{
    return tp_hash_bytes(file.data, file.size, 0) | 1;
}

// The key of the file that the function's placeholder names, or 0 if it has no placeholder.
static uint64_t key_of_placeholder(const tp_profile *profile, const tp_function *function)
{
    tp_placeholder placeholder;
    return tp_function_has_placeholder(profile, function, &placeholder) ? key_of_file(placeholder.file) : 0;
}

// The key of the location's file, or 0 if the location has a name or no file.
static uint64_t key_of_unnamed(const tp_profile *profile, const uint64_t *placeholder_keys, const tp_location *location)
{
    if (location->line_count) {
        uint32_t function = profile->lines.items[location->first_line].function;
        if (placeholder_keys[function] || profile->functions.items[function].name)
            return placeholder_keys[function];
    }
    // A stray address says nothing of the build.
    tp_miss miss = (tp_miss)location->placement.miss;
    if (location->mapping == TP_NONE || miss == TP_MISS_OUTSIDE || miss == TP_MISS_AMBIGUOUS)
        return 0;
    return key_of_file(
        tp_file_in_placeholder(tp_profile_string(profile, profile->mappings.items[location->mapping].file)));
}

// Judged by the build ids, else by the files that were found, else by the lengths of the mappings.
static bool are_of_one_build(const tp_profile *profile, const tp_location *a, const tp_location *b)
{
    static const tp_mapping none = {0};
    const tp_mapping *first = a->mapping == TP_NONE ? &none : &profile->mappings.items[a->mapping];
    const tp_mapping *second = b->mapping == TP_NONE ? &none : &profile->mappings.items[b->mapping];
    if (first->build_id && second->build_id)
        return first->build_id == second->build_id;
    if (a->placement.binary || b->placement.binary)
        return a->placement.binary == b->placement.binary;
    return first->limit - first->start == second->limit - second->start;
}

tp_error *tp_hide_placeholders_of_mixed_builds(tp_profile *profile)
{
    enum { NOT_SEEN = TP_NONE - 1, MIXED = TP_NONE - 2 };
    TP_AUTO_FREE tp_map first_location = {0}; // by the key of a file that has placeholders
    TP_AUTO_FREE uint64_t *placeholder_keys = calloc(profile->functions.count + 1, sizeof *placeholder_keys);
    TP_TRY_ALLOC(placeholder_keys);
    for (size_t i = 0; i < profile->functions.count; i++) {
        placeholder_keys[i] = key_of_placeholder(profile, &profile->functions.items[i]);
        TP_TRY_ALLOC(!placeholder_keys[i] || tp_map_put(&first_location, placeholder_keys[i], NOT_SEEN));
    }
    for (uint32_t i = 0; first_location.count && i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        uint64_t key = key_of_unnamed(profile, placeholder_keys, location);
        uint32_t first = key ? tp_map_get(&first_location, key) : TP_NONE;
        if (first == NOT_SEEN)
            TP_TRY_ALLOC(tp_map_put(&first_location, key, i));
        else if (first < MIXED && !are_of_one_build(profile, &profile->locations.items[first], location))
            TP_TRY_ALLOC(tp_map_put(&first_location, key, MIXED));
    }
    for (size_t i = 0; i < profile->functions.count; i++) {
        tp_function *function = &profile->functions.items[i];
        if (placeholder_keys[i] && tp_map_get(&first_location, placeholder_keys[i]) == MIXED) {
            function->system_name = function->system_name ? function->system_name : function->name;
            function->name = 0;
        }
    }
    return NULL;
}
