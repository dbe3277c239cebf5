// SPDX-License-Identifier: Apache-2.0
// document.c - parses either layout of V8's JSON, and links each node to its parent.
#include "formats/v8/document.h"

#include <inttypes.h>

// A node names another as its child or its parent, perhaps before that one is read.
typedef struct {
    int64_t id;
    uint32_t node;
    bool is_parent;
} reference;

typedef struct {
    tp_json_reader json;
    tp_v8_document *document;
    TP_VEC(reference) references;
    bool has_tree;
} parser;

static void free_parser(parser *self)
{
    tp_vec_free(&self->references);
}

void tp_v8_document_free(tp_v8_document *document)
{
    tp_vec_free(&document->nodes);
    tp_map_free(&document->by_id);
}

static tp_error *not_an_id(const char *list)
{
    return tp_error_new(TP_ERR_MALFORMED, "\"%s\" holds something other than a node's id", list);
}

static uint32_t node_with_id(const tp_v8_document *document, int64_t id)
{
    uint64_t place = (uint64_t)id - document->first_id;
    return place < document->in_order ? (uint32_t)place : tp_map_get(&document->by_id, (uint64_t)id);
}

tp_error *tp_v8_find_node(const tp_v8_document *document, tp_json_number id, const char *list, uint32_t *node)
{
    if (!id.is_integer)
        return not_an_id(list);
    *node = node_with_id(document, id.integer);
    if (*node == TP_NONE)
        return tp_error_new(TP_ERR_MALFORMED, "\"%s\" names node %" PRId64 ", which does not exist", list, id.integer);
    return NULL;
}

static uint32_t read_position(parser *self)
{
    tp_json_number number = tp_json_read_number(&self->json);
    bool known = number.is_integer && number.integer >= 0 && number.integer <= INT32_MAX;
    return known ? (uint32_t)number.integer + !self->document->is_nested : 0;
}

static void read_frame_member(parser *self, tp_str key, tp_v8_node *node)
{
    if (tp_str_is(key, "functionName"))
        node->name = tp_json_read_string(&self->json);
    else if (tp_str_is(key, "url"))
        node->url = tp_json_read_string(&self->json);
    else if (tp_str_is(key, "lineNumber"))
        node->line = read_position(self);
    else if (tp_str_is(key, "columnNumber"))
        node->column = read_position(self);
    else
        tp_json_skip(&self->json);
}

static tp_error *read_id(parser *self, uint32_t node)
{
    tp_json_number id = tp_json_read_number(&self->json);
    if (!id.is_integer)
        return NULL;
    tp_v8_document *document = self->document;
    if (node_with_id(document, id.integer) != TP_NONE)
        return tp_error_new(TP_ERR_MALFORMED, "two nodes have the id %" PRId64, id.integer);
    if (!document->in_order)
        document->first_id = (uint64_t)id.integer;
    if (node == document->in_order && (uint64_t)id.integer - document->first_id == node)
        document->in_order++;
    else
        TP_TRY_ALLOC(tp_map_put(&document->by_id, (uint64_t)id.integer, node));
    return NULL;
}

static tp_error *read_reference(parser *self, uint32_t node, bool is_parent)
{
    tp_json_number id = tp_json_read_number(&self->json);
    if (!id.is_integer)
        return is_parent ? NULL : not_an_id("children");
    TP_TRY_ALLOC(tp_vec_push(&self->references, (reference){id.integer, node, is_parent}));
    return NULL;
}

// Any member but "children".
static tp_error *read_node_member(parser *self, tp_str key, uint32_t index)
{
    tp_v8_node *node = &self->document->nodes.items[index];
    if (tp_str_is(key, "id"))
        return read_id(self, index);
    if (tp_str_is(key, "parent"))
        return read_reference(self, index, true);
    if (tp_str_is(key, "hitCount"))
        node->hits = tp_json_read_number(&self->json).integer;
    else if (!tp_str_is(key, "callFrame"))
        read_frame_member(self, key, node);
    else if (tp_json_enter(&self->json, '{'))
        while (tp_json_next_member(&self->json, &key))
            read_frame_member(self, key, node);
    return NULL;
}

static tp_error *no_id(size_t index)
{
    return tp_error_new(TP_ERR_MALFORMED, "node %zu of the list has no id", index + 1);
}

// Makes *node a new child of itself.
static tp_error *enter_node(parser *self, uint32_t *node)
{
    size_t index = self->document->nodes.count;
    TP_TRY(tp_check_cancelled(self->json.context));
    if (!tp_json_enter(&self->json, '{'))
        return no_id(index);
    TP_TRY_ALLOC(index < TP_NONE && tp_vec_push(&self->document->nodes, (tp_v8_node){.parent = *node}));
    *node = (uint32_t)index;
    return NULL;
}

// Reads a node, and in the nested layout all below it, without recursion.
static tp_error *read_node(parser *self)
{
    uint32_t node = TP_NONE;
    TP_TRY(enter_node(self, &node));
    for (bool among_children = false; node != TP_NONE;) {
        tp_str key;
        if (among_children && !tp_json_next_item(&self->json)) {
            among_children = false;
        } else if (among_children) {
            among_children = !self->document->is_nested;
            TP_TRY(among_children ? read_reference(self, node, false) : enter_node(self, &node));
        } else if (!tp_json_next_member(&self->json, &key)) {
            node = self->document->nodes.items[node].parent;
            among_children = true;
        } else if (tp_str_is(key, "children")) {
            among_children = tp_json_enter(&self->json, '[');
        } else {
            TP_TRY(read_node_member(self, key, node));
        }
    }
    return NULL;
}

static tp_error *read_node_list(parser *self)
{
    const tp_v8_document *document = self->document;
    self->has_tree = tp_json_enter(&self->json, '[');
    while (self->has_tree && tp_json_next_item(&self->json)) {
        TP_TRY(read_node(self));
        if (document->in_order + document->by_id.count < document->nodes.count)
            return no_id(document->nodes.count - 1);
    }
    return NULL;
}

static tp_v8_list count_list(tp_json_reader *json)
{
    bool is_list = tp_json_enter(json, '[');
    tp_v8_list list = {*json, 0};
    for (; is_list && tp_json_next_item(json); list.count++)
        tp_json_skip(json);
    return list;
}

static tp_error *read_profile_member(parser *self, tp_str key)
{
    tp_v8_document *document = self->document;
    if (tp_str_is(key, "nodes") && !self->has_tree)
        return read_node_list(self);
    if (tp_str_is(key, "head") && !self->has_tree) {
        self->has_tree = document->is_nested = true;
        return read_node(self);
    }
    if (tp_str_is(key, "samples"))
        document->samples = count_list(&self->json);
    else if (tp_str_is(key, "timeDeltas"))
        document->time_deltas = count_list(&self->json);
    else if (tp_str_is(key, "timestamps"))
        document->timestamps = count_list(&self->json);
    else if (tp_str_is(key, "startTime"))
        document->start_time = tp_json_read_number(&self->json).value;
    else if (tp_str_is(key, "endTime"))
        document->end_time = tp_json_read_number(&self->json).value;
    else
        tp_json_skip(&self->json);
    return NULL;
}

// The inspector's reply to Profiler.stop wraps the profile in "result" and "profile".
static tp_error *read_profile(parser *self)
{
    for (size_t depth = tp_json_enter(&self->json, '{'); depth;) {
        tp_str key;
        if (!tp_json_next_member(&self->json, &key))
            depth--;
        else if (depth < 3 && (tp_str_is(key, "result") || tp_str_is(key, "profile")))
            depth += tp_json_enter(&self->json, '{');
        else
            TP_TRY(read_profile_member(self, key));
    }
    return NULL;
}

static tp_error *resolve(tp_v8_document *document, reference to)
{
    uint32_t other;
    tp_json_number id = {.integer = to.id, .is_integer = true};
    TP_TRY(tp_v8_find_node(document, id, to.is_parent ? "parent" : "children", &other));
    uint32_t *parent = &document->nodes.items[to.is_parent ? to.node : other].parent;
    if (!to.is_parent && *parent != TP_NONE && *parent != to.node)
        return tp_error_new(TP_ERR_MALFORMED, "node %" PRId64 " has two parents", to.id);
    *parent = to.is_parent ? other : to.node;
    return NULL;
}

tp_error *tp_v8_parse(tp_json_reader json, tp_v8_document *out)
{
    TP_CLEANUP(free_parser) parser self = {.json = json, .document = out};
    tp_error *error = read_profile(&self);
    if (self.json.state != TP_JSON_SOUND) {
        tp_error_free(error); // it only follows from the damage
        return tp_json_reader_check(&self.json);
    }
    TP_TRY(error);
    if (!tp_json_at_end(&self.json))
        return tp_error_new(TP_ERR_MALFORMED,
                            "offset %zu: more follows the profile, as when two profiles are joined (concatenated) into "
                            "one file; keep them in separate files and name both to merge them",
                            self.json.at);
    if (!self.has_tree)
        return tp_error_new(TP_ERR_MALFORMED,
                            "this JSON document is not a V8 CPU profile: it has no list of \"nodes\"");
    for (size_t i = 0; i < self.references.count; i++)
        TP_TRY(resolve(out, self.references.items[i]));
    return NULL;
}
