// SPDX-License-Identifier: Apache-2.0
// backlog.h - finds the allocation samples that stand for what a thread allocated before the recording.
//
// The weight of a jdk.ObjectAllocationSample is what its thread has allocated since its last one. Many releases of the
// JDK count the first from the start of the thread, so in a JVM that has run for long it can outweigh all the rest.
#pragma once

#include "formats/jfr/chunk.h"
#include "profile/profile.h"

// A zeroed one is empty.
typedef struct {
    TP_VEC(tp_event) firsts; // the earliest sample of each thread
    tp_map first_of_thread;
    int64_t heaviest_later;
} tp_jfr_backlog;

// Whether the JVM had done more than start up before the recording, whose first chunk this is.
bool tp_jfr_may_have_backlog(const tp_jfr_header *header);

// Keeps a sample for as long as it is its thread's earliest. *is_later tells if *event has become one that is not.
TP_MUST_USE tp_error *tp_jfr_backlog_offer(tp_jfr_backlog *backlog, tp_event *event, bool *is_later);

// For one of `firsts`, once all samples were offered.
bool tp_jfr_is_backlog(const tp_jfr_backlog *backlog, const tp_event *first);

void tp_jfr_backlog_free(tp_jfr_backlog *backlog);
