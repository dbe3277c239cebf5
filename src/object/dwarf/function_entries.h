// SPDX-License-Identifier: Apache-2.0
// function_entries.h - lists the entries of a unit's functions that have code.
#pragma once

#include "object/dwarf/unit.h"

// Appends their offsets in the unit, in order. Unless `thorough`, it may leave out functions inside types and inside
// other functions. Damage is returned as an error.
TP_MUST_USE tp_error *tp_dwarf_function_entries(const tp_dwarf_unit *unit, bool thorough, tp_u64_vec *out);
