// SPDX-License-Identifier: Apache-2.0
// sandbox.h - keeps fuzzed code inside a scratch folder, away from other programs and from the network.
// cmake/fuzz.cmake has the linker send the calls that could get out to the stand-ins in sandbox.c.
#pragma once

// Between these two, the scratch folder is the working directory, and no file outside it can be opened.
// It starts empty each time. The first call also clears the environment and closes standard input and output.
void sandbox_enter(void);
void sandbox_leave(void);
