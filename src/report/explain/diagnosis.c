// SPDX-License-Identifier: Apache-2.0
// diagnosis.c - the causes of missing names, and their remedies.
#include "report/explain/diagnosis.h"

#include "base/escape.h"
#include "base/path.h"
#include "symbolize/resolver.h"

tp_unnamed_cause tp_find_unnamed_cause(tp_binaries *binaries, const tp_profile *profile, const tp_location *location,
                                       tp_miss miss)
{
    tp_unnamed_cause cause = {.miss = miss,
                              .path = tp_recorded_path(profile, location),
                              .build_id = "",
                              .binary = tp_binaries_get(binaries, location->placement.binary)};
    if (miss == TP_MISS_ANONYMOUS && location->mapping != TP_NONE) {
        tp_str shown = tp_profile_string(profile, profile->mappings.items[location->mapping].file);
        cause.jit_map = tp_is_jit_map(shown) ? tp_path_base(shown).data : NULL;
    }
    if (location->origin.region != TP_NONE) {
        const tp_region *region = &profile->regions.items[location->origin.region];
        cause.build_id = tp_profile_string(profile, region->build_id).data;
        cause.module = tp_binaries_module(binaries, region->module);
    }
    return cause;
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

static bool is_kernel_code(const tp_unnamed_cause *cause)
{
    return cause->module && (cause->module->kind == TP_MEMORY_KERNEL || cause->module->kind == TP_MEMORY_KERNEL_MODULE);
}

void tp_put_cause(tp_buffer *out, const tp_context *context, const tp_unnamed_cause *cause)
{
    if (cause->miss == TP_MISS_NO_SYMBOL) {
        put_lack_of_symbols(out, context, cause->binary);
        return;
    }
    if (cause->jit_map) {
        tp_printf(out,
                  "it is generated code, and there is no %s with entries beside the profile, on the binary search path "
                  "or in /tmp",
                  cause->jit_map);
        return;
    }
    bool lacks_kernel = cause->miss == TP_MISS_NOT_FOUND && is_kernel_code(cause);
    tp_puts(out, lacks_kernel ? "neither its file nor its kernel's kallsyms was found" : tp_miss_text(cause->miss));
    const tp_attempt *failure = cause->module ? &cause->module->failure : NULL;
    if (failure && failure->miss == cause->miss && failure->path && failure->detail)
        tp_printf(out, " (%s: %s)", failure->path, failure->detail);
    if (cause->miss == TP_MISS_NOT_FOUND && *cause->build_id)
        tp_printf(out, " (build id %s)", cause->build_id);
}

static void put_remedy_for_symbols(tp_buffer *out, const tp_context *context, const tp_unnamed_cause *cause)
{
    shortfall lack;
    tp_buffer_fail(out, find_shortfall(context, cause->binary, &lack));
    tp_str path = tp_str_of(cause->binary ? cause->binary->path : "");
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

void tp_put_remedy(tp_buffer *out, const tp_context *context, const tp_unnamed_cause *cause)
{
    static const char *const remedies[TP_MISS_COUNT] = {
        [TP_MISS_NOT_LOOKED_UP] = "use -symbolize=force",
        [TP_MISS_BUNDLED] = "make the bundle where the file and its symbols are, or name the program before the bundle",
        [TP_MISS_UNMAPPED] = "such addresses come from broken stacks; build with -fno-omit-frame-pointer",
        [TP_MISS_ANONYMOUS] = "for generated code, record with perf and have the runtime write perf-PID.map",
        [TP_MISS_NO_PATH] = "unless it is a library, name the program before the profile: trueprof PROGRAM PROFILE",
        [TP_MISS_NOT_FOUND] = "put the file beside the profile, or in a folder of PPROF_BINARY_PATH",
        [TP_MISS_NO_VDSO] = "record with perf, and bring its ~/.debug along (perf archive)",
        [TP_MISS_UNREADABLE] = "copy the file again, and check its permissions",
        [TP_MISS_BUILD_ID] = "put the build that ran in a folder of PPROF_BINARY_PATH, or set DEBUGINFOD_URLS",
        [TP_MISS_SEGMENTS] = "use the build that ran; -trust_binary takes this one anyway",
        [TP_MISS_CODE] = "use the build that ran; -trust_binary takes this one anyway",
        [TP_MISS_REPLACED] = "use the build that ran; -trust_binary takes this one anyway",
        [TP_MISS_OUTSIDE] = "check that this is the program that ran; a PIE needs a profile with a memory map",
        [TP_MISS_AMBIGUOUS] = "record all mappings of the file, or link with -z separate-code",
        [TP_MISS_OFFSETS_LOST] = "put the stripped binary, or the archive that holds it, beside the profile",
    };
    if (cause->miss == TP_MISS_NO_SYMBOL)
        put_remedy_for_symbols(out, context, cause);
    else if (cause->jit_map)
        tp_puts(out, "have the runtime write that file (node --perf-basic-prof, python -X perf), and bring it along");
    else if (cause->miss == TP_MISS_KERNEL_ANCHOR || (cause->miss == TP_MISS_NOT_FOUND && is_kernel_code(cause)))
        tp_puts(out, "on the profiled machine run `sudo cat /proc/kallsyms > kallsyms`, and use -kallsyms=kallsyms");
    else
        tp_puts(out, remedies[cause->miss]);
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

// A file that holds none of many leaves is at fault, whatever its headers say.
bool tp_is_unusable(const tp_file_coverage *file, const tp_unnamed_cause *cause)
{
    return tp_miss_is_of_file(cause->miss) || is_cut_short(cause->binary) ||
           (cause->miss == TP_MISS_OUTSIDE && !file->binary && file->leaf_share > 0.5);
}
