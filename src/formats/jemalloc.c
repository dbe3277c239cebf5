// SPDX-License-Identifier: Apache-2.0
// jemalloc.c - reads jemalloc's heap_v2 dumps.
#include <math.h>

#include "base/path.h"
#include "binaries/locate.h"
#include "formats/drop_frames.h"
#include "formats/legacy/counters.h"
#include "formats/process_state.h"

typedef struct {
    tp_heap_counters total; // of the header
    bool has_allocated;     // prof_accum was on
    bool awaits_counters;   // reader->addresses holds a stack that is not yet a sample
    int64_t sampled_bytes, estimated_bytes;
} jemalloc_file;

// "t*: COUNTERS" is the sum of the "tN: COUNTERS [NAME]" lines after it.
static bool parse_sum(tp_str line, tp_heap_counters *counters)
{
    return tp_str_eat(&line, "t*:") && tp_eat_heap_counters(&line, counters);
}

static bool is_thread_line(tp_str line)
{
    uint64_t thread;
    tp_heap_counters counters;
    return tp_str_eat(&line, "t") && tp_str_eat_uint(&line, 10, &thread) && tp_str_eat(&line, ":") &&
           tp_eat_heap_counters(&line, &counters);
}

static tp_error *read_header(tp_legacy *reader, jemalloc_file *file)
{
    tp_builder *into = reader->into;
    tp_str text = reader->lines.line;
    if (!tp_str_eat(&text, "heap_v2/") || !tp_eat_counter(&text, &into->profile->period) || into->profile->period < 0)
        return tp_lines_unexpected(&reader->lines, "\"heap_v2/SAMPLING_RATE\"");
    if (!tp_legacy_next_line(reader) || !parse_sum(reader->lines.line, &file->total))
        return tp_lines_unexpected(&reader->lines, "the totals, \"t*: OBJECTS: BYTES [OBJECTS: BYTES]\"");
    file->has_allocated = file->total.allocated.objects != 0 || file->total.allocated.bytes != 0;
    if (file->has_allocated)
        TP_TRY(tp_add_heap_types(into, "alloc_"));
    TP_TRY(tp_add_heap_types(into, "inuse_"));
    TP_TRY(tp_builder_string(into, TP_STR("inuse_space"), &into->profile->default_sample_type));
    TP_TRY(tp_builder_value_type(into, "space", "bytes", &into->profile->period_type));
    return tp_set_drop_frames(into, TP_DROP_JEMALLOC);
}

// jeprof sums the estimates as fractions, so rounding comes closer to it than truncating.
static tp_error *estimate(tp_legacy *reader, tp_heap_usage *usage, unsigned column, int64_t *values)
{
    usage->objects = tp_unwrap_counter(reader, usage->objects, column);
    usage->bytes = tp_unwrap_counter(reader, usage->bytes, column + 1);
    double weight = tp_heap_sample_weight(*usage, reader->into->profile->period);
    TP_TRY(tp_truncate_counter(round((double)usage->objects * weight), &values[column]));
    return tp_truncate_counter(round((double)usage->bytes * weight), &values[column + 1]);
}

static tp_error *add_stack(tp_legacy *reader, jemalloc_file *file, tp_heap_counters row)
{
    int64_t values[4];
    unsigned in_use_column = file->has_allocated ? 2 : 0;
    if (file->has_allocated)
        TP_TRY(estimate(reader, &row.allocated, 0, values));
    TP_TRY(estimate(reader, &row.in_use, in_use_column, values));
    file->sampled_bytes = tp_add_saturating(file->sampled_bytes, row.in_use.bytes);
    file->estimated_bytes = tp_add_saturating(file->estimated_bytes, values[in_use_column + 1]);
    uint32_t labels;
    TP_TRY(tp_object_size_label(reader->into, row.in_use.objects ? row.in_use : row.allocated, &labels));
    return tp_legacy_add_sample(reader, TP_STACK_RETURNS, values, labels);
}

static tp_error *read_line(tp_legacy *reader, jemalloc_file *file)
{
    tp_str text = reader->lines.line;
    if (is_thread_line(text))
        return NULL;
    if (file->awaits_counters) {
        tp_heap_counters row;
        if (!parse_sum(text, &row))
            return tp_legacy_bad_row(reader, "\"t*: OBJECTS: BYTES [OBJECTS: BYTES]\"");
        file->awaits_counters = false;
        return tp_lines_locate(&reader->lines, add_stack(reader, file, row));
    }
    if (tp_str_eat(&text, "@"))
        TP_TRY(tp_legacy_parse_addresses(reader, text, &file->awaits_counters));
    return file->awaits_counters ? NULL : tp_legacy_bad_row(reader, "a stack, \"@ ADDRESSES\"");
}

// Since 5.3, jemalloc writes each sum so that un-sampling it gives its own estimate. The rows then
// add up to the header only after un-sampling, and only roughly.
static tp_error *check_whole(tp_legacy *reader, const jemalloc_file *file)
{
    const double tolerance = 0.9;
    tp_heap_usage total = file->total.in_use;
    double estimated_total = (double)total.bytes * tp_heap_sample_weight(total, reader->into->profile->period);
    if (!reader->has_wrapped && (double)file->estimated_bytes < tolerance * estimated_total)
        TP_TRY(tp_legacy_check_total(reader, "bytes in use", file->sampled_bytes, total.bytes));
    return tp_legacy_expect_map(reader);
}

// A shared jemalloc is usually stripped, so its frames are told by their file. drop_frames covers a static one.
static void drop_library_frames(tp_profile *profile)
{
    for (size_t i = 0; i < profile->samples.count; i++)
        for (tp_sample *sample = &profile->samples.items[i]; sample->depth; sample->first_frame++, sample->depth--) {
            uint32_t region = profile->locations.items[*tp_sample_stack(profile, sample)].origin.region;
            tp_string_id path = region == TP_NONE ? 0 : profile->regions.items[region].path;
            if (!tp_str_starts_with(tp_path_base(tp_profile_string(profile, path)), "libjemalloc"))
                break;
        }
}

// Every stack starts inside the allocator, so the first one shows its file. *object is NULL if that is not found.
static tp_error *find_allocator(const tp_read_context *reading, tp_profile *profile, const tp_object **object)
{
    *object = NULL;
    if (!reading->binaries || profile->locations.count == 0)
        return NULL;
    TP_AUTO_TRANSLATOR *translator = NULL;
    tp_search search = {
        .binary = reading->binary, .folder = reading->folder, .profile_path = reading->folder ? reading->name : NULL};
    tp_origin leaf = profile->locations.items[0].origin;
    tp_placement placement;
    TP_TRY(tp_locate_early(reading->binaries, reading->context, &search, profile, &translator));
    TP_TRY(tp_translate(translator, leaf.region, leaf.address, &placement));
    if (placement.binary)
        *object = tp_binaries_get(reading->binaries, placement.binary)->object;
    return NULL;
}

// --with-jemalloc-prefix renames the variable malloc_message along with the entry points. A program's own wrappers,
// such as xmalloc, come with no such variable.
static tp_error *drop_prefixed_entries(const tp_read_context *reading, tp_builder *into)
{
    static const char identifier[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    const tp_object *object;
    TP_TRY(find_allocator(reading, into->profile, &object));
    if (!object)
        return NULL;
    const tp_symbols *symbols;
    TP_AUTO_FREE tp_symbol_vec all = {0};
    TP_TRY(tp_object_symbols(reading->context, object, TP_SYMBOLS_EXACT, &symbols));
    TP_TRY(tp_symbols_list(symbols, 0, UINT64_MAX, &all));
    for (size_t i = 0; i < all.count; i++) {
        tp_str prefix = all.items[i].code ? TP_STR("") : tp_str_of(all.items[i].name);
        if (tp_str_eat_suffix(&prefix, "malloc_message") && tp_consists_of(prefix, identifier))
            return tp_drop_jemalloc_entries(into, prefix);
    }
    return NULL;
}

static tp_error *read_jemalloc(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    TP_AUTO_LEGACY reader = tp_legacy_at_header(reading, input, into);
    jemalloc_file file = {0};
    TP_TRY(read_header(&reader, &file));
    while (tp_legacy_next_line(&reader) && !tp_legacy_rows_ended(&reader))
        TP_TRY(read_line(&reader, &file));
    TP_TRY(check_whole(&reader, &file));
    TP_TRY(tp_legacy_finish(&reader));
    TP_TRY(tp_note_heap_dump_state(reading, file.total.allocated.bytes, into));
    drop_library_frames(into->profile);
    return drop_prefixed_entries(reading, into);
}

static tp_match sniff_jemalloc(tp_bytes input)
{
    return tp_legacy_header_of_input(input) == TP_LEGACY_JEMALLOC ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_jemalloc = {
    .name = "jemalloc", .is_text = true, .sniff = sniff_jemalloc, .read = read_jemalloc};
