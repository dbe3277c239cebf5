// SPDX-License-Identifier: Apache-2.0
// cpu.c - reads the binary CPU profile of gperftools, early Go and the Java agent.
#include <inttypes.h>

#include "base/path.h"
#include "formats/drop_frames.h"
#include "formats/legacy/java.h"
#include "formats/legacy/memory_map.h"

enum { MAX_HANDLER_FRAMES = 2, RECORDS_PER_EXCEPTION = 32, USUAL_TICK_RATE = 250, MICROS_PER_SECOND = 1000000 };

typedef struct {
    uint64_t count, depth;
    tp_cursor addresses;
} cpu_record;

typedef struct {
    tp_cpu_header header;
    tp_bytes input, trailer; // the memory map, or Java's names
    size_t record_count;
    uint64_t handler_frames[MAX_HANDLER_FRAMES + 1]; // the trampoline may follow those that are removed
    size_t handler_count;
} cpu_file;

// False at the terminator, and at a record that is cut short, which fails the cursor.
static bool next_record(tp_cursor *records, unsigned word_size, cpu_record *record)
{
    record->count = tp_cursor_uint(records, word_size);
    record->depth = tp_cursor_uint(records, word_size);
    if (record->depth > tp_cursor_left(records) / word_size)
        tp_cursor_fail(records);
    if (records->failed)
        return false;
    record->addresses = tp_cursor_take(records, record->depth * word_size);
    tp_cursor first = record->addresses;
    return record->count != 0 || record->depth != 1 || tp_cursor_uint(&first, word_size) != 0;
}

static tp_error *measure(cpu_file *file)
{
    tp_cursor records = file->header.records;
    tp_bytes rest = tp_cursor_rest(&records);
    tp_cpu_header second;
    for (cpu_record record; next_record(&records, file->header.word_size, &record); rest = tp_cursor_rest(&records)) {
        if (record.count == 0 && tp_cpu_header_parse(rest, &second) && second.period_micros)
            return tp_error_new(TP_ERR_MALFORMED,
                                "offset %zu: a second profile starts here: an unfinished CPU profile and another were "
                                "joined (concatenated) into one file; give each process its own file",
                                file->input.size - rest.size);
        file->record_count++;
    }
    if (records.failed)
        return tp_error_new(TP_ERR_MALFORMED,
                            "offset %zu: the CPU profile is cut short (truncated): it has no end marker after %zu "
                            "records; let the program call ProfilerStop or exit normally",
                            file->input.size - rest.size, file->record_count);
    file->trailer = tp_cursor_rest(&records);
    return NULL;
}

// The frame above the leaf once the handler frames that are known so far are gone. Consumes the record up to it.
static bool take_caller(const cpu_file *file, cpu_record *record, uint64_t *caller)
{
    unsigned word_size = file->header.word_size;
    *caller = tp_cursor_uint(&record->addresses, word_size);
    for (size_t i = 0; i < file->handler_count; i++)
        if (*caller == file->handler_frames[i])
            *caller = tp_cursor_uint(&record->addresses, word_size);
    return !record->addresses.failed;
}

static bool peek_caller(const cpu_file *file, cpu_record record, uint64_t *caller)
{
    tp_cursor_skip(&record.addresses, file->header.word_size);
    return take_caller(file, &record, caller);
}

// What the memory map tells of a caller. The trampoline that a signal handler returns to is in no file, as in the vDSO,
// or at an aligned address of a shared C library.
typedef struct {
    bool has_files, has_shared_profiler;
    bool is_in_profiler, may_be_trampoline;
} caller_place;

static caller_place place_caller(const cpu_file *file, uint64_t address)
{
    static const char *const profilers[] = {"libprofiler", "libtcmalloc_and_profiler", NULL};
    static const char *const c_libraries[] = {"libc.", "libc-", "libpthread", NULL};
    enum { TRAMPOLINE_ALIGNMENT = 16 };
    caller_place place = {.may_be_trampoline = true};
    for (tp_lines lines = tp_lines_of(file->trailer); tp_lines_next(&lines);) {
        tp_str line = lines.line, name = tp_path_base(line);
        uint64_t start, limit;
        if (!tp_str_contains(line, "/") || !tp_str_eat_uint(&line, 16, &start) || !tp_str_eat(&line, "-") ||
            !tp_str_eat_uint(&line, 16, &limit))
            continue;
        bool is_profiler = tp_str_starts_with_any(name, profilers);
        bool is_c_library = tp_str_starts_with_any(name, c_libraries);
        place.has_files = true;
        place.has_shared_profiler |= is_profiler;
        if (start <= address && address < limit) {
            place.is_in_profiler = is_profiler;
            place.may_be_trampoline = is_c_library && address % TRAMPOLINE_ALIGNMENT == 0;
        }
    }
    return place;
}

static bool is_nearly_all(const cpu_file *file, size_t records)
{
    return records && records >= file->record_count - file->record_count / RECORDS_PER_EXCEPTION;
}

// pprof: a caller that nearly all records share is taken for a frame of the signal handler.
static bool find_shared_caller(const cpu_file *file, uint64_t *frame)
{
    unsigned word_size = file->header.word_size;
    cpu_record record;
    uint64_t caller;
    size_t lead = 0, votes = 0;
    for (tp_cursor records = file->header.records; next_record(&records, word_size, &record);) {
        if (!peek_caller(file, record, &caller))
            continue;
        if (lead == 0)
            *frame = caller; // a majority vote: only the candidate that survives can have most records
        lead = caller == *frame ? lead + 1 : lead - 1;
    }
    for (tp_cursor records = file->header.records; lead && next_record(&records, word_size, &record);)
        votes += peek_caller(file, record, &caller) && caller == *frame;
    return is_nearly_all(file, votes);
}

// How many of the callers that nearly all records share may be the signal handler's. A shared profiler holds all of
// them but the trampoline. One that is linked in cannot be told from the program, but its frames end at the trampoline.
// Without a map, nothing tells them apart.
static size_t count_handler_frames(const cpu_file *file)
{
    for (size_t i = 0; i < file->handler_count; i++) {
        caller_place place = place_caller(file, file->handler_frames[i]);
        if (!place.has_files)
            return file->handler_count;
        if (place.has_shared_profiler && !place.is_in_profiler && !place.may_be_trampoline)
            return i;
        if (i + 1 == file->handler_count && place.has_shared_profiler)
            return file->handler_count;
        if (!place.has_shared_profiler && place.may_be_trampoline)
            return i + 1;
    }
    return 0;
}

// An unwinder that starts in the signal handler comes upon the leaf again, right after the trampoline.
static bool leaf_follows_handler_frames(const cpu_file *file)
{
    size_t votes = 0;
    cpu_record record;
    for (tp_cursor records = file->header.records; next_record(&records, file->header.word_size, &record);) {
        uint64_t leaf = tp_cursor_uint(&record.addresses, file->header.word_size), caller;
        votes += take_caller(file, &record, &caller) && caller == leaf;
    }
    return is_nearly_all(file, votes);
}

static void find_handler_frames(cpu_file *file)
{
    for (uint64_t frame = 0;
         file->handler_count < TP_COUNT_OF(file->handler_frames) && find_shared_caller(file, &frame);) {
        file->handler_frames[file->handler_count++] = frame;
        if (file->handler_count <= MAX_HANDLER_FRAMES && leaf_follows_handler_frames(file))
            return;
    }
    size_t count = count_handler_frames(file);
    file->handler_count = TP_MIN(count, (size_t)MAX_HANDLER_FRAMES);
}

static tp_error *add_record(tp_legacy *reader, const cpu_file *file, cpu_record record)
{
    int64_t values[2] = {(int64_t)record.count};
    if (values[0] < 0 || __builtin_mul_overflow(values[0], reader->into->profile->period, &values[1]))
        return tp_error_new(TP_ERR_MALFORMED, "the record's CPU time overflows 64 bits");
    tp_u64_vec *addresses = &reader->addresses;
    addresses->count = 0;
    TP_TRY(TP_CHECK_LIMIT(reader->reading->context, stack_depth, record.depth));
    TP_TRY_ALLOC(tp_vec_reserve(addresses, record.depth));
    uint64_t caller;
    if (record.depth)
        addresses->items[addresses->count++] = tp_cursor_uint(&record.addresses, file->header.word_size);
    if (take_caller(file, &record, &caller))
        addresses->items[addresses->count++] = caller;
    while (tp_cursor_left(&record.addresses))
        addresses->items[addresses->count++] = tp_cursor_uint(&record.addresses, file->header.word_size);
    return tp_legacy_add_sample(reader, file->header.is_java ? TP_STACK_IDS : TP_STACK_LEAF_RUNNING, values, TP_NONE);
}

static tp_error *describe(const cpu_file *file, tp_builder *into)
{
    if (file->header.period_micros == 0)
        return tp_error_new(TP_ERR_MALFORMED, "the sampling period in the header is 0");
    if (__builtin_mul_overflow(file->header.period_micros, 1000, &into->profile->period))
        return tp_error_new(TP_ERR_MALFORMED, "the sampling period in the header overflows 64 bits");
    TP_TRY(tp_builder_value_type(into, "cpu", "nanoseconds", &into->profile->period_type));
    TP_TRY(tp_builder_add_sample_type(into, "samples", "count"));
    TP_TRY(tp_builder_add_sample_type(into, "cpu", "nanoseconds"));
    return tp_set_drop_frames(into, TP_DROP_PROFILER);
}

// A timer of CPU time fires at most once in a tick of the kernel, yet each sample counts for the period that was asked
// for. The file tells neither the kernel's rate nor how long the program ran.
static void doubt_frequency(const tp_read_context *reading, uint64_t period_micros)
{
    uint64_t frequency = MICROS_PER_SECOND / period_micros;
    if (frequency > USUAL_TICK_RATE)
        tp_warn(reading->context,
                "%s: the frequency of %" PRIu64
                " Hz is above what many kernels deliver (CONFIG_HZ). With the usual %d, times are %.3g times too low, "
                "though shares hold; record with CPUPROFILE_FREQUENCY=%d",
                reading->name, frequency, USUAL_TICK_RATE, (double)frequency / USUAL_TICK_RATE, USUAL_TICK_RATE);
}

// Every writer ends its last line. What follows that may be padding, or a second profile.
static tp_error *check_trailer(const cpu_file *file)
{
    tp_lines lines = tp_lines_of(file->trailer);
    while (tp_lines_next(&lines)) {
        TP_TRY(tp_error_wrap(tp_refuse_second_profile(&lines), "after the samples"));
        if (lines.unended && lines.line.data[0] != '\0')
            return tp_error_new(TP_ERR_MALFORMED, "offset %zu: the CPU profile is cut short (truncated) within its %s",
                                file->input.size, file->header.is_java ? "table of names" : "memory map");
    }
    return NULL;
}

static tp_error *read_cpu(const tp_read_context *reading, tp_bytes input, tp_builder *into)
{
    cpu_file file = {.input = input};
    if (!tp_cpu_header_parse(input, &file.header))
        return tp_error_new(TP_ERR_MALFORMED, "offset %zu: the CPU profile is cut short (truncated) within its header",
                            input.size);
    TP_TRY(describe(&file, into));
    TP_TRY(measure(&file));
    TP_TRY(check_trailer(&file));
    if (!file.header.is_java)
        find_handler_frames(&file);

    TP_AUTO_LEGACY reader = {.reading = reading, .into = into, .lines = tp_lines_of(file.trailer)};
    cpu_record record;
    for (tp_cursor records = file.header.records; next_record(&records, file.header.word_size, &record);) {
        tp_error *error = add_record(&reader, &file, record);
        if (error)
            return tp_error_wrap(error, "record %zu", into->profile->samples.count + 1);
    }
    if (file.header.is_java) {
        tp_lines_next(&reader.lines);
        return tp_java_read_names(&reader);
    }
    doubt_frequency(reading, file.header.period_micros);
    return tp_memory_map_read(reading, &reader.lines, into);
}

// A file that ends within the header is claimed too, to be refused as cut short.
static tp_match sniff_cpu(tp_bytes input)
{
    tp_cpu_header header;
    for (unsigned layout = 0; layout < 4; layout++) {
        unsigned word_size = layout < 2 ? 4 : 8;
        tp_cursor cursor = tp_cursor_of(input, layout % 2);
        uint64_t first = tp_cursor_uint(&cursor, word_size);
        if (input.size < 5 * (size_t)word_size && first == 0 && tp_cursor_uint(&cursor, word_size) == 3)
            return TP_MATCH_SURE;
    }
    return tp_cpu_header_parse(input, &header) ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_legacy_cpu = {.name = "gperftools_cpu", .sniff = sniff_cpu, .read = read_cpu};
