// SPDX-License-Identifier: Apache-2.0
// proc.c - reads and parses the files of /proc.
#include "record/proc.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "record/clock.h"

enum { PATH_SIZE = 128, SPARE_DESCRIPTORS = 128 };

static tp_str read_from_start(int fd, char *room, size_t size)
{
    ssize_t got = fd < 0 ? 0 : pread(fd, room, size - 1, 0);
    tp_str text = {room, got < 0 ? 0 : (size_t)got};
    room[text.size] = 0;
    return text;
}

tp_str tp_proc_read(char *room, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    tp_str text = read_from_start(fd, room, size);
    if (fd >= 0)
        close(fd);
    return text;
}

static tp_error *list_ids(const char *path, tp_pid_vec *out)
{
    DIR *folder = opendir(path);
    if (!folder)
        return NULL;
    bool has_memory = true;
    uint64_t tid;
    for (const struct dirent *entry; has_memory && (entry = readdir(folder));)
        if (tp_parse_uint(tp_str_of(entry->d_name), 10, &tid))
            has_memory = tp_vec_push(out, (pid_t)tid);
    closedir(folder);
    return has_memory ? NULL : tp_error_nomem();
}

tp_error *tp_proc_list_threads(pid_t pid, tp_pid_vec *out)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return list_ids(path, out);
}

tp_error *tp_proc_add_descendants(tp_pid_vec *pids)
{
    TP_AUTO_FREE tp_pid_vec all = {0};
    TP_AUTO_FREE tp_pid_vec parents = {0};
    TP_TRY(list_ids("/proc", &all));
    TP_TRY_ALLOC(tp_vec_append(&parents, NULL, all.count));
    for (size_t i = 0; i < all.count; i++) {
        tp_proc_stat stat;
        bool is_left_out = all.items[i] == getpid() || tp_pids_contain(pids, all.items[i]);
        if (!is_left_out && tp_proc_read_process_stat(all.items[i], &stat) && stat.state != 'Z')
            parents.items[i] = stat.parent;
    }
    for (size_t next = 0; next < pids->count; next++)
        for (size_t i = 0; i < all.count; i++)
            TP_TRY_ALLOC(parents.items[i] != pids->items[next] || tp_vec_push(pids, all.items[i]));
    return NULL;
}

bool tp_proc_thread_name(pid_t tid, char name[TP_THREAD_NAME_SIZE])
{
    char room[2 * TP_THREAD_NAME_SIZE];
    tp_str text = tp_proc_read(room, sizeof room, "/proc/%d/comm", tid);
    if (!tp_str_eat_suffix(&text, "\n"))
        return false;
    snprintf(name, TP_THREAD_NAME_SIZE, "%.*s", TP_STR_ARGS(tp_str_head(text, TP_THREAD_NAME_SIZE - 1)));
    return true;
}

// The next word as a number, or 0.
static uint64_t next_number(tp_str *rest, unsigned base)
{
    tp_str word = {0};
    uint64_t number;
    tp_str_next_word(rest, &word);
    tp_str_eat(&word, "0x");
    return tp_parse_uint(word, base, &number) ? number : 0;
}

bool tp_proc_read_status(pid_t tid, tp_proc_status *out)
{
    char room[16384]; // the list of groups may be long
    *out = (tp_proc_status){0};
    tp_str text = tp_proc_read(room, sizeof room, "/proc/%d/status", tid);
    for (tp_str line; tp_str_next_line(&text, &line);) {
        if (tp_str_eat(&line, "Tgid:"))
            out->pid = out->inner_pid = (pid_t)next_number(&line, 10);
        else if (tp_str_eat(&line, "PPid:"))
            out->parent = (pid_t)next_number(&line, 10);
        else if (tp_str_eat(&line, "TracerPid:"))
            out->tracer = (pid_t)next_number(&line, 10);
        else if (tp_str_eat(&line, "Uid:"))
            out->user = (uid_t)next_number(&line, 10);
        else if (tp_str_eat(&line, "SigIgn:"))
            out->ignored_signals = next_number(&line, 16);
        else if (tp_str_eat(&line, "SigCgt:"))
            out->caught_signals = next_number(&line, 16);
        else if (tp_str_eat(&line, "Seccomp:"))
            out->has_seccomp_filter = next_number(&line, 10) != 0;
        else if (tp_str_eat(&line, "voluntary_ctxt_switches:"))
            out->voluntary_switches = next_number(&line, 10);
        else if (tp_str_eat(&line, "NStgid:"))
            for (uint64_t pid; (pid = next_number(&line, 10));)
                out->inner_pid = (pid_t)pid;
    }
    return out->pid != 0;
}

static bool parse_stat(tp_str text, tp_proc_stat *out)
{
    // The fields have the numbers of proc(5). The second is the name, which may hold any character.
    enum { PARENT = 4, MINOR_FAULTS = 10, MAJOR_FAULTS = 12, USER_TICKS = 14, KERNEL_TICKS = 15, THREADS = 20 };
    tp_str rest = tp_str_skip(text, tp_str_find_last_byte(text, ')') + 1), state;
    if (!tp_str_next_word(&rest, &state))
        return false;
    uint64_t fields[THREADS + 1];
    for (size_t i = PARENT; i <= THREADS; i++)
        fields[i] = next_number(&rest, 10);
    uint64_t tick = TP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    *out = (tp_proc_stat){.state = state.data[0],
                          .parent = (pid_t)fields[PARENT],
                          .page_faults = fields[MINOR_FAULTS] + fields[MAJOR_FAULTS],
                          .cpu_nanos = (fields[USER_TICKS] + fields[KERNEL_TICKS]) * tick,
                          .threads = fields[THREADS]};
    return true;
}

bool tp_proc_read_process_stat(pid_t pid, tp_proc_stat *out)
{
    char room[512];
    return parse_stat(tp_proc_read(room, sizeof room, "/proc/%d/stat", pid), out);
}

bool tp_proc_read_thread_stat(pid_t tid, tp_proc_stat *out)
{
    char room[512];
    return parse_stat(tp_proc_read(room, sizeof room, "/proc/%d/task/%d/stat", tid, tid), out);
}

void tp_thread_file_close(tp_thread_file *file)
{
    if (file->is_open)
        close(file->fd);
    file->is_open = false;
}

static tp_str read_thread_file(tp_thread_file *file, pid_t tid, const char *name, char *room, size_t size)
{
    if (file->is_open)
        return read_from_start(file->fd, room, size);
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    file->fd = open(path, O_RDONLY | O_CLOEXEC);
    file->is_open = file->fd >= 0;
    tp_str text = read_from_start(file->fd, room, size);
    struct rlimit limit;
    if (file->is_open &&
        (getrlimit(RLIMIT_NOFILE, &limit) != 0 || (rlim_t)file->fd + SPARE_DESCRIPTORS > limit.rlim_cur))
        tp_thread_file_close(file);
    return text;
}

bool tp_proc_read_syscall(tp_thread_file *file, pid_t tid, tp_proc_syscall *out)
{
    char room[256];
    tp_str text = read_thread_file(file, tid, "syscall", room, sizeof room);
    *out = (tp_proc_syscall){.is_running = tp_str_starts_with(text, "running")};
    if (!tp_str_eat_int(&text, &out->number))
        return out->is_running;
    for (size_t i = 0; out->number >= 0 && i < TP_COUNT_OF(out->arguments); i++)
        out->arguments[i] = next_number(&text, 16);
    out->stack_pointer = next_number(&text, 16);
    out->pc = next_number(&text, 16);
    return true;
}

bool tp_proc_read_times(tp_thread_file *file, pid_t tid, tp_proc_times *out)
{
    char room[96];
    tp_str text = read_thread_file(file, tid, "schedstat", room, sizeof room);
    out->cpu_nanos = next_number(&text, 10);
    out->runnable_nanos = next_number(&text, 10);
    out->runs = next_number(&text, 10);
    if (out->runs)
        return true;
    // A kernel may lack these statistics, or leave them zero. It then counts only CPU time, in whole ticks.
    tp_proc_stat stat;
    if (!tp_proc_read_thread_stat(tid, &stat))
        return false;
    out->cpu_nanos = stat.cpu_nanos;
    return true;
}

// START-LIMIT PERMISSIONS OFFSET MAJOR:MINOR INODE PATH
static bool parse_code_range(tp_str line, tp_code_range *out)
{
    tp_str permissions;
    uint64_t major;
    if (!tp_str_eat_uint(&line, 16, &out->start) || !tp_str_eat(&line, "-") ||
        !tp_str_eat_uint(&line, 16, &out->limit) || !tp_str_next_word(&line, &permissions) ||
        !tp_str_has_byte(permissions, 'x'))
        return false;
    out->offset = next_number(&line, 16);
    line = tp_str_trim(line);
    if (!tp_str_eat_uint(&line, 16, &major) || !tp_str_eat(&line, ":"))
        return false;
    out->device_major = (uint32_t)major;
    out->device_minor = (uint32_t)next_number(&line, 16);
    out->inode = next_number(&line, 10);
    out->path = tp_str_trim(line);
    return true;
}

tp_error *tp_proc_read_code_ranges(const tp_context *context, pid_t tid, tp_code_ranges *out)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/maps", tid);
    TP_TRY(tp_error_keep_fatal(tp_file_read(context, path, &out->text)));
    tp_code_range range;
    for (tp_str text = tp_bytes_as_str(out->text.bytes), line; tp_str_next_line(&text, &line);)
        if (parse_code_range(line, &range))
            TP_TRY_ALLOC(tp_vec_push(&out->ranges, range));
    return NULL;
}

void tp_code_ranges_free(tp_code_ranges *list)
{
    tp_blob_free(&list->text);
    tp_vec_free(&list->ranges);
}

bool tp_proc_is_32_bit(pid_t tid)
{
    char room[EI_NIDENT];
    return tp_proc_read(room, sizeof room, "/proc/%d/exe", tid).size > EI_CLASS && room[EI_CLASS] == ELFCLASS32;
}
