// SPDX-License-Identifier: Apache-2.0
// build_id.c - compares the build id that a profile records with a file's.
#include "binaries/build_id.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

enum { DISTINCTIVE_DIGITS = 16, GUID_DIGITS = 32, PERF_ID_DIGITS = 40, MAX_ID_DIGITS = 256 };

bool tp_build_id_is_hex(const char *id)
{
    size_t digits = strspn(id, HEX_DIGITS);
    return !id[digits] && digits > 2 && digits <= MAX_ID_DIGITS;
}

bool tp_build_id_matches(const char *recorded, const char *own)
{
    size_t digits = 0, own_digits = strlen(own);
    // `perf inject` fills up a short id with whatever its buffer held before.
    if (own_digits >= DISTINCTIVE_DIGITS && strlen(recorded) == PERF_ID_DIGITS &&
        tp_str_starts_with(tp_str_of(recorded), own))
        return true;
    for (; *recorded; recorded++) {
        if (*recorded == '-') // as in a UUID
            continue;
        if ((*recorded | 0x20) != (digits < own_digits ? own[digits] : '0'))
            return false;
        digits++;
    }
    // perf keeps twenty bytes, whatever the id's size, and Breakpad sixteen.
    return own_digits && (digits == own_digits || digits == PERF_ID_DIGITS || digits == GUID_DIGITS);
}

tp_id_check tp_check_build_id(const char *recorded, const tp_object *object)
{
    if (!*recorded)
        return TP_ID_UNCHECKED;
    if (!recorded[strspn(recorded, HEX_DIGITS "-")]) {
        if (!*object->build_id)
            return TP_ID_LOST;
        return tp_build_id_matches(recorded, object->build_id) ? TP_ID_MATCHES : TP_ID_DIFFERS;
    }
    if (*object->go_build_id && strcasecmp(recorded, object->go_build_id) == 0)
        return TP_ID_MATCHES;
    // On Windows, Go's runtime writes the file's path and time here, which tell nothing about a copy.
    return object->format == TP_OBJECT_ELF ? TP_ID_DIFFERS : TP_ID_UNCHECKED;
}

const char *tp_describe_other_id(tp_arena *arena, const char *found, const char *wanted)
{
    if (!*found)
        return tp_arena_printf(arena, "it has no build id, and %s is wanted", wanted);
    return tp_arena_printf(arena, "it has build id %s, not %s", found, wanted);
}
