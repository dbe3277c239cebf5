// SPDX-License-Identifier: Apache-2.0
// describe.c - writes the man page or a shell's completions from the list of flags, at build time.
// Usage: describe man|bash|zsh|fish OUTPUT
#include <stdio.h>

#include "base/output.h"
#include "driver/flag_list.h"

typedef struct {
    tp_flag items[TP_MAX_FLAGS];
    size_t count;
} flag_list;

// Each character of `special` gets a backslash; a quote becomes `quote`.
static void put_escaped(tp_buffer *out, const char *text, const char *special, const char *quote)
{
    for (; *text; text++) {
        tp_puts(out, strchr(special, *text) ? "\\" : "");
        tp_put(out, *text == '\'' ? tp_str_of(quote) : (tp_str){text, 1});
    }
}

static bool takes(const tp_flag *flag, const char *value_name)
{
    return flag->value_name && strcmp(flag->value_name, value_name) == 0;
}

static void put_choices(tp_buffer *out, const tp_flag *flag)
{
    for (const tp_choice *choice = flag->choices; choice->name; choice++)
        tp_printf(out, "%s%s", choice > flag->choices ? " " : "", choice->name);
}

static void put_man_entry(tp_buffer *out, const char *dash, const char *name, const char *value_name, const char *help)
{
    tp_printf(out, ".TP\n\\fB%s%s\\fR%s%s%s\n", dash, name, value_name ? "=\\fI" : "", value_name ? value_name : "",
              value_name ? "\\fR" : "");
    put_escaped(out, help, "-", "\\(aq");
    tp_put_char(out, '\n');
}

static void write_man_page(tp_buffer *out, const flag_list *flags)
{
    tp_puts(
        out,
        ".TH TRUEPROF 1 \"\" \"trueprof " TP_VERSION "\"\n"
        ".SH NAME\n"
        "trueprof \\- show where a program spends its time or memory\n"
        ".SH SYNOPSIS\n"
        "\\fBtrueprof\\fR [\\fIFLAG\\fR]... [\\fIBINARY\\fR] \\fISOURCE\\fR...\n"
        ".br\n"
        "\\fBtrueprof record\\fR [\\fIFLAG\\fR]... \\fB\\-\\-\\fR \\fICOMMAND\\fR [\\fIARGUMENT\\fR]...\n"
        ".br\n"
        "\\fBtrueprof symbolize\\fR [\\fIOPTION\\fR]... [\\fIADDRESS\\fR]...\n"
        ".SH DESCRIPTION\n"
        "A drop-in replacement for pprof. It reads profiles from Go, gperftools, perf, jemalloc, LLVM MemProf\n"
        "and V8, names their addresses and reports on them. With no command it starts a shell.\n"
        "A source is a file, a folder, a URL, @\\fIFILE\\fR with one source a line, or \\- for standard input.\n"
        ".PP\n"
        "\\fBtrueprof record\\fR records a command or running processes, and has its own \\fB\\-help\\fR.\n"
        "\\fBtrueprof symbolize\\fR stands in for \\fBllvm\\-symbolizer\\fR(1), and has its own \\fB\\-\\-help\\fR.\n"
        ".SH OPTIONS\n");
    for (const tp_flag *flag = flags->items; flag < flags->items + flags->count; flag++) {
        if (flag == flags->items || strcmp(flag->group, flag[-1].group) != 0)
            tp_printf(out, ".SS %s\n", flag->group);
        put_man_entry(out, "\\-", flag->name, flag->value_name, flag->help);
    }
    tp_puts(out, ".SH ENVIRONMENT\n");
    for (const tp_variable *variable = tp_variables; variable->name; variable++)
        put_man_entry(out, "", variable->name, NULL, variable->help);
    tp_puts(out, ".SH EXIT STATUS\n"
                 "0 on success, 1 if the gate of \\fB\\-fail_above\\fR fails, 2 on any error.\n"
                 ".SH SEE ALSO\n"
                 "The manual in " TP_DOC_FOLDER ".\n");
}

// Bash splits "-flag=value" at the equals sign, and falls back on file names.
static void write_bash(tp_buffer *out, const flag_list *flags)
{
    tp_puts(out, "_trueprof() {\n"
                 "  local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
                 "  [[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}\n"
                 "  [[ $word == = ]] && word=\n"
                 "  case $flag in\n");
    for (const tp_flag *flag = flags->items; flag < flags->items + flags->count; flag++) {
        if (!flag->choices)
            continue;
        tp_printf(out, "    -%s) words='", flag->name);
        put_choices(out, flag);
        tp_puts(out, "' ;;\n");
    }
    tp_puts(out, "  esac\n  [[ $word == -* ]] && words='");
    for (const tp_flag *flag = flags->items; flag < flags->items + flags->count; flag++)
        tp_printf(out, " -%s%s", flag->name, flag->value_name ? "=" : "");
    tp_puts(out, "'\n"
                 "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                 "  [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace\n"
                 "}\n"
                 "complete -o default -F _trueprof trueprof\n");
}

static void write_zsh(tp_buffer *out, const flag_list *flags)
{
    tp_puts(out, "#compdef trueprof\n_arguments \\\n");
    for (const tp_flag *flag = flags->items; flag < flags->items + flags->count; flag++) {
        tp_printf(out, "  '-%s%s[", flag->name, flag->value_name ? "=" : "");
        put_escaped(out, flag->help, "[]:", "'\\''");
        tp_put_char(out, ']');
        if (flag->value_name)
            tp_printf(out, ":value:%s",
                      flag->choices         ? "("
                      : takes(flag, "FILE") ? "_files"
                      : takes(flag, "DIRS") ? "_dir_list"
                                            : " ");
        if (flag->choices)
            put_choices(out, flag);
        tp_puts(out, flag->choices ? ")' \\\n" : "' \\\n");
    }
    tp_puts(out, "  '*:binary or profile:_files'\n");
}

static void write_fish(tp_buffer *out, const flag_list *flags)
{
    for (const tp_flag *flag = flags->items; flag < flags->items + flags->count; flag++) {
        const char *value = takes(flag, "FILE") || takes(flag, "DIRS") ? " -r" : flag->value_name ? " -x" : "";
        tp_printf(out, "complete -c trueprof -o %s%s -d '", flag->name, value);
        put_escaped(out, flag->help, "'", "'");
        if (flag->choices) {
            tp_puts(out, "' -a '");
            put_choices(out, flag);
        }
        tp_puts(out, "'\n");
    }
}

static tp_error *describe(const char *kind, const char *path)
{
    static const struct {
        const char *name;
        void (*write)(tp_buffer *, const flag_list *);
    } writers[] = {{"man", write_man_page}, {"bash", write_bash}, {"zsh", write_zsh}, {"fish", write_fish}};
    flag_list flags;
    flags.count = tp_list_flags(flags.items);
    for (size_t i = 0; i < TP_COUNT_OF(writers); i++) {
        if (strcmp(kind, writers[i].name) != 0)
            continue;
        TP_AUTO_OUTPUT output = {0};
        TP_TRY(tp_output_open(&output, path, 0666));
        writers[i].write(&output.buffer, &flags);
        return tp_output_commit(&output);
    }
    return tp_error_new(TP_ERR_USAGE, "usage: describe man|bash|zsh|fish OUTPUT");
}

int main(int argc, char **argv)
{
    tp_error *error = argc == 3 ? describe(argv[1], argv[2]) : describe("", NULL);
    if (!error)
        return 0;
    fprintf(stderr, "%s\n", error->message);
    tp_error_free(error);
    return 2;
}
