// SPDX-License-Identifier: Apache-2.0
// tasks.c - follows fork, exec, renaming and mmap.
#include "formats/perf/tasks.h"

#include <elf.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/path.h"
#include "base/sort.h"
#include "formats/perf/naming.h"

enum { HUGE_PAGE_SIZE = 2 << 20 };

static tp_error *find_process(tp_perf_tasks *tasks, uint32_t pid, uint32_t *index)
{
    *index = tp_map_get(&tasks->process_by_pid, pid);
    if (*index != TP_NONE)
        return NULL;
    *index = (uint32_t)tasks->processes.count;
    TP_TRY_ALLOC(tp_vec_push(&tasks->processes, (tp_perf_process){.program = TP_NONE}));
    TP_TRY_ALLOC(tp_map_put(&tasks->process_by_pid, pid, *index));
    return NULL;
}

tp_error *tp_perf_tasks_find_process(tp_perf_tasks *tasks, uint32_t pid, tp_perf_process **out)
{
    uint32_t index;
    TP_TRY(find_process(tasks, pid, &index));
    *out = &tasks->processes.items[index];
    return NULL;
}

tp_error *tp_perf_tasks_exec(tp_perf_tasks *tasks, uint32_t pid)
{
    tp_perf_process *process;
    TP_TRY(tp_perf_tasks_find_process(tasks, pid, &process));
    *process = (tp_perf_process){.map_before_exec = process->map, .program = TP_NONE, .has_execed = true};
    return NULL;
}

tp_error *tp_perf_tasks_fork(tp_perf_tasks *tasks, uint32_t pid, uint32_t parent_pid)
{
    tp_perf_process *process;
    TP_TRY(tp_perf_tasks_find_process(tasks, parent_pid, &process));
    tp_perf_process child = {.map = tp_address_map_copy(&process->map), .program = process->program};
    TP_TRY(tp_perf_tasks_find_process(tasks, pid, &process));
    *process = child;
    return NULL;
}

static tp_error *find_thread(tp_perf_tasks *tasks, uint32_t pid, uint32_t tid, tp_perf_thread **out)
{
    uint32_t index = tp_map_get(&tasks->thread_by_tid, tid);
    bool is_new = index == TP_NONE;
    if (is_new) {
        index = (uint32_t)tasks->threads.count;
        TP_TRY_ALLOC(tp_vec_push(&tasks->threads, (tp_perf_thread){.tid = tid}));
        TP_TRY_ALLOC(tp_map_put(&tasks->thread_by_tid, tid, index));
    }
    tp_perf_thread *thread = *out = &tasks->threads.items[index];
    if (!is_new && thread->pid == pid)
        return NULL;
    thread->pid = pid;
    thread->labels = TP_NONE;
    return find_process(tasks, pid, &thread->process);
}

tp_error *tp_perf_tasks_find(tp_perf_tasks *tasks, uint32_t pid, uint32_t tid, const tp_perf_thread **out)
{
    tp_perf_thread *thread;
    TP_TRY(find_thread(tasks, pid, tid, &thread));
    *out = thread;
    if (thread->labels != TP_NONE)
        return NULL;
    uint32_t first = tp_map_get(&tasks->thread_by_tid, pid);
    tp_thread listed = {.pid = pid == UINT32_MAX ? 0 : pid,
                        .tid = tid == UINT32_MAX ? 0 : tid,
                        .process_name = first == TP_NONE ? 0 : tasks->threads.items[first].name,
                        .name = thread->name};
    TP_TRY(tp_builder_thread(tasks->builder, listed, &thread->index));
    char unnamed[16];
    snprintf(unnamed, sizeof unnamed, ":%d", (int32_t)tid);
    tp_str name = thread->name ? tp_profile_string(tasks->builder->profile, thread->name)
                               : tp_str_of(tid == 0 ? "swapper" : unnamed);
    return tp_perf_thread_labels(tasks->builder, name, &(int64_t){(int32_t)pid}, &(int64_t){(int32_t)tid},
                                 &thread->labels);
}

static tp_error *too_short(const char *type)
{
    return tp_error_new(TP_ERR_MALFORMED, "the %s record is too short for its fields", type);
}

static tp_error *read_comm(tp_perf_tasks *tasks, const tp_perf_record *record)
{
    tp_cursor c = record->body;
    uint32_t pid = tp_cursor_u32(&c), tid = tp_cursor_u32(&c);
    if (c.failed)
        return too_short("COMM");
    tp_perf_thread *thread;
    TP_TRY(find_thread(tasks, pid, tid, &thread));
    thread->labels = TP_NONE;
    if (record->misc & PERF_MISC_COMM_EXEC)
        TP_TRY(tp_perf_tasks_exec(tasks, pid));
    return tp_builder_string(tasks->builder, tp_perf_take_text(&c, tp_cursor_left(&c)), &thread->name);
}

static tp_error *read_fork(tp_perf_tasks *tasks, const tp_perf_record *record)
{
    tp_cursor c = record->body;
    uint32_t pid = tp_cursor_u32(&c), parent_pid = tp_cursor_u32(&c);
    uint32_t tid = tp_cursor_u32(&c), parent_tid = tp_cursor_u32(&c);
    if (c.failed)
        return too_short("FORK");
    tp_perf_thread *thread;
    TP_TRY(find_thread(tasks, parent_pid, parent_tid, &thread));
    tp_perf_thread parent = *thread;
    TP_TRY(find_thread(tasks, pid, tid, &thread));
    thread->name = parent.name;
    thread->labels = TP_NONE;
    if (pid == parent_pid)
        return NULL;
    if (!(record->misc & PERF_MISC_FORK_EXEC))
        return tp_perf_tasks_fork(tasks, pid, parent_pid);

    // perf makes up a fork for each process that was already running, and then lists its mappings.
    tasks->processes.items[thread->process] = (tp_perf_process){.program = TP_NONE};
    return NULL;
}

// perf takes the mappings of a process that is already running from /proc, which tells no generation.
static bool is_same_file(const tp_perf_file *a, const tp_perf_file *b)
{
    return a->kind == b->kind && a->path == b->path && a->build_id == b->build_id && a->inode.inode == b->inode.inode &&
           a->inode.device == b->inode.device && a->module == b->module &&
           (!a->inode.generation || !b->inode.generation || a->inode.generation == b->inode.generation);
}

// Maps the range, and sets its value to the file's index.
static tp_error *map_file(tp_perf_tasks *tasks, tp_address_map *map, tp_perf_file_kind kind, tp_perf_mapping *m)
{
    TP_AUTO_BUFFER hex = {0};
    tp_put_hex_bytes(&hex, m->build_id);
    TP_TRY(tp_buffer_finish(&hex));
    tp_perf_file file = {.kind = kind, .pid = m->pid, .module = m->module, .is_deleted = m->is_deleted};
    file.inode = kind == TP_PERF_BINARY ? m->inode : (tp_recorded_inode){0};
    TP_TRY(tp_builder_string(tasks->builder, m->path, &file.path));
    TP_TRY(tp_builder_string(tasks->builder, tp_buffer_str(&hex), &file.build_id));

    uint64_t hash = tp_hash_mix(tp_hash_mix(tp_hash_mix(kind, file.inode.inode), file.path), file.build_id);
    tp_probe probe = tp_index_probe(&tasks->file_index, hash);
    tp_mapped_range *range = &m->range;
    do
        range->value = tp_probe_next(&probe);
    while (range->value != TP_NONE && !is_same_file(&tasks->files.items[range->value], &file));
    if (range->value == TP_NONE) {
        range->value = (uint32_t)tasks->files.count;
        file.first_range = *range;
        TP_TRY_ALLOC(tp_vec_push(&tasks->files, file) && tp_index_add(&tasks->file_index, hash, range->value));
    }
    TP_TRY_ALLOC(tp_address_map_put(&tasks->pool, map, *range));
    return NULL;
}

static tp_mapped_range range_of(uint64_t start, uint64_t size, uint64_t offset)
{
    return (tp_mapped_range){start, start + TP_MIN(size, UINT64_MAX - start), offset};
}

static bool is_anonymous(tp_str path)
{
    static const char *const prefixes[] = {
        "//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"};
    for (size_t i = 0; i < TP_COUNT_OF(prefixes); i++)
        if (tp_str_starts_with(path, prefixes[i]))
            return true;
    return path.size == 0;
}

tp_error *tp_perf_tasks_map_kernel_file(tp_perf_tasks *tasks, tp_perf_mapping m)
{
    bool is_image = tp_str_starts_with(m.path, TP_PERF_KERNEL);
    if (!m.build_id.size)
        m.build_id = tp_perf_header_build_id(tasks->header, is_image ? TP_STR(TP_PERF_KERNEL) : m.path);
    if (is_image && m.range.limit == 0) // its addresses were hidden from perf
        m.range.limit = UINT64_MAX;
    TP_TRY(map_file(tasks, &tasks->kernel, is_image ? TP_PERF_KERNEL_IMAGE : TP_PERF_BINARY, &m));
    if (is_image)
        tasks->kernel_build_id = tasks->files.items[m.range.value].build_id;
    return NULL;
}

static tp_error *find_jit_paths(tp_perf_tasks *tasks, uint32_t pid, tp_perf_jit_paths **out)
{
    uint32_t index = tp_map_get(&tasks->jit_paths_by_pid, pid);
    if (index == TP_NONE) {
        index = (uint32_t)tasks->jit_paths.count;
        TP_TRY_ALLOC(tp_vec_append(&tasks->jit_paths, NULL, 1) && tp_map_put(&tasks->jit_paths_by_pid, pid, index));
    }
    *out = &tasks->jit_paths.items[index];
    return NULL;
}

const tp_perf_jit_paths *tp_perf_tasks_jit_paths(const tp_perf_tasks *tasks, uint32_t pid)
{
    uint32_t index = tp_map_get(&tasks->jit_paths_by_pid, pid);
    return index == TP_NONE ? NULL : &tasks->jit_paths.items[index];
}

// A runtime maps its jitdump only so that the recording has the path.
static tp_error *note_jitdump(tp_perf_tasks *tasks, const tp_perf_mapping *m)
{
    tp_str name = tp_path_base(m->path);
    if (!tp_str_starts_with(name, "jit-") || !tp_str_ends_with(name, ".dump"))
        return NULL;
    tp_perf_jit_paths *paths;
    TP_TRY(find_jit_paths(tasks, m->pid, &paths));
    return (paths->recorded_dump = tp_arena_string(&tasks->pool.arena, m->path)) ? NULL : tp_error_nomem();
}

static bool is_of_kind(const tp_perf_tasks *tasks, const tp_mapped_range *range, tp_perf_file_kind kind)
{
    return range && tasks->files.items[range->value].kind == kind;
}

// A program gets huge pages for its code by copying that to anonymous memory at the same addresses. But a library may
// have been unloaded, which is not recorded, so its addresses count only if they are those of whole huge pages.
static bool is_copy_of_code(const tp_perf_tasks *tasks, const tp_perf_process *process, tp_mapped_range anonymous)
{
    const tp_mapped_range *code = tp_address_map_find(&process->map, anonymous.start);
    return is_of_kind(tasks, code, TP_PERF_BINARY) && anonymous.limit <= code->limit &&
           (code->value == process->program || (anonymous.start | anonymous.limit) % HUGE_PAGE_SIZE == 0);
}

// If that was done before the recording began, the anonymous code lies between two parts of the file's.
static tp_error *join_across_copy(tp_perf_tasks *tasks, tp_perf_process *process, tp_mapped_range above)
{
    const tp_mapped_range *copy = tp_address_map_find(&process->map, above.start - 1);
    if (!is_of_kind(tasks, copy, TP_PERF_GENERATED))
        return NULL;
    const tp_mapped_range *below = tp_address_map_find(&process->map, copy->start - 1);
    if (!below || below->value != above.value || below->start - below->offset != above.start - above.offset)
        return NULL;
    tp_mapped_range whole = *below;
    whole.limit = above.limit;
    return tp_address_map_put(&tasks->pool, &process->map, whole) ? NULL : tp_error_nomem();
}

tp_error *tp_perf_tasks_map_user_file(tp_perf_tasks *tasks, tp_perf_mapping m, bool executable)
{
    tp_perf_process *process;
    TP_TRY(tp_perf_tasks_find_process(tasks, m.pid, &process));
    bool has_no_file = !m.module && is_anonymous(m.path);
    if (has_no_file && is_copy_of_code(tasks, process, m.range))
        return NULL;
    if (executable && has_no_file) {
        char path[32];
        snprintf(path, sizeof path, TP_PERF_MAP_PATH, m.pid);
        m.range.offset = m.range.start;
        tp_perf_mapping generated = {.pid = m.pid, .range = m.range, .path = tp_str_of(path)};
        return map_file(tasks, &process->map, TP_PERF_GENERATED, &generated);
    }

    // A 64-bit kernel has a second vDSO for 32-bit programs.
    bool is_second_vdso = tasks->header->machine == EM_X86_64 && tp_str_is(m.path, "[vdso]") && !(m.range.start >> 32);
    if (!m.build_id.size)
        m.build_id = tp_perf_header_build_id(tasks->header, is_second_vdso ? TP_STR("[vdso32]") : m.path);
    m.is_deleted = tp_str_eat_suffix(&m.path, " (deleted)");
    TP_TRY(map_file(tasks, &process->map, executable ? TP_PERF_BINARY : TP_PERF_DATA, &m));
    TP_TRY(note_jitdump(tasks, &m));
    if (executable)
        TP_TRY(join_across_copy(tasks, process, m.range));
    if (executable && process->program == TP_NONE && !tp_str_starts_with(m.path, "[")) {
        process->program = m.range.value;
        if (process->has_execed && tasks->command == TP_NONE)
            tasks->command = process->program;
    }
    return NULL;
}

static void read_file_identity(tp_cursor c, uint16_t misc, tp_perf_mapping *m)
{
    if (misc & PERF_MISC_MMAP_BUILD_ID) {
        size_t size = tp_cursor_u8(&c);
        tp_cursor_skip(&c, 3);
        m->build_id = (tp_bytes){c.pos, TP_MIN(size, tp_cursor_left(&c))};
    } else {
        uint32_t major = tp_cursor_u32(&c), minor = tp_cursor_u32(&c);
        m->inode.device = TP_DEVICE(major, minor);
        m->inode.inode = tp_cursor_u64(&c);
        m->inode.generation = (uint32_t)tp_cursor_u64(&c);
    }
}

static tp_error *read_mmap(tp_perf_tasks *tasks, const tp_perf_record *record)
{
    tp_cursor c = record->body;
    tp_perf_mapping m = {.pid = tp_cursor_u32(&c)};
    tp_cursor_u32(&c); // the thread
    uint64_t start = tp_cursor_u64(&c), size = tp_cursor_u64(&c);
    m.range = range_of(start, size, tp_cursor_u64(&c));
    if (record->type == PERF_RECORD_MMAP2) {
        read_file_identity(tp_cursor_take(&c, PERF_FILE_IDENTITY_SIZE), record->misc, &m);
        tp_cursor_u64(&c); // protection and flags
    }
    if (c.failed)
        return too_short("MMAP");
    m.path = tp_perf_take_text(&c, tp_cursor_left(&c));

    unsigned mode = record->misc & PERF_MODE_MASK;
    if (mode == PERF_MODE_GUEST_KERNEL || mode == PERF_MODE_GUEST_USER)
        return NULL;
    return mode == PERF_MODE_KERNEL ? tp_perf_tasks_map_kernel_file(tasks, m)
                                    : tp_perf_tasks_map_user_file(tasks, m, !(record->misc & PERF_MISC_MMAP_DATA));
}

static tp_error *read_kernel_symbol(tp_perf_tasks *tasks, const tp_perf_record *record)
{
    tp_cursor c = record->body;
    uint64_t start = tp_cursor_u64(&c);
    tp_mapped_range range = range_of(start, tp_cursor_u32(&c), 0);
    tp_cursor_u32(&c); // its type, and whether it comes or goes; either way the name is right
    if (c.failed)
        return too_short("KSYMBOL");
    tp_perf_mapping m = {.range = range, .path = tp_perf_take_text(&c, tp_cursor_left(&c))};
    return map_file(tasks, &tasks->kernel, TP_PERF_KERNEL_SYMBOL, &m);
}

tp_error *tp_perf_tasks_update(tp_perf_tasks *tasks, const tp_perf_record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return read_mmap(tasks, record);
    case PERF_RECORD_COMM:
        return read_comm(tasks, record);
    case PERF_RECORD_FORK:
        return read_fork(tasks, record);
    case PERF_RECORD_KSYMBOL:
        return read_kernel_symbol(tasks, record);
    default: // also EXIT, since a thread is still sampled while the kernel takes it apart
        return NULL;
    }
}

void tp_perf_tasks_free(tp_perf_tasks *tasks)
{
    tp_vec_free(&tasks->files);
    tp_vec_free(&tasks->processes);
    tp_vec_free(&tasks->threads);
    tp_vec_free(&tasks->jit_paths);
    tp_index_free(&tasks->file_index);
    tp_map_free(&tasks->jit_paths_by_pid);
    tp_map_free(&tasks->process_by_pid);
    tp_map_free(&tasks->thread_by_tid);
    tp_arena_release(&tasks->pool.arena);
}
