// SPDX-License-Identifier: Apache-2.0
// heaptrack.c - replays the allocations that heaptrack recorded.
// Each line is a letter and numbers in hex. Strings (s), addresses (i) and the nodes of a call tree (t) are numbered
// from 1 in their order. A kind of block (a) is a size and a node, and is numbered from 0. Then "+" allocates a block
// of a kind, "-" frees one, and "c" tells the milliseconds since the start.
#include <inttypes.h>

#include "base/sort.h"
#include "formats/drop_frames.h"
#include "formats/lines.h"
#include "formats/named_frames.h"
#include "profile/call_tree.h"

enum { PEAK_SPACE, INUSE_SPACE, ALLOC_SPACE, ALLOC_OBJECTS, COLUMN_COUNT };
enum { FIRST_WITH_SIZED_STRINGS = 3, NEWEST_VERSION = 3, NANOS_PER_MILLISECOND = 1000000, LINES_PER_POLL = 4096 };

typedef struct {
    int64_t values[COLUMN_COUNT];
    // A new peak does not visit every stack. A stack notes its part of the last peak before it next changes.
    uint64_t peaks_seen;
    uint32_t change; // its latest in `changes`, or TP_NONE
} stack_cost;

typedef struct {
    int64_t size;
    uint32_t sample;
} block_kind;

// What one stack gained between two readings of the clock.
typedef struct {
    int64_t time_nanos, values[COLUMN_COUNT];
    uint32_t sample;
} cost_change;

typedef struct {
    tp_builder *into;
    tp_lines lines;
    uint64_t version;
    tp_u32_vec strings;
    tp_map mappings; // by the string of their file
    TP_VEC(tp_line) frames;
    tp_call_tree tree; // node 0 is the empty stack
    TP_VEC(block_kind) kinds;
    TP_VEC(stack_cost) costs;    // one for each sample
    TP_VEC(cost_change) changes; // only if events are kept
    int64_t now_nanos, allocated, in_use, peak, peak_nanos;
    uint64_t peaks;
    bool has_trailer;
} heaptrack_reader;

static void heaptrack_reader_free(heaptrack_reader *reader)
{
    tp_vec_free(&reader->strings);
    tp_map_free(&reader->mappings);
    tp_vec_free(&reader->frames);
    tp_call_tree_free(&reader->tree);
    tp_vec_free(&reader->kinds);
    tp_vec_free(&reader->costs);
    tp_vec_free(&reader->changes);
}

// Consumes a blank and a number below `limit`.
static bool eat_number(tp_str *fields, uint64_t limit, uint64_t *number)
{
    return tp_str_eat(fields, " ") && tp_str_eat_uint(fields, 16, number) && *number < limit;
}

static bool eat_string(const heaptrack_reader *reader, tp_str *fields, tp_string_id *id)
{
    uint64_t number;
    if (!eat_number(fields, reader->strings.count + 1, &number))
        return false;
    *id = number ? reader->strings.items[number - 1] : 0;
    return true;
}

static tp_error *malformed(const char *expected)
{
    return tp_error_new(TP_ERR_MALFORMED, "expected %s", expected);
}

static tp_error *add_string(heaptrack_reader *reader, tp_str fields)
{
    uint64_t size;
    if (reader->version >= FIRST_WITH_SIZED_STRINGS && !eat_number(&fields, UINT64_MAX, &size))
        return malformed("\"s SIZE TEXT\"");
    tp_string_id id;
    TP_TRY(tp_builder_string(reader->into, tp_str_skip(fields, 1), &id));
    TP_TRY_ALLOC(tp_vec_push(&reader->strings, id));
    return NULL;
}

// The file tells no load addresses, so each mapping says that its names are all there.
static tp_error *find_mapping(heaptrack_reader *reader, tp_string_id file, uint32_t *index)
{
    *index = tp_map_get(&reader->mappings, file);
    if (*index != TP_NONE)
        return NULL;
    tp_mapping mapping = {.limit = UINT64_MAX, .file = file, .has_functions = true};
    TP_TRY(tp_builder_add_mapping(reader->into, mapping, index));
    TP_TRY_ALLOC(tp_map_put(&reader->mappings, file, *index));
    return NULL;
}

// "ADDRESS MODULE", then "FUNCTION FILE LINE" for each frame, the innermost first. The last may lack a file and a line.
static tp_error *add_address(heaptrack_reader *reader, tp_str fields)
{
    static const char form[] = "\"i ADDRESS MODULE [FUNCTION [FILE LINE]]...\" with strings that came before";
    tp_location location = {.origin.region = TP_NONE};
    tp_string_id module;
    if (!tp_str_eat(&fields, " ") || !tp_str_eat_uint(&fields, 16, &location.address) ||
        !eat_string(reader, &fields, &module))
        return malformed(form);
    if (!reader->mappings.count && reader->strings.count) // the first string is the program
        TP_TRY(find_mapping(reader, reader->strings.items[0], &location.mapping));
    TP_TRY(find_mapping(reader, module, &location.mapping));
    reader->frames.count = 0;
    do {
        tp_string_id name = 0, file = 0;
        uint64_t line = 0;
        if ((fields.size && !eat_string(reader, &fields, &name)) ||
            (fields.size && !(eat_string(reader, &fields, &file) && eat_number(&fields, INT64_MAX, &line))))
            return malformed(form);
        tp_line frame = {.line = name ? (int64_t)line : 0};
        TP_TRY(name ? tp_native_function(reader->into, name, file, &frame.function)
                    : tp_unnamed_function(reader->into, tp_profile_string(reader->into->profile, module),
                                          &frame.function));
        TP_TRY_ALLOC(tp_vec_push(&reader->frames, frame));
    } while (fields.size);
    location.origin.address = location.address;
    return tp_builder_add_location(reader->into, location, reader->frames.items, reader->frames.count, NULL);
}

static tp_error *add_node(heaptrack_reader *reader, tp_str fields)
{
    uint64_t address, parent;
    if (!eat_number(&fields, reader->into->profile->locations.count + 1, &address) ||
        !eat_number(&fields, reader->tree.nodes.count, &parent) || fields.size)
        return malformed("\"t ADDRESS PARENT\" with an address and a parent that came before");
    return tp_call_tree_add(&reader->tree, (uint32_t)parent, address ? (uint32_t)address - 1 : TP_NONE, NULL);
}

static tp_error *add_kind(heaptrack_reader *reader, tp_str fields)
{
    uint64_t size, node;
    if (!eat_number(&fields, INT64_MAX, &size) || !eat_number(&fields, reader->tree.nodes.count, &node) || fields.size)
        return malformed("\"a SIZE STACK\" with a stack that came before");
    block_kind kind = {.size = (int64_t)size};
    TP_TRY(tp_call_tree_sample(&reader->tree, (uint32_t)node, TP_NONE, &kind.sample));
    if (kind.sample == reader->costs.count)
        TP_TRY_ALLOC(tp_vec_push(&reader->costs, (stack_cost){.change = TP_NONE}));
    TP_TRY_ALLOC(tp_vec_push(&reader->kinds, kind));
    return NULL;
}

static void note_last_peak(const heaptrack_reader *reader, stack_cost *cost)
{
    if (cost->peaks_seen != reader->peaks)
        cost->values[PEAK_SPACE] = cost->values[INUSE_SPACE];
    cost->peaks_seen = reader->peaks;
}

static void count_block(int64_t *values, int64_t size, bool is_allocated)
{
    values[INUSE_SPACE] += is_allocated ? size : -size;
    values[ALLOC_SPACE] += is_allocated ? size : 0;
    values[ALLOC_OBJECTS] += is_allocated;
}

static tp_error *note_change(heaptrack_reader *reader, block_kind kind, bool is_allocated)
{
    uint32_t *latest = &reader->costs.items[kind.sample].change;
    if (*latest == TP_NONE || reader->changes.items[*latest].time_nanos != reader->now_nanos) {
        *latest = (uint32_t)reader->changes.count;
        TP_TRY_ALLOC(*latest < TP_NONE && tp_vec_push(&reader->changes, (cost_change){.time_nanos = reader->now_nanos,
                                                                                      .sample = kind.sample}));
    }
    count_block(reader->changes.items[*latest].values, kind.size, is_allocated);
    return NULL;
}

static inline tp_error *replay(heaptrack_reader *reader, block_kind kind, bool is_allocated)
{
    stack_cost *cost = &reader->costs.items[kind.sample];
    // No other sum is greater than this one.
    if (is_allocated && __builtin_add_overflow(reader->allocated, kind.size, &reader->allocated))
        return tp_error_new(TP_ERR_LIMIT, "the sum of the allocated bytes does not fit in 64 bits");
    if (!is_allocated && cost->values[INUSE_SPACE] < kind.size)
        return tp_error_new(TP_ERR_MALFORMED, "a block is freed that was not allocated");
    note_last_peak(reader, cost);
    count_block(cost->values, kind.size, is_allocated);
    reader->in_use += is_allocated ? kind.size : -kind.size;
    if (reader->in_use > reader->peak) {
        reader->peak = reader->in_use;
        reader->peak_nanos = reader->now_nanos;
        reader->peaks++;
    }
    return reader->into->keeps_events ? note_change(reader, kind, is_allocated) : NULL;
}

static tp_error *read_block(heaptrack_reader *reader, tp_str fields, bool is_allocated)
{
    uint64_t number;
    if (!eat_number(&fields, reader->kinds.count, &number) || fields.size)
        return malformed("\"+ KIND\" or \"- KIND\" with a kind of block that came before");
    return replay(reader, reader->kinds.items[number], is_allocated);
}

// Nearly all lines allocate or free. This reads those that follow the current line, while they are as heaptrack wrote
// them, several times faster than read_line does.
static tp_error *read_plain_blocks(heaptrack_reader *reader)
{
    enum { LONGEST_LINE = sizeof "+ ffffffff\n" - 1 };
    static const uint8_t digits_plus_one[256] = {
        ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    tp_str rest = reader->lines.rest;
    for (size_t i = 0; i < LINES_PER_POLL && rest.size >= LONGEST_LINE; i++) {
        size_t end = 2, number = 0;
        for (unsigned digit; end < LONGEST_LINE - 1 && (digit = digits_plus_one[(uint8_t)rest.data[end]]); end++)
            number = number * 16 + digit - 1;
        if ((rest.data[0] != '+' && rest.data[0] != '-') || rest.data[1] != ' ' || end == 2 || rest.data[end] != '\n' ||
            number >= reader->kinds.count)
            break;
        reader->lines.number++;
        TP_TRY(replay(reader, reader->kinds.items[number], rest.data[0] == '+'));
        rest = tp_str_skip(rest, end + 1);
    }
    reader->lines.rest = rest;
    return NULL;
}

static tp_error *read_clock(heaptrack_reader *reader, tp_str fields)
{
    uint64_t milliseconds;
    if (!eat_number(&fields, INT64_MAX / 2 / NANOS_PER_MILLISECOND, &milliseconds))
        return malformed("\"c MILLISECONDS\"");
    reader->now_nanos = TP_MAX(reader->now_nanos, (int64_t)milliseconds * NANOS_PER_MILLISECOND);
    return NULL;
}

static tp_error *read_line(heaptrack_reader *reader)
{
    tp_str line = reader->lines.line, fields = tp_str_skip(line, 1);
    switch (fields.size && fields.data[0] != ' ' ? 0 : line.data[0]) {
    case '+':
    case '-':
        return read_block(reader, fields, line.data[0] == '+');
    case 's':
        return add_string(reader, fields);
    case 'i':
        return add_address(reader, fields);
    case 't':
        return add_node(reader, fields);
    case 'a':
        return add_kind(reader, fields);
    case 'c':
        return read_clock(reader, fields);
    case '#':
        reader->has_trailer |= tp_str_starts_with(line, "# strings:");
        return NULL;
    case 'X': // the command, whose arguments may be secret
    case 'A': // heaptrack attached to a running process
    case 'I': // the machine's memory
    case 'R': // the resident size
    case 'S': // a suppression of leaks
        return NULL;
    case 'x':
    case 'm':
        return tp_error_new(TP_ERR_UNSUPPORTED, "this is a raw recording of heaptrack, which has no names yet: pass it "
                                                "through heaptrack_interpret, as `heaptrack --raw` prints at its end");
    case 'v':
        return tp_error_new(TP_ERR_MALFORMED, "a second recording starts here: name each in a file of its own");
    default:
        // The command is written as it is, with any line ends in its arguments.
        return reader->strings.count ? malformed("a line of heaptrack, which starts with one letter") : NULL;
    }
}

// "v PROGRAM_VERSION FILE_VERSION". Version 1 lacks the second number.
static bool parse_header(tp_str line, uint64_t *version)
{
    uint64_t program;
    if (!tp_str_eat(&line, "v") || !eat_number(&line, 1 << 24, &program) || program < 0x900)
        return false;
    *version = program == 0x10200;
    return !line.size || (eat_number(&line, 1 << 8, version) && !line.size);
}

static tp_error *read_header(heaptrack_reader *reader)
{
    tp_builder *into = reader->into;
    if (!tp_lines_next(&reader->lines) || !parse_header(reader->lines.line, &reader->version))
        return tp_lines_unexpected(&reader->lines, "heaptrack's header, \"v VERSION FORMAT\"");
    if (reader->version < 1 || reader->version > NEWEST_VERSION)
        return tp_error_new(TP_ERR_UNSUPPORTED,
                            "version %" PRIu64 " of heaptrack's format is not supported, only 1 to %d", reader->version,
                            NEWEST_VERSION);
    TP_TRY(tp_builder_add_sample_type(into, "peak_space", "bytes"));
    TP_TRY(tp_builder_add_sample_type(into, "inuse_space", "bytes"));
    TP_TRY(tp_builder_add_sample_type(into, "alloc_space", "bytes"));
    TP_TRY(tp_builder_add_sample_type(into, "alloc_objects", "count"));
    into->profile->default_sample_type = into->profile->sample_types.items[PEAK_SPACE].type;
    into->profile->period = 1;
    TP_TRY(tp_builder_value_type(into, "space", "bytes", &into->profile->period_type));
    TP_TRY(tp_set_drop_frames(into, TP_DROP_ENTRY_POINTS));
    return tp_call_tree_add(&reader->tree, TP_NONE, TP_NONE, NULL);
}

static tp_error *add_change_events(heaptrack_reader *reader, const uint32_t *kinds, const cost_change *change)
{
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        tp_event event = {.time_nanos = change->time_nanos,
                          .value = change->values[column],
                          .sample = change->sample,
                          .thread = TP_NONE,
                          .kind = kinds[column]};
        if (event.value)
            TP_TRY(tp_builder_add_event(reader->into, event));
    }
    return NULL;
}

// Gives the peak the net changes of the bytes in use, until it is reached. Uses up the stacks' parts of the peak.
static void find_changes_of_peak(heaptrack_reader *reader)
{
    for (size_t i = 0; i < reader->changes.count; i++) {
        cost_change *change = &reader->changes.items[i];
        int64_t *rest_of_peak = &reader->costs.items[change->sample].values[PEAK_SPACE];
        if (change->time_nanos <= reader->peak_nanos)
            change->values[PEAK_SPACE] =
                change->time_nanos < reader->peak_nanos ? change->values[INUSE_SPACE] : *rest_of_peak;
        *rest_of_peak -= change->values[PEAK_SPACE];
    }
}

// Cancels each loss against the latest gains of its stack, which leaves the gains that lasted. Uses up the column.
static void keep_lasting_gains(heaptrack_reader *reader, size_t column)
{
    for (size_t i = 0; i < reader->costs.count; i++)
        reader->costs.items[i].values[column] = 0;
    for (size_t i = reader->changes.count; i-- > 0;) {
        cost_change *change = &reader->changes.items[i];
        int64_t *lost_later = &reader->costs.items[change->sample].values[column];
        int64_t left = change->values[column] - *lost_later;
        change->values[column] = TP_MAX(left, 0);
        *lost_later = TP_MAX(-left, 0);
    }
}

// The events of the bytes that are held, at the peak or at the end, tell when those bytes were gained.
static tp_error *add_events(heaptrack_reader *reader)
{
    uint32_t kinds[COLUMN_COUNT];
    for (uint32_t column = 0; column < COLUMN_COUNT; column++) {
        tp_event_kind kind = {
            .value_column = column, .sum_column = TP_NONE, .count_column = TP_NONE, .activity = TP_ACTIVITY_OTHER};
        TP_TRY(tp_builder_event_kind(reader->into, kind, &kinds[column]));
    }
    find_changes_of_peak(reader);
    keep_lasting_gains(reader, PEAK_SPACE);
    keep_lasting_gains(reader, INUSE_SPACE);
    for (size_t i = 0; i < reader->changes.count; i++)
        TP_TRY(add_change_events(reader, kinds, &reader->changes.items[i]));
    tp_input *input = tp_builder_input(reader->into);
    input->has_times = true;
    input->first_event_nanos = 0;
    input->last_event_nanos = reader->now_nanos;
    return NULL;
}

static tp_error *read_heaptrack(const tp_read_context *input, tp_bytes bytes, tp_builder *into)
{
    TP_CLEANUP(heaptrack_reader_free)
    heaptrack_reader reader = {.into = into, .lines = tp_lines_of(bytes), .tree.builder = into};
    TP_TRY(read_header(&reader));
    // A last line without its end is either a part of the trailer or cut.
    while (tp_lines_next(&reader.lines) && !reader.lines.unended) {
        TP_TRY(tp_check_cancelled(input->context));
        TP_TRY(tp_lines_locate(&reader.lines, read_line(&reader)));
        TP_TRY(tp_lines_locate(&reader.lines, read_plain_blocks(&reader)));
    }
    for (size_t i = 0; i < reader.costs.count; i++) {
        stack_cost *cost = &reader.costs.items[i];
        note_last_peak(&reader, cost);
        memcpy(into->profile->values.items + i * COLUMN_COUNT, cost->values, sizeof cost->values);
    }
    into->profile->duration_nanos = reader.now_nanos;
    TP_TRY(add_events(&reader));
    if (reader.has_trailer)
        return NULL;
    tp_builder_input(into)->is_cut_short = true;
    return tp_warn_or_fail(input->context,
                           "%s: the recording is cut short (truncated) at line %zu, so blocks that were freed later "
                           "count as in use",
                           input->name, reader.lines.number);
}

// "v 10400 3" alone is also a folded stack, so the next line must have heaptrack's form too.
static tp_match sniff_heaptrack(tp_bytes input)
{
    enum { WINDOW = 1024 };
    uint64_t version;
    tp_lines lines = tp_lines_of(tp_str_as_bytes(tp_str_head(tp_bytes_as_str(input), WINDOW)));
    if (!tp_lines_next(&lines) || !parse_header(lines.line, &version))
        return TP_MATCH_NONE;
    bool fits = !tp_lines_next(&lines) ||
                (tp_is_one_of(lines.line.data[0], "xXAIs") && (lines.line.size == 1 || lines.line.data[1] == ' '));
    return fits ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_heaptrack = {
    .name = "heaptrack", .is_text = true, .sniff = sniff_heaptrack, .read = read_heaptrack};
