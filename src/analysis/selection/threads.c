// SPDX-License-Identifier: Apache-2.0
// threads.c - reads a list of threads, and finds them among the profile's.
#include <inttypes.h>

#include "analysis/selection/steps.h"
#include "base/sort.h"

// An item of the list. What it leaves out matches any thread.
typedef struct {
    bool has_pid, has_tid, has_input;
    int64_t pid, tid;
    uint64_t input;
} thread_pattern;

static bool parse_thread(tp_str text, thread_pattern *pattern)
{
    *pattern = (thread_pattern){0};
    pattern->has_tid = tp_str_eat_int(&text, &pattern->tid);
    if (pattern->has_tid && tp_str_eat(&text, ":")) {
        *pattern = (thread_pattern){.has_pid = true, .pid = pattern->tid};
        pattern->has_tid = tp_str_eat_int(&text, &pattern->tid);
    }
    pattern->has_input = tp_str_eat(&text, "@");
    return (pattern->has_pid || pattern->has_tid) &&
           (!pattern->has_input || tp_str_eat_uint(&text, 10, &pattern->input)) && !text.size;
}

static bool matches(const thread_pattern *pattern, const tp_thread *thread)
{
    return (!pattern->has_pid || pattern->pid == thread->pid) && (!pattern->has_tid || pattern->tid == thread->tid) &&
           (!pattern->has_input || pattern->input == thread->input);
}

tp_error *tp_selection_choose_threads(tp_selection *selection, const tp_profile *profile, const char *list,
                                      tp_arena *arena)
{
    bool *chosen = TP_NEW(arena, bool, profile->threads.count + 1);
    TP_TRY_ALLOC(selection->threads = chosen);
    tp_str rest = tp_str_of(list), item;
    while (tp_str_next_item(&rest, ',', &item)) {
        thread_pattern pattern;
        if (!parse_thread(item, &pattern))
            return tp_error_new(TP_ERR_USAGE,
                                "tid=%s: expected threads as TID or PID:TID, or a whole process as PID:, separated "
                                "by commas; -timeline lists them",
                                list);
        bool is_known = matches(&pattern, &(tp_thread){.input = TP_NONE});
        chosen[0] |= is_known;
        for (size_t i = 0; i < profile->threads.count; i++) {
            const tp_thread *thread = &profile->threads.items[i];
            if (!matches(&pattern, thread) || !tp_selection_has_input(selection, thread->input))
                continue;
            is_known = chosen[i + 1] = true;
            selection->base_has_thread |= selection->inputs[thread->input].is_on[TP_BEFORE];
        }
        if (!is_known && !selection->unknown_thread.size)
            selection->unknown_thread = item;
    }
    selection->base_has_thread |= chosen[0];
    return NULL;
}

tp_thread_id tp_thread_id_of(const tp_profile *profile, uint32_t index)
{
    if (index == TP_NONE)
        return (tp_thread_id){.input = TP_NONE};
    const tp_thread *thread = &profile->threads.items[index];
    bool needs_input = thread->tid <= 0 && profile->inputs.count > 1;
    return (tp_thread_id){.pid = thread->pid, .tid = thread->tid, .input = needs_input ? thread->input : TP_NONE};
}

int tp_thread_id_compare(tp_thread_id a, tp_thread_id b)
{
    int order = TP_COMPARE(a.pid, b.pid);
    order = order ? order : TP_COMPARE(a.input, b.input);
    return order ? order : TP_COMPARE(a.tid, b.tid);
}

void tp_put_thread_id(tp_buffer *out, tp_thread_id id)
{
    tp_printf(out, "%" PRId64 ":%" PRId64, id.pid, id.tid);
    if (id.input != TP_NONE)
        tp_printf(out, "@%" PRIu32, id.input);
}
