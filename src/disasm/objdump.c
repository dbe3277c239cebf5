// SPDX-License-Identifier: Apache-2.0
// objdump.c - decodes instructions by running llvm-objdump or GNU objdump.
#include <inttypes.h>
#include <unistd.h>

#include "base/path.h"
#include "base/process.h"
#include "disasm/decoder.h"

static bool is_objdump_entry(tp_str entry, tp_str *tool, tp_str *folder)
{
    return tp_str_cut(entry, ":", tool, folder) && (tp_str_is(*tool, "objdump") || tp_str_is(*tool, "llvm-objdump"));
}

bool tp_objdump_is_asked_for(const char *tools)
{
    tp_str rest = tp_str_of(tools), entry, tool, folder;
    while (tp_str_next_item(&rest, ',', &entry))
        if (is_objdump_entry(entry, &tool, &folder))
            return true;
    return false;
}

// Leaves *program alone if it is set already.
static tp_error *look_in(tp_str folder, const char *const *names, tp_arena *arena, const char **program)
{
    for (; *names && !*program; names++) {
        char *path = tp_arena_printf(arena, "%.*s/%s", TP_STR_ARGS(folder), *names);
        TP_TRY_ALLOC(path);
        if (tp_file_is_regular(path) && access(path, X_OK) == 0)
            *program = path;
    }
    return NULL;
}

tp_error *tp_objdump_find(const tp_disasm_cpu *cpu, const char *tools, tp_arena *arena, const char **program)
{
    const char *const names[] = {"llvm-objdump", tp_arena_printf(arena, "%s-objdump", cpu->gnu_prefix), "objdump",
                                 NULL};
    TP_TRY_ALLOC(names[1]);
    *program = NULL;
    tp_str entry, tool, folder;
    for (tp_str rest = tp_str_of(tools); tp_str_next_item(&rest, ',', &entry);) {
        if (is_objdump_entry(entry, &tool, &folder)) {
            // "objdump:DIR" means GNU's, if DIR has both.
            TP_TRY(look_in(folder, tp_str_is(tool, "objdump") ? names + 1 : names, arena, program));
            TP_TRY(look_in(folder, names, arena, program));
        }
    }
    for (tp_str rest = tp_str_of(tools); tp_str_next_item(&rest, ',', &entry);)
        if (!tp_str_contains(entry, ":"))
            TP_TRY(look_in(entry, names, arena, program));
    for (const char *const *name = names; *name; name++)
        for (tp_str rest = tp_str_of(getenv("PATH")); tp_str_next_item(&rest, ':', &entry);)
            TP_TRY(look_in(entry, (const char *const[]){*name, NULL}, arena, program));
    return NULL;
}

// objdump counts from 0 in each section of a relocatable file.
static const tp_section *rebased_section(const tp_object *object, uint64_t address)
{
    return object->type == TP_OBJECT_RELOCATABLE ? tp_object_section_at(object, address) : NULL;
}

static tp_error *run(const tp_context *context, const char *program, const tp_object *object, bool is_bundled,
                     const tp_decode_job *job, tp_buffer *out)
{
    TP_AUTO_ARENA scratch = {0};
    const tp_section *section = is_bundled ? NULL : rebased_section(object, job->address);
    uint64_t start = job->address - (section ? section->address : 0);
    bool is_llvm = tp_str_starts_with(tp_path_base(tp_str_of(program)), "llvm-");
    const char *argv[12] = {program, "--disassemble", "--disassemble-zeroes", "--no-show-raw-insn"};
    size_t count = 4;
    TP_TRY_ALLOC(argv[count++] = tp_arena_printf(&scratch, "--start-address=0x%" PRIx64, start));
    TP_TRY_ALLOC(argv[count++] = tp_arena_printf(&scratch, "--stop-address=0x%" PRIx64, start + job->bytes.size));
    if (section)
        TP_TRY_ALLOC(argv[count++] = tp_arena_printf(&scratch, "--section=%s", section->name));
    if (job->cpu->isa == TP_ISA_X86 && job->intel_syntax)
        argv[count++] = is_llvm ? "--x86-asm-syntax=intel" : "-Mintel";
    if (is_llvm && (job->cpu->isa == TP_ISA_ARM || job->cpu->isa == TP_ISA_THUMB))
        TP_TRY_ALLOC(argv[count++] = tp_arena_printf(&scratch, "--triple=%s", job->cpu->triple));
    else if (job->cpu->isa == TP_ISA_THUMB)
        argv[count++] = "-Mforce-thumb";
    // A bare name that starts with - or @ would be taken for an option or a file of options.
    const char *path = is_bundled ? "/dev/stdin" : object->path;
    TP_TRY_ALLOC(argv[count] = tp_arena_printf(&scratch, "%s%s", path[0] == '/' ? "" : "./", path));
    TP_AUTO_BUFFER input = {0};
    if (is_bundled)
        tp_put_code_as_elf(&input, object, job->address, job->bytes);
    TP_TRY(tp_buffer_finish(&input));
    TP_TRY(tp_process_run(context, argv, tp_str_as_bytes(tp_buffer_str(&input)), out));
    return tp_buffer_finish(out);
}

static tp_str last_word(tp_str text)
{
    size_t start = text.size;
    while (start > 0 && !strchr(" \t,", text.data[start - 1]))
        start--;
    return tp_str_skip(text, start);
}

// objdump writes a target as "1234 <name+0x10>". Its name is dropped, since it knows nothing of debug files.
static void parse_target(const tp_disasm_cpu *cpu, uint64_t shift, tp_decoded *instruction)
{
    tp_str head, name;
    if (!tp_str_cut(instruction->text, " <", &head, &name))
        return;
    tp_str number = last_word(head), operation = tp_str_trim(tp_str_head(head, head.size - number.size));
    tp_str_eat(&number, "0x");
    if (!tp_parse_uint(number, 16, &instruction->target))
        return;
    instruction->target += shift;
    if (tp_str_eat_suffix(&operation, cpu->comment) || tp_str_eat_suffix(&operation, ";")) {
        instruction->target_kind = TP_TARGET_INDIRECT;
        instruction->text = tp_str_trim(operation);
        return;
    }
    bool loads = tp_str_starts_with(head, "adr") || tp_str_starts_with(head, "ld") || tp_str_starts_with(head, "larl");
    instruction->target_kind = loads ? TP_TARGET_OPERAND : TP_TARGET_BRANCH;
    instruction->text = head;
}

// Reads "  1234:\tmov %rsp,%rbp".
static bool parse_line(const tp_disasm_cpu *cpu, uint64_t shift, tp_str line, tp_decoded *out)
{
    *out = (tp_decoded){0};
    line = tp_str_trim(line);
    if (!tp_str_eat_uint(&line, 16, &out->address) || !tp_str_eat(&line, ":"))
        return false;
    out->address += shift;
    line = tp_str_trim(line);
    if (!tp_str_contains(line, "(bad)") && !tp_str_starts_with(line, "<unknown>") && !tp_str_starts_with(line, "."))
        out->text = line;
    parse_target(cpu, shift, out);
    return true;
}

// Hands over an instruction that runs up to `end`. Whatever is too long for one is shown as bytes.
static tp_error *take_up_to(const tp_decode_job *job, tp_decoded instruction, uint64_t end)
{
    enum { LONGEST_INSTRUCTION = 16 };
    if (instruction.text.size && end - instruction.address <= LONGEST_INSTRUCTION) {
        instruction.size = (uint32_t)(end - instruction.address);
        return job->take(job->receiver, &instruction);
    }
    for (tp_decoded bytes = {.address = instruction.address}; bytes.address < end; bytes.address += bytes.size) {
        tp_bytes rest = {job->bytes.data + (bytes.address - job->address), end - bytes.address};
        bytes.size = tp_cpu_skip_size(job->cpu, rest);
        TP_TRY(job->take(job->receiver, &bytes));
    }
    return NULL;
}

tp_error *tp_objdump_decode(const tp_context *context, const char *program, const tp_object *object, bool is_bundled,
                            const tp_decode_job *job)
{
    TP_AUTO_BUFFER printed = {0};
    TP_TRY(tp_error_wrap(run(context, program, object, is_bundled, job, &printed),
                         "objdump failed (the package llvm can stand in)"));
    const tp_section *section = is_bundled ? NULL : rebased_section(object, job->address);
    uint64_t end = job->address + job->bytes.size;
    tp_decoded pending = {.address = job->address}, next;
    bool any = false;
    for (tp_str rest = tp_buffer_str(&printed), line; tp_str_next_line(&rest, &line);) {
        if (!parse_line(job->cpu, section ? section->address : 0, line, &next) || next.address >= end)
            continue;
        if (next.address > pending.address)
            TP_TRY(take_up_to(job, pending, next.address));
        if (next.address >= pending.address)
            pending = next;
        any = true;
    }
    if (!any)
        return tp_error_new(TP_ERR_UNSUPPORTED, "%s printed no instructions", program);
    return take_up_to(job, pending, end);
}
