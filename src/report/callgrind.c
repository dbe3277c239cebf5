// SPDX-License-Identifier: Apache-2.0
// callgrind.c - -callgrind: the untrimmed graph of addresses, for KCachegrind and callgrind_annotate.
#include "base/escape.h"
#include "base/sort.h"
#include "report/whole_units.h"

// A frame's texts. The file is one of the writer's `files`; the others are strings of the profile.
typedef struct {
    tp_string_id name, file, object;
} frame_ids;

typedef struct {
    frame_ids ids;
    uint32_t homonym, homonyms; // which, from 1, of how many functions with its name and file
} node_name;

// The numbers that the output gives to one kind of name, in the order of first use.
typedef struct {
    tp_u32_vec by_id; // 0 until then
    uint32_t last;
} numbering;

typedef struct {
    const tp_graph *graph;
    tp_scale scale;
    node_name *names;         // by node
    tp_strings files, labels; // a label is a name with its homonym's number; their ids follow the profile's
    numbering object_numbers, file_numbers, function_numbers;
    tp_buffer label;
} callgrind_writer;

static void callgrind_writer_free(callgrind_writer *writer)
{
    free(writer->names);
    tp_strings_free(&writer->files);
    tp_strings_free(&writer->labels);
    tp_vec_free(&writer->object_numbers.by_id);
    tp_vec_free(&writer->file_numbers.by_id);
    tp_vec_free(&writer->function_numbers.by_id);
    tp_buffer_free(&writer->label);
}

// Goes by frames first, since they lie in the order of the profile's records.
static tp_error *name_nodes(callgrind_writer *writer)
{
    const tp_graph *graph = writer->graph;
    const tp_view *view = graph->view;
    TP_AUTO_FREE frame_ids *ids = tp_alloc_large(view->frames.count, sizeof *ids);
    TP_TRY_ALLOC(ids && (writer->names = tp_alloc_large(graph->nodes.count, sizeof *writer->names)));
    size_t strings = tp_strings_count(&view->profile.strings);
    TP_TRY_ALLOC(tp_vec_append(&writer->function_numbers.by_id, NULL, strings) &&
                 tp_vec_append(&writer->object_numbers.by_id, NULL, strings));
    for (size_t i = 0; i < view->frames.count; i++) {
        const tp_frame *frame = &view->frames.items[i];
        uint32_t mapping = view->profile.locations.items[frame->location].mapping;
        ids[i].name = frame->name.size ? view->profile.functions.items[frame->function].name : 0;
        ids[i].object = frame->object.size ? view->profile.mappings.items[mapping].file : 0;
        TP_TRY(tp_strings_intern(&writer->files, frame->file, &ids[i].file));
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        writer->names[i] = (node_name){.ids = ids[graph->nodes.items[i].frame], .homonym = 1, .homonyms = 1};
    return NULL;
}

// Readers merge functions of one name and file. Those that differ in binary, start line or call path get numbers.
static tp_error *number_group(callgrind_writer *writer, const tp_keyed *nodes, size_t count)
{
    TP_CLEANUP(tp_strings_free) tp_strings functions = {0};
    for (size_t i = 0; i < count; i++) {
        const tp_node *node = &writer->graph->nodes.items[nodes[i].index];
        const tp_frame *frame = tp_node_frame(writer->graph, node);
        node_name *name = &writer->names[nodes[i].index];
        // pprof: a column tells functions apart where there is neither an address nor a line.
        const int64_t key[] = {name->ids.object, frame->start_line, frame->address || frame->line ? 0 : frame->column,
                               node->context};
        TP_TRY(tp_strings_intern(&functions, (tp_str){(const char *)key, sizeof key}, &name->homonym));
    }
    for (size_t i = 0; i < count; i++)
        writer->names[nodes[i].index].homonyms = (uint32_t)tp_strings_count(&functions) - 1;
    return NULL;
}

static tp_error *number_homonyms(callgrind_writer *writer)
{
    size_t count = writer->graph->nodes.count;
    TP_AUTO_FREE tp_keyed *nodes = tp_alloc_large(count, sizeof *nodes);
    TP_TRY_ALLOC(nodes);
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = (tp_keyed){(uint64_t)writer->names[i].ids.name << 32 | writer->names[i].ids.file, i};
    TP_TRY_ALLOC(tp_sort_by_key(nodes, count, sizeof *nodes));
    for (size_t first = 0, end; first < count; first = end) {
        end = tp_keyed_run_end(nodes, count, first);
        if (end - first > 1)
            TP_TRY(number_group(writer, nodes + first, end - first));
    }
    return NULL;
}

// "fn=(3) name" the first time, and "fn=(3)" after that.
static tp_error *put_name(tp_buffer *out, const char *field, numbering *numbers, tp_string_id id, tp_str name)
{
    if (id >= numbers->by_id.count)
        TP_TRY_ALLOC(tp_vec_append(&numbers->by_id, NULL, id + 1 - numbers->by_id.count));
    tp_puts(out, field);
    if (id > 0) {
        uint32_t *number = &numbers->by_id.items[id];
        bool is_new = !*number;
        if (is_new)
            *number = ++numbers->last;
        tp_put_char(out, '(');
        tp_put_uint(out, *number);
        tp_put_char(out, ')');
        if (is_new) {
            tp_put_char(out, ' ');
            tp_put_printable(out, name);
        }
    }
    tp_put_char(out, '\n');
    return NULL;
}

static unsigned digit_count(uint64_t value, unsigned base)
{
    unsigned count = 1;
    while (value /= base)
        count++;
    return count;
}

// The address, relative to the previous node's if that is shorter, and the line.
static void put_position(tp_buffer *out, const tp_frame *previous, const tp_frame *frame)
{
    int64_t distance = previous ? (int64_t)(frame->address - previous->address) : 0;
    if (previous && distance == 0) {
        tp_put_char(out, '*');
    } else if (previous && 1 + digit_count(tp_magnitude(distance), 10) < 2 + digit_count(frame->address, 16)) {
        tp_put_char(out, distance < 0 ? '-' : '+');
        tp_put_uint(out, tp_magnitude(distance));
    } else {
        tp_puts(out, "0x");
        tp_put_hex(out, frame->address, 1);
    }
    tp_put_char(out, ' ');
    tp_put_int(out, frame->line);
}

static tp_error *put_cost(tp_buffer *out, const callgrind_writer *writer, tp_weight weight)
{
    int64_t value;
    TP_TRY(tp_whole_value(writer->scale, weight, &value));
    tp_put_char(out, ' ');
    tp_put_int(out, value);
    tp_put_char(out, '\n');
    return NULL;
}

// Readers join a call to its callee by name, so both spell it alike.
static tp_error *put_function(tp_buffer *out, const char *field, callgrind_writer *writer, size_t node, tp_str text)
{
    const node_name *name = &writer->names[node];
    tp_string_id id = name->ids.name;
    if (name->homonyms > 1) {
        writer->label.size = 0;
        tp_put(&writer->label, text);
        tp_printf(&writer->label, " [%u/%u]", name->homonym, name->homonyms);
        TP_TRY(tp_buffer_finish(&writer->label));
        text = tp_buffer_str(&writer->label);
        const tp_strings *strings = &writer->graph->view->profile.strings;
        if ((id = tp_strings_find(strings, text)) == TP_NONE) {
            TP_TRY(tp_strings_intern(&writer->labels, text, &id));
            id += (uint32_t)tp_strings_count(strings);
        }
    }
    return put_name(out, field, &writer->function_numbers, id, text);
}

static tp_error *put_node(tp_buffer *out, callgrind_writer *writer, size_t index)
{
    const tp_graph *graph = writer->graph;
    const tp_node *node = tp_graph_walk_node(graph, index);
    const tp_frame *frame = tp_node_frame(graph, node), *previous = index ? tp_node_frame(graph, node - 1) : NULL;
    frame_ids ids = writer->names[index].ids;
    if (!previous || memcmp(&writer->names[index], &writer->names[index - 1], sizeof(node_name)) != 0) {
        TP_TRY(put_name(out, "\nob=", &writer->object_numbers, ids.object, frame->object));
        TP_TRY(put_name(out, "fl=", &writer->file_numbers, ids.file, frame->file));
        TP_TRY(put_function(out, "fn=", writer, index, frame->name));
    }
    put_position(out, previous, frame);
    TP_TRY(put_cost(out, writer, node->flat));
    for (uint32_t i = 0; i < node->out.count; i++) {
        const tp_edge *edge = tp_graph_walk_edge(graph, node, TP_CALLEES, i);
        const tp_frame *callee = tp_node_frame(graph, &graph->nodes.items[edge->to]);
        frame_ids callee_ids = writer->names[edge->to].ids;
        if (callee_ids.object != ids.object)
            TP_TRY(put_name(out, "cob=", &writer->object_numbers, callee_ids.object, callee->object));
        TP_TRY(put_name(out, "cfl=", &writer->file_numbers, callee_ids.file, callee->file));
        TP_TRY(put_function(out, "cfn=", writer, edge->to, callee->name));
        // Samples do not count calls. After a count of 0, callgrind_annotate takes the cost for the caller's own.
        tp_puts(out, "calls=1 ");
        put_position(out, previous, callee); // pprof: relative to the node before the caller
        tp_puts(out, "\n* *");
        TP_TRY(put_cost(out, writer, edge->weight));
    }
    return tp_check_cancelled(graph->view->context);
}

tp_error *tp_report_callgrind(const tp_report_request *request, tp_buffer *out)
{
    tp_query query = *request->query;
    query.trim = false;
    query.granularity = TP_GRANULARITY_ADDRESSES;
    TP_AUTO_VIEW view = {0};
    TP_AUTO_GRAPH graph = {0};
    TP_TRY(tp_report_open_view(request, &query, (tp_view_options){.keep_objects = true}, &view));
    TP_TRY(tp_graph_build(&graph, &view, (tp_graph_options){.edges = TP_EDGES_ALL, .call_tree = query.call_tree}));
    TP_CLEANUP(callgrind_writer_free) callgrind_writer writer = {&graph, tp_whole_scale(&graph, 0)};
    TP_TRY(name_nodes(&writer));
    TP_TRY(number_homonyms(&writer));

    tp_printf(out, "positions: instr line\nevents: %s(%s)\n", view.type, writer.scale.to);
    for (size_t i = 0; i < graph.count && !out->error; i++)
        TP_TRY(put_node(out, &writer, i));
    return NULL;
}
