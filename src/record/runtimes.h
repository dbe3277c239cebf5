// SPDX-License-Identifier: Apache-2.0
// runtimes.h - the settings that make a language's runtime name the code that it generates or interprets.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "profile/profile.h"

// NAME=VALUE for each runtime, ended by NULL. Options that the environment has already stay, and take precedence.
TP_MUST_USE tp_error *tp_runtime_variables(tp_arena *arena, char ***out);

// A line for each runtime that has much CPU time in the profile without its own names. It says what to set.
void tp_put_runtime_advice(tp_buffer *out, const tp_profile *profile, bool is_of_command);
