// SPDX-License-Identifier: Apache-2.0
// builds.c - finds out whether a base is of another build, and which of the two builds' functions correspond.
#include "analysis/listing/steps.h"
#include "base/path.h"

static size_t mapping_slot(const tp_profile *profile, const tp_location *location)
{
    return location->mapping == TP_NONE ? profile->mappings.count : location->mapping;
}

static uint8_t sides_of(uint8_t uses)
{
    return uses & (TP_USED_BY_NEW | TP_USED_BY_BASE);
}

// The new build's functions, mappings and binaries.
typedef struct {
    tp_map by_name_and_file; // functions
    tp_map by_identity;      // functions, by their start lines too
    tp_map builds;           // of mappings, by build id or else by binary
    tp_map file_names;       // of mappings
} new_side;

static void free_new_side(new_side *side)
{
    tp_map_free(&side->by_name_and_file);
    tp_map_free(&side->by_identity);
    tp_map_free(&side->builds);
    tp_map_free(&side->file_names);
}

static uint64_t hash_base_name(const tp_profile *profile, tp_string_id path, uint64_t seed)
{
    tp_str name = tp_path_base(tp_profile_string(profile, path));
    return tp_hash_bytes(name.data, name.size, seed);
}

// The system name tells overloads apart. Folders do not count, since each build may have had its own.
static uint64_t function_key(const tp_profile *profile, const tp_function *function)
{
    return hash_base_name(profile, function->file, (uint64_t)function->system_name << 32 | function->name);
}

// 0 if nothing tells the build.
static uint64_t build_key(const tp_listing *listing, const tp_location *location)
{
    const tp_profile *profile = &listing->view.profile;
    tp_string_id id = location->mapping == TP_NONE ? 0 : profile->mappings.items[location->mapping].build_id;
    const tp_bundle_site *site = id ? NULL : tp_binaries_site(listing->request.binaries, location);
    if (site && site->function) {
        const char *identity = site->function->binary->identity;
        return tp_hash_bytes(identity, strlen(identity), 0) | (uint64_t)1 << 63;
    }
    return id ? id : (uint64_t)location->placement.binary << 32;
}

static uint64_t file_key(const tp_profile *profile, const tp_location *location)
{
    return location->mapping == TP_NONE ? 0
                                        : hash_base_name(profile, profile->mappings.items[location->mapping].file, 0);
}

static tp_error *gather_new_side(tp_listing *listing, new_side *side)
{
    const tp_profile *profile = &listing->view.profile;
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        if (listing->locations[i].uses & TP_USED_BY_NEW)
            TP_TRY_ALLOC(tp_map_put(&side->builds, build_key(listing, location), 0) &&
                         tp_map_put(&side->file_names, file_key(profile, location), 0));
    }
    for (uint32_t i = (uint32_t)profile->functions.count; i-- > 0;) {
        const tp_function *function = &profile->functions.items[i];
        uint64_t key = function_key(profile, function);
        if (listing->function_uses[i] & TP_USED_BY_NEW)
            TP_TRY_ALLOC(tp_map_put(&side->by_name_and_file, key, i) &&
                         tp_map_put(&side->by_identity, tp_hash_mix(key, (uint64_t)function->start_line), i));
    }
    return NULL;
}

static void pair_functions(tp_listing *listing, const new_side *side)
{
    const tp_profile *profile = &listing->view.profile;
    for (size_t i = 0; i < profile->functions.count; i++) {
        if (listing->function_uses[i] != TP_USED_BY_BASE)
            continue;
        const tp_function *function = &profile->functions.items[i];
        uint64_t key = function_key(profile, function);
        uint32_t unmoved = tp_map_get(&side->by_identity, tp_hash_mix(key, (uint64_t)function->start_line));
        listing->counterparts[i] = unmoved != TP_NONE ? unmoved : tp_map_get(&side->by_name_and_file, key);
    }
}

// A build that the new profile lacks is an older one, and not just another library, if it has the file name or a
// function of one of the new profile's. Where builds cannot be told apart, a function that has moved gives it away.
static bool shows_other_build(const tp_listing *listing, const new_side *side, const tp_location *location)
{
    const tp_profile *profile = &listing->view.profile;
    uint64_t build = build_key(listing, location);
    bool is_unknown_build = build && tp_map_get(&side->builds, build) == TP_NONE;
    if (is_unknown_build && tp_map_get(&side->file_names, file_key(profile, location)) != TP_NONE)
        return true;
    for (uint32_t i = 0; i < location->line_count; i++) {
        uint32_t function = profile->lines.items[location->first_line + i].function;
        uint32_t counterpart = listing->counterparts[function];
        bool is_shared = counterpart != TP_NONE || listing->function_uses[function] & TP_USED_BY_NEW;
        if (is_unknown_build && is_shared && i + 1 == location->line_count)
            return true;
        if (!build && counterpart != TP_NONE &&
            profile->functions.items[counterpart].start_line != profile->functions.items[function].start_line)
            return true;
    }
    return false;
}

tp_error *tp_listing_compare_builds(tp_listing *listing)
{
    const tp_profile *profile = &listing->view.profile;
    listing->other_build = TP_NEW(&listing->arena, bool, profile->mappings.count + 1);
    listing->counterparts = TP_NEW(&listing->arena, uint32_t, profile->functions.count);
    listing->function_uses = TP_NEW(&listing->arena, uint8_t, profile->functions.count);
    TP_TRY_ALLOC(listing->other_build && listing->counterparts && listing->function_uses);
    memset(listing->counterparts, 0xff, profile->functions.count * sizeof *listing->counterparts);
    uint8_t all_sides = 0;
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        uint8_t sides = sides_of(listing->locations[i].uses);
        all_sides |= sides;
        for (uint32_t j = 0; j < location->line_count; j++)
            listing->function_uses[profile->lines.items[location->first_line + j].function] |= sides;
    }
    if (all_sides != (TP_USED_BY_NEW | TP_USED_BY_BASE))
        return NULL;

    TP_CLEANUP(free_new_side) new_side side = {0};
    TP_TRY(gather_new_side(listing, &side));
    pair_functions(listing, &side);
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        if (sides_of(listing->locations[i].uses) == TP_USED_BY_BASE && shows_other_build(listing, &side, location))
            listing->has_other_build = listing->other_build[mapping_slot(profile, location)] = true;
    }
    return NULL;
}

bool tp_listing_is_other_build(const tp_listing *listing, uint32_t location)
{
    const tp_profile *profile = &listing->view.profile;
    return listing->locations[location].uses & TP_USED_BY_BASE &&
           listing->other_build[mapping_slot(profile, &profile->locations.items[location])];
}
