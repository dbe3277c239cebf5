// SPDX-License-Identifier: Apache-2.0
// notes.h - ELF notes, in a file or as the running kernel shows its own.
#pragma once

#include "base/cursor.h"

// The value of the first note of that owner and type that has one; else nothing.
tp_bytes tp_elf_find_note(tp_cursor notes, unsigned alignment, const char *owner, uint32_t type);
