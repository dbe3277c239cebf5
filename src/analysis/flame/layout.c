// SPDX-License-Identifier: Apache-2.0
// layout.c - splits the stacks that pass through a box by their next frame, for as long as the parts can be seen.
// No tree is built, so the cost follows what is drawn.
#include "analysis/flame/layout.h"

#include "base/sort.h"

typedef struct {
    uint32_t at, stack; // `at` is in the flame's references
} place;

// The stacks of one box, as a run of places. Each level of boxes has its runs in the other of two arrays.
typedef struct {
    uint32_t box; // TP_NONE for the run that row 0 is made from
    uint32_t first, count, level;
    int64_t left;
} run;

// The places of a run that go on to one frame.
typedef struct {
    uint32_t frame, count, inlined;
    tp_balance cost;
} part;

typedef struct {
    const tp_flame *flame;
    const tp_context *context;
    tp_flame_options options;
    tp_flame_layout *layout;
    double narrowest; // as a share of the picture

    uint32_t *shown;   // for each frame, the one that stands for it
    uint32_t *part_of; // for each frame: 1 + the index of its part, then where its places go; 0 between splits
    place *starts, *places[2];
    size_t start_count;
    uint32_t *next_frames; // for each place of the run being split
    part *parts;
    TP_VEC(run) pending;
    tp_arena arena;
} layouter;

// A direction in which boxes grow from row 0.
typedef struct {
    int step;      // -1 toward the leaves, 1 toward the roots
    int sign;      // of its rows
    bool has_row0; // row 0 is the same in both directions, so only one adds it
} side;

static void layouter_free(layouter *l)
{
    tp_vec_free(&l->pending);
    tp_arena_release(&l->arena);
}

static bool is_visible(const layouter *l, int64_t left, int64_t width)
{
    double whole = (double)tp_balance_width(l->layout->cost), from = l->options.from * whole,
           to = l->options.to * whole;
    bool in_sight = (double)left < to && (double)(left + width) > from;
    return (double)width >= l->narrowest * (in_sight ? to - from : whole);
}

static int compare_parts(const void *a, const void *b, void *unused)
{
    (void)unused;
    const part *x = a, *y = b;
    int order = TP_COMPARE(tp_balance_width(y->cost), tp_balance_width(x->cost));
    return order ? order : TP_COMPARE(x->frame, y->frame);
}

// Fills `parts` and `next_frames`, and returns the number of parts.
static uint32_t gather_parts(layouter *l, const place *places, uint32_t count, int step)
{
    const uint32_t *references = l->flame->references.items;
    const tp_balance *costs = l->flame->costs.items;
    uint32_t part_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (i + 16 < count) {
            __builtin_prefetch(&references[places[i + 16].at]);
            __builtin_prefetch(&costs[places[i + 16].stack]);
        }
        uint32_t reference = references[(int64_t)places[i].at + step];
        uint32_t frame = l->next_frames[i] = l->shown[tp_ref_frame(reference)];
        if (!l->part_of[frame]) {
            l->parts[part_count++] = (part){.frame = frame, .inlined = 1};
            l->part_of[frame] = part_count;
        }
        part *p = &l->parts[l->part_of[frame] - 1];
        p->count++;
        p->inlined &= tp_ref_is_inlined(reference);
        tp_balance_add(&p->cost, costs[places[i].stack]);
    }
    return part_count;
}

// Makes a box and a run of a part, whose places will start at `first`.
static tp_error *add_part(layouter *l, side way, run parent, const part *p, int64_t left, uint32_t first)
{
    uint32_t box = TP_NONE;
    if (parent.level > 0 || way.has_row0) {
        box = (uint32_t)l->layout->boxes.count;
        tp_flame_box added = {p->frame, way.sign * (int32_t)parent.level, left, p->cost, .inlined = p->inlined};
        TP_TRY_ALLOC(tp_vec_push(&l->layout->boxes, added));
    }
    TP_TRY_ALLOC(tp_vec_push(&l->pending, (run){box, first, p->count, parent.level + 1, left}));
    return NULL;
}

static tp_error *split(layouter *l, side way, run parent)
{
    const place *places = (parent.level ? l->places[parent.level % 2] : l->starts) + parent.first;
    int step = parent.level ? way.step : 0;
    uint32_t part_count = gather_parts(l, places, parent.count, step);
    tp_sort(l->parts, part_count, sizeof *l->parts, compare_parts, NULL);

    int64_t left = parent.left;
    uint32_t next = parent.first;
    for (const part *p = l->parts; p < l->parts + part_count; p++) {
        l->part_of[p->frame] = 0;
        if (parent.level && p->frame == TP_FLAME_END) {
            if (way.step < 0 && parent.box != TP_NONE)
                l->layout->boxes.items[parent.box].self = p->cost;
            continue;
        }
        if (is_visible(l, left, tp_balance_width(p->cost))) {
            if (parent.level > TP_FLAME_MAX_ROWS) {
                l->layout->too_deep = true;
            } else {
                TP_TRY(add_part(l, way, parent, p, left, next));
                l->part_of[p->frame] = next + 1;
                next += p->count;
            }
        }
        left += tp_balance_width(p->cost);
    }

    place *children = l->places[(parent.level + 1) % 2];
    for (uint32_t i = 0; next > parent.first && i < parent.count; i++) {
        uint32_t *destination = &l->part_of[l->next_frames[i]];
        if (*destination)
            children[(*destination)++ - 1] = (place){(uint32_t)((int64_t)places[i].at + step), places[i].stack};
    }
    for (uint32_t i = 0; i < part_count; i++)
        l->part_of[l->parts[i].frame] = 0;
    return NULL;
}

// Stops early once there are too many boxes.
static tp_error *grow(layouter *l, side way)
{
    l->pending.count = 0;
    TP_TRY(split(l, way, (run){.box = TP_NONE, .count = (uint32_t)l->start_count}));
    while (l->pending.count && l->layout->boxes.count <= TP_FLAME_MAX_BOXES) {
        TP_TRY(tp_check_cancelled(l->context));
        TP_TRY(split(l, way, l->pending.items[--l->pending.count]));
    }
    return NULL;
}

// Finds where each stack enters row 0.
static void find_starts(layouter *l)
{
    const tp_flame *flame = l->flame;
    const bool *pivots = l->options.pivots;
    for (uint32_t stack = 0; stack < flame->costs.count; stack++) {
        uint32_t leaf_end = flame->ends.items[stack], at = flame->ends.items[stack + 1];
        if (pivots) {
            do
                at--;
            while (at > leaf_end && !pivots[tp_ref_frame(flame->references.items[at])]);
            if (at == leaf_end)
                continue;
        } else if (l->options.inverted) {
            at = leaf_end;
        }
        l->starts[l->start_count++] = (place){at, stack};
        tp_balance_add(&l->layout->cost, flame->costs.items[stack]);
    }
}

static tp_error *prepare(layouter *l)
{
    const tp_flame *flame = l->flame;
    size_t frame_count = flame->frames.count;
    l->shown = TP_NEW(&l->arena, uint32_t, frame_count);
    l->part_of = TP_NEW(&l->arena, uint32_t, frame_count);
    l->parts = tp_arena_alloc_raw(&l->arena, frame_count, sizeof(part));
    l->starts = tp_arena_alloc_raw(&l->arena, flame->costs.count, sizeof(place));
    TP_TRY_ALLOC(l->shown && l->part_of && l->parts && l->starts);
    for (uint32_t i = 0; i < frame_count; i++) {
        uint32_t merged = flame->frames.items[i].merged;
        l->shown[i] = l->options.opened && l->options.opened[merged] ? i : merged;
    }

    find_starts(l);
    l->places[0] = tp_arena_alloc_raw(&l->arena, l->start_count, sizeof(place));
    l->places[1] = tp_arena_alloc_raw(&l->arena, l->start_count, sizeof(place));
    l->next_frames = tp_arena_alloc_raw(&l->arena, l->start_count, sizeof(uint32_t));
    TP_TRY_ALLOC(l->places[0] && l->places[1] && l->next_frames);
    return NULL;
}

tp_error *tp_flame_lay_out(const tp_flame *flame, const tp_context *context, tp_flame_options options,
                           tp_flame_layout *layout)
{
    *layout = (tp_flame_layout){0};
    TP_CLEANUP(layouter_free) layouter l = {flame, context, options, layout, 1 / options.resolution};
    TP_TRY(prepare(&l));

    int below = options.inverted ? -1 : 1;
    side callees = {.step = -1, .sign = below, .has_row0 = true};
    side callers = {.step = 1, .sign = -below, .has_row0 = !options.pivots};
    do {
        layout->boxes.count = 0;
        layout->too_deep = false;
        if (options.pivots || !options.inverted)
            TP_TRY(grow(&l, callees));
        if (options.pivots || options.inverted)
            TP_TRY(grow(&l, callers));
        l.narrowest *= 2;
    } while (layout->boxes.count > TP_FLAME_MAX_BOXES);
    return NULL;
}
