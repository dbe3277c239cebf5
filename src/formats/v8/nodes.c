// SPDX-License-Identifier: Apache-2.0
// nodes.c - reads V8's nodes without recursion, and links each to its parent.
#include "formats/v8/nodes.h"

#include <inttypes.h>

#include "formats/json/document.h"
#include "formats/named_frames.h"

// A node whose closing brace is still to come.
typedef struct {
    uint32_t index;
    tp_json_function function;
} open_node;

typedef struct {
    TP_VEC(open_node) open; // first, so that TP_AUTO_FREE frees it; the innermost node is the last
    tp_v8_tree *tree;
    tp_json_reader *json;
    bool is_nested;
} parser;

void tp_v8_tree_free(tp_v8_tree *tree)
{
    tp_call_tree_free(&tree->tree);
    tp_vec_free(&tree->nodes);
    tp_vec_free(&tree->line_ticks);
    tp_vec_free(&tree->references);
    tp_map_free(&tree->by_id);
}

static tp_error *not_an_id(const char *list)
{
    return tp_error_new(TP_ERR_MALFORMED, "\"%s\" holds something other than a node's id", list);
}

static uint32_t node_with_id(const tp_v8_tree *tree, int64_t id)
{
    uint64_t place = (uint64_t)id - tree->first_id;
    return place < tree->in_order ? (uint32_t)place : tp_map_get(&tree->by_id, (uint64_t)id);
}

tp_error *tp_v8_find_node(tp_v8_tree *tree, tp_json_number id, const char *list, uint32_t *node)
{
    if (!id.is_integer)
        return not_an_id(list);
    *node = node_with_id(tree, id.integer);
    if (*node != TP_NONE)
        return NULL;
    if (!tree->may_lack_nodes)
        return tp_error_new(TP_ERR_MALFORMED, "\"%s\" names node %" PRId64 ", which does not exist", list, id.integer);
    *node = (uint32_t)tree->nodes.count - 1;
    tree->lacks_nodes = true;
    return tp_json_frames_start(tree->frames, (tp_json_function){.name = TP_STR(TP_TRUNCATED_FRAME)},
                                &tree->tree.nodes.items[*node].location);
}

// In a "callFrame", lines and columns count from 0. Before 2016 they stood in the node itself and counted from 1.
static void read_frame_member(tp_json_reader *json, tp_str key, uint32_t first_position, tp_json_function *function)
{
    if (tp_str_is(key, "functionName")) {
        function->name = tp_json_read_string(json);
    } else if (tp_str_is(key, "url")) {
        function->url = tp_json_read_string(json);
    } else if (tp_str_is(key, "lineNumber") || tp_str_is(key, "columnNumber")) {
        uint32_t position = tp_document_read_index(json);
        *(key.data[0] == 'l' ? &function->line : &function->column) =
            position > INT32_MAX ? 0 : position + 1 - first_position;
    } else {
        tp_json_skip(json);
    }
}

static tp_error *read_id(parser *self, uint32_t node)
{
    tp_json_number id = tp_json_read_number(self->json);
    if (!id.is_integer)
        return NULL;
    tp_v8_tree *tree = self->tree;
    if (node_with_id(tree, id.integer) != TP_NONE)
        return tp_error_new(TP_ERR_MALFORMED, "two nodes have the id %" PRId64, id.integer);
    if (!tree->in_order)
        tree->first_id = (uint64_t)id.integer;
    if (node == tree->in_order && (uint64_t)id.integer - tree->first_id == node)
        tree->in_order++;
    else
        TP_TRY_ALLOC(tp_map_put(&tree->by_id, (uint64_t)id.integer, node));
    return NULL;
}

static tp_error *read_reference(parser *self, uint32_t node, bool is_parent)
{
    tp_json_number id = tp_json_read_number(self->json);
    if (!id.is_integer)
        return is_parent ? NULL : not_an_id("children");
    tp_v8_reference reference = {.id = id.integer, .node = node, .is_parent = is_parent};
    return tp_vec_push(&self->tree->references, reference) ? NULL : tp_error_nomem();
}

static tp_error *read_position_ticks(parser *self, tp_v8_node *node)
{
    tp_json_reader *json = self->json;
    uint32_t total = 0;
    node->first_line = (uint32_t)self->tree->line_ticks.count;
    node->line_count = 0;
    for (bool is_list = tp_json_enter(json, '['); is_list && tp_json_next_item(json);) {
        uint32_t line = TP_NONE, ticks = TP_NONE;
        tp_str key;
        for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
            uint32_t number = tp_document_read_index(json);
            line = tp_str_is(key, "line") ? number : line;
            ticks = tp_str_is(key, "ticks") ? number : ticks;
        }
        if (line == TP_NONE || ticks == TP_NONE || !ticks)
            continue;
        if (__builtin_add_overflow(total, ticks, &total) || self->tree->line_ticks.count >= TP_NONE)
            return tp_error_new(TP_ERR_MALFORMED, "\"positionTicks\" overflows");
        TP_TRY_ALLOC(tp_vec_push(&self->tree->line_ticks, (tp_v8_line_ticks){line, total}));
        node->line_count++;
    }
    return NULL;
}

// Any member but "children".
static tp_error *read_node_member(parser *self, tp_str key, open_node *open)
{
    tp_v8_node *node = &self->tree->nodes.items[open->index];
    if (tp_str_is(key, "id"))
        return read_id(self, open->index);
    if (tp_str_is(key, "parent"))
        return read_reference(self, open->index, true);
    if (tp_str_is(key, "positionTicks"))
        return read_position_ticks(self, node);
    if (tp_str_is(key, "hitCount") || tp_str_is(key, "selfSize"))
        tp_json_read_scaled(self->json, 0, &node->cost);
    else if (!tp_str_is(key, "callFrame"))
        read_frame_member(self->json, key, self->is_nested, &open->function);
    else if (tp_json_enter(self->json, '{'))
        while (tp_json_next_member(self->json, &key))
            read_frame_member(self->json, key, 0, &open->function);
    return NULL;
}

static tp_error *no_id(size_t index)
{
    return tp_error_new(TP_ERR_MALFORMED, "node %zu of the list has no id", index + 1);
}

static tp_error *enter_node(parser *self)
{
    open_node node = {0};
    TP_TRY(tp_check_cancelled(self->json->context));
    if (!tp_json_enter(self->json, '{'))
        return no_id(self->tree->nodes.count);
    uint32_t parent = self->open.count ? self->open.items[self->open.count - 1].index : TP_NONE;
    TP_TRY(tp_call_tree_add(&self->tree->tree, parent, TP_NONE, &node.index));
    TP_TRY_ALLOC(tp_vec_push(&self->tree->nodes, (tp_v8_node){0}) && tp_vec_push(&self->open, node));
    return NULL;
}

static tp_error *leave_node(parser *self)
{
    open_node node = self->open.items[--self->open.count];
    const tp_call_node *own = &self->tree->tree.nodes.items[node.index];
    if (tp_str_is(node.function.name, "(root)") && (self->is_nested ? own->parent == TP_NONE : !node.function.url.size))
        return NULL;
    return tp_json_frames_start(self->tree->frames, node.function, &self->tree->tree.nodes.items[node.index].location);
}

// Reads a node, and in the nested layout all below it.
static tp_error *read_node(parser *self)
{
    TP_TRY(enter_node(self));
    for (bool among_children = false; self->open.count;) {
        open_node *node = &self->open.items[self->open.count - 1];
        tp_str key;
        if (among_children && !tp_json_next_item(self->json)) {
            among_children = false;
        } else if (among_children) {
            among_children = !self->is_nested;
            TP_TRY(among_children ? read_reference(self, node->index, false) : enter_node(self));
        } else if (!tp_json_next_member(self->json, &key)) {
            TP_TRY(leave_node(self));
            among_children = true;
        } else if (tp_str_is(key, "children")) {
            among_children = tp_json_enter(self->json, '[');
        } else {
            TP_TRY(read_node_member(self, key, node));
        }
    }
    return NULL;
}

tp_error *tp_v8_read_node_list(tp_v8_tree *tree, tp_json_reader *json)
{
    TP_AUTO_FREE parser self = {.tree = tree, .json = json};
    for (bool is_list = tp_json_enter(json, '['); is_list && tp_json_next_item(json);) {
        size_t with_ids = tree->in_order + tree->by_id.count;
        TP_TRY(read_node(&self));
        if (tree->in_order + tree->by_id.count == with_ids)
            return no_id(tree->nodes.count - 1);
    }
    return NULL;
}

tp_error *tp_v8_read_nested_nodes(tp_v8_tree *tree, tp_json_reader *json)
{
    TP_AUTO_FREE parser self = {.tree = tree, .json = json, .is_nested = true};
    return read_node(&self);
}

static tp_error *resolve(tp_v8_tree *tree, tp_v8_reference to)
{
    if (tree->may_lack_nodes && !to.is_parent && node_with_id(tree, to.id) == TP_NONE)
        return NULL;
    uint32_t other;
    tp_json_number id = {.integer = to.id, .is_integer = true};
    TP_TRY(tp_v8_find_node(tree, id, to.is_parent ? "parent" : "children", &other));
    uint32_t *parent = &tree->tree.nodes.items[to.is_parent ? to.node : other].parent;
    if (!to.is_parent && *parent != TP_NONE && *parent != to.node)
        return tp_error_new(TP_ERR_MALFORMED, "node %" PRId64 " has two parents", to.id);
    *parent = to.is_parent ? other : to.node;
    return NULL;
}

tp_error *tp_v8_link_nodes(tp_v8_tree *tree)
{
    if (tree->may_lack_nodes) {
        TP_TRY(tp_call_tree_add(&tree->tree, TP_NONE, TP_NONE, NULL));
        TP_TRY_ALLOC(tp_vec_push(&tree->nodes, (tp_v8_node){0}));
    }
    for (size_t i = 0; i < tree->references.count; i++)
        TP_TRY(resolve(tree, tree->references.items[i]));
    tp_vec_free(&tree->references);
    return NULL;
}

tp_error *tp_v8_leaf_node(tp_v8_tree *tree, uint32_t node, uint32_t *leaf)
{
    *leaf = node;
    if (tree->tree.nodes.items[node].location != TP_NONE)
        return NULL;
    uint32_t location;
    TP_TRY(tp_json_frames_start(tree->frames, (tp_json_function){.name = TP_STR("(root)")}, &location));
    return tp_call_tree_child(&tree->tree, node, location, leaf);
}
