// SPDX-License-Identifier: Apache-2.0
// unread_formats.h - names the formats of other profilers that are not read, with the way to convert or view them.
#pragma once

#include "base/str.h"

typedef struct {
    const char *what, *advice;
} tp_unread_format;

// NULL if the input is in none of them. Allocates nothing.
const tp_unread_format *tp_unread_format_of(tp_bytes input);

// Whether the input is a message of OpenTelemetry, whose outer fields profile.proto has too.
bool tp_is_otlp(tp_bytes input);
