// SPDX-License-Identifier: Apache-2.0
// record_flags.c - reads the flags by the same rules as those of a report.
#include "cli/record_flags.h"

#include "driver/options.h"
#include "record/clock.h"
#include "record/record.h"

const char tp_record_help[] = "Usage:\n"
                              "  trueprof record [FLAG]... -- COMMAND [ARGUMENT]...\n"
                              "  trueprof record [FLAG]... -pid=PID[,PID]...\n"
                              "\n"
                              "Records where a command, or running processes, use a CPU and where they wait,\n"
                              "with all their threads and children.\n"
                              "\n"
                              "Flags:\n"
                              "  -pid=PID[,PID]...   Record these processes, and leave them running.\n"
                              "  -seconds=N          End the recording after so long. Ctrl-C ends it too.\n"
                              "  -frequency=HZ       Samples for each second of CPU time: 999, with ptrace 249.\n"
                              "  -output=FILE        Save here, and not in the first free profileNNN.pb.gz.\n"
                              "  -jit_names          Set the variables that make Node, the JVM, Python 3.12\n"
                              "                      and .NET name the program's functions.\n"
                              "  -http[=HOST:PORT]   Open the recording in the web UI.\n"
                              "  -no_browser         With -http, only print the address.\n";

static tp_error *invalid(tp_str name, const char *value, const char *expected)
{
    return tp_error_new(TP_ERR_USAGE, "invalid value \"%s\" for %.*s: expected %s", value, TP_STR_ARGS(name), expected);
}

static tp_error *take_pids(tp_str name, const char *value, tp_pid_vec *pids)
{
    size_t before = pids->count;
    for (tp_str rest = tp_str_of(value), items; tp_str_next_word(&rest, &items);) { // as pidof and pgrep list them
        for (tp_str item; tp_str_next_item(&items, ',', &item);) {
            uint64_t pid;
            if (!tp_parse_uint(item, 10, &pid) || pid == 0 || pid > INT32_MAX)
                return invalid(name, value, "process ids, joined by commas");
            TP_TRY_ALLOC(tp_vec_push(pids, (pid_t)pid));
        }
    }
    return pids->count > before ? NULL : invalid(name, value, "a process id");
}

static tp_error *take_seconds(tp_str name, const char *value, uint64_t *nanos)
{
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !(seconds >= 0.001 && seconds <= 1e9))
        return invalid(name, value, "a number of seconds, at least 0.001");
    *nanos = (uint64_t)(seconds * TP_SECOND);
    return NULL;
}

static tp_error *take_frequency(tp_str name, const char *value, unsigned *frequency)
{
    uint64_t hertz;
    if (!tp_parse_uint(tp_str_of(value), 10, &hertz) || hertz < 1 || hertz > TP_HIGHEST_FREQUENCY)
        return invalid(name, value, "a whole number from 1 to 10000");
    *frequency = (unsigned)hertz;
    return NULL;
}

static tp_error *unknown_flag(tp_str name)
{
    // What perf record calls them.
    static const char *const others[][2] = {{"p", "pid"}, {"F", "frequency"}, {"freq", "frequency"}, {"o", "output"}};
    for (size_t i = 0; i < TP_COUNT_OF(others); i++)
        if (tp_str_is(name, others[i][0]))
            return tp_error_new(TP_ERR_USAGE, "flag provided but not defined: -%s; did you mean -%s?", others[i][0],
                                others[i][1]);
    bool asks_for_stacks = tp_str_is(name, "g") || tp_str_is(name, "call-graph");
    return tp_error_new(TP_ERR_USAGE, "flag provided but not defined: -%.*s; %s", TP_STR_ARGS(name),
                        asks_for_stacks ? "stacks are always recorded" : "trueprof record -help lists the flags");
}

static bool *find_switch(tp_record_flags *flags, tp_str name)
{
    return tp_str_is(name, "jit_names")                      ? &flags->jit_names
           : tp_str_is(name, "no_browser")                   ? &flags->no_browser
           : tp_str_is(name, "help") || tp_str_is(name, "h") ? &flags->wants_help
                                                             : NULL;
}

// Moves `words` past the flag and its value.
static tp_error *take_flag(char *const **words, tp_record_flags *flags)
{
    const char *word = *(*words)++, *next = **words;
    tp_str name, rest;
    const char *value = tp_str_cut(tp_str_of(word + (word[1] == '-' ? 2 : 1)), "=", &name, &rest) ? rest.data : NULL;
    bool *on = find_switch(flags, name);
    if (on)
        return tp_parse_flag_bool(tp_str_of(value ? value : "true"), on) ? NULL : invalid(name, value, "true or false");
    bool is_http = tp_str_is(name, "http");
    if (!is_http && !tp_str_is_any(name, (const char *const[]){"pid", "seconds", "frequency", "output", NULL}))
        return unknown_flag(name);
    if (!value && next && (!is_http || (*next != '-' && strchr(next, ':'))))
        value = *(*words)++;
    if (is_http) {
        flags->http = value && *value ? value : ":";
        return NULL;
    }
    if (!value)
        return tp_error_new(TP_ERR_USAGE, "flag needs an argument: -%.*s", TP_STR_ARGS(name));
    if (tp_str_is(name, "pid"))
        return take_pids(name, value, &flags->pids);
    if (tp_str_is(name, "seconds"))
        return take_seconds(name, value, &flags->time_limit);
    if (tp_str_is(name, "frequency"))
        return take_frequency(name, value, &flags->frequency);
    flags->output = *value ? value : NULL;
    return NULL;
}

tp_error *tp_parse_record_flags(char *const *words, tp_record_flags *out)
{
    while (*words && **words == '-' && strcmp(*words, "--") != 0 && !out->wants_help)
        TP_TRY(take_flag(&words, out));
    words += *words && strcmp(*words, "--") == 0;
    out->command = *words ? words : NULL;
    const char *conflict =
        !out->command && !out->pids.count ? "nothing to record; try trueprof record -- COMMAND, or -pid=PID"
        : out->command && out->pids.count ? "record either a command or -pid, not both; -seconds limits the time"
        : out->jit_names && !out->command ? "-jit_names needs a command; a running process keeps its own settings"
        : out->no_browser && !out->http   ? "-no_browser only makes sense with -http"
                                          : NULL;
    return conflict && !out->wants_help ? tp_error_new(TP_ERR_USAGE, "%s", conflict) : NULL;
}
