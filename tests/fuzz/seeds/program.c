// SPDX-License-Identifier: Apache-2.0
// program.c - compiled in many ways for the fuzzers' starting files.
volatile int sink;
void work(void);

static inline __attribute__((always_inline)) void inner(void)
{
    sink = 7919;
}

__attribute__((noinline, cold)) static void rare(void)
{
    sink--;
}

void work(void)
{
    for (int i = 0; i < sink; i++) {
        inner();
        if (sink == 3)
            rare();
    }
    inner();
}
