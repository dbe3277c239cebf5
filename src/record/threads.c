// SPDX-License-Identifier: Apache-2.0
// threads.c - a dense array of threads, with a map whose stale entries are told by their tid.
#include "record/threads.h"

void *tp_threads_find(const tp_thread_table *table, pid_t tid)
{
    uint32_t place = tp_map_get(&table->place_by_tid, (uint64_t)tid);
    return place < table->all.count && tp_tid_of(table->all.items[place]) == tid ? table->all.items[place] : NULL;
}

void *tp_threads_add(tp_thread_table *table, pid_t tid)
{
    size_t place = table->all.count;
    if (!tp_vec_reserve(&table->all, 1) || !tp_map_put(&table->place_by_tid, (uint64_t)tid, (uint32_t)place))
        return NULL;
    tp_followed_thread *thread = calloc(1, table->thread_size);
    if (thread) {
        thread->place = place;
        table->all.items[table->all.count++] = thread;
    }
    return thread;
}

static void free_thread(tp_followed_thread *thread)
{
    tp_thread_file_close(&thread->syscall_file);
    tp_thread_file_close(&thread->times_file);
    tp_vec_free(&thread->wait_stack);
    free(thread);
}

tp_error *tp_threads_remove(tp_thread_table *table, tp_followed_thread *thread)
{
    tp_followed_thread *last = table->all.items[--table->all.count];
    table->all.items[last->place = thread->place] = last;
    bool has_memory = tp_map_put(&table->place_by_tid, (uint64_t)tp_tid_of(last), (uint32_t)last->place);
    free_thread(thread);
    return has_memory ? NULL : tp_error_nomem();
}

void tp_threads_free(tp_thread_table *table)
{
    for (size_t i = 0; i < table->all.count; i++)
        free_thread(table->all.items[i]);
    tp_vec_free(&table->all);
    tp_map_free(&table->place_by_tid);
}
