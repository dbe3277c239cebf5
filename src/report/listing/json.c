// SPDX-License-Identifier: Apache-2.0
// json.c - a listing as JSON. report/listing.h has the schema.
#include "report/listing/writers.h"
#include "report/structured.h"

typedef struct {
    const tp_listing *listing;
    tp_json json;
    tp_buffer scratch;
} writer;

static void free_writer(writer *w)
{
    tp_buffer_free(&w->scratch);
}

static void write_value_text(writer *w, const char *key, int64_t value)
{
    w->scratch.size = 0;
    tp_put_scaled(&w->scratch, tp_view_scale(&w->listing->view), value, 0);
    tp_json_str(&w->json, key, tp_buffer_str(&w->scratch));
}

static void write_cost(writer *w, uint32_t counter, tp_listed_side side)
{
    tp_shown_cost cost = tp_listing_cost(w->listing, counter, side);
    tp_json_int(&w->json, "flat", tp_scale_divide(tp_view_scale(&w->listing->view), cost.flat));
    tp_json_int(&w->json, "cum", tp_scale_divide(tp_view_scale(&w->listing->view), cost.cum));
    if (cost.flat)
        write_value_text(w, "flat_text", cost.flat);
    if (cost.cum)
        write_value_text(w, "cum_text", cost.cum);
}

static void write_texts(writer *w, const char *key, const tp_text_vec *texts)
{
    tp_json_begin_array(&w->json, key);
    for (size_t i = 0; i < texts->count; i++)
        tp_json_string(&w->json, NULL, texts->items[i]);
    tp_json_end_array(&w->json);
}

static void write_text_or_null(writer *w, const char *key, bool is_known, tp_str text)
{
    if (is_known)
        tp_json_str(&w->json, key, text);
    else
        tp_json_null(&w->json, key);
}

static void write_place(writer *w, const tp_source_frame *frame)
{
    tp_json_str(&w->json, "function", tp_frame_function_name(frame, &w->scratch));
    tp_json_string(&w->json, "file", frame->file);
    tp_json_uint(&w->json, "line", frame->line);
}

static void write_inlined(writer *w, const tp_listed_instruction *instruction, uint32_t depth)
{
    tp_json_begin_array(&w->json, "inlined");
    while (depth-- > 0) {
        tp_str text = {0};
        bool is_known = tp_frame_text(w->listing, instruction, depth, &text);
        tp_json_begin_object(&w->json, NULL);
        write_place(w, &instruction->frames[depth]);
        write_text_or_null(w, "text", is_known, text);
        tp_json_end_object(&w->json);
    }
    tp_json_end_array(&w->json);
}

// `before` is the instruction written before it, or NULL.
static void write_instruction(writer *w, const tp_listed_instruction *instruction, const tp_listed_instruction *before,
                              uint32_t depth)
{
    tp_json *json = &w->json;
    tp_json_begin_object(json, NULL);
    tp_json_address(json, "address", instruction->code.address);
    tp_json_str(json, "text", tp_instruction_without_tab(&instruction->code, &w->scratch));
    write_cost(w, instruction->counter, TP_SIDE_ALL);
    write_place(w, instruction->frame_count ? instruction->frames : &(tp_source_frame){.name = "", .file = ""});
    if (instruction->code.is_branch)
        tp_json_address(json, "target", instruction->code.target);
    if (before && !tp_instruction_follows(before, instruction))
        tp_json_bool(json, "starts_block", true);
    if (tp_instruction_is_of_base(w->listing, instruction))
        tp_json_bool(json, "in_base", true);
    if (depth)
        write_inlined(w, instruction, depth);
    tp_json_end_object(json);
}

static void write_code(writer *w, const tp_routine *routine)
{
    const tp_listing *listing = w->listing;
    const tp_code_function *function = &listing->code.items[routine->code];
    tp_json_string(&w->json, "binary", listing->binaries.items[function->binary].path);
    if (routine->function != TP_NONE) {
        const tp_function *own = &listing->view.profile.functions.items[routine->function];
        tp_json_string(&w->json, "function", tp_listing_string(listing, own->name));
        tp_json_string(&w->json, "symbol", tp_listing_string(listing, own->system_name ? own->system_name : own->name));
    }
    write_texts(w, "aliases", &routine->aliases);
    tp_json_begin_array(&w->json, "instructions");
    const tp_listed_instruction *before = NULL;
    for (uint32_t i = 0; i < function->instructions.count; i++) {
        const tp_listed_instruction *instruction = &listing->instructions.items[function->instructions.first + i];
        if (instruction->is_hidden)
            continue;
        write_instruction(w, instruction, before, 0);
        before = instruction;
    }
    tp_json_end_array(&w->json);
}

static void write_line_instructions(writer *w, tp_index_range run)
{
    const tp_listed_instruction *before = NULL;
    tp_json_begin_array(&w->json, "instructions");
    for (uint32_t i = 0; i < run.count; i++) {
        tp_line_instruction placed = w->listing->line_instructions.items[run.first + i];
        const tp_listed_instruction *instruction = &w->listing->instructions.items[placed.instruction];
        write_instruction(w, instruction, before, placed.depth);
        before = instruction;
    }
    tp_json_end_array(&w->json);
}

static void write_line(writer *w, const tp_routine *routine, const tp_listed_line *line)
{
    tp_json *json = &w->json;
    tp_str text = {0};
    bool is_known = tp_source_line(routine->source, line->number, &text);
    tp_json_begin_object(json, NULL);
    tp_json_int(json, "line", line->number);
    write_text_or_null(w, "text", is_known, text);
    write_cost(w, line->counter, tp_routine_own_side(routine));
    if (routine->side == TP_SIDE_BOTH && tp_listing_cost(w->listing, line->counter, TP_SIDE_BASE).cum) {
        tp_json_begin_object(json, "base");
        tp_json_int(json, "line", line->base_number);
        write_cost(w, line->counter, TP_SIDE_BASE);
        tp_json_end_object(json);
    }
    if (line->instructions.count)
        write_line_instructions(w, line->instructions);
    tp_json_end_object(json);
}

static void write_source(writer *w, const tp_routine *routine)
{
    const char *path = routine->source ? routine->source->path : NULL;
    tp_json_string(&w->json, "file", routine->file);
    write_text_or_null(w, "source", path != NULL, tp_str_of(path));
    tp_json_begin_array(&w->json, "lines");
    for (uint32_t i = 0; i < routine->lines.count; i++)
        write_line(w, routine, &w->listing->lines.items[routine->lines.first + i]);
    tp_json_end_array(&w->json);
}

static void write_routine(writer *w, const tp_routine *routine)
{
    static const char *const sides[] = {
        [TP_SIDE_ALL] = "all", [TP_SIDE_NEW] = "new", [TP_SIDE_BASE] = "base", [TP_SIDE_BOTH] = "both"};
    const tp_listing *listing = w->listing;
    tp_json_begin_object(&w->json, NULL);
    tp_json_string(&w->json, "name", routine->name);
    write_cost(w, routine->counter, TP_SIDE_ALL);
    w->scratch.size = 0;
    tp_put_share(&w->scratch, tp_listing_cost(listing, routine->counter, TP_SIDE_ALL).cum, listing->view.total);
    tp_json_str(&w->json, "percent", tp_buffer_str(&w->scratch));
    tp_json_string(&w->json, "side", sides[routine->side]);
    write_texts(w, "notes", &routine->notes);
    if (listing->options.kind == TP_LISTING_DISASSEMBLY)
        write_code(w, routine);
    else
        write_source(w, routine);
    tp_json_end_object(&w->json);
}

tp_error *tp_listing_put_json(const tp_listing *listing, tp_buffer *out)
{
    static const char *const reports[] = {
        [TP_LISTING_SOURCE] = "list", [TP_LISTING_DISASSEMBLY] = "disasm", [TP_LISTING_SOURCE_AND_CODE] = "weblist"};
    TP_CLEANUP(free_writer) writer w = {listing, {.out = out}};
    tp_json_begin_report(&w.json, reports[listing->options.kind], &listing->view);
    write_value_text(&w, "total_text", listing->view.total);
    tp_json_uint(&w.json, "omitted", listing->omitted);
    write_texts(&w, "notes", &listing->notes);
    tp_json_begin_array(&w.json, "routines");
    for (size_t i = 0; i < listing->shown.count; i++) {
        TP_TRY(tp_check_cancelled(listing->context));
        write_routine(&w, tp_shown_routine(listing, i));
    }
    tp_json_end_array(&w.json);
    tp_json_end_report(&w.json, listing->context);
    return tp_buffer_finish(&w.scratch);
}
