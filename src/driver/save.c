// SPDX-License-Identifier: Apache-2.0
// save.c - names and writes the copy of a fetched profile.
#include "driver/save.h"

#include <stdlib.h>

#include "base/folders.h"
#include "base/output.h"
#include "base/path.h"
#include "driver/job.h"

enum { LONGEST_PART = 48, LONGEST_NAME = 200 };

// The server chose these words, so they must not lead out of the folder or trouble a shell.
static void put_name_part(tp_buffer *name, tp_str part)
{
    if (name->size + LONGEST_PART > LONGEST_NAME)
        return;
    for (size_t i = 0; i < part.size && i < LONGEST_PART; i++) {
        char c = part.data[i];
        tp_put_char(name, tp_is_alphanumeric(c) || tp_is_one_of(c, ".-+") ? c : '_');
    }
    tp_put_char(name, '.');
}

static tp_error *save_in(const tp_session *session, const char *folder)
{
    const tp_profile *profile = &session->profile;
    TP_AUTO_BUFFER name = {0};
    tp_puts(&name, "pprof.");
    if (profile->mappings.count && profile->mappings.items[0].file)
        put_name_part(&name, tp_path_base(tp_profile_string(profile, profile->mappings.items[0].file)));
    for (size_t i = 0; i < profile->sample_types.count; i++)
        put_name_part(&name, tp_profile_string(profile, profile->sample_types.items[i].type));
    TP_TRY(tp_buffer_finish(&name));

    TP_TRY(tp_make_folders(folder, 0700));
    TP_AUTO_OUTPUT output = {0};
    TP_TRY(tp_output_open_numbered(&output, folder, tp_buffer_cstring(&name), "pb.gz", 0600));
    TP_AUTO_JOB job;
    tp_job_start_for_saving(&job, session, session->context.cancelled);
    TP_TRY(tp_report_proto(&job.request, &output.buffer));
    TP_TRY(tp_output_commit(&output));
    tp_inform(&session->context, "Saved profile in %s", output.path);
    return NULL;
}

tp_error *tp_save_fetched_profile(const tp_session *session)
{
    TP_AUTO_ARENA scratch = {0};
    const char *home = getenv("HOME");
    const char *folders[] = {getenv("PPROF_TMPDIR"), home && *home ? tp_arena_printf(&scratch, "%s/pprof", home) : "",
                             tp_temporary_folder()};
    TP_TRY_ALLOC(folders[1]);
    for (size_t i = 0; i < TP_COUNT_OF(folders); i++) {
        if (!folders[i] || !*folders[i])
            continue;
        tp_error *error = save_in(session, folders[i]);
        if (!error || tp_error_is_fatal(error))
            return error;
        tp_inform(&session->context, "Could not save profile: %s", error->message);
        tp_error_free(error);
    }
    return NULL;
}
