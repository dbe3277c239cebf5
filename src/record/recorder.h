// SPDX-License-Identifier: Apache-2.0
// recorder.h - what the two samplers share, and how each is run. For this folder alone.
#pragma once

#include "record/mapped_files.h"
#include "record/record.h"
#include "record/threads.h"

typedef struct {
    const tp_context *context;
    tp_target *target;
    unsigned frequency; // as the user set it, or 0
    tp_accounting accounting;
    tp_mapped_files files;
    tp_recording_facts *facts;
    uint64_t end; // of the recording

    tp_u32_vec stack;           // of the latest CPU sample
    TP_VEC(uint8_t) stack_copy; // the latest that was read from a process
    uint64_t random;
} tp_recorder;

// Each starts the target and records it to the end. If the system refuses, it starts nothing and sets *refusal to the
// errno, which is no error.
TP_MUST_USE tp_error *tp_sample_with_perf_events(tp_recorder *recorder, bool with_kernel, int *refusal);
TP_MUST_USE tp_error *tp_sample_with_ptrace(tp_recorder *recorder, int *refusal);

// A sampler calls it once it may record. It sets the period and lets the target run.
void tp_recorder_start(tp_recorder *recorder, tp_sampling_method method);

// The time between samples that a method uses.
uint64_t tp_recorder_period(const tp_recorder *recorder, tp_sampling_method method);

// A time from half to one and a half of `mean`, so that looks do not fall in step with a program's own timers.
uint64_t tp_recorder_jitter(tp_recorder *recorder, uint64_t mean);
