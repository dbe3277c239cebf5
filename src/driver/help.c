// SPDX-License-Identifier: Apache-2.0
#include "driver/help.h"

#include "base/sort.h"
#include "driver/commands.h"
#include "driver/options.h"

enum { TERM_WIDTH = 26, NARROW_INDENT = 6, NARROW_PAGE = 60, LONGEST_NAME = 64 };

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

static void put_command(const page *self, const tp_command *command)
{
    const char *joint = *self->dash ? "=" : " ";
    put_entry(self, (const char *[]){self->dash, command->name, command->argument ? joint : NULL, command->argument},
              command->help);
}

static void put_option(const page *self, const tp_option *option)
{
    if (!option->choices_are_flags) {
        put_entry(self, (const char *[]){self->dash, option->name, option->value_name ? "=" : NULL, option->value_name},
                  option->help);
        return;
    }
    for (const tp_choice *choice = option->choices; choice->name; choice++)
        if (*choice->name)
            put_entry(self, (const char *[4]){self->dash, choice->name}, choice->help);
}

static void put_usage(page *self)
{
    tp_puts(self->out, "Usage:\n");
    put_plain_entry(self, "trueprof [FLAG]... [BINARY] SOURCE...",
                    "Report on profiles. With no command, start the shell. A source is a file, a folder, a URL, "
                    "@FILE with one source a line, or - for standard input.");
    put_plain_entry(self, "trueprof symbolize [OPTION]...", "Stand in for llvm-symbolizer; it has its own --help.");
    put_plain_entry(self, "-help", "Show this help.");
    put_plain_entry(self, "-version", "Show the version.");
}

static void put_flag_appendix(page *self)
{
    enter_group(self, "Short for -sample_index");
    for (const tp_sample_alias *alias = tp_sample_aliases; alias < tp_sample_aliases + tp_sample_alias_count; alias++)
        put_entry(self, (const char *[4]){"-", alias->name}, alias->help);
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
    bool flags = kind == TP_HELP_FLAGS;
    page self = {out, width, flags ? "-" : ""};
    (flags ? put_usage : put_shell_usage)(&self);
    for (const tp_command *command = tp_commands; command < tp_commands + tp_command_count; command++) {
        enter_group(&self, command->group);
        put_command(&self, command);
    }
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        if (!flags && !tp_option_is_query(option))
            continue;
        enter_group(&self, option->group);
        put_option(&self, option);
    }
    if (flags)
        put_flag_appendix(&self);
}

bool tp_put_help_topic(tp_buffer *out, tp_str name, size_t width)
{
    page self = {out, width, ""};
    const tp_command *command = tp_command_find(name);
    const tp_option *option = tp_option_find(name) ? tp_option_find(name) : tp_option_with_flag_choice(name);
    if (command)
        put_command(&self, command);
    else if (option)
        put_option(&self, option);
    return command || option;
}

// Edits from one word to the other, where swapping two neighbours counts as one.
static size_t edit_distance(tp_str a, tp_str b)
{
    uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a.size; i++)
        for (size_t j = 0; j <= b.size; j++) {
            size_t best = i + j;
            if (i && j)
                best = TP_MIN(TP_MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                              cost[i - 1][j - 1] + (a.data[i - 1] != b.data[j - 1]));
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = TP_MIN(best, cost[i - 2][j - 2] + (size_t)1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[a.size][b.size];
}

typedef struct {
    tp_str typed;
    const char *best;
    size_t distance;
} search;

static void consider(search *self, const char *name)
{
    tp_str known = tp_str_of(name);
    size_t distance = edit_distance(self->typed, known);
    if (self->typed.size >= 3 && tp_str_equal(tp_str_head(known, self->typed.size), self->typed))
        distance = TP_MIN(distance, 2); // an abbreviation
    if (known.size && distance < self->distance)
        *self = (search){self->typed, name, distance};
}

const char *tp_nearest_name(tp_str name, tp_help_kind kind)
{
    search self = {tp_str_head(name, LONGEST_NAME), NULL, TP_MIN(name.size / 3 + 2, 4)};
    for (size_t i = 0; i < tp_command_count; i++)
        consider(&self, tp_commands[i].name);
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        if (kind == TP_HELP_FLAGS ? !option->choices_are_flags : tp_option_is_query(option))
            consider(&self, option->name);
        for (const tp_choice *choice = option->choices; option->choices_are_flags && choice->name; choice++)
            consider(&self, choice->name);
    }
    for (size_t i = 0; kind == TP_HELP_FLAGS && i < tp_sample_alias_count; i++)
        consider(&self, tp_sample_aliases[i].name);
    consider(&self, "help");
    consider(&self, kind == TP_HELP_FLAGS ? "version" : "quit");
    return self.best;
}
