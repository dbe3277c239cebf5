// SPDX-License-Identifier: Apache-2.0
// build_id.h - compares the build id that a profile records with a file's.
#pragma once

#include "base/arena.h"
#include "object/object.h"

typedef enum {
    TP_ID_UNCHECKED, // the profile has no id that a file could have
    TP_ID_MATCHES,
    TP_ID_DIFFERS,
    TP_ID_LOST, // the profile has an id, and the file none
} tp_id_check;

tp_id_check tp_check_build_id(const char *recorded, const tp_object *object);

// Whether a recorded id stands for one in lower-case hex, as profilers pad, cut and spell it.
bool tp_build_id_matches(const char *recorded, const char *own);

// Whether the id is plain hex, and so can name a file in a build-id tree or on a server.
bool tp_build_id_is_hex(const char *id);

// Says what is wrong with a file that has another id. NULL without memory.
const char *tp_describe_other_id(tp_arena *arena, const char *found, const char *wanted);
