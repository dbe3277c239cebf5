// SPDX-License-Identifier: Apache-2.0
// inputs.h - turns what the user named into a list of single profiles.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/context.h"
#include "base/vec.h"

typedef struct {
    const char *name;  // the path to open or the URL to fetch; it may hold secrets
    const char *shown; // the name for messages, labels, pages and saved files
    bool is_url, is_base;
    bool is_empty_folder; // listed so that it is named and counted like any other bad input
} tp_input_name;

typedef TP_VEC(tp_input_name) tp_input_list;

typedef struct {
    const tp_context *context;
    tp_arena *arena; // holds the new names
    tp_input_list *list;
    const char *output; // the file that the run will write, or ""; a folder's inputs leave it out
    bool is_base;
} tp_input_search;

// The first of several arguments if it is an ELF, Mach-O or PE file, and so no input; else NULL.
const char *tp_binary_argument(const char *const *arguments, size_t count);

// Appends one argument: a file, "-", a URL, every profile under a folder, or every line of @FILE. A folder's files
// come in the order of tp_list_folder, each once however many links lead to it. It adds at least one input, or else
// fails.
TP_MUST_USE tp_error *tp_inputs_add(const tp_input_search *search, const char *argument);

// Writes the list as an @FILE that stands for the same inputs, secrets included.
TP_MUST_USE tp_error *tp_inputs_put(tp_buffer *out, const tp_input_list *list);
