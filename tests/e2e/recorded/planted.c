// Six slow programs in one. The argument picks the cause, which has a function of its own.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noinline))

static long scale = 1; // multiplies every length of time
static volatile unsigned long sink;
static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;

static long milliseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define COMPUTE_FOR(clock, length)                                              \
    for (long end = milliseconds(clock) + (length); milliseconds(clock) < end;) \
        for (int step = 0; step < 100000; step++)                               \
    sink += step

FUNCTION void serve_request(void)
{
    COMPUTE_FOR(CLOCK_THREAD_CPUTIME_ID, 2);
}
FUNCTION void hot_loop(void)
{
    COMPUTE_FOR(CLOCK_THREAD_CPUTIME_ID, 8);
}
FUNCTION void back_off(void)
{
    usleep(20000);
}
FUNCTION void rebuild_index(void)
{
    COMPUTE_FOR(CLOCK_MONOTONIC, 250 * scale);
}
FUNCTION void flush_log(void)
{
    usleep(250000 * scale);
}
FUNCTION void child_work(void)
{
    COMPUTE_FOR(CLOCK_THREAD_CPUTIME_ID, 150 * scale);
}
FUNCTION void leak_session(void)
{
    sink = (unsigned long)memset(malloc(1 << 20), 1, 1 << 20);
}

FUNCTION void update_ledger(void)
{
    pthread_mutex_lock(&ledger);
    usleep(10000);
    pthread_mutex_unlock(&ledger);
}

FUNCTION void *teller(void *unused)
{
    for (int i = 0; i < 5 * scale; i++) {
        serve_request();
        update_ledger();
    }
    return unused;
}

FUNCTION void run_tellers(void)
{
    pthread_t threads[6];
    for (int i = 0; i < 6; i++)
        pthread_create(&threads[i], NULL, teller, NULL);
    for (int i = 0; i < 6; i++)
        pthread_join(threads[i], NULL);
}

FUNCTION void serve_for(long length)
{
    for (long end = milliseconds(CLOCK_MONOTONIC) + length; milliseconds(CLOCK_MONOTONIC) < end;)
        serve_request();
}

FUNCTION void run_child(char *program, char *factor)
{
    if (fork() == 0)
        execl(program, program, "helper", factor, NULL);
    wait(NULL);
}

int main(int count, char **words)
{
    const char *cause = words[1];
    scale = count > 2 ? strtol(words[2], NULL, 10) : 1;
    void (*between_requests)(void) = !strcmp(cause, "loop")    ? hot_loop
                                     : !strcmp(cause, "sleep") ? back_off
                                     : !strcmp(cause, "leak")  ? leak_session
                                                               : NULL;
    void (*interruption)(void) = !strcmp(cause, "spike") ? rebuild_index : !strcmp(cause, "stall") ? flush_log : NULL;
    for (int i = 0; between_requests && i < 15 * scale; i++) {
        serve_request();
        between_requests();
    }
    if (interruption) {
        serve_for(400 * scale);
        interruption();
        serve_for(400 * scale);
    }
    if (!strcmp(cause, "lock"))
        run_tellers();
    if (!strcmp(cause, "child"))
        run_child(words[0], words[2]);
    if (!strcmp(cause, "helper"))
        child_work();
}
