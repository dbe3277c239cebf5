// SPDX-License-Identifier: Apache-2.0
// memprof.c - the -memprof report: the YAML of `llvm-profdata show --memory`, as printed by the LLVM
// release that writes the file's version.
#include <inttypes.h>

#include "base/escape.h"
#include "binaries/main_binary.h"
#include "binaries/pathless.h"
#include "report/memprof_records.h"
#include "report/report.h"

static void put_number(tp_buffer *out, const char *indent, const char *name, uint64_t value)
{
    tp_puts(out, indent);
    tp_puts(out, name);
    tp_puts(out, ": ");
    tp_put_uint(out, value);
    tp_put_char(out, '\n');
}

static void put_context_summary(tp_buffer *out, const tp_memprof_records *records)
{
    const char *indent = "#   ";
    tp_puts(out, "---\n# MemProfSummary:\n");
    put_number(out, indent, "Total contexts", records->cold.count + records->warm.count);
    put_number(out, indent, "Total cold contexts", records->cold.count);
    put_number(out, indent, "Total hot contexts", 0); // LLVM marks none as hot unless asked to
    put_number(out, indent, "Maximum cold context total size", records->cold.largest_size);
    put_number(out, indent, "Maximum warm context total size", records->warm.largest_size);
    put_number(out, indent, "Maximum hot context total size", 0);
}

static bool starts_run(const tp_memprof_records *records, size_t i)
{
    return i == 0 || records->sites.items[i].order != records->sites.items[i - 1].order;
}

static void put_summary(tp_buffer *out, const tp_memprof *memprof, const tp_memprof_records *records)
{
    size_t sites = 0, functions = 0;
    for (size_t i = 0; i < records->sites.count; i++) {
        bool allocates = !tp_memprof_is_call_site(&records->sites.items[i]);
        sites += allocates;
        functions += allocates && starts_run(records, i);
    }
    const char *indent = "    ";
    tp_puts(out, "MemprofProfile:\n  Summary:\n");
    put_number(out, indent, "Version", memprof->version);
    put_number(out, indent, "NumSegments", memprof->segments.count);
    put_number(out, indent, "NumMibInfo", sites);
    put_number(out, indent, "NumAllocFunctions", functions);
    put_number(out, indent, "NumStackOffsets", records->stack_count);
}

static void put_segments(tp_buffer *out, const tp_profile *profile, const tp_memprof *memprof)
{
    tp_puts(out, "  Segments:\n");
    for (size_t i = 0; i < memprof->segments.count; i++) {
        const tp_memprof_segment *segment = &memprof->segments.items[i];
        tp_str build_id = tp_profile_string(profile, profile->regions.items[i].build_id);
        tp_printf(out,
                  "  -\n    BuildId: %s\n    Start: 0x%" PRIX64 "\n    End: 0x%" PRIX64 "\n    Offset: 0x%" PRIX64 "\n",
                  build_id.size ? build_id.data : "<None>", segment->start, segment->end, segment->offset);
    }
}

// `opening` goes before each frame.
static void put_frames(tp_buffer *out, tp_memprof_chain chain, const char *opening)
{
    const char *indent = "        ";
    for (const tp_memprof_frame *frame = chain.frames; chain.count--; frame++) {
        tp_puts(out, opening);
        put_number(out, indent, "Function", frame->guid);
        tp_puts(out, "        SymbolName: ");
        tp_put_printable(out, frame->name);
        tp_put_char(out, '\n');
        put_number(out, indent, "LineOffset", frame->line_offset);
        put_number(out, indent, "Column", frame->column);
        put_number(out, indent, "Inline", frame->is_inline);
    }
}

static void put_allocation(tp_buffer *out, const tp_memprof *memprof, const tp_memprof_records *records,
                           const tp_memprof_block *block)
{
    const tp_memprof_stack *stack = &memprof->stacks.items[block->stack];
    tp_puts(out, "    -\n      Callstack:\n");
    for (size_t i = 0; i < stack->depth; i++)
        put_frames(out, records->chains[memprof->frames.items[stack->first_frame + i]], "      -\n");
    tp_puts(out, "      MemInfoBlock:\n");
    for (tp_memprof_field field = 0; field < tp_memprof_field_count(memprof->version); field++)
        put_number(out, "        ", tp_memprof_field_name(field), block->fields[field]);
    if (block->histogram.count == 0)
        return;
    tp_puts(out, "        AccessHistogramValues:");
    for (size_t i = 0; i < block->histogram.count; i++) {
        tp_put_char(out, ' ');
        tp_put_uint(out, block->histogram.items[i]);
    }
    tp_put_char(out, '\n');
}

static tp_error *put_records(const tp_context *context, tp_buffer *out, const tp_memprof *memprof,
                             const tp_memprof_records *records)
{
    tp_puts(out, "  Records:\n");
    for (size_t i = 0; i < records->sites.count; i++) {
        const tp_memprof_site *site = &records->sites.items[i];
        TP_TRY(tp_check_cancelled(context));
        if (i == 0 || site->guid != site[-1].guid)
            put_number(out, "  -\n    ", "FunctionGUID", site->guid);
        if (starts_run(records, i))
            tp_puts(out, tp_memprof_is_call_site(site) ? "    CallSites:\n" : "    AllocSites:\n");
        if (tp_memprof_is_call_site(site))
            put_frames(out, records->chains[site->target], "    -\n      -\n");
        else
            put_allocation(out, memprof, records, &memprof->blocks.items[site->target]);
    }
    return NULL;
}

// `binary` is NULL if none was named or found.
static tp_error *no_matching_binary(const tp_profile *profile, const tp_binary *binary)
{
    TP_AUTO_BUFFER text = {0};
    if (binary)
        tp_printf(&text, "%s (build id %s) matches no segment of the profile", binary->path,
                  binary->object->build_id[0] ? binary->object->build_id : "none");
    else
        tp_puts(&text, "-memprof needs the program that was profiled, as in `trueprof -memprof BINARY PROFILE`");
    tp_string_id last = 0;
    for (size_t i = 0; i < profile->regions.count; i++) {
        tp_string_id id = profile->regions.items[i].build_id;
        if (id <= last) // strings are numbered by first use
            continue;
        tp_printf(&text, "%s%s", last ? ", " : "; the profile's build ids are ", tp_profile_string(profile, id).data);
        last = id;
    }
    if (binary && !last)
        tp_puts(&text, " by address and size");
    TP_TRY(tp_buffer_finish(&text));
    return tp_error_new(TP_ERR_USAGE, "%.*s", TP_STR_ARGS(tp_buffer_str(&text)));
}

// The binary that was named, or else the main one if it was found.
static tp_error *find_binary(const tp_report_request *request, const tp_binary **binary)
{
    const tp_profile *profile = request->profile;
    const tp_region *program = tp_main_region(profile);
    *binary = NULL;
    if (request->binary) {
        TP_TRY(tp_binaries_open(request->binaries, request->context, request->binary, NULL, binary));
    } else if (program) {
        TP_AUTO_TRANSLATOR *translator = NULL;
        tp_placement placement;
        TP_TRY(tp_translator_for_report(request->binaries, request->context, profile, true, &translator));
        TP_TRY(tp_translate(translator, (uint32_t)(program - profile->regions.items), program->start, &placement));
        *binary = tp_binaries_get(request->binaries, placement.binary);
    }
    uint64_t bias;
    for (uint32_t i = 0; *binary && i < profile->regions.count; i++)
        if (tp_region_is_segment_of(profile, &profile->regions.items[i], (*binary)->object, &bias))
            return NULL;
    return no_matching_binary(profile, *binary);
}

tp_error *tp_report_memprof(const tp_report_request *request, tp_buffer *out)
{
    const tp_memprof *memprof = tp_memprof_of(request->profile);
    if (!memprof)
        return tp_error_new(TP_ERR_USAGE, "-memprof needs a single MemProf raw profile, and no base");
    TP_TRY(tp_binaries_check_unchanged(request->binaries));
    const tp_binary *binary;
    TP_TRY(find_binary(request, &binary));
    TP_CLEANUP(tp_memprof_records_free) tp_memprof_records records = {0};
    TP_TRY(tp_memprof_records_build(request->context, request->profile, binary, &records));
    if (records.stack_count == 0 && memprof->stacks.count)
        return tp_error_new(TP_ERR_NOT_FOUND,
                            "no stack of the profile has a frame that the debug information of %s covers",
                            binary->path);
    if (memprof->version >= 5)
        put_context_summary(out, &records);
    put_summary(out, memprof, &records);
    put_segments(out, request->profile, memprof);
    return put_records(request->context, out, memprof, &records);
}
