// SPDX-License-Identifier: Apache-2.0
// user_stack.c - unwinds the stacks of perf record --call-graph dwarf.
#include "formats/perf/user_stack.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/sort.h"
#include "formats/perf/frame_search.h"
#include "object/function_bounds.h"

// How to get from a location to its caller.
typedef struct tp_perf_way_up {
    const tp_step *step; // NULL without call frame information
    bool is_known;
    uint8_t miss; // a tp_miss: why there is no binary
} way_up;

enum { NO = TP_NO_COLUMN, PC = TP_NO_COLUMN - 1 };

// The DWARF number of one of perf's registers, or PC or NO.
static unsigned column_of(uint16_t machine, unsigned perf_register)
{
    static const uint8_t x86_64[] = {0,  3,  2,  1,  4, 5, 6,  7,  PC, NO, NO, NO,
                                     NO, NO, NO, NO, 8, 9, 10, 11, 12, 13, 14, 15};
    static const uint8_t x86[] = {0, 3, 1, 2, 6, 7, 5, 4, PC};
    if (machine == EM_X86_64)
        return perf_register < sizeof x86_64 ? x86_64[perf_register] : NO;
    if (machine == EM_386)
        return perf_register < sizeof x86 ? x86[perf_register] : NO;
    unsigned pc = machine == EM_AARCH64 ? 32 : machine == EM_ARM ? 15 : 0;
    return perf_register == pc ? PC : perf_register;
}

static uint16_t machine_of(const tp_perf_header *header, const tp_perf_event *event, const tp_perf_sample *sample)
{
    uint16_t machine = header->machine;
    if (machine == EM_NONE) // the file was never finished. Of the usual CPUs, only one has a register 32.
        machine = event->user_registers >> 32 & 1 ? EM_AARCH64 : EM_X86_64;
    if (sample->register_abi != PERF_REGS_ABI_32)
        return machine;
    return machine == EM_X86_64 ? EM_386 : machine == EM_AARCH64 ? EM_ARM : machine;
}

bool tp_perf_user_frame(tp_perf_user_stacks *stacks, const tp_perf_event *event, const tp_perf_sample *sample,
                        tp_frame_state *out)
{
    if (!sample->register_abi)
        return false;
    const tp_cpu *cpu = tp_cpu_find(machine_of(stacks->locations->tasks->header, event, sample));
    stacks->has_unknown_cpu |= !cpu && sample->stack.size;
    if (!cpu)
        return false;
    tp_cursor values = sample->registers;
    *out = (tp_frame_state){cpu, sample->stack, .big_endian = values.big_endian, .interrupted = true};
    for (uint64_t mask = event->user_registers; mask; mask &= mask - 1) {
        unsigned column = column_of(cpu->machine, (unsigned)__builtin_ctzll(mask));
        uint64_t value = tp_frame_wrap(out, tp_cursor_u64(&values));
        if (column == PC)
            out->pc = value;
        tp_frame_set(out, column == PC ? cpu->program_counter : column, value);
    }
    if (!tp_frame_get(out, cpu->stack_pointer, &out->stack_address))
        out->stack.size = 0;
    return true;
}

// Which file a named binary stands for is settled only once all samples are known. Until then it stands for a file of
// its name, and for the command that perf ran if that is gone or its name starts the binary's, as with app.old.
static bool is_named_copy_of(const tp_perf_user_stacks *stacks, tp_string_id path)
{
    const tp_perf_tasks *tasks = stacks->locations->tasks;
    tp_str named = tp_path_base(tp_str_of(stacks->locations->reader->binary));
    tp_str recorded = tp_profile_string(tasks->builder->profile, path);
    return named.size && tasks->command != TP_NONE && tasks->files.items[tasks->command].path == path &&
           (tp_str_starts_with(named, tp_path_base(recorded).data) || !tp_file_is_regular(recorded.data));
}

static tp_error *new_translator(const tp_perf_user_stacks *stacks, uint32_t first, uint32_t end, tp_translator **out)
{
    const tp_read_context *reader = stacks->locations->reader;
    tp_profile *profile = stacks->locations->tasks->builder->profile;
    TP_AUTO_FREE TP_VEC(tp_region) regions = {0};
    TP_TRY_ALLOC(tp_vec_append(&regions, profile->regions.items + first, end - first));
    for (size_t i = 0; i < regions.count; i++)
        if (is_named_copy_of(stacks, regions.items[i].path))
            TP_TRY(tp_strings_intern(&profile->strings, tp_str_of(reader->binary), &regions.items[i].chosen_file));
    return tp_translator_new(reader->binaries, reader->context, &(tp_search){reader->binary, reader->folder},
                             &profile->strings, regions.items, regions.count, out);
}

static tp_error *translate(tp_perf_user_stacks *stacks, tp_origin origin, tp_placement *out)
{
    const tp_profile *profile = stacks->locations->tasks->builder->profile;
    const tp_region *regions = profile->regions.items;
    uint32_t space = regions[origin.region].space, first = origin.region, end = origin.region;
    while (first > 0 && regions[first - 1].space == space)
        first--;
    while (end < profile->regions.count && regions[end].space == space)
        end++;
    if (space >= stacks->translators.count)
        TP_TRY_ALLOC(tp_vec_append(&stacks->translators, NULL, space + 1 - stacks->translators.count));
    tp_translator **translator = &stacks->translators.items[space];
    if (!*translator)
        TP_TRY(new_translator(stacks, first, end, translator));
    return tp_translate(*translator, origin.region - first, origin.address, out);
}

static tp_origin origin_of(const tp_perf_user_stacks *stacks, uint32_t location)
{
    return stacks->locations->tasks->builder->profile->locations.items[location].origin;
}

tp_error *tp_perf_find_function(tp_perf_user_stacks *stacks, uint32_t location, tp_perf_function *out)
{
    const tp_read_context *reader = stacks->locations->reader;
    tp_origin origin = origin_of(stacks, location);
    tp_placement place = {0};
    if (origin.region != TP_NONE && reader->binaries)
        TP_TRY(translate(stacks, origin, &place));
    const tp_binary *binary = place.binary ? tp_binaries_get(reader->binaries, place.binary) : NULL;
    *out = (tp_perf_function){.object = binary ? binary->object : NULL, .address = place.address};
    if (!out->object)
        return NULL;
    const tp_function_bounds *bounds;
    tp_function_range range = {0};
    TP_TRY(tp_object_function_bounds(reader->context, out->object, &bounds));
    out->is_bounded = tp_function_bounds_find(bounds, place.address, &range);
    out->start = range.start;
    return NULL;
}

static tp_error *learn_way_up(tp_perf_user_stacks *stacks, uint32_t location)
{
    if (location >= stacks->ways.count)
        TP_TRY_ALLOC(tp_vec_append(&stacks->ways, NULL, location + 1 - stacks->ways.count));
    tp_binaries *binaries = stacks->locations->reader->binaries;
    tp_origin origin = origin_of(stacks, location);
    tp_placement place = {.miss = origin.region == TP_NONE ? TP_MISS_UNMAPPED : TP_MISS_NOT_FOUND};
    if (origin.region != TP_NONE && binaries)
        TP_TRY(translate(stacks, origin, &place));
    way_up *way = &stacks->ways.items[location];
    *way = (way_up){.is_known = true, .miss = (uint8_t)place.miss};
    if (place.miss == TP_MISS_ANONYMOUS && stacks->live_tid)
        return tp_perf_find_trampoline_step(stacks, origin.address + (origin.kind == TP_ADDRESS_RETURN), &way->step);
    if (!place.binary)
        return NULL;
    return tp_unwinder_find_step(&stacks->unwinder, tp_binaries_get(binaries, place.binary), place.address, &way->step);
}

static inline tp_error *find_way_up(tp_perf_user_stacks *stacks, uint32_t location, way_up *out)
{
    if (location >= stacks->ways.count || !stacks->ways.items[location].is_known)
        TP_TRY(learn_way_up(stacks, location));
    *out = stacks->ways.items[location];
    return NULL;
}

// Where a file's tables are merely missing, the frame pointer may be any caller's, and following it would skip
// frames unseen. Generated code and the vDSO are expected to keep one.
static bool step_without_tables(tp_perf_user_stacks *stacks, uint32_t location, tp_miss miss, tp_frame_state *frame)
{
    if (miss == TP_MISS_UNMAPPED)
        return false;
    const tp_profile *profile = stacks->locations->tasks->builder->profile;
    tp_string_id path = profile->regions.items[origin_of(stacks, location).region].path;
    if (miss == TP_MISS_NONE || miss == TP_MISS_ANONYMOUS || tp_str_is(tp_profile_string(profile, path), "[vdso]"))
        return tp_step_by_frame_pointer(frame);
    if (stacks->stopped++ == 0) {
        stacks->missing_path = path;
        stacks->missing_reason = miss;
    }
    return false;
}

static bool is_known(const tp_frame_state *frame, unsigned column)
{
    return tp_frame_get(frame, column, &(uint64_t){0});
}

static bool lacks_link_register(const tp_step *step, const tp_frame_state *frame)
{
    unsigned link = frame->cpu->link_register;
    return step->returns_by_register && frame->interrupted && link != TP_NO_COLUMN && !is_known(frame, link);
}

static bool lacks_frame_pointer(way_up way, const tp_frame_state *frame)
{
    unsigned pointer = frame->cpu->frame_pointer;
    if (is_known(frame, pointer) || pointer == TP_NO_COLUMN)
        return false;
    if (!way.step)
        return way.miss == TP_MISS_NONE || way.miss == TP_MISS_ANONYMOUS;
    const tp_cfi_rule *base = &way.step->frame_address;
    bool is_realigned = base->kind == TP_RULE_EXPRESSION && !way.step->is_signal_frame && !frame->interrupted;
    return (base->kind == TP_RULE_REGISTER && base->source == pointer) || is_realigned ||
           lacks_link_register(way.step, frame);
}

static bool has_no_caller(const tp_step *step)
{
    for (size_t i = 0; i < step->rule_count; i++)
        if (step->rules[i].column == step->return_column && step->rules[i].kind == TP_RULE_UNDEFINED)
            return true;
    return false;
}

// For a frame from which no step led on. A thread's first function has no return address, or one of 0. The dynamic
// loader's has no tables, and starts with a frame pointer of 0.
static bool is_outermost(const tp_step *step, const tp_frame_state *frame)
{
    uint64_t pointer;
    if (!frame->pc)
        return true;
    return step ? has_no_caller(step) : tp_frame_get(frame, frame->cpu->frame_pointer, &pointer) && !pointer;
}

static bool step_up(tp_perf_user_stacks *stacks, uint32_t location, way_up way, tp_frame_state *frame)
{
    if (!way.step)
        return step_without_tables(stacks, location, way.miss, frame);
    if (lacks_link_register(way.step, frame))
        return tp_step_by_frame_pointer(frame);
    const tp_cfi_rule *base = &way.step->frame_address;
    if (base->kind == TP_RULE_REGISTER && base->source == frame->cpu->stack_pointer && !is_known(frame, base->source))
        return tp_step_by_frame_pointer(frame); // an earlier step by frame pointer lost the stack pointer
    return tp_step_by_rules(way.step, frame);
}

static bool is_code(const tp_perf_user_stacks *stacks, const tp_address_map *map, uint64_t address)
{
    const tp_mapped_range *range = tp_address_map_find(map, address);
    return range && stacks->locations->tasks->files.items[range->value].kind != TP_PERF_DATA;
}

typedef struct {
    const tp_perf_user_stacks *stacks;
    const tp_address_map *map;
} address_space;

static bool is_code_in(const void *shared, uint64_t address)
{
    const address_space *space = shared;
    return is_code(space->stacks, space->map, address);
}

tp_error *tp_perf_unwind(tp_perf_user_stacks *stacks, const tp_address_map *map, tp_frame_state *frame, tp_u32_vec *out)
{
    stacks->stack_switch = 0;
    size_t first = out->count;
    do {
        uint32_t location;
        way_up way;
        TP_TRY(tp_perf_locate(stacks->locations, map, frame->pc, !frame->interrupted, &location));
        TP_TRY(find_way_up(stacks, location, &way));
        // A signal handler returns to the first instruction of a trampoline, which no call precedes.
        if (way.step && way.step->is_signal_frame)
            TP_TRY(tp_perf_locate(stacks->locations, map, frame->pc, false, &location));
        TP_TRY_ALLOC(tp_vec_push(out, location));
        TP_TRY(TP_CHECK_LIMIT(stacks->unwinder.context, stack_depth, out->count));
        stacks->last_end = TP_PERF_STACK_LOST;
        if (!frame->stack.size)
            break;
        if (!way.step && !way.miss)
            stacks->last_end = out->count == first + 1 ? TP_PERF_STACK_BARE_LEAF : TP_PERF_STACK_BARE_CALLER;
        tp_perf_leaf_kind leaf = TP_PERF_LEAF_UNKNOWN;
        if (!way.step && !way.miss && frame->interrupted)
            TP_TRY(tp_perf_leave_leaf(stacks, map, location, frame, &leaf));
        if (leaf == TP_PERF_LEAF_FRAMELESS)
            continue;
        if (leaf == TP_PERF_LEAF_NEW_THREAD) {
            stacks->last_end = TP_PERF_STACK_WHOLE;
            break;
        }
        if (lacks_frame_pointer(way, frame))
            TP_TRY(tp_perf_find_frame_pointer(stacks, map, location, frame));
        bool has_left = step_up(stacks, location, way, frame);
        if (!has_left && way.step && frame->interrupted)
            TP_TRY(tp_perf_leave_by_saved_stack_pointer(stacks, map, way.step, frame, &has_left));
        if (!has_left) {
            if (is_outermost(way.step, frame))
                stacks->last_end = TP_PERF_STACK_WHOLE;
            stacks->stack_switch = way.step && way.step->frame_address.kind == TP_RULE_UNDEFINED ? frame->pc : 0;
            if (!tp_frame_get(frame, frame->cpu->frame_pointer, &stacks->switch_frame_pointer))
                stacks->switch_frame_pointer = 0;
            break;
        }
        frame->pc = tp_strip_signature(frame, frame->pc, is_code_in, &(address_space){stacks, map});
    } while (is_code(stacks, map, frame->pc - !frame->interrupted));
    if (frame->is_past_copy)
        stacks->last_end = TP_PERF_STACK_PAST_COPY;
    return NULL;
}

tp_error *tp_perf_cross_stack_switch(tp_perf_user_stacks *stacks, const tp_address_map *map, tp_cursor chain,
                                     tp_u32_vec *out)
{
    while (tp_cursor_left(&chain) && tp_cursor_u64(&chain) != stacks->stack_switch) {
    }
    for (uint64_t address; stacks->last_end == TP_PERF_STACK_LOST && (address = tp_cursor_u64(&chain));) {
        uint32_t location;
        way_up way;
        if (!is_code(stacks, map, address - 1))
            break;
        TP_TRY(tp_perf_locate(stacks->locations, map, address, true, &location));
        TP_TRY(find_way_up(stacks, location, &way));
        TP_TRY_ALLOC(tp_vec_push(out, location));
        if (way.step && has_no_caller(way.step))
            stacks->last_end = TP_PERF_STACK_WHOLE;
    }
    return NULL;
}

tp_error *tp_perf_unsaved_return_address(tp_perf_user_stacks *stacks, const tp_address_map *map,
                                         const tp_frame_state *frame, uint32_t leaf, uint64_t *out)
{
    *out = 0;
    uint64_t link;
    if (!tp_frame_get(frame, frame->cpu->link_register, &link))
        return NULL;
    way_up way;
    TP_TRY(find_way_up(stacks, leaf, &way));
    if (way.step && way.step->returns_by_register)
        *out = tp_strip_signature(frame, link, is_code_in, &(address_space){stacks, map});
    return NULL;
}

tp_error *tp_perf_user_stacks_report(const tp_perf_user_stacks *stacks)
{
    const tp_read_context *reader = stacks->locations->reader;
    if (stacks->has_unknown_cpu)
        return tp_warn_or_fail(reader->context, "%s: samples lack their callers: stacks of this CPU cannot be unwound",
                               reader->name);
    if (!stacks->stopped)
        return NULL;
    return tp_warn_or_fail(reader->context, "%s: %" PRIu64 " stacks end early for want of a binary, such as %s: %s",
                           reader->name, stacks->stopped,
                           tp_profile_string(stacks->locations->tasks->builder->profile, stacks->missing_path).data,
                           tp_miss_text(stacks->missing_reason));
}

void tp_perf_user_stacks_free(tp_perf_user_stacks *stacks)
{
    tp_unwinder_free(&stacks->unwinder);
    for (size_t i = 0; i < stacks->translators.count; i++)
        tp_translator_free(stacks->translators.items[i]);
    tp_vec_free(&stacks->translators);
    tp_vec_free(&stacks->ways);
}
