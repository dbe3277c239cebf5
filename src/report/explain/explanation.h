// SPDX-License-Identifier: Apache-2.0
// explanation.h - what -explain and -explain_address find out, before it is written as text or JSON.
#pragma once

#include "binaries/translator.h"
#include "report/explain/diagnosis.h"
#include "report/report.h"
#include "symbolize/resolver.h"

// The search for one file.
typedef struct {
    const char *path, *build_id; // as recorded
    const tp_module *module;     // NULL if no file was looked for
    const tp_binary *binary;     // or NULL
    const char *check;           // what shows that it is the file that ran; NULL without a binary
    tp_debug_search debug;
} tp_explained_search;

// Addresses without a name, for one reason.
typedef struct {
    tp_miss miss;
    uint32_t locations;
    const char *cause, *remedy;
} tp_explained_gap;

// The addresses of a region that share a bias and a segment, or that have neither.
typedef struct {
    const tp_region *region;
    uint32_t locations;
    bool placed;
    tp_proposal choice;
} tp_explained_mapping;

#define TP_NAME_SOURCES (TP_NAME_KALLSYMS + 1)

typedef struct {
    tp_explained_search search;
    tp_file_coverage coverage;
    TP_VEC(tp_explained_mapping) mappings;
    uint32_t names[TP_NAME_SOURCES]; // locations; under TP_NAME_NONE, those that the profile came with
    uint32_t lines[TP_NAME_SOURCES];
    tp_explained_gap gaps[TP_MISS_COUNT];
    size_t gap_count;
} tp_explained_file;

// One address in one process.
typedef struct {
    uint64_t address;      // as it is looked up
    bool is_return;        // it is one less than a recorded return address
    bool is_sampled;       // the profile has a location there
    bool has_call_verdict; // follows_call is known
    bool follows_call;
    tp_explained_search search;
    tp_explained_mapping mapping; // its region is NULL if none holds the address
    uint64_t file_address;
    const char *section; // or NULL
    tp_resolution resolution;
    const char **names;   // of its frames, demangled
    tp_explained_gap gap; // its miss is TP_MISS_NONE if there is a name
} tp_explained_address;

typedef struct {
    const tp_report_request *request;
    tp_translator *translator;
    tp_arena arena;
    const char *sample_type;
    double named_share;
    TP_VEC(tp_explained_file) files; // the largest share first
    TP_VEC(tp_explained_address) addresses;
} tp_explanation;

#define TP_AUTO_EXPLANATION TP_CLEANUP(tp_explanation_free) tp_explanation
void tp_explanation_free(tp_explanation *explanation);

TP_MUST_USE tp_error *tp_explain_files(tp_explanation *explanation);
TP_MUST_USE tp_error *tp_explain_address(tp_explanation *explanation, uint64_t address);

// "DWARF", "symtab", ..., and "profile" for TP_NAME_NONE.
const char *tp_explained_source(size_t source);
// "r-x"; the text is static.
const char *tp_segment_rights(const tp_segment *segment);

void tp_put_explained_files(tp_buffer *out, const tp_explanation *explanation);
void tp_put_explained_addresses(tp_buffer *out, const tp_explanation *explanation);
void tp_put_explained_files_json(tp_buffer *out, const tp_explanation *explanation);
void tp_put_explained_addresses_json(tp_buffer *out, const tp_explanation *explanation);
