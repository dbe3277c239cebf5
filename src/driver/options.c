// SPDX-License-Identifier: Apache-2.0
// options.c - the tables of options, sample aliases and environment variables.
#include "driver/options.h"

static const tp_choice sort_choices[] = {
    {"flat", "Sort by each entry's own cost. The default."},
    {"cum", "Sort by the cost of each entry and all that it calls."},
    {0},
};

static const tp_choice granularity_choices[] = {
    {"", NULL},
    {"functions", "One entry for each function. The default."},
    {"filefunctions", "One entry for each function and source file."},
    {"files", "One entry for each source file."},
    {"lines", "One entry for each source line."},
    {"addresses", "One entry for each address."},
    {"binaries", "One entry for each program or library."},
    {0},
};

static const tp_choice format_choices[] = {
    {"text", "The command's usual form."},  {"json", "JSON with a versioned schema."},
    {"csv", "Comma-separated values."},     {"markdown", "For a pull request."},
    {"svg", "A flame graph as a picture."}, {0},
};

#define QUERY(member, kind) #member, TP_OPTION_##kind, offsetof(tp_settings, query.member)
#define LOAD(member, kind) #member, TP_OPTION_##kind, offsetof(tp_settings, load.member)
#define LIMIT(member) "max_" #member, TP_OPTION_INT, offsetof(tp_settings, load.limits.member), "Limits"
#define FRONT_END(member, kind) #member, TP_OPTION_##kind, offsetof(tp_settings, member)
#define SAVED .saved = true

// A group's options lie together, in the order of the help.
const tp_option tp_options[] = {
    {FRONT_END(output, STRING), "Output", "FILE", "Write the report to this file, whole or not at all."},
    {FRONT_END(format, CHOICE), "Output", "FORMAT",
     "text, json, csv, markdown or svg, for the commands that have them.", .choices = format_choices},
    {QUERY(unit, STRING), "Output", "UNIT",
     "Show values in this unit, such as ms or MB; auto picks one for each value.", "unit", SAVED},
    {QUERY(compact_labels, BOOL), "Output", NULL, "Leave out the lines that describe the profile.", "compact", SAVED},
    {QUERY(sort, CHOICE), "Output", NULL, "The order of entries.", "sort", SAVED, .choices_are_flags = true,
     .choices = sort_choices},

    {QUERY(sample_index, STRING), "Values", "TYPE", "The sample type to report, by name or number.", "si", SAVED},
    {QUERY(mean, BOOL), "Values", NULL, "Divide each value by the first sample type, the count.", "mean", SAVED},
    {QUERY(divide_by, FLOAT), "Values", "NUMBER", "Divide every value by this number."},
    {QUERY(relative_percentages, BOOL), "Values", NULL, "Give percentages of what the filters keep, not of the whole.",
     "rel", SAVED},

    {QUERY(granularity, CHOICE), "Entries", NULL, "What one entry stands for.", "g", SAVED, .choices_are_flags = true,
     .choices = granularity_choices},
    {QUERY(noinlines, BOOL), "Entries", NULL, "Charge inlined code to the function that it was inlined into.",
     "noinlines", SAVED},
    {QUERY(showcolumns, BOOL), "Entries", NULL, "Tell the columns of a line apart.", "showcolumns", SAVED},
    {QUERY(own_code, BOOL), "Entries", NULL,
     "Charge standard-library and runtime frames to their nearest caller in your code.", "own", SAVED},
    {QUERY(call_tree, BOOL), "Entries", NULL, "In graphs, give a function one node for each path that reaches it.",
     "calltree", SAVED},
    {QUERY(tagroot, STRING), "Entries", "KEYS",
     "Add a frame above each stack for each of these labels, separated by commas.", "tagroot", SAVED},
    {QUERY(tagleaf, STRING), "Entries", "KEYS",
     "Add a frame below each stack for each of these labels, separated by commas.", "tagleaf", SAVED},

    {QUERY(time, STRING), "Filters", "A-B",
     "Keep only this range of seconds, counted from the first sample. Either end may be left out.", "t"},
    {QUERY(tid, STRING), "Filters", "LIST",
     "Keep only these threads, separated by commas: TID, PID:TID, or PID: for a whole process.", "tid"},
    {QUERY(inputs, STRING), "Filters", "LIST",
     "Keep only these of the loaded profiles, numbered from 0 in the order of loading, such as 0,2-5.", "src"},
    {QUERY(focus, STRING), "Filters", "REGEXP", "Keep only samples with a matching frame.", "f", SAVED},
    {QUERY(ignore, STRING), "Filters", "REGEXP", "Drop samples with a matching frame.", "i", SAVED},
    {QUERY(hide, STRING), "Filters", "REGEXP", "Remove matching frames from every stack.", "h", SAVED},
    {QUERY(show, STRING), "Filters", "REGEXP", "Remove all but the matching frames.", "s", SAVED},
    {QUERY(show_from, STRING), "Filters", "REGEXP",
     "Start each stack at its outermost match, and drop samples without one.", "sf", SAVED},
    {QUERY(prune_from, STRING), "Filters", "REGEXP", "Remove the frames that a matching frame calls.", "prunefrom",
     SAVED},
    {QUERY(literal, BOOL), "Filters", NULL, "Take every pattern as an exact name.", "literal", SAVED},
    {QUERY(labels, STRING), "Filters", "TERMS",
     "Keep only samples with exactly these labels: KEY=VALUE or KEY!=VALUE, separated by commas.", "labels", SAVED},
    {QUERY(tagfocus, STRING), "Filters", "LABELS",
     "Keep only samples with matching labels: [KEY=]REGEXP,... or a range such as bytes=1kb:4mb.", "tf", SAVED},
    {QUERY(tagignore, STRING), "Filters", "LABELS", "Drop samples with matching labels, given as for tagfocus.", "ti",
     SAVED},
    {QUERY(tagshow, STRING), "Filters", "KEYS", "Remove all labels but those whose key matches this pattern.", "ts",
     SAVED},
    {QUERY(taghide, STRING), "Filters", "KEYS", "Remove the labels whose key matches this pattern.", "th", SAVED},

    {QUERY(nodecount, INT), "Trimming", "COUNT", "Show at most this many entries; -1 is the command's default.", "n",
     SAVED},
    {QUERY(nodefraction, FLOAT), "Trimming", "FRACTION", "Hide entries below this fraction of the total.", "nf", SAVED},
    {QUERY(edgefraction, FLOAT), "Trimming", "FRACTION", "Hide calls below this fraction of the total.", "ef", SAVED},
    {QUERY(trim, BOOL), "Trimming", NULL, "Apply nodecount, nodefraction and edgefraction. On unless set to false.",
     "trim", SAVED},
    {QUERY(drop_negative, BOOL), "Trimming", NULL, "In a comparison, hide the entries that shrank.", "dropneg", SAVED},

    {QUERY(source_path, STRING), "Listings", "DIRS", "More folders to search for sources, separated by colons."},
    {QUERY(trim_path, STRING), "Listings", "DIRS", "Prefixes to cut from source paths, separated by colons."},
    {QUERY(context, INT), "Listings", "COUNT",
     "Show only the lines or instructions that have a cost, and this many around each; -1 shows all."},
    {QUERY(intel_syntax, BOOL), "Listings", NULL, "Show x86 instructions in Intel's syntax.", "intel", SAVED},
    {LOAD(tools, STRING), "Listings", "DIRS",
     "Where objdump is, for use without libLLVM: DIR or TOOL:DIR, separated by commas."},

    {LOAD(diff_base, STRING), "Comparing", "FILE", "Show the change from this input, with percentages of its total."},
    {LOAD(base, STRING), "Comparing", "FILE", "Subtract this input, such as an earlier dump of the same process."},
    {LOAD(base_binary, STRING), "Comparing", "FILE", "The binary of the base, where that is another build."},
    {QUERY(base_inputs, STRING), "Comparing", "LIST",
     "Compare with these of the loaded profiles, given as for inputs; none for no base; rest for what time leaves out.",
     "base"},
    {QUERY(normalize, BOOL), "Comparing", NULL, "Scale the new side to the total of the base.", "norm", SAVED},
    {QUERY(per_second, BOOL), "Comparing", NULL, "In compare, divide each side by its duration."},
    {QUERY(per, STRING), "Comparing", "OLD:NEW",
     "In compare, divide each side by the work that it did, such as requests served."},
    {QUERY(fail_above, STRING), "Comparing", "PERCENT",
     "End with status 1 if a cost grew beyond noise by more than this share of the base's total."},
    {QUERY(drift, STRING), "Comparing", "PERCENT",
     "In compare, how much the machine's speed may differ from run to run; by default 25%, and less past 10 s."},

    {LOAD(symbolize, STRING), "Names", "MODE",
     "none, local, fastlocal, remote, force or demangle=none|templates|full, joined by colons."},
    {LOAD(buildid, STRING), "Names", "ID", "The build id of the main binary, where the profile has none."},
    {LOAD(kallsyms, STRING), "Names", "FILE", "A copy of /proc/kallsyms, to name kernel frames."},
    {LOAD(trust_binary, BOOL), "Names", NULL, "Use a binary even if the profile's return addresses do not fit it."},
    {LOAD(all_frames, BOOL), "Names", NULL, "Keep the frames that the profile asks to drop, such as the allocator's."},
    {LOAD(min_named, STRING), "Names", "PERCENT", "Fail if a smaller share of the samples has a named leaf."},

    {LOAD(input_format, STRING), "Loading", "NAME", "Read every input as this format, whatever its content suggests."},
    {LOAD(strict, BOOL), "Loading", NULL,
     "Fail if an input or the main binary is missing, wrong or cut short, or if a filter matches nothing."},
    {LOAD(tag_source, BOOL), "Loading", NULL,
     "Give each sample the label \"source\", with the file or URL that it came from."},
    {FRONT_END(print_sources, BOOL), "Loading", NULL,
     "Only print what the folders and lists among the inputs stand for, one input on each line."},
    {LOAD(name_processes, BOOL), "Loading", NULL,
     "Say on standard error which process each heap or goroutine dump is of, where that is known."},
    {LOAD(add_comment, STRING), "Loading", "TEXT", "Add a comment to the profile."},
    {LOAD(threads, INT), "Loading", "COUNT", "Work on this many threads; 0 is one for each processor."},

    {LOAD(seconds, INT), "Fetching", "SECONDS", "Ask the server to profile for this long."},
    {LOAD(timeout, INT), "Fetching", "SECONDS", "Wait this long for a server, and five seconds more."},
    {LOAD(tls_cert, STRING), "Fetching", "FILE", "A client certificate for HTTPS, in PEM form."},
    {LOAD(tls_key, STRING), "Fetching", "FILE", "The key of that certificate."},
    {LOAD(tls_ca, STRING), "Fetching", "FILE", "The certificate authorities to trust, in place of the system's."},

    {FRONT_END(http, STRING), "Web UI", "HOST:PORT",
     "Serve the web UI. An empty host is localhost, an empty port a free one."},
    {FRONT_END(no_browser, BOOL), "Web UI", NULL, "Do not open a browser on the web UI."},
    {FRONT_END(http_any_user, BOOL), "Web UI", NULL, "On loopback, also answer other users, such as a proxy's."},

    {LIMIT(decompressed_size), "BYTES",
     "The size of one input, once inflated or read from a stream. A debug section may have 4GB unless this is "
     "lowered."},
    {LIMIT(stack_depth), "COUNT", "The locations in one stack."},
    {LIMIT(inline_depth), "COUNT", "The inlined frames at one address."},
    {LIMIT(name_length), "BYTES", "The length of one name or label."},
    {LIMIT(nesting), "COUNT", "The depth of nested compression or JSON."},
    {LIMIT(expansion), "TIMES",
     "The size of a profile with every name written out, as a multiple of its input's size."},
    {LIMIT(request_size), "BYTES", "The size of one request to the web UI."},
};

const size_t tp_option_count = TP_COUNT_OF(tp_options);

const tp_sample_alias tp_sample_aliases[] = {
    {"total_delay", "delay", "Time spent waiting."},
    {"mean_delay", "delay", "The mean time of one wait.", .mean = true},
    {"contentions", "contentions", "The number of waits."},
    {"inuse_space", "inuse_space", "Bytes in use."},
    {"inuse_objects", "inuse_objects", "Objects in use."},
    {"alloc_space", "alloc_space", "Bytes ever allocated."},
    {"alloc_objects", "alloc_objects", "Objects ever allocated."},
};

const size_t tp_sample_alias_count = TP_COUNT_OF(tp_sample_aliases);

const tp_variable tp_variables[] = {
    {"PPROF_BINARY_PATH", "Folders to search for binaries, separated by colons. The default is $HOME/pprof/binaries."},
    {"PPROF_TMPDIR", "Where fetched profiles are saved. The default is $HOME/pprof."},
    {"PPROF_TOOLS", "The default of -tools."},
    {"DEBUGINFOD_URLS", "Servers to ask for missing binaries, debug files and sources."},
    {"PERF_BUILDID_DIR", "perf's cache of binaries. The default is $HOME/.debug."},
    {"TRUEPROF_CACHE_MB", "The size of the cache of inflated debug sections, 2048 by default. 0 turns it off."},
    {"XDG_CACHE_HOME", "Holds that cache, in trueprof/sections. The default is $HOME/.cache."},
    {"HTTP_PROXY", "The proxy for fetching, with HTTPS_PROXY and NO_PROXY, in upper or lower case."},
    {"BROWSER", "The command that opens a page."},
    {0},
};

tp_settings tp_default_settings(void)
{
    tp_settings settings = {.query = TP_DEFAULT_QUERY,
                            .load = {.seconds = -1, .timeout = -1, .limits = TP_DEFAULT_LIMITS}};
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        const char **text = (const char **)((char *)&settings + option->offset);
        if (option->type == TP_OPTION_STRING && !*text)
            *text = "";
    }
    return settings;
}

const tp_option *tp_option_find(tp_str name)
{
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++)
        if (tp_str_is(name, option->name))
            return option;
    return NULL;
}

int tp_option_choice(const tp_option *option, tp_str name)
{
    for (int i = 0; name.size && option->choices && option->choices[i].name; i++)
        if (tp_str_is(name, option->choices[i].name))
            return i;
    return -1;
}

const tp_option *tp_option_with_flag_choice(tp_str name)
{
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++)
        if (option->choices_are_flags && tp_option_choice(option, name) >= 0)
            return option;
    return NULL;
}

bool tp_option_is_for_reports(const tp_option *option)
{
    return option->offset < offsetof(tp_settings, load);
}
