// SPDX-License-Identifier: Apache-2.0
// query.h - the options that say what a report is about. Flags, the shell, URLs and settings all fill this struct,
// through the table in driver/options.c. Strings are borrowed and never NULL.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { TP_SORT_FLAT, TP_SORT_CUM } tp_sort_order;

typedef enum {
    TP_GRANULARITY_UNSET, // acts as functions, except where a report has its own default
    TP_GRANULARITY_FUNCTIONS,
    TP_GRANULARITY_FILEFUNCTIONS,
    TP_GRANULARITY_FILES,
    TP_GRANULARITY_LINES,
    TP_GRANULARITY_ADDRESSES,
    TP_GRANULARITY_BINARIES,
} tp_granularity;

typedef struct {
    // The selection: see selection.h.
    const char *time;                 // "A-B" in seconds
    const char *tid;                  // threads: "7,12:13", or a whole process, "12:"
    const char *inputs, *base_inputs; // "0,2-5"; the base may also be "none" or "rest"
    bool normalize;

    // What is measured and how it is shown.
    const char *sample_index, *unit;
    double divide_by;
    bool mean, relative_percentages, compact_labels, call_tree;
    tp_sort_order sort;
    tp_granularity granularity;
    bool noinlines, showcolumns, own_code;
    const char *tagroot, *tagleaf;

    // Filters.
    const char *focus, *ignore, *hide, *show, *show_from, *prune_from;
    const char *tagfocus, *tagignore, *tagshow, *taghide;
    const char *labels; // exact terms: tid=7,tid=8,comm!="a,b"
    bool literal;       // name patterns are exact names

    // Trimming.
    bool trim, drop_negative;
    int64_t nodecount;
    double nodefraction, edgefraction;

    // Listings.
    const char *source_path, *trim_path;
    bool intel_syntax;
    int64_t context; // rows to show around each that has a cost; if negative, whole functions

    // Comparison.
    const char *fail_above; // "5%"
    const char *drift;      // likewise, or "" for the usual amount
    const char *per;        // "OLD:NEW"
    bool per_second;
} tp_query;

#define TP_DEFAULT_QUERY                                                                                               \
    {                                                                                                                  \
        .time = "", .tid = "", .inputs = "", .base_inputs = "", .sample_index = "", .unit = "minimum", .divide_by = 1, \
        .tagroot = "", .tagleaf = "", .focus = "", .ignore = "", .hide = "", .show = "", .show_from = "",              \
        .prune_from = "", .tagfocus = "", .tagignore = "", .tagshow = "", .taghide = "", .labels = "", .trim = true,   \
        .nodecount = -1, .nodefraction = 0.005, .edgefraction = 0.001, .source_path = "", .trim_path = "",             \
        .context = -1, .fail_above = "", .drift = "", .per = "",                                                       \
    }
