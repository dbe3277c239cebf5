// SPDX-License-Identifier: Apache-2.0
// text.c - edits to the text of a demangled name.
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

// pprof: removes each outermost pair with what it holds, and gives up at a closer that has no opener.
static void drop_balanced(tp_buffer *buffer, size_t start, char opener, char closer)
{
    size_t kept = start, group = 0, depth = 0, at = start;
    for (; at < buffer->size && (depth > 0 || buffer->data[at] != closer); at++) {
        char c = buffer->data[at];
        if (c == opener && depth++ == 0)
            group = kept;
        buffer->data[kept++] = c;
        if (c == closer && --depth == 0)
            kept = group;
    }
    memmove(buffer->data + kept, buffer->data + at, buffer->size - at);
    buffer->size -= at - kept;
}

// Brackets that are part of what tells one function from another: dropping them would add up unrelated functions.
static bool is_of_another_language(tp_str name)
{
    static const char *const starts[] = {
        "<",        // Rust's <Type as Trait>::method, Python's <module>, JavaScript's <anonymous>
        "-[", "+[", // Objective-C's -[Class(Category) method]
        "RegExp:",  // V8's compiled patterns
    };
    static const char *const parts[] = {
        ".<",                    // Java's Class.<init>
        "::<impl ",              // Rust
        "]).",      "go.shape.", // Go's generic functions
        ".(*",                   // Go's methods
    };
    for (size_t i = 0; i < TP_COUNT_OF(starts); i++)
        if (tp_str_starts_with(name, starts[i]))
            return true;
    for (size_t i = 0; i < TP_COUNT_OF(parts); i++)
        if (tp_str_contains(name, parts[i]))
            return true;
    // Ruby's "block in <main>", and V8's "JS:*<anonymous> file.js" as perf has it.
    size_t open = tp_str_find_byte(name, '<');
    return open < name.size && strchr(" *~^", name.data[open - 1]) && !tp_str_contains(name, "operator");
}

void tp_shorten_plain_name(tp_buffer *buffer, size_t start, tp_demangle_mode mode)
{
    tp_str name = text_from(buffer, start);
    bool has_angle = memchr(name.data, '<', name.size), has_parenthesis = memchr(name.data, '(', name.size);
    if (!has_angle && !has_parenthesis)
        return;
    bool looks_like_cxx = has_angle || memchr(name.data, '>', name.size) || memchr(name.data, '[', name.size) ||
                          memchr(name.data, ']', name.size) ||
                          (memchr(name.data, ':', name.size) && tp_str_contains(name, "::"));
    if (!looks_like_cxx || is_of_another_language(name))
        return;
    drop_balanced(buffer, start, '(', ')');
    if (mode == TP_DEMANGLE_SHORT)
        drop_balanced(buffer, start, '<', '>');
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
