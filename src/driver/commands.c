// SPDX-License-Identifier: Apache-2.0
// commands.c - expands commands.def, and finds its rows.
#include "driver/commands.h"

#include "analysis/selection.h"

enum {
    JSON = 1 << TP_FORMAT_JSON,
    CSV = 1 << TP_FORMAT_CSV,
    MARKDOWN = 1 << TP_FORMAT_MARKDOWN,
    SVG = 1 << TP_FORMAT_SVG,
};

const tp_command tp_commands[] = {
#define TP_COMMAND(...) {__VA_ARGS__},
#include "report/commands.def"
#undef TP_COMMAND
};

const size_t tp_command_count = TP_COUNT_OF(tp_commands);

const tp_command *tp_command_find(tp_str name)
{
    for (const tp_command *command = tp_commands; command < tp_commands + tp_command_count; command++)
        if (tp_str_is(name, command->name))
            return command;
    return NULL;
}

unsigned tp_command_keeps(const tp_command *command, const tp_settings *settings)
{
    if (!command)
        return TP_KEEP_SUBTOTALS | TP_KEEP_EVENTS;
    return command->keeps | (settings->format == TP_FORMAT_JSON ? command->json_keeps : 0) |
           (tp_query_needs_subtotals(&settings->query) ? TP_KEEP_SUBTOTALS : 0) |
           (tp_query_needs_events(&settings->query) ? TP_KEEP_EVENTS : 0);
}

tp_error *tp_command_check_format(const tp_command *command, tp_output_format format)
{
    if (format == TP_FORMAT_TEXT || command->formats >> format & 1)
        return NULL;
    TP_AUTO_BUFFER others = {0};
    for (const tp_command *other = tp_commands; other < tp_commands + tp_command_count; other++)
        if (other->formats >> format & 1)
            tp_printf(&others, "%s%s", others.size ? ", " : "", other->name);
    return tp_error_new(TP_ERR_USAGE, "%s has no format %s; these commands do: %s", command->name,
                        tp_option_find(TP_STR("format"))->choices[format].name, tp_buffer_cstring(&others));
}
