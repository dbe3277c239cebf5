// SPDX-License-Identifier: Apache-2.0
// firefox.c - reads the Firefox Profiler's formats: the processed one, which samply writes too, and Gecko's.
// It first notes where each thread's tables stand, since the members that explain them may follow, and then counts
// the samples thread by thread.
#include <inttypes.h>

#include "base/sort.h"
#include "formats/firefox/stacks.h"
#include "formats/json/measures.h"
#include "formats/json/threads.h"

enum { OLDEST_PROCESSED = 18, NEWEST_PROCESSED = 70, OLDEST_GECKO = 5, NEWEST_GECKO = 36 };
enum { FIRST_WITHOUT_RETURN_ADDRESSES = 38, FIRST_WITH_SHARED_STRINGS = 56, FIRST_WITH_SHARED_TABLES = 60 };
enum { SAMPLE_STACK, SAMPLE_TIME, SAMPLE_TIME_DELTA, SAMPLE_WEIGHT, SAMPLE_CPU };

typedef struct {
    int64_t gecko_version, processed_version;
    bool is_processed, is_macos;
    int64_t start_nanos; // on the wall clock; all other times count from it
    int64_t interval_nanos, profiling_start, profiling_end;
    tp_str time_unit, cpu_unit;
} meta;

typedef struct {
    tp_json_thread names;
    tp_table samples;
    tp_stack_tables tables;
    int64_t start_nanos; // of its process
    tp_measure measure;
} sampled_thread;

typedef struct {
    tp_builder *into;
    tp_json_reader document;
    meta meta;
    tp_stack_tables shared;
    TP_VEC(sampled_thread) threads;
    tp_json_frames frames;
    tp_libraries libraries;
    tp_firefox_stacks stacks;
    tp_measures measures;
    uint32_t cpu_column; // or TP_NONE
} firefox_reader;

static void free_reader(firefox_reader *self)
{
    tp_vec_free(&self->threads);
    tp_json_frames_free(&self->frames);
    tp_libraries_free(&self->libraries);
    tp_firefox_stacks_free(&self->stacks);
}

static void read_units(tp_json_reader *json, meta *out)
{
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        tp_str unit = tp_json_read_string(json);
        out->time_unit = tp_str_is(key, "time") ? unit : out->time_unit;
        out->cpu_unit = tp_str_is(key, "threadCPUDelta") ? unit : out->cpu_unit;
    }
}

static void read_meta(tp_json_reader *json, meta *out)
{
    static const char *const macos[] = {"Macintosh", "macOS", NULL};
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "version"))
            tp_json_read_scaled(json, 0, &out->gecko_version);
        else if (tp_str_is(key, "preprocessedProfileVersion"))
            out->is_processed = tp_json_read_scaled(json, 0, &out->processed_version);
        else if (tp_str_is(key, "startTime"))
            tp_document_read_time(json, TP_MILLISECONDS, &out->start_nanos);
        else if (tp_str_is(key, "interval"))
            tp_document_read_time(json, TP_MILLISECONDS, &out->interval_nanos);
        else if (tp_str_is(key, "profilingStartTime"))
            tp_document_read_time(json, TP_MILLISECONDS, &out->profiling_start);
        else if (tp_str_is(key, "profilingEndTime"))
            tp_document_read_time(json, TP_MILLISECONDS, &out->profiling_end);
        else if (tp_str_is(key, "sampleUnits"))
            read_units(json, out);
        else if (tp_str_is(key, "oscpu") || tp_str_is(key, "platform"))
            out->is_macos |= tp_str_starts_with_any(tp_json_read_string(json), macos);
        else
            tp_json_skip(json);
    }
}

static tp_error *note_thread(firefox_reader *self, tp_json_reader *json)
{
    static const char *const columns[] = {"stack", "time", "timeDeltas", "weight", "threadCPUDelta", NULL};
    sampled_thread thread = {0};
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);) {
        if (tp_str_is(key, "name"))
            thread.names.name = tp_json_read_string(json);
        else if (tp_str_is(key, "processName"))
            thread.names.process_name = tp_json_read_string(json);
        else if (tp_str_is(key, "pid"))
            thread.names.pid = tp_json_read_id(json);
        else if (tp_str_is(key, "tid"))
            thread.names.tid = tp_json_read_id(json);
        else if (tp_str_is(key, "samples"))
            tp_table_note(&thread.samples, json, columns);
        else if (!tp_stack_tables_note(&thread.tables, json, key))
            tp_json_defer(json);
    }
    tp_table_rows rows;
    tp_table_open(&rows, json, &thread.samples);
    if (!tp_table_next(&rows))
        return tp_table_locate(&rows, NULL);
    tp_str type = thread.samples.weight_type;
    thread.measure = tp_str_is(type, "tracing-ms") ? TP_MEASURE_TIME
                     : tp_str_is(type, "bytes")    ? TP_MEASURE_SPACE
                                                   : TP_MEASURE_COUNT;
    return tp_vec_push(&self->threads, thread) ? NULL : tp_error_nomem();
}

static void note_shared(firefox_reader *self, tp_json_reader *json)
{
    tp_str key;
    for (bool is_object = tp_json_enter(json, '{'); is_object && tp_json_next_member(json, &key);)
        if (!tp_stack_tables_note(&self->shared, json, key))
            tp_json_defer(json);
}

// Consumes the document, or in Gecko's format one of its "processes", which are documents of their own. Notes where
// a list of further processes stands.
static tp_error *note_process(firefox_reader *self, tp_json_reader *json, meta *own, tp_u64_vec *process_lists)
{
    size_t first_thread = self->threads.count, libraries = 0;
    for (size_t depth = tp_json_enter(json, '{'); depth;) {
        tp_str key;
        if (!tp_json_next_member(json, &key))
            depth--;
        else if (depth == 1 && tp_str_is(key, "profile")) // as Firefox's former developer tools saved it
            depth += tp_json_enter(json, '{');
        else if (tp_str_is(key, "meta"))
            read_meta(json, own);
        else if (tp_str_is(key, "libs"))
            libraries = tp_json_defer(json).at;
        else if (tp_str_is(key, "shared"))
            note_shared(self, json);
        else if (tp_str_is(key, "processes"))
            TP_TRY_ALLOC(tp_vec_push(process_lists, tp_json_defer(json).at));
        else if (!tp_str_is(key, "threads"))
            tp_json_defer(json);
        else if (tp_json_enter(json, '['))
            while (tp_json_next_item(json))
                TP_TRY(note_thread(self, json));
    }
    for (size_t i = first_thread; i < self->threads.count; i++) {
        sampled_thread *thread = &self->threads.items[i];
        thread->start_nanos = own->start_nanos;
        thread->tables.libraries = libraries ? libraries : thread->tables.libraries;
    }
    return NULL;
}

static tp_error *check_version(const meta *of)
{
    int64_t version = of->is_processed ? of->processed_version : of->gecko_version;
    if (!of->is_processed && !version)
        return tp_error_new(TP_ERR_MALFORMED,
                            "this is no profile of the Firefox Profiler: it has no \"meta\" with a version");
    int oldest = of->is_processed ? OLDEST_PROCESSED : OLDEST_GECKO;
    int newest = of->is_processed ? NEWEST_PROCESSED : NEWEST_GECKO;
    if (version >= oldest && version <= newest)
        return NULL;
    return tp_error_new(TP_ERR_UNSUPPORTED,
                        "this is version %" PRId64 " of the Firefox Profiler's %s format, and trueprof reads versions "
                        "%d to %d: %s",
                        version, of->is_processed ? "processed" : "Gecko", oldest, newest,
                        version < oldest ? "open it in the Firefox Profiler and save it again"
                                         : "its tables may have moved, so it needs a newer trueprof");
}

static tp_error *note_threads(firefox_reader *self, const tp_read_context *reader)
{
    TP_AUTO_FREE tp_u64_vec lists = {0};
    TP_TRY(tp_json_locate(&self->document, note_process(self, &self->document, &self->meta, &lists)));
    TP_TRY(tp_document_close(reader, &self->document));
    TP_TRY(check_version(&self->meta));
    for (size_t i = 0; i < lists.count && !self->meta.is_processed; i++) {
        tp_json_reader json = tp_document_list_at(&self->document, lists.items[i]);
        while (tp_json_next_item(&json))
            TP_TRY(tp_json_locate(&json, note_process(self, &json, &(meta){0}, &lists)));
        TP_TRY(tp_json_reader_check(&json));
    }
    return NULL;
}

// False for Windows' "variable CPU cycles".
static bool find_cpu_decimals(tp_str unit, unsigned *decimals)
{
    static const char *const microseconds[] = {"\xc2\xb5s", "\\u00b5s", "\\u00B5s", "us", NULL};
    *decimals = tp_str_is(unit, "ns") ? 0 : TP_MICROSECONDS;
    return tp_str_is(unit, "ns") || tp_str_is_any(unit, microseconds);
}

static tp_error *add_sample_types(firefox_reader *self)
{
    tp_profile *profile = self->into->profile;
    bool has_cpu = false;
    for (size_t i = 0; i < self->threads.count; i++) {
        self->measures.is_used[self->threads.items[i].measure] = true;
        has_cpu |= self->threads.items[i].samples.columns[SAMPLE_CPU] != 0;
    }
    self->measures.shown = self->threads.count ? self->threads.items[0].measure : TP_MEASURE_COUNT;
    TP_TRY(tp_measures_add_types(&self->measures, self->into));
    if (self->measures.shown == TP_MEASURE_COUNT && self->meta.interval_nanos > 0) {
        profile->period = self->meta.interval_nanos;
        TP_TRY(tp_builder_value_type(self->into, "wall", "nanoseconds", &profile->period_type));
    }
    self->cpu_column = TP_NONE;
    if (!has_cpu || !find_cpu_decimals(self->meta.cpu_unit, &(unsigned){0}))
        return NULL;
    self->cpu_column = (uint32_t)profile->sample_types.count;
    return tp_builder_add_sample_type(self->into, "cpu", "nanoseconds");
}

// The kinds of event of one thread. A sample's CPU time is an event beside that of its weight.
enum { RUNNING_KIND, IDLE_KIND, CPU_KIND, KINDS };

typedef struct {
    tp_labelled_thread thread;
    uint32_t column;
    uint32_t kinds[KINDS]; // TP_NONE until they are needed
    tp_measure measure;
    bool has_times;
    int64_t start_nanos, now_nanos;
} thread_counter;

typedef struct {
    int64_t time_nanos, weight, cpu_nanos;
    uint32_t stack, sample;
} sample_row;

static tp_error *add_value(firefox_reader *self, thread_counter *counter, int which, const sample_row *row)
{
    tp_profile *profile = self->into->profile;
    uint32_t column = which == CPU_KIND ? self->cpu_column : counter->column;
    int64_t value = which == CPU_KIND ? row->cpu_nanos : row->weight;
    int64_t *sum = &profile->values.items[row->sample * profile->sample_types.count + column];
    if (__builtin_add_overflow(*sum, value, sum))
        return tp_error_new(TP_ERR_LIMIT, "the sum of one stack's weights does not fit in 64 bits");
    if (!counter->has_times)
        return NULL;
    if (counter->kinds[which] == TP_NONE) {
        tp_event_kind kind = {.value_column = column, .sum_column = TP_NONE, .count_column = TP_NONE};
        kind.activity = which == CPU_KIND || counter->measure == TP_MEASURE_SPACE ? TP_ACTIVITY_OTHER
                        : which == IDLE_KIND                                      ? TP_ACTIVITY_BLOCKED
                                                                                  : TP_ACTIVITY_RUNNING;
        TP_TRY(tp_builder_event_kind(self->into, kind, &counter->kinds[which]));
    }
    tp_event event = {.time_nanos = row->time_nanos,
                      .value = value,
                      .sample = row->sample,
                      .thread = counter->thread.index,
                      .kind = counter->kinds[which]};
    return tp_builder_add_event(self->into, event);
}

static tp_error *parse_row(const firefox_reader *self, thread_counter *counter, const tp_table_rows *rows,
                           sample_row *row)
{
    bool is_delta = !rows->table->columns[SAMPLE_TIME];
    int64_t time = rows->cells[is_delta ? SAMPLE_TIME_DELTA : SAMPLE_TIME];
    counter->now_nanos = is_delta ? counter->now_nanos : counter->start_nanos;
    if (counter->has_times && (time == TP_NO_CELL || !tp_document_add_time(&counter->now_nanos, time)))
        return tp_error_new(TP_ERR_MALFORMED, "a sample's time is missing, no number, or out of range");
    *row = (sample_row){
        .time_nanos = counter->now_nanos,
        .weight = rows->table->columns[SAMPLE_WEIGHT] ? rows->cells[SAMPLE_WEIGHT] : 1,
        .cpu_nanos = self->cpu_column == TP_NONE ? TP_NO_CELL : rows->cells[SAMPLE_CPU],
        .stack = tp_table_index(rows, SAMPLE_STACK),
    };
    if (row->weight == TP_NO_CELL)
        return tp_error_new(TP_ERR_MALFORMED, "a sample's weight is missing, no number, or out of range");
    return NULL;
}

// Takes a batch of rows through each step together, so that their cache misses overlap. Without the prefetching, 2
// million samples take 12% longer. A sample without a stack is left out, as the Firefox Profiler's call tree leaves it
// out.
static tp_error *count_samples(firefox_reader *self, thread_counter *counter, tp_table_rows *rows)
{
    const tp_profile *profile = self->into->profile;
    sample_row batch[32] = {{0}};
    for (size_t count = TP_COUNT_OF(batch); count == TP_COUNT_OF(batch);) {
        for (count = 0; count < TP_COUNT_OF(batch) && tp_table_next(rows); count += batch[count].stack != TP_NONE) {
            TP_TRY(parse_row(self, counter, rows, &batch[count]));
            if (batch[count].stack < self->stacks.stacks.count)
                __builtin_prefetch(&self->stacks.stacks.items[batch[count].stack]);
        }
        for (sample_row *row = batch; row < batch + count; row++) {
            TP_TRY(tp_firefox_stacks_sample(&self->stacks, row->stack, counter->thread.label_set, &row->sample));
            __builtin_prefetch(tp_sample_values(profile, row->sample));
        }
        for (const sample_row *row = batch; row < batch + count; row++) {
            TP_TRY(add_value(self, counter, row->cpu_nanos == 0 ? IDLE_KIND : RUNNING_KIND, row));
            if (row->cpu_nanos > 0)
                TP_TRY(add_value(self, counter, CPU_KIND, row));
        }
    }
    return NULL;
}

static tp_stack_tables tables_of(const firefox_reader *self, const sampled_thread *thread)
{
    int64_t version = self->meta.processed_version;
    tp_stack_tables tables = version >= FIRST_WITH_SHARED_TABLES ? self->shared : thread->tables;
    tables.libraries = thread->tables.libraries;
    tables.sources = self->shared.sources;
    if (version >= FIRST_WITH_SHARED_STRINGS)
        tables.strings = self->shared.strings;
    return tables;
}

static tp_error *count_thread(firefox_reader *self, const sampled_thread *thread)
{
    const size_t *columns = thread->samples.columns;
    thread_counter counter = {
        .column = self->measures.columns[thread->measure],
        .kinds = {TP_NONE, TP_NONE, TP_NONE},
        .measure = thread->measure,
        // A profile of a file's size has offsets for times.
        .has_times = (columns[SAMPLE_TIME] || columns[SAMPLE_TIME_DELTA]) && !tp_str_is(self->meta.time_unit, "bytes"),
        .start_nanos = thread->start_nanos,
        .now_nanos = thread->start_nanos,
    };
    tp_stack_tables tables = tables_of(self, thread);
    TP_TRY(tp_firefox_stacks_read(&self->stacks, &tables));
    TP_TRY(tp_json_add_thread(&self->frames, thread->names, &counter.thread));
    tp_table_rows rows;
    tp_table_open(&rows, &self->document, &thread->samples);
    rows.decimals[SAMPLE_TIME] = rows.decimals[SAMPLE_TIME_DELTA] = TP_MILLISECONDS;
    rows.decimals[SAMPLE_WEIGHT] = thread->measure == TP_MEASURE_TIME ? TP_MILLISECONDS : 0;
    find_cpu_decimals(self->meta.cpu_unit, &rows.decimals[SAMPLE_CPU]);
    return tp_table_locate(&rows, count_samples(self, &counter, &rows));
}

static tp_error *state_times(firefox_reader *self)
{
    tp_profile *profile = self->into->profile;
    tp_input *input = tp_builder_input(self->into);
    if (!input->has_times)
        return NULL;
    profile->duration_nanos = input->last_event_nanos - input->first_event_nanos;
    if (self->meta.profiling_end > self->meta.profiling_start)
        profile->duration_nanos = self->meta.profiling_end - self->meta.profiling_start;
    if (self->meta.start_nanos <= 0)
        return NULL;
    profile->time_nanos = input->first_event_nanos;
    return tp_builder_string(self->into, TP_STR(TP_WALL_CLOCK), &input->clock);
}

static tp_error *read_firefox(const tp_read_context *reader, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(free_reader)
    firefox_reader self = {.into = into, .document = tp_document_open(reader, input), .frames.builder = into};
    TP_TRY(note_threads(&self, reader));
    self.libraries = (tp_libraries){.frames = &self.frames, .is_macos = self.meta.is_macos};
    self.stacks = (tp_firefox_stacks){
        .document = &self.document,
        .libraries = &self.libraries,
        .is_gecko = !self.meta.is_processed,
        .has_return_addresses = self.meta.processed_version < FIRST_WITHOUT_RETURN_ADDRESSES,
    };
    TP_TRY(add_sample_types(&self));
    for (size_t i = 0; i < self.threads.count; i++)
        TP_TRY(count_thread(&self, &self.threads.items[i]));
    TP_TRY(state_times(&self));
    return tp_name_anonymous_functions(into->profile);
}

static tp_match sniff(tp_bytes input)
{
    return tp_document_sniff(input, TP_DOCUMENT_FIREFOX);
}

const tp_format tp_format_firefox = {.name = "firefox", .is_text = true, .sniff = sniff, .read = read_firefox};
