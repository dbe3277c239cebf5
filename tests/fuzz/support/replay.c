// SPDX-License-Identifier: Apache-2.0
// replay.c - stands in for libFuzzer: runs a target once on each file that is named.
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "support/fuzz.h"

enum { SECONDS_FOR_AN_INPUT = 20 };

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        TP_AUTO_BLOB input = {0};
        tp_error *error = tp_file_map(argv[i], &input, NULL);
        if (error)
            fuzz_fail("cannot read the input", error->message);
        alarm(SECONDS_FOR_AN_INPUT);
        LLVMFuzzerTestOneInput(input.bytes.data, input.bytes.size);
    }
    return argc < 2;
}
