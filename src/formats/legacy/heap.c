// SPDX-License-Identifier: Apache-2.0
// heap.c - reads the text heap, growth and fragmentation profiles of gperftools and Go.
#include "formats/drop_frames.h"
#include "formats/legacy/counters.h"
#include "formats/process_state.h"

typedef struct {
    const char *name;
    int64_t rate_divisor; // 0 if the profile is exact
    bool counts_allocations;
    bool may_lack_map; // Go writes none
} heap_kind;

static const heap_kind kinds[] = {
    {.name = "heap_v2", .rate_divisor = 1, .counts_allocations = true},
    {.name = "heapz_v2", .rate_divisor = 1, .counts_allocations = true},
    {.name = "heap", .rate_divisor = 2, .counts_allocations = true, .may_lack_map = true},
    {.name = "heapprofile", .counts_allocations = true},
    {.name = "growth"},
    {.name = "growthz"},
    {.name = "fragmentation"},
    {.name = "fragmentationz"},
};

typedef struct {
    tp_heap_counters total, sum;
    bool is_sampled, has_allocated, may_lack_map;
} heap_file;

static bool is_own_total(int64_t allocated, int64_t in_use)
{
    return allocated != 0 && allocated != in_use;
}

// "heap profile: OBJECTS: BYTES [OBJECTS: BYTES] @ KIND[/RATE]"
static tp_error *read_header(tp_legacy *reader, heap_file *file)
{
    tp_str before, text, word, name, rate_text;
    if (!tp_str_cut(reader->lines.line, "heap profile:", &before, &text) ||
        !tp_eat_heap_counters(&text, &file->total) || !tp_eat_token(&text, "@") || !tp_str_next_word(&text, &word))
        return tp_lines_unexpected(&reader->lines, "\"heap profile: OBJECTS: BYTES [OBJECTS: BYTES] @ KIND\"");
    uint64_t rate = 0;
    if (tp_str_cut(word, "/", &name, &rate_text) && rate_text.size &&
        (!tp_parse_uint(rate_text, 10, &rate) || rate > INT64_MAX))
        return tp_lines_unexpected(&reader->lines, "a sampling rate after the slash");
    const heap_kind *kind = kinds;
    while (!tp_str_is(name, kind->name))
        if (++kind == kinds + TP_COUNT_OF(kinds))
            return tp_error_new(TP_ERR_UNSUPPORTED, "line %zu: unknown kind of heap profile \"%.*s\"",
                                reader->lines.number, TP_STR_ARGS(name));
    const tp_heap_counters *total = &file->total;
    file->may_lack_map = kind->may_lack_map;
    file->is_sampled = kind->rate_divisor != 0;
    file->has_allocated = kind->counts_allocations && (is_own_total(total->allocated.objects, total->in_use.objects) ||
                                                       is_own_total(total->allocated.bytes, total->in_use.bytes));
    reader->into->profile->period = file->is_sampled ? (int64_t)rate / kind->rate_divisor : 1;
    return NULL;
}

static tp_error *describe(const heap_file *file, tp_builder *into)
{
    TP_TRY(tp_builder_value_type(into, "space", "bytes", &into->profile->period_type));
    if (file->has_allocated)
        TP_TRY(tp_add_heap_types(into, "alloc_"));
    TP_TRY(tp_add_heap_types(into, file->has_allocated ? "inuse_" : ""));
    return tp_set_drop_frames(into, TP_DROP_ALLOCATOR);
}

// Leaves the text at the addresses. A logger may have put words before the row.
static bool eat_row_counters(tp_str *text, tp_heap_counters *row)
{
    tp_str rest = *text, skipped;
    do {
        *text = rest;
        if (tp_eat_heap_counters(text, row) && tp_eat_token(text, "@"))
            return true;
    } while (tp_str_next_word(&rest, &skipped) && !tp_str_ends_with(skipped, "profile:"));
    return false;
}

// pprof: what is in use may be negative, as in the difference of two dumps. It has wrapped only if
// the objects and the bytes disagree by far.
static bool has_wrapped(int64_t value, int64_t partner)
{
    return value < INT16_MIN && partner > 0;
}

// A count that is lost becomes 1, so that the row keeps its bytes.
static int64_t unwrap_objects(tp_legacy *reader, tp_heap_usage usage, unsigned column)
{
    int64_t objects = tp_unwrap_counter(reader, usage.objects, column);
    return objects == 0 && usage.objects < 0 ? usage.bytes != 0 : objects;
}

static tp_error *take_usage(tp_legacy *reader, const heap_file *file, tp_heap_usage usage, int64_t *values)
{
    // An exact profile has such rows: with HEAP_PROFILE_MMAP, unmapping part of a region counts as freeing it.
    if (file->is_sampled && usage.objects == 0 && usage.bytes != 0)
        return tp_error_new(TP_ERR_MALFORMED, "the row has bytes but no objects");
    if (file->is_sampled)
        TP_TRY(tp_unsample_heap(&usage, reader->into->profile->period));
    values[0] = usage.objects;
    values[1] = usage.bytes;
    return NULL;
}

static void add_usage(tp_heap_usage *sum, tp_heap_usage more)
{
    *sum = (tp_heap_usage){tp_add_saturating(sum->objects, more.objects), tp_add_saturating(sum->bytes, more.bytes)};
}

static tp_error *add_row(tp_legacy *reader, heap_file *file, tp_heap_counters row)
{
    int64_t values[4];
    unsigned in_use_column = file->has_allocated ? 2 : 0;
    if (file->has_allocated) {
        row.allocated.bytes = tp_unwrap_counter(reader, row.allocated.bytes, 1);
        row.allocated.objects = unwrap_objects(reader, row.allocated, 0);
        TP_TRY(take_usage(reader, file, row.allocated, values));
        add_usage(&file->sum.allocated, row.allocated);
    }
    if (has_wrapped(row.in_use.objects, row.in_use.bytes))
        row.in_use.objects = unwrap_objects(reader, row.in_use, in_use_column);
    if (has_wrapped(row.in_use.bytes, row.in_use.objects))
        row.in_use.bytes = tp_unwrap_counter(reader, row.in_use.bytes, in_use_column + 1);
    TP_TRY(take_usage(reader, file, row.in_use, values + in_use_column));
    add_usage(&file->sum.in_use, row.in_use);

    uint32_t labels;
    bool sized_by_in_use = row.in_use.objects != 0 || !file->has_allocated;
    TP_TRY(tp_object_size_label(reader->into, sized_by_in_use ? row.in_use : row.allocated, &labels));
    return tp_legacy_add_sample(reader, TP_STACK_RETURNS, values, labels);
}

static tp_error *read_row(tp_legacy *reader, heap_file *file)
{
    tp_str text = reader->lines.line;
    tp_heap_counters row;
    bool valid = eat_row_counters(&text, &row);
    if (valid)
        TP_TRY(tp_legacy_parse_addresses(reader, text, &valid));
    if (!valid)
        return tp_legacy_bad_row(reader, "a row \"OBJECTS: BYTES [OBJECTS: BYTES] @ ADDRESSES\"");
    return tp_lines_locate(&reader->lines, add_row(reader, file, row));
}

static tp_error *check_totals(tp_legacy *reader, const heap_file *file)
{
    const tp_heap_counters *sum = &file->sum, *total = &file->total;
    TP_TRY(tp_legacy_check_total(reader, "bytes in use", sum->in_use.bytes, total->in_use.bytes));
    TP_TRY(tp_legacy_check_total(reader, "objects in use", sum->in_use.objects, total->in_use.objects));
    if (!file->has_allocated || reader->has_wrapped)
        return NULL;
    return tp_legacy_check_total(reader, "allocated bytes", sum->allocated.bytes, total->allocated.bytes);
}

static tp_error *read_heap(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    TP_AUTO_LEGACY reader = tp_legacy_at_header(reading, input, into);
    heap_file file = {0};
    TP_TRY(read_header(&reader, &file));
    TP_TRY(describe(&file, into));
    while (tp_legacy_next_line(&reader) && !tp_legacy_rows_ended(&reader))
        TP_TRY(read_row(&reader, &file));
    TP_TRY(check_totals(&reader, &file));
    // The totals cannot show a cut within the last row's stack.
    if (reader.lines.unended && !file.may_lack_map)
        TP_TRY(tp_legacy_expect_map(&reader));
    TP_TRY(tp_legacy_finish(&reader));
    return tp_note_heap_dump_state(reading, file.total.allocated.bytes, into);
}

static tp_match sniff_heap(tp_bytes input)
{
    return tp_legacy_header_of_input(input) == TP_LEGACY_HEAP ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_legacy_heap = {.name = "heap", .is_text = true, .sniff = sniff_heap, .read = read_heap};
