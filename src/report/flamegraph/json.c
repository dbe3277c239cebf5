// SPDX-License-Identifier: Apache-2.0
// json.c - a flame graph's boxes or stacks, with their frames, in the forms that ui/types.d.ts describes.
#include "report/flamegraph.h"

#include "analysis/flame/captions.h"
#include "report/page.h"

static void write_unless_empty(tp_json *json, const char *key, tp_str text)
{
    if (text.size)
        tp_json_str(json, key, text);
}

static tp_error *write_frame(tp_json *json, const tp_flame_frame *frame, tp_arena *scratch)
{
    tp_captions captions;
    TP_TRY(tp_flame_captions(frame, scratch, &captions));
    tp_json_begin_array(json, "captions");
    for (size_t i = 0; i < captions.count; i++)
        tp_json_str(json, NULL, captions.texts[i]);
    tp_json_end_array(json);
    tp_json_uint(json, "family", captions.family);
    if (!tp_str_equal(frame->function, frame->name))
        tp_json_str(json, "function", frame->function);
    write_unless_empty(json, "file", frame->file);
    write_unless_empty(json, "binary", frame->object);
    if (frame->instantiations > 1)
        tp_json_uint(json, "instantiations", frame->instantiations);
    return NULL;
}

// Writes the frames whose `numbers` are not 0, and those that merge them, and replaces each by its place in the list.
static tp_error *write_frames(tp_json *json, const tp_flame *flame, uint32_t *numbers, const bool *matches)
{
    const tp_flame_frame *frames = flame->frames.items;
    numbers[0] = 1;
    for (size_t i = 0; i < flame->frames.count; i++)
        numbers[frames[i].merged] |= numbers[i];

    TP_AUTO_ARENA scratch = {0};
    tp_json_begin_array(json, "frames");
    uint32_t count = 0;
    for (size_t i = 0; i < flame->frames.count; i++) {
        if (!numbers[i])
            continue;
        numbers[i] = count++;
        tp_json_begin_object(json, NULL);
        TP_TRY(write_frame(json, &frames[i], &scratch));
        if (frames[i].merged != i)
            tp_json_uint(json, "merged", numbers[frames[i].merged]);
        if (matches && matches[i])
            tp_json_bool(json, "match", true);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    return NULL;
}

tp_error *tp_json_flame_layout(tp_json *json, const tp_flame *flame, const tp_flame_layout *layout, const bool *matches)
{
    TP_AUTO_FREE uint32_t *numbers = calloc(flame->frames.count, sizeof *numbers);
    TP_TRY_ALLOC(numbers);
    for (size_t i = 0; i < layout->boxes.count; i++)
        numbers[layout->boxes.items[i].frame] = 1;
    TP_TRY(write_frames(json, flame, numbers, matches));

    tp_json_balance_members(json, layout->cost);
    tp_json_bool(json, "too_deep", layout->too_deep);
    tp_json_begin_array(json, "boxes");
    for (size_t i = 0; i < layout->boxes.count; i++) {
        const tp_flame_box *box = &layout->boxes.items[i];
        int64_t row[] = {numbers[box->frame], box->inlined,     box->row,        box->left,
                         box->cost.after,     box->cost.before, box->self.after, box->self.before};
        for (size_t k = 0; k < TP_COUNT_OF(row); k++)
            tp_json_int(json, NULL, row[k]);
    }
    tp_json_end_array(json);
    return NULL;
}

// Nodes `first` to `last` are the part of a stack that the one before it lacks.
static void write_stack(tp_json *json, const tp_flame_tree *tree, const uint32_t *numbers, size_t depth, uint32_t first,
                        uint32_t last)
{
    tp_balance cost = tp_flame_node_self(tree, last);
    uint32_t more = last + 1 - first;
    int64_t start[] = {cost.after, cost.before, (int64_t)(depth - more), more};
    for (size_t k = 0; k < TP_COUNT_OF(start); k++)
        tp_json_int(json, NULL, start[k]);
    for (uint32_t node = first; node <= last; node++) {
        uint32_t reference = tree->references[node];
        tp_json_uint(json, NULL, numbers[tp_ref_frame(reference)] << 1 | tp_ref_is_inlined(reference));
    }
}

tp_error *tp_json_flame_stacks(tp_json *json, const tp_flame *flame)
{
    const tp_flame_tree *tree = &flame->tree;
    TP_AUTO_FREE uint32_t *numbers = calloc(flame->frames.count, sizeof *numbers);
    TP_TRY_ALLOC(numbers);
    for (uint32_t node = 0; node < tree->count; node++)
        numbers[tp_ref_frame(tree->references[node])] = 1;
    TP_TRY(write_frames(json, flame, numbers, NULL));

    tp_json_begin_array(json, "stacks");
    size_t depth = 0;
    for (uint32_t node = 0, first = 1; node < tree->count; node++, depth++) {
        for (uint32_t up = node - 1; node && up != tree->nodes[node].parent; up = tree->nodes[up].parent)
            depth--;
        if (tp_balance_width(tp_flame_node_self(tree, node))) {
            TP_TRY(tp_check_cancelled(flame->view->context));
            write_stack(json, tree, numbers, depth, first, node);
            first = node + 1;
        }
    }
    tp_json_end_array(json);
    return NULL;
}
