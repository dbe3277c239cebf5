// SPDX-License-Identifier: Apache-2.0
// invocation.c - splits a line into a command, a count, patterns and a file.
#include "shell/invocation.h"

#include "analysis/pattern.h"
#include "base/regexp.h"
#include "driver/nearest_flag.h"
#include "driver/options.h"

// Looking for pasted names takes time in the square of the words, so a line far longer than any name goes without.
enum { LONGEST_SEARCHED_LINE = 8192, SHELL_NODECOUNT = 10 };

typedef TP_VEC(tp_str) term_list;

typedef struct {
    const tp_profile *profile;
    tp_invocation *out;
    tp_str rest;
    bool may_join;
    term_list focus, ignore;
} parser;

static void free_parser(parser *self)
{
    tp_vec_free(&self->focus);
    tp_vec_free(&self->ignore);
}

void tp_invocation_free(tp_invocation *invocation)
{
    tp_arena_release(&invocation->arena);
}

tp_error *tp_unknown_command(tp_str name)
{
    const char *nearest = tp_nearest_flag(name, true);
    if (nearest)
        return tp_error_new(TP_ERR_USAGE, "unrecognized command: \"%.*s\"; did you mean %s?", TP_STR_ARGS(name),
                            nearest);
    return tp_error_new(TP_ERR_USAGE, "unrecognized command: \"%.*s\"; type \"help\" for a list", TP_STR_ARGS(name));
}

static bool is_known(const parser *self, tp_str text)
{
    return text.size && tp_strings_find(&self->profile->strings, text) != TP_NONE;
}

static bool is_name(const parser *self, tp_str term)
{
    return is_known(self, term) || (tp_str_eat(&term, "-") && is_known(self, term));
}

// The next word, or the longest run of words that is a name, perhaps after a minus.
// The mark that reports print after an inlined function's name is passed over.
static bool next_term(parser *self, tp_str *term)
{
    if (!tp_str_next_word(&self->rest, term))
        return false;
    tp_str ahead = self->rest;
    for (tp_str word; self->may_join && tp_str_next_word(&ahead, &word);) {
        tp_str run = {term->data, (size_t)(word.data + word.size - term->data)};
        if (is_name(self, run)) {
            *term = run;
            self->rest = ahead;
        }
    }
    ahead = self->rest;
    tp_str mark;
    if (tp_str_next_word(&ahead, &mark) && (tp_str_is(mark, "(inline)") || tp_str_is(mark, "(partial-inline)")) &&
        is_name(self, *term))
        self->rest = ahead;
    return true;
}

static bool parse_count(tp_str text, int64_t *count)
{
    int64_t number;
    if (!tp_str_eat_int(&text, &number) || text.size || number < INT32_MIN || number > INT32_MAX)
        return false;
    *count = number;
    return true;
}

static tp_error *take_command(parser *self)
{
    tp_invocation *out = self->out;
    tp_str name, value, word;
    tp_str_next_word(&self->rest, &name);
    tp_str stem = tp_str_without_final_digits(name);
    out->command = tp_command_find(stem);
    if (!out->command && (tp_option_find(name) || tp_option_with_flag_choice(name))) {
        value = tp_str_next_word(&self->rest, &word) ? word : TP_STR("<val>");
        return tp_error_new(TP_ERR_USAGE, "did you mean: %.*s=%.*s", TP_STR_ARGS(name), TP_STR_ARGS(value));
    }
    if (!out->command)
        return tp_unknown_command(tp_str_head(name, tp_str_find_byte(name, '=')));
    // "top10" is "top 10".
    self->rest = (tp_str){stem.data + stem.size, self->rest.size + (name.size - stem.size)};
    value = TP_STR("");
    if (out->command->argument && !next_term(self, &value))
        return tp_error_new(TP_ERR_USAGE, "command %s requires an argument", out->command->name);
    TP_TRY_ALLOC(out->argument = tp_arena_string(&out->arena, value));
    return NULL;
}

static tp_error *take_term(parser *self, tp_str term)
{
    tp_query *query = &self->out->settings.query;
    bool is_spaced_name = tp_str_has_byte(term, ' ') && is_known(self, term); // such as "-[View draw]"
    if (parse_count(term, &query->nodecount))
        return NULL;
    if (tp_str_is(term, "-cum") || tp_str_is(term, "--cum")) {
        query->sort = TP_SORT_CUM;
    } else if (!is_spaced_name && tp_str_eat(&term, ">")) {
        if (!term.size && !tp_str_next_word(&self->rest, &term))
            return tp_error_new(TP_ERR_USAGE, "unexpected end of line after >");
        if (tp_str_starts_with(term, ">"))
            return tp_error_new(TP_ERR_USAGE, "a report cannot be appended with >>; write it to its own file with >");
        TP_TRY_ALLOC(self->out->settings.output = tp_arena_string(&self->out->arena, term));
    } else {
        term_list *terms = !is_spaced_name && tp_str_eat(&term, "-") ? &self->ignore : &self->focus;
        TP_TRY_ALLOC(!term.size || tp_vec_push(terms, term));
    }
    return NULL;
}

// Whether the term is a name that, read as a pattern, would miss itself.
static tp_error *needs_quoting(const parser *self, tp_str term, bool *needed)
{
    bool matches = !is_known(self, term);
    TP_AUTO_REGEXP *regexp = NULL;
    if (!matches)
        TP_TRY(tp_error_keep_fatal(tp_regexp_new(term, &regexp)));
    if (regexp)
        TP_TRY(tp_regexp_matches(regexp, term, &matches));
    *needed = !matches;
    return NULL;
}

// A single term goes on as it is, and is later tried as a name. Among several, a name must be made a pattern here.
static tp_error *join_terms(const parser *self, const term_list *terms, const char **option)
{
    if (terms->count > 1 && self->out->settings.query.literal)
        return tp_error_new(TP_ERR_USAGE, "with literal set, a command takes one name to focus on and one to ignore");
    TP_AUTO_BUFFER joined = {0};
    for (size_t i = 0; i < terms->count; i++) {
        bool quoted = false;
        if (terms->count > 1)
            TP_TRY(needs_quoting(self, terms->items[i], &quoted));
        tp_printf(&joined, "%s%s", i ? "|" : "", quoted ? "^" : "");
        (quoted ? tp_put_quoted_name : tp_put)(&joined, terms->items[i]);
        tp_puts(&joined, quoted ? "$" : "");
    }
    TP_TRY(tp_buffer_finish(&joined));
    if (terms->count)
        TP_TRY_ALLOC(*option = tp_arena_string(&self->out->arena, tp_buffer_str(&joined)));
    return NULL;
}

tp_error *tp_parse_invocation(const tp_profile *profile, tp_str line, tp_invocation *out)
{
    TP_CLEANUP(free_parser) parser self = {profile, out, line, line.size <= LONGEST_SEARCHED_LINE};
    TP_TRY(take_command(&self));
    for (tp_str term; next_term(&self, &term);)
        TP_TRY(take_term(&self, term));
    tp_query *query = &out->settings.query;
    bool on_labels = out->command->report == tp_report_tags;
    TP_TRY(join_terms(&self, &self.focus, on_labels ? &query->tagfocus : &query->focus));
    TP_TRY(join_terms(&self, &self.ignore, on_labels ? &query->tagignore : &query->ignore));
    if (query->nodecount == -1 && out->command->report == tp_report_top)
        query->nodecount = SHELL_NODECOUNT;
    return NULL;
}
