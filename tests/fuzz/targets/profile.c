// SPDX-License-Identifier: Apache-2.0
// profile.c - any profile. The targets proto, text and perf share this code, and differ in their starting files.
#include "support/program.h"

tp_error *fuzz_target(tp_bytes input)
{
    return fuzz_profile(input);
}
