// SPDX-License-Identifier: Apache-2.0
// layout.c - splits the stacks that pass through a box by their next frame, for as long as the parts can be seen,
// so the cost follows what is drawn.
#include "analysis/flame/layout.h"

#include "base/sort.h"

// Some of the stacks that pass through a node of the tree.
typedef struct {
    uint32_t node;
    tp_balance cost;
} place;

typedef TP_VEC(place) place_vec;

// The stacks of one box, as a run of places.
typedef struct {
    uint32_t box; // TP_NONE for the run that row 0 is made from
    uint32_t first, count, level;
    int64_t left;
} run;

// The places of a run that go on to one frame.
typedef struct {
    uint32_t frame, merged, count, inlined;
    bool matches, leads_to_match;
    tp_balance cost;
    int64_t merged_width; // with its template's other instantiations
} part;

// What lies on the stacks through a node, the node included.
enum { MATCH_TOWARDS_LEAVES = 1, MATCH_TOWARDS_ROOT = 2 };

// A group without a match is left out below this share of the narrowest box, about half a pixel.
#define LEAST_GROUP 0.25

typedef struct {
    const tp_flame *flame;
    const tp_context *context;
    tp_flame_options options;
    tp_flame_layout *layout;
    double narrowest; // as a share of the picture

    uint32_t *shown;        // for each frame, the one that stands for it
    uint32_t *part_of;      // for each frame: 1 + the index of its part, then where its places go; 0 between splits
    int64_t *merged_widths; // for each frame; 0 between splits
    uint8_t *reach;         // for each node; NULL without a search
    place_vec starts;       // where the stacks enter row 0
    place_vec places;       // of the pending runs, in their order
    place_vec next;         // one step on from the run that is being split
    part *parts;
    TP_VEC(run) pending;
    tp_arena arena;
} layouter;

// A direction in which boxes grow from row 0.
typedef struct {
    bool to_leaves;
    int sign;      // of its rows
    bool has_row0; // row 0 is the same in both directions, so only one adds it
} side;

static void layouter_free(layouter *l)
{
    tp_vec_free(&l->starts);
    tp_vec_free(&l->places);
    tp_vec_free(&l->next);
    tp_vec_free(&l->pending);
    tp_arena_release(&l->arena);
}

static bool is_visible(const layouter *l, int64_t left, int64_t width, double narrowest)
{
    double whole = (double)tp_balance_width(l->layout->cost), from = l->options.from * whole,
           to = l->options.to * whole;
    bool in_sight = (double)left < to && (double)(left + width) > from;
    return (double)width >= narrowest * (in_sight ? to - from : whole);
}

static int compare_parts(const void *a, const void *b, void *unused)
{
    (void)unused;
    const part *x = a, *y = b;
    int order = TP_COMPARE(y->merged_width, x->merged_width);
    order = order ? order : TP_COMPARE(x->merged, y->merged);
    order = order ? order : TP_COMPARE(tp_balance_width(y->cost), tp_balance_width(x->cost));
    return order ? order : TP_COMPARE(x->frame, y->frame);
}

static tp_error *step_to_callees(layouter *l, run from)
{
    const tp_flame_tree *tree = &l->flame->tree;
    for (uint32_t i = 0; i < from.count; i++) {
        uint32_t node = l->places.items[from.first + i].node;
        tp_balance_add(&l->layout->boxes.items[from.box].self, tp_flame_node_self(tree, node));
        for (uint32_t child = node + 1; child < tree->nodes[node].end; child = tree->nodes[child].end)
            TP_TRY_ALLOC(tp_vec_push(&l->next, (place){child, tp_flame_node_cost(tree, child)}));
    }
    return NULL;
}

static tp_error *step_to_callers(layouter *l, run from)
{
    for (uint32_t i = 0; i < from.count; i++) {
        place at = l->places.items[from.first + i];
        at.node = l->flame->tree.nodes[at.node].parent;
        if (at.node)
            TP_TRY_ALLOC(tp_vec_push(&l->next, at));
    }
    return NULL;
}

static tp_error *step_to_leaves(layouter *l)
{
    const tp_flame_tree *tree = &l->flame->tree;
    for (uint32_t node = 1; node < tree->count; node++) {
        if (tree->nodes[node + 1].ended_before != tree->nodes[node].ended_before)
            TP_TRY_ALLOC(tp_vec_push(&l->next, (place){node, tp_flame_node_self(tree, node)}));
    }
    return NULL;
}

// Fills `next`.
static tp_error *step(layouter *l, side way, run from)
{
    l->next.count = 0;
    if (from.level == 0) {
        TP_TRY_ALLOC(tp_vec_append(&l->next, l->starts.items, l->starts.count));
        return NULL;
    }
    if (way.to_leaves)
        return step_to_callees(l, from);
    return from.level == 1 && !l->options.pivots ? step_to_leaves(l) : step_to_callers(l, from);
}

static uint32_t frame_shown_at(const layouter *l, place at)
{
    return l->shown[tp_ref_frame(l->flame->tree.references[at.node])];
}

// Fills `parts` from `next`, and returns their number.
static uint32_t gather_parts(layouter *l, side way)
{
    uint32_t part_count = 0;
    for (size_t i = 0; i < l->next.count; i++) {
        place at = l->next.items[i];
        uint32_t frame = frame_shown_at(l, at);
        if (!l->part_of[frame]) {
            l->parts[part_count++] =
                (part){.frame = frame, .merged = l->flame->frames.items[frame].merged, .inlined = 1};
            l->part_of[frame] = part_count;
        }
        part *p = &l->parts[l->part_of[frame] - 1];
        p->count++;
        p->inlined &= tp_ref_is_inlined(l->flame->tree.references[at.node]);
        tp_balance_add(&p->cost, at.cost);
        l->merged_widths[p->merged] += tp_balance_width(at.cost);
        if (l->reach) {
            p->matches |= l->options.matches[tp_ref_frame(l->flame->tree.references[at.node])];
            p->leads_to_match |= l->reach[at.node] & (way.to_leaves ? MATCH_TOWARDS_LEAVES : MATCH_TOWARDS_ROOT);
        }
    }
    for (uint32_t i = 0; i < part_count; i++)
        l->parts[i].merged_width = l->merged_widths[l->parts[i].merged];
    for (uint32_t i = 0; i < part_count; i++)
        l->merged_widths[l->parts[i].merged] = 0;
    return part_count;
}

// Makes a box and a run of a part, and sets room aside for its places.
static tp_error *add_part(layouter *l, side way, run parent, const part *p, int64_t left)
{
    uint32_t box = TP_NONE, first = (uint32_t)l->places.count;
    if (parent.level > 0 || way.has_row0) {
        box = (uint32_t)l->layout->boxes.count;
        tp_flame_box added = {.frame = p->frame,
                              .row = way.sign * (int32_t)parent.level,
                              .left = left,
                              .cost = p->cost,
                              .inlined = p->inlined,
                              .matches = p->matches};
        TP_TRY_ALLOC(tp_vec_push(&l->layout->boxes, added));
    }
    TP_TRY_ALLOC(tp_vec_push(&l->pending, (run){box, first, p->count, parent.level + 1, left}));
    l->part_of[p->frame] = first + 1;
    l->places.count += p->count;
    return NULL;
}

static void add_to_group(tp_flame_box *group, const part *p, int64_t left)
{
    group->left = group->members++ ? group->left : left;
    tp_balance_add(&group->cost, p->cost);
    group->widest_member = TP_MAX(group->widest_member, tp_balance_width(p->cost));
    group->matches |= p->leads_to_match;
}

// Adds the group's box, if it has members and can be seen, and empties it.
static tp_error *close_group(layouter *l, side way, run parent, tp_flame_box *group)
{
    bool is_drawn = group->members && (parent.level > 0 || way.has_row0) && parent.level <= TP_FLAME_MAX_ROWS &&
                    (group->matches ||
                     is_visible(l, group->left, tp_balance_width(group->cost), LEAST_GROUP / l->options.resolution));
    group->row = way.sign * (int32_t)parent.level;
    if (is_drawn)
        TP_TRY_ALLOC(tp_vec_push(&l->layout->boxes, *group));
    *group = (tp_flame_box){0};
    return NULL;
}

// `parent` has the last of the places, and those of its children take their room.
static tp_error *split(layouter *l, side way, run parent)
{
    TP_TRY(step(l, way, parent));
    l->places.count = parent.first;
    TP_TRY_ALLOC(tp_vec_reserve(&l->places, l->next.count));
    uint32_t part_count = gather_parts(l, way);
    tp_sort(l->parts, part_count, sizeof *l->parts, compare_parts, NULL);

    int64_t left = parent.left;
    tp_flame_box group = {0};
    for (const part *p = l->parts; p < l->parts + part_count; p++) {
        l->part_of[p->frame] = 0;
        if (!is_visible(l, left, tp_balance_width(p->cost), l->narrowest)) {
            add_to_group(&group, p, left);
        } else if (parent.level > TP_FLAME_MAX_ROWS) {
            l->layout->too_deep = true;
        } else {
            TP_TRY(close_group(l, way, parent, &group));
            TP_TRY(add_part(l, way, parent, p, left));
        }
        left += tp_balance_width(p->cost);
    }
    TP_TRY(close_group(l, way, parent, &group));

    for (size_t i = 0; i < l->next.count; i++) {
        uint32_t *destination = &l->part_of[frame_shown_at(l, l->next.items[i])];
        if (*destination)
            l->places.items[(*destination)++ - 1] = l->next.items[i];
    }
    for (uint32_t i = 0; i < part_count; i++)
        l->part_of[l->parts[i].frame] = 0;
    return NULL;
}

// Stops early once there are too many boxes.
static tp_error *grow(layouter *l, side way)
{
    l->pending.count = 0;
    TP_TRY(split(l, way, (run){.box = TP_NONE}));
    while (l->pending.count && l->layout->boxes.count <= TP_FLAME_MAX_BOXES) {
        TP_TRY(tp_check_cancelled(l->context));
        TP_TRY(split(l, way, l->pending.items[--l->pending.count]));
    }
    return NULL;
}

static tp_error *add_start(layouter *l, uint32_t node)
{
    place start = {node, tp_flame_node_cost(&l->flame->tree, node)};
    tp_balance_add(&l->layout->cost, start.cost);
    if (tp_balance_width(start.cost))
        TP_TRY_ALLOC(tp_vec_push(&l->starts, start));
    return NULL;
}

static tp_error *find_starts(layouter *l)
{
    const tp_flame_tree *tree = &l->flame->tree;
    const bool *pivots = l->options.pivots;
    if (!pivots)
        return add_start(l, 0);
    for (uint32_t node = 1; (node = tp_flame_next_flagged(tree, pivots, node)) < tree->count;
         node = tree->nodes[node].end)
        TP_TRY(add_start(l, node));
    return NULL;
}

static tp_error *find_reach(layouter *l)
{
    const tp_flame_tree *tree = &l->flame->tree;
    TP_TRY_ALLOC(l->reach = TP_NEW(&l->arena, uint8_t, tree->count));
    for (uint32_t node = 1; node < tree->count; node++)
        l->reach[node] = l->options.matches[tp_ref_frame(tree->references[node])]
                             ? MATCH_TOWARDS_LEAVES | MATCH_TOWARDS_ROOT
                             : l->reach[tree->nodes[node].parent] & MATCH_TOWARDS_ROOT;
    for (uint32_t node = tree->count - 1; node > 0; node--)
        l->reach[tree->nodes[node].parent] |= l->reach[node] & MATCH_TOWARDS_LEAVES;
    return NULL;
}

static tp_error *prepare(layouter *l)
{
    const tp_flame *flame = l->flame;
    size_t frame_count = flame->frames.count;
    l->shown = TP_NEW(&l->arena, uint32_t, frame_count);
    l->part_of = TP_NEW(&l->arena, uint32_t, frame_count);
    l->parts = tp_arena_alloc_raw(&l->arena, frame_count, sizeof(part));
    l->merged_widths = TP_NEW(&l->arena, int64_t, frame_count);
    TP_TRY_ALLOC(l->shown && l->part_of && l->parts && l->merged_widths);
    for (uint32_t i = 0; i < frame_count; i++) {
        const tp_flame_frame *frame = &flame->frames.items[i];
        l->shown[i] = l->options.opened && l->options.opened[frame->merged] ? frame->opened : frame->merged;
    }
    if (l->options.matches)
        TP_TRY(find_reach(l));
    return find_starts(l);
}

tp_error *tp_flame_lay_out(const tp_flame *flame, const tp_context *context, tp_flame_options options,
                           tp_flame_layout *layout)
{
    *layout = (tp_flame_layout){0};
    TP_CLEANUP(layouter_free)
    layouter l = {
        .flame = flame, .context = context, .options = options, .layout = layout, .narrowest = 1 / options.resolution};
    TP_TRY(prepare(&l));

    int below = options.inverted ? -1 : 1;
    side callees = {.to_leaves = true, .sign = below, .has_row0 = true};
    side callers = {.sign = -below, .has_row0 = !options.pivots};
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
