// SPDX-License-Identifier: Apache-2.0
// notes.h - tells the user how a recording was made, what it lacks, and which right or setting would add it.
#pragma once

#include "base/buffer.h"
#include "record/record.h"

// The error for when both perf events and ptrace were refused, the latter with this errno.
TP_MUST_USE tp_error *tp_explain_refusal(const tp_recording_facts *facts, int ptrace_refusal);

// One line for the method, and one for each fault of the recording.
void tp_put_recording_notes(tp_buffer *out, const tp_recording_facts *facts);
