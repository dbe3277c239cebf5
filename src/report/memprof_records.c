// SPDX-License-Identifier: Apache-2.0
// memprof_records.c - symbolizes MemProf's stacks from DWARF alone, and groups them by function as LLVM does.
#include "report/memprof_records.h"

#include <md5.h>

#include "base/path.h"
#include "base/sort.h"
#include "binaries/pathless.h"
#include "symbolize/resolver.h"

typedef struct {
    uint64_t address; // in the binary
    uint32_t location;
} own_address;

typedef TP_VEC(own_address) own_address_vec;

typedef struct {
    const tp_memprof *memprof;
    tp_memprof_records *out;
    tp_map functions;  // GUID to number
    tp_map call_sites; // a set of function and location
    tp_strings contexts;
    tp_u64_vec context; // the frames of the current one
} grouping;

static void grouping_free(grouping *group)
{
    tp_map_free(&group->functions);
    tp_map_free(&group->call_sites);
    tp_strings_free(&group->contexts);
    tp_vec_free(&group->context);
}

void tp_memprof_records_free(tp_memprof_records *records)
{
    tp_arena_release(&records->arena);
    tp_vec_free(&records->sites);
}

// Drops a suffix that the compiler gave to a copy of the function, such as ".llvm.123".
static tp_str without_suffix(tp_str name, const char *marker)
{
    tp_str stem = tp_str_head(name, tp_str_find_last_byte(name, '.'));
    return stem.size < name.size && tp_str_eat_suffix(&stem, marker) ? stem : name;
}

static uint64_t guid_of(tp_str name)
{
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5_CTX state;
    MD5Init(&state);
    MD5Update(&state, (const uint8_t *)name.data, name.size);
    MD5Final(digest, &state);
    tp_cursor first_half = tp_cursor_of((tp_bytes){digest, sizeof digest}, false);
    return tp_cursor_u64(&first_half);
}

static bool is_runtime_source(const char *path)
{
    tp_str file = tp_path_base(tp_str_of(path));
    return tp_str_is(file, "memprof_malloc_linux.cpp") || tp_str_is(file, "memprof_interceptors.cpp") ||
           tp_str_is(file, "memprof_new_delete.cpp");
}

static tp_error *make_chain(tp_arena *arena, const tp_dwarf_query *found, tp_memprof_chain *chain)
{
    *chain = (tp_memprof_chain){0};
    if (found->frame_count == 0 || !found->frames[0].name[0] || is_runtime_source(found->frames[0].file))
        return NULL;
    TP_TRY_ALLOC(chain->frames = TP_NEW(arena, tp_memprof_frame, found->frame_count));
    for (; chain->count < found->frame_count; chain->count++) {
        const tp_source_frame *frame = &found->frames[chain->count];
        tp_str name = without_suffix(without_suffix(tp_str_of(frame->name), ".llvm"), ".part");
        chain->frames[chain->count] = (tp_memprof_frame){guid_of(name), name, frame->line - frame->start_line,
                                                         frame->column, chain->count + 1 < found->frame_count};
    }
    return NULL;
}

// The locations that lie in the binary, sorted by address.
static tp_error *find_own_addresses(const tp_profile *profile, const tp_binary *binary, own_address_vec *own)
{
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        const tp_origin *origin = &profile->locations.items[i].origin;
        if (origin->region == TP_NONE)
            continue;
        // Without a build id, reading has settled which of the regions that fit are the binary's.
        const tp_region *region = &profile->regions.items[origin->region];
        uint64_t bias;
        bool may_be_own = region->build_id || tp_str_is(tp_profile_string(profile, region->path), binary->path);
        if (may_be_own && tp_region_is_segment_of(profile, region, binary->object, &bias))
            TP_TRY_ALLOC(tp_vec_push(own, (own_address){origin->address - bias, i}));
    }
    TP_TRY_ALLOC(tp_sort_by_key(own->items, own->count, sizeof *own->items));
    return NULL;
}

static tp_error *symbolize(const tp_context *context, const tp_profile *profile, const tp_binary *binary,
                           tp_memprof_records *out)
{
    tp_resolver *resolver;
    TP_TRY(tp_binary_resolver(binary, context, &resolver));
    tp_dwarf *dwarf = tp_resolver_dwarf(resolver);
    if (!dwarf)
        return tp_error_new(TP_ERR_NOT_FOUND,
                            "%s has no debug information, which -memprof needs: build it with "
                            "-gmlt -fdebug-info-for-profiling, or put its debug file on PPROF_BINARY_PATH",
                            binary->path);
    TP_AUTO_FREE own_address_vec own = {0};
    TP_TRY(find_own_addresses(profile, binary, &own));
    tp_dwarf_query *queries = TP_NEW(&out->arena, tp_dwarf_query, own.count);
    out->chains = TP_NEW(&out->arena, tp_memprof_chain, profile->locations.count);
    TP_TRY_ALLOC(queries && out->chains);
    size_t count = 0;
    for (size_t i = 0; i < own.count; i++)
        if (count == 0 || queries[count - 1].address != own.items[i].address)
            queries[count++].address = own.items[i].address;
    TP_TRY(tp_dwarf_find(context, dwarf, (tp_dwarf_options){0}, queries, count, &out->arena));
    for (size_t i = 0; i < own.count; i++) {
        queries += queries->address != own.items[i].address;
        TP_TRY(make_chain(&out->arena, queries, &out->chains[own.items[i].location]));
    }
    return NULL;
}

static tp_error *add_site(grouping *group, uint64_t guid, bool is_call_site, uint32_t target)
{
    uint32_t function = tp_map_get(&group->functions, guid);
    if (function == TP_NONE) {
        function = (uint32_t)group->functions.count;
        TP_TRY_ALLOC(tp_map_put(&group->functions, guid, function));
    }
    if (is_call_site) {
        uint64_t key = (uint64_t)function << 32 | target;
        if (tp_map_get(&group->call_sites, key) != TP_NONE)
            return NULL;
        TP_TRY_ALLOC(tp_map_put(&group->call_sites, key, 0));
    }
    TP_TRY_ALLOC(
        tp_vec_push(&group->out->sites, (tp_memprof_site){(uint64_t)function << 1 | is_call_site, guid, target}));
    return NULL;
}

// LLVM's default thresholds, in its arithmetic: under 0.05 accesses per byte and second, for at least 200 s.
static bool is_cold(const tp_memprof_block *block)
{
    float count = (float)block->fields[TP_MIB_ALLOC_COUNT];
    return count > 0 && (float)block->fields[TP_MIB_TOTAL_LIFETIME_DENSITY] / count / 100 < 0.05F &&
           (float)block->fields[TP_MIB_TOTAL_LIFETIME] / count >= 200000;
}

// A context is a distinct symbolized stack; its first block speaks for it.
static tp_error *count_context(grouping *group, const tp_memprof_block *block)
{
    size_t known = tp_strings_count(&group->contexts);
    tp_string_id id;
    tp_str key = {(const char *)group->context.items, group->context.count * sizeof *group->context.items};
    TP_TRY(tp_strings_intern(&group->contexts, key, &id));
    if (id < known)
        return NULL;
    tp_memprof_contexts *kind = is_cold(block) ? &group->out->cold : &group->out->warm;
    kind->count++;
    kind->largest_size = TP_MAX(kind->largest_size, block->fields[TP_MIB_TOTAL_SIZE]);
    return NULL;
}

// A block belongs to every function of its first address. Each frame but the very first is a call site of its
// function. The two kinds are added in separate passes, so that functions which allocate are numbered first.
static tp_error *add_sites(grouping *group, uint32_t block_index, bool call_sites)
{
    const tp_memprof_block *block = &group->memprof->blocks.items[block_index];
    const tp_memprof_stack *stack = &group->memprof->stacks.items[block->stack];
    bool is_first = true;
    group->context.count = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        uint32_t location = group->memprof->frames.items[stack->first_frame + i];
        tp_memprof_chain chain = group->out->chains[location];
        for (uint32_t j = 0; j < chain.count; j++) {
            const tp_memprof_frame *frame = &chain.frames[j];
            if (call_sites ? !is_first || j > 0 : is_first)
                TP_TRY(add_site(group, frame->guid, call_sites, call_sites ? location : block_index));
            const uint64_t identity[] = {frame->guid, (uint64_t)frame->line_offset << 32 | frame->column,
                                         frame->is_inline};
            if (!call_sites)
                TP_TRY_ALLOC(tp_vec_append(&group->context, identity, TP_COUNT_OF(identity)));
        }
        is_first &= chain.count == 0;
    }
    return group->context.count ? count_context(group, block) : NULL;
}

static size_t count_stacks_with_frames(const tp_memprof *memprof, const tp_memprof_chain *chains)
{
    size_t count = 0;
    for (size_t i = 0; i < memprof->stacks.count; i++) {
        const tp_memprof_stack *stack = &memprof->stacks.items[i];
        size_t at = 0;
        while (at < stack->depth && chains[memprof->frames.items[stack->first_frame + at]].count == 0)
            at++;
        count += at < stack->depth;
    }
    return count;
}

tp_error *tp_memprof_records_build(const tp_context *context, const tp_profile *profile, const tp_binary *binary,
                                   tp_memprof_records *out)
{
    TP_TRY(symbolize(context, profile, binary, out));
    TP_CLEANUP(grouping_free) grouping group = {tp_memprof_of(profile), out};
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < group.memprof->blocks.count; i++) {
            TP_TRY(tp_check_cancelled(context));
            TP_TRY(add_sites(&group, i, pass == 1));
        }
    TP_TRY_ALLOC(tp_sort_by_key(out->sites.items, out->sites.count, sizeof *out->sites.items));
    out->stack_count = count_stacks_with_frames(group.memprof, out->chains);
    return NULL;
}
