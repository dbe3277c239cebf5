// SPDX-License-Identifier: Apache-2.0
// flags.c - the command lines of llvm-symbolizer and addr2line.
#include <getopt.h>
#include <stdio.h>

#include "base/path.h"
#include "cli/symbolize.h"
#include "cli/symbolize/request.h"
#include "cli/symbolize/service.h"

// Flags without a letter. Those with one are that letter.
enum {
    ADJUST_VMA = 256,
    BUILD_ID,
    DEBUG_FOLDER,
    DEBUGINFOD,
    DEFAULT_ARCH,
    DSYM_HINT,
    DWP,
    IGNORED,
    MAX_DECOMPRESSED_SIZE,
    MAX_INLINE_DEPTH,
    NO_DEBUGINFOD,
    NO_DEMANGLE,
    NO_INLINES,
    OUTPUT_STYLE,
    RELATIVE_ADDRESS,
    RELATIVE_NAMES,
    VERBOSE,
};

static const struct option symbolizer_flags[] = {
    {"addresses", no_argument, NULL, 'a'},
    {"adjust-vma", required_argument, NULL, ADJUST_VMA},
    {"basenames", no_argument, NULL, 's'},
    {"build-id", required_argument, NULL, BUILD_ID},
    {"cache-size", required_argument, NULL, IGNORED},
    {"color", optional_argument, NULL, IGNORED},
    {"debug-file-directory", required_argument, NULL, DEBUG_FOLDER},
    {"debuginfod", no_argument, NULL, DEBUGINFOD},
    {"default-arch", required_argument, NULL, DEFAULT_ARCH},
    {"demangle", optional_argument, NULL, 'C'},
    {"disable-gsym", no_argument, NULL, IGNORED},
    {"dsym-hint", required_argument, NULL, DSYM_HINT},
    {"dwp", required_argument, NULL, DWP},
    {"exe", required_argument, NULL, 'e'},
    {"f", optional_argument, NULL, 'f'},
    {"fallback-debug-path", required_argument, NULL, DEBUG_FOLDER},
    {"functions", optional_argument, NULL, 'f'},
    {"help", no_argument, NULL, 'h'},
    {"inlines", optional_argument, NULL, 'i'},
    {"inlining", optional_argument, NULL, 'i'},
    {"max_decompressed_size", required_argument, NULL, MAX_DECOMPRESSED_SIZE},
    {"max_inline_depth", required_argument, NULL, MAX_INLINE_DEPTH},
    {"no-debuginfod", no_argument, NULL, NO_DEBUGINFOD},
    {"no-demangle", no_argument, NULL, NO_DEMANGLE},
    {"no-inlines", no_argument, NULL, NO_INLINES},
    {"no-inlining", no_argument, NULL, NO_INLINES},
    {"no-untag-addresses", no_argument, NULL, IGNORED},
    {"obj", required_argument, NULL, 'e'},
    {"output-style", required_argument, NULL, OUTPUT_STYLE},
    {"pretty-print", no_argument, NULL, 'p'},
    {"print-address", no_argument, NULL, 'a'},
    {"relative-address", no_argument, NULL, RELATIVE_ADDRESS},
    {"relativenames", no_argument, NULL, RELATIVE_NAMES},
    {"untag-addresses", no_argument, NULL, IGNORED},
    {"use-symbol-table", optional_argument, NULL, IGNORED},
    {"verbose", no_argument, NULL, VERBOSE},
    {"version", no_argument, NULL, 'v'},
    {0},
};

static const struct option addr2line_flags[] = {
    {"addresses", no_argument, NULL, 'a'},
    {"basenames", no_argument, NULL, 's'},
    {"demangle", optional_argument, NULL, 'C'},
    {"exe", required_argument, NULL, 'e'},
    {"functions", no_argument, NULL, 'f'},
    {"help", no_argument, NULL, 'h'},
    {"inlines", no_argument, NULL, 'i'},
    {"max_decompressed_size", required_argument, NULL, MAX_DECOMPRESSED_SIZE},
    {"max_inline_depth", required_argument, NULL, MAX_INLINE_DEPTH},
    {"no-recurse-limit", no_argument, NULL, IGNORED},
    {"no-recursion-limit", no_argument, NULL, IGNORED},
    {"pretty-print", no_argument, NULL, 'p'},
    {"recurse-limit", no_argument, NULL, IGNORED},
    {"recursion-limit", no_argument, NULL, IGNORED},
    {"section", required_argument, NULL, 'j'},
    {"target", required_argument, NULL, IGNORED},
    {"version", no_argument, NULL, 'v'},
    {0},
};

static const char symbolizer_usage[] =
    "usage: trueprof symbolize [FLAG]... [REQUEST]...\n"
    "Gives the functions and source lines of addresses, as llvm-symbolizer does.\n"
    "A request is [CODE|DATA] [FILE] ADDRESS. Without any, each line of standard input is one.\n\n"
    "  -e, --obj=FILE              the file of requests that name none\n"
    "  --build-id=ID               that file by its build id, from a .build-id tree or debuginfod\n"
    "  -i, --inlines, --no-inlines whether to show inlined calls (default: yes)\n"
    "  -C, --demangle, --no-demangle  whether to demangle names (default: yes)\n"
    "  -f, --functions=KIND        linkage (default), short or none\n"
    "  --output-style=STYLE        LLVM (default), GNU or JSON\n"
    "  -a, --addresses             show each address before its answer\n"
    "  -p, --pretty-print          a frame on one line, or indented JSON\n"
    "  -s, --basenames             show files without their folders\n"
    "  --relativenames             show files without the folder that they were compiled in\n"
    "  --verbose                   also show where each function starts\n"
    "  --adjust-vma=OFFSET         subtract OFFSET from each address\n"
    "  --relative-address          count a PE file's addresses from its image base\n"
    "  --default-arch=ARCH         the slice of a fat Mach-O file\n"
    "  --debug-file-directory=DIR  also look for debug files in DIR\n"
    "  --dsym-hint=BUNDLE          also look for debug files beside this .dSYM\n"
    "  --dwp=FILE                  the package of split units\n"
    "  --no-debuginfod             ignore DEBUGINFOD_URLS\n"
    "  --max_decompressed_size=BYTES, --max_inline_depth=FRAMES  raise these limits\n";

static const char addr2line_usage[] = "usage: addr2line [FLAG]... [ADDRESS]...\n"
                                      "Gives the source lines of hexadecimal addresses, or of SYMBOL+OFFSET.\n"
                                      "Without any, each line of standard input is one.\n\n"
                                      "  -e, --exe=FILE      the binary (default: a.out)\n"
                                      "  -a, --addresses     show each address before its answer\n"
                                      "  -f, --functions     show the names of functions\n"
                                      "  -C, --demangle      demangle them\n"
                                      "  -i, --inlines       also show the callers of inlined code\n"
                                      "  -p, --pretty-print  a frame on one line\n"
                                      "  -s, --basenames     show files without their folders\n"
                                      "  -j, --section=NAME  count addresses from the start of this section\n";

// The place of a flag's value among the choices, which end with NULL; or -1.
static int choose(const char *value, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (tp_str_is_ignoring_case(tp_str_of(value), choices[i]))
            return i;
    return -1;
}

static bool parse_switch(const char *value, bool *out)
{
    int choice = value ? choose(value, (const char *const[]){"false", "true", "0", "1", NULL}) : 1;
    *out = choice & 1;
    return choice >= 0;
}

static bool parse_limit(const char *value, int64_t *out)
{
    tp_str text = tp_str_of(value);
    return tp_str_eat_int(&text, out) && !text.size && *out > 0;
}

static bool set_demangling(tp_symbolize_settings *settings, const char *value)
{
    bool on = !value || strcmp(value, "none") != 0, as_addr2line = settings->style == TP_STYLE_ADDR2LINE;
    if (!as_addr2line && !parse_switch(value, &on))
        return false;
    settings->demangling = !on ? TP_DEMANGLE_NONE : as_addr2line ? TP_DEMANGLE_GNU : TP_DEMANGLE_LLVM;
    return true;
}

static void add_debug_folder(tp_symbolize_settings *settings, tp_str folder)
{
    tp_printf(&settings->debug_path, "%.*s:", TP_STR_ARGS(folder));
}

// False if the value is wrong.
static bool apply_value(tp_symbolize_settings *settings, int flag, const char *value)
{
    int choice;
    switch (flag) {
    case 'C':
        return set_demangling(settings, value);
    case BUILD_ID:
    case 'e':
        settings->by_build_id = flag == BUILD_ID;
        settings->object = value + (value[0] == '=' && settings->style != TP_STYLE_ADDR2LINE);
        return *settings->object;
    case 'f':
        choice = value ? choose(value, (const char *const[]){"none", "short", "linkage", NULL}) : TP_NAMES_LINKAGE;
        settings->names = choice;
        return choice >= 0;
    case 'i':
        return parse_switch(value, &settings->inlines);
    case OUTPUT_STYLE:
        choice = choose(value, (const char *const[]){"LLVM", "GNU", "JSON", NULL});
        settings->style = choice;
        return choice >= 0;
    case ADJUST_VMA:
        return tp_symbolize_parse_number(tp_str_of(value), false, &settings->adjustment);
    case MAX_DECOMPRESSED_SIZE:
        return parse_limit(value, &settings->limits.decompressed_size);
    case MAX_INLINE_DEPTH:
        return parse_limit(value, &settings->limits.inline_depth);
    case DEBUG_FOLDER:
    case DSYM_HINT:
        add_debug_folder(settings, flag == DSYM_HINT ? tp_path_folder(tp_str_of(value)) : tp_str_of(value));
        return true;
    case 'j':
        settings->section = value;
        return true;
    case DEFAULT_ARCH:
        settings->arch = *value ? value : NULL;
        return true;
    case DWP:
        settings->package = value;
        return true;
    default:
        return true;
    }
}

static void apply_switch(tp_symbolize_settings *settings, int flag)
{
    settings->addresses |= flag == 'a';
    settings->pretty |= flag == 'p';
    settings->base_names |= flag == 's';
    settings->verbose |= flag == VERBOSE;
    settings->relative_addresses |= flag == RELATIVE_ADDRESS;
    settings->relative_names |= flag == RELATIVE_NAMES;
    settings->inlines &= flag != NO_INLINES;
    if (flag == DEBUGINFOD || flag == NO_DEBUGINFOD)
        settings->debuginfod = flag == DEBUGINFOD;
    if (flag == NO_DEMANGLE)
        settings->demangling = TP_DEMANGLE_NONE;
}

static int run(tp_symbolize_settings *settings, int argc, char **argv)
{
    bool as_addr2line = settings->style == TP_STYLE_ADDR2LINE;
    for (;;) {
        int flag = as_addr2line ? getopt_long(argc, argv, "ab:Ce:fhHij:prRsvV", addr2line_flags, NULL)
                                : getopt_long_only(argc, argv, "aCe:fhipsv", symbolizer_flags, NULL);
        if (flag == -1)
            return tp_symbolize_serve(settings, argv + optind, (size_t)(argc - optind));
        if (flag == 'h' || flag == 'H')
            return fputs(as_addr2line ? addr2line_usage : symbolizer_usage, stdout) < 0;
        if (flag == 'v' || flag == 'V')
            return puts("trueprof " TP_VERSION) < 0;
        if (flag == '?') {
            tp_symbolize_complain(settings, "--help lists the flags");
            return EXIT_FAILURE;
        }
        apply_switch(settings, flag);
        if (!apply_value(settings, flag, optarg)) {
            tp_symbolize_complain(settings, "%s: wrong value; --help lists the flags", argv[optind - 1]);
            return EXIT_FAILURE;
        }
    }
}

static int run_with_defaults(tp_symbolize_settings settings, int argc, char **argv)
{
    settings.program = strcmp(argv[0], "symbolize") == 0 ? "trueprof symbolize" : tp_path_base(tp_str_of(argv[0])).data;
    settings.limits = (tp_limits)TP_DEFAULT_LIMITS;
    settings.debuginfod = true;
    int status = run(&settings, argc, argv);
    tp_buffer_free(&settings.debug_path);
    return status;
}

int tp_symbolize_main(int argc, char **argv)
{
    tp_symbolize_settings defaults = {.names = TP_NAMES_LINKAGE, .demangling = TP_DEMANGLE_LLVM, .inlines = true};
    return run_with_defaults(defaults, argc, argv);
}

int tp_addr2line_main(int argc, char **argv)
{
    return run_with_defaults((tp_symbolize_settings){.object = "a.out", .style = TP_STYLE_ADDR2LINE}, argc, argv);
}
