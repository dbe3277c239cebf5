// SPDX-License-Identifier: Apache-2.0
// json.c - writes explanations for programs. docs/json.md has the schema.
#include "report/explain/explanation.h"
#include "report/structured.h"

static void put_optional(tp_json *json, const char *key, const char *text)
{
    if (text && *text)
        tp_json_string(json, key, text);
    else
        tp_json_null(json, key);
}

static void put_attempts(tp_json *json, const char *key, const tp_attempt *attempts, size_t count)
{
    tp_json_begin_array(json, key);
    for (size_t i = 0; i < count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "path", attempts[i].path);
        tp_json_string(json, "outcome", attempts[i].miss ? tp_miss_name(attempts[i].miss) : "taken");
        put_optional(json, "detail", attempts[i].detail);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static const char *path_of(const tp_object *object)
{
    return object ? object->path : NULL;
}

static void put_test(tp_json *json, const char *key, tp_fit_count test)
{
    tp_json_begin_object(json, key);
    tp_json_uint(json, "tested", test.tested);
    tp_json_uint(json, "misfits", test.misfits);
    tp_json_end_object(json);
}

static void put_binary(tp_json *json, const tp_explained_search *search)
{
    static const char *const id_checks[] = {[TP_ID_UNCHECKED] = "not-recorded",
                                            [TP_ID_MATCHES] = "matches",
                                            [TP_ID_DIFFERS] = "differs",
                                            [TP_ID_LOST] = "lost"};
    static const char *const verdicts[] = {[TP_CALLS_UNTESTED] = "untested",
                                           [TP_CALLS_TOO_FEW] = "too-few",
                                           [TP_CALLS_MATCH] = "match",
                                           [TP_CALLS_DIFFER] = "differ"};
    const tp_module *module = search->module;
    const tp_object *object = search->binary->object;
    tp_json_begin_object(json, "file");
    tp_json_string(json, "path", module->path);
    put_optional(json, "arch", object ? tp_object_arch(object) : NULL);
    put_optional(json, "build_id", object ? object->build_id : NULL);
    tp_json_string(json, "build_id_check", id_checks[module->id_check]);
    tp_json_begin_object(json, "call_sites");
    tp_json_string(json, "verdict", verdicts[module->evidence.calls.verdict]);
    tp_json_uint(json, "tested", module->evidence.calls.tested);
    tp_json_uint(json, "following", module->evidence.calls.following);
    tp_json_end_object(json);
    put_test(json, "instructions", module->evidence.instructions);
    put_test(json, "call_targets", module->evidence.targets);
    put_optional(json, "debug_file", path_of(search->debug.files.separate));
    put_optional(json, "dwz_file", path_of(search->debug.files.supplementary));
    put_optional(json, "package", path_of(search->debug.files.package));
    put_attempts(json, "debug_tried", search->debug.attempts, search->debug.attempt_count);
    tp_json_end_object(json);
}

static void put_search(tp_json *json, const tp_explained_search *search)
{
    const tp_module *module = search->module;
    tp_json_string(json, "path", search->path);
    put_optional(json, "build_id", search->build_id);
    put_attempts(json, "tried", module ? module->attempts : NULL, module ? module->attempt_count : 0);
    if (search->binary)
        put_binary(json, search);
    else
        tp_json_null(json, "file");
}

static void put_mapping_members(tp_json *json, const tp_explained_mapping *mapping)
{
    if (mapping->region) {
        tp_json_address(json, "start", mapping->region->start);
        tp_json_address(json, "limit", mapping->region->limit);
        tp_json_address(json, "offset", mapping->region->offset);
    }
    if (!mapping->placed)
        return;
    tp_json_address(json, "bias", mapping->choice.bias);
    tp_json_string(json, "rule", tp_bias_rule_name(mapping->choice.rule));
    const tp_segment *segment = mapping->choice.segment;
    if (!segment)
        return;
    tp_json_begin_object(json, "segment");
    tp_json_address(json, "address", segment->address);
    tp_json_uint(json, "size", segment->memory_size);
    tp_json_string(json, "rights", tp_segment_rights(segment));
    tp_json_end_object(json);
}

static void put_gap(tp_json *json, const char *key, const tp_explained_gap *gap)
{
    tp_json_begin_object(json, key);
    tp_json_string(json, "reason", tp_miss_name(gap->miss));
    tp_json_uint(json, "addresses", gap->locations);
    tp_json_string(json, "cause", gap->cause);
    tp_json_string(json, "remedy", gap->remedy);
    tp_json_end_object(json);
}

static void put_sources(tp_json *json, const char *key, const uint32_t counts[TP_NAME_SOURCES])
{
    tp_json_begin_object(json, key);
    for (size_t source = 0; source < TP_NAME_SOURCES; source++)
        if (counts[source])
            tp_json_uint(json, tp_explained_source(source), counts[source]);
    tp_json_end_object(json);
}

static void put_file(tp_json *json, const tp_explained_file *file)
{
    tp_json_begin_object(json, NULL);
    put_search(json, &file->search);
    tp_json_double(json, "share", file->coverage.share);
    tp_json_double(json, "leaf_share", file->coverage.leaf_share);
    tp_json_double(json, "unnamed_share", file->coverage.unnamed_share);
    tp_json_uint(json, "addresses", file->coverage.locations);
    tp_json_begin_array(json, "mappings");
    for (size_t i = 0; i < file->mappings.count; i++) {
        tp_json_begin_object(json, NULL);
        put_mapping_members(json, &file->mappings.items[i]);
        tp_json_uint(json, "addresses", file->mappings.items[i].locations);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    put_sources(json, "names", file->names);
    put_sources(json, "lines", file->lines);
    tp_json_begin_array(json, "unnamed");
    for (size_t i = 0; i < file->gap_count; i++)
        put_gap(json, NULL, &file->gaps[i]);
    tp_json_end_array(json);
    tp_json_end_object(json);
}

static void begin(tp_json *json, const char *report)
{
    tp_json_begin_object(json, NULL);
    tp_json_int(json, "schema_version", TP_SCHEMA_VERSION);
    tp_json_string(json, "report", report);
}

void tp_put_explained_files_json(tp_buffer *out, const tp_explanation *explanation)
{
    tp_json json = {.out = out};
    begin(&json, "explain");
    tp_json_string(&json, "sample_type", explanation->sample_type);
    tp_json_double(&json, "named_share", explanation->named_share);
    tp_json_begin_array(&json, "files");
    for (size_t i = 0; i < explanation->files.count; i++)
        put_file(&json, &explanation->files.items[i]);
    tp_json_end_array(&json);
    tp_json_end_report(&json, explanation->request->context);
}

static void put_frames(tp_json *json, const tp_explained_address *entry)
{
    const tp_resolution *resolution = &entry->resolution;
    put_optional(json, "name_source", tp_name_source_text(resolution->name_source));
    put_optional(json, "line_source", tp_name_source_text(resolution->line_source));
    tp_json_begin_array(json, "frames");
    for (size_t i = 0; i < resolution->frame_count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_string(json, "function", entry->names[i]);
        tp_json_string(json, "system_name", resolution->frames[i].name);
        tp_json_string(json, "file", resolution->frames[i].file);
        tp_json_uint(json, "line", resolution->frames[i].line);
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
}

static void put_address(tp_json *json, const tp_explained_address *entry)
{
    tp_json_begin_object(json, NULL);
    tp_json_address(json, "address", entry->address);
    tp_json_bool(json, "is_sampled", entry->is_sampled);
    tp_json_bool(json, "is_return", entry->is_return);
    put_search(json, &entry->search);
    tp_json_begin_object(json, "mapping");
    put_mapping_members(json, &entry->mapping);
    tp_json_end_object(json);
    if (entry->mapping.placed)
        tp_json_address(json, "file_address", entry->file_address);
    if (entry->section)
        tp_json_string(json, "section", entry->section);
    if (entry->has_call_verdict)
        tp_json_bool(json, "follows_call", entry->follows_call);
    put_frames(json, entry);
    if (entry->gap.miss)
        put_gap(json, "unnamed", &entry->gap);
    else
        tp_json_null(json, "unnamed");
    tp_json_end_object(json);
}

void tp_put_explained_addresses_json(tp_buffer *out, const tp_explanation *explanation)
{
    tp_json json = {.out = out};
    begin(&json, "explain_address");
    tp_json_begin_array(&json, "addresses");
    for (size_t i = 0; i < explanation->addresses.count; i++)
        put_address(&json, &explanation->addresses.items[i]);
    tp_json_end_array(&json);
    tp_json_end_report(&json, explanation->request->context);
}
