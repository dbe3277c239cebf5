// SPDX-License-Identifier: Apache-2.0
// flag_list.c - flattens the tables of commands, options and aliases.
#include "driver/flag_list.h"

#include "driver/commands.h"

static void add(tp_flag *flags, size_t *count, tp_flag flag)
{
    if (*count < TP_MAX_FLAGS)
        flags[(*count)++] = flag;
}

size_t tp_list_flags(tp_flag flags[TP_MAX_FLAGS])
{
    size_t count = 0;
    for (const tp_command *command = tp_commands; command < tp_commands + tp_command_count; command++)
        add(flags, &count,
            (tp_flag){command->name, command->group, command->help, command->argument, .is_command = true,
                      .in_shell = true});
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        bool in_shell = tp_option_is_for_reports(option);
        if (!option->choices_are_flags)
            add(flags, &count,
                (tp_flag){option->name, option->group, option->help, option->value_name, option->choices,
                          .in_shell = in_shell});
        for (const tp_choice *choice = option->choices; option->choices_are_flags && choice->name; choice++)
            if (*choice->name)
                add(flags, &count, (tp_flag){choice->name, option->group, choice->help, .in_shell = in_shell});
    }
    for (const tp_sample_alias *alias = tp_sample_aliases; alias < tp_sample_aliases + tp_sample_alias_count; alias++)
        add(flags, &count, (tp_flag){alias->name, "Short for -sample_index", alias->help});
    add(flags, &count, (tp_flag){"help", "About", "Show the help."});
    add(flags, &count, (tp_flag){"version", "About", "Show the version."});
    return count;
}
