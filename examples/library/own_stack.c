// SPDX-License-Identifier: Apache-2.0
// own_stack.c - prints its own call stack through libtrueprof: open, translate, resolve.
#define _DEFAULT_SOURCE
#include <execinfo.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <trueprof.h>

enum { MOST_FRAMES = 64, MOST_MAPPINGS = 16 };

static void check(trueprof_error *error)
{
    if (error) {
        fprintf(stderr, "own_stack: %s\n", trueprof_error_message(error));
        trueprof_error_free(error);
        exit(EXIT_FAILURE);
    }
}

// The lines of /proc/self/maps that name the file.
static size_t read_mappings(const char *path, trueprof_mapping *mappings)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    size_t count = 0;
    for (char line[PATH_MAX + 128]; maps && count < MOST_MAPPINGS && fgets(line, sizeof line, maps);) {
        line[strcspn(line, "\n")] = '\0';
        char *file = strchr(line, '/'), *field; // START-LIMIT rwxp OFFSET DEVICE INODE FILE
        if (!file || strcmp(file, path) != 0)
            continue;
        trueprof_mapping mapping = {.size = sizeof mapping, .start = strtoull(line, &field, 16)};
        mapping.limit = strtoull(field + 1, &field, 16);
        mapping.flags = field[3] == 'x' ? TRUEPROF_MAPPING_EXECUTABLE : 0;
        mapping.offset = strtoull(field + 5, NULL, 16);
        mappings[count++] = mapping;
    }
    if (maps)
        fclose(maps);
    return count;
}

static void print_frames(const trueprof_batch *batch, size_t index)
{
    const trueprof_frame *frame;
    for (size_t depth = 0; (frame = trueprof_batch_frame(batch, index, depth)); depth++)
        printf("#%zu %s at %s:%" PRIu32 "\n", index, frame->name, frame->file, frame->line);
}

__attribute__((noinline)) static void print_stack(const char *path)
{
    void *stack[MOST_FRAMES];
    size_t count = (size_t)backtrace(stack, MOST_FRAMES);
    uint64_t addresses[MOST_FRAMES];
    for (size_t i = 0; i < count; i++)
        addresses[i] = (uintptr_t)stack[i] - 1; // a return address lies just after its call

    trueprof_binary *binary;
    check(trueprof_open(path, NULL, &binary));
    trueprof_mapping mappings[MOST_MAPPINGS];
    trueprof_reason reasons[MOST_FRAMES];
    check(trueprof_translate(binary, mappings, read_mappings(path, mappings), addresses, count, addresses, reasons));
    trueprof_batch *batch;
    check(trueprof_resolve(binary, NULL, addresses, count, &batch));

    for (size_t i = 0; i < count; i++) {
        trueprof_reason reason = reasons[i] != TRUEPROF_FOUND ? reasons[i] : trueprof_batch_result(batch, i)->reason;
        if (reason == TRUEPROF_FOUND)
            print_frames(batch, i);
        else
            printf("#%zu (%s)\n", i, trueprof_reason_text(reason));
    }
    trueprof_batch_free(batch);
    trueprof_close(binary);
}

__attribute__((always_inline)) static inline void inlined_caller(const char *path)
{
    print_stack(path);
}

int main(void)
{
    char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path)) {
        perror("/proc/self/exe");
        return EXIT_FAILURE;
    }
    inlined_caller(path);
    return EXIT_SUCCESS;
}
