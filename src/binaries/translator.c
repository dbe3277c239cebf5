// SPDX-License-Identifier: Apache-2.0
// translator.c - groups regions by process and file, settles each group on first use, and places addresses.
#include "binaries/translator.h"

#include "base/path.h"
#include "base/sort.h"
#include "binaries/cache.h"
#include "binaries/finder.h"

enum { LENDERS = 8 }; // the regions on either side of an address that are asked for a bias

// The regions of one process that name one file.
typedef struct {
    uint32_t first, count; // in `regions`
    tp_memory_kind kind;
    bool is_settled;
    const tp_module *module; // NULL if there is no file, or it was not looked for
    tp_biases biases;
} image;

typedef struct {
    uint32_t index; // in the caller's array
    uint32_t image;
    uint32_t rank; // in `by_address`
} region_links;

struct tp_translator {
    tp_binaries *cache;
    const tp_context *context;
    const tp_strings *strings;
    const char *named;
    const tp_binary *only;
    tp_paths folders;
    tp_stack_facts stacks; // its profile may be NULL
    tp_history history;
    tp_region *noted; // the caller's regions, if they are to get their modules
    bool may_search;
    tp_arena arena;

    size_t count;
    tp_region *regions;   // by image, then by start
    region_links *links;  // for each of them
    uint32_t *positions;  // from the caller's index to ours
    uint32_t *by_address; // ours, by space and start
    uint32_t kernel;      // ours, or TP_NONE
    TP_VEC(image) images;
};

static int compare_files(const tp_region *a, const tp_region *b)
{
    const uint64_t first[] = {a->space, a->path, a->build_id, a->chosen_file, a->file.inode, a->is_deleted, a->module};
    const uint64_t second[] = {b->space, b->path, b->build_id, b->chosen_file, b->file.inode, b->is_deleted, b->module};
    for (size_t i = 0; i < TP_COUNT_OF(first); i++)
        if (first[i] != second[i])
            return TP_COMPARE(first[i], second[i]);
    return 0;
}

static int order_by_address(const void *a, const void *b, void *regions)
{
    uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    const tp_region *first = (const tp_region *)regions + i, *second = (const tp_region *)regions + j;
    if (first->space != second->space)
        return TP_COMPARE(first->space, second->space);
    return first->start != second->start ? TP_COMPARE(first->start, second->start) : TP_COMPARE(i, j);
}

static int order_by_file(const void *a, const void *b, void *regions)
{
    const tp_region *all = regions;
    int order = compare_files(&all[*(const uint32_t *)a], &all[*(const uint32_t *)b]);
    return order ? order : order_by_address(a, b, regions);
}

static tp_error *index_regions(tp_translator *t, const tp_region *regions, size_t count)
{
    t->count = count;
    t->regions = TP_NEW(&t->arena, tp_region, count);
    t->links = TP_NEW(&t->arena, region_links, count);
    t->positions = TP_NEW(&t->arena, uint32_t, count);
    uint32_t *order = t->by_address = TP_NEW(&t->arena, uint32_t, count);
    TP_TRY_ALLOC(t->regions && t->links && t->positions && order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    tp_sort(order, count, sizeof *order, order_by_file, (void *)regions);
    for (uint32_t at = 0; at < count; at++) {
        t->regions[at] = regions[order[at]];
        if (!at || compare_files(&t->regions[at - 1], &t->regions[at]))
            TP_TRY_ALLOC(
                tp_vec_push(&t->images, (image){.first = at, .kind = tp_classify_region(t->strings, &t->regions[at])}));
        image *group = &t->images.items[t->images.count - 1];
        group->count++;
        if (group->kind == TP_MEMORY_KERNEL && t->kernel == TP_NONE)
            t->kernel = at;
        t->links[at] = (region_links){.index = order[at], .image = (uint32_t)t->images.count - 1};
        t->positions[order[at]] = at;
        order[at] = at;
    }
    tp_sort(order, count, sizeof *order, order_by_address, t->regions);
    for (uint32_t rank = 0; rank < count; rank++)
        t->links[order[rank]].rank = rank;
    return NULL;
}

static tp_error *set_search(tp_translator *t, const tp_search *search)
{
    t->named = tp_arena_string(&t->arena, tp_str_of(search ? search->binary : NULL));
    TP_TRY_ALLOC(t->named);
    if (!search)
        return tp_cache_list_folders(t->cache, &t->folders);
    t->only = search->only;
    t->history.profile_path = search->profile_path;
    if (*t->named)
        tp_paths_add_as_is(&t->folders, tp_path_folder(tp_str_of(t->named)));
    tp_paths_add_as_is(&t->folders, tp_str_of(search->folder));
    TP_TRY(tp_paths_finish(&t->folders));
    // Debug files are looked for there too.
    for (size_t i = 0; i < tp_paths_count(&t->folders); i++)
        TP_TRY(tp_cache_add_folder(t->cache, tp_str_of(tp_paths_get(&t->folders, i))));
    return NULL;
}

tp_error *tp_translator_new(tp_binaries *binaries, const tp_context *context, const tp_search *search,
                            const tp_strings *strings, const tp_region *regions, size_t count, tp_translator **out)
{
    TP_AUTO_TRANSLATOR *t = calloc(1, sizeof *t);
    TP_TRY_ALLOC(t);
    *t = (tp_translator){
        .cache = binaries, .context = context, .strings = strings, .may_search = true, .kernel = TP_NONE};
    TP_TRY(set_search(t, search));
    TP_TRY(index_regions(t, regions, count));
    *out = t;
    t = NULL;
    return NULL;
}

static tp_error *new_with_profile(tp_binaries *binaries, const tp_context *context, const tp_search *search,
                                  const tp_profile *profile, tp_translator **out)
{
    TP_TRY(tp_translator_new(binaries, context, search, &profile->strings, profile->regions.items,
                             profile->regions.count, out));
    (*out)->stacks.profile = (*out)->history.profile = profile;
    return NULL;
}

tp_error *tp_translator_for_input(tp_binaries *binaries, const tp_context *context, const tp_search *search,
                                  tp_profile *profile, tp_translator **out)
{
    TP_TRY(new_with_profile(binaries, context, search, profile, out));
    (*out)->noted = profile->regions.items;
    return NULL;
}

tp_error *tp_translator_for_report(tp_binaries *binaries, const tp_context *context, const tp_profile *profile,
                                   bool may_search, tp_translator **out)
{
    TP_TRY(new_with_profile(binaries, context, NULL, profile, out));
    (*out)->may_search = may_search;
    return NULL;
}

void tp_translator_free(tp_translator *translator)
{
    if (!translator)
        return;
    for (size_t i = 0; i < translator->images.count; i++)
        tp_biases_free(&translator->images.items[i].biases);
    tp_vec_free(&translator->images);
    tp_paths_free(&translator->folders);
    tp_stack_facts_free(&translator->stacks);
    tp_history_free(&translator->history);
    tp_arena_release(&translator->arena);
    free(translator);
}

static image *image_of(const tp_translator *t, uint32_t at)
{
    return &t->images.items[t->links[at].image];
}

static bool has_no_file(const image *group)
{
    return group->kind == TP_MEMORY_ANONYMOUS || group->kind == TP_MEMORY_UNNAMED;
}

typedef TP_VEC(tp_tested_region) tested_vec;

// The file's regions of code, and the anonymous code that touches any of its regions, as moved text does.
static tp_error *list_tested_regions(const tp_translator *t, const image *group, tested_vec *out)
{
    for (uint32_t i = 0; i < group->count; i++) {
        const tp_region *region = &t->regions[group->first + i];
        region_links links = t->links[group->first + i];
        if (region->executable)
            TP_TRY_ALLOC(tp_vec_push(out, (tp_tested_region){.region = links.index, .in_biases = i}));
        const uint32_t ranks[] = {links.rank - 1, links.rank + 1};
        for (size_t side = 0; side < TP_COUNT_OF(ranks); side++) {
            uint32_t at = ranks[side] < t->count ? t->by_address[ranks[side]] : group->first;
            const tp_region *other = &t->regions[at];
            if (has_no_file(image_of(t, at)) && other->executable && other->space == region->space &&
                (other->limit == region->start || other->start == region->limit))
                TP_TRY_ALLOC(tp_vec_push(
                    out, (tp_tested_region){.region = t->links[at].index, .in_biases = i, .is_anonymous = true}));
        }
    }
    return NULL;
}

static const char *text_of(const tp_translator *t, tp_string_id id)
{
    return tp_strings_get(t->strings, id).data;
}

static tp_error *search_for(tp_translator *t, image *group, tp_wanted_file *wanted)
{
    TP_AUTO_FREE tested_vec tested = {0};
    if (t->stacks.profile) {
        TP_TRY(list_tested_regions(t, group, &tested));
        wanted->stacks = &t->stacks;
        wanted->history = &t->history;
        wanted->tested = tested.items;
        wanted->tested_count = tested.count;
    }
    uint32_t module;
    TP_TRY(tp_path_in_process(t->context, wanted->regions, wanted->path, &t->arena, &wanted->path_in_process));
    TP_TRY(tp_find_module(t->cache, t->context, wanted, &module, &group->biases));
    group->module = tp_binaries_module(t->cache, module);
    for (uint32_t i = 0; t->noted && i < group->count; i++)
        t->noted[t->links[group->first + i].index].module = module;
    return NULL;
}

static tp_error *settle(tp_translator *t, image *group)
{
    group->is_settled = has_no_file(group);
    if (group->is_settled)
        return NULL;
    TP_TRY(tp_check_cancelled(t->context));
    const tp_region *regions = &t->regions[group->first];
    tp_wanted_file wanted = {
        .kind = group->kind,
        .path = tp_arena_string(&t->arena, tp_region_path(t->strings, regions)),
        .build_id = text_of(t, regions->build_id),
        .chosen_file = text_of(t, regions->chosen_file),
        .named = t->named,
        .only = t->only,
        .folders = &t->folders,
        .regions = regions,
        .region_count = group->count,
    };
    TP_TRY_ALLOC(wanted.path);
    if (t->kernel != TP_NONE) {
        wanted.kernel = wanted.kind == TP_MEMORY_KERNEL ? regions : &t->regions[t->kernel];
        wanted.kernel_path = text_of(t, wanted.kernel->path);
        wanted.kernel_build_id = text_of(t, wanted.kernel->build_id);
    }
    group->module = tp_binaries_module(t->cache, regions->module);
    if (!group->module && t->may_search)
        TP_TRY(search_for(t, group, &wanted));
    else if (group->module && group->module->binary)
        TP_TRY(tp_find_biases(t->cache, t->context, &wanted, group->module, &group->biases));
    group->is_settled = true;
    return NULL;
}

static tp_error *get_image(tp_translator *t, uint32_t at, const image **out)
{
    image *group = image_of(t, at);
    *out = group;
    return group->is_settled ? NULL : settle(t, group);
}

static void accept(const tp_translator *t, uint32_t at, uint64_t address, tp_proposal choice, tp_translation *out)
{
    const tp_module *module = image_of(t, at)->module;
    *out = (tp_translation){.placement = {.address = address - choice.bias, .binary = module->binary->number},
                            .choice = choice,
                            .owner = t->links[at].index,
                            .module = module};
}

// The number of regions that come before the address, in the order of `by_address`.
static size_t rank_of(const tp_translator *t, uint32_t space, uint64_t address)
{
    size_t low = 0, high = t->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const tp_region *region = &t->regions[t->by_address[middle]];
        if (region->space < space || (region->space == space && region->start <= address))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Asks the nearest file on one side. Leaves *out alone unless that file holds the address.
static tp_error *borrow_from_side(tp_translator *t, uint32_t space, uint64_t address, size_t rank, int direction,
                                  tp_translation *out)
{
    const image *nearest = NULL;
    for (size_t step = 0; step < LENDERS && rank < t->count; step++, rank += (size_t)direction) {
        uint32_t at = t->by_address[rank];
        if (t->regions[at].space != space)
            break;
        if (has_no_file(image_of(t, at)))
            continue;
        if (nearest && nearest != image_of(t, at))
            break;
        TP_TRY(get_image(t, at, &nearest));
        tp_proposal choice;
        if (nearest->module && nearest->module->binary &&
            tp_biases_lend(&nearest->biases, at - nearest->first, t->regions[at].executable, address, &choice)) {
            accept(t, at, address, choice, out);
            break;
        }
    }
    return NULL;
}

// For .bss, and for text that was moved to huge pages.
static tp_error *borrow_bias(tp_translator *t, uint32_t space, uint64_t address, tp_translation *out)
{
    size_t rank = rank_of(t, space, address);
    tp_translation above = *out;
    TP_TRY(borrow_from_side(t, space, address, rank - 1, -1, out));
    TP_TRY(borrow_from_side(t, space, address, rank, 1, &above));
    if (!out->placement.binary)
        *out = above;
    else if (above.placement.binary &&
             (above.placement.binary != out->placement.binary || above.choice.bias != out->choice.bias))
        *out = (tp_translation){.placement.miss = TP_MISS_AMBIGUOUS, .owner = out->owner};
    return NULL;
}

static tp_error *place(tp_translator *t, uint32_t region, uint64_t address, tp_translation *out)
{
    *out = (tp_translation){.placement.miss = TP_MISS_UNMAPPED, .owner = region};
    if (region == TP_NONE) {
        bool one_space = t->count && t->regions[0].space == t->regions[t->count - 1].space;
        return one_space ? borrow_bias(t, t->regions[0].space, address, out) : NULL;
    }
    uint32_t at = t->positions[region];
    const tp_region *own = &t->regions[at];
    const image *group;
    TP_TRY(get_image(t, at, &group));
    if (has_no_file(group)) {
        out->placement.miss = group->kind == TP_MEMORY_UNNAMED ? TP_MISS_NO_PATH : TP_MISS_ANONYMOUS;
        return borrow_bias(t, own->space, address, out);
    }
    out->module = group->module;
    if (!group->module || !group->module->binary) {
        out->placement.miss = group->module ? group->module->failure.miss : TP_MISS_NOT_LOOKED_UP;
        return NULL;
    }
    tp_proposal choice;
    out->placement.miss = tp_biases_place(&group->biases, at - group->first, address, &choice);
    if (!out->placement.miss)
        accept(t, at, address, choice, out);
    return NULL;
}

tp_error *tp_translate_in_detail(tp_translator *translator, uint32_t region, uint64_t address, bool is_code,
                                 tp_translation *out)
{
    TP_TRY(place(translator, region, address, out));
    if (is_code && out->placement.binary && out->choice.segment && !out->choice.segment->executable)
        out->placement = (tp_placement){.miss = TP_MISS_OUTSIDE};
    return NULL;
}

tp_error *tp_translate(tp_translator *translator, uint32_t region, uint64_t address, tp_placement *out)
{
    tp_translation translation;
    TP_TRY(place(translator, region, address, &translation));
    *out = translation.placement;
    return NULL;
}

tp_error *tp_translate_location(tp_translator *translator, uint32_t location, tp_placement *out)
{
    const tp_location *at = &translator->stacks.profile->locations.items[location];
    tp_translation translation = {.placement = at->placement};
    if (!at->placement.binary && !at->placement.miss)
        TP_TRY(tp_translate_in_detail(translator, at->origin.region, at->origin.address,
                                      at->origin.kind != TP_ADDRESS_UNKNOWN, &translation));
    *out = translation.placement;
    return NULL;
}
