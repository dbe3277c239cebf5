// SPDX-License-Identifier: Apache-2.0
// unwinder.c - chooses among a binary's sources of call frame information.
#include "unwind/unwinder.h"

#include "object/go_table.h"

typedef struct tp_binary_tables {
    tp_cfi of_kind[2];
    bool is_open[2];
} tables;

static tp_error *open_table(const tp_context *context, const tp_binary *binary, tp_cfi_kind kind, tp_cfi *out)
{
    tp_debug_files debug = {0};
    if (kind == TP_DEBUG_FRAME && !tp_object_section(binary->object, ".debug_frame"))
        TP_TRY(tp_binary_debug_files(binary, context, &debug));
    return tp_cfi_open(context, debug.separate && !debug.shift ? debug.separate : binary->object, kind, out);
}

static tp_error *find_row(tp_unwinder *unwinder, const tp_binary *binary, tp_cfi_kind kind, uint64_t address,
                          tp_cfi_row *row, bool *found)
{
    if (binary->number >= unwinder->tables.count)
        TP_TRY_ALLOC(tp_vec_append(&unwinder->tables, NULL, binary->number + 1 - unwinder->tables.count));
    tables *t = &unwinder->tables.items[binary->number];
    if (!t->is_open[kind]) {
        t->is_open[kind] = true;
        TP_TRY(open_table(unwinder->context, binary, kind, &t->of_kind[kind]));
    }
    *found = tp_cfi_find_row(&t->of_kind[kind], address, row);
    return NULL;
}

// Only GNU ld describes the stubs that it writes, and only for x86.
static bool is_stub(const tp_object *object, uint64_t address)
{
    const tp_section *section = tp_object_section_at(object, address);
    tp_str name = tp_str_of(section ? section->name : NULL);
    return tp_str_starts_with(name, ".plt") || tp_str_is(name, ".iplt");
}

// Go's own table is there even in a stripped program. Unlike its .debug_frame, it also tells where a stack ends.
static tp_error *find_go_row(const tp_unwinder *unwinder, const tp_object *object, const tp_cpu *cpu, uint64_t address,
                             tp_cfi_row *row, bool *found)
{
    static const char *const entries[] = {"runtime.goexit", "runtime.mstart",    "runtime.rt0_go",
                                          "runtime.mcall",  "runtime.morestack", NULL};
    const tp_go_table *table = NULL;
    tp_go_stack_use use;
    if (cpu->frame_pointer != TP_NO_COLUMN)
        TP_TRY(tp_object_go_table(unwinder->context, object, &table));
    if (!(*found = table && tp_go_table_find_stack_use(table, address, &use)))
        return NULL;
    tp_row_at_function_entry(cpu, row);
    row->frame_address.offset += use.frame_size;
    tp_cfi_rule *return_address = &row->registers[row->return_column];
    if (cpu->link_register != TP_NO_COLUMN && use.frame_size) // it lies at the bottom of the frame
        *return_address =
            (tp_cfi_rule){.kind = TP_RULE_AT_OFFSET, .column = row->return_column, .offset = -(uint64_t)use.frame_size};
    if (cpu->machine == EM_X86_64 && use.frame_size) // the frame pointer lies below the return address
        row->registers[cpu->frame_pointer] = (tp_cfi_rule){
            .kind = TP_RULE_AT_OFFSET, .column = cpu->frame_pointer, .offset = -(uint64_t)cpu->word_size * 2};
    if (tp_str_is_any(tp_str_of(use.function), entries))
        *return_address = (tp_cfi_rule){.kind = TP_RULE_UNDEFINED, .column = row->return_column};
    else if (use.switches_stacks)
        row->frame_address.kind = TP_RULE_UNDEFINED;
    return NULL;
}

tp_error *tp_unwinder_find_step(tp_unwinder *unwinder, const tp_binary *binary, uint64_t address, const tp_step **out)
{
    *out = NULL;
    const tp_cpu *cpu = binary->object ? tp_cpu_find(binary->object->machine) : NULL;
    if (!cpu)
        return NULL;
    tp_cfi_row row;
    bool found;
    TP_TRY(find_row(unwinder, binary, TP_EH_FRAME, address, &row, &found));
    if (!found && is_stub(binary->object, address)) {
        tp_row_at_function_entry(cpu, &row);
        found = true;
    }
    if (!found)
        TP_TRY(find_go_row(unwinder, binary->object, cpu, address, &row, &found));
    if (!found)
        TP_TRY(find_row(unwinder, binary, TP_DEBUG_FRAME, address, &row, &found));
    if (found) {
        *out = tp_step_from_row(&unwinder->steps, &row);
        TP_TRY_ALLOC(*out);
    }
    return NULL;
}

void tp_unwinder_free(tp_unwinder *unwinder)
{
    for (size_t i = 0; i < unwinder->tables.count; i++) {
        tp_cfi_free(&unwinder->tables.items[i].of_kind[TP_EH_FRAME]);
        tp_cfi_free(&unwinder->tables.items[i].of_kind[TP_DEBUG_FRAME]);
    }
    tp_vec_free(&unwinder->tables);
    tp_arena_release(&unwinder->steps);
}
