// SPDX-License-Identifier: Apache-2.0
// symbolize.h - the front ends that stand in for llvm-symbolizer and addr2line. Each returns the exit status.
#pragma once

// argv[0] is "symbolize", or the name of the link.
int tp_symbolize_main(int argc, char **argv);
int tp_addr2line_main(int argc, char **argv);
