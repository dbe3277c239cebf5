// SPDX-License-Identifier: Apache-2.0
// record.h - records a command or running processes into a profile, with the best method that the system allows.
//
//   target.c          starts the command, and says when the recording is over
//   perf_sampler.c    records with perf events (perf_events.c, ring.c)
//   ptrace_sampler.c  records where those are refused (system_calls.c, cpu.c)
//   mapped_files.c    opens each file as it is mapped
//   stacks.c          has the perf decoder (formats/perf/live.h) unwind a stack
//   account.c         shares out a thread's time among its stacks; ledger.c enters it into the profile
//   notes.c           tells the user what was used, what is missing, and what would help (runtimes.c)
#pragma once

#include "binaries/binaries.h"
#include "profile/profile.h"
#include "record/target.h"

#define TP_HIGHEST_FREQUENCY 10000

typedef enum {
    TP_SAMPLING_KERNEL, // perf events, also in the kernel
    TP_SAMPLING_USER,   // perf events, only in user mode
    TP_SAMPLING_PTRACE,
} tp_sampling_method;

// How a recording went.
typedef struct {
    tp_sampling_method method;
    unsigned frequency;
    int perf_refusal;        // the errno with which perf events were refused, or 0
    pid_t refused_pid;       // the process that the last method was refused for, or 0
    size_t refused_children; // of the named processes, which are left out
    bool was_refused_memory; // so that blocked threads' stacks could not be read
    bool has_short_threads;  // much CPU time was left over when threads ended
    uint64_t lost_samples, lost_task_records;
    uint64_t stack_count, deep_stack_count, broken_stack_count; // deep ones did not fit their copies
} tp_recording_facts;

typedef struct {
    const tp_context *context;
    tp_binaries *binaries; // gains the files that were mapped
    tp_target *target;     // not yet started
    unsigned frequency;    // 0 for the method's own
} tp_record_request;

// Fills the empty profile, whose locations are then as a reader leaves them: still to be placed and named.
// The command may still be running afterwards.
TP_MUST_USE tp_error *tp_record(const tp_record_request *request, tp_profile *profile, tp_recording_facts *facts);
