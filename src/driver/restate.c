// SPDX-License-Identifier: Apache-2.0
// restate.c - lists the options that differ from their defaults, and shortens a list of files to a pattern.
#include "driver/restate.h"

#include <glob.h>

#include "base/compare.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/texts.h"

enum { FEWEST_IN_PATTERN = 3, LONGEST_PATTERN = 90 };

static bool is_restated(const tp_option *option)
{
    static const char *const groups[] = {"Entries", "Filters", "Listings", "Comparing", "Names", "Limits", NULL};
    static const char *const others[] = {"input_format", "tag_source", "divide_by", "relative_percentages", NULL};
    tp_str name = tp_str_of(option->name);
    return !tp_str_is(name, "time") && (tp_str_is_any(tp_str_of(option->group), groups) || tp_str_is_any(name, others));
}

static bool can_be_read_again(const char *operand)
{
    const char *path = operand + (*operand == '@');
    return strcmp(path, "-") != 0 && !tp_str_starts_with(tp_str_of(path), "/dev/") &&
           (tp_file_is_regular(path) || tp_file_is_folder(path));
}

static tp_error *add_word(tp_buffer *word, tp_arena *arena, tp_restated_arguments *out)
{
    return tp_buffer_take(word, arena, &out->words[out->count++]);
}

static tp_error *add_options(const tp_settings *settings, tp_arena *arena, tp_restated_arguments *out)
{
    tp_settings defaults = tp_default_settings();
    TP_AUTO_BUFFER given = {0};
    TP_AUTO_BUFFER usual = {0};
    TP_AUTO_BUFFER word = {0};
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count; option++) {
        given.size = usual.size = 0;
        tp_option_put(&given, option, settings);
        tp_option_put(&usual, option, &defaults);
        if (!is_restated(option) || tp_str_equal(tp_buffer_str(&given), tp_buffer_str(&usual)))
            continue;
        const char *value = tp_buffer_cstring(&given);
        bool names_input = strcmp(option->name, "base") == 0 || strcmp(option->name, "diff_base") == 0;
        if (option->choices_are_flags)
            tp_printf(&word, "-%s", value);
        else if (option->type == TP_OPTION_BOOL && strcmp(value, "true") == 0)
            tp_printf(&word, "-%s", option->name);
        else
            tp_printf(&word, "-%s=%s", option->name, names_input && !can_be_read_again(value) ? "BASE" : value);
        TP_TRY(add_word(&word, arena, out));
    }
    TP_TRY(tp_buffer_finish(&given));
    return tp_buffer_finish(&usual);
}

// What the files start and end with, around a star.
static void put_pattern(tp_buffer *out, const char *const *files, size_t count)
{
    tp_str first = tp_str_of(files[0]);
    size_t head = first.size, tail = first.size, shortest = first.size;
    for (size_t i = 1; i < count; i++) {
        tp_str other = tp_str_of(files[i]);
        size_t same = 0;
        shortest = TP_MIN(shortest, other.size);
        while (same < head && first.data[same] == other.data[same])
            same++;
        head = same;
        for (same = 0;
             same < TP_MIN(tail, shortest) && first.data[first.size - 1 - same] == other.data[other.size - 1 - same];)
            same++;
        tail = same;
    }
    tail = TP_MIN(tail, shortest - head);
    tp_put_shell_word(out, tp_str_head(first, head));
    out->size = head ? out->size : 0;
    tp_put_char(out, '*');
    if (tail)
        tp_put_shell_word(out, tp_str_skip(first, first.size - tail));
}

// Leaves *pattern as it is unless one matches just these files, in this order, and needs no quotes.
static tp_error *find_pattern(const char *const *files, size_t count, tp_arena *arena, tp_str *pattern)
{
    TP_AUTO_BUFFER text = {0};
    put_pattern(&text, files, count);
    const char *candidate = tp_buffer_cstring(&text);
    if (text.error || text.size > LONGEST_PATTERN || strchr(candidate, '\'') || *candidate == '-')
        return tp_buffer_finish(&text);
    TP_CLEANUP(globfree) glob_t found = {0};
    int status = glob(candidate, 0, NULL, &found);
    TP_TRY_ALLOC(status != GLOB_NOSPACE);
    bool is_same = status == 0 && found.gl_pathc == count;
    for (size_t i = 0; is_same && i < count; i++)
        is_same = strcmp(found.gl_pathv[i], files[i]) == 0;
    return is_same ? tp_buffer_take(&text, arena, pattern) : NULL;
}

tp_error *tp_restate_arguments(const tp_settings *settings, const char *const *operands, size_t count, tp_arena *arena,
                               tp_restated_arguments *out)
{
    *out = (tp_restated_arguments){.words = TP_NEW(arena, tp_str, tp_option_count + count), .pattern = TP_STR("")};
    TP_TRY_ALLOC(out->words);
    TP_TRY(add_options(settings, arena, out));
    // The first operand may be the binary.
    for (size_t named = 0; named < 2 && named + FEWEST_IN_PATTERN <= count && !out->pattern.size; named++) {
        TP_TRY(find_pattern(operands + named, count - named, arena, &out->pattern));
        count = out->pattern.size ? named : count;
    }
    TP_AUTO_BUFFER word = {0};
    for (size_t i = 0; i < count; i++) {
        const char *operand = can_be_read_again(operands[i]) ? operands[i] : "PROFILE";
        tp_printf(&word, "%s%s", *operand == '-' ? "./" : "", operand);
        TP_TRY(add_word(&word, arena, out));
    }
    return NULL;
}
