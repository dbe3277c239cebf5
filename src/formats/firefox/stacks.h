// SPDX-License-Identifier: Apache-2.0
// stacks.h - the tables that turn a Firefox sample's stack number into locations.
//
// A stack is a frame and a parent stack. In Gecko's format a frame is a text that holds an address, or a name with
// its library or script. In the processed format it has an address and a function, which has a name, a file and a
// resource, which has a library. Later versions moved the strings and then all tables from each thread to "shared", so
// a column is looked for wherever any version has it.
#pragma once

#include "formats/firefox/libraries.h"
#include "formats/firefox/table.h"

// Where the tables of a thread, or of "shared", stand in the document.
typedef struct {
    tp_table stacks, frames, functions, resources, sources;
    size_t strings, libraries;
} tp_stack_tables;

// Consumes the member of a thread or of "shared" if it is one of these tables. False for any other member.
bool tp_stack_tables_note(tp_stack_tables *tables, tp_json_reader *json, tp_str key);

typedef struct {
    uint32_t name, file; // in `strings`; the file may be TP_NONE
    uint32_t line, column;
    uint32_t library;
} tp_firefox_function;

typedef struct {
    uint32_t function; // in `functions`, or in Gecko's format the text in `strings`
    uint32_t address, library, line, column, inline_depth;
    uint32_t locations[2]; // as a caller and as a leaf; TP_NONE until they are needed
} tp_firefox_frame;

typedef struct {
    uint32_t frame, parent;
    uint32_t sample, labels; // the sample that was last found for the stack, or TP_NONE, and its labels
} tp_firefox_stack;

// Start with the members before `strings` set.
typedef struct {
    const tp_json_reader *document;
    tp_libraries *libraries;
    bool is_gecko;
    bool has_return_addresses; // otherwise a caller's address is already one less
    TP_VEC(tp_str) strings;    // still escaped
    tp_u32_vec source_files, resource_libraries;
    TP_VEC(tp_firefox_function) functions;
    TP_VEC(tp_firefox_frame) frames;
    TP_VEC(tp_firefox_stack) stacks;
    size_t strings_at, sources_at, stacks_at; // of the tables that were read last
    tp_u32_vec locations;
    TP_VEC(tp_line) lines;
    uint64_t walked; // the frames of all the stacks so far
} tp_firefox_stacks;

void tp_firefox_stacks_free(tp_firefox_stacks *stacks); // leaves the libraries

// Replaces the current tables, but for those that are the same.
TP_MUST_USE tp_error *tp_firefox_stacks_read(tp_firefox_stacks *stacks, const tp_stack_tables *tables);

// Finds the sample with a stack of the current tables and these labels, or adds it with values of zero.
TP_MUST_USE tp_error *tp_firefox_stacks_sample(tp_firefox_stacks *stacks, uint32_t stack, uint32_t labels,
                                               uint32_t *sample);

enum { TP_FIREFOX_SAMPLE_TYPES = 4 }; // the most that a profile may have
