// SPDX-License-Identifier: Apache-2.0
// printer.h - prints answers in the styles of llvm-symbolizer and addr2line.
#pragma once

#include "cli/symbolize/request.h"

// Writes the answers to standard output. With `as_array`, JSON comes as one array and not as a value on each line.
TP_MUST_USE tp_error *tp_symbolize_print(const tp_symbolize_modules *modules, const tp_symbolize_request *requests,
                                         size_t count, bool as_array);
