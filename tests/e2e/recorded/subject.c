// SPDX-License-Identifier: Apache-2.0
// subject.c - a program that knows where its own time goes. Usage: subject MODE [LIBRARY]...
// Each measured call prints "NAME CPU_NANOSECONDS WALL_NANOSECONDS". Built with -DLIBRARY=NAME it is a library.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

enum { PART = 100 }; // milliseconds

static long long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static KEEP void count_to(int limit)
{
    for (volatile int i = 0; i < limit; i++) {
    }
}

static KEEP void spin(int milliseconds)
{
    for (long long end = now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000LL; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        count_to(300000);
}

#define COMPUTES(name)          \
    static KEEP void name(void) \
    {                           \
        spin(PART);             \
        NO_TAIL_CALL();         \
    }

#ifdef LIBRARY

COMPUTES(LIBRARY)
void (*const entry)(void) = LIBRARY;

#else

typedef struct {
    const char *name;
    void (*function)(void);
} call;

static KEEP void *measure(void *what)
{
    const call *measured = what;
    prctl(PR_SET_NAME, measured->name);
    long long cpu = now(CLOCK_THREAD_CPUTIME_ID), wall = now(CLOCK_MONOTONIC);
    measured->function();
    dprintf(1, "%s %lld %lld\n", measured->name, now(CLOCK_THREAD_CPUTIME_ID) - cpu, now(CLOCK_MONOTONIC) - wall);
    return NULL;
}

// Each call has a thread to itself, so that a sampler which is kept waiting cannot mistake one for the next.
static pthread_t start(call *measured)
{
    pthread_t thread;
    pthread_create(&thread, NULL, measure, measured);
    return thread;
}

#define START(function) start(&(call){#function, function})
#define MEASURE(function) pthread_join(START(function), NULL)

COMPUTES(computes)
COMPUTES(in_child)

// Each level takes about 200 bytes.
static KEEP void descend(int depth)
{
    volatile char frame[192] = {0};
    if (depth)
        descend(depth - 1);
    else
        spin(PART);
    frame[0]++;
}

static KEEP void deep(void)
{
    descend(190);
    NO_TAIL_CALL();
}

static KEEP void too_deep(void)
{
    descend(30000);
    NO_TAIL_CALL();
}

// Its buffer still holds the frames of these calls when it sleeps.
static KEEP void leaves_stale_frames(int depth)
{
    if (depth)
        leaves_stale_frames(depth - 1);
    NO_TAIL_CALL();
}

static KEEP void naps(int size)
{
    char fixed[256], *sized = __builtin_alloca((size_t)size);
    __asm__ volatile("" : : "r"(fixed), "r"(sized) : "memory");
    nanosleep(&(struct timespec){.tv_nsec = 3 * PART * 1000000}, NULL);
    NO_TAIL_CALL();
}

static KEEP void sleeps(void)
{
    leaves_stale_frames(64);
    naps(getpid() ? 256 : 0);
    NO_TAIL_CALL();
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static KEEP void waits_for_lock(void)
{
    pthread_mutex_lock(&lock);
    NO_TAIL_CALL();
}

static char buffer[4 << 20];
static bool has_failed;

static KEEP void in_kernel(void)
{
    int zeros = open("/dev/zero", O_RDONLY);
    for (long long end = now(CLOCK_THREAD_CPUTIME_ID) + PART * 1000000LL; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        has_failed |= read(zeros, buffer, sizeof buffer) != sizeof buffer;
}

static int there[2], back[2];
enum { ROUND_TRIPS = 20000 };

static KEEP void pings(void)
{
    for (char byte = 0, *left = buffer; left < buffer + ROUND_TRIPS; left++)
        has_failed |= write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1;
}

static KEEP void pongs(void)
{
    for (char byte, *left = buffer; left < buffer + ROUND_TRIPS; left++)
        has_failed |= read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1;
}

// Linux does not restart epoll_wait after a stop, and a stop cuts a write to a pipe short. A traced thread is also
// stopped for the signals that it ignores.
static void makes_fragile_calls(void)
{
    int poller = epoll_create1(0);
    for (int i = 0; i < 200; i++) {
        count_to(100000);
        if (i % 20 == 0 && fork() == 0)
            _exit(0);
        has_failed |= epoll_wait(poller, &(struct epoll_event){0}, 1, 1) < 0;
    }
    if (fork() == 0) {
        close(there[1]);
        while (read(there[0], buffer, sizeof buffer) > 0)
            kill(getppid(), SIGWINCH);
        _exit(0);
    }
    for (int i = 0; i < 8; i++)
        has_failed |= write(there[1], buffer, sizeof buffer) != sizeof buffer;
    close(there[1]);
    while (wait(NULL) > 0) {
    }
}

static void *reads_until_closed(void *unused)
{
    has_failed |= read(there[0], &(char){0}, 1) != 0;
    return unused;
}

static void has_many_threads(void)
{
    static pthread_t threads[2000];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        has_failed |= pthread_create(&threads[i], &small, reads_until_closed, NULL) != 0;
    close(there[1]);
    for (size_t i = 0; i < sizeof threads / sizeof *threads && !has_failed; i++)
        pthread_join(threads[i], NULL);
}

// Each library takes the addresses of the one before, and is overwritten in place after use.
static void uses_libraries(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        pthread_join(start(&(call){*paths + strlen("./"), *(void (**)(void))dlsym(library, "entry")}), NULL);
        dlclose(library);
        has_failed |= truncate(*paths, 0) != 0;
    }
}

// Says that it has started, and then waits for the end of its input.
static KEEP void serves(void)
{
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, 0, &(struct epoll_event){.events = EPOLLIN});
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    dprintf(1, "ready\n");
    has_failed |= epoll_wait(poller, &(struct epoll_event){0}, 1, -1) != 1;
}

int main(int count, char **arguments)
{
    if (count < 2 || pipe(there) || pipe(back))
        return 2;
    const char *mode = arguments[1];
    if (!strcmp(mode, "family")) {
        if (fork() == 0)
            execl(arguments[0], arguments[0], "child", NULL);
        MEASURE(computes);
        MEASURE(deep);
        wait(NULL);
    } else if (!strcmp(mode, "child")) {
        MEASURE(in_child);
    } else if (!strcmp(mode, "too_deep")) {
        MEASURE(too_deep);
    } else if (!strcmp(mode, "waits")) {
        pthread_mutex_lock(&lock);
        pthread_t waiter = START(waits_for_lock);
        MEASURE(sleeps);
        pthread_mutex_unlock(&lock);
        pthread_join(waiter, NULL);
    } else if (!strcmp(mode, "kernel")) {
        MEASURE(in_kernel);
    } else if (!strcmp(mode, "flood")) {
        pthread_t partner = START(pongs);
        MEASURE(pings);
        pthread_join(partner, NULL);
    } else if (!strcmp(mode, "fragile")) {
        makes_fragile_calls();
    } else if (!strcmp(mode, "threads")) {
        has_many_threads();
    } else if (!strcmp(mode, "libraries")) {
        uses_libraries(arguments + 2);
    } else if (!strcmp(mode, "serves")) {
        serves();
    }
    return has_failed;
}

#endif
