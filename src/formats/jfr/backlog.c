// SPDX-License-Identifier: Apache-2.0
// backlog.c - holds back each thread's first allocation sample, to weigh it against the later ones.
#include "formats/jfr/backlog.h"

#include "base/compare.h"

enum { LONGEST_START_SECONDS = 10 };

// A chunk's ticks count from the start of the JVM.
bool tp_jfr_may_have_backlog(const tp_jfr_header *header)
{
    return (double)header->start_ticks * header->nanos_per_tick > LONGEST_START_SECONDS * 1e9;
}

tp_error *tp_jfr_backlog_offer(tp_jfr_backlog *backlog, tp_event *event, bool *is_later)
{
    uint32_t at = tp_map_get(&backlog->first_of_thread, event->thread);
    *is_later = at != TP_NONE;
    if (!*is_later) {
        TP_TRY_ALLOC(tp_map_put(&backlog->first_of_thread, event->thread, (uint32_t)backlog->firsts.count) &&
                     tp_vec_push(&backlog->firsts, *event));
        return NULL;
    }
    tp_event first = backlog->firsts.items[at];
    if (event->time_nanos < first.time_nanos) {
        backlog->firsts.items[at] = *event;
        *event = first;
    }
    backlog->heaviest_later = TP_MAX(backlog->heaviest_later, event->value);
    return NULL;
}

bool tp_jfr_is_backlog(const tp_jfr_backlog *backlog, const tp_event *first)
{
    return first->value / 2 > backlog->heaviest_later;
}

void tp_jfr_backlog_free(tp_jfr_backlog *backlog)
{
    tp_vec_free(&backlog->firsts);
    tp_map_free(&backlog->first_of_thread);
}
