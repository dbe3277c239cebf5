// SPDX-License-Identifier: Apache-2.0
// overwrite.h - refuses an output that would destroy a file which the user cannot make again.
// Replacing an earlier result is allowed, so that any command can be repeated.
#pragma once

#include "driver/commands.h"

// Fails if the request's -output is a file that this run has read, a binary, or a profile in another format than the
// command writes. An unfiltered -proto may replace one of its own inputs, since the result holds all of it.
TP_MUST_USE tp_error *tp_check_output(const tp_command *command, const tp_report_request *request);

// The first part of that check alone. Repeat it before the commit, since a report may read source files.
TP_MUST_USE tp_error *tp_check_output_unread(const char *path);

// The same check for a merge that another program will save as profile.proto. `path` may be "".
TP_MUST_USE tp_error *tp_check_merge_target(const tp_context *context, const char *path);

// Whether the output would replace one of the profiles that the run has added up.
bool tp_output_is_input(const char *path);
