// SPDX-License-Identifier: Apache-2.0
// service.h - answers the requests of llvm-symbolizer and addr2line.
#pragma once

#include "cli/symbolize/settings.h"

// Answers the arguments, or without any the lines of standard input. Returns the exit status.
int tp_symbolize_serve(const tp_symbolize_settings *settings, char *const *arguments, size_t count);
