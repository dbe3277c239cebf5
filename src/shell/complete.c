// SPDX-License-Identifier: Apache-2.0
// complete.c - gathers the candidates that suit the place in the line.
#include "shell/complete.h"

#include "base/escape.h"
#include "driver/commands.h"
#include "driver/options.h"

typedef struct {
    const tp_profile *profile;
    tp_completion *out;
    tp_str word;
    bool anywhere; // the word may lie inside a candidate
    tp_buffer joined, printable;
    tp_error *error;
} collector;

void tp_completion_free(tp_completion *completion)
{
    tp_strings_free(&completion->candidates);
}

static void offer(collector *self, tp_str text, const char *suffix)
{
    self->joined.size = self->printable.size = 0;
    tp_put(&self->joined, text);
    tp_puts(&self->joined, suffix);
    text = tp_buffer_str(&self->joined);
    bool fits = self->anywhere ? tp_str_find(text, self->word) < text.size
                               : tp_str_equal(tp_str_head(text, self->word.size), self->word);
    if (!fits || self->error)
        return;
    tp_put_printable(&self->printable, text);
    tp_string_id id;
    if (self->printable.size == text.size)
        self->error = tp_strings_intern(&self->out->candidates, text, &id);
}

static void offer_words(collector *self, const char *words)
{
    tp_str rest = tp_str_of(words);
    for (tp_str word; tp_str_next_word(&rest, &word);)
        offer(self, word, "");
}

static void offer_choices(collector *self, const tp_option *option)
{
    for (const tp_choice *choice = option->choices; choice && choice->name; choice++)
        offer(self, tp_str_of(choice->name), "");
}

static void offer_sample_types(collector *self)
{
    for (size_t i = 0; i < self->profile->sample_types.count; i++)
        offer(self, tp_profile_string(self->profile, self->profile->sample_types.items[i].type), "");
}

// With `to_run`, a name comes with what must follow it.
static void offer_commands_and_options(collector *self, bool to_run)
{
    for (const tp_command *command = tp_commands; command < tp_commands + tp_command_count; command++)
        offer(self, tp_str_of(command->name), to_run && command->argument ? " " : "");
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        if (tp_option_is_for_reports(option))
            offer(self, tp_str_of(option->name), to_run && option->type != TP_OPTION_BOOL ? "=" : "");
        if (option->choices_are_flags)
            offer_choices(self, option);
    }
}

static void offer_functions(collector *self)
{
    for (int pass = 0; pass < 2 && !self->out->candidates.texts.count; pass++) {
        self->anywhere = pass;
        for (size_t i = 0; i < self->profile->functions.count; i++)
            offer(self, tp_profile_string(self->profile, self->profile->functions.items[i].name), "");
    }
}

// With `as_filter`, keys come as "key=", and the word may be a value with or without its key.
static void offer_labels(collector *self, bool as_filter)
{
    const tp_profile *profile = self->profile;
    tp_str key, value;
    bool keyed = as_filter && tp_str_cut(self->word, "=", &key, &value);
    if (keyed)
        self->word = value;
    self->word =
        tp_str_skip(self->word, tp_str_contains(self->word, ",") ? tp_str_find_last_byte(self->word, ',') + 1 : 0);
    for (size_t i = 0; i < profile->labels.count; i++) {
        const tp_label *label = &profile->labels.items[i];
        tp_str name = tp_profile_string(profile, label->key);
        if (!keyed)
            offer(self, name, as_filter ? "=" : "");
        if (as_filter && (keyed ? tp_str_equal(name, key) : self->word.size > 0))
            offer(self, tp_profile_string(profile, label->text), "");
    }
}

static void offer_values(collector *self, const tp_option *option)
{
    tp_str kind = tp_str_of(option->value_name);
    offer_choices(self, option);
    if (option->type == TP_OPTION_BOOL)
        offer_words(self, "true false");
    else if (tp_str_is(kind, "REGEXP"))
        offer_functions(self);
    else if (tp_str_is(kind, "LABELS") || tp_str_is(kind, "KEYS"))
        offer_labels(self, tp_str_is(kind, "LABELS"));
    else if (tp_str_is(kind, "TYPE"))
        offer_sample_types(self);
    else if (tp_str_is(kind, "UNIT"))
        offer_words(self, "auto minimum ns us ms s hours B kB MB GB TB");
}

static tp_str skip_blanks(tp_str text)
{
    while (tp_str_eat(&text, " ")) {
    }
    return text;
}

// A name with blanks takes several words, so the longest tail that some name starts with or holds is the one meant.
static void offer_argument(collector *self, tp_str command, tp_str arguments)
{
    for (bool last = false; !last && !self->out->candidates.texts.count;) {
        self->word = skip_blanks(arguments);
        tp_str first;
        last = !tp_str_cut(self->word, " ", &first, &arguments);
        tp_str_eat(&self->word, "-");
        if (tp_str_is(command, "help"))
            offer_commands_and_options(self, false);
        else if (tp_str_is(command, "tags"))
            offer_labels(self, true);
        else
            offer_functions(self);
    }
}

tp_error *tp_complete(const tp_profile *profile, tp_str before_cursor, tp_completion *out)
{
    collector self = {profile, out, skip_blanks(before_cursor)};
    tp_str name, rest;
    const tp_option *option = tp_str_cut(self.word, "=", &name, &rest) ? tp_option_find(tp_str_trim(name)) : NULL;
    if (option) {
        self.word = skip_blanks(rest);
        offer_values(&self, option);
    } else if (tp_str_cut(self.word, " ", &name, &rest)) {
        offer_argument(&self, name, rest);
    } else {
        offer_commands_and_options(&self, true);
        offer_sample_types(&self);
        offer_words(&self, "help options quit exit");
    }
    out->typed = self.word.size;
    tp_buffer_fail(&self.joined, self.error);
    tp_buffer_fail(&self.joined, tp_buffer_finish(&self.printable));
    tp_error *error = tp_buffer_finish(&self.joined);
    tp_buffer_free(&self.joined);
    tp_buffer_free(&self.printable);
    return error;
}

tp_str tp_completion_common(const tp_completion *completion)
{
    const tp_strings *candidates = &completion->candidates;
    tp_str common = tp_strings_get(candidates, candidates->texts.count > 0);
    for (size_t i = 1; i < candidates->texts.count; i++) {
        tp_str other = candidates->texts.items[i];
        size_t size = 0;
        while (size < common.size && size < other.size && common.data[size] == other.data[size])
            size++;
        while (size && (other.data[size] & 0xc0) == 0x80)
            size--;
        common.size = size;
    }
    return common;
}
