// SPDX-License-Identifier: Apache-2.0
// examples.c - small profiles for the targets whose input is a command or a request.
#include "support/program.h"

static const char cpu[] =
    "{\"nodes\":[{\"id\":1,\"callFrame\":{\"functionName\":\"(root)\"},\"children\":[2]},"
    "{\"id\":2,\"callFrame\":{\"functionName\":\"main\",\"url\":\"main.js\",\"lineNumber\":0},\"children\":[3,4]},"
    "{\"id\":3,\"callFrame\":{\"functionName\":\"get size\",\"url\":\"main.js\",\"lineNumber\":2}},"
    "{\"id\":4,\"callFrame\":{\"functionName\":\"parse\",\"url\":\"node:fs\",\"lineNumber\":9}}],"
    "\"startTime\":0,\"endTime\":3000000,\"samples\":[3,4,2,3],\"timeDeltas\":[1,900000,900000,900000]}";

static const char perf[] = "app 7/7 [001] 1.000000: 1000 cycles:\n\t1010 parse+0x10 (/app)\n\t1100 main+0x4 (/app)\n\n"
                           "app 7/8 [000] 1.500000: 3000 cycles:\n\t2010 operator new+0x1 (/libc.so)\n"
                           "\t1014 parse+0x14 (/app)\n\t1100 main+0x4 (/app)\n\n"
                           "gc 9/9 [000] 2.500000: 500 cycles:\n\t3000 [unknown] (/app)\n\n";

static const char heap[] = "--- symbol\nbinary=/app\n0x1000 parse\n0x2000 main\n0x3000 Map<int>::find--größe\n---\n"
                           "--- heap\nheap profile: 3: 5120 [4: 6144] @ heapprofile\n"
                           "1: 1024 [2: 2048] @ 0x1000 0x2001\n2: 4096 [2: 4096] @ 0x3000 0x1001 0x2001\n";

static const char source[] = "function main() {\n}\nfunction size() {\n\treturn 1 < 2;\n}\n";

tp_error *fuzz_save_examples(void)
{
    static const char *const files[][2] = {{"cpu", cpu}, {"perf", perf}, {"heap", heap}, {"main.js", source}};
    for (size_t i = 0; i < TP_COUNT_OF(files); i++)
        TP_TRY(fuzz_save(files[i][0], tp_str_as_bytes(tp_str_of(files[i][1]))));
    return NULL;
}
