// SPDX-License-Identifier: Apache-2.0
// line_skimmer.h - runs the common opcodes of a line program a byte at a time, from tables.
#pragma once

#include "object/dwarf/lines.h"

// Sets table->skimmer, which tables with the same opcodes share. It stays NULL if those are unusual.
TP_MUST_USE tp_error *tp_line_table_find_skimmer(tp_dwarf_file *file, tp_line_table *table);

// With the cursor just after *row: moves both on to the last row that ends within `size` bytes and is at most
// `distance` further in the code. It stops short of any rare opcode, and gives false if it has passed no row.
bool tp_line_skim(const tp_line_skimmer *skimmer, tp_cursor *c, uint16_t size, uint64_t distance, tp_line_row *row);
