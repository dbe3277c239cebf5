// SPDX-License-Identifier: Apache-2.0
// symbolize_mode.c - parses the value of -symbolize.
#include "driver/symbolize_mode.h"

static bool parse_demangling(tp_str word, tp_symbolize_mode *mode)
{
    static const char *const names[] = {[TP_DEMANGLE_NONE] = "none",
                                        [TP_DEMANGLE_SHORT] = "default",
                                        [TP_DEMANGLE_TEMPLATES] = "templates",
                                        [TP_DEMANGLE_FULL] = "full"};
    tp_str key, value;
    if (tp_str_cut(word, "=", &key, &value) && tp_str_is_ignoring_case(key, "demangle"))
        word = value;
    for (size_t i = 0; i < TP_COUNT_OF(names); i++) {
        if (!tp_str_is_ignoring_case(word, names[i]))
            continue;
        // pprof: choosing a form symbolizes everything again, and "default" undoes no earlier word.
        if (i != TP_DEMANGLE_SHORT) {
            mode->demangle = (tp_demangle_mode)i;
            mode->force = true;
        }
        return true;
    }
    return false;
}

tp_symbolize_mode tp_parse_symbolize_mode(const tp_context *context, const char *text)
{
    tp_symbolize_mode mode = {.local = true, .remote = true, .demangle = TP_DEMANGLE_SHORT};
    tp_str rest = tp_str_of(text);
    for (tp_str word; tp_str_next_item(&rest, ':', &word);) {
        bool fast = tp_str_is_ignoring_case(word, "fastlocal"), remote = tp_str_is_ignoring_case(word, "remote");
        if (tp_str_is_ignoring_case(word, "none") || tp_str_is_ignoring_case(word, "no"))
            return (tp_symbolize_mode){0};
        if (fast || remote || tp_str_is_ignoring_case(word, "local")) {
            mode.local = !remote;
            mode.remote = remote;
            mode.symbols_only |= fast;
        } else if (tp_str_is_ignoring_case(word, "force")) {
            mode.force = true;
        } else if (!parse_demangling(word, &mode)) {
            tp_warn(context,
                    "ignoring unrecognized symbolization option \"%.*s\"; expected none, local, fastlocal, remote, "
                    "force or demangle=none|templates|full|default",
                    TP_STR_ARGS(word));
        }
    }
    return mode;
}
