// SPDX-License-Identifier: Apache-2.0
// sources.c - the order in which a source is looked for, and what the user is told of the outcome.
#include <limits.h>
#include <unistd.h>

#include "base/path.h"
#include "sources/search.h"
#include "sources/trim.h"

// The nearest folder at or above `current` that is a checkout, or else `current`.
static tp_error *find_working_tree(tp_arena *arena, const char *current, const char **out)
{
    *out = current;
    for (tp_str folder = tp_str_of(current); folder.size > 1; folder = tp_path_folder(folder)) {
        const char *marker = tp_arena_printf(arena, "%.*s/.git", TP_STR_ARGS(folder));
        TP_TRY_ALLOC(marker);
        if (access(marker, F_OK) == 0) {
            TP_TRY_ALLOC(*out = tp_arena_string(arena, folder));
            break;
        }
    }
    return NULL;
}

static tp_error *find_roots(tp_sources *sources, const char *source_path)
{
    char buffer[PATH_MAX];
    const char *current = tp_arena_string(&sources->arena, tp_str_of(getcwd(buffer, sizeof buffer) ? buffer : "."));
    TP_TRY_ALLOC(current);
    sources->search_path = *source_path ? source_path : current;
    for (tp_str rest = tp_str_of(source_path), item; tp_str_next_item(&rest, ':', &item);) {
        const char *folder = tp_arena_string(&sources->arena, item);
        TP_TRY_ALLOC(folder);
        TP_TRY(tp_add_folder(&sources->arena, &sources->roots, folder));
    }
    const char *working_tree;
    TP_TRY(find_working_tree(&sources->arena, current, &working_tree));
    TP_TRY(tp_add_folder(&sources->arena, &sources->roots, current));
    return tp_add_folder(&sources->arena, &sources->roots, working_tree);
}

tp_error *tp_sources_new(const tp_context *context, tp_source_options options, tp_sources **out)
{
    tp_sources *sources = calloc(1, sizeof *sources);
    TP_TRY_ALLOC(sources);
    *sources = (tp_sources){.context = context,
                            .binaries = options.only_files ? NULL : options.binaries,
                            .profile = options.profile,
                            .has_base = options.has_base,
                            .confined = options.confined,
                            .only_files = options.only_files,
                            .has_source_path = *options.source_path != '\0',
                            .trim_path = options.trim_path};
    tp_error *error = find_roots(sources, options.source_path);
    if (error)
        tp_sources_free(sources);
    else
        *out = sources;
    return error;
}

void tp_sources_free(tp_sources *sources)
{
    if (!sources)
        return;
    for (size_t i = 0; i < sources->texts.count; i++)
        tp_blob_free(&sources->texts.items[i]);
    tp_vec_free(&sources->texts);
    tp_vec_free(&sources->answers);
    tp_vec_free(&sources->roots);
    tp_map_free(&sources->go_releases);
    tp_strings_free(&sources->asked);
    tp_toolchains_free(&sources->toolchains);
    tp_source_tree_free(&sources->tree);
    tp_arena_release(&sources->arena);
    free(sources);
}

// pprof: a path is trimmed a second time when it is opened, now with the current folder as the default search path.
static tp_str path_as_pprof_opens(const tp_file_search *search)
{
    return tp_trim_source_path(tp_str_of(search->request->shown), search->sources->trim_path,
                               search->sources->search_path);
}

// Trimming forgets which search folder a path lies in, and an earlier folder may hold a namesake.
static tp_error *search_in_place(tp_file_search *search)
{
    tp_str rest = tp_str_of(*search->sources->trim_path ? "" : search->sources->search_path), folder;
    while (tp_str_next_item(&rest, ':', &folder)) {
        tp_str recorded = tp_str_of(search->request->recorded);
        tp_str_eat_suffix(&folder, "/");
        if (tp_str_starts_with(folder, "/") && tp_str_equal(tp_str_head(recorded, folder.size), folder) &&
            tp_str_starts_with(tp_str_skip(recorded, folder.size), "/"))
            return tp_search_offer(search, recorded.data, TP_PATH_EXACT);
    }
    return NULL;
}

static tp_error *search_as_pprof(tp_file_search *search)
{
    tp_str path = path_as_pprof_opens(search);
    if (tp_str_starts_with(path, "/"))
        return tp_search_offer_under(search, "/", tp_str_skip(path, 1), TP_PATH_EXACT);
    for (tp_str rest = tp_str_of(search->sources->search_path), folder; tp_str_next_item(&rest, ':', &folder);) {
        for (tp_str below = {0}; !tp_str_equal(folder, below); below = folder, folder = tp_path_folder(folder)) {
            const char *text = tp_arena_string(&search->scratch, folder.size ? folder : TP_STR("/"));
            TP_TRY_ALLOC(text);
            TP_TRY(tp_search_offer_under(search, text, path, TP_PATH_EXACT));
        }
    }
    return NULL;
}

static tp_error *search_where_built(tp_file_search *search)
{
    const char *recorded = search->request->recorded, *folder = search->request->debug.compilation_folder;
    if (recorded[0] == '/')
        return tp_search_offer(search, recorded, TP_PATH_EXACT);
    if (!folder || folder[0] != '/')
        return NULL;
    TP_TRY_ALLOC(tp_vec_push(&search->places, folder));
    return tp_search_offer_under(search, folder, tp_str_of(recorded), TP_PATH_EXACT);
}

static tp_error *take_embedded(tp_file_search *search)
{
    tp_str text = tp_str_of(search->request->debug.text);
    if (text.size && !search->sources->only_files) {
        search->found = "the debug information";
        search->text = (tp_blob){tp_str_as_bytes(text), TP_BLOB_BORROWED};
    }
    return NULL;
}

// The server is asked by build id, so it has only that build's files, and confinement has nothing to add.
static tp_error *search_debuginfod(tp_file_search *search)
{
    const tp_source_request *request = search->request;
    const tp_sources *sources = search->sources;
    if (!sources->binaries || !*request->build_id)
        return NULL;
    const char *folder = request->debug.compilation_folder, *wanted = request->recorded;
    if (wanted[0] != '/' && folder && folder[0] == '/')
        TP_TRY_ALLOC(wanted = tp_arena_printf(&search->scratch, "%s/%s", folder, wanted));
    if (wanted[0] != '/')
        return NULL;
    TP_AUTO_FREE char *path = NULL;
    tp_error *error =
        tp_binaries_fetch(sources->binaries, sources->context, TP_FETCH_SOURCE, request->build_id, wanted, &path);
    if (!error)
        error = tp_source_read(path, &search->text);
    if (!error)
        TP_TRY_ALLOC(search->found = tp_arena_string(&search->scratch, tp_str_of(path)));
    return tp_error_keep_fatal(error);
}

// With a checksum, a file that has changed is a last resort.
static tp_error *take_changed(tp_file_search *search)
{
    if (!search->changed)
        return NULL;
    const tp_source_request *request = search->request;
    tp_source_request any_version = *request;
    any_version.debug.md5 = NULL;
    search->request = &any_version;
    search->rivals = NULL;
    tp_error *error = tp_search_offer(search, search->changed, TP_PATH_EXACT);
    search->request = request;
    search->doubt = "has changed since it was compiled (its checksum differs), so the lines may not correspond";
    return error;
}

static tp_error *run_search(tp_file_search *search)
{
    static tp_error *(*const steps[])(tp_file_search *) = {
        search_in_place,    search_as_pprof,       search_where_built,  take_embedded,
        tp_search_packages, tp_search_by_checksum, tp_search_by_suffix, tp_search_go_library,
        search_debuginfod,  tp_search_by_name,     take_changed,
    };
    for (size_t i = 0; i < TP_COUNT_OF(steps) && !search->found; i++)
        TP_TRY(steps[i](search));
    return NULL;
}

static tp_error *split_lines(tp_arena *arena, tp_str text, tp_source_file *file)
{
    tp_str_eat_bom(&text);
    TP_AUTO_FREE TP_VEC(tp_str) lines = {0};
    for (tp_str line; tp_str_next_line(&text, &line);)
        TP_TRY_ALLOC(tp_vec_push(&lines, line));
    TP_TRY_ALLOC(file->lines = tp_arena_copy(arena, lines.items, lines.count, sizeof *lines.items));
    file->line_count = lines.count;
    return NULL;
}

static tp_error *keep_text(tp_file_search *search, tp_source_file *file)
{
    tp_sources *sources = search->sources;
    TP_TRY_ALLOC(tp_vec_push(&sources->texts, search->text));
    tp_str text = tp_bytes_as_str(search->text.bytes);
    search->text = (tp_blob){0};
    file->text = text;
    file->is_verified = search->is_verified;
    TP_TRY_ALLOC(file->path = tp_arena_string(&sources->arena, tp_str_of(search->found)));
    if (search->doubt)
        TP_TRY_ALLOC(file->note = tp_arena_printf(&sources->arena, "%s %s", file->path, search->doubt));
    return split_lines(&sources->arena, text, file);
}

static void put_search_account(tp_buffer *note, const tp_file_search *search)
{
    if (search->rivals) {
        tp_printf(note, "%s could be any of %s; choose with -source_path and -trim_path", search->request->shown,
                  search->rivals);
        return;
    }
    tp_printf(note, "no source for %s: looked at that path", search->request->shown);
    for (size_t i = 0; i < search->places.count; i++)
        tp_printf(note, "%s%s", i ? ", " : " and under ", search->places.items[i]);
    if (search->sources->tree.incomplete)
        tp_puts(note, " (not to their full depth)");
    tp_printf(note, "; %s", search->refusal ? search->refusal : "-source_path adds a folder");
}

static tp_error *explain_failure(const tp_file_search *search, tp_source_file *file)
{
    tp_arena *arena = &search->sources->arena;
    tp_str path = path_as_pprof_opens(search);
    if (search->rivals)
        file->error = tp_arena_printf(arena, "%.*s could be any of %s", TP_STR_ARGS(path), search->rivals);
    else if (!tp_str_starts_with(path, "/"))
        file->error = tp_arena_printf(arena, "could not find file %.*s on path %s", TP_STR_ARGS(path),
                                      search->sources->search_path);
    else if (search->refusal)
        file->error = tp_arena_string(arena, tp_str_of(search->refusal));
    else
        file->error = tp_arena_printf(arena, "open %.*s: no such file or directory", TP_STR_ARGS(path));
    TP_AUTO_BUFFER note = {0};
    put_search_account(&note, search);
    TP_TRY(tp_buffer_finish(&note));
    TP_TRY_ALLOC(file->error && (file->note = tp_arena_string(arena, tp_buffer_str(&note))));
    return NULL;
}

static tp_error *take_from_bundle(tp_file_search *search, const tp_bundled_source *bundled, tp_source_file *file)
{
    TP_TRY_ALLOC(search->found = tp_arena_printf(&search->scratch, "%s (in the bundle)", bundled->path));
    search->text = (tp_blob){tp_str_as_bytes(bundled->text), TP_BLOB_BORROWED};
    search->is_verified = bundled->is_verified;
    search->doubt = bundled->is_verified ? NULL : tp_doubt_about(search->request, bundled->text, TP_PATH_EXACT);
    TP_TRY(keep_text(search, file));
    if (*bundled->remark)
        file->note = bundled->remark;
    return NULL;
}

// The error is the one that a listing had where the bundle was made. `bundled` may be NULL.
static tp_error *explain_lack_in_bundle(const tp_file_search *search, const tp_bundled_source *bundled,
                                        tp_source_file *file)
{
    file->error = bundled && *bundled->remark ? bundled->remark : "the bundle does not have the file";
    TP_TRY_ALLOC(file->note = tp_arena_printf(&search->sources->arena,
                                              "no source for %s: the bundle does not have it; -source_path names a "
                                              "folder to look in",
                                              search->request->shown));
    return NULL;
}

static tp_error *answer(tp_file_search *search, tp_source_file *file)
{
    const tp_bundle *bundle = search->request->bundle;
    const tp_bundled_source *bundled =
        bundle ? tp_bundle_find_source(bundle, tp_source_key(search->request->recorded)) : NULL;
    if (bundled && bundled->has_text)
        return take_from_bundle(search, bundled, file);
    if (bundle && !search->sources->has_source_path)
        return explain_lack_in_bundle(search, bundled, file);
    if (search->path.size < PATH_MAX)
        TP_TRY(run_search(search));
    return search->found ? keep_text(search, file) : explain_failure(search, file);
}

static void end_search(tp_file_search *search)
{
    tp_blob_free(&search->text);
    tp_vec_free(&search->places);
    tp_arena_release(&search->scratch);
}

tp_str tp_source_key(const char *recorded)
{
    tp_str key = tp_str_of(recorded);
    tp_str_eat(&key, "./");
    return key;
}

const tp_source_file *tp_sources_known(const tp_sources *sources, const char *recorded)
{
    tp_string_id id = tp_strings_find(&sources->asked, tp_source_key(recorded));
    return id < sources->answers.count ? sources->answers.items[id] : NULL;
}

tp_error *tp_sources_find(tp_sources *sources, const tp_source_request *request, const tp_source_file **out)
{
    if ((*out = tp_sources_known(sources, request->recorded)))
        return NULL;
    TP_AUTO_BUFFER cleaned = {0};
    tp_put_shortest_path(&cleaned, tp_str_of(request->recorded));
    TP_TRY(tp_buffer_finish(&cleaned));
    TP_CLEANUP(end_search)
    tp_file_search search = {.sources = sources, .request = request, .path = tp_buffer_str(&cleaned)};
    tp_source_file *file = TP_NEW(&sources->arena, tp_source_file, 1);
    TP_TRY_ALLOC(file);
    TP_TRY(answer(&search, file));
    tp_string_id id;
    TP_TRY(tp_strings_intern(&sources->asked, tp_source_key(request->recorded), &id));
    TP_TRY_ALLOC(tp_vec_append(&sources->answers, NULL, tp_strings_count(&sources->asked) - sources->answers.count));
    *out = sources->answers.items[id] = file;
    return NULL;
}
