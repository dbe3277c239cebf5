// SPDX-License-Identifier: Apache-2.0
// massif.c - reads the snapshots of Valgrind's Massif as a series of states.
// Most snapshots hold only totals. The others also hold a tree, whose root is the allocator and whose children are
// callers. Only those become states: one without stacks would read as if every function had freed its memory.
#include <inttypes.h>

#include "formats/lines.h"
#include "formats/series.h"
#include "formats/valgrind/frame.h"
#include "profile/call_tree.h"

// Massif takes a new peak only when the heap has grown by 1%, so a snapshot may be that much above the peak.
static const double peak_tolerance = 1.02;

typedef struct {
    int64_t number, time_nanos, heap_bytes;
    double all_bytes; // with the allocator's overhead and the threads' stacks, by which Massif finds the peak
} snapshot;

// A node whose children are still being read.
typedef struct {
    uint32_t node;
    uint64_t children_left;
    int64_t own_bytes; // what its children so far do not account for
} open_node;

typedef struct {
    const tp_read_context *input;
    tp_bytes bytes;
    tp_builder *into;
    tp_lines lines;
    tp_named_frames frames;
    tp_call_tree tree;
    TP_VEC(open_node) path;
    int64_t nanos_per_unit; // 0 if time is counted in instructions or bytes
    snapshot peak;          // the largest with a tree
    size_t peak_input;
    bool has_peak;
    snapshot largest; // of all
} massif_reader;

static void massif_reader_free(massif_reader *reader)
{
    tp_named_frames_free(&reader->frames);
    tp_call_tree_free(&reader->tree);
    tp_vec_free(&reader->path);
}

static bool next_line(tp_lines *lines)
{
    while (tp_lines_next(lines))
        if (lines->line.data[0] != '#')
            return true;
    return false;
}

static tp_error *unexpected(massif_reader *reader, const char *expected)
{
    if (reader->lines.unended)
        reader->lines.line = TP_STR("");
    return tp_lines_unexpected(&reader->lines, expected);
}

static bool eat_amount(tp_str *text, int64_t *amount)
{
    return tp_str_eat_int(text, amount) && *amount >= 0;
}

static tp_error *read_amount(massif_reader *reader, const char *key, int64_t *amount)
{
    next_line(&reader->lines);
    tp_str text = reader->lines.line;
    return tp_str_eat(&text, key) && eat_amount(&text, amount) && !text.size ? NULL : unexpected(reader, key);
}

static tp_error *read_time(massif_reader *reader, int64_t *nanos)
{
    next_line(&reader->lines);
    tp_str text = reader->lines.line;
    int64_t units;
    if (!tp_str_eat(&text, "time=") || !eat_amount(&text, &units) ||
        __builtin_mul_overflow(units, reader->nanos_per_unit, nanos) || *nanos > INT64_MAX / 2)
        return unexpected(reader, "time=");
    // heaptrack_print writes seconds with a fraction.
    int64_t scale = tp_str_eat(&text, ".") ? reader->nanos_per_unit : 0;
    for (size_t i = 0; i < text.size && tp_is_digit(text.data[i]); i++)
        *nanos += (scale /= 10) * (text.data[i] - '0');
    return NULL;
}

static tp_error *locate_node(massif_reader *reader, tp_str text, uint32_t *location)
{
    *location = TP_NONE;
    if (!reader->path.count && !tp_str_starts_with(text, "("))
        return tp_error_new(TP_ERR_UNSUPPORTED, "this tree is no snapshot of the heap, but a report of "
                                                "--xtree-memory: record with --tool=massif or --tool=dhat");
    if (!reader->path.count)
        return NULL;
    if (tp_str_starts_with(text, "in ") && tp_str_contains(text, " threshold"))
        return tp_named_frames_verbatim(&reader->frames, TP_STR("[below threshold]"), TP_STR(""), 0, location);
    return tp_valgrind_locate(&reader->frames, text, location);
}

static tp_error *close_nodes(massif_reader *reader)
{
    while (reader->path.count && !reader->path.items[reader->path.count - 1].children_left) {
        open_node closed = reader->path.items[--reader->path.count];
        uint32_t sample;
        if (!closed.own_bytes)
            continue;
        TP_TRY(tp_call_tree_sum(&reader->tree, closed.node, TP_NONE, &closed.own_bytes, &sample));
        TP_TRY(tp_builder_add_subtotal(reader->into, sample, &closed.own_bytes));
    }
    return NULL;
}

static tp_error *add_node(massif_reader *reader, open_node added, tp_str text)
{
    uint32_t location, parent_node = TP_NONE;
    if (reader->path.count) {
        open_node *parent = &reader->path.items[reader->path.count - 1];
        if (added.own_bytes > parent->own_bytes)
            return tp_error_new(TP_ERR_MALFORMED, "the callers of a node hold more bytes than the node");
        parent->own_bytes -= added.own_bytes;
        parent->children_left--;
        parent_node = parent->node;
    }
    TP_TRY(TP_CHECK_LIMIT(reader->input->context, stack_depth, reader->path.count));
    TP_TRY(tp_check_cancelled(reader->input->context));
    TP_TRY(locate_node(reader, text, &location));
    TP_TRY(tp_call_tree_child(&reader->tree, parent_node, location, &added.node));
    TP_TRY_ALLOC(tp_vec_push(&reader->path, added));
    return close_nodes(reader);
}

static tp_error *read_tree(massif_reader *reader)
{
    do {
        next_line(&reader->lines);
        tp_str text = reader->lines.line;
        open_node node = {0};
        bool is_whole = !reader->lines.unended || tp_str_ends_with(text, ")") || tp_str_ends_with(text, "???") ||
                        tp_str_ends_with(text, "etc.");
        if (!is_whole || !tp_str_eat(&text, "n") || !tp_str_eat_uint(&text, 10, &node.children_left) ||
            !tp_str_eat(&text, ": ") || !eat_amount(&text, &node.own_bytes))
            return unexpected(reader, "a node \"nCHILDREN: BYTES FRAME\"");
        TP_TRY(tp_lines_locate(&reader->lines, add_node(reader, node, tp_str_trim(text))));
    } while (reader->path.count);
    return NULL;
}

static tp_error *add_state(massif_reader *reader, snapshot taken, bool is_marked_as_peak)
{
    TP_TRY(tp_series_add_state(reader->input, reader->bytes, reader->into, "snapshot", taken.number));
    tp_input *state = tp_builder_input(reader->into);
    state->first_event_nanos = state->last_event_nanos = taken.time_nanos; // the file has no time of day
    taken.all_bytes *= is_marked_as_peak ? peak_tolerance : 1;
    if (!reader->has_peak || taken.all_bytes > reader->peak.all_bytes) {
        reader->peak = taken;
        reader->peak_input = reader->into->profile->inputs.count - 1;
        reader->has_peak = true;
    }
    return read_tree(reader);
}

static tp_error *read_snapshot(massif_reader *reader)
{
    snapshot taken = {0};
    int64_t overhead = 0, stacks = 0;
    next_line(&reader->lines);
    tp_str text = reader->lines.line;
    if (tp_str_starts_with(text, "desc:"))
        return tp_lines_locate(&reader->lines, tp_error_new(TP_ERR_MALFORMED, "a second profile starts here: name each "
                                                                              "in a file of its own"));
    if (!tp_str_eat(&text, "snapshot=") || !eat_amount(&text, &taken.number))
        return unexpected(reader, "snapshot=");
    TP_TRY(read_time(reader, &taken.time_nanos));
    TP_TRY(read_amount(reader, "mem_heap_B=", &taken.heap_bytes));
    TP_TRY(read_amount(reader, "mem_heap_extra_B=", &overhead));
    TP_TRY(read_amount(reader, "mem_stacks_B=", &stacks));
    taken.all_bytes = (double)taken.heap_bytes + (double)overhead + (double)stacks;
    if (taken.all_bytes > reader->largest.all_bytes)
        reader->largest = taken;
    next_line(&reader->lines);
    bool is_peak = tp_str_is(reader->lines.line, "heap_tree=peak");
    if (is_peak || tp_str_is(reader->lines.line, "heap_tree=detailed"))
        return add_state(reader, taken, is_peak);
    return tp_str_is(reader->lines.line, "heap_tree=empty") ? NULL : unexpected(reader, "heap_tree=");
}

// "desc:" and "cmd:" come first. The command's arguments may hold line ends.
static bool find_time_unit(tp_lines *lines, tp_str *unit)
{
    while (tp_lines_next(lines)) {
        *unit = lines->line;
        if (tp_str_eat(unit, "time_unit: "))
            return true;
    }
    return false;
}

// Massif looks for a peak only when a block is freed, so a heap that grows to the end has no tree at its largest.
static tp_error *choose_peak(massif_reader *reader)
{
    const snapshot *largest = &reader->largest;
    if (!reader->has_peak && largest->heap_bytes)
        return tp_error_new(TP_ERR_UNSUPPORTED, "no snapshot has stacks: record with --detailed-freq=1");
    reader->into->profile->inputs.items[reader->peak_input].is_peak = reader->has_peak;
    if (largest->all_bytes <= reader->peak.all_bytes || largest->heap_bytes <= reader->peak.heap_bytes)
        return NULL;
    return tp_warn_or_fail(reader->input->context,
                           "%s: the heap is largest in snapshot %" PRId64 " (%" PRId64 " bytes), which has no stacks, "
                           "so snapshot %" PRId64 " (%" PRId64 " bytes) stands for the peak: record with "
                           "--detailed-freq=1",
                           reader->input->name, largest->number, largest->heap_bytes, reader->peak.number,
                           reader->peak.heap_bytes);
}

static tp_error *read_massif(const tp_read_context *input, tp_bytes bytes, tp_builder *into)
{
    TP_CLEANUP(massif_reader_free)
    massif_reader reader = {.input = input,
                            .bytes = bytes,
                            .into = into,
                            .lines = tp_lines_of(bytes),
                            .frames.into = into,
                            .tree = {.builder = into, .root_is_leaf = true}};
    tp_str unit;
    if (!find_time_unit(&reader.lines, &unit))
        return unexpected(&reader, "Massif's header, which ends with \"time_unit:\"");
    reader.nanos_per_unit = tp_str_is(unit, "s") ? 1000000000 : tp_str_is(unit, "ms") ? 1000000 : 0;
    TP_TRY(tp_builder_add_sample_type(into, "inuse_space", "bytes"));
    TP_TRY(tp_builder_value_type(into, "space", "bytes", &into->profile->period_type));
    into->profile->period = 1;
    do
        TP_TRY(read_snapshot(&reader));
    while (tp_str_trim(reader.lines.rest).size);
    return choose_peak(&reader);
}

static tp_match sniff_massif(tp_bytes input)
{
    enum { WINDOW = 64 << 10 };
    tp_lines lines = tp_lines_of(tp_str_as_bytes(tp_str_head(tp_bytes_as_str(input), WINDOW)));
    if (!tp_lines_next(&lines) || !tp_str_starts_with(lines.line, "desc:"))
        return TP_MATCH_NONE;
    while (tp_str_starts_with(lines.line, "desc:"))
        tp_lines_next(&lines);
    return tp_str_starts_with(lines.line, "cmd:") ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_massif = {.name = "massif", .is_text = true, .sniff = sniff_massif, .read = read_massif};
