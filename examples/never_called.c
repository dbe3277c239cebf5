// SPDX-License-Identifier: Apache-2.0
// never_called.c - the README's example of a false name. All time is spent in busy. The linker's --gc-sections
// discards never_called, but leaves its debug information at address 0, from where it reaches over the real code.

static volatile long counter;

__attribute__((noinline)) static void busy(void)
{
    while (counter < 200000000)
        counter++;
}

int main(void)
{
    busy();
    return 0;
}

void never_called(void);

void never_called(void)
{
    __asm__(".space 8192"); // stands for any large function
}
