// SPDX-License-Identifier: Apache-2.0
// record.c - tries the methods in turn, and completes the profile.
#include "record/record.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compare.h"
#include "record/clock.h"
#include "record/cpu.h"
#include "record/notes.h"
#include "record/recorder.h"

// Neither is a round number, so that samples do not fall in step with a program's timers.
enum { PERF_FREQUENCY = 999, PTRACE_FREQUENCY = 249 };

enum { FEW_SAMPLES = 20 };

// A command that a signal ends gets this long to write its list of generated code.
#define TIME_TO_END (2 * TP_SECOND)
#define SHORT_TURN (300 * TP_MICROSECOND)

static unsigned frequency_of(const tp_recorder *recorder, tp_sampling_method method)
{
    return recorder->frequency ? recorder->frequency : method == TP_SAMPLING_PTRACE ? PTRACE_FREQUENCY : PERF_FREQUENCY;
}

uint64_t tp_recorder_period(const tp_recorder *recorder, tp_sampling_method method)
{
    return TP_SECOND / frequency_of(recorder, method);
}

// Since Linux 6.12, a thread that asks for short turns gets a processor as soon as it wakes. It gets no greater share.
static void ask_for_short_turns(void)
{
    struct { // the kernel's sched_attr, whose header clashes with the C library's
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = SHORT_TURN;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void tp_recorder_start(tp_recorder *recorder, tp_sampling_method method)
{
    ask_for_short_turns();
    recorder->facts->method = method;
    recorder->facts->frequency = frequency_of(recorder, method);
    recorder->accounting.period = tp_recorder_period(recorder, method);
    tp_target_start(recorder->target);
}

uint64_t tp_recorder_jitter(tp_recorder *recorder, uint64_t mean)
{
    return mean / 2 + tp_hash_mix(0, ++recorder->random) % mean;
}

static void free_recorder(tp_recorder *recorder)
{
    tp_mapped_files_free(&recorder->files);
    tp_perf_live_free(recorder->accounting.live);
    tp_ledger_free(&recorder->accounting.ledger);
    tp_vec_free(&recorder->stack);
    tp_vec_free(&recorder->stack_copy);
}

// Each thread takes descriptors. The command has its own limit already.
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static tp_error *sample(tp_recorder *recorder)
{
    tp_recording_facts *facts = recorder->facts;
    int refusal;
    TP_TRY(tp_sample_with_perf_events(recorder, true, &refusal));
    if (refusal) {
        *facts = (tp_recording_facts){0};
        TP_TRY(tp_sample_with_perf_events(recorder, false, &refusal));
    }
    if (refusal) {
        *facts = (tp_recording_facts){.perf_refusal = refusal};
        TP_TRY(tp_sample_with_ptrace(recorder, &refusal));
    }
    return refusal ? tp_explain_refusal(facts, refusal) : NULL;
}

tp_error *tp_record(const tp_record_request *request, tp_profile *profile, tp_recording_facts *facts)
{
    if (TP_OWN_MACHINE == EM_NONE)
        return tp_error_new(TP_ERR_UNSUPPORTED, "recording works only on x86-64 and AArch64");
    tp_target *target = request->target;
    tp_read_context reader = {.context = request->context, .binaries = request->binaries, .name = "the recording"};
    TP_AUTO_BUILDER builder = {.profile = profile, .context = request->context, .keeps_events = true};
    TP_CLEANUP(free_recorder)
    tp_recorder recorder = {
        .context = request->context, .target = target, .frequency = request->frequency, .facts = facts};
    tp_accounting *accounting = &recorder.accounting;
    TP_TRY(tp_builder_add_input(&builder));
    TP_TRY(tp_ledger_start(&accounting->ledger, &builder));
    TP_TRY(tp_perf_live_new(&reader, &builder, TP_OWN_MACHINE, &accounting->live));
    recorder.files =
        (tp_mapped_files){.context = request->context, .binaries = request->binaries, .live = accounting->live};
    allow_many_descriptors();
    TP_TRY(sample(&recorder));
    TP_TRY(tp_target_check_exec(target));
    if (target->ending_signal)
        tp_target_await_command(target, tp_now() + TIME_TO_END);

    facts->has_short_threads =
        accounting->unsampled_cpu_nanos > TP_MAX(accounting->cpu_nanos / 5, FEW_SAMPLES * accounting->period);
    tp_span whole = {target->started, tp_time_between(target->started, recorder.end)};
    tp_builder_input(&builder)->lost_samples = facts->lost_samples;
    TP_TRY(tp_ledger_finish(&accounting->ledger, whole, accounting->period));
    TP_TRY(tp_perf_live_finish(accounting->live));
    return tp_mapped_files_drop_overwritten(&recorder.files, profile);
}
