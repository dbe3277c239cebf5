// SPDX-License-Identifier: Apache-2.0
// profile.c - takes a fuzzed profile through loading and reports.
#include "base/file.h"
#include "support/program.h"

// The lengths of the two lists have no common factor, so every pair occurs.
static const char *const loads[] = {
    "-top profile",
    "-http=:0 profile",
    "-top -tag_source profile second",
    "-http=:0 -normalize -diff_base=second profile",
    "-top http://server/pprof/profile",
    "-top -symbolize=force:demangle=full -base=second profile profile",
    "-top -strict profile",
    "-compare -diff_base=second profile profile",
};

static const char *const reports[] = {
    "-top",
    "-top -cum -lines -mean -format=json",
    "-tree -addresses -unit=auto -sample_index=0",
    "-peek=. -files -noinlines -format=csv",
    "-traces",
    "-traces -format=json -hide=a -prune_from=e",
    "-tags",
    "-tags -format=json -tagfocus=1:",
    "-raw",
    "-proto",
    "-topproto -tagroot=bytes,thread -tagleaf=comm",
    "-folded -own_code -show_from=[a-m]",
    "-dot -nodecount=4 -drop_negative",
    "-dot -call_tree -divide_by=0.001",
    "-callgrind",
    "-list=.",
    "-disasm=. -context=2",
    "-bundle",
    "-paths",
    "-paths -binaries -format=json -trim=false",
    "-weblist=. -format=json",
    "-summary",
    "-summary -format=json -tagroot=comm",
    "-timeline",
    "-timeline -format=json -time=0.001-",
    "-trend",
    "-trend -format=csv -per_second",
    "-explain -format=json",
    "-explain",
    "-memprof",
    "-flamegraph -format=svg",
    "/ui/api/flamegraph?q=a&inv=t",
    "/ui/api/timeline\n/ui/api/labels\n/ui/api/top?t=0-0.5",
};

// These take the place of a report after a load for -compare.
static const char *const comparisons[] = {
    "-compare -diff_base=second -fail_above=5%",
    "-compare -diff_base=second -format=json -per_second",
    "-compare -diff_base=second -format=markdown -cum -per=2:3",
};

tp_error *fuzz_profile(tp_bytes input)
{
    const char *load = loads[input.size % TP_COUNT_OF(loads)], *report = reports[input.size % TP_COUNT_OF(reports)];
    if (strstr(load, "-compare"))
        report = comparisons[input.size % TP_COUNT_OF(comparisons)];
    tp_bytes profile = fuzz_first_part(&input);
    TP_TRY(fuzz_save("profile", profile));
    if (strstr(load, "second"))
        TP_TRY(fuzz_save("second", profile));
    TP_TRY(fuzz_save_parts(input));

    AUTO_FUZZ_PROGRAM program = {0};
    TP_TRY(fuzz_split(&program, tp_str_of(load)));
    if (tp_file_is_regular("binary"))
        program.words.items[0] = "binary"; // in place of the first flag, which only tells what will follow
    TP_TRY(fuzz_load(&program));
    if (report[0] != '/')
        return fuzz_report(&program.session, report);
    fuzz_requests(&program.session, tp_str_of(report));
    return NULL;
}
