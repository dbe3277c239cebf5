// SPDX-License-Identifier: Apache-2.0
// callgrind.c - -callgrind: the untrimmed graph of addresses, for KCachegrind and callgrind_annotate.
#include "base/escape.h"
#include "report/common.h"

// Which of the functions with one name and file a node belongs to.
typedef struct {
    uint32_t group, number; // the number counts from 1
} homonym;

typedef struct {
    const tp_graph *graph;
    tp_scale scale;
    tp_strings objects, files, functions; // a name's id is the number that the output gives it
    homonym *homonyms;                    // by node
    tp_u32_vec group_sizes;
    tp_buffer name;
} callgrind_writer;

static void callgrind_writer_free(callgrind_writer *writer)
{
    tp_strings_free(&writer->objects);
    tp_strings_free(&writer->files);
    tp_strings_free(&writer->functions);
    free(writer->homonyms);
    tp_vec_free(&writer->group_sizes);
    tp_buffer_free(&writer->name);
}

// Frames share their strings, so equal texts have equal addresses.
static uint64_t identity_of(tp_str text)
{
    return text.size ? (uintptr_t)text.data : 0;
}

// Readers merge functions of one name and file. Those that differ in binary, start line or call path get numbers.
static tp_error *number_homonyms(callgrind_writer *writer)
{
    const tp_graph *graph = writer->graph;
    TP_CLEANUP(tp_strings_free) tp_strings groups = {0};
    TP_CLEANUP(tp_strings_free) tp_strings functions = {0};
    TP_AUTO_FREE tp_u32_vec numbers = {0};
    TP_TRY_ALLOC(writer->homonyms = calloc(graph->count + 1, sizeof *writer->homonyms));
    for (size_t i = 0; i < graph->count; i++) {
        const tp_frame *frame = tp_node_frame(graph, &graph->nodes.items[i]);
        // pprof: a column tells functions apart where there is neither an address nor a line.
        int64_t column = frame->address || frame->line ? 0 : frame->column;
        const uint64_t key[] = {identity_of(frame->name),    identity_of(frame->file), identity_of(frame->object),
                                (uint64_t)frame->start_line, (uint64_t)column,         graph->nodes.items[i].context};
        tp_string_id group, function;
        TP_TRY(tp_strings_intern(&groups, (tp_str){(const char *)key, 2 * sizeof *key}, &group));
        TP_TRY(tp_strings_intern(&functions, (tp_str){(const char *)key, sizeof key}, &function));
        if (group > writer->group_sizes.count)
            TP_TRY_ALLOC(tp_vec_push(&writer->group_sizes, 0));
        if (function > numbers.count)
            TP_TRY_ALLOC(tp_vec_push(&numbers, ++writer->group_sizes.items[group - 1]));
        writer->homonyms[i] = (homonym){group - 1, numbers.items[function - 1]};
    }
    return NULL;
}

// "fn=(3) name" the first time, and "fn=(3)" after that.
static tp_error *put_name(tp_buffer *out, const char *field, tp_strings *known, tp_str name)
{
    size_t count = tp_strings_count(known);
    tp_string_id id;
    TP_TRY(tp_strings_intern(known, name, &id));
    tp_puts(out, field);
    if (id > 0) {
        tp_put_char(out, '(');
        tp_put_uint(out, id);
        tp_put_char(out, ')');
    }
    if (id == count) {
        tp_put_char(out, ' ');
        tp_put_printable(out, name);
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

static tp_error *put_cost(tp_buffer *out, const callgrind_writer *writer, int64_t value)
{
    TP_TRY(tp_scale_convert(writer->scale, value, &value));
    tp_put_char(out, ' ');
    tp_put_int(out, value);
    tp_put_char(out, '\n');
    return NULL;
}

// pprof: only callees show their homonym's number, and a callee that is not listed has no name.
static tp_error *put_callee_name(tp_buffer *out, callgrind_writer *writer, uint32_t node)
{
    const tp_graph *graph = writer->graph;
    writer->name.size = 0;
    if (node < graph->count) {
        homonym callee = writer->homonyms[node];
        tp_put(&writer->name, tp_node_frame(graph, &graph->nodes.items[node])->name);
        if (writer->group_sizes.items[callee.group] > 1)
            tp_printf(&writer->name, " [%u/%u]", callee.number, writer->group_sizes.items[callee.group]);
    }
    TP_TRY(tp_buffer_finish(&writer->name));
    return put_name(out, "cfn=", &writer->functions, tp_buffer_str(&writer->name));
}

static tp_error *put_node(tp_buffer *out, callgrind_writer *writer, const tp_node *node, const tp_frame *previous)
{
    const tp_graph *graph = writer->graph;
    const tp_frame *frame = tp_node_frame(graph, node);
    if (!previous || !tp_str_equal(frame->object, previous->object) || !tp_str_equal(frame->file, previous->file) ||
        !tp_str_equal(frame->name, previous->name)) {
        TP_TRY(put_name(out, "\nob=", &writer->objects, frame->object));
        TP_TRY(put_name(out, "fl=", &writer->files, frame->file));
        TP_TRY(put_name(out, "fn=", &writer->functions, frame->name));
    }
    put_position(out, previous, frame);
    TP_TRY(put_cost(out, writer, tp_weight_value(node->flat)));
    for (uint32_t i = 0; i < node->out.count; i++) {
        const tp_edge *edge = &graph->edges.items[tp_node_callees(graph, node)[i]];
        const tp_frame *callee = tp_node_frame(graph, &graph->nodes.items[edge->to]);
        TP_TRY(put_name(out, "cfl=", &writer->files, callee->file));
        TP_TRY(put_callee_name(out, writer, edge->to));
        tp_puts(out, "calls=0 ");
        put_position(out, previous, callee); // pprof: relative to the node before the caller
        tp_puts(out, "\n* *");
        TP_TRY(put_cost(out, writer, edge->weight.sum));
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
    TP_CLEANUP(callgrind_writer_free) callgrind_writer writer = {&graph, tp_graph_scale(&graph, true)};
    TP_TRY(number_homonyms(&writer));

    tp_printf(out, "positions: instr line\nevents: %s(%s)\n", view.type, writer.scale.to);
    for (size_t i = 0; i < graph.count && !out->error; i++)
        TP_TRY(
            put_node(out, &writer, &graph.nodes.items[i], i ? tp_node_frame(&graph, &graph.nodes.items[i - 1]) : NULL));
    return NULL;
}
