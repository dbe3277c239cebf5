// SPDX-License-Identifier: Apache-2.0
// perf_data.c - the reader of perf.data: passes each record on, and says what the recording lacks.
#include <inttypes.h>

#include "base/buffer.h"
#include "base/sort.h"
#include "formats/perf/samples.h"
#include "formats/perf/stream.h"

typedef struct {
    const tp_read_context *reader;
    tp_perf_header header;
    tp_perf_tasks tasks;
    tp_perf_locations locations;
    tp_perf_user_stacks user_stacks;
    tp_perf_samples samples;
    uint64_t sample_records, lost_records, lost_samples;
} recording;

static void recording_free(recording *r)
{
    tp_perf_samples_free(&r->samples);
    tp_perf_user_stacks_free(&r->user_stacks);
    tp_perf_locations_free(&r->locations);
    tp_perf_tasks_free(&r->tasks);
    tp_perf_header_free(&r->header);
}

static uint64_t saturating_sum(uint64_t a, uint64_t b)
{
    return a + TP_MIN(b, UINT64_MAX - a);
}

static tp_error *handle(void *target, const tp_perf_record *record)
{
    recording *r = target;
    tp_cursor c = record->body;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        r->sample_records++;
        return tp_perf_samples_add(&r->samples, record);
    case PERF_RECORD_CALLCHAIN_DEFERRED:
        return tp_perf_samples_add_deferred_chain(&r->samples, record);
    case PERF_RECORD_LOST:
        tp_cursor_u64(&c); // the event
        r->lost_records = saturating_sum(r->lost_records, tp_cursor_u64(&c));
        return NULL;
    case PERF_RECORD_LOST_SAMPLES:
        if (!(record->misc & PERF_MISC_LOST_BY_FILTER))
            r->lost_samples = saturating_sum(r->lost_samples, tp_cursor_u64(&c));
        return NULL;
    default:
        return tp_perf_tasks_update(&r->tasks, record);
    }
}

static tp_error *report_losses(const recording *r)
{
    // Where the kernel counts each event's losses, perf ends the file with those counts, and so tells of them twice.
    bool told_twice = r->header.events.all.items[0].read_format & PERF_FORMAT_LOST;
    uint64_t lost =
        told_twice ? TP_MAX(r->lost_records, r->lost_samples) : saturating_sum(r->lost_records, r->lost_samples);
    if (!lost)
        return NULL;
    TP_AUTO_BUFFER text = {0};
    tp_printf(&text, "perf lost %" PRIu64 " of %" PRIu64 " samples", lost, saturating_sum(lost, r->sample_records));
    TP_TRY(tp_buffer_finish(&text));
    tp_warn(r->reader->context, "%s: %.*s; record with a lower rate (-F) or a larger buffer (-m)", r->reader->name,
            TP_STR_ARGS(tp_buffer_str(&text)));
    return tp_builder_add_comment(r->tasks.builder, tp_buffer_str(&text));
}

static tp_error *report_gaps(const recording *r)
{
    const tp_context *context = r->reader->context;
    const char *name = r->reader->name;
    if (r->header.is_unfinished || r->header.is_cut_short)
        TP_TRY(
            tp_warn_or_fail(context, "%s: %s; using the %" PRIu64 " samples that it holds", name,
                            r->header.is_unfinished ? "perf record did not finish the file" : "the file is cut short",
                            r->sample_records));
    if (r->samples.strays)
        TP_TRY(tp_warn_or_fail(context, "%s: left out %" PRIu64 " samples of events that the file does not describe",
                               name, r->samples.strays));
    if (r->header.has_trace)
        TP_TRY(tp_warn_or_fail(
            context, "%s: the processor trace is left out; turn it into samples with perf inject --itrace", name));
    TP_TRY(tp_perf_user_stacks_report(&r->user_stacks));
    return report_losses(r);
}

static tp_error *check_is_profile(const recording *r)
{
    if (r->header.events.all.count == 0)
        return tp_error_new(TP_ERR_MALFORMED, "the recording describes no event; it may be cut short");
    if (r->sample_records == 0 && r->header.is_of_perf_stat)
        return tp_error_new(TP_ERR_UNSUPPORTED, "this is a file of perf stat, which has no samples; use perf record");
    if (r->sample_records == 0 && r->header.has_more_files)
        return tp_error_new(TP_ERR_NOT_FOUND, "the samples of perf record --threads are in data.0, data.1 and so on, "
                                              "which must lie beside this file");
    if (r->sample_records == 0 && (r->header.is_unfinished || r->header.is_cut_short))
        return tp_error_new(TP_ERR_MALFORMED, "%s before its first sample",
                            r->header.is_unfinished ? "perf record stopped writing the file" : "the file is cut short");
    return NULL;
}

static tp_error *read_perf_data(const tp_read_context *reader, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(recording_free) recording r = {.reader = reader};
    r.tasks = (tp_perf_tasks){.builder = into, .header = &r.header, .command = TP_NONE};
    r.locations = (tp_perf_locations){.reader = reader, .tasks = &r.tasks};
    r.user_stacks = (tp_perf_user_stacks){.locations = &r.locations, .unwinder.context = reader->context};
    r.samples = (tp_perf_samples){&r.header.events, &r.tasks, &r.user_stacks, {into, reader->wants_shares}};

    TP_TRY(tp_perf_header_read(&r.header, input));
    TP_TRY(tp_perf_stream_read(reader, input, &r.header, &into->profile->input_size, handle, &r));
    TP_TRY(check_is_profile(&r));
    TP_TRY(tp_perf_samples_finish(&r.samples));
    TP_TRY(tp_perf_locations_finish(&r.locations));
    return report_gaps(&r);
}

static tp_match sniff(tp_bytes input)
{
    return tp_perf_has_magic(input) ? TP_MATCH_SURE : TP_MATCH_NONE;
}

const tp_format tp_format_perf = {.name = "perf", .sniff = sniff, .read = read_perf_data};
