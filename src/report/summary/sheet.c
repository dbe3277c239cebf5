// SPDX-License-Identifier: Apache-2.0
// sheet.c - counts columns, and fences names for Markdown.
#include "report/summary/sheet.h"

#include "base/compare.h"
#include "base/escape.h"
#include "base/utf8.h"
#include "report/fit.h"

enum { COMMAND_INDENT = 6, WIDEST_WORD = TP_SHEET_COLUMNS - COMMAND_INDENT - 2 };

void tp_sheet_free(tp_sheet *sheet)
{
    tp_buffer_free(&sheet->out);
    tp_buffer_free(&sheet->scratch);
}

size_t tp_sheet_room(const tp_sheet *sheet)
{
    size_t used = tp_utf8_count(tp_str_skip(tp_buffer_str(&sheet->out), sheet->line_start));
    return used < TP_SHEET_COLUMNS ? TP_SHEET_COLUMNS - used : 0;
}

// Only a unit or a number of absurd length makes a line too long.
void tp_sheet_end_line(tp_sheet *sheet)
{
    tp_str line = tp_str_skip(tp_buffer_str(&sheet->out), sheet->line_start);
    if (!sheet->out.error)
        sheet->out.size -= line.size - tp_first_characters(line, TP_SHEET_COLUMNS).size;
    tp_put_char(&sheet->out, '\n');
    sheet->line_start = sheet->out.size;
    sheet->lines++;
}

void tp_sheet_heading(tp_sheet *sheet, const char *title)
{
    tp_sheet_end_line(sheet);
    tp_printf(&sheet->out, sheet->is_markdown ? "#### %s" : "%s:", title);
    tp_sheet_end_line(sheet);
}

void tp_sheet_item(tp_sheet *sheet)
{
    tp_puts(&sheet->out, sheet->is_markdown ? "- " : "  ");
}

void tp_sheet_detail(tp_sheet *sheet, size_t indent)
{
    if (sheet->is_markdown)
        tp_puts(&sheet->out, "  - ");
    else
        tp_put_repeated(&sheet->out, ' ', indent);
}

// A code span shows any text as it is, and only a backtick would end it.
void tp_sheet_name(tp_sheet *sheet, tp_str name, size_t reserved)
{
    size_t room = tp_sheet_room(sheet);
    reserved += sheet->is_markdown ? 2 : 0;
    if (room <= reserved || name.size == 0)
        return;
    tp_puts(&sheet->out, sheet->is_markdown ? "`" : "");
    size_t start = sheet->out.size;
    tp_put_fitted(&sheet->out, name, room - reserved);
    for (size_t i = start; sheet->is_markdown && i < sheet->out.size; i++)
        if (sheet->out.data[i] == '`')
            sheet->out.data[i] = '\'';
    tp_puts(&sheet->out, sheet->is_markdown ? "`" : "");
}

void tp_sheet_scratch_as_name(tp_sheet *sheet, size_t reserved)
{
    tp_buffer_fail(&sheet->out, tp_buffer_finish(&sheet->scratch));
    tp_sheet_name(sheet, tp_buffer_str(&sheet->scratch), reserved);
    sheet->scratch.size = 0;
}

static bool could_be_markup(tp_str word)
{
    for (size_t i = 0; i < word.size; i++)
        if (!tp_is_alphanumeric(word.data[i]) && !tp_is_one_of(word.data[i], "%,;'()") &&
            !(i + 1 == word.size && tp_is_one_of(word.data[i], ".:")))
            return true;
    return false;
}

void tp_sheet_prose(tp_sheet *sheet, size_t most_lines)
{
    enum { INDENT = 4, MARGIN = 4 };
    tp_buffer_fail(&sheet->out, tp_buffer_finish(&sheet->scratch));
    tp_str rest = tp_buffer_str(&sheet->scratch), word;
    for (bool is_first = true; tp_str_next_word(&rest, &word); is_first = false) {
        if (!is_first && tp_fitted_columns(&sheet->out, word) + MARGIN > tp_sheet_room(sheet)) {
            if (--most_lines == 0) {
                tp_puts(&sheet->out, "…");
                break;
            }
            tp_sheet_end_line(sheet);
            tp_put_repeated(&sheet->out, ' ', INDENT);
        } else if (!is_first) {
            tp_put_char(&sheet->out, ' ');
        }
        if (could_be_markup(word))
            tp_sheet_name(sheet, word, 1);
        else
            tp_put(&sheet->out, tp_str_head(word, tp_sheet_room(sheet)));
    }
    sheet->scratch.size = 0;
    tp_sheet_end_line(sheet);
}

// The longest start of the word that takes at most `room` columns once it is quoted, into `scratch`.
static tp_str quote_start(tp_sheet *sheet, tp_str word, size_t room)
{
    for (size_t count = room;; count--) {
        tp_str start = tp_first_characters(word, count);
        sheet->scratch.size = 0;
        tp_put_shell_word(&sheet->scratch, start);
        if (count <= 1 || tp_fitted_columns(&sheet->out, tp_buffer_str(&sheet->scratch)) <= room)
            return start;
    }
}

// Separates a word of so many columns from the one before.
static void make_room(tp_sheet *sheet, size_t columns)
{
    tp_put_char(&sheet->out, ' ');
    if (columns + strlen(" \\") <= tp_sheet_room(sheet))
        return;
    tp_put_char(&sheet->out, '\\');
    tp_sheet_end_line(sheet);
    tp_put_repeated(&sheet->out, ' ', COMMAND_INDENT);
}

// A backslash before a line break joins the lines, even within a word, so the rest of a word is not indented.
void tp_sheet_command(tp_sheet *sheet, const tp_str *words, size_t count, tp_str pattern)
{
    for (size_t i = 0; i < count; i++) {
        tp_str rest = words[i], start = quote_start(sheet, rest, WIDEST_WORD);
        if (i)
            make_room(sheet, tp_fitted_columns(&sheet->out, tp_buffer_str(&sheet->scratch)));
        for (;; start = quote_start(sheet, rest, WIDEST_WORD)) {
            tp_put_printable(&sheet->out, tp_buffer_str(&sheet->scratch));
            rest = tp_str_skip(rest, start.size);
            if (rest.size == 0)
                break;
            tp_put_char(&sheet->out, '\\');
            tp_sheet_end_line(sheet);
        }
    }
    if (pattern.size)
        make_room(sheet, pattern.size);
    tp_put(&sheet->out, pattern);
    tp_buffer_fail(&sheet->out, tp_buffer_finish(&sheet->scratch));
    sheet->scratch.size = 0;
    tp_sheet_end_line(sheet);
}
