// SPDX-License-Identifier: Apache-2.0
// explanation.c - retraces how the addresses of each file, or one address, were placed and named.
#include "report/explain/explanation.h"

#include "base/sort.h"
#include "object/demangle.h"

void tp_explanation_free(tp_explanation *explanation)
{
    for (size_t i = 0; i < explanation->files.count; i++)
        tp_vec_free(&explanation->files.items[i].mappings);
    tp_vec_free(&explanation->files);
    tp_vec_free(&explanation->addresses);
    tp_translator_free(explanation->translator);
    tp_arena_release(&explanation->arena);
}

const char *tp_explained_source(size_t source)
{
    return source == TP_NAME_NONE ? "profile" : tp_name_source_text((tp_name_source)source);
}

const char *tp_segment_rights(const tp_segment *segment)
{
    static const char *const rights[] = {"---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"};
    return rights[segment->readable * 4 + segment->writable * 2 + segment->executable];
}

static void put_check(tp_buffer *out, const tp_module *module)
{
    if (!module->binary->object) {
        tp_puts(out, "its symbols lie where the mapping needs them");
    } else if (module->id_check == TP_ID_MATCHES) {
        tp_puts(out, "the build id matches");
    } else if (module->is_from_process) {
        tp_puts(out, "it is the very file that the process had mapped");
    } else {
        tp_puts(out, module->id_check == TP_ID_LOST ? "the file has no build id; " : "the profile has no build id; ");
        tp_put_code_evidence(out, &module->evidence);
        if (tp_code_differs(&module->evidence))
            tp_puts(out, ", as if it were of another build");
    }
}

// `location` need not be one of the profile's. `module` is that of its translation.
static tp_error *explain_search(tp_explanation *explanation, const tp_location *location, const tp_module *module,
                                tp_explained_search *out)
{
    const tp_report_request *request = explanation->request;
    tp_unnamed_cause about = tp_find_unnamed_cause(request->binaries, request->profile, location, TP_MISS_NONE);
    *out = (tp_explained_search){
        .path = about.path, .build_id = about.build_id, .module = module, .binary = module ? module->binary : NULL};
    if (!out->binary)
        return NULL;
    TP_AUTO_BUFFER check = {0};
    put_check(&check, module);
    TP_TRY(tp_buffer_finish(&check));
    TP_TRY_ALLOC(out->check = tp_arena_string(&explanation->arena, tp_buffer_str(&check)));
    return tp_binary_debug_search(out->binary, request->context, &out->debug);
}

static tp_error *explain_gap(tp_explanation *explanation, const tp_location *location, const tp_module *module,
                             tp_miss miss, tp_explained_gap *out)
{
    const tp_report_request *request = explanation->request;
    tp_unnamed_cause about = tp_find_unnamed_cause(request->binaries, request->profile, location, miss);
    about.module = module;
    TP_AUTO_BUFFER cause = {0};
    TP_AUTO_BUFFER remedy = {0};
    tp_put_cause(&cause, request->context, &about);
    tp_put_remedy(&remedy, request->context, &about);
    TP_TRY(tp_buffer_finish(&cause));
    TP_TRY(tp_buffer_finish(&remedy));
    *out = (tp_explained_gap){.miss = miss,
                              .locations = 1,
                              .cause = tp_arena_string(&explanation->arena, tp_buffer_str(&cause)),
                              .remedy = tp_arena_string(&explanation->arena, tp_buffer_str(&remedy))};
    TP_TRY_ALLOC(out->cause && out->remedy);
    return NULL;
}

typedef struct {
    uint64_t file;
    uint32_t location;
} member;

static bool is_same_row(const tp_explained_mapping *a, const tp_explained_mapping *b)
{
    return a->region->start == b->region->start && a->region->limit == b->region->limit &&
           a->region->offset == b->region->offset && a->placed == b->placed && a->choice.bias == b->choice.bias &&
           a->choice.segment == b->choice.segment;
}

static tp_error *count_in_mapping(tp_explanation *e, const tp_location *location, tp_index *rows,
                                  tp_explained_file *file)
{
    if (location->origin.region == TP_NONE)
        return NULL;
    tp_translation way;
    TP_TRY(tp_translate_in_detail(e->translator, location->origin.region, location->origin.address,
                                  location->origin.kind != TP_ADDRESS_UNKNOWN, &way));
    tp_explained_mapping row = {.region = &e->request->profile->regions.items[location->origin.region], .locations = 1};
    row.placed = way.placement.binary != 0;
    if (row.placed)
        row.choice = way.choice;
    uint64_t hash = tp_hash_mix(tp_hash_mix(tp_hash_mix(0, row.region->start), row.region->limit), row.choice.bias);
    tp_probe probe = tp_index_probe(rows, hash);
    for (uint32_t at; (at = tp_probe_next(&probe)) != TP_NONE;) {
        if (is_same_row(&file->mappings.items[at], &row)) {
            file->mappings.items[at].locations++;
            return NULL;
        }
    }
    TP_TRY_ALLOC(tp_index_add(rows, hash, (uint32_t)file->mappings.count) && tp_vec_push(&file->mappings, row));
    return NULL;
}

static bool has_line(const tp_profile *profile, const tp_location *location)
{
    return location->line_count && profile->lines.items[location->first_line].line;
}

// The profile does not keep where each name came from, so its addresses are resolved again.
static tp_error *count_sources(tp_explanation *e, const member *members, size_t count, tp_explained_file *file)
{
    const tp_profile *profile = e->request->profile;
    TP_AUTO_FREE tp_u64_vec addresses = {0};
    tp_resolve_options options = {.symbols_only = true};
    for (size_t i = 0; i < count; i++) {
        const tp_location *location = &profile->locations.items[members[i].location];
        if (location->placement.binary && !location->placement.miss) {
            TP_TRY_ALLOC(tp_vec_push(&addresses, location->placement.address));
            options.symbols_only &= !has_line(profile, location);
        } else if (tp_location_has_name(profile, location)) {
            file->names[TP_NAME_NONE]++;
            file->lines[TP_NAME_NONE] += has_line(profile, location);
        }
    }
    if (!addresses.count)
        return NULL;
    const tp_context *context = e->request->context;
    tp_resolver *resolver;
    TP_TRY(tp_binary_resolver(tp_binaries_get(e->request->binaries, file->coverage.binary), context, &resolver));
    TP_AUTO_ARENA scratch = {0};
    tp_resolution *resolutions = TP_NEW(&scratch, tp_resolution, addresses.count);
    TP_TRY_ALLOC(resolutions);
    TP_TRY(tp_resolve(context, resolver, &options, addresses.items, addresses.count, &scratch, resolutions));
    for (size_t i = 0; i < addresses.count; i++) {
        file->names[resolutions[i].name_source] += resolutions[i].name_source != TP_NAME_NONE;
        file->lines[resolutions[i].line_source] += resolutions[i].line_source != TP_NAME_NONE;
    }
    return NULL;
}

static int compare_mappings(const void *a, const void *b, void *unused)
{
    (void)unused;
    const tp_explained_mapping *first = a, *second = b;
    const uint64_t keys[][2] = {
        {first->region->start, second->region->start},
        {first->region->limit, second->region->limit},
        {first->region->offset, second->region->offset},
        {second->placed, first->placed},
        {first->choice.bias, second->choice.bias},
        {first->choice.segment ? first->choice.segment->address : 0,
         second->choice.segment ? second->choice.segment->address : 0},
    };
    for (size_t i = 0; i < TP_COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return TP_COMPARE(keys[i][0], keys[i][1]);
    return 0;
}

static tp_error *explain_file(tp_explanation *e, const member *members, size_t count, tp_explained_file *file)
{
    const tp_location *locations = e->request->profile->locations.items;
    // Moved text is in a region without a name; the search was made for a neighbour.
    tp_location model = locations[file->coverage.location];
    tp_translation way;
    TP_TRY(tp_translate_in_detail(e->translator, model.origin.region, model.origin.address, false, &way));
    if (model.placement.binary)
        model.origin.region = way.owner;
    TP_TRY(explain_search(e, &model, way.module, &file->search));

    TP_AUTO_FREE tp_index rows = {0};
    for (size_t i = 0; i < count; i++)
        TP_TRY(count_in_mapping(e, &locations[members[i].location], &rows, file));
    tp_sort(file->mappings.items, file->mappings.count, sizeof *file->mappings.items, compare_mappings, NULL);
    TP_TRY(count_sources(e, members, count, file));
    for (tp_miss miss = TP_MISS_NONE; miss < TP_MISS_COUNT; miss++) {
        if (!file->coverage.misses[miss])
            continue;
        tp_explained_gap *gap = &file->gaps[file->gap_count++];
        TP_TRY(explain_gap(e, &model, way.module, miss, gap));
        gap->locations = file->coverage.misses[miss];
    }
    return NULL;
}

static int compare_files(const void *a, const void *b, void *unused)
{
    (void)unused;
    const tp_explained_file *first = a, *second = b;
    if (first->coverage.share != second->coverage.share)
        return TP_COMPARE(second->coverage.share, first->coverage.share);
    if (first->coverage.leaf_share != second->coverage.leaf_share)
        return TP_COMPARE(second->coverage.leaf_share, first->coverage.leaf_share);
    return TP_COMPARE(first->coverage.location, second->coverage.location);
}

tp_error *tp_explain_files(tp_explanation *explanation)
{
    const tp_profile *profile = explanation->request->profile;
    uint32_t column;
    TP_TRY(tp_profile_find_column(profile, explanation->request->query->sample_index, &column));
    explanation->sample_type = tp_profile_string(profile, profile->sample_types.items[column].type).data;
    explanation->named_share = tp_named_share(profile, column);
    TP_AUTO_COVERAGE coverage = {0};
    TP_TRY(tp_measure_coverage(profile, column, false, &coverage));

    member *members = TP_NEW(&explanation->arena, member, profile->locations.count);
    TP_TRY_ALLOC(members && tp_vec_append(&explanation->files, NULL, coverage.files.count));
    for (uint32_t i = 0; i < profile->locations.count; i++)
        members[i] = (member){coverage.file_of.items[i], i};
    TP_TRY_ALLOC(tp_sort_by_key(members, profile->locations.count, sizeof *members));
    for (size_t i = 0; i < coverage.files.count; i++) {
        tp_explained_file *file = &explanation->files.items[i];
        file->coverage = coverage.files.items[i];
        TP_TRY(explain_file(explanation, members, file->coverage.locations, file));
        members += file->coverage.locations;
    }
    tp_sort(explanation->files.items, explanation->files.count, sizeof *explanation->files.items, compare_files, NULL);
    return NULL;
}

enum { MAX_PROCESSES = 16 };

static tp_error *demangle_frames(tp_explanation *e, tp_explained_address *out)
{
    out->names = TP_NEW(&e->arena, const char *, out->resolution.frame_count);
    TP_TRY_ALLOC(out->names);
    TP_AUTO_BUFFER name = {0};
    for (size_t i = 0; i < out->resolution.frame_count; i++) {
        name.size = 0;
        tp_demangle(tp_str_of(out->resolution.frames[i].name), TP_DEMANGLE_SHORT, &name);
        TP_TRY(tp_buffer_finish(&name));
        out->names[i] = tp_arena_string(&e->arena, tp_buffer_str(&name));
        TP_TRY_ALLOC(out->names[i]);
    }
    return NULL;
}

static tp_error *resolve(tp_explanation *e, const tp_binary *binary, tp_explained_address *out)
{
    const tp_context *context = e->request->context;
    const tp_section *section = binary->object ? tp_object_section_at(binary->object, out->file_address) : NULL;
    out->section = section ? section->name : NULL;
    out->has_call_verdict = out->is_return && binary->object && tp_can_test_calls(binary->object);
    out->follows_call = out->has_call_verdict && tp_follows_call(binary->object, out->file_address + 1);
    tp_resolver *resolver;
    TP_TRY(tp_binary_resolver(binary, context, &resolver));
    TP_TRY(tp_resolve(context, resolver, NULL, &out->file_address, 1, &e->arena, &out->resolution));
    return demangle_frames(e, out);
}

static tp_error *explain_origin(tp_explanation *e, tp_origin origin, bool is_sampled)
{
    tp_explained_address entry = {
        .address = origin.address, .is_return = origin.kind == TP_ADDRESS_RETURN, .is_sampled = is_sampled};
    tp_translation way;
    TP_TRY(
        tp_translate_in_detail(e->translator, origin.region, origin.address, origin.kind != TP_ADDRESS_UNKNOWN, &way));
    tp_location model = {.mapping = TP_NONE, .origin = {origin.address, way.owner}, .placement = way.placement};
    TP_TRY(explain_search(e, &model, way.module, &entry.search));
    if (origin.region != TP_NONE)
        entry.mapping.region = &e->request->profile->regions.items[origin.region];
    tp_miss miss = way.placement.miss;
    if (way.placement.binary) {
        entry.mapping.placed = true;
        entry.mapping.choice = way.choice;
        entry.file_address = way.placement.address;
        TP_TRY(resolve(e, entry.search.binary, &entry));
        miss = entry.resolution.unresolved ? TP_MISS_NO_SYMBOL : TP_MISS_NONE;
    }
    if (miss)
        TP_TRY(explain_gap(e, &model, way.module, miss, &entry.gap));
    if (miss == TP_MISS_UNMAPPED && !is_sampled)
        entry.gap.remedy = "give an address as -raw shows it; `trueprof symbolize` takes a file's own addresses";
    TP_TRY_ALLOC(tp_vec_push(&e->addresses, entry));
    return NULL;
}

// Reports show a location's address, and the profile's own text has the return address.
static bool is_known_as(const tp_location *location, uint64_t address, bool as_recorded)
{
    if (as_recorded)
        return location->origin.kind == TP_ADDRESS_RETURN && location->origin.address + 1 == address;
    return location->address == address || location->origin.address == address;
}

tp_error *tp_explain_address(tp_explanation *explanation, uint64_t address)
{
    const tp_profile *profile = explanation->request->profile;
    const size_t *found = &explanation->addresses.count;
    for (int as_recorded = 0; as_recorded < 2 && !*found; as_recorded++)
        for (size_t i = 0; i < profile->locations.count && *found < MAX_PROCESSES; i++)
            if (is_known_as(&profile->locations.items[i], address, as_recorded))
                TP_TRY(explain_origin(explanation, profile->locations.items[i].origin, true));
    if (*found)
        return NULL;
    for (uint32_t i = 0; i < profile->regions.count && *found < MAX_PROCESSES; i++) {
        const tp_region *region = &profile->regions.items[i];
        if ((address >= region->start && address < region->limit) || tp_region_is_whole_space(region))
            TP_TRY(explain_origin(explanation, (tp_origin){address, i}, false));
    }
    return *found ? NULL : explain_origin(explanation, (tp_origin){address, TP_NONE}, false);
}
