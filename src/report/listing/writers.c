// SPDX-License-Identifier: Apache-2.0
// writers.c - the three reports, each of which builds a listing and picks its form.
#include "report/listing/writers.h"

#include "object/demangle.h"

tp_str tp_instruction_without_tab(const tp_instruction *instruction, tp_buffer *scratch)
{
    enum { OPERAND_COLUMN = 8 };
    tp_str mnemonic, operands;
    if (!tp_str_cut(tp_str_of(instruction->text), "\t", &mnemonic, &operands))
        return mnemonic;
    scratch->size = 0;
    tp_put(scratch, mnemonic);
    tp_put_repeated(scratch, ' ', mnemonic.size < OPERAND_COLUMN ? OPERAND_COLUMN - mnemonic.size : 1);
    tp_put(scratch, operands);
    return tp_buffer_str(scratch);
}

tp_str tp_frame_function_name(const tp_source_frame *frame, tp_buffer *scratch)
{
    if (frame->name[0] != '_')
        return tp_str_of(frame->name);
    scratch->size = 0;
    tp_demangle(tp_str_of(frame->name), TP_DEMANGLE_SHORT, scratch);
    return tp_buffer_str(scratch);
}

bool tp_frame_text(const tp_listing *listing, const tp_listed_instruction *instruction, uint32_t depth, tp_str *text)
{
    const tp_source_frame *frame = &instruction->frames[depth];
    if (tp_instruction_is_of_base(listing, instruction) ||
        !tp_source_line(tp_sources_known(listing->sources, frame->file), frame->line, text))
        return false;
    *text = tp_str_trim(*text);
    return true;
}

static tp_error *build(tp_listing *listing, const tp_report_request *request, const tp_listing_options *options)
{
    tp_listing_request listed = {.context = request->context,
                                 .profile = request->profile,
                                 .binaries = request->binaries,
                                 .query = request->query,
                                 .argument = request->argument,
                                 .tools = request->tools};
    return tp_listing_build(listing, &listed, options);
}

tp_error *tp_listing_write_json(const tp_report_request *request, const tp_listing_options *options, tp_buffer *out)
{
    TP_AUTO_LISTING listing = {0};
    TP_TRY(build(&listing, request, options));
    return tp_listing_put_json(&listing, out);
}

static tp_error *report(const tp_report_request *request, tp_listing_kind kind, tp_buffer *out)
{
    bool is_json = request->format == TP_FORMAT_JSON, is_page = kind == TP_LISTING_SOURCE_AND_CODE && !is_json;
    TP_AUTO_LISTING listing = {0};
    tp_listing_options options = {.kind = kind,
                                  .max_routines = is_page ? SIZE_MAX : 0,
                                  .has_context = request->query->context >= 0,
                                  .context = request->query->context};
    TP_TRY(build(&listing, request, &options));
    TP_TRY(tp_listing_warn(&listing));
    if (is_json)
        return tp_listing_put_json(&listing, out);
    if (is_page)
        return tp_listing_put_page(&listing, out);
    if (kind == TP_LISTING_SOURCE)
        tp_listing_put_source_text(&listing, out);
    else
        tp_listing_put_code_text(&listing, out);
    return NULL;
}

tp_error *tp_report_list(const tp_report_request *request, tp_buffer *out)
{
    return report(request, TP_LISTING_SOURCE, out);
}

tp_error *tp_report_disasm(const tp_report_request *request, tp_buffer *out)
{
    return report(request, TP_LISTING_DISASSEMBLY, out);
}

tp_error *tp_report_weblist(const tp_report_request *request, tp_buffer *out)
{
    return report(request, TP_LISTING_SOURCE_AND_CODE, out);
}
