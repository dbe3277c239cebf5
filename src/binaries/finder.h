// SPDX-License-Identifier: Apache-2.0
// finder.h - finds and checks the file behind the regions of one process that name it. For translator.c.
#pragma once

#include "binaries/evidence.h"
#include "binaries/finding.h"
#include "binaries/paths.h"

typedef struct {
    tp_memory_kind kind;
    const char *path, *build_id, *chosen_file; // as recorded; each may be empty
    const char *named;                         // a binary that may be this file or any other; or empty
    const tp_binary *only;                     // the one candidate, or NULL for a search
    const tp_paths *folders;                   // to look in last
    const tp_region *regions;                  // sorted by start
    size_t region_count;
    const tp_region *kernel; // the kernel's region, if the profile has one; then also its path and id
    const char *kernel_path, *kernel_build_id;

    tp_evidence *evidence; // NULL without a profile
    const tp_witness *witnesses;
    size_t witness_count;
    uint32_t settled_binary; // the one that loading took, or 0
} tp_wanted_file;

// Fills *finding from `arena`, and the empty *layout if there is a binary. Fails only fatally.
TP_MUST_USE tp_error *tp_find_file(tp_binaries *binaries, const tp_context *context, const tp_wanted_file *wanted,
                                   tp_arena *arena, tp_finding *finding, tp_layout *layout);

// The paths at which to look for it, and for a kallsyms file.
TP_MUST_USE tp_error *tp_list_candidates(const tp_binaries *binaries, const tp_wanted_file *wanted, tp_paths *out);
TP_MUST_USE tp_error *tp_list_kallsyms(const tp_binaries *binaries, const tp_wanted_file *wanted, tp_paths *out);
