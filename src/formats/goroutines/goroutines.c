// SPDX-License-Identifier: Apache-2.0
// goroutines.c - finds the goroutines in a log, and tells which of them belong to one dump.
// A goroutine is a header and then pairs of lines, a call and its place. Other lines may come anywhere between them.
#include "formats/goroutines/goroutines.h"

#include "formats/goroutines/line.h"
#include "formats/lines.h"
#include "formats/named_frames.h"
#include "formats/series.h"

#define NO_STACK "[stack unavailable]"

enum { MOST_LINES_BETWEEN = 8, MAIN_GOROUTINE = 1 };

typedef struct {
    uint64_t id;
    uint32_t sample;
    size_t line_number; // of its header
    bool is_running;    // on the thread that printed it, and so with a stack
    bool follows_text;  // other lines stand between it and the goroutine before
    bool is_incomplete;
} goroutine;

typedef struct {
    size_t first, count; // in `goroutines`
} dump;

typedef struct {
    const tp_read_context *input;
    tp_builder *into;
    tp_lines lines;
    tp_named_frames frames;
    TP_VEC(goroutine) goroutines;
    TP_VEC(dump) dumps;
    size_t other_lines; // since the last line of a traceback
    bool lacks_start;

    // The goroutine that is being read.
    bool is_open;
    goroutine current;
    tp_goroutine_header header;
    tp_u32_vec stack;
    tp_str outermost, creator;
    tp_str call; // the line of a call or a creator whose place has not come yet
    TP_VEC(tp_label) labels;
} goroutine_reader;

static void goroutine_reader_free(goroutine_reader *reader)
{
    tp_named_frames_free(&reader->frames);
    tp_vec_free(&reader->goroutines);
    tp_vec_free(&reader->dumps);
    tp_vec_free(&reader->stack);
    tp_vec_free(&reader->labels);
}

static tp_error *add_frame(goroutine_reader *reader, tp_str function, tp_str file, uint64_t line)
{
    uint32_t location;
    TP_TRY(TP_CHECK_LIMIT(reader->input->context, stack_depth, reader->stack.count + 1));
    TP_TRY(tp_named_frames_verbatim(&reader->frames, function, file, line, &location));
    TP_TRY_ALLOC(tp_vec_push(&reader->stack, location));
    reader->outermost = function;
    return NULL;
}

// Adds nothing if there is neither a text nor a number.
static tp_error *add_label(goroutine_reader *reader, tp_str key, tp_str text, int64_t number)
{
    tp_label label = {.number = number};
    if (!text.size && !number)
        return NULL;
    TP_TRY(tp_builder_string(reader->into, key, &label.key));
    TP_TRY(tp_builder_string(reader->into, text, &label.text));
    TP_TRY_ALLOC(tp_vec_push(&reader->labels, label));
    return NULL;
}

static tp_error *find_labels(goroutine_reader *reader, uint32_t *set)
{
    tp_goroutine_header header = reader->header;
    reader->labels.count = 0;
    TP_TRY(add_label(reader, TP_STR("created_by"), reader->creator, 0));
    TP_TRY(add_label(reader, TP_STR("locked_to_thread"), tp_str_of(header.is_locked ? "true" : ""), 0));
    TP_TRY(add_label(reader, TP_STR("state"), header.state, 0));
    TP_TRY(add_label(reader, TP_STR("minutes"), TP_STR(""), (int64_t)header.minutes));
    for (tp_str key, value; tp_goroutine_next_label(&header.labels, &key, &value);)
        TP_TRY(add_label(reader, key, value, 0));
    return tp_builder_label_set(reader->into, reader->labels.items, reader->labels.count, set);
}

// Every goroutine ends with its creator, except the main one, those of the runtime and those that C code started.
static bool has_its_end(const goroutine_reader *reader)
{
    static const char *const roots[] = {"main.main",       "runtime.main",          "runtime.goexit",
                                        "runtime.runfinq", "runtime.runFinalizers", NULL};
    if (reader->call.size)
        return false;
    if (reader->creator.size || reader->header.is_locked || tp_str_is_any(reader->outermost, roots))
        return true;
    return tp_str_starts_with(reader->outermost, "[") ||
           (reader->header.id == MAIN_GOROUTINE && tp_str_contains(reader->outermost, ".init"));
}

static tp_error *close_goroutine(goroutine_reader *reader)
{
    static const int64_t zero = 0;
    bool is_counted = reader->is_open && reader->header.id; // "goroutine 0" is the stack of a thread
    reader->is_open = false;
    if (!is_counted)
        return NULL;
    reader->current.is_running &= !tp_str_is(reader->outermost, NO_STACK);
    reader->current.is_incomplete |= !has_its_end(reader);
    tp_new_sample sample = {.stack = reader->stack.items, .depth = reader->stack.count, .values = &zero};
    TP_TRY(find_labels(reader, &sample.labels));
    TP_TRY(tp_builder_sum_sample(reader->into, sample, &reader->current.sample));
    TP_TRY_ALLOC(tp_vec_push(&reader->goroutines, reader->current));
    return tp_check_cancelled(reader->input->context);
}

static tp_error *open_goroutine(goroutine_reader *reader, const tp_goroutine_header *header)
{
    bool follows_thread = reader->header.state.size && !reader->header.id;
    TP_TRY(close_goroutine(reader));
    reader->current = (goroutine){.id = header->id,
                                  .is_running = tp_str_is(header->state, "running"),
                                  .follows_text = reader->other_lines || follows_thread};
    reader->header = *header;
    reader->is_open = true;
    reader->stack.count = 0;
    reader->outermost = reader->creator = reader->call = TP_STR("");
    return NULL;
}

// The frame that stands for a remark of the runtime, or NULL.
static const char *frame_for_remark(tp_str line)
{
    if (tp_str_ends_with(line, " frames elided..."))
        return tp_str_contains(line, "...additional") ? TP_TRUNCATED_FRAME : "[elided]";
    if (tp_str_ends_with(line, "; stack unavailable"))
        return NO_STACK;
    return tp_str_contains(line, "non-Go function at pc=") ? "[non-Go function]" : NULL;
}

static tp_error *read_place(goroutine_reader *reader, const tp_goroutine_place *place, tp_str previous_line)
{
    tp_str function, call = reader->call;
    size_t prefix_size = reader->header.prefix_size;
    reader->call = TP_STR("");
    reader->current.is_incomplete = reader->lines.unended && !place->has_offset;
    if (place->is_foreign)
        return add_frame(reader, tp_goroutine_foreign_name(previous_line, prefix_size), place->file, place->line);
    if (tp_goroutine_parse_creator(call, &reader->creator))
        return close_goroutine(reader);
    return tp_goroutine_parse_call(call, prefix_size, &function) ? add_frame(reader, function, place->file, place->line)
                                                                 : NULL;
}

// Sets *is_used unless the line is none of a traceback's.
static tp_error *read_frame_line(goroutine_reader *reader, tp_str previous_line, bool *is_used)
{
    tp_str line = reader->lines.line, function;
    size_t prefix_size = reader->header.prefix_size;
    tp_goroutine_place place;
    *is_used = true;
    if (tp_goroutine_parse_call(line, prefix_size, &function) || tp_goroutine_parse_creator(line, &function)) {
        reader->call = line;
        return NULL;
    }
    const char *remark = frame_for_remark(line);
    if (remark)
        return add_frame(reader, tp_str_of(remark), TP_STR(""), 0);
    if (tp_goroutine_parse_place(line, prefix_size, &place) && (reader->call.size || place.is_foreign))
        return read_place(reader, &place, previous_line);
    *is_used = false;
    bool starts_other_stack = tp_str_ends_with(line, "runtime stack:") || tp_str_contains(line, "[originating from ");
    return starts_other_stack || reader->other_lines >= MOST_LINES_BETWEEN ? close_goroutine(reader) : NULL;
}

static tp_error *read_line(goroutine_reader *reader, tp_str previous_line)
{
    tp_str line = reader->lines.line, creator;
    tp_goroutine_header header;
    tp_goroutine_place place;
    bool is_used = tp_goroutine_parse_header(line, &header);
    if (is_used) {
        TP_TRY(open_goroutine(reader, &header));
        reader->current.line_number = reader->lines.number;
    } else if (reader->is_open) {
        TP_TRY(read_frame_line(reader, previous_line, &is_used));
    } else if (!reader->header.state.size && tp_goroutine_parse_creator(previous_line, &creator)) {
        reader->lacks_start |= tp_goroutine_parse_place(line, 0, &place);
    }
    // What is no longer than a log's prefix is the empty line between two goroutines.
    reader->other_lines = is_used ? 0 : reader->other_lines + (line.size > reader->header.prefix_size);
    return NULL;
}

// The runtime prints the goroutine that asked for the dump, if any, and then the others from the main one on.
static bool starts_dump(const goroutine_reader *reader, const tp_map *seen, size_t index)
{
    const goroutine *at = &reader->goroutines.items[index];
    bool precedes_main = index + 1 < reader->goroutines.count && at[1].id == MAIN_GOROUTINE && !at[1].follows_text;
    if (index == 0 || tp_map_get(seen, at->id) != TP_NONE)
        return true;
    if (at->id == MAIN_GOROUTINE)
        return at->is_running || at->follows_text || reader->dumps.items[reader->dumps.count - 1].count > 1;
    return at->is_running && (at->follows_text || precedes_main);
}

static tp_error *find_dumps(goroutine_reader *reader)
{
    TP_AUTO_FREE tp_map seen = {0};
    for (size_t i = 0; i < reader->goroutines.count; i++) {
        if (starts_dump(reader, &seen, i)) {
            tp_map_free(&seen);
            TP_TRY_ALLOC(tp_vec_push(&reader->dumps, (dump){.first = i}));
        }
        reader->dumps.items[reader->dumps.count - 1].count++;
        TP_TRY_ALLOC(tp_map_put(&seen, reader->goroutines.items[i].id, 0));
    }
    return NULL;
}

static tp_error *count_dump(goroutine_reader *reader, dump counted)
{
    static const int64_t one = 1;
    const goroutine *members = reader->goroutines.items + counted.first, *last = &members[counted.count - 1];
    for (size_t i = 0; i < counted.count; i++) {
        reader->into->profile->values.items[members[i].sample]++;
        if (tp_builder_input(reader->into)->process)
            TP_TRY(tp_builder_add_subtotal(reader->into, members[i].sample, &one));
    }
    if (!last->is_incomplete || tp_builder_input(reader->into)->is_cut_short)
        return NULL;
    tp_builder_input(reader->into)->is_cut_short = true;
    return tp_warn_or_fail(reader->input->context,
                           "%s: the dump is cut short (truncated) within the goroutine at line %zu",
                           reader->input->name, last->line_number);
}

// A traceback of one goroutine, as of a panic that was recovered, is no state of the process. Such tracebacks are
// added up if the log has nothing else.
static tp_error *count_dumps(goroutine_reader *reader, tp_bytes bytes)
{
    size_t full_dumps = 0;
    for (size_t i = 0; i < reader->dumps.count; i++)
        full_dumps += reader->dumps.items[i].count > 1;
    if (full_dumps && full_dumps < reader->dumps.count)
        tp_warn(reader->input->context,
                "%s: tracebacks of single goroutines are left out (%zu), since it has a dump of all",
                reader->input->name, reader->dumps.count - full_dumps);
    int64_t number = 0;
    for (size_t i = 0; i < reader->dumps.count; i++) {
        if (full_dumps && reader->dumps.items[i].count == 1)
            continue;
        if (full_dumps > 1)
            TP_TRY(tp_series_add_state(reader->input, bytes, reader->into, "dump", ++number));
        tp_builder_input(reader->into)->is_process_uncertain = full_dumps > 0;
        TP_TRY(count_dump(reader, reader->dumps.items[i]));
    }
    return NULL;
}

static tp_error *read_goroutines(const tp_read_context *input, tp_bytes bytes, tp_builder *into)
{
    TP_CLEANUP(goroutine_reader_free)
    goroutine_reader reader = {.input = input, .into = into, .lines = tp_lines_of(bytes), .frames.into = into};
    TP_TRY(tp_builder_add_sample_type(into, "goroutine", "count"));
    into->profile->period_type = into->profile->sample_types.items[0];
    into->profile->period = 1;
    for (tp_str previous = TP_STR(""); tp_lines_next(&reader.lines); previous = reader.lines.line)
        TP_TRY(tp_lines_locate(&reader.lines, read_line(&reader, previous)));
    TP_TRY(close_goroutine(&reader));
    if (!reader.goroutines.count)
        return tp_lines_unexpected(&reader.lines, "a line \"goroutine ID [STATE]:\"");
    // The input may also end within the header of a further goroutine.
    tp_str tail = tp_str_trim(tp_str_skip(tp_bytes_as_str(bytes), tp_str_find_last_byte(tp_bytes_as_str(bytes), '\n')));
    if (reader.other_lines == 1 && tail.size && tp_str_starts_with(tp_str_skip(tail, reader.header.prefix_size), "g"))
        reader.goroutines.items[reader.goroutines.count - 1].is_incomplete = true;
    TP_TRY(find_dumps(&reader));
    TP_TRY(count_dumps(&reader, bytes));
    if (!reader.lacks_start || reader.dumps.items[0].count == 1)
        return NULL;
    into->profile->inputs.items[0].is_cut_short = true;
    return tp_warn_or_fail(input->context, "%s: the dump is cut short (truncated): its start is missing", input->name);
}

bool tp_has_goroutines(tp_bytes text)
{
    enum { LONGEST_HEADER = 4096, TEXT_PROOF = 1024 };
    tp_str before, rest = tp_bytes_as_str(text);
    if (tp_str_has_byte(tp_str_head(rest, TEXT_PROOF), '\0'))
        return false;
    while (tp_str_cut(rest, "goroutine ", &before, &rest)) {
        size_t size = 0;
        while (size < rest.size && rest.data[size] != '\n' && rest.data[size] != '\r')
            size++;
        tp_goroutine_header header;
        tp_str line = {before.data + before.size, (size_t)(rest.data - before.data) - before.size + size};
        if (line.size <= LONGEST_HEADER && tp_goroutine_parse_header(tp_str_trim(line), &header))
            return true;
        rest = tp_str_skip(rest, size);
    }
    return false;
}

static tp_match sniff_goroutines(tp_bytes input)
{
    enum { WINDOW = 64 << 10 };
    tp_str text = tp_bytes_as_str(input), head = tp_str_head(text, WINDOW);
    bool found = tp_has_goroutines(tp_str_as_bytes(head)) ||
                 (text.size > WINDOW && tp_has_goroutines(tp_str_as_bytes(tp_str_skip(text, text.size - WINDOW))));
    return found ? TP_MATCH_LIKELY : TP_MATCH_NONE;
}

const tp_format tp_format_goroutines = {
    .name = "goroutines", .is_text = true, .sniff = sniff_goroutines, .read = read_goroutines};
