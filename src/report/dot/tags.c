// SPDX-License-Identifier: Apache-2.0
// tags.c - draws a node's labels: a box for each heavy set of text labels, and below those, boxes for ranges of sizes.
#include <math.h>
#include <stdio.h>

#include "base/sort.h"
#include "base/texts.h"
#include "profile/units.h"
#include "report/dot/text.h"

typedef TP_VEC(tp_node_tag) tag_vec;

typedef struct {
    tp_buffer *out;
    const tp_graph *graph;
    const tp_node *node;
    tp_scale scale;
    bool by_flat; // a node without callees stands for those that were trimmed, and so shows cumulative costs
    bool any;
} tag_writer;

static int compare_tags(const void *left, const void *right, void *shared)
{
    const tp_node_tag *a = left, *b = right;
    const tag_writer *writer = shared;
    int order = writer->by_flat ? 0 : TP_COMPARE(tp_magnitude(b->cum.sum), tp_magnitude(a->cum.sum));
    order = order ? order : TP_COMPARE(tp_magnitude(b->flat.sum), tp_magnitude(a->flat.sum));
    return order ? order : tp_str_compare(a->name, b->name);
}

// The node's sets of text labels, or with `sizes_of`, the sizes among the samples with those labels; heaviest first.
static tp_error *list_tags(tag_writer *writer, const tp_str *sizes_of, tag_vec *tags)
{
    for (uint32_t i = 0; i < writer->node->tags.count; i++) {
        const tp_node_tag *tag = &writer->graph->tags.items[writer->node->tags.first + i];
        if (sizes_of ? tag->is_size && tp_str_equal(tag->labels, *sizes_of) : !tag->is_size)
            TP_TRY_ALLOC(tp_vec_push(tags, *tag));
    }
    tp_sort(tags->items, tags->count, sizeof *tags->items, compare_tags, writer);
    return NULL;
}

static void put_box(tag_writer *writer, const char *parent, const char *id, tp_str label, int64_t value, bool dotted)
{
    tp_buffer *out = writer->out;
    TP_AUTO_BUFFER text = {0};
    tp_put_dot_value(&text, writer->scale, value);
    const char *weight = tp_buffer_cstring(&text);
    tp_printf(out, "%s [label = \"", id);
    tp_put_dot_text(out, label, "\\n");
    tp_printf(out, "\" id=\"%s\" fontsize=8 shape=box3d tooltip=\"%s\"]\n", id, weight);
    tp_printf(out, "%s -> %s [label=\" %s\" weight=100 tooltip=\"%s\" labeltooltip=\"%s\"%s]\n", parent, id, weight,
              weight, weight, dotted ? " style=\"dotted\"" : "");
    tp_buffer_fail(out, tp_buffer_finish(&text));
    writer->any = true;
}

typedef struct {
    int64_t least, most;
} size_range;

// Joins each of the lighter sizes to the nearest of the heaviest, and names the groups by their ranges.
static tp_error *group_sizes(tag_writer *writer, tag_vec *sizes, tp_arena *names)
{
    tp_node_tag *tags = sizes->items;
    size_range ranges[TP_MOST_TAGS_DRAWN];
    for (size_t i = 0; i < TP_MOST_TAGS_DRAWN; i++)
        ranges[i] = (size_range){tags[i].size, tags[i].size};
    for (size_t i = TP_MOST_TAGS_DRAWN; i < sizes->count; i++) {
        double size = (double)tags[i].size;
        size_t nearest = 0;
        for (size_t j = 1; j < TP_MOST_TAGS_DRAWN; j++)
            nearest = fabs((double)tags[j].size - size) < fabs((double)tags[nearest].size - size) ? j : nearest;
        tp_weight_add(&tags[nearest].flat, tags[i].flat);
        tp_weight_add(&tags[nearest].cum, tags[i].cum);
        ranges[nearest].least = TP_MIN(ranges[nearest].least, tags[i].size);
        ranges[nearest].most = TP_MAX(ranges[nearest].most, tags[i].size);
    }

    const tp_view *view = writer->graph->view;
    const char *unit = tp_view_label_unit(view, tp_strings_find(&view->profile.strings, TP_STR("bytes")));
    TP_AUTO_BUFFER name = {0};
    for (size_t i = 0; i < TP_MOST_TAGS_DRAWN; i++) {
        tp_put_value(&name, ranges[i].least, unit, "auto");
        if (ranges[i].most > ranges[i].least) {
            tp_puts(&name, "..");
            tp_put_value(&name, ranges[i].most, unit, "auto");
        }
        TP_TRY(tp_buffer_take(&name, names, &tags[i].name));
        tags[i].flat = (tp_weight){.sum = tp_weight_value(tags[i].flat)};
        tags[i].cum = (tp_weight){.sum = tp_weight_value(tags[i].cum)};
    }
    sizes->count = TP_MOST_TAGS_DRAWN;
    tp_sort(tags, sizes->count, sizeof *tags, compare_tags, writer);
    return NULL;
}

static tp_error *put_sizes(tag_writer *writer, const char *parent, tp_str labels)
{
    TP_AUTO_FREE tag_vec sizes = {0};
    TP_AUTO_ARENA names = {0};
    TP_TRY(list_tags(writer, &labels, &sizes));
    if (sizes.count > TP_MOST_TAGS_DRAWN)
        TP_TRY(group_sizes(writer, &sizes, &names));
    for (size_t i = 0; i < sizes.count; i++) {
        int64_t flat = tp_weight_value(sizes.items[i].flat);
        int64_t value = writer->by_flat ? flat : tp_weight_value(sizes.items[i].cum);
        char id[96];
        snprintf(id, sizeof id, "N%s_%zu", parent, i); // pprof: so the id starts with two Ns
        if (value != 0)
            put_box(writer, parent, id, sizes.items[i].name, value, value != flat);
    }
    return NULL;
}

tp_error *tp_put_dot_tags(tp_buffer *out, const tp_graph *graph, tp_scale scale, size_t index, bool *any)
{
    const tp_node *node = &graph->nodes.items[index];
    tag_writer writer = {.out = out, .graph = graph, .node = node, .scale = scale, .by_flat = node->out.count > 0};
    TP_AUTO_FREE tag_vec tags = {0};
    TP_TRY(list_tags(&writer, NULL, &tags));
    char parent[32], id[64];
    snprintf(parent, sizeof parent, "N%zu", index + 1);
    for (size_t i = 0; i < tags.count && i < TP_MOST_TAGS_DRAWN; i++) {
        int64_t value = tp_weight_value(writer.by_flat ? tags.items[i].flat : tags.items[i].cum);
        if (value == 0)
            continue;
        snprintf(id, sizeof id, "%s_%zu", parent, i);
        put_box(&writer, parent, id, tags.items[i].labels, value, false);
        TP_TRY(put_sizes(&writer, id, tags.items[i].labels));
    }
    TP_TRY(put_sizes(&writer, parent, TP_STR("")));
    *any = writer.any;
    return NULL;
}
