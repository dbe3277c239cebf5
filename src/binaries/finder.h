// SPDX-License-Identifier: Apache-2.0
// finder.h - finds and checks the file behind the regions of one process that name it. For this folder alone.
#pragma once

#include "binaries/history.h"
#include "binaries/module.h"
#include "binaries/paths.h"

typedef struct {
    tp_memory_kind kind;
    const char *path, *build_id, *chosen_file; // as the regions have them; each may be empty
    const char *path_in_process;               // where a live process in a container has the file; or empty
    const char *named;                         // a binary from the command line, which may be any file; or empty
    const tp_binary *only;                     // the one candidate, or NULL for a search
    const tp_paths *folders;                   // the folders to look in last
    const tp_region *regions;                  // sorted by start
    size_t region_count;
    const tp_region *kernel; // the kernel's region, if the profile has one; then also its path and id
    const char *kernel_path, *kernel_build_id;

    // Without a profile, the two are NULL, and a file is judged by its build id and its segments alone.
    tp_stack_facts *stacks;
    tp_history *history;
    const tp_tested_region *tested;
    size_t tested_count;
} tp_wanted_file;

// Searches, and gives the number of the module that records it. Fills the empty *biases if a binary was taken.
// Fails only fatally.
TP_MUST_USE tp_error *tp_find_module(tp_binaries *binaries, const tp_context *context, const tp_wanted_file *wanted,
                                     uint32_t *module, tp_biases *biases);

// Fills the empty *biases for the binary of a module that was made before.
TP_MUST_USE tp_error *tp_find_biases(tp_binaries *binaries, const tp_context *context, const tp_wanted_file *wanted,
                                     const tp_module *module, tp_biases *biases);

// The paths at which to look for the file, and for a kallsyms file.
TP_MUST_USE tp_error *tp_list_candidates(const tp_binaries *binaries, const tp_wanted_file *wanted, tp_paths *out);
TP_MUST_USE tp_error *tp_list_kallsyms(const tp_binaries *binaries, const tp_wanted_file *wanted, tp_paths *out);
// The same for an archive, or for a member of one.
void tp_list_archives(const tp_binaries *binaries, const tp_paths *folders, const char *path, tp_paths *out);
