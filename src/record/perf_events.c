// SPDX-License-Identifier: Apache-2.0
// perf_events.c - calls perf_event_open, sizes the buffers, and merges them.
#include "record/perf_events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compare.h"
#include "record/clock.h"
#include "record/cpu.h"

enum {
    STACK_COPY = 65528, // the most that a record can hold
    // The sizes of a processor's buffer of CPU samples. Each sample takes the whole of STACK_COPY.
    LARGEST_BUFFER = 8 << 20,
    USUAL_BUFFER = 512 << 10, // what Linux lets any user lock for each processor
    SMALLEST_BUFFER = 128 << 10,
    ALL_BUFFERS = 32 << 20,
    SMALLEST_TASK_BUFFER = 64 << 10,
    // Offsets in a sample. Any other record ends with the ids and the time.
    SAMPLE_IDS = 16,
    SAMPLE_TIME = 24,
    SAMPLE_CHAIN = 32,
};

typedef struct tp_open_event {
    int fd;
    tp_stream stream;
} open_event;

struct perf_event_attr tp_perf_streams_attribute(const tp_perf_streams *streams, tp_stream stream)
{
    struct perf_event_attr attribute = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attribute,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .disabled = true,
        .inherit = true,
        .enable_on_exec = streams->starts_at_exec,
        .exclude_kernel = !streams->with_kernel,
        .exclude_hv = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    if (stream == TP_STREAM_TASKS) {
        attribute.mmap = attribute.mmap2 = attribute.comm = attribute.comm_exec = true;
        attribute.task = attribute.context_switch = true;
        return attribute;
    }
    bool is_clock = stream == TP_STREAM_CPU_SAMPLES;
    attribute.config = is_clock ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_CONTEXT_SWITCHES;
    attribute.sample_period = is_clock ? streams->period : 1;
    attribute.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attribute.exclude_callchain_kernel = !streams->with_kernel;
    attribute.sample_regs_user = TP_SAMPLED_REGISTERS;
    attribute.sample_stack_user = STACK_COPY;
    return attribute;
}

static int open_perf_event(struct perf_event_attr attribute, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, &attribute, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void close_buffers(tp_perf_streams *streams)
{
    for (size_t i = 0; i < streams->buffers.count; i++) {
        tp_ring_unmap(&streams->buffers.items[i].ring);
        close(streams->buffers.items[i].fd);
    }
    streams->buffers.count = 0;
}

// A buffer belongs to an idle event on the recorder itself, so that it outlasts every thread that writes to it.
static bool open_buffer(tp_perf_streams *streams, tp_stream stream, int cpu, size_t size)
{
    struct perf_event_attr attribute = tp_perf_streams_attribute(streams, stream);
    attribute.inherit = attribute.enable_on_exec = false;
    attribute.watermark = true;
    attribute.wakeup_watermark = (uint32_t)size / 4;
    tp_stream_buffer *buffer = &streams->buffers.items[streams->buffers.count];
    *buffer = (tp_stream_buffer){.stream = stream, .cpu = cpu, .fd = open_perf_event(attribute, 0, cpu)};
    if (buffer->fd < 0)
        return errno == ENODEV; // the processor is offline
    streams->buffers.count++;
    if (tp_ring_map(&buffer->ring, buffer->fd, size))
        return true;
    errno = ENOMEM; // the kernel says EPERM when no more memory may be locked
    return false;
}

static bool open_buffers(tp_perf_streams *streams, size_t size)
{
    for (int cpu = 0; cpu < (int)streams->cpu_count; cpu++)
        if (!open_buffer(streams, TP_STREAM_TASKS, cpu, TP_MAX(size / 16, SMALLEST_TASK_BUFFER)) ||
            !open_buffer(streams, TP_STREAM_CPU_SAMPLES, cpu, size) ||
            (streams->with_kernel &&
             !open_buffer(streams, TP_STREAM_SWITCH_STACKS, cpu, TP_MAX(size / 2, SMALLEST_BUFFER))))
            return false;
    return true;
}

tp_error *tp_perf_streams_open(tp_perf_streams *streams, int *refusal)
{
    streams->cpu_count = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    size_t most = streams->cpu_count * (TP_STREAM_SWITCH_STACKS + 1), size = LARGEST_BUFFER;
    TP_TRY_ALLOC(tp_vec_reserve(&streams->buffers, most) && tp_vec_reserve(&streams->due, most) &&
                 tp_vec_append(&streams->polls, NULL, most + 1) &&
                 (streams->wrapped_record = malloc(TP_LARGEST_RECORD)));
    while (size > USUAL_BUFFER && size * streams->cpu_count > ALL_BUFFERS)
        size /= 2;
    do {
        close_buffers(streams);
        *refusal = open_buffers(streams, size) ? 0 : errno;
    } while (*refusal == ENOMEM && (size /= 2) >= SMALLEST_BUFFER);
    streams->polls.count = streams->buffers.count + 1;
    for (size_t i = 0; i < streams->buffers.count; i++)
        streams->polls.items[i + 1] = (struct pollfd){.fd = streams->buffers.items[i].fd, .events = POLLIN};
    return NULL;
}

static void close_events_from(tp_perf_streams *streams, size_t first)
{
    while (streams->events.count > first)
        close(streams->events.items[--streams->events.count].fd);
}

tp_error *tp_perf_streams_attach(tp_perf_streams *streams, pid_t tid, int *refusal)
{
    size_t first = streams->events.count;
    TP_TRY_ALLOC(tp_vec_reserve(&streams->events, streams->buffers.count));
    *refusal = 0;
    for (size_t i = 0; i < streams->buffers.count && !*refusal; i++) {
        const tp_stream_buffer *buffer = &streams->buffers.items[i];
        int fd = open_perf_event(tp_perf_streams_attribute(streams, buffer->stream), tid, buffer->cpu);
        if (fd >= 0)
            streams->events.items[streams->events.count++] = (open_event){fd, buffer->stream};
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) != 0)
            *refusal = errno;
    }
    if (*refusal)
        close_events_from(streams, first);
    return NULL;
}

void tp_perf_streams_close(tp_perf_streams *streams)
{
    close_events_from(streams, 0);
    close_buffers(streams);
    tp_vec_free(&streams->buffers);
    tp_vec_free(&streams->polls);
    tp_vec_free(&streams->events);
    tp_vec_free(&streams->due);
    free(streams->wrapped_record);
    streams->wrapped_record = NULL;
}

void tp_perf_streams_enable(const tp_perf_streams *streams, tp_stream stream, bool on)
{
    for (size_t i = 0; i < streams->events.count; i++)
        if (streams->events.items[i].stream == stream)
            ioctl(streams->events.items[i].fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static bool is_due(const tp_perf_streams *streams, tp_stream_buffer *buffer)
{
    const struct perf_event_header *header = tp_ring_header(&buffer->ring);
    if (!header)
        return false;
    size_t offset = header->type == PERF_RECORD_SAMPLE ? SAMPLE_TIME : header->size - sizeof(uint64_t);
    buffer->next_time = tp_ring_word(&buffer->ring, offset);
    return buffer->next_time <= streams->horizon;
}

// Whatever caused a record from before the horizon was itself written before it, whichever buffer is read first.
bool tp_perf_streams_start_pass(tp_perf_streams *streams, uint64_t horizon)
{
    bool is_any_full = false;
    streams->horizon = horizon;
    streams->due.count = 0;
    for (size_t i = 0; i < streams->buffers.count; i++) {
        tp_stream_buffer *buffer = &streams->buffers.items[i];
        tp_ring_refresh(&buffer->ring);
        size_t room = buffer->ring.size - (buffer->ring.head - buffer->ring.tail);
        is_any_full |= buffer->stream == TP_STREAM_CPU_SAMPLES && room < TP_LARGEST_RECORD;
        if (is_due(streams, buffer))
            streams->due.items[streams->due.count++] = buffer;
    }
    return is_any_full;
}

// The buffer with the oldest record goes last.
bool tp_perf_streams_next(tp_perf_streams *streams, tp_stream_record *out)
{
    if (!streams->due.count)
        return false;
    tp_stream_buffer **due = streams->due.items, **last = due + streams->due.count - 1, **oldest = last;
    for (tp_stream_buffer **other = due; other < last; other++)
        oldest = (*other)->next_time < (*oldest)->next_time ? other : oldest;
    tp_stream_buffer *buffer = *oldest;
    *oldest = *last;
    *last = buffer;

    const struct perf_event_header *header = tp_ring_header(&buffer->ring);
    *out = (tp_stream_record){.stream = buffer->stream,
                              .type = header->type,
                              .misc = header->misc,
                              .time = buffer->next_time,
                              .bytes = tp_ring_record(&buffer->ring, streams->wrapped_record)};
    pid_t ids[2];
    memcpy(ids, out->bytes.data + (out->type == PERF_RECORD_SAMPLE ? SAMPLE_IDS : header->size - 16), sizeof ids);
    out->pid = ids[0];
    out->tid = ids[1];
    return true;
}

void tp_perf_streams_drop(tp_perf_streams *streams)
{
    tp_stream_buffer *buffer = streams->due.items[streams->due.count - 1];
    tp_ring_drop_record(&buffer->ring);
    streams->due.count -= !is_due(streams, buffer);
}

const uint64_t *tp_sample_registers(const tp_stream_record *record)
{
    const uint64_t *chain_length = (const uint64_t *)(record->bytes.data + SAMPLE_CHAIN);
    const uint64_t *abi = chain_length + 1 + *chain_length;
    return *abi == PERF_SAMPLE_REGS_ABI_64 ? abi + 1 : NULL;
}
