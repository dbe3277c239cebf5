// SPDX-License-Identifier: Apache-2.0
// diagnosis.c - the causes of missing names, their remedies, and the warnings that give them.
#include "symbolize/diagnosis.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/sort.h"
#include "symbolize/coverage.h"
#include "symbolize/resolver.h"
#include "symbolize/symbolize.h"

enum { MOST_WARNINGS = 50 };

tp_error *tp_complaint_of(tp_binaries *binaries, tp_translator *translator, const tp_profile *profile,
                          const tp_location *location, tp_miss miss, tp_complaint *out)
{
    *out = (tp_complaint){miss, tp_recorded_path(profile, location), "", NULL,
                          tp_binaries_get(binaries, location->placement.binary)};
    if (miss == TP_MISS_ANONYMOUS && location->mapping != TP_NONE) {
        tp_str shown = tp_profile_string(profile, profile->mappings.items[location->mapping].file);
        out->jit_map = tp_is_jit_map(shown) ? tp_path_base(shown).data : NULL;
    }
    uint32_t region = location->origin.region;
    if (region == TP_NONE)
        return NULL;
    out->build_id = tp_profile_string(profile, profile->regions.items[region].build_id).data;
    return tp_translator_finding(translator, region, &out->finding);
}

// What a binary that was found lacks.
typedef struct {
    enum { LACKS_NOTHING, LACKS_ITS_END, LACKS_SYMBOLS, LACKS_COMPANION, LACKS_SOUND_DWARF } kind;
    const char *detail;        // of the last two
    const tp_attempt *refused; // a debug file that is of another build or cannot be had, or NULL
} shortfall;

static bool is_cut_short(const tp_binary *binary)
{
    return binary && binary->object && binary->object->cut_short;
}

static tp_error *find_shortfall(const tp_context *context, const tp_binary *binary, shortfall *out)
{
    *out = (shortfall){LACKS_NOTHING};
    if (!binary || !binary->object)
        return NULL;
    tp_resolver *resolver;
    TP_TRY(tp_binary_resolver(binary, context, &resolver));
    tp_dwarf *dwarf = tp_resolver_dwarf(resolver);
    if (dwarf) {
        tp_dwarf_problems problems = tp_dwarf_problems_of(dwarf);
        if (problems.first_missing)
            *out = (shortfall){LACKS_COMPANION, problems.first_missing};
        else if (problems.first_damage)
            *out = (shortfall){LACKS_SOUND_DWARF, problems.first_damage};
        return NULL;
    }
    tp_debug_search search;
    const tp_symbols *symbols;
    TP_TRY(tp_binary_debug_search(binary, context, &search));
    TP_TRY(tp_object_symbols(context, binary->object, TP_SYMBOLS_EXACT, &symbols));
    if (!search.files.separate && !tp_symbols_are_complete(symbols))
        out->kind = is_cut_short(binary) ? LACKS_ITS_END : LACKS_SYMBOLS;
    for (size_t i = 0; i < search.attempt_count && !out->refused; i++)
        if (search.attempts[i].miss != TP_MISS_NO_SYMBOL && search.attempts[i].detail)
            out->refused = &search.attempts[i];
    return NULL;
}

static void put_lack_of_symbols(tp_buffer *out, const tp_context *context, const tp_binary *binary)
{
    shortfall lack;
    tp_buffer_fail(out, find_shortfall(context, binary, &lack));
    if (lack.kind == LACKS_COMPANION)
        tp_printf(out, "%s, which has part of its debug information, was not found", lack.detail);
    else if (lack.kind == LACKS_SOUND_DWARF)
        tp_printf(out, "its debug information is damaged (%s)", lack.detail);
    else if (lack.kind == LACKS_ITS_END)
        tp_puts(out, "the file is cut short");
    else if (lack.kind == LACKS_SYMBOLS && lack.refused)
        tp_printf(out, "it is stripped, and %s %s (%s)", lack.refused->path,
                  lack.refused->miss == TP_MISS_BUILD_ID ? "is of another build" : "cannot be read",
                  lack.refused->detail);
    else if (lack.kind == LACKS_SYMBOLS)
        tp_puts(out, "it is stripped, and no debug file was found");
    else
        tp_puts(out, tp_miss_text(TP_MISS_NO_SYMBOL));
}

static bool is_kernel_code(const tp_complaint *complaint)
{
    return complaint->finding &&
           (complaint->finding->kind == TP_MEMORY_KERNEL || complaint->finding->kind == TP_MEMORY_MODULE);
}

void tp_put_cause(tp_buffer *out, const tp_context *context, const tp_complaint *complaint)
{
    if (complaint->miss == TP_MISS_NO_SYMBOL) {
        put_lack_of_symbols(out, context, complaint->binary);
        return;
    }
    if (complaint->jit_map) {
        tp_printf(out,
                  "it is generated code, and there is no %s with entries beside the profile, on the binary search path "
                  "or in /tmp",
                  complaint->jit_map);
        return;
    }
    bool lacks_kernel = complaint->miss == TP_MISS_NOT_FOUND && is_kernel_code(complaint);
    tp_puts(out, lacks_kernel ? "neither its file nor its kernel's kallsyms was found" : tp_miss_text(complaint->miss));
    const tp_attempt *failure = complaint->finding ? &complaint->finding->failure : NULL;
    if (failure && failure->miss == complaint->miss && failure->path && failure->detail)
        tp_printf(out, " (%s: %s)", failure->path, failure->detail);
    if (complaint->miss == TP_MISS_NOT_FOUND && *complaint->build_id)
        tp_printf(out, " (build id %s)", complaint->build_id);
}

static void put_remedy_for_symbols(tp_buffer *out, const tp_context *context, const tp_complaint *complaint)
{
    shortfall lack;
    tp_buffer_fail(out, find_shortfall(context, complaint->binary, &lack));
    tp_str path = tp_str_of(complaint->binary ? complaint->binary->path : "");
    bool is_packaged = tp_str_starts_with(path, "/lib") || tp_str_starts_with(path, "/bin/") ||
                       (tp_str_starts_with(path, "/usr/") && !tp_str_starts_with(path, "/usr/local/"));
    if (lack.kind == LACKS_COMPANION) {
        tp_puts(out, "put that file beside the binary, or in a folder of PPROF_BINARY_PATH");
    } else if (lack.kind == LACKS_SOUND_DWARF || lack.kind == LACKS_ITS_END) {
        tp_puts(out, "copy or build the file again");
    } else if (lack.kind == LACKS_SYMBOLS && is_packaged) {
        tp_puts(out, "set DEBUGINFOD_URLS, or install its debug package: apt install $(find-dbgsym-packages ");
        tp_put_shell_word(out, path);
        tp_puts(out, ")");
    } else if (lack.kind == LACKS_SYMBOLS) {
        tp_puts(out, "put its debug file beside it, use a copy that is not stripped, or set DEBUGINFOD_URLS");
    } else {
        tp_puts(out, "give that code a symbol with a size (.type and .size in assembly), or build it with -g");
    }
}

void tp_put_remedy(tp_buffer *out, const tp_context *context, const tp_complaint *complaint)
{
    static const char *const remedies[TP_MISS_COUNT] = {
        [TP_MISS_NOT_LOOKED_UP] = "use -symbolize=force",
        [TP_MISS_UNMAPPED] = "such addresses come from broken stacks; build with -fno-omit-frame-pointer",
        [TP_MISS_ANONYMOUS] = "for generated code, record with perf and have the runtime write perf-PID.map",
        [TP_MISS_NO_PATH] = "unless it is a library, name the program before the profile: trueprof PROGRAM PROFILE",
        [TP_MISS_NOT_FOUND] = "put the file beside the profile, or in a folder of PPROF_BINARY_PATH",
        [TP_MISS_NO_VDSO] = "record with perf, and bring its ~/.debug along (perf archive)",
        [TP_MISS_UNREADABLE] = "copy the file again, and check its permissions",
        [TP_MISS_BUILD_ID] = "put the build that ran in a folder of PPROF_BINARY_PATH, or set DEBUGINFOD_URLS",
        [TP_MISS_LAYOUT] = "use the build that ran; -trust_binary takes this one anyway",
        [TP_MISS_CALL_SITES] = "use the build that ran; -trust_binary takes this one anyway",
        [TP_MISS_OUTSIDE] = "check that this is the program that ran; a PIE needs a profile with a memory map",
        [TP_MISS_AMBIGUOUS] = "record all mappings of the file, or link with -z separate-code",
        [TP_MISS_OFFSETS_LOST] = "put the stripped binary beside its debug file",
    };
    if (complaint->miss == TP_MISS_NO_SYMBOL)
        put_remedy_for_symbols(out, context, complaint);
    else if (complaint->jit_map)
        tp_puts(out, "have the runtime write that file (node --perf-basic-prof, python -X perf), and bring it along");
    else if (complaint->miss == TP_MISS_KERNEL_ANCHOR ||
             (complaint->miss == TP_MISS_NOT_FOUND && is_kernel_code(complaint)))
        tp_puts(out, "on the profiled machine run `sudo cat /proc/kallsyms > kallsyms`, and use -kallsyms=kallsyms");
    else
        tp_puts(out, remedies[complaint->miss]);
}

void tp_put_share_of_samples(tp_buffer *out, double share)
{
    unsigned tenths = (unsigned)(share * 1000 + 0.5);
    if (share > 0 && !tenths)
        tp_puts(out, "<0.1%");
    else if (tenths % 10)
        tp_printf(out, "%u.%u%%", tenths / 10, tenths % 10);
    else
        tp_printf(out, "%u%%", tenths / 10);
}

// The file as a whole is at fault, and not some addresses. One that holds none of many leaves is, whatever its headers
// say.
static bool is_unusable(const tp_file_coverage *file, const tp_complaint *complaint)
{
    return tp_miss_is_of_file(complaint->miss) || is_cut_short(complaint->binary) ||
           (complaint->miss == TP_MISS_OUTSIDE && !file->binary && file->leaf_share > 0.5);
}

// Leaves carry the cost. One unnamed caller, such as libc's start-up code, can be in every sample and hide none of it.
static void put_extent(tp_buffer *out, const tp_file_coverage *file)
{
    if (file->leaf_share == 0) {
        tp_puts(out, "no names for some callers, which have no cost of their own");
        return;
    }
    tp_puts(out, "no names for the leaves of ");
    tp_put_share_of_samples(out, file->leaf_share);
    tp_puts(out, file->unnamed_share > file->leaf_share ? " of samples, nor for some callers" : " of samples");
}

static tp_error *warn_of_file(const tp_context *context, const tp_file_coverage *file, const tp_complaint *complaint)
{
    TP_AUTO_BUFFER message = {0};
    tp_printf(&message, "%s: ", complaint->path);
    put_extent(&message, file);
    tp_puts(&message, ": ");
    tp_put_cause(&message, context, complaint);
    if (is_unusable(file, complaint)) {
        tp_puts(&message, "; ");
        tp_put_remedy(&message, context, complaint);
    }
    const char *text = tp_buffer_cstring(&message);
    TP_TRY(tp_buffer_finish(&message));
    if (file->is_main && is_unusable(file, complaint))
        return tp_warn_or_fail(context, "%s", text);
    tp_warn(context, "%s", text);
    return NULL;
}

static int compare_importance(const void *left, const void *right, void *shared)
{
    const tp_file_coverage *files = shared, *a = &files[*(const uint32_t *)left], *b = &files[*(const uint32_t *)right];
    int order = TP_COMPARE(b->is_main, a->is_main);
    order = order ? order : TP_COMPARE(b->leaf_share, a->leaf_share);
    order = order ? order : TP_COMPARE(b->unnamed_share, a->unnamed_share);
    return order ? order : TP_COMPARE(a, b);
}

// The files to warn of. If they are too many, those that matter most come first.
static tp_error *list_lacking_files(const tp_coverage *coverage, tp_u32_vec *out)
{
    for (uint32_t i = 0; i < coverage->files.count; i++) {
        const tp_file_coverage *file = &coverage->files.items[i];
        // Stacks that were walked by frame pointers often end in a stray word.
        if (file->is_sampled && (tp_main_miss(file) != TP_MISS_UNMAPPED || file->has_unnamed_leaf))
            TP_TRY_ALLOC(tp_vec_push(out, i));
    }
    if (out->count > MOST_WARNINGS)
        tp_sort(out->items, out->count, sizeof *out->items, compare_importance, coverage->files.items);
    return NULL;
}

tp_error *tp_warn_of_unnamed(tp_binaries *binaries, const tp_context *context, const tp_profile *profile,
                             uint32_t column)
{
    TP_AUTO_COVERAGE coverage = {0};
    TP_TRY(tp_measure_coverage(profile, column, true, &coverage));
    TP_AUTO_TRANSLATOR *translator = NULL;
    TP_AUTO_FREE tp_u32_vec lacking = {0};
    TP_TRY(list_lacking_files(&coverage, &lacking));
    for (size_t i = 0; i < TP_MIN(lacking.count, MOST_WARNINGS); i++) {
        const tp_file_coverage *file = &coverage.files.items[lacking.items[i]];
        tp_miss miss = tp_main_miss(file);
        if (!translator)
            TP_TRY(tp_translator_for_profile(binaries, context, NULL, profile, &translator));
        tp_complaint complaint;
        TP_TRY(tp_complaint_of(binaries, translator, profile, &profile->locations.items[file->location], miss,
                               &complaint));
        TP_TRY(warn_of_file(context, file, &complaint));
    }
    if (lacking.count > MOST_WARNINGS)
        tp_warn(context, "Names are missing from %zu more; -explain lists every file", lacking.count - MOST_WARNINGS);
    return NULL;
}
