// SPDX-License-Identifier: Apache-2.0
// terms.c - undoes the quoting of words, and splits terms.
#include "analysis/terms.h"

#include "base/texts.h"
#include "base/utf8.h"

static tp_error *eat_quoted(tp_str *text, tp_arena *arena, tp_str *word)
{
    TP_AUTO_BUFFER plain = {0};
    while (!tp_str_eat(text, "\"")) {
        uint64_t byte;
        if (tp_str_eat(text, "\\x")) {
            if (!tp_parse_uint(tp_str_head(*text, 2), 16, &byte))
                return tp_error_new(TP_ERR_USAGE, "\\x needs two hex digits");
            tp_put_char(&plain, (char)byte);
            *text = tp_str_skip(*text, 2);
            continue;
        }
        tp_str_eat(text, "\\");
        if (text->size == 0)
            return tp_error_new(TP_ERR_USAGE, "a closing quote is missing");
        tp_put_char(&plain, text->data[0]);
        *text = tp_str_skip(*text, 1);
    }
    return tp_buffer_take(&plain, arena, word);
}

tp_error *tp_eat_word(tp_str *text, const char *stops, tp_arena *arena, tp_str *word)
{
    if (tp_str_eat(text, "\""))
        return eat_quoted(text, arena, word);
    size_t size = 0;
    while (size < text->size && !tp_is_one_of(text->data[size], stops))
        size++;
    *word = tp_str_head(*text, size);
    *text = tp_str_skip(*text, size);
    return NULL;
}

tp_error *tp_eat_term(tp_str *text, const char *stops, tp_arena *arena, tp_term *term)
{
    TP_TRY(tp_eat_word(text, "!=,", arena, &term->key));
    term->is_negated = tp_str_eat(text, "!");
    if (!tp_str_eat(text, "="))
        return tp_error_new(TP_ERR_USAGE, "expected = after \"%.*s\"", TP_STR_ARGS(term->key));
    return tp_eat_word(text, stops, arena, &term->value);
}

bool tp_word_is(tp_str word, tp_str text)
{
    if (word.size <= text.size)
        return tp_str_equal(word, text);
    while (text.size) {
        size_t size = tp_utf8_size(text);
        tp_str shown = size ? tp_str_head(text, size) : TP_STR(TP_REPLACEMENT_CHARACTER);
        if (!tp_str_equal(tp_str_head(word, shown.size), shown))
            return false;
        word = tp_str_skip(word, shown.size);
        text = tp_str_skip(text, size ? size : 1);
    }
    return word.size == 0;
}
