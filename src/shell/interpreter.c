// SPDX-License-Identifier: Apache-2.0
// interpreter.c - sets options, lists them, shows help, and runs commands.
#include "shell/interpreter.h"

#include "base/sort.h"
#include "driver/help.h"
#include "driver/job.h"
#include "shell/console.h"
#include "shell/invocation.h"

tp_interpreter tp_interpreter_start(const tp_session *session, const tp_context *context)
{
    tp_interpreter interpreter = {.session = session,
                                  .context = context,
                                  .settings = session->settings,
                                  .delivery.interactive = true,
                                  .width = 80};
    interpreter.settings.query.compact_labels = true;
    return interpreter;
}

void tp_interpreter_free(tp_interpreter *interpreter)
{
    tp_arena_release(&interpreter->strings);
    tp_delivery_free(&interpreter->delivery);
}

static tp_error *say(const tp_interpreter *self, tp_buffer *text)
{
    TP_TRY(tp_buffer_finish(text));
    tp_inform(self->context, "%s", tp_buffer_cstring(text));
    return NULL;
}

static tp_str type_name(const tp_profile *profile, size_t column)
{
    return tp_profile_string(profile, profile->sample_types.items[column].type);
}

// A sample type's name selects it; total_TYPE and mean_TYPE also set `mean`.
static bool take_type_shortcut(tp_interpreter *self, tp_str line)
{
    const tp_profile *profile = &self->session->profile;
    tp_str type = line;
    bool mean = tp_str_eat(&type, "mean_"), prefixed = mean || tp_str_eat(&type, "total_");
    for (size_t i = profile->sample_types.count; line.size && i-- > 0;) {
        bool plain = tp_str_equal(line, type_name(profile, i));
        if (!plain && !(prefixed && tp_str_equal(type, type_name(profile, i))))
            continue;
        self->settings.query.sample_index = type_name(profile, i).data;
        if (!plain)
            self->settings.query.mean = mean;
        return true;
    }
    return false;
}

// The list of options prints comments, and its lines can be pasted back.
static tp_str without_comment(tp_str value)
{
    for (size_t at = value.size; at-- > 0;)
        if (tp_str_starts_with(tp_str_skip(value, at), "//:"))
            return tp_str_trim(tp_str_head(value, at));
    return tp_str_trim(value);
}

static tp_error *set_sample_index(tp_interpreter *self, tp_str value)
{
    const tp_profile *profile = &self->session->profile;
    const char *text = tp_arena_string(&self->strings, value);
    uint32_t column;
    TP_TRY_ALLOC(text);
    TP_TRY(tp_profile_find_column(profile, text, &column));
    self->settings.query.sample_index = type_name(profile, column).data;
    return NULL;
}

static tp_error *set_option(tp_interpreter *self, const tp_option *option, bool has_value, tp_str value)
{
    if (!tp_option_is_for_reports(option))
        return tp_error_new(TP_ERR_USAGE, "%s acts while loading; start trueprof again with -%s", option->name,
                            option->name);
    if (!has_value && option->type != TP_OPTION_BOOL)
        return tp_error_new(TP_ERR_USAGE, "please specify a value, e.g. %s=<val>", option->name);
    if (strcmp(option->name, "sample_index") == 0)
        return set_sample_index(self, value);
    return tp_option_set(option, &self->settings, value, &self->strings);
}

// pprof's help says that a bare "cum" or "lines" selects it, though its shell accepts only "cum=true".
static tp_error *set_choice(tp_interpreter *self, const tp_option *option, tp_str choice, tp_str value)
{
    bool on = true;
    if (value.size && (!tp_parse_flag_bool(value, &on) || !on))
        return tp_error_new(TP_ERR_USAGE, "%.*s can only be switched on; to undo it, set %s to something else",
                            TP_STR_ARGS(choice), option->name);
    return tp_option_set(option, &self->settings, choice, &self->strings);
}

static void put_possible_values(tp_buffer *out, const tp_interpreter *self, const tp_option *option)
{
    const tp_profile *profile = &self->session->profile;
    size_t start = out->size;
    for (size_t i = 0; strcmp(option->name, "sample_index") == 0 && i < profile->sample_types.count; i++)
        tp_printf(out, "%s%s", i ? " | " : " //: [", type_name(profile, i).data);
    for (const tp_choice *choice = option->choices; choice && choice->name; choice++)
        if (*choice->name)
            tp_printf(out, "%s%s", out->size > start ? " | " : " //: [", choice->name);
    if (out->size > start)
        tp_put_char(out, ']');
    if (strcmp(option->name, "nodecount") == 0 && self->settings.query.nodecount == -1)
        tp_puts(out, " //: default");
}

static void put_option_line(tp_buffer *out, const tp_interpreter *self, const tp_option *option)
{
    TP_AUTO_BUFFER value = {0};
    tp_option_put(&value, option, &self->settings);
    if (!value.size)
        tp_puts(&value, option->choices ? "(default)" : "\"\"");
    tp_printf(out, "  %-25s = %-20s", option->name, tp_buffer_cstring(&value));
    put_possible_values(out, self, option);
    tp_put_char(out, '\n');
    tp_buffer_fail(out, tp_buffer_finish(&value));
}

static int compare_option_names(const void *left, const void *right, void *unused)
{
    (void)unused;
    return strcmp(tp_options[*(const uint32_t *)left].name, tp_options[*(const uint32_t *)right].name);
}

static tp_error *list_options(tp_interpreter *self)
{
    if (!*self->settings.query.sample_index)
        TP_TRY(tp_error_keep_fatal(set_sample_index(self, TP_STR(""))));
    TP_AUTO_FREE tp_u32_vec listed = {0};
    for (uint32_t i = 0; i < tp_option_count; i++)
        if (tp_option_is_for_reports(&tp_options[i]) && strcmp(tp_options[i].name, "source_path") != 0)
            TP_TRY_ALLOC(tp_vec_push(&listed, i));
    tp_sort(listed.items, listed.count, sizeof *listed.items, compare_option_names, NULL);
    TP_AUTO_BUFFER text = {0};
    for (size_t i = 0; i < listed.count; i++)
        put_option_line(&text, self, &tp_options[listed.items[i]]);
    return say(self, &text);
}

static tp_error *show_help(const tp_interpreter *self, tp_str topic)
{
    TP_AUTO_BUFFER text = {0};
    if (!topic.size)
        tp_put_help(&text, TP_HELP_SHELL, self->width);
    else if (!tp_put_help_topic(&text, topic, self->width))
        return tp_unknown_command(topic);
    return say(self, &text);
}

static tp_error *run_command(tp_interpreter *self, tp_str line)
{
    TP_CLEANUP(tp_invocation_free) tp_invocation invocation = {.settings = self->settings};
    TP_TRY(tp_parse_invocation(&self->session->profile, line, &invocation));
    TP_AUTO_JOB job;
    tp_job_start(&job, self->session, self->context, &invocation.settings, invocation.argument);
    job.request.columns = tp_console_columns();
    bool gate_failed = false;
    job.request.gate_failed = &gate_failed;
    tp_error *error = tp_deliver(&self->delivery, invocation.command, &job.request);
    self->gate_failed |= gate_failed;
    self->gate_was_undecided |= error && invocation.command->compares && *invocation.settings.query.fail_above;
    return error;
}

tp_error *tp_interpret(tp_interpreter *interpreter, tp_str line)
{
    tp_query *query = &interpreter->settings.query;
    line = tp_str_trim(line);
    if (tp_str_is(line, ":")) {
        query->focus = query->ignore = query->hide = query->tagfocus = query->tagignore = "";
        return NULL;
    }
    if (take_type_shortcut(interpreter, line))
        return NULL;

    tp_str name, value;
    bool has_value = tp_str_cut(line, "=", &name, &value);
    name = tp_str_trim(name);
    const tp_option *option = tp_option_find(name), *group = tp_option_with_flag_choice(name);
    if (option)
        return set_option(interpreter, option, has_value, without_comment(value));
    if (group)
        return set_choice(interpreter, group, name, without_comment(value));

    tp_str rest = line, word;
    if (!tp_str_next_word(&rest, &word))
        return NULL;
    if (tp_str_is(word, "o") || tp_str_is(word, "options"))
        return list_options(interpreter);
    if (tp_str_is(word, "help"))
        return show_help(interpreter, tp_str_trim(rest));
    interpreter->finished = tp_str_is(word, "q") || tp_str_is(word, "quit") || tp_str_is(word, "exit");
    return interpreter->finished ? NULL : run_command(interpreter, line);
}
