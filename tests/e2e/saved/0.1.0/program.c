// SPDX-License-Identifier: Apache-2.0
// The source of `program`, which the saved profiles refer to. See ../README.md.
static volatile int sink;

static inline void mix(int value)
{
    sink ^= value * 31;
}

__attribute__((noinline)) static void hash(int rounds)
{
    for (int i = 0; i < rounds; i++)
        mix(i);
}

int main(int argc, char **argv)
{
    (void)argv;
    hash(argc * 200000000);
    for (int i = 0; i < 100000000; i++)
        sink++;
    return 0;
}
