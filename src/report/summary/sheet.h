// SPDX-License-Identifier: Apache-2.0
// sheet.h - lays out lines of at most 100 columns, as plain text or as Markdown. Text from a profile is shortened to
// fit, and stays text in both. Failure latches in `out`.
#pragma once

#include "base/buffer.h"

#define TP_SHEET_COLUMNS 100

// Start with `is_markdown` set, and the rest zeroed.
typedef struct {
    bool is_markdown;
    tp_buffer out;     // all lines so far
    tp_buffer scratch; // the caller composes a text here, and the functions that say so consume it
    size_t line_start, lines;
} tp_sheet;

void tp_sheet_free(tp_sheet *sheet);

// The columns that are left on the line.
size_t tp_sheet_room(const tp_sheet *sheet);
void tp_sheet_end_line(tp_sheet *sheet);

void tp_sheet_heading(tp_sheet *sheet, const char *title);
// Start a line of a list, and a line that belongs to the one above.
void tp_sheet_item(tp_sheet *sheet);
void tp_sheet_detail(tp_sheet *sheet, size_t indent);

// Writes a name so that `reserved` columns stay free. The second consumes `scratch`.
void tp_sheet_name(tp_sheet *sheet, tp_str name, size_t reserved);
void tp_sheet_scratch_as_name(tp_sheet *sheet, size_t reserved);

// Consumes `scratch` as prose, which is broken at blanks into at most `most_lines`, and ends the line.
void tp_sheet_prose(tp_sheet *sheet, size_t most_lines);

// A command for a POSIX shell, continued over as many lines as it takes, and ends the line.
// `pattern` follows the words without quotes; it fits on a line, and may be empty.
void tp_sheet_command(tp_sheet *sheet, const tp_str *words, size_t count, tp_str pattern);
