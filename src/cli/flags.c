// SPDX-License-Identifier: Apache-2.0
// flags.c - collects the flags, and then settles those that depend on each other.
#include "cli/flags.h"

#include <unistd.h>

#include "cli/base_glob.h"
#include "driver/nearest_flag.h"

// A repeated flag keeps its last value, so flags that exclude each other are weighed only at the end.
typedef struct {
    tp_command_line *line;
    char *const *words;
    size_t count, next;
    const char **command_arguments; // for each command: NULL unless it is on
    unsigned *choices;              // for each option: a bit for each choice that is on
    bool *aliases;
    const tp_context *context;
    // If the base was a word of its own with an operand right after it: that operand's place, plus one. Otherwise 0.
    size_t operand_after_base;
} parser;

typedef struct {
    tp_str name, value;
    bool has_value;
} flag;

static tp_error *take_value(parser *self, flag *given)
{
    if (given->has_value)
        return NULL;
    if (self->next == self->count)
        return tp_error_new(TP_ERR_USAGE, "flag needs an argument: -%.*s", TP_STR_ARGS(given->name));
    given->value = tp_str_of(self->words[self->next++]);
    return NULL;
}

static tp_error *take_switch(flag given, bool *on)
{
    *on = true;
    if (given.has_value && !tp_parse_flag_bool(given.value, on))
        return tp_error_new(TP_ERR_USAGE, "invalid value \"%.*s\" for %.*s: expected true or false",
                            TP_STR_ARGS(given.value), TP_STR_ARGS(given.name));
    return NULL;
}

static tp_error *take_command(parser *self, const tp_command *command, flag given)
{
    bool on;
    TP_TRY(command->argument ? take_value(self, &given) : take_switch(given, &on));
    if (command->argument)
        on = given.value.size > 0;
    self->command_arguments[command - tp_commands] = !on ? NULL : command->argument ? given.value.data : "";
    return NULL;
}

static tp_error *take_option(parser *self, const tp_option *option, flag given)
{
    if (option->type != TP_OPTION_BOOL)
        TP_TRY(take_value(self, &given));
    else if (!given.has_value)
        given.value = TP_STR("true");
    if (tp_str_is(given.name, "fail_above") && !given.value.size) // as an unset variable in a CI script leaves it
        return tp_error_new(TP_ERR_USAGE,
                            "-fail_above is empty: give a percentage, such as 5%%, or leave the flag out");
    if ((tp_str_is(given.name, "diff_base") || tp_str_is(given.name, "base")) && given.value.size) {
        bool has_operand = !given.has_value && self->next < self->count && self->words[self->next][0] != '-';
        self->operand_after_base = has_operand ? self->line->operands.count + 1 : 0;
    }
    return tp_option_set_from_flag(option, &self->line->settings, given.value, &self->line->arena);
}

static tp_error *take_choice(parser *self, const tp_option *option, flag given)
{
    bool on;
    TP_TRY(take_switch(given, &on));
    unsigned *chosen = &self->choices[option - tp_options], bit = 1U << tp_option_choice(option, given.name);
    *chosen = on ? *chosen | bit : *chosen & ~bit;
    return NULL;
}

static tp_error *unknown_flag(flag given)
{
    const tp_option *group = tp_option_find(given.name);
    int choice = group ? tp_option_choice(group, given.value) : -1;
    const char *nearest = group ? group->choices[choice < 0 ? 1 : choice].name : tp_nearest_flag(given.name, false);
    if (nearest)
        return tp_error_new(TP_ERR_USAGE, "flag provided but not defined: -%.*s; did you mean -%s?",
                            TP_STR_ARGS(given.name), nearest);
    return tp_error_new(TP_ERR_USAGE, "flag provided but not defined: -%.*s; -help lists the flags",
                        TP_STR_ARGS(given.name));
}

static tp_error *take_flag(parser *self, const char *word)
{
    flag given;
    given.has_value = tp_str_cut(tp_str_of(word + (word[1] == '-' ? 2 : 1)), "=", &given.name, &given.value);
    const tp_command *command = tp_command_find(given.name);
    const tp_option *option = tp_option_find(given.name), *group = tp_option_with_flag_choice(given.name);
    if (command)
        return take_command(self, command, given);
    if (option && !option->choices_are_flags)
        return take_option(self, option, given);
    if (group)
        return take_choice(self, group, given);
    for (size_t i = 0; i < tp_sample_alias_count; i++)
        if (tp_str_is(given.name, tp_sample_aliases[i].name))
            return take_switch(given, &self->aliases[i]);
    if (tp_str_is(given.name, "help") || tp_str_is(given.name, "h"))
        return take_switch(given, &self->line->wants_help);
    if (tp_str_is(given.name, "version"))
        return take_switch(given, &self->line->wants_version);
    // pprof takes every word after the first input for another, so a file of this name must still open.
    if (self->line->operands.count && access(word, F_OK) == 0)
        return tp_vec_push(&self->line->operands, word) ? NULL : tp_error_nomem();
    return unknown_flag(given);
}

static tp_error *settle_command(const parser *self)
{
    tp_command_line *line = self->line;
    for (size_t i = 0; i < tp_command_count; i++) {
        if (!self->command_arguments[i])
            continue;
        if (line->command)
            return tp_error_new(TP_ERR_USAGE, "must set at most one output format, not both -%s and -%s",
                                line->command->name, tp_commands[i].name);
        line->command = &tp_commands[i];
        line->argument = self->command_arguments[i];
    }
    if (!line->command && *line->settings.query.fail_above) {
        line->command = tp_command_find(TP_STR("compare"));
        line->argument = "";
    }
    return line->command ? tp_command_check_format(line->command, line->settings.format) : NULL;
}

static tp_error *settle_choices(const parser *self)
{
    for (size_t i = 0; i < tp_option_count; i++) {
        unsigned chosen = self->choices[i], others = chosen & (chosen - 1);
        if (!chosen)
            continue;
        const char *name = tp_options[i].choices[__builtin_ctz(chosen)].name;
        if (others)
            return tp_error_new(TP_ERR_USAGE, "conflicting options set: -%s and -%s", name,
                                tp_options[i].choices[__builtin_ctz(others)].name);
        TP_TRY(tp_option_set(&tp_options[i], &self->line->settings, tp_str_of(name), &self->line->arena));
    }
    return NULL;
}

static void settle_aliases(const parser *self)
{
    tp_query *query = &self->line->settings.query;
    for (size_t i = 0; i < tp_sample_alias_count; i++) {
        if (!self->aliases[i])
            continue;
        query->mean |= tp_sample_aliases[i].mean;
        if (*query->sample_index)
            tp_warn(self->context, "Multiple value selections, ignoring -%s", tp_sample_aliases[i].name);
        else
            query->sample_index = tp_sample_aliases[i].type;
    }
}

// NULL if the flags make sense together.
static const char *find_conflict(const tp_command_line *line)
{
    const tp_settings *settings = &line->settings;
    const tp_load_options *load = &settings->load;
    const tp_query *query = &settings->query;
    const tp_limits *limits = &load->limits;
    bool has_base = *load->base || *load->diff_base, compares = line->command && line->command->compares;
    const struct {
        bool holds;
        const char *message;
    } conflicts[] = {
        {!line->operands.count, "no profile source specified; try trueprof -top [BINARY] PROFILE, or -help"},
        {line->command && *settings->http, "-http is not compatible with an output format on the command line"},
        {settings->print_sources && (line->command || *settings->http || has_base),
         "-print_sources is not compatible with an output format, -http or a base"},
        {settings->no_browser && !*settings->http, "-no_browser only makes sense with -http"},
        {settings->http_any_user && !*settings->http, "-http_any_user only makes sense with -http"},
        {*load->base && *load->diff_base, "-base and -diff_base flags cannot both be specified"},
        {query->normalize && !has_base && !*query->base_inputs && !(compares && *query->time),
         "must have base profile to normalize by: give -base or -diff_base"},
        {*load->base_binary && !has_base, "-base_binary needs -base or -diff_base"},
        {compares && !*load->diff_base && (*load->base || (!*query->base_inputs && !*query->time)),
         "-compare and -fail_above need a base: give -diff_base=OLD, or -time=A-B to compare that range with the rest"},
        {line->command && !compares && (*query->fail_above || *query->drift || *query->per),
         "-fail_above, -drift and -per only make sense with -compare"},
        {line->command && !compares && line->command->report != tp_report_trend && query->per_second,
         "-per_second only makes sense with -compare or -trend"},
        {*load->tls_cert && !*load->tls_key, "-tls_cert is specified, so -tls_key must also be specified"},
        {*load->tls_key && !*load->tls_cert, "-tls_key is specified, so -tls_cert must also be specified"},
        {load->threads < 0 || load->threads > UINT16_MAX, "-threads must be from 0 to 65535"},
        {limits->decompressed_size < 1 || limits->stack_depth < 1 || limits->inline_depth < 1 ||
             limits->name_length < 1 || limits->nesting < 1 || limits->expansion < 1 || limits->request_size < 1,
         "a limit must be at least 1"},
    };
    for (size_t i = 0; i < TP_COUNT_OF(conflicts); i++)
        if (conflicts[i].holds)
            return conflicts[i].message;
    return NULL;
}

tp_error *tp_parse_command_line(const tp_context *context, char *const *words, size_t count, tp_command_line *out)
{
    out->settings = tp_default_settings();
    if (getenv("PPROF_TOOLS"))
        out->settings.load.tools = getenv("PPROF_TOOLS");
    parser self = {.line = out,
                   .words = words,
                   .count = count,
                   .command_arguments = TP_NEW(&out->arena, const char *, tp_command_count),
                   .choices = TP_NEW(&out->arena, unsigned, tp_option_count),
                   .aliases = TP_NEW(&out->arena, bool, tp_sample_alias_count),
                   .context = context};
    TP_TRY_ALLOC(self.command_arguments && self.choices && self.aliases);
    for (bool flags_ended = false; self.next < count;) {
        const char *word = words[self.next++];
        if (flags_ended || word[0] != '-' || !word[1])
            TP_TRY_ALLOC(tp_vec_push(&out->operands, word));
        else if (strcmp(word, "--") == 0)
            flags_ended = true;
        else
            TP_TRY(take_flag(&self, word));
        if (out->wants_help || out->wants_version)
            return NULL;
    }
    TP_TRY(settle_choices(&self));
    TP_TRY(settle_command(&self));
    settle_aliases(&self);
    const char *conflict = find_conflict(out);
    if (conflict)
        return tp_error_new(TP_ERR_USAGE, "%s", conflict);
    if (!self.operand_after_base)
        return NULL;
    const tp_load_options *load = &out->settings.load;
    return tp_refuse_base_glob(*load->base ? "base" : "diff_base", *load->base ? load->base : load->diff_base,
                               out->operands.items, out->operands.count, self.operand_after_base - 1);
}

tp_load_request tp_command_line_load_request(const tp_command_line *line)
{
    return (tp_load_request){.arguments = line->operands.items,
                             .argument_count = line->operands.count,
                             .keeps = tp_command_keeps(line->command, &line->settings),
                             .quiet_about_names = line->command && line->command->explains_names};
}

void tp_command_line_free(tp_command_line *line)
{
    tp_vec_free(&line->operands);
    tp_arena_release(&line->arena);
}
