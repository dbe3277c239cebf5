// SPDX-License-Identifier: Apache-2.0
// finder.c - tries each candidate for a file, and keeps the best with the reasons against the others.
#include "binaries/finder.h"

#include <inttypes.h>

#include "base/path.h"
#include "binaries/archive.h"
#include "binaries/cache.h"
#include "binaries/kernel.h"

typedef struct {
    const tp_binary *binary;
    const char *path;
    tp_id_check id_check;
    bool is_from_process;
    tp_code_evidence evidence;
    tp_biases biases;
    size_t attempt;
} candidate;

typedef struct {
    tp_binaries *cache;
    const tp_context *context;
    const tp_wanted_file *wanted;
    tp_arena arena;
    TP_VEC(tp_attempt) attempts;
    candidate best;
    candidate debug; // the first debug file, which may yet find its program. It has no biases.
    bool done;
} finder;

static void free_candidate(candidate *c)
{
    tp_biases_free(&c->biases);
}

static void free_finder(finder *f)
{
    tp_arena_release(&f->arena);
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

static tp_error *place_kernel(const finder *f, const tp_symbols *symbols, candidate *c, tp_attempt *attempt)
{
    c->biases.object = c->binary->object;
    for (size_t i = 0; i < f->wanted->region_count; i++) {
        tp_proposal proposal = {.rule = TP_BIAS_BY_SYMBOL, .votes = 1};
        if (!tp_kernel_bias(&f->wanted->regions[i], f->wanted->path, symbols, c->biases.object, &proposal.bias))
            return refuse(attempt, TP_MISS_KERNEL_ANCHOR, "none of its symbols can lie at the mapping's start");
        if (c->binary->kallsyms && !f->cache->trust_binary &&
            tp_kallsyms_end_elsewhere(symbols, &f->wanted->regions[i], proposal.bias))
            return refuse(attempt, TP_MISS_KERNEL_ANCHOR,
                          "its _etext is not the mapping's end, so it is another kernel's");
        TP_TRY(tp_biases_add_region(&c->biases, &proposal));
    }
    return NULL;
}

static tp_error *place_object(const finder *f, candidate *c, tp_attempt *attempt)
{
    const tp_wanted_file *wanted = f->wanted;
    if (may_be_kernel(wanted, c->binary->object)) {
        const tp_symbols *symbols;
        tp_symbol start;
        TP_TRY(kernel_symbols(f, c->binary, &symbols));
        if (wanted->kind == TP_MEMORY_KERNEL || tp_symbols_find_name(symbols, "_stext", &start))
            return place_kernel(f, symbols, c, attempt);
    }
    tp_bias_options options = {
        .is_certain = c->id_check == TP_ID_MATCHES || c->is_from_process || f->cache->trust_binary,
        .ignore_offsets = tp_is_archive_path(tp_str_of(wanted->path)), // the archive itself was not found
    };
    return tp_biases_build(&c->biases, c->binary->object, wanted->regions, wanted->region_count, options);
}

// Without a profile's addresses to go by: a region of code that has no proposal, if none has one.
static const tp_region *find_misfit(const tp_wanted_file *wanted, const tp_biases *biases)
{
    const tp_region *misfit = NULL;
    for (size_t i = 0, count; i < wanted->region_count; i++) {
        if (!wanted->regions[i].executable)
            continue;
        if (tp_biases_proposals(biases, i, &count))
            return NULL;
        misfit = misfit ? misfit : &wanted->regions[i];
    }
    return misfit;
}

// A loader maps a segment whole. If a map shows only its start, the file may be a larger build.
// But a program may also have put other memory over the rest, as is done for huge pages.
static bool maps_too_little(const tp_wanted_file *wanted, const tp_biases *biases)
{
    for (size_t i = 0, count; i < wanted->region_count; i++) {
        const tp_region *region = &wanted->regions[i];
        const tp_proposal *proposal = tp_biases_proposals(biases, i, &count);
        if (!region->executable || count != 1 || proposal->rule != TP_BIAS_BY_OFFSET || !proposal->segment->executable)
            continue;
        uint64_t start = proposal->segment->address + proposal->bias, end = start + proposal->segment->file_size;
        bool is_continued = i + 1 < wanted->region_count && region[1].start < end;
        for (size_t j = 0; j < wanted->tested_count; j++)
            is_continued |= wanted->tested[j].is_anonymous;
        if (region->start <= start && region->limit < end && !is_continued)
            return true;
    }
    return false;
}

static tp_error *refuse_code(finder *f, const candidate *c, tp_attempt *attempt)
{
    TP_AUTO_BUFFER text = {0};
    tp_put_code_evidence(&text, &c->evidence);
    TP_TRY(tp_buffer_finish(&text));
    return refuse(attempt, TP_MISS_CODE, tp_arena_string(&f->arena, tp_buffer_str(&text)));
}

// For a file that no build id vouches for. Under -trust_binary the evidence is only recorded.
static tp_error *examine(finder *f, candidate *c, tp_file_history history, tp_attempt *attempt)
{
    const tp_wanted_file *wanted = f->wanted;
    const tp_region *misfit = find_misfit(wanted, &c->biases);
    if (wanted->stacks && !misfit) {
        uint32_t unexplained;
        TP_TRY(tp_test_code(wanted->stacks, f->context, &c->biases, wanted->tested, wanted->tested_count, &unexplained,
                            &c->evidence));
        if (unexplained != TP_NONE)
            misfit = &wanted->regions[wanted->tested[unexplained].in_biases];
    }
    if (f->cache->trust_binary)
        return NULL;
    if (misfit)
        return refuse(attempt, tp_has_lost_offsets(c->binary->object) ? TP_MISS_OFFSETS_LOST : TP_MISS_SEGMENTS,
                      tp_arena_printf(&f->arena, "no segment accounts for %#" PRIx64 " bytes at offset %#" PRIx64,
                                      misfit->limit - misfit->start, misfit->offset));
    if (tp_code_differs(&c->evidence))
        return refuse_code(f, c, attempt);
    bool has_id = c->id_check == TP_ID_MATCHES;
    bool needs_clearing = has_id ? history.doubts_build_id : history.level != TP_SUSPICION_NONE;
    if (needs_clearing && !tp_code_clears(&c->evidence, history.level == TP_SUSPICION_SLIGHT || has_id))
        return refuse(
            attempt, TP_MISS_REPLACED,
            tp_arena_printf(&f->arena, "%s, and too few addresses show that its code is the same", history.reason));
    // A converter may leave out some mappings. A recorder's own map has inodes, or addresses of known kinds.
    bool has_whole_map = wanted->regions->file.inode || c->evidence.instructions.tested;
    if (wanted->stacks && has_whole_map && !has_id && !c->biases.lacks_offsets && maps_too_little(wanted, &c->biases) &&
        !tp_code_clears(&c->evidence, true))
        return refuse(attempt, TP_MISS_SEGMENTS, "its code segment is longer than the mapping");
    return NULL;
}

// Whether the user pointed at the file, on the command line or by putting it on the search path.
static bool is_users_choice(const finder *f, const char *path)
{
    for (const char *const *folder = f->cache->search_path; *folder; folder++) {
        tp_str rest = tp_str_of(path);
        if (tp_str_eat(&rest, *folder) && (tp_str_starts_with(rest, "/") || tp_str_ends_with(tp_str_of(*folder), "/")))
            return true;
    }
    return strcmp(path, f->wanted->chosen_file) == 0 || strcmp(path, f->wanted->named) == 0;
}

static tp_error *check_object(finder *f, candidate *c, tp_attempt *attempt)
{
    const tp_wanted_file *wanted = f->wanted;
    const tp_object *object = c->binary->object;
    c->id_check = tp_check_build_id(wanted->build_id, object);
    // This beats a build id, which perf may have read from the file that has the path outside the container.
    c->is_from_process = strcmp(c->path, wanted->path_in_process) == 0 && wanted->regions->file.inode &&
                         wanted->regions->file.inode == object->identity.inode;
    if (!c->is_from_process && (c->id_check == TP_ID_DIFFERS || (c->id_check == TP_ID_LOST && !f->cache->trust_binary)))
        return refuse(attempt, TP_MISS_BUILD_ID, tp_describe_other_id(&f->arena, object->build_id, wanted->build_id));
    TP_TRY(place_object(f, c, attempt));
    if (attempt->miss || c->is_from_process)
        return NULL;
    tp_file_history history = {0};
    bool is_named = is_users_choice(f, c->path);
    if (wanted->history)
        TP_TRY(tp_history_of_file(wanted->history, wanted->regions, wanted->path, object, is_named, &history));
    return c->id_check == TP_ID_MATCHES && !history.doubts_build_id ? NULL : examine(f, c, history, attempt);
}

// A kernel moves as a whole, so a list from another boot serves. Its modules move apart, and need the same boot's.
static tp_error *check_kallsyms(const finder *f, candidate *c, tp_attempt *attempt)
{
    const tp_wanted_file *wanted = f->wanted;
    const tp_symbols *symbols = c->binary->kallsyms;
    if (wanted->kind == TP_MEMORY_KERNEL)
        return place_kernel(f, symbols, c, attempt);
    uint64_t slide = 0;
    bool placed =
        !wanted->kernel || (tp_kernel_bias(wanted->kernel, wanted->kernel_path, symbols, NULL, &slide) && !slide);
    for (size_t i = 0; placed && i < wanted->region_count; i++) {
        TP_TRY(tp_kallsyms_place_module(symbols, &wanted->regions[i], tp_module_name(wanted->path), &placed));
        TP_TRY(tp_biases_add_region(&c->biases, &(tp_proposal){.rule = TP_BIAS_ZERO, .votes = 1}));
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
    const tp_call_evidence *calls = &c->evidence.calls;
    return (calls->verdict == TP_CALLS_MATCH ? 0 : calls->tested - calls->following) +
           c->evidence.instructions.misfits + c->evidence.targets.misfits;
}

// The first acceptable file wins, unless it is a later one's debug file, or a later one has less against it.
static void rank(finder *f, candidate *c)
{
    candidate *best = &f->best;
    bool completes = best->binary && is_program_of(c, best);
    if (!best->binary || completes ||
        (c->evidence.calls.following >= best->evidence.calls.following && !lacks_code(c) && doubts(c) < doubts(best))) {
        candidate loser = *best;
        *best = *c;
        *c = loser;
    }
    if (c->binary && !completes)
        f->attempts.items[c->attempt] =
            (tp_attempt){.path = c->path, .miss = TP_MISS_AMBIGUOUS, .detail = "another file fits as well or better"};
    bool named = strcmp(best->path, f->wanted->chosen_file) == 0;
    f->done = !lacks_code(best) && (named || !doubts(best));
}

static tp_error *consider(finder *f, const tp_opened *opened)
{
    if (!opened->path || (opened->binary && opened->binary == f->best.binary))
        return NULL;
    tp_attempt attempt = {.path = opened->path, .detail = opened->problem};
    TP_CLEANUP(free_candidate)
    candidate c = {.binary = opened->binary, .path = opened->path, .attempt = f->attempts.count};
    if (!c.binary)
        attempt.miss = opened->problem ? TP_MISS_UNREADABLE : TP_MISS_NOT_FOUND;
    else
        TP_TRY(c.binary->object ? check_object(f, &c, &attempt) : check_kallsyms(f, &c, &attempt));
    TP_TRY_ALLOC(tp_vec_push(&f->attempts, attempt));
    if (c.binary && !f->debug.binary && lacks_code(&c) && (!attempt.miss || attempt.miss == TP_MISS_OFFSETS_LOST))
        f->debug = (candidate){.binary = c.binary, .path = c.path, .attempt = c.attempt};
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
        (f->done && f->best.evidence.calls.verdict == TP_CALLS_MATCH))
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
    TP_TRY(tp_cache_fetch(f->cache, f->context, kind, f->wanted->build_id, f->wanted->path, &opened));
    if (!opened.problem)
        return consider(f, &opened);
    // A server's failure says nothing about the file.
    TP_TRY_ALLOC(tp_vec_push(&f->attempts,
                             (tp_attempt){.path = opened.path, .miss = TP_MISS_NOT_FOUND, .detail = opened.problem}));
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
    TP_TRY(tp_cache_open_memory(f->cache, f->context, TP_OWN_VDSO_NAME, image, &opened));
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
    TP_TRY_ALLOC(tp_vec_push(
        &f->attempts, (tp_attempt){.path = path, .miss = TP_MISS_NOT_FOUND, .detail = "another kernel is running"}));
    return NULL;
}

static tp_error *try_kallsyms(finder *f)
{
    TP_AUTO_PATHS list = {0};
    TP_TRY(tp_list_kallsyms(f->cache, f->wanted, &list));
    for (size_t i = 0; i < tp_paths_count(&list) && !f->best.binary; i++) {
        tp_opened opened = {.path = tp_arena_string(&f->arena, tp_str_of(tp_paths_get(&list, i)))};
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
        return consider(f, &(tp_opened){.path = f->wanted->only->path, .binary = f->wanted->only});
    tp_memory_kind kind = f->wanted->kind;
    bool in_kernel = kind == TP_MEMORY_KERNEL || kind == TP_MEMORY_KERNEL_MODULE;
    if (in_kernel && !*f->wanted->chosen_file)
        TP_TRY(consider(f, &f->cache->kallsyms));
    if (!f->done)
        TP_TRY(try_files(f));
    if (kind == TP_MEMORY_VDSO)
        TP_TRY(try_own_vdso(f));
    if (in_kernel && !f->best.binary && *f->wanted->chosen_file)
        TP_TRY(consider(f, &f->cache->kallsyms));
    // A kernel's file takes minutes to fetch, so the symbols at hand come first.
    if (in_kernel)
        TP_TRY(try_kallsyms(f));
    return try_servers(f);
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

tp_error *tp_find_module(tp_binaries *binaries, const tp_context *context, const tp_wanted_file *wanted,
                         uint32_t *module, tp_biases *biases)
{
    TP_CLEANUP(free_finder) finder f = {.cache = binaries, .context = context, .wanted = wanted};
    TP_TRY(search(&f));
    bool has_debug_file = f.best.binary && f.debug.binary && is_program_of(&f.best, &f.debug);
    if (has_debug_file)
        f.attempts.items[f.debug.attempt] = (tp_attempt){.path = f.debug.path, .detail = "taken as the debug file"};
    tp_module found = {
        .kind = wanted->kind,
        .attempts = f.attempts.items,
        .attempt_count = f.attempts.count,
        .binary = f.best.binary,
        .path = f.best.path,
        .id_check = f.best.id_check,
        .is_from_process = f.best.is_from_process,
        .evidence = f.best.evidence,
        .failure = f.best.binary ? (tp_attempt){0} : find_failure(&f),
    };
    TP_TRY(tp_cache_add_module(binaries, &found, module));
    if (f.best.binary)
        TP_TRY(tp_cache_note_use(f.best.binary, wanted->path, has_debug_file ? f.debug.binary->object : NULL));
    *biases = f.best.biases;
    f.best.biases = (tp_biases){0};
    return NULL;
}

tp_error *tp_find_biases(tp_binaries *binaries, const tp_context *context, const tp_wanted_file *wanted,
                         const tp_module *module, tp_biases *biases)
{
    TP_CLEANUP(free_finder) finder f = {.cache = binaries, .context = context, .wanted = wanted};
    f.best =
        (candidate){.binary = module->binary, .id_check = module->id_check, .is_from_process = module->is_from_process};
    tp_attempt attempt = {0};
    TP_TRY(module->binary->object ? place_object(&f, &f.best, &attempt) : check_kallsyms(&f, &f.best, &attempt));
    // Only a file that a recorder handed over can fail here, and only if it passes for a kernel.
    while (f.best.biases.ends.count < wanted->region_count)
        TP_TRY(tp_biases_add_region(&f.best.biases, NULL));
    *biases = f.best.biases;
    f.best.biases = (tp_biases){0};
    return NULL;
}
