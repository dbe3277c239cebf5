/* Runs a command under time and memory limits and records what it and its descendants used.
 *
 * usage: measure REPORT SECONDS MIB COMMAND...
 * REPORT receives: status wall-seconds cpu-seconds peak-KiB
 *
 * Linux carries peak RSS across exec, so a command started straight from Python could never be
 * seen to use less memory than Python. SIGTERM or SIGINT stops the command and still reports. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t command, stopped_by;

static void stop(int signal_number)
{
    stopped_by = signal_number;
    kill(-command, SIGKILL);
}

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static double seconds(struct timeval t)
{
    return (double)t.tv_sec + (double)t.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        fputs("usage: measure REPORT SECONDS MIB COMMAND...\n", stderr);
        return 2;
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* orphaned helpers are counted too */
    double start = now();
    command = fork();
    if (command < 0) {
        perror("fork");
        return 1;
    }
    if (command == 0) {
        rlim_t bytes = (rlim_t)strtoul(argv[3], NULL, 10) << 20;
        setpgid(0, 0);
        setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, bytes});
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        execvp(argv[4], argv + 4);
        perror(argv[4]);
        _exit(127);
    }
    setpgid(command, command);
    signal(SIGALRM, stop);
    signal(SIGTERM, stop);
    signal(SIGINT, stop);
    alarm((unsigned)strtoul(argv[2], NULL, 10));

    int status = 0;
    waitpid(command, &status, 0);
    double wall = now() - start;
    int timed_out = stopped_by == SIGALRM;
    while (wait(NULL) > 0 || errno == EINTR) {
    }

    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    FILE *report = fopen(argv[1], "w");
    if (!report) {
        perror(argv[1]);
        return 1;
    }
    int succeeded = status == 0 || stopped_by == SIGTERM;
    fprintf(report, "%s %.6f %.6f %ld\n",
            timed_out   ? "timeout"
            : succeeded ? "ok"
                        : "failed",
            wall, seconds(used.ru_utime) + seconds(used.ru_stime), used.ru_maxrss);
    return fclose(report) != 0;
}
