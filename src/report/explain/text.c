// SPDX-License-Identifier: Apache-2.0
// text.c - writes explanations for people.
#include <inttypes.h>

#include "base/escape.h"
#include "report/explain/explanation.h"

enum { MAX_MAPPINGS = 12 };

// Writes "  Label      text". An empty label continues the row above.
static void put_row(tp_buffer *out, const char *label, const char *format, ...) TP_PRINTF(3, 4);
static void put_row(tp_buffer *out, const char *label, const char *format, ...)
{
    TP_AUTO_BUFFER text = {0};
    va_list arguments;
    va_start(arguments, format);
    tp_vprintf(&text, format, arguments);
    va_end(arguments);
    tp_printf(out, "  %-12s", label);
    tp_put_printable(out, tp_buffer_str(&text));
    tp_put_char(out, '\n');
    tp_buffer_fail(out, tp_buffer_finish(&text));
}

static const char *addresses(uint32_t count)
{
    return count == 1 ? "address" : "addresses";
}

static void put_attempts(tp_buffer *out, const char *label, const tp_attempt *attempts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const tp_attempt *attempt = &attempts[i];
        const char *outcome = attempt->detail                      ? attempt->detail
                              : !attempt->miss                     ? "taken"
                              : attempt->miss == TP_MISS_NOT_FOUND ? "not found"
                                                                   : tp_miss_text(attempt->miss);
        put_row(out, i ? "" : label, "%s: %s", attempt->path, outcome);
    }
}

static void put_binary(tp_buffer *out, const tp_explained_search *search)
{
    static const char *const formats[] = {[TP_OBJECT_ELF] = "ELF", [TP_OBJECT_MACHO] = "Mach-O", [TP_OBJECT_PE] = "PE"};
    const tp_object *object = search->binary->object;
    if (object)
        put_row(out, "File", "%s (%s, %s%s)", search->module->path, formats[object->format], tp_object_arch(object),
                object->debug_only ? ", debug information only" : "");
    else
        put_row(out, "File", "%s (kallsyms)", search->module->path);
    put_row(out, "Check", "%s", search->check);

    const tp_debug_files *files = &search->debug.files;
    if (files->separate)
        put_row(out, "Debug file", "%s", files->separate->path);
    else if (object && !tp_object_has_dwarf(object))
        put_row(out, "Debug file", "none was found");
    if (!files->separate)
        put_attempts(out, "", search->debug.attempts, search->debug.attempt_count);
    if (files->supplementary)
        put_row(out, "dwz file", "%s", files->supplementary->path);
    if (files->package)
        put_row(out, "Package", "%s", files->package->path);
}

static void put_search(tp_buffer *out, const tp_explained_search *search)
{
    if (*search->build_id)
        put_row(out, "Build id", "%s", search->build_id);
    if (search->module)
        put_attempts(out, "Tried", search->module->attempts, search->module->attempt_count);
    if (search->binary)
        put_binary(out, search);
}

static void put_region(tp_buffer *out, const tp_region *region, const char *suffix)
{
    if (tp_region_is_whole_space(region))
        put_row(out, "Mapping", "all of memory, since the profile has no map%s", suffix);
    else
        put_row(out, "Mapping", "0x%" PRIx64 "-0x%" PRIx64 " at offset 0x%" PRIx64 "%s", region->start, region->limit,
                region->offset, suffix);
}

static void put_choice(tp_buffer *out, const tp_proposal *choice)
{
    const tp_segment *segment = choice->segment;
    if (segment)
        put_row(out, "Segment", "0x%" PRIx64 "-0x%" PRIx64 " %s", segment->address,
                segment->address + segment->memory_size, tp_segment_rights(segment));
    put_row(out, "Bias", "0x%" PRIx64 ": %s", choice->bias, tp_bias_rule_text(choice->rule));
}

static void put_mappings(tp_buffer *out, const tp_explained_file *file)
{
    TP_AUTO_BUFFER suffix = {0};
    for (size_t i = 0; i < file->mappings.count && i < MAX_MAPPINGS; i++) {
        const tp_explained_mapping *mapping = &file->mappings.items[i];
        suffix.size = 0;
        if (file->mappings.count > 1)
            tp_printf(&suffix, ", for %" PRIu32 " %s", mapping->locations, addresses(mapping->locations));
        put_region(out, mapping->region, tp_buffer_cstring(&suffix));
        if (mapping->placed)
            put_choice(out, &mapping->choice);
    }
    if (file->mappings.count > MAX_MAPPINGS)
        put_row(out, "", "and %zu more mappings, which -format=json lists", file->mappings.count - MAX_MAPPINGS);
    tp_buffer_fail(out, tp_buffer_finish(&suffix));
}

static void put_sources(tp_buffer *out, const char *label, const uint32_t counts[TP_NAME_SOURCES])
{
    for (size_t source = 0; source < TP_NAME_SOURCES; source++) {
        if (!counts[source])
            continue;
        put_row(out, label, "%" PRIu32 " from %s%s", counts[source], source == TP_NAME_NONE ? "the " : "",
                tp_explained_source(source));
        label = "";
    }
}

static void put_shares(tp_buffer *out, const tp_file_coverage *coverage)
{
    TP_AUTO_BUFFER text = {0};
    tp_put_share_of_samples(&text, coverage->share);
    tp_puts(&text, " (");
    tp_put_share_of_samples(&text, coverage->leaf_share);
    tp_printf(&text, " as the leaf), at %" PRIu32 " %s", coverage->locations, addresses(coverage->locations));
    if (coverage->unnamed_locations) {
        tp_puts(&text, "; ");
        tp_put_share_of_samples(&text, coverage->unnamed_share);
        tp_puts(&text, " lack a name here");
    }
    put_row(out, "Samples", "%s", tp_buffer_cstring(&text));
    tp_buffer_fail(out, tp_buffer_finish(&text));
}

void tp_put_explained_files(tp_buffer *out, const tp_explanation *explanation)
{
    tp_put_share_of_samples(out, explanation->named_share);
    tp_puts(out, " of samples (");
    tp_put_printable(out, tp_str_of(explanation->sample_type));
    tp_puts(out, ") have a named leaf.\n");
    for (size_t i = 0; i < explanation->files.count; i++) {
        const tp_explained_file *file = &explanation->files.items[i];
        tp_put_char(out, '\n');
        tp_put_printable(out, tp_str_of(file->search.path));
        tp_put_char(out, '\n');
        put_shares(out, &file->coverage);
        put_search(out, &file->search);
        put_mappings(out, file);
        put_sources(out, "Names", file->names);
        put_sources(out, "Lines", file->lines);
        for (const tp_explained_gap *gap = file->gaps; gap < file->gaps + file->gap_count; gap++) {
            put_row(out, "Unnamed", "%" PRIu32 " %s: %s", gap->locations, addresses(gap->locations), gap->cause);
            put_row(out, "Remedy", "%s", gap->remedy);
        }
    }
}

static void put_frames(tp_buffer *out, const tp_explained_address *entry)
{
    const tp_resolution *resolution = &entry->resolution;
    if (resolution->name_source)
        put_row(out, "Name from", "%s", tp_explained_source(resolution->name_source));
    if (resolution->symbol_address || resolution->symbol_size)
        put_row(out, "Symbol", "at 0x%" PRIx64 ", of %" PRIu64 " bytes", resolution->symbol_address,
                resolution->symbol_size);
    if (resolution->line_source)
        put_row(out, "Lines from", "%s", tp_explained_source(resolution->line_source));
    for (size_t i = 0; i < resolution->frame_count; i++) {
        const tp_source_frame *frame = &resolution->frames[i];
        const char *label = i ? "" : "Frames", *note = i + 1 < resolution->frame_count ? " (inline)" : "";
        if (frame->line)
            put_row(out, label, "%s %s:%" PRIu32 "%s", entry->names[i], frame->file, frame->line, note);
        else if (*entry->names[i])
            put_row(out, label, "%s%s", entry->names[i], note);
    }
    if (resolution->is_folded)
        put_row(out, "", "the linker folded other functions into this code");
}

void tp_put_explained_addresses(tp_buffer *out, const tp_explanation *explanation)
{
    for (size_t i = 0; i < explanation->addresses.count; i++) {
        const tp_explained_address *entry = &explanation->addresses.items[i];
        tp_printf(out, "%s0x%" PRIx64 "%s\n", i ? "\n" : "", entry->address,
                  entry->is_return     ? " (one less than a return address)"
                  : !entry->is_sampled ? " (in no sample)"
                                       : "");
        if (entry->mapping.region)
            put_region(out, entry->mapping.region, "");
        put_row(out, "Path", "%s", entry->search.path);
        put_search(out, &entry->search);
        if (entry->mapping.placed) {
            put_choice(out, &entry->mapping.choice);
            put_row(out, "In the file", "0x%" PRIx64 "%s%s", entry->file_address, entry->section ? " in " : "",
                    entry->section ? entry->section : "");
        }
        if (entry->has_call_verdict)
            put_row(out, "Call", "%s call instruction ends at the return address", entry->follows_call ? "a" : "no");
        put_frames(out, entry);
        if (entry->gap.miss) {
            put_row(out, "Unnamed", "%s", entry->gap.cause);
            put_row(out, "Remedy", "%s", entry->gap.remedy);
        }
    }
}
