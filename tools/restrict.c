// SPDX-License-Identifier: Apache-2.0
// restrict.c - runs a program with fewer rights. Usage: restrict LEVEL PROGRAM [ARGUMENT]...
// Every level gives up root. "no-perf" also refuses perf_event_open, as container runtimes do; "nothing" also ptrace.
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static bool refuse(unsigned call)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 125;
    int program = open(arguments[2], O_RDONLY | O_CLOEXEC); // the user may have no way to its folder
    bool is_ready = geteuid() != 0 || (setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    if (is_ready && strcmp(arguments[1], "user") != 0)
        is_ready = refuse(SYS_perf_event_open);
    if (is_ready && strcmp(arguments[1], "nothing") == 0)
        is_ready = refuse(SYS_ptrace);
    if (is_ready)
        fexecve(program, arguments + 2, environ);
    perror("restrict");
    return 125;
}
