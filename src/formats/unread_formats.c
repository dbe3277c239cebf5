// SPDX-License-Identifier: Apache-2.0
// unread_formats.c - names the formats of other profilers that are not read.
#include "formats/unread_formats.h"

#include "base/cursor.h"
#include "formats/lines.h"

enum { WINDOW = 4096 };

// Fields 1 and 2 with a length, as protocol buffers tag them.
enum { FIRST_MESSAGE = 0x0a, SECOND_MESSAGE = 0x12 };

// The first field of profile.proto holds numbers, and that of OTLP holds messages.
bool tp_is_otlp(tp_bytes input)
{
    tp_cursor message = tp_cursor_of(input, false);
    if (tp_cursor_uint(&message, 1) != FIRST_MESSAGE)
        return false;
    message = tp_cursor_take(&message, tp_cursor_varint(&message));
    uint64_t tag = tp_cursor_uint(&message, 1);
    tp_cursor_skip(&message, tp_cursor_varint(&message));
    if (message.failed || (tag != FIRST_MESSAGE && tag != SECOND_MESSAGE))
        return false;
    for (size_t i = 0; i < input.size && i < WINDOW; i++)
        if (input.data[i] < '\t') // text may start with line ends
            return true;
    return false;
}

static bool is_otlp_json(tp_str text)
{
    return tp_str_starts_with(text, "{") && tp_str_contains(text, "\"resourceProfiles\"");
}

// Only recent writers start with "# callgrind format". All name their events in a header of "KEY: VALUE" lines.
static bool is_callgrind(tp_str text)
{
    if (tp_str_starts_with(text, "# callgrind format"))
        return true;
    for (tp_lines lines = tp_lines_of(tp_str_as_bytes(text)); tp_lines_next(&lines);) {
        tp_str key, value;
        if (tp_str_starts_with(lines.line, "events: "))
            return true;
        if (lines.line.data[0] != '#' &&
            (!tp_str_cut(lines.line, ":", &key, &value) || !tp_consists_of(key, "abcdefghijklmnopqrstuvwxyz")))
            break;
    }
    return false;
}

// Python's marshal of a dictionary whose keys are tuples of three. The top bit of a type marks a shared object.
static bool is_pstats(tp_str text)
{
    return text.size > 3 && (text.data[0] & 0x7f) == '{' && tp_is_one_of((char)(text.data[1] & 0x7f), "()") &&
           text.data[2] == 3;
}

static bool is_xctrace(tp_str text)
{
    return tp_str_starts_with(text, "<") &&
           (tp_str_contains(text, "<trace-query-result") || tp_str_contains(text, "<trace-toc"));
}

static bool is_instruments_copy(tp_str text)
{
    return tp_str_contains(tp_str_head(text, tp_str_find_byte(text, '\n')), "\tSymbol Name");
}

static bool is_ghc_report(tp_str text)
{
    return tp_str_contains(tp_str_head(text, tp_str_find_byte(text, '\n')), "Time and Allocation Profiling Report");
}

static bool is_vtune_report(tp_str text)
{
    return tp_str_starts_with(text, "Function Stack,") || tp_str_contains(text, "\nFunction Stack,CPU Time");
}

#define OTLP \
    "an OpenTelemetry (OTLP) export", "send it to a backend such as Pyroscope, and download profile.proto from there"

// A format has a start or a test.
static const struct {
    const char *start;
    bool (*test)(tp_str text);
    tp_unread_format format;
} formats[] = {
    {.test = is_callgrind,
     .format = {"a profile in the format of callgrind or cachegrind",
                "it has no whole stacks, so open it with `kcachegrind` or `callgrind_annotate`"}},
    {.test = is_pstats,
     .format =
         {"a profile of Python's cProfile (pstats)",
          "it has no whole stacks, so open it with `python -m pstats`, or record with `py-spy record -f speedscope`"}},
    {.test = is_otlp_json, .format = {OTLP}},
    {.test = is_xctrace, .format = {"an export of Instruments (xctrace)", "fold it with `inferno-collapse-xctrace`"}},
    {.test = is_instruments_copy,
     .format = {"a call tree that was copied from Instruments",
                "fold it with `stackcollapse-instruments.pl`, or open it in speedscope"}},
    {.test = is_ghc_report, .format = {"a profiling report of GHC", "fold it with `inferno-collapse-ghcprof`"}},
    {.test = is_vtune_report, .format = {"a report of VTune", "fold it with `inferno-collapse-vtune`"}},
    {.start = "Level,Function Name,",
     .format = {"a call tree of Visual Studio's profiler", "fold it with `inferno-collapse-vsprof`"}},
    {.start = "Analysis of sampling ",
     .format = {"the output of macOS `sample`", "fold it with `inferno-collapse-sample`"}},
    {.start = "SIMPLEPERF",
     .format = {"a trace of simpleperf",
                "open it in Android Studio, or convert its perf.data with simpleperf's `pprof_proto_generator.py`"}},
    {.start = "Nettrace", .format = {"a .NET trace", "convert it with `dotnet-trace convert --format speedscope`"}},
};

const tp_unread_format *tp_unread_format_of(tp_bytes input)
{
    static const tp_unread_format otlp = {OTLP};
    tp_str text = tp_str_head(tp_bytes_as_str(input), WINDOW);
    tp_str_eat_bom(&text);
    text = tp_str_trim(text);
    for (size_t i = 0; i < TP_COUNT_OF(formats); i++)
        if (formats[i].start ? tp_str_starts_with(text, formats[i].start) : formats[i].test(text))
            return &formats[i].format;
    return tp_is_otlp(input) ? &otlp : NULL;
}
