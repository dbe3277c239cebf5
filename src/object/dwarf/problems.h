// SPDX-License-Identifier: Apache-2.0
// problems.h - keeps count of damage and missing files, and warns of each kind once.
#pragma once

#include "object/dwarf/file.h"

static inline tp_error *tp_dwarf_malformed(const char *cause)
{
    return tp_error_new(TP_ERR_MALFORMED, "%s", cause);
}

#define TP_WHOLE_SECTION UINT64_MAX // as an offset; the error then names the section itself

// Consumes an error that costs only the unit or table at `offset`, and returns one that must end the query.
TP_MUST_USE tp_error *tp_dwarf_note_damage(const tp_dwarf_file *file, tp_debug_section section, uint64_t offset,
                                           tp_error *error);
// `name` must live as long as the tp_dwarf.
void tp_dwarf_note_missing(tp_dwarf *dwarf, const char *name);

// Every query ends with it, so that the warning does not depend on which thread came first.
void tp_dwarf_warn(const tp_context *context, tp_dwarf *dwarf);

const char *tp_debug_section_name(tp_debug_section section);
