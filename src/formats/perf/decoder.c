// SPDX-License-Identifier: Apache-2.0
// decoder.c - passes each record to the part that it concerns, and says what the recording lacks.
#include "formats/perf/decoder.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/sort.h"
#include "formats/perf/order.h"
#include "formats/perf/samples.h"
#include "formats/perf/unwound_files.h"

struct tp_perf_decoder {
    const tp_read_context *reader;
    tp_perf_header header;
    tp_perf_order order;
    tp_perf_tasks tasks;
    tp_perf_locations locations;
    tp_perf_user_stacks user_stacks;
    tp_perf_samples samples;
    uint64_t sample_records, lost_records, lost_samples;
};

static uint64_t saturating_sum(uint64_t a, uint64_t b)
{
    return a + TP_MIN(b, UINT64_MAX - a);
}

static tp_error *handle(void *target, const tp_perf_record *record)
{
    tp_perf_decoder *d = target;
    tp_cursor c = record->body;
    tp_perf_tally *tally = &d->samples.tally;
    if (record->type != PERF_RECORD_SAMPLE && (tally->start_time || !tp_perf_events_start_late(&d->header.events)))
        tp_perf_tally_note_time(tally, record->time);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        d->sample_records++;
        return tp_perf_samples_add(&d->samples, record);
    case PERF_RECORD_CALLCHAIN_DEFERRED:
        return tp_perf_samples_add_deferred_chain(&d->samples, record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return tp_perf_samples_add_switch(&d->samples, record);
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        TP_TRY(tp_perf_tasks_update(&d->tasks, record));
        return tp_perf_samples_follow_thread(&d->samples, record);
    case PERF_RECORD_LOST:
        tp_cursor_u64(&c); // the event
        d->lost_records = saturating_sum(d->lost_records, tp_cursor_u64(&c));
        return NULL;
    case PERF_RECORD_LOST_SAMPLES:
        if (!(record->misc & PERF_MISC_LOST_BY_FILTER))
            d->lost_samples = saturating_sum(d->lost_samples, tp_cursor_u64(&c));
        return NULL;
    default:
        return tp_perf_tasks_update(&d->tasks, record);
    }
}

static tp_error *report_losses(const tp_perf_decoder *d)
{
    // Where the kernel counts each event's losses, perf ends the file with those counts, and so tells of them twice.
    bool told_twice = d->header.events.all.items[0].read_format & PERF_FORMAT_LOST;
    uint64_t lost =
        told_twice ? TP_MAX(d->lost_records, d->lost_samples) : saturating_sum(d->lost_records, d->lost_samples);
    tp_builder_input(d->tasks.builder)->lost_samples = lost;
    if (!lost)
        return NULL;
    TP_AUTO_BUFFER text = {0};
    tp_printf(&text, "perf lost %" PRIu64 " of %" PRIu64 " samples", lost, saturating_sum(lost, d->sample_records));
    TP_TRY(tp_buffer_finish(&text));
    tp_warn(d->reader->context, "%s: %.*s; record with a lower rate (-F) or a larger buffer (-m)", d->reader->name,
            TP_STR_ARGS(tp_buffer_str(&text)));
    return tp_builder_add_comment(d->tasks.builder, tp_buffer_str(&text));
}

static void report_waits(const tp_perf_decoder *d)
{
    const tp_perf_samples *samples = &d->samples;
    if (samples->shows_switch_counts)
        tp_warn(d->reader->context,
                "%s: this counts switches, not the time spent waiting; for that, record with --switch-events too",
                d->reader->name);
    if (samples->stackless_wait_nanos * 100 > samples->wait_nanos)
        tp_warn(d->reader->context,
                "%s: %.0f%% of the waiting time has no stack; sample every switch, with -e context-switches/period=1/",
                d->reader->name, samples->stackless_wait_nanos * 100 / samples->wait_nanos);
}

static tp_error *report_gaps(const tp_perf_decoder *d)
{
    const tp_context *context = d->reader->context;
    const char *name = d->reader->name;
    tp_builder_input(d->tasks.builder)->is_cut_short = d->header.is_unfinished || d->header.is_cut_short;
    if (d->header.is_unfinished || d->header.is_cut_short)
        TP_TRY(
            tp_warn_or_fail(context, "%s: %s; using the %" PRIu64 " samples that it holds", name,
                            d->header.is_unfinished ? "perf record did not finish the file" : "the file is cut short",
                            d->sample_records));
    if (d->samples.strays)
        TP_TRY(tp_warn_or_fail(context, "%s: left out %" PRIu64 " samples of events that the file does not describe",
                               name, d->samples.strays));
    if (d->header.has_trace)
        TP_TRY(tp_warn_or_fail(
            context, "%s: the processor trace is left out; turn it into samples with perf inject --itrace", name));
    TP_TRY(tp_perf_user_stacks_report(&d->user_stacks));
    report_waits(d);
    return report_losses(d);
}

static tp_error *check_is_profile(const tp_perf_decoder *d)
{
    if (d->header.events.all.count == 0)
        return tp_error_new(TP_ERR_MALFORMED, "the recording describes no event; it may be cut short");
    if (d->sample_records == 0 && d->header.is_of_perf_stat)
        return tp_error_new(TP_ERR_UNSUPPORTED, "this is a file of perf stat, which has no samples; use perf record");
    if (d->sample_records == 0 && d->header.has_more_files)
        return tp_error_new(TP_ERR_NOT_FOUND, "the samples of perf record --threads are in data.0, data.1 and so on, "
                                              "which must lie beside this file");
    if (d->sample_records == 0 && (d->header.is_unfinished || d->header.is_cut_short))
        return tp_error_new(TP_ERR_MALFORMED, "%s before its first sample",
                            d->header.is_unfinished ? "perf record stopped writing the file" : "the file is cut short");
    return NULL;
}

tp_error *tp_perf_decoder_new(const tp_read_context *reader, tp_builder *into, tp_perf_decoder **out)
{
    tp_perf_decoder *d = *out = calloc(1, sizeof *d);
    TP_TRY_ALLOC(d);
    d->reader = d->locations.reader = reader;
    d->order = (tp_perf_order){.context = reader->context, .handler = handle, .target = d};
    d->tasks = (tp_perf_tasks){.builder = into, .header = &d->header, .command = TP_NONE};
    d->locations.tasks = &d->tasks;
    d->user_stacks = (tp_perf_user_stacks){.locations = &d->locations, .unwinder.context = reader->context};
    d->samples = (tp_perf_samples){
        .events = &d->header.events, .tasks = &d->tasks, .user_stacks = &d->user_stacks, .tally = {.builder = into}};
    return NULL;
}

void tp_perf_decoder_free(tp_perf_decoder **decoder)
{
    tp_perf_decoder *d = *decoder;
    if (!d)
        return;
    tp_perf_samples_free(&d->samples);
    tp_perf_user_stacks_free(&d->user_stacks);
    tp_perf_locations_free(&d->locations);
    tp_perf_tasks_free(&d->tasks);
    tp_perf_order_free(&d->order);
    tp_perf_header_free(&d->header);
    free(d);
    *decoder = NULL;
}

tp_perf_header *tp_perf_decoder_header(tp_perf_decoder *d)
{
    return &d->header;
}

tp_error *tp_perf_decoder_add(tp_perf_decoder *d, tp_perf_raw_record raw)
{
    tp_cursor c = tp_cursor_of(raw.bytes, d->header.big_endian);
    tp_perf_record record = {0};
    tp_perf_take_record(&c, &record);
    if (c.failed)
        return tp_perf_error_at(tp_error_new(TP_ERR_MALFORMED, "a record is not of its stated size"), raw.offset);
    if (record.type >= PERF_RECORD_HEADER_ATTR)
        return tp_perf_error_at(tp_perf_header_add_record(&d->header, &record), raw.offset);
    tp_perf_identify(&d->header.events, &record);
    return tp_perf_order_add(&d->order, &record, raw);
}

tp_error *tp_perf_decoder_end_round(tp_perf_decoder *d)
{
    return tp_perf_order_end_round(&d->order);
}

tp_error *tp_perf_decoder_finish(tp_perf_decoder *d)
{
    TP_TRY(tp_perf_order_finish(&d->order));
    TP_TRY(check_is_profile(d));
    TP_TRY(tp_perf_samples_finish(&d->samples));
    TP_AUTO_FREE tp_perf_unwound_files unwound = {0};
    TP_TRY(tp_perf_list_unwound_files(&d->user_stacks, &unwound));
    TP_TRY(tp_perf_locations_finish(&d->locations));
    TP_TRY(tp_perf_cut_at_refused_files(&d->user_stacks, &unwound));
    return report_gaps(d);
}
