// SPDX-License-Identifier: Apache-2.0
// heap_profile.c - reads V8's .heapprofile: a call tree with the sampled bytes that were still in use at its end.
#include "formats/json/document.h"
#include "formats/v8/nodes.h"

// The list of "samples" is skipped: it holds the same bytes, rounded one by one.
static tp_error *read_tree(tp_v8_tree *tree, tp_json_reader *json)
{
    for (size_t depth = tp_json_enter(json, '{'); depth;) {
        tp_str key;
        if (!tp_json_next_member(json, &key))
            depth--;
        else if (tp_str_is(key, "result") || tp_str_is(key, "profile"))
            depth += tp_json_enter(json, '{');
        else if (tp_str_is(key, "head"))
            TP_TRY(tp_v8_read_nested_nodes(tree, json));
        else
            tp_json_skip(json);
    }
    return NULL;
}

static tp_error *read_heap_profile(const tp_read_context *reader, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(tp_json_frames_free) tp_json_frames frames = {.builder = into};
    TP_CLEANUP(tp_v8_tree_free) tp_v8_tree tree = {.frames = &frames, .tree.builder = into};
    tp_json_reader json = tp_document_open(reader, input);
    TP_TRY(tp_json_locate(&json, read_tree(&tree, &json)));
    TP_TRY(tp_document_close(reader, &json));
    if (!tree.nodes.count)
        return tp_error_new(TP_ERR_MALFORMED, "this JSON document is not a V8 heap profile: it has no \"head\"");

    TP_TRY(tp_builder_add_sample_type(into, "inuse_space", "bytes"));
    TP_TRY(tp_builder_value_type(into, "space", "bytes", &into->profile->period_type));
    for (uint32_t node = 0, leaf; node < tree.nodes.count; node++) {
        if (!tree.nodes.items[node].cost)
            continue;
        TP_TRY(tp_v8_leaf_node(&tree, node, &leaf));
        TP_TRY(tp_call_tree_sum(&tree.tree, leaf, TP_NONE, &tree.nodes.items[node].cost, NULL));
    }
    return tp_name_anonymous_functions(into->profile);
}

static tp_match sniff(tp_bytes input)
{
    return tp_document_sniff(input, TP_DOCUMENT_V8_HEAP);
}

const tp_format tp_format_v8_heap = {.name = "v8_heap", .is_text = true, .sniff = sniff, .read = read_heap_profile};
