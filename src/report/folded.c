// SPDX-License-Identifier: Apache-2.0
// folded.c - -folded: a line for each distinct stack, "root;...;leaf VALUE", as flame graph tools read them.
#include "report/folded.h"

#include "base/escape.h"
#include "base/sort.h"
#include "base/texts.h"
#include "report/common.h"

void tp_put_folded_name(tp_buffer *out, tp_str name)
{
    for (bool more = true; more;) {
        tp_str part;
        more = tp_str_cut(name, ";", &part, &name);
        tp_put_printable(out, part);
        tp_puts(out, more ? ":" : "");
    }
}

typedef struct {
    size_t first, depth; // in `ranks`, root first
    tp_weight weight;
} folded_stack;

// Stacks are kept as the ranks of their names, so that comparing them needs no text.
typedef struct {
    tp_strings names;
    tp_str *name_of_rank;
    uint32_t *rank_of_frame; // one more serves the samples without a stack
    tp_u32_vec ranks;
    TP_VEC(folded_stack) stacks;
    tp_index index;
    tp_arena arena;
} folder;

static void folder_free(folder *folding)
{
    tp_strings_free(&folding->names);
    tp_vec_free(&folding->ranks);
    tp_vec_free(&folding->stacks);
    tp_index_free(&folding->index);
    tp_arena_release(&folding->arena);
}

static tp_error *rank_names(folder *folding, const tp_view *view)
{
    TP_AUTO_BUFFER name = {0};
    TP_AUTO_BUFFER folded = {0};
    uint32_t *ranks = folding->rank_of_frame = TP_NEW(&folding->arena, uint32_t, view->frames.count + 1);
    TP_TRY_ALLOC(ranks);
    for (size_t i = 0; i <= view->frames.count; i++) {
        name.size = folded.size = 0;
        tp_put_frame_name(&name, i < view->frames.count ? &view->frames.items[i] : &(tp_frame){0});
        tp_put_folded_name(&folded, tp_buffer_str(&name));
        TP_TRY(tp_buffer_finish(&name));
        TP_TRY(tp_buffer_finish(&folded));
        TP_TRY(tp_strings_intern(&folding->names, tp_buffer_str(&folded), &ranks[i]));
    }
    size_t count = folding->names.texts.count;
    uint32_t *rank_of_name = TP_NEW(&folding->arena, uint32_t, count + 1);
    folding->name_of_rank = tp_arena_copy(&folding->arena, folding->names.texts.items, count, sizeof(tp_str));
    TP_TRY_ALLOC(rank_of_name && folding->name_of_rank);
    tp_sort_texts(folding->name_of_rank, count);
    for (uint32_t rank = 0; rank < count; rank++)
        rank_of_name[tp_strings_find(&folding->names, folding->name_of_rank[rank])] = rank;
    for (size_t i = 0; i <= view->frames.count; i++)
        ranks[i] = rank_of_name[ranks[i]];
    return NULL;
}

static tp_error *add_stack(folder *folding, const tp_view *view, const tp_u32_vec *references, tp_weight weight)
{
    folded_stack added = {folding->ranks.count, TP_MAX(references->count, 1), weight};
    TP_TRY_ALLOC(tp_vec_reserve(&folding->ranks, added.depth));
    uint32_t *ranks = folding->ranks.items + added.first;
    ranks[0] = folding->rank_of_frame[view->frames.count];
    for (size_t i = 0; i < references->count; i++)
        ranks[added.depth - 1 - i] = folding->rank_of_frame[tp_ref_frame(references->items[i])];

    uint64_t hash = tp_hash_bytes(ranks, added.depth * sizeof *ranks, 0);
    tp_probe probe = tp_index_probe(&folding->index, hash);
    for (uint32_t id; (id = tp_probe_next(&probe)) != TP_NONE;) {
        folded_stack *known = &folding->stacks.items[id];
        if (known->depth == added.depth &&
            memcmp(folding->ranks.items + known->first, ranks, added.depth * sizeof *ranks) == 0) {
            tp_weight_add(&known->weight, weight);
            return NULL;
        }
    }
    folding->ranks.count += added.depth;
    TP_TRY_ALLOC(tp_index_add(&folding->index, hash, (uint32_t)folding->stacks.count) &&
                 tp_vec_push(&folding->stacks, added));
    return NULL;
}

static int compare_stacks(const void *left, const void *right, void *shared)
{
    const folded_stack *a = left, *b = right;
    const uint32_t *ranks = shared;
    for (size_t i = 0; i < a->depth && i < b->depth; i++)
        if (ranks[a->first + i] != ranks[b->first + i])
            return TP_COMPARE(ranks[a->first + i], ranks[b->first + i]);
    return TP_COMPARE(a->depth, b->depth);
}

static tp_error *put_stacks(tp_buffer *out, const folder *folding, const tp_view *view)
{
    // All lines need one unit, which the format does not state: the profile's, unless the user names another.
    tp_scale scale = tp_view_scale(view);
    if (strcmp(scale.to, "minimum") == 0 || strcmp(scale.to, "auto") == 0)
        scale.to = scale.from;
    for (size_t i = 0; i < folding->stacks.count && !out->error; i++) {
        const folded_stack *stack = &folding->stacks.items[i];
        int64_t value;
        TP_TRY(tp_check_cancelled(view->context));
        TP_TRY(tp_scale_convert(scale, tp_scale_divide(scale, tp_weight_value(stack->weight)), &value));
        if (value == 0 || (value < 0 && view->query.drop_negative))
            continue;
        for (size_t j = 0; j < stack->depth; j++) {
            tp_put(out, folding->name_of_rank[folding->ranks.items[stack->first + j]]);
            tp_put_char(out, j + 1 < stack->depth ? ';' : ' ');
        }
        tp_put_int(out, value);
        tp_put_char(out, '\n');
    }
    return NULL;
}

tp_error *tp_report_folded(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_VIEW view = {0};
    TP_TRY(tp_report_open_view(request, request->query, (tp_view_options){0}, &view));
    TP_CLEANUP(folder_free) folder folding = {0};
    TP_AUTO_FREE tp_u32_vec references = {0};
    TP_TRY(rank_names(&folding, &view));
    for (size_t i = 0; i < view.sample_count; i++) {
        tp_view_sample sample = tp_view_sample_at(&view, i);
        TP_TRY(tp_check_cancelled(view.context));
        TP_TRY_ALLOC(tp_view_stack(&view, sample, &references));
        TP_TRY(add_stack(&folding, &view, &references, tp_view_weight(&view, sample)));
    }
    tp_sort(folding.stacks.items, folding.stacks.count, sizeof(folded_stack), compare_stacks, folding.ranks.items);
    return put_stacks(out, &folding, &view);
}
