// SPDX-License-Identifier: Apache-2.0
// machine.c - a stack machine that dispatches through a table of functions.
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    unsigned long top, below;
} machine;

__attribute__((noinline)) void add(machine *m)
{
    m->top += m->below;
}

__attribute__((noinline)) void multiply(machine *m)
{
    m->top = m->top * m->below % 1000003 + 1;
}

__attribute__((noinline)) void swap(machine *m)
{
    *m = (machine){m->below, m->top};
}

__attribute__((noinline)) unsigned char *assemble(int size)
{
    unsigned char *code = malloc((size_t)size);
    for (int i = 0; i < size; i++)
        code[i] = (unsigned char)(i % 7 % 3);
    return code;
}

__attribute__((noinline)) machine *execute(const unsigned char *code, int size)
{
    static void (*const volatile operations[])(machine *) = {add, multiply, swap};
    machine *m = calloc(20000, sizeof *m);
    for (int i = 0; i < 30 * size; i++)
        operations[code[i % size]](m);
    return m;
}

int main(void)
{
    printf("%lu\n", execute(assemble(400000), 400000)->top);
    return 0;
}
