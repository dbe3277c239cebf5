// SPDX-License-Identifier: Apache-2.0
// json.c - a flame graph's boxes or stacks, with their frames, in the forms that ui/types.d.ts describes.
#include "report/flamegraph.h"

#include "analysis/flame/captions.h"
#include "report/page.h"

// Adds the members of a frame that a box shows.
static tp_error *write_frame(tp_json *json, const tp_flame *flame, const tp_flame_frame *frame, tp_arena *scratch)
{
    tp_captions captions;
    TP_TRY(tp_flame_captions(frame, scratch, &captions));
    tp_json_begin_array(json, "captions");
    for (size_t i = 0; i < captions.count; i++)
        tp_json_str(json, NULL, captions.texts[i]);
    tp_json_end_array(json);
    tp_json_uint(json, "family", captions.family);
    tp_str stem = tp_str_head(frame->name, frame->stem_size);
    tp_json_frame_fields(json, frame->view_frame, tp_frame_fields(&flame->view->query));
    if (frame->function.size && !tp_str_equal(stem, frame->function))
        tp_json_str(json, "instance", stem);
    if (!tp_flame_frame_is_named(frame))
        tp_json_bool(json, "unnamed", true);
    if (frame->instantiations > 1)
        tp_json_uint(json, "instantiations", frame->instantiations);
    return NULL;
}

// Adds the strings that a pattern is tried on, as their ids in `texts`.
static tp_error *write_searched(tp_json *json, const tp_profile *profile, const tp_flame_frame *frame,
                                tp_strings *texts)
{
    const tp_location *location = &profile->locations.items[frame->location];
    tp_string_id strings[3];
    size_t count = 0;
    if (location->line_count) {
        const tp_function *function =
            &profile->functions.items[profile->lines.items[location->first_line + frame->line].function];
        strings[count++] = function->name;
        strings[count++] = function->file;
    }
    if (location->mapping != TP_NONE)
        strings[count++] = profile->mappings.items[location->mapping].file;
    tp_json_begin_array(json, "searched");
    for (size_t i = 0; i < count; i++) {
        tp_string_id id;
        TP_TRY(tp_strings_intern(texts, tp_profile_string(profile, strings[i]), &id));
        tp_json_uint(json, NULL, id);
    }
    tp_json_end_array(json);
    return NULL;
}

// Writes the frames whose `numbers` are not 0, and replaces each of those by its place in the list.
// With `texts`, a frame also gets what a page without a server needs to lay it out and to search it.
static tp_error *write_frames(tp_json *json, const tp_flame *flame, uint32_t *numbers, tp_strings *texts)
{
    TP_AUTO_ARENA scratch = {0};
    tp_json_begin_array(json, "frames");
    uint32_t count = 0;
    for (size_t i = 0; i < flame->frames.count; i++) {
        const tp_flame_frame *frame = &flame->frames.items[i];
        if (i > 0 && !numbers[i])
            continue;
        numbers[i] = count++;
        tp_json_begin_object(json, NULL);
        TP_TRY(write_frame(json, flame, frame, &scratch));
        if (texts && frame->merged != i) {
            tp_json_uint(json, "merged", numbers[frame->merged]);
            tp_json_uint(json, "opened", numbers[frame->opened]);
        }
        if (texts && frame->location != TP_NONE)
            TP_TRY(write_searched(json, &flame->view->profile, frame, texts));
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    return NULL;
}

static void write_numbers(tp_json *json, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tp_json_int(json, NULL, numbers[i]);
}

tp_error *tp_json_flame_layout(tp_json *json, const tp_flame *flame, const tp_flame_layout *layout)
{
    TP_AUTO_FREE uint32_t *numbers = calloc(flame->frames.count, sizeof *numbers);
    TP_TRY_ALLOC(numbers);
    for (size_t i = 0; i < layout->boxes.count; i++)
        numbers[layout->boxes.items[i].frame] = 1;
    TP_TRY(write_frames(json, flame, numbers, NULL));

    tp_json_balance_members(json, layout->cost);
    tp_json_bool(json, "too_deep", layout->too_deep);
    tp_json_begin_array(json, "boxes");
    for (size_t i = 0; i < layout->boxes.count; i++) {
        const tp_flame_box *box = &layout->boxes.items[i];
        int64_t row[] = {numbers[box->frame],
                         box->inlined | box->matches << 1,
                         box->row,
                         box->left,
                         box->cost.after,
                         box->cost.before,
                         box->self.after,
                         box->self.before};
        write_numbers(json, row, box->members ? 0 : TP_COUNT_OF(row));
    }
    tp_json_end_array(json);
    tp_json_begin_array(json, "groups");
    for (size_t i = 0; i < layout->boxes.count; i++) {
        const tp_flame_box *box = &layout->boxes.items[i];
        int64_t row[] = {box->members,    box->matches,     box->row,          box->left,
                         box->cost.after, box->cost.before, box->widest_member};
        write_numbers(json, row, box->members ? TP_COUNT_OF(row) : 0);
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
    write_numbers(json, start, TP_COUNT_OF(start));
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
    for (uint32_t node = 0; node < tree->count; node++) {
        uint32_t frame = tp_ref_frame(tree->references[node]);
        numbers[frame] = numbers[flame->frames.items[frame].merged] = numbers[flame->frames.items[frame].opened] = 1;
    }
    TP_CLEANUP(tp_strings_free) tp_strings texts = {0};
    TP_TRY(write_frames(json, flame, numbers, &texts));
    tp_json_begin_array(json, "texts");
    for (tp_string_id id = 0; id < tp_strings_count(&texts); id++)
        tp_json_str(json, NULL, tp_strings_get(&texts, id));
    tp_json_end_array(json);
    tp_json_bool(json, "literal", flame->view->query.literal);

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
