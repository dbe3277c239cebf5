// SPDX-License-Identifier: Apache-2.0
// text.c - edits to the text of a demangled name.
#include "base/compare.h"
#include "object/demangle/parts.h"

static tp_str text_from(const tp_buffer *buffer, size_t start)
{
    return tp_str_skip(tp_buffer_str(buffer), start);
}

static bool is_word_byte(char c)
{
    return tp_is_alphanumeric(c) || c == '_' || c == '$' || (c & 0x80);
}

// The length of "operator<" or another operator spelled with angle brackets, if one starts at `at`.
static size_t operator_length(tp_str text, size_t at)
{
    static const char *const symbols[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"};
    tp_str rest = tp_str_skip(text, at);
    if (text.data[at] != 'o' || (at > 0 && is_word_byte(text.data[at - 1])) || !tp_str_eat(&rest, "operator"))
        return 0;
    for (size_t i = 0; i < TP_COUNT_OF(symbols); i++)
        if (tp_str_starts_with(rest, symbols[i]))
            return strlen("operator") + strlen(symbols[i]);
    return 0;
}

// The place of the > that closes the < at `open`, or the text's size.
// Within parentheses, angle brackets may be comparisons.
static size_t closing_bracket(tp_str text, size_t open)
{
    size_t depth = 0, parentheses = 0;
    for (size_t at = open; at < text.size; at++) {
        size_t skip = operator_length(text, at);
        char c = text.data[at];
        if (skip > 0)
            at += skip - 1;
        else if (c == '(' || (c == ')' && parentheses > 0))
            parentheses = c == '(' ? parentheses + 1 : parentheses - 1;
        else if (c == '<' && parentheses == 0)
            depth++;
        else if (c == '>' && parentheses == 0 && text.data[at - 1] != '-' && --depth == 0)
            return at;
    }
    return text.size;
}

void tp_drop_template_arguments(tp_buffer *buffer, size_t start)
{
    tp_str text = text_from(buffer, start);
    if (!memchr(text.data, '<', text.size))
        return;
    char *kept = buffer->data + start;
    for (size_t at = 0; at < text.size;) {
        size_t length = operator_length(text, at);
        if (length > 0) {
            kept = (char *)memmove(kept, text.data + at, length) + length;
            at += length + tp_str_starts_with(tp_str_skip(text, at + length), " <");
        } else if (text.data[at] == '<') {
            at = closing_bracket(text, at) + 1;
        } else {
            *kept++ = text.data[at++];
        }
    }
    buffer->size = (size_t)(kept - buffer->data);
}

// pprof: Rust's generic arguments leave their brackets behind. Brackets that start a path hold a type, and stay whole.
void tp_empty_generic_arguments(tp_buffer *buffer, size_t start)
{
    tp_str text = text_from(buffer, start);
    char *first = buffer->data + start, *kept = first;
    for (size_t at = 0; at < text.size; at++) {
        tp_str before = {first, (size_t)(kept - first)};
        bool follows_name = before.size > 0 && (is_word_byte(kept[-1]) || kept[-1] == ':' || kept[-1] == '}');
        bool is_binder = tp_str_starts_with(tp_str_skip(text, at), "<'") && tp_str_ends_with(before, "for");
        bool opens_arguments = text.data[at] == '<' && follows_name && !is_binder;
        size_t next = opens_arguments ? closing_bracket(text, at) - 1 : at;
        *kept++ = text.data[at];
        at = next;
    }
    buffer->size = (size_t)(kept - buffer->data);
}

// The length of the brackets at the start of the text with what they hold, or 0 if they are not closed.
static size_t group_length(tp_str text, char closer)
{
    for (size_t at = 0, depth = 0; at < text.size; at++) {
        depth += text.data[at] == text.data[0];
        if (text.data[at] == closer && --depth == 0)
            return at + 1;
    }
    return 0;
}

// The length of an operator's name at `at`, such as "operator()" or "operator<=>", or 0.
static size_t any_operator_length(tp_str text, size_t at)
{
    size_t length = operator_length(text, at);
    tp_str rest = tp_str_skip(text, at);
    if (length || !tp_str_eat(&rest, "operator"))
        return length;
    if (!tp_str_eat(&rest, "()") && !tp_str_eat(&rest, "[]") && !tp_str_eat(&rest, " new[]") &&
        !tp_str_eat(&rest, " delete[]"))
        while (rest.size && tp_is_one_of(rest.data[0], "+-*/%^&|~!=,\""))
            rest = tp_str_skip(rest, 1);
    return text.size - at - rest.size;
}

// The length of a part of a C++ name at `at` that is kept in every mode, or 0.
static size_t kept_part_length(tp_str text, size_t at)
{
    tp_str rest = tp_str_skip(text, at);
    size_t length = 0;
    while (length < rest.size && is_word_byte(rest.data[length]))
        length++;
    if (length)
        return length == strlen("operator") ? TP_MAX(any_operator_length(text, at), length) : length;
    if (tp_str_starts_with(rest, "::"))
        return strlen("::");
    if (tp_str_starts_with(rest, "(anonymous namespace)"))
        return strlen("(anonymous namespace)");
    if (tp_str_starts_with(rest, "[abi:") || tp_str_starts_with(rest, "[clone "))
        return group_length(rest, ']');
    if (rest.data[0] == '{')
        return group_length(rest, '}');
    return tp_is_one_of(rest.data[0], " ~*&");
}

// pprof: within template arguments that are kept, functions lose their parameters too.
static void put_without_parameters(tp_str arguments, tp_buffer *out)
{
    for (size_t at = 0, length; at < arguments.size; at += length) {
        tp_str rest = tp_str_skip(arguments, at);
        size_t kept = tp_is_one_of(rest.data[0], "{[") ? 1 : kept_part_length(arguments, at);
        size_t dropped = !kept && rest.data[0] == '(' ? group_length(rest, ')') : 0;
        length = kept + dropped ? kept + dropped : rest.data[0] == '(' ? rest.size : 1;
        if (!dropped)
            tp_put(out, tp_str_head(rest, length));
    }
}

// Parameters and template arguments follow a name directly. Brackets elsewhere, like dots and single colons, show
// another language, where they tell functions apart: Python's py::<module>, Java's Cart::<init>, Rust's <A as B>::f.
static bool put_shortened(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    for (size_t at = 0, length; at < name.size; at += length) {
        tp_str rest = tp_str_skip(name, at);
        bool is_kept = (length = kept_part_length(name, at)) > 0;
        bool follows_name = at > 0 && !tp_is_one_of(name.data[at - 1], ": ~*&");
        bool follows_operator = tp_str_ends_with(tp_str_head(name, at), "< ") ||
                                tp_str_ends_with(tp_str_head(name, at), "operator*") ||
                                tp_str_ends_with(tp_str_head(name, at), "operator&");
        if (!is_kept && (follows_name || follows_operator)) {
            size_t closer = rest.data[0] == '<' ? closing_bracket(name, at) : name.size;
            length = rest.data[0] == '(' ? group_length(rest, ')') : closer < name.size ? closer + 1 - at : 0;
            is_kept = rest.data[0] == '<' && mode == TP_DEMANGLE_TEMPLATES;
        }
        if (!length)
            return false;
        if (is_kept && rest.data[0] == '<')
            put_without_parameters(tp_str_head(rest, length), out);
        else if (is_kept)
            tp_put(out, tp_str_head(rest, length));
        else if (name.data[at - 1] == ' ' && !out->error)
            out->size--; // of "operator< <int>"
    }
    return true;
}

bool tp_shorten_plain_cxx(tp_str name, tp_demangle_mode mode, tp_buffer *out)
{
    bool has_angle = tp_str_contains(name, "<");
    if (!has_angle && !(tp_str_contains(name, "(") && tp_str_contains(name, "::")))
        return false;
    size_t start = out->size;
    if (put_shortened(name, mode, out))
        return true;
    out->size = start;
    return false;
}

static void replace_text(tp_buffer *buffer, size_t start, tp_buffer *replacement)
{
    buffer->size = start;
    tp_buffer_fail(buffer, tp_buffer_finish(replacement));
    tp_put(buffer, tp_buffer_str(replacement));
}

// libiberty writes "> >", but forgets the space after an empty parameter pack.
void tp_separate_closing_brackets(tp_buffer *buffer, size_t start)
{
    tp_str text = text_from(buffer, start);
    if (!tp_str_contains(text, ">>"))
        return;
    TP_AUTO_BUFFER spaced = {0};
    for (size_t at = 0, length; at < text.size; at += length) {
        tp_str rest = tp_str_skip(text, at);
        length = tp_str_starts_with(rest, ")>>(") ? strlen(")>>(") : operator_length(text, at); // a shift
        length += length == 0;
        tp_put(&spaced, tp_str_head(rest, length));
        if (tp_str_starts_with(rest, ">>"))
            tp_put_char(&spaced, ' ');
    }
    replace_text(buffer, start, &spaced);
}

// GCC numbers lambdas and unnamed types from 1. LLVM gives the first no number, and the second 0.
static void put_llvm_closure_name(tp_buffer *out, const char *kind, uint64_t number)
{
    tp_printf(out, "'%s", kind);
    if (number > 1)
        tp_put_uint(out, number - 2);
    tp_put_char(out, '\'');
}

static bool eat_closure_number(tp_str *text, uint64_t *number)
{
    tp_str rest = *text;
    if (!tp_str_eat(&rest, "#") || !tp_str_eat_uint(&rest, 10, number) || !tp_str_eat(&rest, "}"))
        return false;
    *text = rest;
    return true;
}

static bool respell_phrase(tp_str *text, tp_buffer *out)
{
    static const char *const phrases[][2] = {
        {"decltype(nullptr)", "std::nullptr_t"},
        {"decltype (", "decltype("},
        {"operator< <", "operator<<"},
        {"operator<< <", "operator<<<"},
        {"TLS init function for ", "thread-local initialization routine for "},
        {"TLS wrapper function for ", "thread-local wrapper routine for "},
        {"reference temporary #0 for ", "reference temporary for "},
    };
    for (size_t i = 0; i < TP_COUNT_OF(phrases); i++) {
        if (phrases[i][0][0] == text->data[0] && tp_str_eat(text, phrases[i][0])) {
            tp_puts(out, phrases[i][1]);
            return true;
        }
    }
    return false;
}

// Copies `text` up to its end or to the number that closes a lambda, which it returns.
static uint64_t respell(tp_str *text, tp_buffer *out, unsigned depth)
{
    enum { MAX_LAMBDA_DEPTH = 32 };
    uint64_t number = 0;
    while (text->size > 0 && !(depth > 0 && eat_closure_number(text, &number))) {
        char c = text->data[0];
        if (c == '{' && depth < MAX_LAMBDA_DEPTH && tp_str_eat(text, "{lambda")) {
            TP_AUTO_BUFFER parameters = {0};
            put_llvm_closure_name(out, "lambda", respell(text, &parameters, depth + 1));
            tp_buffer_fail(out, tp_buffer_finish(&parameters));
            tp_put(out, tp_buffer_str(&parameters));
        } else if (c == '{' && tp_str_eat(text, "{unnamed type")) {
            put_llvm_closure_name(out, "unnamed", eat_closure_number(text, &number) ? number : 0);
        } else if (c == 'a' && depth > 0 && !tp_str_starts_with(*text, "auto::") && tp_str_eat(text, "auto:")) {
            tp_puts(out, "auto");
            tp_str_eat_uint(text, 10, &number);
        } else if (!respell_phrase(text, out)) {
            tp_put_char(out, c);
            *text = tp_str_skip(*text, c == '>' && tp_str_starts_with(*text, "> >") ? 2 : 1);
        }
    }
    return number;
}

void tp_respell_as_llvm(tp_buffer *buffer, size_t start)
{
    TP_AUTO_BUFFER respelled = {0};
    tp_str text = text_from(buffer, start);
    respell(&text, &respelled, 0);
    replace_text(buffer, start, &respelled);
}
