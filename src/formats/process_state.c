// SPDX-License-Identifier: Apache-2.0
// process_state.c - tells which process a dump is a state of.
#include "formats/process_state.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/path.h"

// Go's MemStats keep the end times of this many collections, in a ring. Its first entry changes with each round.
enum { GO_PAUSE_RING = 256 };

// Without randomization Linux puts the stack at the very top of the address space, libraries 128 MB below it, and a
// position-independent program at two thirds of it. A 32-bit process has too few random bits to be told by them.
static bool is_random(uint64_t address)
{
    uint16_t middle = (uint16_t)(address >> 24), below_top = (uint16_t)((address - 1) >> 24);
    return address >> 38 && below_top != 0xffff && middle != 0xfff7 && middle != 0x5555 && middle != 0xaaaa;
}

// The end of the named region if its place is random, else 0. A stack grows, but its end stays.
static uint64_t random_end(const tp_profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->regions.count; i++) {
        const tp_region *region = &profile->regions.items[i];
        if (tp_str_is(tp_profile_string(profile, region->path), name))
            return is_random(region->limit) ? region->limit : 0;
    }
    return 0;
}

static tp_error *note_state(tp_builder *into, tp_buffer *process, int64_t number)
{
    TP_TRY(tp_buffer_finish(process));
    tp_builder_input(into)->state_number = number;
    return tp_builder_string(into, tp_buffer_str(process), &tp_builder_input(into)->process);
}

static bool take_extension(tp_str *path, tp_str *extension)
{
    size_t dot = tp_str_find_last_byte(*path, '.');
    if (dot == path->size)
        return false;
    *extension = tp_str_skip(*path, dot + 1);
    path->size = dot;
    return true;
}

// gperftools writes PREFIX.NNNN.heap, and jemalloc PREFIX.PID.N.KIND.heap, where KIND is "f" or a letter and a number.
// *series is all before the dump's number.
static bool parse_dump_name(tp_str path, tp_str *series, uint64_t *number)
{
    static const char *const compressed[] = {".gz", ".zst", ".xz", NULL};
    tp_str part = {0};
    if (tp_str_ends_with_any(path, compressed))
        take_extension(&path, &part);
    if (!tp_str_eat_suffix(&path, ".heap") || !take_extension(&path, &part))
        return false;
    bool is_jemalloc = tp_str_is(part, "f") || (tp_consists_of(tp_str_head(part, 1), "imu") &&
                                                tp_consists_of(tp_str_skip(part, 1), "0123456789"));
    // A number of five or more digits after a program's name is more likely a pid.
    if (is_jemalloc ? !take_extension(&path, &part) : part.size != 4)
        return false;
    *series = path;
    return tp_parse_uint(part, 10, number) && *number <= INT64_MAX;
}

tp_error *tp_note_heap_dump_state(const tp_read_context *reader, int64_t allocated_bytes, tp_builder *into)
{
    uint64_t stack = random_end(into->profile, "[stack]"), number;
    tp_str series;
    bool is_named = parse_dump_name(tp_str_of(reader->name), &series, &number);
    tp_builder_input(into)->is_process_uncertain = !stack && !is_named && into->profile->regions.count;
    if (!stack && !is_named)
        return NULL;
    TP_AUTO_BUFFER process = {0};
    tp_printf(&process, "heap %" PRIx64 " %" PRIx64 " ", stack, random_end(into->profile, "[vdso]"));
    // A forked child has its parent's addresses, and only the name tells them apart.
    if (is_named)
        tp_put(&process, stack ? tp_path_base(series) : series);
    return note_state(into, &process, is_named ? (int64_t)number : allocated_bytes);
}

// Every whole stack ends in runtime.goexit, which has one address in a process. Go cuts deep stacks, so most decide.
static uint64_t most_common_root(const tp_profile *profile)
{
    uint64_t root = 0;
    for (size_t i = 0, lead = 0; i < profile->samples.count; i++) {
        const tp_sample *sample = &profile->samples.items[i];
        if (sample->depth == 0)
            continue;
        uint64_t address = profile->locations.items[tp_sample_stack(profile, sample)[sample->depth - 1]].address;
        root = lead ? root : address;
        lead = address == root ? lead + 1 : lead - 1;
    }
    return root;
}

tp_error *tp_note_go_text_state(tp_lines lines, tp_builder *into)
{
    bool is_goroutines = tp_str_starts_with(lines.line, "goroutine profile:");
    int64_t allocated_bytes = 0, first_collection = 0, collections = 0;
    while (!is_goroutines && tp_lines_next(&lines)) {
        tp_str text = lines.line;
        if (tp_str_eat(&text, "# TotalAlloc = "))
            tp_str_eat_int(&text, &allocated_bytes);
        else if (tp_str_eat(&text, "# PauseEnd = ["))
            tp_str_eat_int(&text, &first_collection);
        else if (tp_str_eat(&text, "# NumGC = "))
            tp_str_eat_int(&text, &collections);
    }
    TP_AUTO_BUFFER process = {0};
    uint64_t root = is_goroutines ? most_common_root(into->profile) : 0;
    tp_builder_input(into)->is_process_uncertain =
        is_goroutines ? !is_random(root) : allocated_bytes && (!first_collection || collections > GO_PAUSE_RING);
    if (is_random(root))
        tp_printf(&process, "goroutines %" PRIx64, root);
    else if (first_collection)
        tp_printf(&process, "go heap %" PRId64, first_collection);
    else
        return NULL;
    return note_state(into, &process, allocated_bytes);
}

tp_error *tp_note_proto_state(tp_builder *into)
{
    static const char *const types[] = {"inuse_space", "goroutine", "goroutineleak", "threadcreate", NULL};
    const tp_profile *profile = into->profile;
    // A profile with a duration is the difference of two states.
    if (profile->duration_nanos || profile->sample_types.count == 0 || profile->mappings.count == 0)
        return NULL;
    tp_str type = tp_profile_string(profile, profile->sample_types.items[profile->sample_types.count - 1].type);
    if (!tp_str_is_any(type, types))
        return NULL;
    // Go lists the vDSO although no sample is in it, and merging drops it for that reason.
    uint64_t vdso = random_end(profile, "[vdso]");
    if (!vdso)
        return NULL;
    TP_AUTO_BUFFER process = {0};
    tp_printf(&process, "%.*s %" PRIx64 " %" PRIx64 " ", TP_STR_ARGS(type), vdso, profile->mappings.items[0].start);
    tp_put(&process, tp_profile_string(profile, profile->mappings.items[0].build_id));
    return note_state(into, &process, profile->time_nanos);
}
