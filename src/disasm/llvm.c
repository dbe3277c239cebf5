// SPDX-License-Identifier: Apache-2.0
// llvm.c - decodes instructions with LLVM's C interface, from the newest library that is installed.
#include <pthread.h>
#include <stdio.h>

#include "base/dynlib.h"
#include "disasm/decoder.h"
#include "disasm/llvm_libraries.h"

// From llvm-c/Disassembler.h, which building does not need: the interface is stable.
// Its option for comments stays off, since release 14 loops forever on some of them.
enum { OPTION_HEX = 2, OPTION_OTHER_SYNTAX = 4 };
enum { REFERENCE_NONE = 0, REFERENCE_BRANCH = 1, REFERENCE_LOAD = 2 };
typedef const char *lookup_callback(void *state, uint64_t value, uint64_t *kind, uint64_t pc, const char **name);

typedef struct {
    void (*register_info)(void);
    void (*register_machine_code)(void);
    void (*register_disassembler)(void);
    void *(*create)(const char *triple, const char *processor, const char *features, void *state, int tag,
                    void *operand_callback, lookup_callback *lookup);
    int (*set_options)(void *decoder, uint64_t options);
    size_t (*decode)(void *decoder, const uint8_t *bytes, uint64_t size, uint64_t pc, char *text, size_t text_size);
    void (*dispose)(void *decoder);
} llvm_functions;

struct tp_llvm {
    llvm_functions call;
    unsigned release;
};

static const struct {
    const char *name;
    bool tells_targets; // through the lookup callback
} backends[] = {
    [TP_ISA_X86] = {"X86", true},      [TP_ISA_AARCH64] = {"AArch64", false}, [TP_ISA_ARM] = {"ARM", true},
    [TP_ISA_THUMB] = {"ARM", true},    [TP_ISA_RISCV] = {"RISCV", false},     [TP_ISA_POWERPC] = {"PowerPC", false},
    [TP_ISA_S390] = {"SystemZ", true},
};

// LLVM keeps its CPUs in a registry for the whole process, which it does not lock.
static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;

static tp_error *load_library(const char *file_name, const char *backend, llvm_functions *call)
{
    char names[3][64];
    snprintf(names[0], sizeof names[0], "LLVMInitialize%sTargetInfo", backend);
    snprintf(names[1], sizeof names[1], "LLVMInitialize%sTargetMC", backend);
    snprintf(names[2], sizeof names[2], "LLVMInitialize%sDisassembler", backend);
    const char *const sonames[] = {file_name, NULL};
    const tp_dynlib_symbol symbols[] = {
        {names[0], offsetof(llvm_functions, register_info)},
        {names[1], offsetof(llvm_functions, register_machine_code)},
        {names[2], offsetof(llvm_functions, register_disassembler)},
        {"LLVMCreateDisasmCPUFeatures", offsetof(llvm_functions, create)},
        {"LLVMSetDisasmOptions", offsetof(llvm_functions, set_options)},
        {"LLVMDisasmInstruction", offsetof(llvm_functions, decode)},
        {"LLVMDisasmDispose", offsetof(llvm_functions, dispose)},
    };
    return tp_dynlib_load(sonames, "llvm", symbols, TP_COUNT_OF(symbols), call);
}

tp_error *tp_llvm_new(const tp_disasm_cpu *cpu, tp_llvm **out)
{
    TP_AUTO_FREE tp_llvm_library_vec libraries = {0};
    TP_TRY(tp_llvm_list_libraries(&libraries));
    for (size_t i = 0; i < libraries.count; i++) {
        tp_llvm llvm = {.release = libraries.items[i].release};
        tp_error *error = load_library(libraries.items[i].file_name, backends[cpu->isa].name, &llvm.call);
        if (error) {
            TP_TRY(tp_error_keep_fatal(error));
            continue;
        }
        TP_TRY_ALLOC(*out = malloc(sizeof llvm));
        **out = llvm;
        return NULL;
    }
    return tp_error_new(TP_ERR_UNSUPPORTED, "LLVM's library is not installed");
}

void tp_llvm_free(tp_llvm *llvm)
{
    free(llvm);
}

// LLVM asks for the name of each address that an instruction refers to. This gives none, and notes the address.
static const char *note_target(void *state, uint64_t value, uint64_t *kind, uint64_t pc, const char **name)
{
    (void)pc;
    tp_decoded *instruction = state;
    if (*kind == REFERENCE_BRANCH || *kind == REFERENCE_LOAD) {
        instruction->target_kind = *kind == REFERENCE_BRANCH ? TP_TARGET_BRANCH : TP_TARGET_INDIRECT;
        instruction->target = value;
    }
    *kind = REFERENCE_NONE;
    *name = NULL;
    return NULL;
}

static void *create_decoder(const tp_llvm *llvm, const tp_decode_job *job, tp_decoded *current)
{
    const char *processor, *features;
    tp_cpu_llvm_names(job->cpu, llvm->release, &processor, &features);
    lookup_callback *lookup = backends[job->cpu->isa].tells_targets ? note_target : NULL;
    pthread_mutex_lock(&registry_lock);
    llvm->call.register_info();
    llvm->call.register_machine_code();
    llvm->call.register_disassembler();
    void *decoder = llvm->call.create(job->cpu->triple, processor, features, current, 0, NULL, lookup);
    // First, since it replaces the printer that holds the other option.
    if (decoder && job->cpu->isa == TP_ISA_X86 && job->intel_syntax)
        llvm->call.set_options(decoder, OPTION_OTHER_SYNTAX);
    pthread_mutex_unlock(&registry_lock);
    if (decoder)
        llvm->call.set_options(decoder, OPTION_HEX);
    return decoder;
}

static tp_error *decode_all(const tp_context *context, const tp_llvm *llvm, void *decoder, const tp_decode_job *job,
                            tp_decoded *current)
{
    tp_bytes before = {0};
    for (size_t at = 0; at < job->bytes.size; at += current->size) {
        TP_TRY(tp_check_cancelled(context));
        tp_bytes rest = {job->bytes.data + at, job->bytes.size - at};
        char printed[512];
        *current = (tp_decoded){.address = job->address + at};
        size_t size = llvm->call.decode(decoder, rest.data, rest.size, current->address, printed, sizeof printed);
        if (size > 0 && size <= rest.size) {
            current->size = (uint32_t)size;
            current->text = tp_str_trim(tp_str_of(printed));
            tp_cpu_find_target(job->cpu, before, (tp_bytes){rest.data, size}, current);
        } else {
            *current = (tp_decoded){.address = current->address, .size = tp_cpu_skip_size(job->cpu, rest)};
        }
        before = (tp_bytes){rest.data, current->size};
        TP_TRY(job->take(job->receiver, current));
    }
    return NULL;
}

// Each job has a decoder of its own, since one carries state from instruction to instruction, as in Thumb's IT blocks.
tp_error *tp_llvm_decode(const tp_context *context, tp_llvm *llvm, const tp_decode_job *job)
{
    tp_decoded current;
    void *decoder = create_decoder(llvm, job, &current);
    if (!decoder)
        return tp_error_new(TP_ERR_UNSUPPORTED, "LLVM %u cannot decode %s", llvm->release, job->cpu->triple);
    tp_error *error = decode_all(context, llvm, decoder, job, &current);
    llvm->call.dispose(decoder);
    return error;
}
