// SPDX-License-Identifier: Apache-2.0
// history.h - what the file system tells of a mapped file: where a live process has it, and whether it was replaced.
#pragma once

#include "object/object.h"
#include "profile/profile.h"

// Start with the first two members set. The rest is filled on first use.
typedef struct {
    const tp_profile *profile;
    const char *profile_path; // NULL for a URL or a pipe

    bool is_prepared;
    bool is_recording_machine; // some file of the profile still has its recorded inode here
    int64_t written_nanos;     // when the profile's file was finished; 0 if it has no file
    bool is_original;          // the profile's file grew over time, as it does under a recorder and a copy does not
    tp_map shared_paths;       // from a path to its first region, or to a mark that it stood for several files
} tp_history;

void tp_history_free(tp_history *history);

// How much it takes for a file's code to clear it. A file that was built again may be the same as before.
typedef enum { TP_SUSPICION_NONE, TP_SUSPICION_SLIGHT, TP_SUSPICION_STRONG } tp_suspicion;

typedef struct {
    tp_suspicion level;
    const char *reason; // a clause; static
    // perf reads build ids from the paths when the recording ends, so a recorded id may be that of another file.
    bool doubts_build_id;
} tp_file_history;

// What speaks against a file as the one that a region mapped at `path`. Nothing does against a copy elsewhere, unless
// the profile shows that several files had that path. By naming a copy, or putting it on the search path, the user
// tells which of those it is.
TP_MUST_USE tp_error *tp_history_of_file(tp_history *history, const tp_region *region, const char *path,
                                         const tp_object *file, bool is_named, tp_file_history *out);

// If the region's process still has it mapped, but its file is not the one that this process sees at `path`, as in a
// container or after an upgrade: the path of that file through /proc. Otherwise "".
TP_MUST_USE tp_error *tp_path_in_process(const tp_context *context, const tp_region *region, const char *path,
                                         tp_arena *arena, const char **out);
