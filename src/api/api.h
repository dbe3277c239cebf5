// SPDX-License-Identifier: Apache-2.0
// api.h - what the parts of libtrueprof share.
#pragma once

#include "binaries/binaries.h"
#include "trueprof.h"

struct trueprof_binary {
    tp_context context;
    tp_binaries *cache;
    const tp_binary *file;
    bool id_matches; // the caller named the build that ran
};

// A public error is an internal one under another name.
static inline trueprof_error *tp_api_error(tp_error *error)
{
    return (trueprof_error *)error;
}

// Copies a caller's struct, which starts with its size and may be of an older or a newer version, into ours.
// What it lacks becomes zero, and what ours lacks must be zero. NULL gives all zeros.
TP_MUST_USE tp_error *tp_api_copy_sized(const void *theirs, void *ours, size_t our_size, const char *type);
