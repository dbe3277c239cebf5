// SPDX-License-Identifier: Apache-2.0
// tags.c - splits the cost of nodes by their samples' labels, for drawings.
// Samples are grouped by tag, so that a tag too light to be drawn is dropped without a look at its stacks.
#include "analysis/graph/builder.h"
#include "base/sort.h"
#include "base/texts.h"
#include "profile/units.h"

// One sample's part in one tag.
typedef struct {
    uint64_t tag; // its text labels, and below them its printed size or 0: both ids of `texts`
    int64_t size;
    size_t sample;
} tag_use;

// The sums of the tag in hand, for one node.
typedef struct {
    tp_weight flat, cum;
    int64_t size;    // of the first sample, as several sizes may print alike
    size_t last_use; // plus one
} tag_sum;

typedef struct {
    tp_graph_builder *builder;
    tp_strings texts;
    tp_buffer text;
    TP_VEC(tp_str) pairs;
    TP_VEC(tag_use) uses;
    tag_sum *sums; // by node
    tp_u32_vec touched, tally_ids;
    tp_arena arena;
} tagger;

static void tagger_free(tagger *tags)
{
    tp_arena_adopt(&tags->builder->graph->arena, &tags->texts.arena);
    tp_strings_free(&tags->texts);
    tp_buffer_free(&tags->text);
    tp_vec_free(&tags->pairs);
    tp_vec_free(&tags->uses);
    tp_vec_free(&tags->touched);
    tp_vec_free(&tags->tally_ids);
    tp_arena_release(&tags->arena);
}

// Interns what has been written to tags->text, and empties that.
static tp_error *intern_text(tagger *tags, tp_string_id *id)
{
    TP_TRY(tp_buffer_finish(&tags->text));
    TP_TRY(tp_strings_intern(&tags->texts, tp_buffer_str(&tags->text), id));
    tags->text.size = 0;
    return NULL;
}

static tp_error *join_text_labels(tagger *tags, tp_label_set set, tp_string_id *joined)
{
    const tp_view *view = tags->builder->view;
    tags->pairs.count = 0;
    for (uint32_t i = 0; i < set.count; i++) {
        const tp_label *label = &view->profile.labels.items[set.first + i];
        if (!label->text || tp_str_is(tp_profile_string(&view->profile, label->key), TP_BASE_LABEL))
            continue;
        tp_string_id pair;
        tp_put(&tags->text, tp_profile_string(&view->profile, label->key));
        tp_put_char(&tags->text, ':');
        tp_put(&tags->text, tp_profile_string(&view->profile, label->text));
        TP_TRY(intern_text(tags, &pair));
        TP_TRY_ALLOC(tp_vec_push(&tags->pairs, tp_strings_get(&tags->texts, pair)));
    }
    tp_sort_texts(tags->pairs.items, tags->pairs.count);
    for (size_t i = 0; i < tags->pairs.count; i++) {
        tp_puts(&tags->text, i ? "\n" : "");
        tp_put(&tags->text, tags->pairs.items[i]);
    }
    return intern_text(tags, joined);
}

static tp_error *list_uses(tagger *tags)
{
    const tp_view *view = tags->builder->view;
    const tp_profile *profile = &view->profile;
    tp_string_id size_key = tp_strings_find(&profile->strings, TP_STR("bytes"));
    uint32_t *text_of_set = TP_NEW(&tags->arena, uint32_t, profile->label_sets.count); // plus one
    tp_string_id *text_of_size = TP_NEW(&tags->arena, tp_string_id, profile->labels.count);
    TP_TRY_ALLOC(text_of_set && text_of_size);
    for (size_t i = 0; i < view->sample_count; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        uint32_t row = profile->samples.items[sample.sample].labels;
        if (row == TP_NONE || tp_weight_is_zero(tp_view_weight(view, sample)))
            continue;
        tp_label_set set = profile->label_sets.items[row];
        if (!text_of_set[row]) {
            TP_TRY(join_text_labels(tags, set, &text_of_set[row]));
            text_of_set[row]++;
        }
        uint64_t labels = (uint64_t)(text_of_set[row] - 1) << 32;
        if (labels)
            TP_TRY_ALLOC(tp_vec_push(&tags->uses, (tag_use){.tag = labels, .sample = i}));
        for (uint32_t j = set.first; j < set.first + set.count; j++) {
            const tp_label *label = &profile->labels.items[j];
            if (label->key != size_key || label->text)
                continue;
            if (!text_of_size[j]) {
                tp_put_value(&tags->text, label->number, tp_view_label_unit(view, size_key), view->query.unit);
                TP_TRY(intern_text(tags, &text_of_size[j]));
            }
            TP_TRY_ALLOC(tp_vec_push(&tags->uses,
                                     (tag_use){.tag = labels | text_of_size[j], .size = label->number, .sample = i}));
        }
    }
    TP_TRY_ALLOC(tp_sort_by_key(tags->uses.items, tags->uses.count, sizeof *tags->uses.items));
    return NULL;
}

// The tally ids along a sample's stack, leaf first.
static bool list_tally_ids(const tp_graph_builder *builder, size_t sample, tp_u32_vec *tally_ids)
{
    if (builder->options.call_tree) {
        tally_ids->count = 0;
        for (uint32_t path = builder->leaf_of[sample]; path != TP_NONE; path = builder->tallies.items[path].caller)
            if (!tp_vec_push(tally_ids, path))
                return false;
        return true;
    }
    if (!tp_view_stack(builder->view, tp_view_sample_at(builder->view, sample), tally_ids))
        return false;
    for (size_t i = 0; i < tally_ids->count; i++)
        tally_ids->items[i] = tp_ref_frame(tally_ids->items[i]);
    return true;
}

static tp_weight weight_of_use(const tagger *tags, size_t use)
{
    const tp_view *view = tags->builder->view;
    return tp_view_weight(view, tp_view_sample_at(view, tags->uses.items[use].sample));
}

static tp_error *add_use(tagger *tags, size_t use)
{
    tp_weight weight = weight_of_use(tags, use);
    TP_TRY_ALLOC(list_tally_ids(tags->builder, tags->uses.items[use].sample, &tags->tally_ids));
    for (size_t i = 0; i < tags->tally_ids.count; i++) {
        uint32_t node = tags->builder->node_of[tags->tally_ids.items[i]];
        if (node == TP_NONE || tags->sums[node].last_use == use + 1)
            continue;
        tag_sum *sum = &tags->sums[node];
        if (!sum->last_use) {
            sum->size = tags->uses.items[use].size;
            TP_TRY_ALLOC(tp_vec_push(&tags->touched, node));
        }
        sum->last_use = use + 1;
        tp_weight_add(&sum->cum, weight);
        if (i == 0)
            tp_weight_add(&sum->flat, weight);
    }
    return tp_check_cancelled(tags->builder->view->context);
}

// pprof: tags of equal weight sort by their text as DOT spells it, with a backslash and an n between the lines.
static tp_error *name_of_labels(tagger *tags, tp_str labels, tp_string_id *name)
{
    for (bool more = true; more;) {
        tp_str line;
        more = tp_str_cut(labels, "\n", &line, &labels);
        tp_put(&tags->text, line);
        tp_puts(&tags->text, more ? "\\n" : "");
    }
    return intern_text(tags, name);
}

static tp_error *finish_tag(tagger *tags, uint64_t tag)
{
    tp_graph *graph = tags->builder->graph;
    tp_str labels = tp_strings_get(&tags->texts, (tp_string_id)(tag >> 32));
    tp_string_id name = (tp_string_id)tag;
    bool is_size = name != 0;
    if (!is_size)
        TP_TRY(name_of_labels(tags, labels, &name));
    for (size_t i = 0; i < tags->touched.count; i++) {
        tag_sum *sum = &tags->sums[tags->touched.items[i]];
        tp_node_tag made = {
            .node = graph->nodes.items[tags->touched.items[i]].tally_id,
            .labels = labels,
            .name = tp_strings_get(&tags->texts, name),
            .is_size = is_size,
            .size = sum->size,
            .flat = sum->flat,
            .cum = sum->cum,
        };
        if (TP_MAX(tp_magnitude(sum->flat.sum), tp_magnitude(sum->cum.sum)) >= tags->builder->node_cutoff)
            TP_TRY_ALLOC(tp_vec_push(&graph->tags, made));
        *sum = (tag_sum){0};
    }
    tags->touched.count = 0;
    return NULL;
}

// A sample with several sizes counts for each, so these sums are not bounded by the view's total.
static tp_error *check_sizes_fit(const tagger *tags)
{
    __uint128_t sums = 0, divisors = 0;
    for (size_t use = 0; use < tags->uses.count; use++) {
        tp_weight weight = (tp_string_id)tags->uses.items[use].tag ? weight_of_use(tags, use) : (tp_weight){0};
        sums += tp_magnitude(weight.sum);
        divisors += tp_magnitude(weight.divisor);
    }
    if (sums > INT64_MAX || divisors > INT64_MAX)
        return tp_error_new(TP_ERR_LIMIT,
                            "the total of the label bytes overflows 64 bits; -taghide=bytes leaves it out");
    return NULL;
}

tp_error *tp_graph_find_tags(tp_graph_builder *builder)
{
    TP_CLEANUP(tagger_free) tagger tags = {.builder = builder};
    TP_TRY(list_uses(&tags));
    if (!tags.uses.count)
        return NULL;
    TP_TRY_ALLOC(tags.sums = TP_NEW(&tags.arena, tag_sum, builder->graph->nodes.count));
    TP_TRY(check_sizes_fit(&tags));
    for (size_t first = 0, end = 0; first < tags.uses.count; first = end) {
        uint64_t tag = tags.uses.items[first].tag, most = 0;
        for (; end < tags.uses.count && tags.uses.items[end].tag == tag; end++)
            most += tp_magnitude(weight_of_use(&tags, end).sum);
        if (most < builder->node_cutoff)
            continue;
        for (size_t use = first; use < end; use++)
            TP_TRY(add_use(&tags, use));
        TP_TRY(finish_tag(&tags, tag));
    }
    return NULL;
}
