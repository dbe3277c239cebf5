// SPDX-License-Identifier: Apache-2.0
// llvm_libraries.h - finds the installed libraries of LLVM, whose file names differ in each release.
#pragma once

#include "base/error.h"
#include "base/vec.h"

typedef struct {
    unsigned release;
    char file_name[64]; // for dlopen
} tp_llvm_library;

typedef TP_VEC(tp_llvm_library) tp_llvm_library_vec;

// Fills the empty list, newest first. Releases before 14 are left out, since they lack CPUs that cpu.c names.
TP_MUST_USE tp_error *tp_llvm_list_libraries(tp_llvm_library_vec *libraries);
