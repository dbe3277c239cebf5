// SPDX-License-Identifier: Apache-2.0
// listing.h - the source and disassembly listings as JSON, for -format=json and the web UI.
//
//   LISTING      {report, sample_type, unit, total, total_text, omitted, notes: [text], routines: [ROUTINE]}
//   ROUTINE      {name, COST, percent, side, notes: [text], ...}
//     disasm     {binary, function?, symbol?, aliases: [name], instructions: [INSTRUCTION]}
//     the others {file, source, lines: [LINE]}
//   LINE         {line, text, COST, base?: {line, COST}, instructions?: [INSTRUCTION]}
//   INSTRUCTION  {address, text, COST, function, file, line, target?, starts_block?, in_base?, inlined?: [CALL]}
//   CALL         {function, file, line, text}
//   COST         flat, cum: numbers in `unit`; flat_text, cum_text: as reports print them, absent for 0
//
// `omitted` counts the routines past the cap. Notes are sentences to show to the user, such as why a source is missing.
// `function` and `symbol` are the name and the system name that the profile has for a routine's code.
// `source` is where the text came from, and null without one. A line's or a call's `text` is null when it is not known.
// Lines ascend but may skip numbers; line 0 holds what has no line. `address` and `target` are "0x…" in the file.
// `starts_block` marks an instruction that does not follow the one before it. `inlined` leads from the line to the
// instruction, outermost first: each entry is a place inside an inlined function.
//
// `side` is "all", unless the base is another build. Then it is "new" or "base" for a routine of one build, and "both"
// for one whose lines are aligned: there a line's COST is the new build's, `base` has the other's as positive
// numbers, and the routine's COST is the difference. `in_base` marks an instruction of the base's binary.
#pragma once

#include "analysis/listing.h"
#include "report/report.h"

// Lists what request->argument matches. Without a match the error is TP_ERR_NOT_FOUND, and nothing is written.
TP_MUST_USE tp_error *tp_listing_write_json(const tp_report_request *request, const tp_listing_options *options,
                                            tp_buffer *out);
