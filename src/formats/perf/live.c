// SPDX-License-Identifier: Apache-2.0
// live.c - joins the parts of the decoder that follow maps and put stacks together.
#include "formats/perf/live.h"

#include "binaries/binaries.h"
#include "formats/perf/chains.h"
#include "formats/perf/frame_search.h"

enum { LONGEST_CHAIN = 256 };

struct tp_perf_live {
    tp_perf_header header;
    tp_perf_tasks tasks;
    tp_perf_locations locations;
    tp_perf_user_stacks stacks;
};

tp_error *tp_perf_live_new(const tp_read_context *reader, tp_builder *into, uint16_t elf_machine, tp_perf_live **out)
{
    tp_perf_live *live = *out = calloc(1, sizeof *live);
    TP_TRY_ALLOC(live);
    live->header =
        (tp_perf_header){.is_live = true, .big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, .machine = elf_machine};
    live->tasks = (tp_perf_tasks){.builder = into, .header = &live->header, .command = TP_NONE};
    live->locations.reader = live->locations.generated.reader = reader;
    live->locations.tasks = live->locations.generated.tasks = &live->tasks;
    live->stacks = (tp_perf_user_stacks){.locations = &live->locations, .unwinder.context = reader->context};
    return NULL;
}

void tp_perf_live_free(tp_perf_live *live)
{
    if (!live)
        return;
    tp_perf_user_stacks_free(&live->stacks);
    tp_perf_locations_free(&live->locations);
    tp_perf_tasks_free(&live->tasks);
    tp_perf_header_free(&live->header);
    free(live);
}

tp_error *tp_perf_live_fork(tp_perf_live *live, uint32_t pid, uint32_t parent_pid)
{
    return tp_perf_tasks_fork(&live->tasks, pid, parent_pid);
}

tp_error *tp_perf_live_exec(tp_perf_live *live, uint32_t pid)
{
    return tp_perf_tasks_exec(&live->tasks, pid);
}

static tp_perf_mapping mapping_of(uint32_t pid, const tp_perf_live_mapping *given)
{
    return (tp_perf_mapping){.pid = pid,
                             .range = {.start = given->start, .limit = given->limit, .offset = given->offset},
                             .path = given->path,
                             .build_id = given->build_id,
                             .inode = {.inode = given->inode, .device = given->device},
                             .module = given->module};
}

tp_error *tp_perf_live_map(tp_perf_live *live, uint32_t pid, const tp_perf_live_mapping *mapping)
{
    return tp_perf_tasks_map_user_file(&live->tasks, mapping_of(pid, mapping), true);
}

tp_error *tp_perf_live_map_kernel(tp_perf_live *live, const tp_perf_live_mapping *mapping)
{
    return tp_perf_tasks_map_kernel_file(&live->tasks, mapping_of(UINT32_MAX, mapping));
}

tp_error *tp_perf_live_set_sample_layout(tp_perf_live *live, tp_bytes attribute)
{
    return tp_perf_events_add(&live->header.events, tp_cursor_of(attribute, live->header.big_endian), (tp_cursor){0});
}

// Cuts a chain before its user's part, and returns that.
static tp_cursor take_user_chain(tp_cursor *chain)
{
    size_t kernel_size = 0;
    tp_cursor user = *chain;
    while (tp_cursor_left(&user) && tp_cursor_u64(&user) != (uint64_t)PERF_CONTEXT_USER)
        kernel_size += sizeof(uint64_t);
    *chain = tp_cursor_take(chain, kernel_size);
    return user;
}

// Does for a thread that stands still what the kernel does for a sample. Only x86-64 knows its frame pointer by then.
static tp_cursor read_chain_past_switch(const tp_perf_live *live, uint64_t room[LONGEST_CHAIN])
{
    size_t count = 0;
    room[count++] = live->stacks.stack_switch;
    uint64_t record[2] = {live->header.machine == EM_X86_64 ? live->stacks.switch_frame_pointer : 0};
    while (count < LONGEST_CHAIN && tp_perf_read_live_memory(&live->stacks, record[0], record, sizeof record))
        room[count++] = record[1];
    return tp_cursor_of((tp_bytes){(const uint8_t *)room, count * sizeof *room}, live->header.big_endian);
}

static tp_error *unwind(tp_perf_live *live, const tp_perf_event *event, tp_perf_sample *sample, tp_u32_vec *out,
                        tp_perf_unwound *result)
{
    tp_cursor user_chain = take_user_chain(&sample->chain);
    live->stacks.live_tid = sample->tid;
    tp_perf_process *process;
    TP_TRY(tp_perf_tasks_find_process(&live->tasks, sample->pid, &process));
    if (process->program != TP_NONE)
        live->tasks.files.items[process->program].samples++;
    size_t first = out->count;
    tp_perf_chain_end chain;
    TP_TRY(tp_perf_sample_stack(&live->stacks, process, event, sample, out, &chain));
    if (chain.kind == TP_PERF_STACK_LOST && live->stacks.stack_switch) {
        uint64_t room[LONGEST_CHAIN];
        if (!(event->sample_type & PERF_SAMPLE_CALLCHAIN))
            user_chain = read_chain_past_switch(live, room);
        TP_TRY(tp_perf_cross_stack_switch(&live->stacks, &process->map, user_chain, out));
        chain.kind = live->stacks.last_end;
    }
    *result = (tp_perf_unwound){.end = chain.kind, .copy_size = sample->stack.size};
    tp_frame_state frame;
    if (chain.kind == TP_PERF_STACK_PAST_COPY && tp_perf_user_frame(&live->stacks, event, sample, &frame))
        result->stack_pointer = frame.stack_address;
    return tp_perf_generated_visit(&live->locations.generated, out->items + first, out->count - first, sample->time);
}

tp_error *tp_perf_live_unwind_record(tp_perf_live *live, tp_bytes bytes, tp_u32_vec *out, tp_perf_unwound *result)
{
    const tp_perf_event *event = &live->header.events.all.items[0];
    tp_cursor c = tp_cursor_of(bytes, live->header.big_endian);
    tp_perf_record record = {0};
    tp_perf_take_record(&c, &record);
    tp_perf_sample sample;
    TP_TRY(tp_perf_parse_sample(event, &record, &sample));
    return unwind(live, event, &sample, out, result);
}

tp_error *tp_perf_live_unwind_copy(tp_perf_live *live, const tp_perf_stack_copy *copy, tp_u32_vec *out,
                                   tp_perf_unwound *result)
{
    tp_perf_event event = {.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                           .user_registers = copy->register_mask};
    tp_bytes registers = {(const uint8_t *)copy->registers,
                          (size_t)__builtin_popcountll(copy->register_mask) * sizeof *copy->registers};
    tp_perf_sample sample = {.mode = PERF_MODE_USER,
                             .time = copy->time,
                             .pid = copy->pid,
                             .tid = copy->tid,
                             .registers = tp_cursor_of(registers, live->header.big_endian),
                             .register_abi = copy->is_32_bit ? PERF_REGS_ABI_32 : PERF_REGS_ABI_64,
                             .stack = copy->stack};
    return unwind(live, &event, &sample, out, result);
}

tp_error *tp_perf_live_same_function(tp_perf_live *live, uint32_t a, uint32_t b, bool *out)
{
    tp_perf_function first, second;
    TP_TRY(tp_perf_find_function(&live->stacks, a, &first));
    TP_TRY(tp_perf_find_function(&live->stacks, b, &second));
    *out = first.is_bounded && second.is_bounded && first.object == second.object && first.start == second.start;
    return NULL;
}

tp_error *tp_perf_live_finish(tp_perf_live *live)
{
    TP_TRY(tp_perf_locations_finish(&live->locations));
    return tp_perf_user_stacks_report(&live->stacks);
}
