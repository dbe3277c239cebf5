// SPDX-License-Identifier: Apache-2.0
// disasm.c - splits a function into code and data, has a decoder read the code, and names what it refers to.
#include "disasm/disasm.h"

#include <inttypes.h>

#include "base/sort.h"
#include "disasm/decoder.h"
#include "object/demangle.h"
#include "object/go_table.h"
#include "profile/placeholder.h"

enum { TAB_WIDTH = 8, COMMENT_COLUMN = 32 };

struct tp_disassembler {
    const tp_context *context;
    tp_code code;
    bool intel_syntax;
    tp_llvm *llvm;       // or else
    const char *objdump; // in `arena`
    tp_code_mark_vec marks;
    const tp_excerpt *bundled;  // what is being decoded, if it is from a bundle
    uint64_t bundled_text_size; // of all instructions from bundles so far
    tp_arena arena;
    tp_buffer text;
};

// Receives the instructions of one job.
typedef struct {
    tp_disassembler *disassembler;
    const tp_decode_job *job;
    tp_arena *arena;
    tp_instruction_vec *out;
    bool after_prefix; // the last instruction is only the start of the next
} collector;

tp_error *tp_code_find_symbol(const tp_context *context, const tp_code *code, uint64_t address, tp_symbol *out)
{
    if (tp_symbols_find(code->symbols, address, out) ||
        (code->own_symbols && tp_symbols_find(code->own_symbols, address, out)))
        return NULL;
    *out = (tp_symbol){0};
    const tp_go_table *table;
    TP_TRY(tp_object_go_table(context, code->object, &table));
    TP_AUTO_FREE tp_go_frame_vec frames = {0};
    if (table)
        TP_TRY(tp_go_table_find(context, table, address, &frames));
    const tp_go_frame *outer = frames.count ? &frames.items[frames.count - 1] : NULL;
    if (outer && outer->entry <= address && address < outer->end)
        *out = (tp_symbol){
            .address = outer->entry,
            .size = outer->end - outer->entry,
            .end = outer->end,
            .name = outer->function,
            .module = "",
            .code = true,
        };
    return NULL;
}

tp_error *tp_code_marks(const tp_code *code, tp_code_mark_vec *out)
{
    uint16_t machine = code->object->machine;
    bool has_marks = code->symbols && (machine == EM_ARM || machine == EM_AARCH64 || machine == EM_RISCV);
    return has_marks ? tp_symbols_marks(code->symbols, out) : NULL;
}

static tp_error *choose_decoder(tp_disassembler *d, const tp_disasm_cpu *cpu, const char *tools)
{
    bool prefer_program = tp_objdump_is_asked_for(tools);
    if (prefer_program)
        TP_TRY(tp_objdump_find(cpu, tools, &d->arena, &d->objdump));
    if (!d->objdump)
        TP_TRY(tp_error_keep_fatal(tp_llvm_new(cpu, &d->llvm)));
    if (!d->llvm && !prefer_program)
        TP_TRY(tp_objdump_find(cpu, tools, &d->arena, &d->objdump));
    if (!d->llvm && !d->objdump)
        return tp_error_new(TP_ERR_UNSUPPORTED, "disassembling needs LLVM's library (release 14 or later) or objdump: "
                                                "install the package llvm, or binutils-multiarch");
    return NULL;
}

tp_error *tp_disassembler_new(const tp_context *context, const tp_code *code, const tp_disasm_options *options,
                              tp_disassembler **out)
{
    tp_disasm_cpu cpu;
    if (!tp_cpu_of(code->object, false, &cpu))
        return tp_error_new(TP_ERR_UNSUPPORTED, "cannot disassemble code for this CPU (%s, ELF machine %u)",
                            tp_object_arch(code->object), code->object->machine);
    tp_disassembler *d = calloc(1, sizeof *d);
    TP_TRY_ALLOC(d);
    *d = (tp_disassembler){.context = context, .code = *code, .intel_syntax = options->intel_syntax};
    tp_error *error = choose_decoder(d, &cpu, options->tools);
    if (!error)
        error = tp_code_marks(code, &d->marks);
    if (error)
        tp_disassembler_free(d);
    else
        *out = d;
    return error;
}

void tp_disassembler_free(tp_disassembler *d)
{
    if (!d)
        return;
    tp_llvm_free(d->llvm);
    tp_vec_free(&d->marks);
    tp_arena_release(&d->arena);
    tp_buffer_free(&d->text);
    free(d);
}

// The symbol that holds an address that the excerpt refers to. Its name is NULL if there is none.
static tp_symbol find_bundled_target(const tp_excerpt *excerpt, uint64_t address)
{
    const tp_excerpt_target *targets = excerpt->targets;
    size_t below = tp_count_keys_up_to(targets, excerpt->target_count, sizeof *targets, address);
    if (below && targets[below - 1].address == address)
        return (tp_symbol){.address = targets[below - 1].symbol_address, .name = targets[below - 1].name};
    bool is_own =
        address - excerpt->address < excerpt->bytes.size && !tp_parse_placeholder(tp_str_of(excerpt->name), NULL);
    return (tp_symbol){.address = excerpt->address, .name = is_own ? excerpt->name : NULL};
}

// Writes "0x1234 <name+0x10>", or the number alone.
static tp_error *put_target(tp_disassembler *d, uint64_t target, bool named)
{
    tp_symbol symbol = {0};
    if (named && d->bundled)
        symbol = find_bundled_target(d->bundled, target);
    else if (named)
        TP_TRY(tp_code_find_symbol(d->context, &d->code, target, &symbol));
    tp_printf(&d->text, "0x%" PRIx64, target);
    if (!symbol.name)
        return NULL;
    tp_puts(&d->text, " <");
    tp_demangle(tp_str_of(symbol.name), TP_DEMANGLE_LLVM, &d->text);
    if (target != symbol.address)
        tp_printf(&d->text, "+0x%" PRIx64, target - symbol.address);
    tp_put_char(&d->text, '>');
    return NULL;
}

// In a relocatable file, a reference that the linker has yet to fill in seems to point at its own instruction.
static bool is_unlinked(const tp_object *object, const tp_decoded *instruction)
{
    return object->type == TP_OBJECT_RELOCATABLE && instruction->target - instruction->address <= instruction->size;
}

// LLVM puts tabs and even line ends between prefixes. Only the last tab, which follows the mnemonic, stays.
static void put_operation(tp_buffer *out, tp_str text)
{
    size_t last_tab = tp_str_find_last_byte(text, '\t');
    bool blank = false;
    for (size_t i = 0; i < text.size; i++) {
        bool was_blank = blank;
        blank = text.data[i] == '\n' || (text.data[i] == '\t' && i != last_tab);
        if (!blank || !was_blank)
            tp_put_char(out, blank ? ' ' : text.data[i]);
    }
}

static void start_comment(tp_buffer *text, const tp_disasm_cpu *cpu)
{
    size_t column = 0;
    for (size_t i = 0; i < text->size; i++)
        column += text->data[i] == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
    tp_put_repeated(text, ' ', column < COMMENT_COLUMN ? COMMENT_COLUMN - column : 1);
    tp_printf(text, "%s ", cpu->comment);
}

static tp_error *put_instruction(tp_disassembler *d, const tp_disasm_cpu *cpu, const tp_decoded *instruction)
{
    tp_str text = instruction->text;
    bool named = !is_unlinked(d->code.object, instruction);
    bool replaces_operand =
        instruction->target_kind == TP_TARGET_BRANCH || instruction->target_kind == TP_TARGET_OPERAND;
    while (replaces_operand && text.size && !strchr(" \t,", text.data[text.size - 1]))
        text.size--;
    put_operation(&d->text, text);
    if (replaces_operand)
        return put_target(d, instruction->target, named);
    if (instruction->target_kind == TP_TARGET_INDIRECT && named) {
        start_comment(&d->text, cpu);
        return put_target(d, instruction->target, true);
    }
    return NULL;
}

static void put_bytes(tp_buffer *text, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tp_printf(text, "%s0x%02x", i ? ", " : ".byte\t", bytes[i]);
}

// LLVM decodes some x86 prefixes, such as `lock`, as instructions. The CPU takes them as part of what follows.
static bool is_prefix(const uint8_t *bytes, size_t count, bool is_64_bit)
{
    static const uint8_t prefixes[] = {0xf0, 0xf2, 0xf3, 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67};
    for (size_t i = 0; i < count; i++)
        if (!memchr(prefixes, bytes[i], sizeof prefixes) && !(is_64_bit && bytes[i] >> 4 == 4))
            return false;
    return true;
}

static tp_error *collect(void *receiver, const tp_decoded *given)
{
    enum { LONGEST_X86_INSTRUCTION = 15 };
    collector *c = receiver;
    tp_disassembler *d = c->disassembler;
    const tp_disasm_cpu *cpu = c->job->cpu;
    tp_decoded decoded = *given;
    if (!cpu->is_64_bit)
        decoded.target &= UINT32_MAX;
    const uint8_t *bytes = c->job->bytes.data + (decoded.address - c->job->address);
    tp_instruction instruction = {.address = decoded.address, .size = decoded.size, .target = decoded.target};
    instruction.is_branch = decoded.target_kind == TP_TARGET_BRANCH && !is_unlinked(d->code.object, &decoded);

    d->text.size = 0;
    if (c->after_prefix && decoded.text.size &&
        c->out->items[c->out->count - 1].size + decoded.size <= LONGEST_X86_INSTRUCTION) {
        tp_instruction prefix = c->out->items[--c->out->count];
        instruction.address = prefix.address;
        instruction.size += prefix.size;
        tp_printf(&d->text, "%s ", prefix.text);
    }
    c->after_prefix = cpu->isa == TP_ISA_X86 && decoded.text.size && is_prefix(bytes, decoded.size, cpu->is_64_bit);
    if (decoded.text.size)
        TP_TRY(put_instruction(d, cpu, &decoded));
    else
        put_bytes(&d->text, bytes, decoded.size);
    TP_TRY(tp_buffer_finish(&d->text));
    // Each of a stranger's instructions could name a symbol of the greatest length.
    if (d->bundled)
        TP_TRY(TP_CHECK_LIMIT(d->context, decompressed_size, d->bundled_text_size += d->text.size));
    TP_TRY_ALLOC(instruction.text = tp_arena_string(c->arena, tp_buffer_str(&d->text)));
    TP_TRY_ALLOC(tp_vec_push(c->out, instruction));
    return NULL;
}

static tp_error *collect_data(const tp_decode_job *job)
{
    for (size_t at = 0; at < job->bytes.size; at += 4)
        TP_TRY(job->take(job->receiver, &(tp_decoded){job->address + at, (uint32_t)TP_MIN(4, job->bytes.size - at)}));
    return NULL;
}

static tp_error *decode_stretch(tp_disassembler *d, tp_code_mark mark, tp_bytes bytes, tp_arena *arena,
                                tp_instruction_vec *out)
{
    tp_disasm_cpu cpu;
    tp_cpu_of(d->code.object, mark.kind == TP_MARK_THUMB, &cpu);
    tp_decode_job job = {
        .cpu = &cpu, .address = mark.address, .bytes = bytes, .intel_syntax = d->intel_syntax, .take = collect};
    job.receiver = &(collector){.disassembler = d, .job = &job, .arena = arena, .out = out};
    if (mark.kind == TP_MARK_DATA)
        return collect_data(&job);
    if (d->llvm)
        return tp_llvm_decode(d->context, d->llvm, &job);
    return tp_objdump_decode(d->context, d->objdump, d->code.object, d->bundled != NULL, &job);
}

bool tp_code_excerpt(const tp_code *code, const tp_code_mark_vec *marks, const tp_symbol *symbol, tp_excerpt *out)
{
    tp_bytes bytes = tp_object_bytes_at(code->object, symbol->address);
    if (!bytes.size || symbol->end <= symbol->address)
        return false;
    bytes.size = TP_MIN(bytes.size, symbol->end - symbol->address);
    const tp_code_mark *all = marks->items;
    size_t first = tp_count_keys_up_to(all, marks->count, sizeof *all, symbol->address);
    size_t end = tp_count_keys_up_to(all, marks->count, sizeof *all, symbol->address + bytes.size - 1);
    *out = (tp_excerpt){
        .address = symbol->address,
        .name = symbol->name,
        .bytes = bytes,
        .is_thumb = symbol->is_thumb || (first > 0 && all[first - 1].kind == TP_MARK_THUMB && !symbol->size),
        .marks = end > first ? all + first : NULL,
        .mark_count = end - first,
    };
    return true;
}

static tp_error *decode_excerpt(tp_disassembler *d, const tp_excerpt *excerpt, tp_arena *arena, tp_instruction_vec *out)
{
    tp_code_mark mark = {excerpt->address, excerpt->is_thumb ? TP_MARK_THUMB : TP_MARK_CODE};
    for (size_t next = 0;; mark = excerpt->marks[next++]) {
        bool is_last = next == excerpt->mark_count;
        uint64_t stop = is_last ? excerpt->address + excerpt->bytes.size : excerpt->marks[next].address;
        tp_bytes stretch = {excerpt->bytes.data + (mark.address - excerpt->address), stop - mark.address};
        if (stretch.size)
            TP_TRY(decode_stretch(d, mark, stretch, arena, out));
        if (is_last)
            return NULL;
    }
}

tp_error *tp_disassemble(tp_disassembler *d, const tp_symbol *symbol, tp_arena *arena, tp_instruction_vec *out)
{
    tp_excerpt excerpt;
    if (!tp_code_excerpt(&d->code, &d->marks, symbol, &excerpt))
        return tp_error_new(TP_ERR_NOT_FOUND, "%s holds no code at 0x%" PRIx64, d->code.object->path, symbol->address);
    d->bundled = NULL;
    return decode_excerpt(d, &excerpt, arena, out);
}

tp_error *tp_disassemble_bundled(tp_disassembler *d, const tp_excerpt *excerpt, tp_arena *arena,
                                 tp_instruction_vec *out)
{
    d->bundled = excerpt;
    return decode_excerpt(d, excerpt, arena, out);
}
