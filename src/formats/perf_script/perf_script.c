// SPDX-License-Identifier: Apache-2.0
// perf_script.c - the reader of the text that perf script prints.
// An address there may be an offset in a file or one in a process, so frames keep the names that perf gave them.
#include <inttypes.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/sort.h"
#include "binaries/module.h"
#include "formats/perf/stack_check.h"
#include "formats/perf/tally.h"
#include "formats/perf_script/samples.h"
#include "object/demangle.h"

#define UNNAMED_EVENT "perf"

enum { MICRO_DECIMALS = 6, NANO_DECIMALS = 9, KERNEL_CHAIN_LIMIT = 127, HEADER_SIZE = 4096 };

typedef struct {
    const tp_read_context *reader;
    tp_builder *builder;
    tp_perf_tally tally;
    tp_perf_stack_check stack_check;
    tp_strings events;       // an event's place is its id less one
    TP_VEC(bool) has_chains; // for each event
    bool has_periods;
    unsigned decimals;         // that times have when none are left out
    tp_strings location_texts; // likewise for locations
    tp_map mapping_by_file;
    tp_u64_vec frames_in_mapping;
    tp_buffer text;
    TP_VEC(tp_line) lines;
} script;

static void script_free(script *s)
{
    tp_perf_tally_free(&s->tally);
    tp_perf_stack_check_free(&s->stack_check);
    tp_strings_free(&s->events);
    tp_vec_free(&s->has_chains);
    tp_strings_free(&s->location_texts);
    tp_map_free(&s->mapping_by_file);
    tp_vec_free(&s->frames_in_mapping);
    tp_buffer_free(&s->text);
    tp_vec_free(&s->lines);
}

// Frames in no file get a mapping too, so that nobody tries to name them.
static tp_error *find_mapping(script *s, tp_str file, uint32_t *index)
{
    tp_mapping mapping = {.limit = UINT64_MAX, .has_functions = true};
    TP_TRY(tp_builder_string(s->builder, file, &mapping.file));
    *index = tp_map_get(&s->mapping_by_file, mapping.file);
    if (*index != TP_NONE)
        return NULL;
    TP_TRY(tp_builder_add_mapping(s->builder, mapping, index));
    TP_TRY_ALLOC(tp_map_put(&s->mapping_by_file, mapping.file, *index) && tp_vec_push(&s->frames_in_mapping, 0));
    return NULL;
}

static tp_script_frame parse_frame(const tp_script_frame_text *text)
{
    tp_script_frame frame = tp_script_parse_frame(text->frame);
    if (text->source.size)
        tp_script_parse_source(text->source, &frame);
    return frame;
}

static tp_error *add_location(script *s, const tp_script_frame_text *texts, size_t count)
{
    tp_script_frame frame = {0};
    s->lines.count = 0;
    for (size_t i = 0; i < count; i++) {
        frame = parse_frame(&texts[i]);
        tp_line line = {.line = frame.source_line};
        if (frame.symbol.size == 0)
            continue;
        tp_function function = {0};
        TP_TRY(tp_builder_string(s->builder, frame.symbol, &function.name));
        TP_TRY(tp_builder_string(s->builder, frame.source_file, &function.file));
        // A name that is its own system name is demangled later. perf has dealt with most.
        function.system_name = tp_looks_mangled(frame.symbol) ? function.name : 0;
        TP_TRY(tp_builder_function(s->builder, function, &line.function));
        TP_TRY_ALLOC(tp_vec_push(&s->lines, line));
    }
    tp_location location = {.address = frame.address, .origin = {frame.address, TP_NONE}};
    TP_TRY(find_mapping(s, frame.file, &location.mapping));
    return tp_builder_add_location(s->builder, location, s->lines.items, s->lines.count, NULL);
}

static bool is_inlined(const tp_script_frame_text *text)
{
    return tp_str_ends_with(text->frame, " (inlined)") || tp_str_ends_with(text->source, " (inlined)");
}

// The frames that were inlined at one address, and the function that holds them, make one location.
static size_t count_frames_of_location(const tp_script_frame_text *texts, size_t left)
{
    size_t count = 1;
    while (count < left && is_inlined(&texts[count - 1]) &&
           tp_script_parse_frame(texts[count].frame).address == tp_script_parse_frame(texts[count - 1].frame).address)
        count++;
    return count;
}

static tp_error *push_location(script *s, const tp_script_frame_text *texts, size_t count)
{
    s->text.size = 0;
    for (size_t i = 0; i < count; i++) {
        tp_put(&s->text, texts[i].frame);
        tp_put_char(&s->text, '\n');
        tp_put(&s->text, texts[i].source);
        tp_put_char(&s->text, '\n');
    }
    TP_TRY(tp_buffer_finish(&s->text));
    tp_string_id id;
    TP_TRY(tp_strings_intern(&s->location_texts, tp_buffer_str(&s->text), &id));
    const tp_profile *profile = s->builder->profile;
    if (id > profile->locations.count)
        TP_TRY(add_location(s, texts, count));
    s->frames_in_mapping.items[profile->locations.items[id - 1].mapping]++;
    TP_TRY_ALLOC(tp_vec_push(&s->tally.stack, id - 1));
    return NULL;
}

static tp_str event_of(const tp_script_heading *heading)
{
    return heading->event.size ? heading->event : TP_STR(UNNAMED_EVENT);
}

static uint64_t time_of(const script *s, const tp_script_heading *heading)
{
    uint64_t nanos = heading->fraction;
    for (unsigned i = s->decimals; i < NANO_DECIMALS; i++)
        nanos *= 10;
    return heading->seconds * 1000000000 + nanos;
}

// Times of different lengths have lost their leading zeros, as Android's report_sample.py once printed them.
static void note_decimals(script *s, unsigned decimals)
{
    if (s->decimals == 0 || s->decimals == decimals)
        s->decimals = decimals;
    else
        s->decimals = TP_MAX(s->decimals, decimals) > MICRO_DECIMALS ? NANO_DECIMALS : MICRO_DECIMALS;
}

static tp_error *find_thread(script *s, const tp_script_heading *h, uint32_t *index)
{
    *index = TP_NONE;
    if (!h->has_tid)
        return NULL;
    tp_thread thread = {.pid = h->pid, .tid = h->tid};
    TP_TRY(tp_builder_string(s->builder, h->comm, &thread.name));
    thread.process_name = h->has_pid && h->pid == h->tid ? thread.name : 0;
    return tp_builder_thread(s->builder, thread, index);
}

// Shortens a chain by the words at its root that are in no file, and so are no callers. Tells how the chain ended.
static tp_perf_stack_end drop_stray_words(const tp_script_frame_text *frames, size_t *depth)
{
    tp_perf_stack_end end = *depth == KERNEL_CHAIN_LIMIT ? TP_PERF_STACK_FULL : TP_PERF_STACK_WHOLE;
    for (; *depth > 1 && tp_str_ends_with(frames[*depth - 1].frame, "[unknown] ([unknown])"); --*depth) {
        uint64_t address = tp_script_parse_frame(frames[*depth - 1].frame).address;
        if (address >> 47 == UINT64_MAX >> 47 && address != UINT64_MAX)
            break; // of a kernel whose symbols were hidden
        end = address == UINT64_MAX ? TP_PERF_STACK_LOST : TP_PERF_STACK_STRAY_WORD; // the unwinder's mark
    }
    return end;
}

static bool is_in_kernel(const script *s, size_t frame)
{
    return s->builder->profile->locations.items[s->tally.stack.items[frame]].address > INT64_MAX;
}

static tp_error *check_stack(script *s, uint32_t thread, tp_perf_stack_end end)
{
    size_t depth = s->tally.stack.count;
    if (is_in_kernel(s, depth - 1))
        return NULL;
    if (end != TP_PERF_STACK_LOST && (depth == 1 || is_in_kernel(s, depth - 2)))
        end = TP_PERF_STACK_NO_CALLER;
    return tp_perf_stack_check_add(&s->stack_check, thread == TP_NONE ? 0 : thread, s->tally.stack.items[depth - 1],
                                   end);
}

static tp_error *add_sample(script *s, const tp_script_samples *text)
{
    const tp_script_heading *h = &text->heading;
    size_t event = tp_strings_find(&s->events, event_of(h)) - 1;
    // If the event has call chains and this one is empty, the address in the heading is still one of data.
    size_t depth = text->has_chain || !s->has_chains.items[event] ? text->frames.count : 0;
    tp_perf_stack_end end = drop_stray_words(text->frames.items, &depth);
    for (size_t i = 0, count; i < depth; i += count) {
        count = count_frames_of_location(text->frames.items + i, depth - i);
        TP_TRY(push_location(s, text->frames.items + i, count));
    }
    tp_perf_occasion occasion = {.time = h->has_time ? time_of(s, h) : 0, .cpu = TP_NONE};
    TP_TRY(find_thread(s, h, &occasion.thread));
    TP_TRY(tp_perf_thread_labels(s->builder, h->comm, h->has_pid ? &h->pid : NULL, h->has_tid ? &h->tid : NULL,
                                 &occasion.labels));
    if (text->has_chain)
        TP_TRY(check_stack(s, occasion.thread, end));
    TP_TRY(tp_perf_tally_count(&s->tally, event, h->has_period ? h->period : 1));
    if (s->tally.columns.off_cpu != TP_NONE && h->has_period && tp_perf_is_off_cpu(h->event)) {
        TP_TRY(tp_perf_tally_count_time(&s->tally, s->tally.columns.blocked_kind, h->period));
        tp_perf_tally_note_time(&s->tally, occasion.time);
        if (tp_perf_is_time(occasion.time)) // that of the wait's end
            occasion.time = h->period < occasion.time ? occasion.time - h->period : 1;
    }
    return tp_perf_tally_add(&s->tally, occasion);
}

// The columns must be known before the first sample is added.
static tp_error *find_events(script *s, tp_bytes input)
{
    TP_AUTO_FREE tp_script_samples text = tp_script_samples_of(input);
    bool found, has_waits = false;
    TP_TRY(tp_script_next_sample(&text, &found));
    while (found) {
        tp_string_id id;
        TP_TRY(tp_strings_intern(&s->events, event_of(&text.heading), &id));
        if (id > TP_PERF_MAX_EVENTS)
            return tp_error_new(TP_ERR_UNSUPPORTED, "line %zu: more than %d events", text.first_line,
                                TP_PERF_MAX_EVENTS);
        if (id > s->has_chains.count)
            TP_TRY_ALLOC(tp_vec_push(&s->has_chains, false));
        s->has_chains.items[id - 1] |= text.has_chain;
        s->has_periods |= text.heading.has_period;
        has_waits |= text.heading.has_period && tp_perf_is_off_cpu(text.heading.event);
        if (text.heading.has_time)
            note_decimals(s, text.heading.decimals);
        TP_TRY(tp_check_cancelled(s->reader->context));
        TP_TRY(tp_script_next_sample(&text, &found));
    }
    if (s->events.texts.count == 0)
        return tp_error_new(TP_ERR_MALFORMED, "this output of perf script has no samples");
    return tp_perf_columns_lay_out(&s->tally.columns, s->builder, s->events.texts.items, s->events.texts.count,
                                   has_waits ? TP_PERF_WAITS_SAMPLED : TP_PERF_WAITS_UNTIMED);
}

static tp_error *add_samples(script *s, tp_bytes input)
{
    const tp_context *context = s->reader->context;
    TP_AUTO_FREE tp_script_samples text = tp_script_samples_of(input);
    bool found;
    TP_TRY(tp_script_next_sample(&text, &found));
    while (found) {
        tp_error *error = add_sample(s, &text);
        if (error)
            return tp_error_wrap(error, "line %zu", text.first_line);
        TP_TRY(tp_check_cancelled(context));
        TP_TRY(tp_script_next_sample(&text, &found));
    }
    tp_builder_input(s->builder)->lost_samples = text.lost_count;
    if (text.lost_count)
        tp_warn(context, "%s: perf lost %" PRIu64 " samples; record with a lower rate (-F) or a larger buffer (-m)",
                s->reader->name, text.lost_count);
    if (text.skipped_count == 0)
        return NULL;
    return tp_warn_or_fail(context, "%s: skipped %zu lines that are part of no sample, from line %zu on",
                           s->reader->name, text.skipped_count, text.first_skipped);
}

static bool is_program(tp_str path)
{
    tp_str name = tp_path_base(path);
    return path.size && !tp_str_starts_with(path, "[") && !tp_str_starts_with(path, "//") && !tp_is_jit_map(path) &&
           !tp_str_contains(name, ".so") && !tp_str_contains(name, ".ko") && !tp_str_starts_with(name, "vmlinux");
}

static void choose_main_program(script *s)
{
    tp_profile *profile = s->builder->profile;
    const uint64_t *frames = s->frames_in_mapping.items;
    uint32_t best = TP_NONE;
    for (uint32_t i = 0; i < profile->mappings.count; i++)
        if (is_program(tp_profile_string(profile, profile->mappings.items[i].file)) &&
            (best == TP_NONE || frames[i] > frames[best]))
            best = i;
    if (best != TP_NONE)
        tp_perf_move_mapping_first(profile, best);
}

// From the comments of --header, or empty.
static tp_str host_of(tp_bytes input)
{
    tp_str before, after, host = TP_STR("");
    if (tp_str_cut(tp_str_head(tp_bytes_as_str(input), HEADER_SIZE), "# hostname : ", &before, &after))
        tp_str_next_word(&after, &host);
    return host;
}

static tp_error *read_script(const tp_read_context *reader, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(script_free) script s = {.reader = reader, .builder = into, .tally.builder = into};
    size_t size = input.size;
    TP_TRY(tp_script_whole_size(reader->context, input, &input.size));
    if (input.size < size)
        TP_TRY(tp_note_cut_short(reader, into, "the text is cut short; left out its last sample, from byte %zu on",
                                 input.size));
    TP_TRY(find_events(&s, input));
    TP_TRY(add_samples(&s, input));
    TP_TRY(tp_perf_tally_finish(&s.tally, host_of(input)));
    TP_TRY(tp_perf_stack_check_finish(&s.stack_check, into));
    tp_profile *profile = into->profile;
    tp_perf_columns_choose_default(&s.tally.columns, profile, s.events.texts.items);
    // Each sample then counts as one event, which is no nanosecond.
    for (size_t i = 0; !s.has_periods && i < profile->sample_types.count; i++)
        profile->period_type.unit = profile->sample_types.items[i].unit = profile->sample_types.items[0].unit;
    choose_main_program(&s);
    return NULL;
}

static tp_match sniff(tp_bytes input)
{
    return tp_script_has_samples(input) ? TP_MATCH_LIKELY : TP_MATCH_NONE;
}

const tp_format tp_format_perf_script = {.name = "perf_script", .is_text = true, .sniff = sniff, .read = read_script};
