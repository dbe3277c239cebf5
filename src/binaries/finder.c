// SPDX-License-Identifier: Apache-2.0
// finder.c - tries each candidate for a file, and keeps the best with the reasons against the others.
#include "binaries/finder.h"

#include <inttypes.h>

#include "base/path.h"
#include "binaries/cache.h"
#include "binaries/kernel.h"
#include "binaries/proposals.h"

typedef struct {
    const tp_binary *binary;
    const char *path;
    tp_id_check id_check;
    tp_call_evidence calls;
    tp_layout layout;
    size_t attempt;
} candidate;

typedef struct {
    tp_binaries *cache;
    const tp_context *context;
    const tp_wanted_file *wanted;
    tp_arena *arena;
    TP_VEC(tp_attempt) attempts;
    candidate best;
    candidate debug; // the first debug file, which may yet find its program. It has no layout.
    bool done;
} finder;

static void free_candidate(candidate *c)
{
    tp_layout_free(&c->layout);
}

static void free_finder(finder *f)
{
    tp_vec_free(&f->attempts);
    free_candidate(&f->best);
}

static tp_error *refuse(tp_attempt *attempt, tp_miss miss, const char *detail)
{
    TP_TRY_ALLOC(detail);
    attempt->miss = miss;
    attempt->detail = detail;
    return NULL;
}

// A kernel that pprof has saved goes by the name of its file.
static bool may_be_kernel(const tp_wanted_file *wanted, const tp_object *object)
{
    if (wanted->kind == TP_MEMORY_KERNEL)
        return true;
    return object->type != TP_OBJECT_RELOCATABLE && !wanted->regions->has_bias &&
           !tp_region_is_whole_space(wanted->regions) &&
           (wanted->regions->start >> 63 || tp_str_contains(tp_path_base(tp_str_of(object->path)), "vmlinu"));
}

// The table of a kernel's file, or of its debug file if it is stripped.
static tp_error *kernel_symbols(const finder *f, const tp_binary *binary, const tp_symbols **out)
{
    TP_TRY(tp_object_symbols(f->context, binary->object, TP_SYMBOLS_EXACT, out));
    if (tp_symbols_are_complete(*out))
        return NULL;
    tp_debug_files files;
    TP_TRY(tp_binary_debug_files(binary, f->context, &files));
    return files.separate ? tp_object_symbols(f->context, files.separate, TP_SYMBOLS_EXACT, out) : NULL;
}

static tp_error *lay_out_kernel(const finder *f, const tp_symbols *symbols, candidate *c, tp_attempt *attempt)
{
    c->layout.object = c->binary->object;
    for (size_t i = 0; i < f->wanted->region_count; i++) {
        tp_proposal proposal = {.rule = TP_BIAS_BY_SYMBOL, .votes = 1};
        if (!tp_kernel_bias(&f->wanted->regions[i], f->wanted->path, symbols, c->layout.object, &proposal.bias))
            return refuse(attempt, TP_MISS_KERNEL_ANCHOR, "none of its symbols can lie at the mapping's start");
        if (c->binary->kallsyms && !f->cache->trust_binary &&
            tp_kallsyms_end_elsewhere(symbols, &f->wanted->regions[i], proposal.bias))
            return refuse(attempt, TP_MISS_KERNEL_ANCHOR,
                          "its _etext is not the mapping's end, so it is another kernel's");
        TP_TRY(tp_layout_add_region(&c->layout, &proposal));
    }
    return NULL;
}

static tp_error *lay_out(const finder *f, candidate *c, tp_attempt *attempt)
{
    const tp_wanted_file *wanted = f->wanted;
    if (may_be_kernel(wanted, c->binary->object)) {
        const tp_symbols *symbols;
        tp_symbol start;
        TP_TRY(kernel_symbols(f, c->binary, &symbols));
        if (wanted->kind == TP_MEMORY_KERNEL || tp_symbols_find_name(symbols, "_stext", &start))
            return lay_out_kernel(f, symbols, c, attempt);
    }
    bool certain = c->id_check == TP_ID_MATCHES || f->cache->trust_binary;
    return tp_layout_build(&c->layout, c->binary->object, wanted->regions, wanted->region_count, certain);
}

// Without a profile's addresses to go by: a region of code that has no proposal, if none has one.
static const tp_region *find_misfit(const tp_wanted_file *wanted, const tp_layout *layout)
{
    const tp_region *misfit = NULL;
    for (size_t i = 0, count; i < wanted->region_count; i++) {
        if (!wanted->regions[i].executable)
            continue;
        if (tp_layout_proposals(layout, i, &count))
            return NULL;
        misfit = misfit ? misfit : &wanted->regions[i];
    }
    return misfit;
}

static const char *describe_calls(tp_arena *arena, const tp_call_evidence *calls)
{
    if (calls->worst_tested >= calls->tested - calls->tested / 4)
        return tp_arena_printf(arena, "only %" PRIu32 " of %" PRIu32 " return addresses follow a call instruction",
                               calls->following, calls->tested);
    return tp_arena_printf(arena,
                           "only %" PRIu32 " of the %" PRIu32 " return addresses from %#" PRIx64 " to %#" PRIx64
                           " follow a call instruction",
                           calls->worst_following, calls->worst_tested, calls->worst_first, calls->worst_last);
}

// For a file that no build id vouches for.
static tp_error *examine(const finder *f, candidate *c, tp_attempt *attempt)
{
    const tp_wanted_file *wanted = f->wanted;
    const tp_region *misfit = find_misfit(wanted, &c->layout);
    if (wanted->evidence && !misfit) {
        tp_testimony testimony;
        TP_TRY(tp_evidence_examine(wanted->evidence, f->context, &c->layout, wanted->witnesses, wanted->witness_count,
                                   &testimony));
        c->calls = testimony.calls;
        if (testimony.unexplained != TP_NONE)
            misfit = &wanted->regions[wanted->witnesses[testimony.unexplained].in_layout];
    }
    if (f->cache->trust_binary || c->binary->number == wanted->settled_binary)
        return NULL;
    if (misfit)
        return refuse(attempt, tp_has_lost_offsets(c->binary->object) ? TP_MISS_OFFSETS_LOST : TP_MISS_LAYOUT,
                      tp_arena_printf(f->arena, "no segment accounts for %#" PRIx64 " bytes at offset %#" PRIx64,
                                      misfit->limit - misfit->start, misfit->offset));
    if (c->calls.verdict == TP_CALLS_DIFFER)
        return refuse(attempt, TP_MISS_CALL_SITES, describe_calls(f->arena, &c->calls));
    return NULL;
}

static tp_error *check_object(const finder *f, candidate *c, tp_attempt *attempt)
{
    const tp_object *object = c->binary->object;
    c->id_check = tp_check_build_id(f->wanted->build_id, object);
    if (c->id_check == TP_ID_DIFFERS || (c->id_check == TP_ID_LOST && !f->cache->trust_binary))
        return refuse(attempt, TP_MISS_BUILD_ID, tp_describe_other_id(f->arena, object->build_id, f->wanted->build_id));
    TP_TRY(lay_out(f, c, attempt));
    return attempt->miss || c->id_check == TP_ID_MATCHES ? NULL : examine(f, c, attempt);
}

// A kernel moves as a whole, so a list from another boot serves. Its modules move apart, and need the same boot's.
static tp_error *check_kallsyms(const finder *f, candidate *c, tp_attempt *attempt)
{
    const tp_wanted_file *wanted = f->wanted;
    const tp_symbols *symbols = c->binary->kallsyms;
    if (wanted->kind == TP_MEMORY_KERNEL)
        return lay_out_kernel(f, symbols, c, attempt);
    uint64_t slide = 0;
    bool placed =
        !wanted->kernel || (tp_kernel_bias(wanted->kernel, wanted->kernel_path, symbols, NULL, &slide) && !slide);
    for (size_t i = 0; placed && i < wanted->region_count; i++) {
        TP_TRY(tp_kallsyms_place_module(symbols, &wanted->regions[i], tp_module_name(wanted->path), &placed));
        TP_TRY(tp_layout_add_region(&c->layout, &(tp_proposal){.rule = TP_BIAS_ZERO, .votes = 1}));
    }
    return placed ? NULL : refuse(attempt, TP_MISS_KERNEL_ANCHOR, "it does not list the module at this address");
}

static bool lacks_code(const candidate *c)
{
    const tp_object *object = c->binary->object;
    return object && (object->debug_only || tp_has_lost_offsets(object));
}

static bool is_program_of(const candidate *program, const candidate *debug)
{
    const tp_object *code = program->binary->object, *symbols = debug->binary->object;
    if (!code || !lacks_code(debug) || lacks_code(program))
        return false;
    if (*symbols->build_id)
        return strcmp(code->build_id, symbols->build_id) == 0;
    return code->debug_link.name && code->debug_link.crc == tp_crc32(symbols->bytes);
}

static uint32_t doubts(const candidate *c)
{
    return c->calls.verdict == TP_CALLS_MATCH ? 0 : c->calls.tested - c->calls.following;
}

// The first acceptable file wins, unless it is a later one's debug file, or a later one has less against it.
static void rank(finder *f, candidate *c)
{
    candidate *best = &f->best;
    uint32_t settled = f->wanted->settled_binary;
    bool completes = best->binary && is_program_of(c, best);
    if (!best->binary || completes || c->binary->number == settled ||
        (best->binary->number != settled && c->calls.following > best->calls.following && doubts(c) < doubts(best))) {
        candidate loser = *best;
        *best = *c;
        *c = loser;
    }
    if (c->binary && !completes)
        f->attempts.items[c->attempt] = (tp_attempt){c->path, TP_MISS_AMBIGUOUS, "another file fits as well or better"};
    bool named = strcmp(best->path, f->wanted->chosen_file) == 0;
    f->done = settled ? best->binary->number == settled : !lacks_code(best) && (named || !doubts(best));
}

static tp_error *consider(finder *f, const tp_opened *opened)
{
    if (!opened->path || (opened->binary && opened->binary == f->best.binary))
        return NULL;
    tp_attempt attempt = {opened->path, TP_MISS_NONE, opened->problem};
    TP_CLEANUP(free_candidate) candidate c = {opened->binary, opened->path, .attempt = f->attempts.count};
    if (!c.binary)
        attempt.miss = opened->problem ? TP_MISS_UNREADABLE : TP_MISS_NOT_FOUND;
    else
        TP_TRY(c.binary->object ? check_object(f, &c, &attempt) : check_kallsyms(f, &c, &attempt));
    TP_TRY_ALLOC(tp_vec_push(&f->attempts, attempt));
    if (c.binary && !f->debug.binary && lacks_code(&c) && (!attempt.miss || attempt.miss == TP_MISS_OFFSETS_LOST))
        f->debug = (candidate){c.binary, c.path, .attempt = c.attempt};
    if (c.binary && !attempt.miss)
        rank(f, &c);
    return NULL;
}

static tp_error *try_path(finder *f, const char *path)
{
    tp_opened opened, other;
    TP_TRY(tp_cache_open(f->cache, f->context, path, &(tp_slice_choice){.build_id = f->wanted->build_id}, &opened));
    TP_TRY(consider(f, &opened));
    // Without an id, only the addresses tell which slice of a fat file ran.
    if (!opened.binary || opened.binary->object->format != TP_OBJECT_MACHO || *f->wanted->build_id ||
        (f->done && f->best.calls.verdict == TP_CALLS_MATCH))
        return NULL;
    TP_TRY(tp_cache_open(f->cache, f->context, path, &(tp_slice_choice){.arch = "arm64"}, &other));
    return other.binary && other.binary != opened.binary ? consider(f, &other) : NULL;
}

// A binary that was named for the whole profile is this file if it has its build id, or without one its name.
static tp_error *try_named(finder *f)
{
    const tp_wanted_file *wanted = f->wanted;
    if (!*wanted->named || *wanted->chosen_file)
        return NULL;
    tp_opened opened;
    TP_TRY(
        tp_cache_open(f->cache, f->context, wanted->named, &(tp_slice_choice){.build_id = wanted->build_id}, &opened));
    tp_id_check check = opened.binary ? tp_check_build_id(wanted->build_id, opened.binary->object) : TP_ID_DIFFERS;
    bool same_name = tp_str_equal(tp_path_base(tp_str_of(wanted->named)), tp_path_base(tp_str_of(wanted->path)));
    return check == TP_ID_MATCHES || (check == TP_ID_UNCHECKED && same_name) ? try_path(f, wanted->named) : NULL;
}

static tp_error *try_files(finder *f)
{
    TP_TRY(try_named(f));
    TP_AUTO_PATHS list = {0};
    TP_TRY(tp_list_candidates(f->cache, f->wanted, &list));
    for (size_t i = 0; i < tp_paths_count(&list) && !f->done; i++)
        TP_TRY(try_path(f, tp_paths_get(&list, i)));
    return NULL;
}

static tp_error *ask_servers(finder *f, tp_fetch_kind kind)
{
    tp_opened opened;
    TP_TRY(tp_cache_fetch(f->cache, f->context, kind, f->wanted->build_id, &opened));
    if (!opened.problem)
        return consider(f, &opened);
    // A server's failure says nothing about the file.
    TP_TRY_ALLOC(tp_vec_push(&f->attempts, (tp_attempt){opened.path, TP_MISS_NOT_FOUND, opened.problem}));
    return NULL;
}

static tp_error *try_servers(finder *f)
{
    if (f->best.binary && !lacks_code(&f->best))
        return NULL;
    TP_TRY(ask_servers(f, TP_FETCH_EXECUTABLE));
    return f->best.binary ? NULL : ask_servers(f, TP_FETCH_DEBUG_INFO);
}

static tp_error *try_own_vdso(finder *f)
{
    tp_bytes image = tp_own_vdso();
    if (f->best.binary || !image.size || !tp_build_id_is_hex(f->wanted->build_id))
        return NULL;
    tp_opened opened;
    TP_TRY(tp_cache_open_memory(f->cache, f->context, "this machine's [vdso]", image, &opened));
    return consider(f, &opened);
}

// Without a build id, the running kernel passes if its code ends at the very byte where the profile's does.
static tp_error *try_running_kernel(finder *f)
{
    static const char path[] = "/proc/kallsyms";
    const tp_wanted_file *wanted = f->wanted;
    if (!wanted->kernel)
        return NULL;
    bool same = false;
    tp_opened opened = {0};
    if (*wanted->kernel_build_id)
        TP_TRY(tp_is_running_kernel(f->context, wanted->kernel_build_id, &same));
    if (same || !*wanted->kernel_build_id)
        TP_TRY(tp_cache_open_kallsyms(f->cache, f->context, path, &opened));
    if (same || (opened.binary && tp_kallsyms_span_region(opened.binary->kallsyms, wanted->kernel)))
        return consider(f, &opened);
    TP_TRY_ALLOC(tp_vec_push(&f->attempts, (tp_attempt){path, TP_MISS_NOT_FOUND, "another kernel is running"}));
    return NULL;
}

static tp_error *try_kallsyms(finder *f)
{
    TP_AUTO_PATHS list = {0};
    TP_TRY(tp_list_kallsyms(f->cache, f->wanted, &list));
    for (size_t i = 0; i < tp_paths_count(&list) && !f->best.binary; i++) {
        tp_opened opened = {.path = tp_arena_string(f->arena, tp_str_of(tp_paths_get(&list, i)))};
        TP_TRY_ALLOC(opened.path);
        if (tp_file_is_regular(opened.path))
            TP_TRY(tp_cache_open_kallsyms(f->cache, f->context, tp_paths_get(&list, i), &opened));
        TP_TRY(consider(f, &opened));
    }
    return f->best.binary ? NULL : try_running_kernel(f);
}

static tp_error *search(finder *f)
{
    if (f->wanted->only)
        return consider(f, &(tp_opened){f->wanted->only->path, f->wanted->only});
    tp_memory_kind kind = f->wanted->kind;
    bool in_kernel = kind == TP_MEMORY_KERNEL || kind == TP_MEMORY_MODULE;
    if (in_kernel && !*f->wanted->chosen_file)
        TP_TRY(consider(f, &f->cache->kallsyms));
    if (!f->done)
        TP_TRY(try_files(f));
    if (kind == TP_MEMORY_VDSO)
        TP_TRY(try_own_vdso(f));
    TP_TRY(try_servers(f));
    if (in_kernel && !f->best.binary && *f->wanted->chosen_file)
        TP_TRY(consider(f, &f->cache->kallsyms));
    return in_kernel ? try_kallsyms(f) : NULL;
}

// A file of another build tells more than one that cannot be read, and that more than a reason why there is none.
static tp_attempt find_failure(const finder *f)
{
    bool is_vdso = f->wanted->kind == TP_MEMORY_VDSO;
    tp_attempt failure = {.miss = is_vdso ? TP_MISS_NO_VDSO : TP_MISS_NOT_FOUND};
    for (size_t i = 0; i < f->attempts.count && !is_vdso; i++) {
        tp_attempt attempt = f->attempts.items[i];
        if (attempt.miss != TP_MISS_NOT_FOUND && attempt.miss != TP_MISS_UNREADABLE)
            return attempt;
        if (attempt.detail && (!failure.path || (attempt.miss == TP_MISS_UNREADABLE && failure.miss != attempt.miss)))
            failure = attempt;
    }
    return failure;
}

tp_error *tp_find_file(tp_binaries *binaries, const tp_context *context, const tp_wanted_file *wanted, tp_arena *arena,
                       tp_finding *finding, tp_layout *layout)
{
    TP_CLEANUP(free_finder) finder f = {.cache = binaries, .context = context, .wanted = wanted, .arena = arena};
    TP_TRY(search(&f));
    bool has_debug_file = f.best.binary && f.debug.binary && is_program_of(&f.best, &f.debug);
    if (has_debug_file)
        f.attempts.items[f.debug.attempt] = (tp_attempt){f.debug.path, TP_MISS_NONE, "taken as the debug file"};
    const tp_attempt *attempts = tp_arena_copy(arena, f.attempts.items, f.attempts.count, sizeof *attempts);
    TP_TRY_ALLOC(attempts);
    *finding = (tp_finding){wanted->kind, f.best.binary, f.best.path,     f.best.id_check,
                            f.best.calls, attempts,      f.attempts.count};
    if (!f.best.binary) {
        finding->failure = find_failure(&f);
        return NULL;
    }
    TP_TRY(tp_cache_note_use(f.best.binary, wanted->path, has_debug_file ? f.debug.binary->object : NULL));
    *layout = f.best.layout;
    f.best.layout = (tp_layout){0};
    return NULL;
}
