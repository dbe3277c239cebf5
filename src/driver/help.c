// SPDX-License-Identifier: Apache-2.0
// help.c - lays out the help in two columns.
#include "driver/help.h"

#include "driver/flag_list.h"

enum { TERM_WIDTH = 26, NARROW_INDENT = 6, NARROW_PAGE = 60 };

typedef struct {
    tp_buffer *out;
    size_t width;
    const char *dash;
    const char *group;
} page;

// Continues a line that has reached column `indent`.
static void put_wrapped(const page *self, const char *text, size_t indent)
{
    size_t column = indent;
    tp_str rest = tp_str_of(text);
    for (tp_str word; tp_str_next_word(&rest, &word); column += word.size) {
        if (column > indent && column + 1 + word.size > self->width) {
            tp_put_char(self->out, '\n');
            tp_put_repeated(self->out, ' ', column = indent);
        } else if (column > indent) {
            tp_put_char(self->out, ' ');
            column++;
        }
        tp_put(self->out, word);
    }
    tp_put_char(self->out, '\n');
}

static void put_entry(const page *self, const char *const term[4], const char *help)
{
    size_t column = 2, indent = self->width < NARROW_PAGE ? NARROW_INDENT : TERM_WIDTH;
    tp_puts(self->out, "  ");
    for (size_t i = 0; i < 4 && term[i]; i++) {
        tp_puts(self->out, term[i]);
        column += strlen(term[i]);
    }
    if (column + 2 > indent) {
        tp_put_char(self->out, '\n');
        column = 0;
    }
    tp_put_repeated(self->out, ' ', indent - column);
    put_wrapped(self, help, indent);
}

static void put_plain_entry(const page *self, const char *term, const char *help)
{
    put_entry(self, (const char *[4]){term}, help);
}

static void enter_group(page *self, const char *group)
{
    if (!self->group || strcmp(self->group, group) != 0)
        tp_printf(self->out, "\n%s:\n", self->group = group);
}

static void put_flag(const page *self, const tp_flag *flag)
{
    const char *joint = flag->is_command && !*self->dash ? " " : "=";
    put_entry(self, (const char *[]){self->dash, flag->name, flag->value_name ? joint : NULL, flag->value_name},
              flag->help);
}

static void put_usage(page *self)
{
    tp_puts(self->out, "Usage:\n");
    put_plain_entry(self, "trueprof [FLAG]... [BINARY] INPUT...",
                    "Report on profiles. With no command, start the shell. An input is a file, a folder, a URL, "
                    "@FILE with one input a line, or - for standard input.");
    put_plain_entry(self, "trueprof record [FLAG]... -- COMMAND",
                    "Run a command and record its profile; it has its own -help.");
    put_plain_entry(self, "trueprof symbolize [OPTION]...", "Stand in for llvm-symbolizer; it has its own --help.");
}

static void put_environment(page *self)
{
    enter_group(self, "Environment");
    for (const tp_variable *variable = tp_variables; variable->name; variable++)
        put_plain_entry(self, variable->name, variable->help);
}

static void put_shell_usage(page *self)
{
    tp_puts(self->out, "Usage:\n");
    put_plain_entry(self, "COMMAND [N] [FOCUS]... [-IGNORE]... [-cum] [>FILE]",
                    "Run a command. Its arguments last for it alone.");
    put_plain_entry(self, "OPTION=VALUE", "Set an option for all later commands. A bare name switches one on.");
    put_plain_entry(self, "TYPE", "Report on this sample type; mean_TYPE and total_TYPE also set mean.");
    put_plain_entry(self, ":", "Clear focus, ignore, hide, tagfocus and tagignore.");
    put_plain_entry(self, "o, options", "Show the options.");
    put_plain_entry(self, "help [NAME]", "Show this help, or one entry of it.");
    put_plain_entry(self, "q, quit, exit", "Leave.");
}

void tp_put_help(tp_buffer *out, tp_help_kind kind, size_t width)
{
    bool for_shell = kind == TP_HELP_SHELL;
    page self = {out, width, for_shell ? "" : "-"};
    (for_shell ? put_shell_usage : put_usage)(&self);
    tp_flag flags[TP_MAX_FLAGS];
    for (size_t i = 0, count = tp_list_flags(flags); i < count; i++) {
        if (for_shell && !flags[i].in_shell)
            continue;
        enter_group(&self, flags[i].group);
        put_flag(&self, &flags[i]);
    }
    if (!for_shell)
        put_environment(&self);
}

bool tp_put_help_topic(tp_buffer *out, tp_str name, size_t width)
{
    page self = {out, width, ""};
    const tp_option *group = tp_option_find(name); // "sort" stands for its choices
    tp_flag flags[TP_MAX_FLAGS];
    bool found = false;
    for (size_t i = 0, count = tp_list_flags(flags); i < count; i++) {
        tp_str flag = tp_str_of(flags[i].name);
        if (tp_str_equal(flag, name) || (group && group == tp_option_with_flag_choice(flag))) {
            put_flag(&self, &flags[i]);
            found = true;
        }
    }
    return found;
}
