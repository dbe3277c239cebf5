// SPDX-License-Identifier: Apache-2.0
// editor.c - loads libedit, and binds its keys and completion.
#include "shell/editor.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>

#include "base/dynlib.h"
#include "base/sort.h"
#include "base/texts.h"
#include "base/utf8.h"
#include "shell/complete.h"
#include "shell/console.h"

enum { HISTORY_SIZE = 1000, MOST_LISTED = 60 };

// clang-format off
#define EDIT_FUNCTIONS(X) \
    X(el_init) X(el_end) X(el_set) X(el_wset) X(el_gets) X(el_line) \
    X(el_source) X(el_insertstr) X(el_deletestr) X(history_init) X(history_end) X(history)
// clang-format on
#define AS_SYMBOL(function) TP_DYNLIB_SYMBOL(tp_editor, function),

struct tp_editor {
    EDIT_FUNCTIONS(TP_DYNLIB_MEMBER)
    const tp_profile *profile;
    EditLine *line;
    History *past;
};

// libedit's callbacks get only its own handle, and finding ours from that takes one of its functions.
static tp_editor *active_editor;

static char *prompt(EditLine *line)
{
    (void)line;
    return TP_PROMPT;
}

static void list_candidates(tp_str *candidates, size_t count)
{
    tp_sort_texts(candidates, count);
    size_t listed = TP_MIN(count, MOST_LISTED), widest = 0;
    for (size_t i = 0; i < listed; i++)
        widest = TP_MAX(widest, tp_utf8_count(candidates[i]));
    size_t columns = TP_MAX(tp_console_width() / (widest + 2), 1);
    for (size_t i = 0; i < listed; i++) {
        int gap = i % columns ? (int)(widest + 2 - tp_utf8_count(candidates[i - 1])) : 0;
        printf("%s%*s%s", gap ? "" : "\n", gap, "", candidates[i].data);
    }
    if (count > listed)
        printf("\n(and %zu more)", count - listed);
    putchar('\n');
}

static unsigned char complete(EditLine *line, int key)
{
    (void)key;
    const tp_editor *self = active_editor;
    const LineInfo *info = self->el_line(line);
    tp_str before = {info->buffer, (size_t)(info->cursor - info->buffer)};
    TP_CLEANUP(tp_completion_free) tp_completion completion = {0};
    tp_error_free(tp_complete(self->profile, before, &completion));
    size_t count = completion.candidates.texts.count;
    if (!count)
        return CC_ERROR;
    tp_str typed = tp_str_skip(before, before.size - completion.typed), common = tp_completion_common(&completion);
    if (count > 1 && (common.size <= typed.size || tp_str_find(common, typed) == common.size)) {
        list_candidates(completion.candidates.texts.items, count);
        return CC_REDISPLAY;
    }
    const char *text = tp_arena_string(&completion.candidates.arena, common);
    if (!text)
        return CC_ERROR;
    self->el_deletestr(line, (int)tp_utf8_count(typed));
    self->el_insertstr(line, text);
    return CC_REFRESH;
}

static void configure(tp_editor *self)
{
    static const char *const keys[][2] = {
        {"^I", "complete"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},
        {"\\e[1;5C", "em-next-word"},
        {"\\e[1;5D", "ed-prev-word"},
    };
    HistEvent event;
    self->history(self->past, &event, H_SETSIZE, HISTORY_SIZE);
    self->history(self->past, &event, H_SETUNIQUE, 1);
    self->el_set(self->line, EL_HIST, self->history, self->past);
    self->el_set(self->line, EL_EDITOR, "emacs");
    self->el_set(self->line, EL_PROMPT, prompt);
    self->el_set(self->line, EL_SIGNAL, 1);
    // The narrow form of this call leaks its copies of the two texts.
    self->el_wset(self->line, EL_ADDFN, L"complete", L"Complete a command, option, function or label", complete);
    for (size_t i = 0; i < TP_COUNT_OF(keys); i++)
        self->el_set(self->line, EL_BIND, keys[i][0], keys[i][1], NULL);
    self->el_source(self->line, NULL);
}

tp_error *tp_editor_new(const tp_profile *profile, tp_editor **out)
{
    static const char *const sonames[] = {"libedit.so.2", "libedit.so.0", NULL};
    static const tp_dynlib_symbol symbols[] = {EDIT_FUNCTIONS(AS_SYMBOL)};
    tp_editor loaded = {.profile = profile};
    TP_TRY(tp_dynlib_load(sonames, "libedit2", symbols, TP_COUNT_OF(symbols), &loaded));
    tp_editor *self = malloc(sizeof *self);
    TP_TRY_ALLOC(self);
    *self = loaded;
    setlocale(LC_CTYPE, "C.UTF-8"); // as the names in a profile are
    self->past = self->history_init();
    self->line = self->el_init("trueprof", stdin, stdout, stderr);
    if (!self->past || !self->line) {
        tp_editor_free(self);
        return tp_error_nomem();
    }
    configure(self);
    *out = active_editor = self;
    return NULL;
}

void tp_editor_free(tp_editor *editor)
{
    if (editor && editor->line)
        editor->el_end(editor->line);
    if (editor && editor->past)
        editor->history_end(editor->past);
    free(editor);
    active_editor = NULL;
}

bool tp_editor_read(tp_editor *editor, tp_str *line)
{
    int count = 0;
    const char *text = editor->el_gets(editor->line, &count);
    bool interrupted = !text && count < 0 && errno == EINTR;
    *line = tp_str_of(text);
    HistEvent event;
    if (tp_str_trim(*line).size)
        editor->history(editor->past, &event, H_ENTER, text);
    if (!text)
        putchar('\n');
    fflush(stdout);
    return text || interrupted;
}
