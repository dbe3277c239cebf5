// SPDX-License-Identifier: Apache-2.0
// options.h - the one table of options. Flags, the shell, URLs, settings, help and completions all read it.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/context.h"
#include "report/report.h"

// Options that act while loading, and so cannot change in the shell or the web UI.
typedef struct {
    const char *base, *diff_base, *base_binary, *input_format;
    const char *symbolize, *buildid, *add_comment, *tools, *kallsyms, *min_named;
    const char *tls_cert, *tls_key, *tls_ca;
    int64_t seconds, timeout, threads;
    bool all_frames, trust_binary, strict, tag_source, name_processes;
    tp_limits limits;
} tp_load_options;

typedef struct {
    tp_query query;
    const char *output;
    tp_output_format format;
    // The rest cannot change after loading.
    tp_load_options load;
    const char *http;
    bool no_browser, http_any_user, print_sources;
} tp_settings;

tp_settings tp_default_settings(void);

typedef enum { TP_OPTION_BOOL, TP_OPTION_INT, TP_OPTION_FLOAT, TP_OPTION_STRING, TP_OPTION_CHOICE } tp_option_type;

typedef struct {
    const char *name; // NULL ends a list
    const char *help;
} tp_choice;

typedef struct {
    const char *name;
    tp_option_type type;
    size_t offset;            // in tp_settings
    const char *group;        // its heading in the help
    const char *value_name;   // in the help, such as "REGEXP"; "FILE" and "DIRS" complete as paths
    const char *help;         // one sentence
    const char *url_name;     // its URL parameter, or NULL
    bool saved;               // part of a configuration in the settings file
    bool choices_are_flags;   // -cum rather than -sort=cum
    const tp_choice *choices; // in the order of the enum
} tp_option;

extern const tp_option tp_options[];
extern const size_t tp_option_count;

const tp_option *tp_option_find(tp_str name); // NULL if there is none

// The index of the option's choice of that name, or -1.
int tp_option_choice(const tp_option *option, tp_str name);
// The option that has a choice such as "cum" or "lines", which is a flag in its own right; else NULL.
const tp_option *tp_option_with_flag_choice(tp_str name);

// Whether the option acts on each report, and so may change after loading.
bool tp_option_is_for_reports(const tp_option *option);

// Parses a value as the shell and URLs do. Strings are copied into `arena`. A bad value gives TP_ERR_USAGE.
TP_MUST_USE tp_error *tp_option_set(const tp_option *option, tp_settings *settings, tp_str value, tp_arena *arena);

// The same by the stricter rules of Go's flags, where an integer may also be hex or octal.
TP_MUST_USE tp_error *tp_option_set_from_flag(const tp_option *option, tp_settings *settings, tp_str value,
                                              tp_arena *arena);
bool tp_parse_flag_bool(tp_str text, bool *value);

// Appends the value in a form that tp_option_set reads; booleans are "true" and "false".
void tp_option_put(tp_buffer *out, const tp_option *option, const tp_settings *settings);

// A flag that sets sample_index. Where several are given, the first in the table wins.
typedef struct {
    const char *name, *type, *help;
    bool mean; // it also sets `mean`
} tp_sample_alias;

extern const tp_sample_alias tp_sample_aliases[];
extern const size_t tp_sample_alias_count;

// The environment variables that the help lists; a NULL name ends them.
typedef struct {
    const char *name, *help;
} tp_variable;

extern const tp_variable tp_variables[];
