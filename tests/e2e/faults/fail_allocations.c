// SPDX-License-Identifier: Apache-2.0
// fail_allocations.c - preloaded into a program, runs it once for each allocation that it makes, failing that one.
//
// Run 0 fails nothing. Each run is a fork from before main, reads standard input from its start, and adds a line to
// standard output: its process id at once, in ten columns; then its wait status, the blocks it left, the callers of the
// failed allocation, and in hex its standard output and error. With FAIL_THE_REST set, all later allocations fail too.
// SPARED is a glob of libraries whose own allocations never fail.
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fnmatch.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// glibc's own entry points. strdup, operator new and the rest reach the allocator through the functions below.
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void libc_free(void *block) __asm__("__libc_free");
void libc_free_caches(void) __asm__("__libc_freeres");

enum { MOST_CALLERS = 40, SECONDS_UNTIL_HUNG = 60 };

typedef struct {
    atomic_long allocations, live_blocks;
    long doomed;
    int caller_count;
    void *callers[MOST_CALLERS];
} run_record;

static run_record *run; // shared with the parent; NULL outside a run
static bool fails_the_rest;
static const char *spared;

// Looks no further than the program's nearest frame, since a library may call it back.
static bool is_spared(void)
{
    void *callers[MOST_CALLERS];
    int count = spared ? backtrace(callers, MOST_CALLERS) : 0;
    struct dl_find_object file;
    for (int i = 0; i < count && _dl_find_object(callers[i], &file) == 0 && *file.dlfo_link_map->l_name; i++)
        if (fnmatch(spared, file.dlfo_link_map->l_name, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static bool must_fail(void)
{
    if (!run || is_spared())
        return false;
    long number = ++run->allocations;
    if (!run->doomed || number < run->doomed || (number > run->doomed && !fails_the_rest))
        return false;
    if (number == run->doomed)
        run->caller_count = backtrace(run->callers, MOST_CALLERS);
    errno = ENOMEM;
    return true;
}

static void *counted(void *block)
{
    if (run && block)
        run->live_blocks++;
    return block;
}

void *malloc(size_t size)
{
    return must_fail() ? NULL : counted(libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : counted(libc_calloc(count, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return must_fail() ? NULL : counted(libc_memalign(alignment, size));
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    return (*block = aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}

void *realloc(void *block, size_t size)
{
    if (!block)
        return malloc(size);
    return must_fail() ? NULL : libc_realloc(block, size ? size : 1);
}

void free(void *block)
{
    if (run && block)
        run->live_blocks--;
    libc_free(block);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return must_fail() ? MAP_FAILED : (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

static void print_and_empty(int fd)
{
    unsigned char bytes[4096];
    char digits[2 * sizeof bytes];
    fputc('\t', stdout);
    lseek(fd, 0, SEEK_SET);
    for (ssize_t size; (size = read(fd, bytes, sizeof bytes)) > 0;) {
        for (ssize_t i = 0; i < 2 * size; i++)
            digits[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
        fwrite(digits, 2, (size_t)size, stdout);
    }
    if (ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET))
        abort();
}

static void print_run(const run_record *record, int status, int output, int errors)
{
    unsigned long program_base = getauxval(AT_PHDR) & -getauxval(AT_PAGESZ);
    printf("%d\t%ld\t", status, (long)record->live_blocks);
    for (int i = 0; i < record->caller_count; i++)
        printf("%#lx ", (unsigned long)record->callers[i] - 1 - program_base);
    print_and_empty(output);
    print_and_empty(errors);
    putchar('\n');
    fflush(stdout);
}

// Returns only in a run, which goes on to main.
__attribute__((constructor)) static void run_for_each_allocation(void)
{
    unsetenv("LD_PRELOAD"); // spares the programs that a run starts
    fails_the_rest = getenv("FAIL_THE_REST");
    spared = getenv("SPARED");
    run_record *record = mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int output = memfd_create("output", MFD_CLOEXEC), errors = memfd_create("errors", MFD_CLOEXEC);
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    backtrace(record->callers, 1); // its first call allocates
    for (long doomed = 0, allocations = 0; doomed <= allocations; doomed++) {
        *record = (run_record){.doomed = doomed};
        lseek(STDIN_FILENO, 0, SEEK_SET);
        pid_t pid = fork();
        if (pid == 0) {
            dup2(output, STDOUT_FILENO);
            dup2(errors, STDERR_FILENO);
            alarm(SECONDS_UNTIL_HUNG);
            run = record;
            return;
        }
        printf("%10d", pid);
        fflush(stdout);
        int status;
        if (pid < 0 || waitpid(pid, &status, 0) < 0)
            abort();
        allocations = doomed ? allocations : record->allocations;
        print_run(record, status, output, errors);
    }
    _exit(0);
}

// The C library keeps blocks for reuse, which are no leak.
__attribute__((destructor)) static void free_caches(void)
{
    libc_free_caches();
}
