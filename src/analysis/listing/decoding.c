// SPDX-License-Identifier: Apache-2.0
// decoding.c - decodes the functions that are listed, finds each instruction's source, and gives it its samples.
#include "analysis/listing/steps.h"
#include "base/sort.h"
#include "object/demangle.h"

static void free_disassembler(tp_disassembler **disassembler)
{
    tp_disassembler_free(*disassembler);
}

static tp_error *set_short_name(tp_listing *listing, tp_code_function *function)
{
    TP_AUTO_BUFFER name = {0};
    tp_demangle(tp_str_of(function->symbol.name), TP_DEMANGLE_SHORT, &name);
    TP_TRY(tp_buffer_finish(&name));
    return tp_listing_intern(listing, tp_buffer_str(&name), &function->short_name);
}

static tp_error *decode_from_file(tp_listing *listing, tp_disassembler *disassembler, const tp_code_function *function,
                                  tp_instruction_vec *decoded)
{
    const tp_listed_binary *binary = &listing->binaries.items[function->binary];
    tp_index_range parts = tp_listing_parts_of(listing, function);
    TP_TRY(tp_disassemble(disassembler, &function->symbol, &listing->arena, decoded));
    for (uint32_t i = parts.first; i < parts.first + parts.count; i++)
        TP_TRY(tp_disassemble(disassembler, &binary->parts.items[i].symbol, &listing->arena, decoded));
    return NULL;
}

// Moves decoded instructions to the listing. Those of an excerpt, which may be NULL, get its frames.
static tp_error *add_instructions(tp_listing *listing, uint32_t function, const tp_excerpt *excerpt,
                                  tp_instruction_vec *decoded)
{
    TP_TRY_ALLOC(listing->instructions.count + decoded->count < TP_NONE &&
                 tp_vec_reserve(&listing->instructions, decoded->count));
    for (size_t i = 0; i < decoded->count; i++) {
        tp_listed_instruction *added = &listing->instructions.items[listing->instructions.count++];
        *added = (tp_listed_instruction){
            .code = decoded->items[i], .counter = TP_NONE, .location = TP_NONE, .function = function};
        if (excerpt)
            tp_listing_take_frames(excerpt, added);
    }
    decoded->count = 0;
    return NULL;
}

// The function's own symbol comes first, then its parts by address.
static tp_error *decode_function(tp_listing *listing, tp_disassembler *disassembler, uint32_t index)
{
    tp_code_function *function = &listing->code.items[index];
    uint32_t first = (uint32_t)listing->instructions.count;
    TP_AUTO_FREE tp_instruction_vec decoded = {0};
    for (size_t i = 0; function->bundled && i < function->bundled->excerpt_count; i++) {
        const tp_excerpt *excerpt = &function->bundled->excerpts[i];
        TP_TRY(tp_disassemble_bundled(disassembler, excerpt, &listing->arena, &decoded));
        TP_TRY(add_instructions(listing, index, excerpt, &decoded));
    }
    if (!function->bundled) {
        TP_TRY(decode_from_file(listing, disassembler, function, &decoded));
        TP_TRY(add_instructions(listing, index, NULL, &decoded));
    }
    function->instructions = (tp_index_range){first, (uint32_t)listing->instructions.count - first};
    return set_short_name(listing, function);
}

// Keeps the message of an error that only spoils one function or binary, and consumes it.
static tp_error *keep_problem(tp_listing *listing, tp_error *error, const char **problem)
{
    if (!error || tp_error_is_fatal(error))
        return error;
    tp_error *failure = tp_listing_intern(listing, tp_str_of(error->message), problem);
    tp_error_free(error);
    return failure;
}

static tp_error *find_frames(tp_listing *listing, const tp_binary *file, size_t first)
{
    size_t count = listing->instructions.count - first;
    if (!count || !file)
        return NULL;
    tp_listed_instruction *instructions = listing->instructions.items + first;
    TP_AUTO_ARENA scratch = {0};
    uint64_t *addresses = TP_NEW(&scratch, uint64_t, count);
    tp_resolution *resolutions = TP_NEW(&scratch, tp_resolution, count);
    TP_TRY_ALLOC(addresses && resolutions);
    for (size_t i = 0; i < count; i++)
        addresses[i] = instructions[i].code.address;
    tp_resolver *resolver;
    TP_TRY(tp_binary_resolver(file, listing->context, &resolver));
    TP_TRY(tp_resolve(listing->context, resolver, NULL, addresses, count, &listing->arena, resolutions));
    for (size_t i = 0; i < count; i++) {
        instructions[i].frames = resolutions[i].frames;
        instructions[i].frame_count = resolutions[i].frame_count;
    }
    return NULL;
}

static tp_error *decode_binary(tp_listing *listing, uint32_t index)
{
    const tp_listed_binary *binary = &listing->binaries.items[index];
    tp_disasm_options options = {listing->view.query.intel_syntax, listing->request.tools};
    TP_CLEANUP(free_disassembler) tp_disassembler *disassembler = NULL;
    const char *problem = NULL;
    size_t first = listing->instructions.count;
    for (uint32_t i = 0; i < listing->code.count; i++) {
        tp_code_function *function = &listing->code.items[i];
        if (!function->disassemble || function->binary != index)
            continue;
        if (!disassembler && !problem)
            TP_TRY(keep_problem(listing, tp_disassembler_new(listing->context, &binary->code, &options, &disassembler),
                                &problem));
        function->problem = problem;
        size_t before = listing->instructions.count;
        if (disassembler)
            TP_TRY(keep_problem(listing, decode_function(listing, disassembler, i), &function->problem));
        if (function->problem)
            listing->instructions.count = before;
    }
    return find_frames(listing, binary->file, first);
}

typedef struct {
    uint64_t address; // first, as the key of a search
    uint32_t instruction;
} instruction_start;

// A function's parts may lie below it, so its instructions are searched through a sorted copy of their addresses.
static tp_error *sort_starts(const tp_listing *listing, tp_arena *scratch, instruction_start **out)
{
    instruction_start *starts = *out = TP_NEW(scratch, instruction_start, listing->instructions.count);
    TP_TRY_ALLOC(starts);
    for (uint32_t i = 0; i < listing->instructions.count; i++)
        starts[i] = (instruction_start){listing->instructions.items[i].code.address, i};
    for (size_t i = 0; i < listing->code.count; i++) {
        tp_index_range run = listing->code.items[i].instructions;
        TP_TRY_ALLOC(tp_sort_by_key(starts + run.first, run.count, sizeof *starts));
    }
    return NULL;
}

static tp_listed_instruction *instruction_of(const tp_listing *listing, const instruction_start *starts,
                                             const tp_listed_location *listed)
{
    tp_index_range run = listing->code.items[listed->function].instructions;
    size_t below = tp_count_keys_up_to(starts + run.first, run.count, sizeof *starts, listed->address);
    tp_listed_instruction *found =
        below ? &listing->instructions.items[starts[run.first + below - 1].instruction] : NULL;
    return found && listed->address - found->code.address < found->code.size ? found : NULL;
}

static bool is_call(const tp_instruction *instruction)
{
    static const char *const starts[] = {"call", "bl\t", "blr\t", "blx\t", "jal", "brasl\t", "basr\t", "bctrl", NULL};
    return tp_str_starts_with_any(tp_str_of(instruction->text), starts);
}

// Profilers point at a call by its last byte on purpose, also in the leaf of a heap profile.
static bool is_stray(const tp_listed_location *listed, const tp_location *location, const tp_instruction *instruction)
{
    bool is_caller =
        location->origin.kind == TP_ADDRESS_RETURN || !(listed->uses & TP_USED_AS_LEAF) || is_call(instruction);
    uint64_t offset = listed->address - instruction->address;
    return offset > 0 && !(is_caller && offset == instruction->size - 1);
}

typedef struct {
    size_t strays;
    size_t compared, contradicted; // lines of the profile, with those of a binary that is not proven
} findings;

static void compare_lines(const tp_listing *listing, uint32_t index, const tp_listed_instruction *instruction,
                          findings *found)
{
    const tp_profile *profile = listing->request.profile;
    const tp_location *location = &profile->locations.items[index];
    int64_t line = location->line_count ? profile->lines.items[location->first_line].line : 0;
    if (!line || !instruction->frame_count || !instruction->frames[0].line)
        return;
    bool agrees = false;
    for (uint32_t i = 0; i < instruction->frame_count; i++)
        agrees |= instruction->frames[i].line == line;
    found->compared++;
    found->contradicted += !agrees;
}

static tp_error *link_site(tp_listing *listing, uint32_t index, tp_listed_instruction *instruction,
                           uint32_t routine_counter, findings *found)
{
    const tp_location *locations = listing->view.profile.locations.items;
    const tp_listed_binary *binary = &listing->binaries.items[listing->code.items[instruction->function].binary];
    found->strays += is_stray(&listing->locations[index], &locations[index], &instruction->code);
    if (binary->unproven)
        compare_lines(listing, index, instruction, found);
    if (instruction->location == TP_NONE || locations[index].line_count > locations[instruction->location].line_count)
        instruction->location = index;
    if (instruction->counter == TP_NONE)
        TP_TRY(tp_listing_new_counter(listing, &instruction->counter));
    bool ignores_base = binary->has_new_samples && tp_listing_is_other_build(listing, index);
    return tp_listing_link(listing, index,
                           (tp_cost_link){.detail = instruction->counter,
                                          .routine = routine_counter,
                                          .takes_flat = true,
                                          .ignores_base = ignores_base});
}

static tp_error *tell_findings(tp_listing *listing, findings found)
{
    if (found.strays == 1)
        TP_TRY(tp_listing_note(listing, &listing->notes,
                               "1 address lay inside an instruction, and was moved to its start"));
    if (found.strays > 1)
        TP_TRY(tp_listing_note(listing, &listing->notes,
                               "%zu addresses lay inside instructions, and were moved to their starts", found.strays));
    if (found.contradicted <= found.compared / 4)
        return NULL;
    TP_TRY(
        tp_listing_note(listing, &listing->notes,
                        "the binary may be another build: there is no build id to check, and it has other lines than "
                        "the profile at %zu of %zu addresses",
                        found.contradicted, found.compared));
    TP_TRY_ALLOC(tp_vec_push(&listing->doubts, listing->notes.items[listing->notes.count - 1]));
    return NULL;
}

tp_error *tp_listing_decode(tp_listing *listing, const uint32_t *routine_counters)
{
    for (uint32_t i = 0; i < listing->binaries.count; i++)
        TP_TRY(decode_binary(listing, i));
    TP_AUTO_ARENA scratch = {0};
    instruction_start *starts;
    TP_TRY(sort_starts(listing, &scratch, &starts));
    findings found = {0};
    for (uint32_t i = 0; i < listing->view.profile.locations.count; i++) {
        tp_listed_location *listed = &listing->locations[i];
        if (listed->function == TP_NONE || !listing->code.items[listed->function].disassemble)
            continue;
        tp_listed_instruction *instruction = instruction_of(listing, starts, listed);
        const char *problem = listing->code.items[listed->function].problem;
        if (instruction)
            TP_TRY(link_site(listing, i, instruction, routine_counters ? routine_counters[listed->function] : TP_NONE,
                             &found));
        else
            listed->problem = problem ? problem : "the file ends inside the function";
    }
    return tell_findings(listing, found);
}

tp_error *tp_listing_frames_of(tp_listing *listing, uint32_t index, tp_listed_instruction *instruction)
{
    const tp_profile *profile = &listing->view.profile;
    const tp_location *location = &profile->locations.items[index];
    tp_source_frame *frames = TP_NEW(&listing->arena, tp_source_frame, location->line_count);
    TP_TRY_ALLOC(frames);
    for (uint32_t i = 0; i < location->line_count; i++) {
        const tp_line *line = &profile->lines.items[location->first_line + i];
        const tp_function *function = &profile->functions.items[line->function];
        frames[i] = (tp_source_frame){
            tp_listing_string(listing, function->name),   "",
            tp_listing_string(listing, function->file),   "",
            .line = (uint32_t)tp_line_number(line->line), .start_line = (uint32_t)tp_line_number(function->start_line)};
    }
    instruction->frames = frames;
    instruction->frame_count = location->line_count;
    return NULL;
}
