// SPDX-License-Identifier: Apache-2.0
// near_miss.c - looks for a program, a process or a misplaced "record" among the words.
#include "cli/near_miss.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/escape.h"
#include "object/object.h"
#include "record/proc.h"

static bool is_program_file(const char *path)
{
    char start[3];
    return tp_file_is_regular(path) && access(path, X_OK) == 0 &&
           (tp_file_is_object(path) || tp_str_is(tp_proc_read(start, sizeof start, "%s", path), "#!"));
}

static bool is_on_path(const char *word)
{
    bool is_found = false;
    for (tp_str rest = tp_str_of(getenv("PATH")), folder; !is_found && tp_str_next_item(&rest, ':', &folder);) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s", TP_STR_ARGS(folder), word);
        is_found = is_program_file(path);
    }
    return is_found;
}

// A binary that a file follows is the usual way to name a profile's binary.
static bool starts_command(char *const *words, size_t count)
{
    if (access(words[0], F_OK) != 0)
        return !strchr(words[0], '/') && is_on_path(words[0]);
    for (size_t i = 1; i < count && tp_file_is_object(words[0]); i++)
        if (*words[i] != '-' && strpbrk(words[i], "./:") && (i == 1 || *words[1] != '-'))
            return false;
    return is_program_file(words[0]);
}

static void put_advice(tp_buffer *out, char *const *words, size_t count)
{
    static const char *const verbs[] = {"record", "run", "attach", "profile", "exec", NULL};
    for (size_t i = 0; i < count; i++) {
        tp_str word = tp_str_of(words[i]), name, value;
        bool is_flag = tp_str_eat(&word, "--") || tp_str_eat(&word, "-");
        bool has_value = tp_str_cut(word, "=", &name, &value);
        if (is_flag && (tp_str_is(name, "pid") || tp_str_is(name, "p"))) {
            tp_puts(out, "To record a running process: trueprof record -pid=");
            tp_put_shell_word(out, has_value ? value : tp_str_of(i + 1 < count ? words[i + 1] : "PID"));
            return;
        }
        if (tp_str_is_any(word, verbs) && access(words[i], F_OK) != 0) {
            tp_puts(out, "To record a program: trueprof record [FLAG]... -- COMMAND");
            return;
        }
        if (!is_flag && starts_command(words + i, count - i)) {
            tp_puts(out, "To run it and record a profile: trueprof record --");
            for (size_t j = i; j < count; j++) {
                tp_puts(out, j == i && !strchr(words[i], '/') && access(words[i], F_OK) == 0 ? " ./" : " ");
                tp_put_shell_word(out, tp_str_of(words[j]));
            }
        }
        if (!is_flag)
            return;
    }
}

tp_error *tp_point_to_record(tp_error *error, char *const *words, size_t count)
{
    TP_AUTO_BUFFER advice = {0};
    if (error && !tp_error_is_fatal(error))
        put_advice(&advice, words, count);
    if (!advice.size)
        return error;
    tp_error *longer = tp_error_new(error->kind, "%s\n%s", error->message, tp_buffer_cstring(&advice));
    tp_error_free(error);
    return longer;
}
