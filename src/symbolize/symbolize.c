// SPDX-License-Identifier: Apache-2.0
// symbolize.c - resolves the placed locations of a profile, binary by binary, and records their lines.
#include "symbolize/symbolize.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/parallel.h"
#include "base/sort.h"
#include "object/function_bounds.h"
#include "profile/builder.h"
#include "profile/overloads.h"
#include "profile/placeholder.h"
#include "symbolize/planted_returns.h"

// The addresses of one binary.
typedef struct {
    uint32_t binary;
    tp_u64_vec addresses;
    TP_VEC(bool) is_return;
    tp_resolution *resolutions;
    tp_arena arena;
} batch;

typedef struct {
    uint64_t mapping;
    uint32_t location, batch, index;
} request;

typedef struct {
    tp_binaries *binaries;
    const tp_context *context;
    tp_resolve_options options;
    TP_VEC(batch) batches;
    TP_VEC(request) requests;
    tp_builder builder;
    tp_map interned; // the resolver's strings, by their address
    TP_VEC(tp_line) lines;
    tp_buffer placeholder;
} job;

static void free_job(job *j)
{
    for (size_t i = 0; i < j->batches.count; i++) {
        tp_vec_free(&j->batches.items[i].addresses);
        tp_vec_free(&j->batches.items[i].is_return);
        tp_arena_release(&j->batches.items[i].arena);
    }
    tp_vec_free(&j->batches);
    tp_vec_free(&j->requests);
    tp_builder_free(&j->builder);
    tp_map_free(&j->interned);
    tp_vec_free(&j->lines);
    tp_buffer_free(&j->placeholder);
}

static tp_error *gather_requests(job *j, const tp_profile *profile)
{
    TP_AUTO_FREE tp_map batch_of = {0};
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        if (!location->placement.binary)
            continue;
        uint32_t at = tp_map_get(&batch_of, location->placement.binary);
        if (at == TP_NONE) {
            at = (uint32_t)j->batches.count;
            TP_TRY_ALLOC(tp_vec_push(&j->batches, (batch){.binary = location->placement.binary}));
            TP_TRY_ALLOC(tp_map_put(&batch_of, location->placement.binary, at));
        }
        tp_u64_vec *addresses = &j->batches.items[at].addresses;
        TP_TRY_ALLOC(tp_vec_push(
            &j->requests,
            (request){.mapping = location->mapping, .location = i, .batch = at, .index = (uint32_t)addresses->count}));
        TP_TRY_ALLOC(tp_vec_push(addresses, location->placement.address));
        TP_TRY_ALLOC(tp_vec_push(&j->batches.items[at].is_return, location->origin.kind == TP_ADDRESS_RETURN));
    }
    // pprof: functions are numbered mapping by mapping.
    TP_TRY_ALLOC(tp_sort_by_key(j->requests.items, j->requests.count, sizeof *j->requests.items));
    return NULL;
}

static tp_error *resolve_batch(void *shared, size_t index, unsigned worker)
{
    (void)worker;
    job *j = shared;
    batch *b = &j->batches.items[index];
    tp_resolver *resolver;
    const tp_binary *binary = tp_binaries_get(j->binaries, b->binary);
    TP_TRY(tp_binary_resolver(binary, j->context, &resolver));
    b->resolutions = TP_NEW(&b->arena, tp_resolution, b->addresses.count);
    TP_TRY_ALLOC(b->resolutions);
    TP_TRY(tp_resolve(j->context, resolver, &j->options, b->addresses.items, b->addresses.count, &b->arena,
                      b->resolutions));
    tp_resolved_batch resolved = {
        .object = binary->object,
        .resolver = resolver,
        .options = &j->options,
        .addresses = b->addresses.items,
        .is_return = b->is_return.items,
        .resolutions = b->resolutions,
        .count = b->addresses.count,
    };
    return tp_resolve_planted_returns(j->context, &resolved, &b->arena);
}

static tp_error *intern(job *j, const char *text, tp_string_id *id)
{
    *id = tp_map_get(&j->interned, (uintptr_t)text);
    if (*id != TP_NONE)
        return NULL;
    TP_TRY(tp_builder_string(&j->builder, tp_str_of(text), id));
    TP_TRY_ALLOC(tp_map_put(&j->interned, (uintptr_t)text, *id));
    return NULL;
}

static tp_error *add_line(job *j, const tp_resolution *resolution, const tp_source_frame *frame)
{
    tp_function function = {.start_line = frame->start_line};
    TP_TRY(intern(j, frame->name, &function.name));
    function.system_name = function.name;
    if (resolution->is_data && function.name && !j->options.symbols_only) {
        // pprof: a data object has its address and size for a file name.
        char place[48];
        snprintf(place, sizeof place, "0x%" PRIx64 " %" PRIu64, resolution->symbol_address, resolution->symbol_size);
        TP_TRY(tp_builder_string(&j->builder, tp_str_of(place), &function.file));
    } else if (!j->options.symbols_only || frame->line) {
        TP_TRY(intern(j, frame->file, &function.file));
    }
    tp_line line = {.line = frame->line, .column = frame->column};
    TP_TRY(tp_builder_function(&j->builder, function, &line.function));
    TP_TRY_ALLOC(tp_vec_push(&j->lines, line));
    return NULL;
}

static void mark_mapping(const tp_profile *profile, tp_mapping *mapping, const tp_line *lines, size_t count)
{
    mapping->has_inline_frames = true;
    for (size_t i = 0; i < count; i++) {
        const tp_function *function = &profile->functions.items[lines[i].function];
        mapping->has_functions |= function->name != 0;
        mapping->has_filenames |= function->file != 0;
        mapping->has_line_numbers |= lines[i].line != 0;
    }
}

// *start is UINT64_MAX if the unwind tables do not say where the location's function starts.
static tp_error *find_function_start(const job *j, const tp_location *location, uint64_t *start)
{
    const tp_object *object = tp_binaries_get(j->binaries, location->placement.binary)->object;
    const tp_function_bounds *bounds = NULL;
    if (object)
        TP_TRY(tp_object_function_bounds(j->context, object, &bounds));
    tp_function_range range;
    bool found = bounds && tp_function_bounds_find(bounds, location->placement.address, &range);
    *start = found ? tp_function_range_first_instruction(range) : UINT64_MAX;
    return NULL;
}

static tp_error *record_placeholder(job *j, uint32_t index, uint64_t start)
{
    const tp_profile *profile = j->builder.profile;
    const tp_location *location = &profile->locations.items[index];
    tp_string_id shown = location->mapping == TP_NONE ? 0 : profile->mappings.items[location->mapping].file;
    const char *found = tp_binaries_get(j->binaries, location->placement.binary)->object->path;
    j->placeholder.size = 0;
    tp_put_placeholder(&j->placeholder, shown ? tp_profile_string(profile, shown) : tp_str_of(found), start);
    TP_TRY(tp_buffer_finish(&j->placeholder));
    tp_line line = {0};
    TP_TRY(tp_builder_named_function(&j->builder, tp_buffer_str(&j->placeholder), TP_STR(""), 0, &line.function));
    return tp_builder_set_lines(&j->builder, index, &line, 1);
}

// Sets *settled if a placeholder is all that the location gets: a new one, or a saved one that this file contradicts.
static tp_error *try_placeholder(job *j, uint32_t index, const tp_resolution *resolution, bool *settled)
{
    tp_location *location = &j->builder.profile->locations.items[index];
    tp_placeholder saved;
    bool was_saved = tp_location_has_placeholder(j->builder.profile, location, &saved);
    uint64_t start = UINT64_MAX;
    if (was_saved || (!resolution->frame_count && !location->line_count))
        TP_TRY(find_function_start(j, location, &start));
    *settled = start != UINT64_MAX && (!was_saved || saved.start != start);
    if (*settled)
        location->placement.miss = TP_MISS_NO_SYMBOL;
    return *settled && !was_saved ? record_placeholder(j, index, start) : NULL;
}

static tp_error *record(job *j, uint32_t index, const tp_resolution *resolution)
{
    tp_profile *profile = j->builder.profile;
    tp_location *location = &profile->locations.items[index];
    bool settled;
    TP_TRY(try_placeholder(j, index, resolution, &settled));
    if (settled)
        return NULL;
    if (resolution->unresolved) {
        location->placement.miss = TP_MISS_NO_SYMBOL;
        if (location->line_count || (j->options.symbols_only && !resolution->frame_count))
            return NULL;
    }
    j->lines.count = 0;
    for (size_t i = 0; i < resolution->frame_count; i++)
        TP_TRY(add_line(j, resolution, &resolution->frames[i]));
    // pprof: an address that has no name still gets a line.
    if (!resolution->frame_count)
        TP_TRY(add_line(j, resolution, &(tp_source_frame){.name = "", .file = ""}));
    location->is_folded = false;
    if (location->mapping != TP_NONE)
        mark_mapping(profile, &profile->mappings.items[location->mapping], j->lines.items, j->lines.count);
    return tp_builder_set_lines(&j->builder, index, j->lines.items, j->lines.count);
}

tp_error *tp_symbolize_profile(tp_binaries *binaries, const tp_context *context, bool symbols_only, tp_profile *profile)
{
    TP_CLEANUP(free_job)
    job j = {
        .binaries = binaries,
        .context = context,
        .options = {.symbols_only = symbols_only},
        .builder = {profile, context},
    };
    TP_TRY(gather_requests(&j, profile));
    TP_TRY(tp_parallel_for(context, j.batches.count, resolve_batch, &j));
    for (size_t i = 0; i < j.requests.count; i++) {
        request r = j.requests.items[i];
        TP_TRY(tp_check_cancelled(context));
        profile->locations.items[r.location].placement.address = j.batches.items[r.batch].addresses.items[r.index];
        TP_TRY(record(&j, r.location, &j.batches.items[r.batch].resolutions[r.index]));
    }
    return NULL;
}

tp_error *tp_demangle_profile(const tp_context *context, tp_demangle_mode mode, bool force, tp_profile *profile)
{
    TP_AUTO_BUFFER text = {0};
    TP_AUTO_FREE tp_map known = {0};
    for (size_t i = 0; i < profile->functions.count; i++) {
        tp_function *function = &profile->functions.items[i];
        if (force && function->name && function->system_name && !tp_is_jvm_method(profile, function))
            function->name = function->system_name;
        if (mode == TP_DEMANGLE_NONE || (function->name && function->name != function->system_name))
            continue;
        tp_string_id name = tp_map_get(&known, function->system_name);
        if (name == TP_NONE) {
            TP_TRY(tp_check_cancelled(context));
            tp_str mangled = tp_profile_string(profile, function->system_name);
            text.size = 0;
            tp_demangle(mangled, mode, &text);
            TP_TRY(tp_buffer_finish(&text));
            name = function->system_name;
            if (!tp_str_equal(mangled, tp_buffer_str(&text))) {
                TP_TRY(tp_strings_intern(&profile->strings, tp_buffer_str(&text), &name));
                TP_TRY_ALLOC(tp_map_put(&known, function->system_name, name));
            }
        }
        function->name = name;
    }
    return NULL;
}
