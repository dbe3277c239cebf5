// SPDX-License-Identifier: Apache-2.0
// program.c - prints each probe's return address, function and line, and then its memory map.
// With an argument, it first moves half or all of its code to anonymous memory, as loaders of huge pages do.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probe.h"

__attribute__((noinline)) void report(const char *function, int line)
{
    printf("%p %s %d\n", __builtin_return_address(0), function, line);
}

PROBE(probe_a)
PROBE(probe_b)
PROBE(probe_c)
PROBE(probe_d)
PROBE(probe_e)
PROBE(probe_f)
PROBE(probe_g)
PROBE(probe_h)
PROBE(probe_i)
PROBE(probe_j)
PROBE(probe_k)
PROBE(probe_l)
PROBE(probe_m)
PROBE(probe_n)
PROBE(probe_o)
FAR_PROBE(probe_far)

static void (*const probes[])(void) = {probe_a, probe_b, probe_c, probe_d, probe_e, probe_f, probe_g, probe_h,
                                       probe_i, probe_j, probe_k, probe_l, probe_m, probe_n, probe_o, probe_far};

static int move_code(struct dl_phdr_info *program, size_t size, void *how_much)
{
    (void)size;
    size_t page = (size_t)getpagesize();
    for (const ElfW(Phdr) *segment = program->dlpi_phdr; segment < program->dlpi_phdr + program->dlpi_phnum;
         segment++) {
        size_t first = program->dlpi_addr + segment->p_vaddr, start = first & -page;
        size_t pages = (first + segment->p_memsz - start + page - 1) / page;
        size_t moved = (strcmp(how_much, "all") ? pages / 2 : pages) * page;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || !moved)
            continue;
        void *copy = mmap(NULL, moved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(memcpy(copy, (void *)start, moved), moved, PROT_READ | PROT_EXEC);
        mremap(copy, moved, moved, MREMAP_MAYMOVE | MREMAP_FIXED, start);
    }
    return 1;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        dl_iterate_phdr(move_code, argv[1]);
    for (size_t i = 0; i < sizeof probes / sizeof *probes; i++)
        probes[i]();
    run_library();
    putchar('\n');
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;)
        putchar(c);
    return 0;
}
