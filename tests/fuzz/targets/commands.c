// SPDX-License-Identifier: Apache-2.0
// commands.c - a command line, then lines for the shell.
#include <unistd.h>

#include "cli/symbolize.h"
#include "driver/job.h"
#include "shell/complete.h"
#include "shell/interpreter.h"
#include "support/elf_writer.h"
#include "support/program.h"

enum { MAX_LINES = 8 };

static void run_symbolizer(int (*front_end)(int, char **), const fuzz_program *program)
{
    test_elf elf = {0};
    unsigned text = test_elf_section(&elf, (test_section){".text", TEST_CODE, .address = 0x1000, .size = 0x40});
    test_elf_symbol(&elf, (test_symbol){"main", text, 0x1000, 0x20});
    test_elf_symbol(&elf, (test_symbol){"_Z1fi", text, 0x1020, 0x20});
    test_elf_save(&elf, "a.out");
    optind = 0;
    front_end((int)program->words.count, program->words.items);
}

static tp_error *complete(const tp_profile *profile, tp_str line)
{
    TP_CLEANUP(tp_completion_free) tp_completion completion = {0};
    TP_TRY(tp_complete(profile, line, &completion));
    fuzz_touch(tp_str_as_bytes(tp_completion_common(&completion)));
    return NULL;
}

static tp_error *run_shell(const tp_session *session, tp_str lines)
{
    TP_CLEANUP(tp_interpreter_free) tp_interpreter shell = tp_interpreter_start(session, &session->context);
    tp_str line;
    for (int i = 0; i < MAX_LINES && !shell.finished && tp_str_next_line(&lines, &line); i++) {
        TP_TRY(tp_error_keep_fatal(complete(&session->profile, line)));
        TP_TRY(tp_error_keep_fatal(tp_interpret(&shell, line)));
    }
    return NULL;
}

tp_error *fuzz_target(tp_bytes input)
{
    tp_str command_line, lines;
    tp_str_cut(tp_bytes_as_str(fuzz_first_part(&input)), "\n", &command_line, &lines);
    TP_TRY(fuzz_save_examples());
    TP_TRY(fuzz_save_parts(input));
    AUTO_FUZZ_PROGRAM program = {0};
    TP_TRY(fuzz_split(&program, command_line));
    tp_str first = tp_str_of(program.words.items[0]);
    if (tp_str_is(first, "symbolize") || tp_str_is(first, "addr2line")) {
        run_symbolizer(tp_str_is(first, "symbolize") ? tp_symbolize_main : tp_addr2line_main, &program);
        return NULL;
    }

    TP_TRY(fuzz_load(&program));
    const tp_session *session = &program.session;
    if (!program.line.command)
        return run_shell(session, lines);
    TP_CLEANUP(tp_delivery_free) tp_delivery delivery = {0};
    TP_AUTO_JOB job;
    tp_job_start(&job, session, &session->context, &session->settings, program.line.argument);
    return tp_deliver(&delivery, program.line.command, &job.request);
}
