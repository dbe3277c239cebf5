// SPDX-License-Identifier: Apache-2.0
// cpu_profile.c - reads V8's .cpuprofile.
#include "formats/json/document.h"
#include "formats/v8/recording.h"

static tp_error *read_cpu_profile(const tp_read_context *reader, tp_bytes input, tp_builder *into)
{
    TP_CLEANUP(tp_json_frames_free) tp_json_frames frames = {.builder = into};
    TP_CLEANUP(tp_v8_recording_free) tp_v8_recording recording = {.tree = {.frames = &frames, .tree.builder = into}};
    tp_json_reader json = tp_document_open(reader, input);
    TP_TRY(tp_json_locate(&json, tp_v8_recording_read(&recording, &json)));
    TP_TRY(tp_document_close(reader, &json));
    if (!recording.has_tree)
        return tp_error_new(TP_ERR_MALFORMED,
                            "this JSON document is not a V8 CPU profile: it has no list of \"nodes\"");

    tp_profile *profile = into->profile;
    tp_sample_clock clock = {.builder = into};
    TP_TRY(tp_builder_thread(into, (tp_thread){0}, &clock.thread)); // the file holds one thread, and does not name it
    TP_TRY(tp_sample_clock_add_types(into, "time"));
    TP_TRY(tp_v8_recording_count(&recording, INT64_MIN, TP_NONE, &clock));
    // The clock is monotonic, so there is no date to show.
    TP_TRY(tp_builder_string(into, TP_STR(TP_V8_CLOCK), &tp_builder_input(into)->clock));
    if (recording.has_end && recording.end_nanos > recording.start_nanos)
        profile->duration_nanos = recording.end_nanos - recording.start_nanos;
    else
        profile->duration_nanos = clock.end_nanos - clock.start_nanos;
    if (!profile->duration_nanos)
        profile->default_sample_type = profile->sample_types.items[TP_SAMPLES_COLUMN].type;
    return tp_name_anonymous_functions(into->profile);
}

static tp_match sniff(tp_bytes input)
{
    return tp_document_sniff(input, TP_DOCUMENT_V8_CPU);
}

const tp_format tp_format_v8 = {.name = "v8", .is_text = true, .sniff = sniff, .read = read_cpu_profile};
