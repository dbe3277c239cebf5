// SPDX-License-Identifier: Apache-2.0
// find_code.c - finds the machine code of locations, and makes sure that it is of the build that was profiled.
#include "analysis/listing/steps.h"
#include "profile/placeholder.h"
#include "sources/identifier.h"

static tp_error *make_translator(tp_listing *listing)
{
    const tp_listing_request *request = &listing->request;
    if (listing->translator || !request->binaries)
        return NULL;
    return tp_translator_for_report(request->binaries, listing->context, request->profile, true, &listing->translator);
}

tp_error *tp_listing_translate(tp_listing *listing, uint32_t location, tp_placement *out)
{
    TP_TRY(make_translator(listing));
    *out = (tp_placement){.miss = TP_MISS_NO_PATH};
    bool is_from_label = location >= listing->request.profile->locations.count;
    return listing->translator && !is_from_label ? tp_translate_location(listing->translator, location, out) : NULL;
}

static tp_error *choose_symbols(const tp_context *context, const tp_binary *file, const tp_symbols **out)
{
    TP_TRY(tp_object_symbols(context, file->object, TP_SYMBOLS_EXACT, out));
    if (tp_str_is(tp_str_of(tp_symbols_source(*out)), ".symtab"))
        return NULL;
    tp_debug_files debug;
    TP_TRY(tp_binary_debug_files(file, context, &debug));
    const tp_symbols *fuller = NULL;
    if (debug.separate && !debug.shift)
        TP_TRY(tp_object_symbols(context, debug.separate, TP_SYMBOLS_EXACT, &fuller));
    if (fuller && tp_symbols_are_complete(fuller))
        *out = fuller;
    return NULL;
}

// *index is TP_NONE for a file without code.
static tp_error *find_binary(tp_listing *listing, tp_map *known, uint32_t number, uint32_t *index)
{
    const tp_binary *file = tp_binaries_get(listing->request.binaries, number);
    if ((*index = tp_map_get(known, number)) != TP_NONE || !file->object || file->object->debug_only)
        return NULL;
    *index = (uint32_t)listing->binaries.count;
    tp_listed_binary added = {.file = file, .path = file->path, .code = {file->object}};
    TP_TRY(tp_listing_intern(listing, tp_str_of(file->object->build_id), &added.identity));
    TP_TRY_ALLOC(tp_vec_push(&listing->binaries, added) && tp_map_put(known, number, *index));
    if (*added.identity)
        TP_TRY_ALLOC(tp_map_put(&listing->binary_of_identity, (uintptr_t)added.identity, *index));
    tp_listed_binary *binary = &listing->binaries.items[*index];
    TP_TRY(choose_symbols(listing->context, file, &binary->code.symbols));
    TP_TRY(tp_object_symbols(listing->context, file->object, TP_SYMBOLS_EXACT, &binary->code.own_symbols));
    return tp_listing_find_parts(listing, binary);
}

static tp_error *set_problem(tp_listing *listing, uint32_t location, const char *reason)
{
    const tp_profile *profile = &listing->view.profile;
    uint32_t mapping = profile->locations.items[location].mapping;
    const char *file = mapping == TP_NONE ? "" : tp_listing_string(listing, profile->mappings.items[mapping].file);
    TP_AUTO_BUFFER text = {0};
    tp_printf(&text, "%s%s%s", file, *file ? ": " : "", reason);
    if (tp_listing_is_other_build(listing, location))
        tp_puts(&text, " (-base_binary names the base's binary)");
    TP_TRY(tp_buffer_finish(&text));
    listing->locations[location].function = TP_NONE;
    return tp_listing_intern(listing, tp_buffer_str(&text), &listing->locations[location].problem);
}

static tp_error *place_in_file(tp_listing *listing, tp_map *known_binaries, uint32_t location)
{
    tp_listed_location *listed = &listing->locations[location];
    tp_placement placement;
    TP_TRY(tp_listing_translate(listing, location, &placement));
    const tp_bundle_site *site = tp_listing_site(listing, location);
    if (!placement.binary && site && *site->problem)
        return tp_listing_intern(listing, tp_str_of(site->problem), &listed->problem);
    if (!placement.binary && !listing->request.profile->regions.count)
        return set_problem(listing, location, "the profile has names, but no memory map that leads to their code");
    if (!placement.binary)
        return set_problem(listing, location, tp_miss_text((tp_miss)placement.miss));
    uint32_t binary;
    TP_TRY(find_binary(listing, known_binaries, placement.binary, &binary));
    if (binary == TP_NONE)
        return set_problem(listing, location, "only its symbols or debug information were found, not its code");
    listed->address = placement.address;
    TP_TRY(tp_listing_function_at(listing, binary, placement.address, &listed->function));
    if (listed->function == TP_NONE)
        return set_problem(listing, location, "neither a symbol nor the unwind tables say where the function starts");
    return NULL;
}

static tp_listed_binary *binary_of(const tp_listing *listing, const tp_listed_location *listed)
{
    return &listing->binaries.items[listing->code.items[listed->function].binary];
}

// The outermost function of a location whose name came with the profile, and whose build is not proven by an id.
static const tp_function *unproven_function(const tp_listing *listing, uint32_t index)
{
    const tp_profile *profile = listing->request.profile;
    const tp_location *location = &profile->locations.items[index];
    if (location->placement.binary || !location->line_count || location->mapping == TP_NONE ||
        tp_location_has_placeholder(profile, location, NULL))
        return NULL;
    if (listing->code.items[listing->locations[index].function].bundled)
        return NULL; // it was tested where the bundle was made
    const tp_object *object = binary_of(listing, &listing->locations[index])->code.object;
    tp_str recorded = tp_profile_string(profile, profile->mappings.items[location->mapping].build_id);
    if (recorded.size && (object->build_id[0] || object->go_build_id[0]))
        return NULL;
    return &profile->functions.items[profile->lines.items[location->first_line + location->line_count - 1].function];
}

// Tools spell names differently, so it is enough that one of the symbols there holds the name's own word.
static tp_error *symbol_fits(const tp_listing *listing, const tp_listed_location *listed, const tp_function *function,
                             bool *fits)
{
    const tp_symbol *symbol = &listing->code.items[listed->function].symbol;
    tp_str word = tp_function_identifier(tp_listing_string(listing, function->name));
    const char *system_name = tp_listing_string(listing, function->system_name);
    TP_AUTO_FREE tp_symbol_vec aliases = {0};
    TP_TRY(tp_symbols_list(binary_of(listing, listed)->code.symbols, symbol->address, symbol->address, &aliases));
    TP_TRY_ALLOC(tp_vec_push(&aliases, *symbol));
    *fits = !word.size || tp_str_is(word, "operator");
    for (size_t i = 0; i < aliases.count && !*fits; i++) {
        tp_str name = tp_str_of(aliases.items[i].name);
        *fits = tp_str_is(name, system_name) || tp_str_find(name, word) < name.size;
    }
    return NULL;
}

typedef struct {
    size_t tested, misfits;
} name_test;

// The base and the new profile may share a mapping and yet be of different builds.
static size_t test_slot(const tp_listing *listing, uint32_t location)
{
    return 2 * (size_t)listing->view.profile.locations.items[location].mapping +
           !(listing->locations[location].uses & TP_USED_BY_NEW);
}

static tp_error *test_names(tp_listing *listing)
{
    const tp_profile *profile = listing->request.profile;
    name_test *tests = TP_NEW(&listing->arena, name_test, 2 * profile->mappings.count);
    TP_TRY_ALLOC(tests);
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        const tp_function *function = listing->locations[i].function == TP_NONE ? NULL : unproven_function(listing, i);
        bool fits;
        if (!function)
            continue;
        TP_TRY(symbol_fits(listing, &listing->locations[i], function, &fits));
        binary_of(listing, &listing->locations[i])->unproven = true;
        tests[test_slot(listing, i)].tested++;
        tests[test_slot(listing, i)].misfits += !fits;
    }
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        if (listing->locations[i].function == TP_NONE || profile->locations.items[i].mapping == TP_NONE)
            continue;
        name_test test = tests[test_slot(listing, i)];
        if (test.misfits > test.tested / 4)
            TP_TRY(set_problem(listing, i,
                               "the file has other functions at the profile's addresses, so it is another build"));
    }
    return NULL;
}

// One file cannot be both builds.
static tp_error *keep_builds_apart(tp_listing *listing)
{
    size_t count = listing->view.profile.locations.count;
    for (uint32_t i = 0; i < count; i++)
        if (listing->locations[i].function != TP_NONE && listing->locations[i].uses & TP_USED_BY_NEW)
            binary_of(listing, &listing->locations[i])->has_new_samples = true;
    for (uint32_t i = 0; i < count; i++) {
        const tp_listed_location *listed = &listing->locations[i];
        if (listed->function == TP_NONE || !tp_listing_is_other_build(listing, i))
            continue;
        tp_listed_binary *binary = binary_of(listing, listed);
        binary->of_base = !binary->has_new_samples;
        if (binary->has_new_samples && !(listed->uses & TP_USED_BY_NEW))
            TP_TRY(set_problem(listing, i, "the file is the new build, not the base's"));
    }
    return NULL;
}

static tp_error *place_locations(tp_listing *listing, tp_map *known_binaries, bool in_bundles)
{
    for (uint32_t i = 0; i < listing->view.profile.locations.count; i++) {
        const tp_listed_location *listed = &listing->locations[i];
        if (!listed->needs_code || listed->function != TP_NONE || listed->problem)
            continue;
        TP_TRY(tp_check_cancelled(listing->context));
        const tp_bundle_site *site = tp_listing_site(listing, i);
        if (in_bundles)
            TP_TRY(tp_listing_place_in_bundle(listing, i, site));
        else if (!site || !site->function)
            TP_TRY(place_in_file(listing, known_binaries, i));
    }
    return NULL;
}

tp_error *tp_listing_find_code(tp_listing *listing)
{
    TP_AUTO_FREE tp_map known_binaries = {0};
    for (uint32_t i = 0; i < listing->binaries.count; i++)
        if (listing->binaries.items[i].file)
            TP_TRY_ALLOC(tp_map_put(&known_binaries, listing->binaries.items[i].file->number, i));
    // Files come first, so that a bundle's code of the same build joins theirs.
    TP_TRY(place_locations(listing, &known_binaries, false));
    TP_TRY(place_locations(listing, &known_binaries, true));
    if (listing->binaries.count && !tp_binaries_trust_all(listing->request.binaries))
        TP_TRY(test_names(listing));
    return keep_builds_apart(listing);
}

bool tp_listing_address(const tp_listing *listing, uint64_t *address)
{
    enum { PRINTED_DIGITS = 16 }; // as -top -addresses shows one
    tp_str text = tp_str_of(listing->request.argument);
    bool is_hex = tp_str_eat(&text, "0x") || tp_str_eat(&text, "0X") || text.size == PRINTED_DIGITS;
    return tp_parse_uint(text, is_hex ? 16 : 10, address) && *address;
}

static tp_error *flag_function(tp_listing *listing, uint32_t binary, uint64_t address, bool *any)
{
    uint32_t function = tp_listing_bundled_function_at(listing, binary, address);
    if (function == TP_NONE && listing->binaries.items[binary].file)
        TP_TRY(tp_listing_function_at(listing, binary, address, &function));
    if (function != TP_NONE)
        *any = listing->code.items[function].at_argument = true;
    return NULL;
}

tp_error *tp_listing_flag_address(tp_listing *listing, uint64_t address)
{
    const tp_profile *profile = listing->request.profile;
    bool any = false;
    bool *tried = TP_NEW(&listing->arena, bool, profile->mappings.count);
    TP_TRY_ALLOC(tried);
    // A placed location gives the distance between its mapping's addresses and its file's.
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        const tp_listed_location *listed = &listing->locations[i];
        if (listed->function == TP_NONE || location->mapping == TP_NONE || tried[location->mapping])
            continue;
        tried[location->mapping] = true;
        const tp_mapping *mapping = &profile->mappings.items[location->mapping];
        if (mapping->start <= address && address < mapping->limit)
            TP_TRY(flag_function(listing, listing->code.items[listed->function].binary,
                                 address - location->address + listed->address, &any));
    }
    bool at_run_time = any;
    for (uint32_t i = 0; !at_run_time && i < listing->binaries.count; i++)
        TP_TRY(flag_function(listing, i, address, &any));
    return NULL;
}
