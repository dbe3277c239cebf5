// SPDX-License-Identifier: Apache-2.0
// web.c - a command line, then requests to the web UI. The parts are pprof's settings.json and request headers.
#include <sys/stat.h>

#include "support/program.h"
#include "web/address.h"

// Three lines: Sec-Fetch-Site, Origin and Host. An empty one is absent.
static tp_error *judge_headers(tp_str lines, tp_arena *arena)
{
    const char *headers[3] = {0};
    tp_str line;
    for (size_t i = 0; i < TP_COUNT_OF(headers) && tp_str_next_line(&lines, &line); i++)
        if (line.size)
            TP_TRY_ALLOC(headers[i] = tp_arena_string(arena, line));
    tp_is_cross_origin(headers[0], headers[1], headers[2]);
    if (headers[2])
        tp_host_is_local(&(tp_listener){.host = "localhost", .is_loopback = true}, headers[2]);
    return NULL;
}

tp_error *fuzz_target(tp_bytes input)
{
    tp_str command_line, requests;
    tp_str_cut(tp_bytes_as_str(fuzz_first_part(&input)), "\n", &command_line, &requests);
    AUTO_FUZZ_PROGRAM program = {0};
    for (fuzz_part part; fuzz_next_part(&input, &part);) {
        if (strcmp(part.name, "headers") == 0)
            TP_TRY(judge_headers(tp_bytes_as_str(part.bytes), &program.arena));
        else if (mkdir("pprof", 0700) == 0)
            TP_TRY(fuzz_save("pprof/settings.json", part.bytes));
    }
    TP_TRY(fuzz_save_examples());
    TP_TRY_ALLOC(tp_vec_push(&program.words, "-http=:0"));
    TP_TRY(fuzz_split(&program, command_line));
    TP_TRY(fuzz_load(&program));
    fuzz_requests(&program.session, requests);
    return NULL;
}
