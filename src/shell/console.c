// SPDX-License-Identifier: Apache-2.0
// console.c - writes messages around a line of progress that a thread redraws.
#include "shell/console.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/output.h"
#include "base/sort.h"

#define ERASE_LINE "\r\033[K"

enum { TICK_NANOS = 250000000, QUIET_TICKS = 2, USUAL_WIDTH = 80, NARROWEST = 20, WIDEST = 120, MOST_COLUMNS = 1000 };

static bool is_capable_terminal(void)
{
    const char *term = getenv("TERM");
    return isatty(STDERR_FILENO) && !(term && strcmp(term, "dumb") == 0);
}

size_t tp_console_columns(void)
{
    struct winsize window;
    tp_str variable = tp_str_of(getenv("COLUMNS"));
    uint64_t columns = 0;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col)
        columns = window.ws_col;
    else
        tp_str_eat_uint(&variable, 10, &columns);
    return TP_MIN(columns, MOST_COLUMNS);
}

size_t tp_console_width(void)
{
    size_t columns = tp_console_columns();
    return columns ? TP_MIN(TP_MAX(columns, NARROWEST), WIDEST) : USUAL_WIDTH;
}

static void emit(tp_str text)
{
    tp_error_free(tp_write_all(STDERR_FILENO, tp_str_as_bytes(text)));
}

static void erase_progress(tp_console *console)
{
    if (console->progress_drawn)
        emit(TP_STR(ERASE_LINE));
    console->progress_drawn = false;
}

static void print_message(tp_console *console, const char *prefix, const char *message, bool red)
{
    TP_AUTO_BUFFER text = {0};
    tp_printf(&text, "%s%s", red ? "\033[0;31m" : "", prefix);
    tp_str rest = tp_str_of(message);
    for (tp_str line; tp_str_cut(rest, "\n", &line, &rest) || line.size;) {
        tp_put_printable(&text, line);
        tp_puts(&text, rest.size ? "\n" : "");
    }
    tp_puts(&text, red ? "\033[0m\n" : "\n");
    pthread_mutex_lock(&console->lock);
    erase_progress(console);
    emit(text.error ? TP_STR("trueprof: out of memory\n") : tp_buffer_str(&text));
    pthread_mutex_unlock(&console->lock);
}

void tp_console_warn(void *console, const char *message)
{
    print_message(console, "", message, false);
}

void tp_console_error(tp_console *console, const char *prefix, tp_error *error)
{
    if (error)
        print_message(console, prefix, error->message, is_capable_terminal() && !getenv("NO_COLOR"));
    tp_error_free(error);
}

void tp_console_set_activity(void *console, const char *text)
{
    tp_console *self = console;
    pthread_mutex_lock(&self->lock);
    snprintf(self->activity, sizeof self->activity, "%s", text);
    pthread_mutex_unlock(&self->lock);
}

// Cut to the width, since a line that wraps cannot be erased.
static void draw_progress(tp_console *console, unsigned ticks)
{
    TP_AUTO_BUFFER line = {0};
    tp_printf(&line, "%c %us ", "|/-\\"[ticks % 4], ticks / (1000000000 / TICK_NANOS));
    tp_put_printable(&line, tp_str_of(console->activity));
    tp_str shown = tp_str_head(tp_buffer_str(&line), tp_console_width() - 1);
    while (shown.size < line.size && (line.data[shown.size] & 0xc0) == 0x80)
        shown.size--;
    emit(TP_STR(ERASE_LINE));
    emit(shown);
    console->progress_drawn = true;
}

static void *tick(void *argument)
{
    tp_console *console = argument;
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    pthread_mutex_lock(&console->lock);
    for (unsigned ticks = 0; !console->stopping; ticks++) {
        if (ticks >= QUIET_TICKS)
            draw_progress(console, ticks);
        next.tv_sec += (next.tv_nsec + TICK_NANOS) / 1000000000;
        next.tv_nsec = (next.tv_nsec + TICK_NANOS) % 1000000000;
        while (!console->stopping &&
               !pthread_cond_clockwait(&console->stop_requested, &console->lock, CLOCK_MONOTONIC, &next)) {
        }
    }
    erase_progress(console);
    pthread_mutex_unlock(&console->lock);
    return NULL;
}

void tp_console_start_progress(tp_console *console)
{
    console->stopping = false;
    console->ticking = is_capable_terminal() && pthread_create(&console->ticker, NULL, tick, console) == 0;
}

void tp_console_stop_progress(tp_console *console)
{
    if (!console->ticking)
        return;
    pthread_mutex_lock(&console->lock);
    console->stopping = true;
    pthread_cond_signal(&console->stop_requested);
    pthread_mutex_unlock(&console->lock);
    pthread_join(console->ticker, NULL);
    console->ticking = false;
}
