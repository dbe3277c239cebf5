// SPDX-License-Identifier: Apache-2.0
#include "driver/sources.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>

#include "base/file.h"
#include "net/url.h"
#include "object/object.h"

bool tp_is_binary_file(const char *path)
{
    TP_AUTO_BLOB file = {0};
    tp_error_free(tp_file_map(path, &file, NULL));
    return tp_object_has_magic(file.bytes);
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void close_walk(FTS **walk)
{
    if (*walk)
        fts_close(*walk);
}

// Hidden files are passed over, and links to folders are not followed. What cannot be read is listed, to fail later.
static tp_error *add_folder(tp_arena *arena, const char *folder, bool is_base, tp_source_list *list)
{
    TP_CLEANUP(close_walk)
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    for (FTSENT *entry; walk && (errno = 0, entry = fts_read(walk));) {
        int kind = entry->fts_info;
        if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
            fts_set(walk, entry, FTS_SKIP);
        } else if (kind == FTS_F || kind == FTS_DNR || kind == FTS_NS || kind == FTS_ERR ||
                   (kind == FTS_SL && tp_file_is_regular(entry->fts_path))) {
            const char *name = tp_arena_string(arena, tp_str_of(entry->fts_path));
            TP_TRY_ALLOC(name && tp_vec_push(list, (tp_source_name){name, false, is_base}));
        }
    }
    return errno ? tp_error_errno("%s", folder) : NULL;
}

// With --threads or --kcore, perf writes one recording as a folder. The reader of its file "data" finds the rest.
static bool is_perf_header(const char *path)
{
    TP_AUTO_BLOB file = {0};
    tp_error_free(tp_file_map(path, &file, NULL));
    return tp_str_starts_with(tp_bytes_as_str(file.bytes), "PERFILE2");
}

static tp_error *add_path_or_url(tp_arena *arena, const char *name, bool is_base, tp_source_list *list)
{
    if (strcmp(name, "-") != 0 && tp_file_is_folder(name)) {
        const char *header = tp_arena_printf(arena, "%s/data", name);
        TP_TRY_ALLOC(header);
        if (!is_perf_header(header))
            return add_folder(arena, name, is_base, list);
        name = header;
    }
    bool is_url = tp_looks_like_url(tp_str_of(name)) && !exists(name);
    return tp_vec_push(list, (tp_source_name){name, is_url, is_base}) ? NULL : tp_error_nomem();
}

// A relative path that is not in the working directory is looked for beside the list.
static tp_error *add_listed(const tp_context *context, tp_arena *arena, const char *path, bool is_base,
                            tp_source_list *list)
{
    TP_AUTO_BLOB file = {0};
    TP_TRY(tp_error_wrap(tp_file_read(context, path, &file), "%s", path));
    tp_str rest = tp_bytes_as_str(file.bytes);
    if (tp_str_find_byte(rest, '\0') < rest.size)
        return tp_error_new(TP_ERR_MALFORMED, "%s: a list of sources must be UTF-8 text with one source a line", path);
    tp_str_eat(&rest, "\xef\xbb\xbf");
    for (tp_str line; tp_str_next_line(&rest, &line);) {
        line = tp_str_trim(line);
        if (!line.size)
            continue;
        const char *name = tp_arena_string(arena, line);
        TP_TRY_ALLOC(name);
        if (name[0] != '/' && !exists(name)) {
            const char *beside = tp_arena_printf(arena, "%.*s/%s", TP_STR_ARGS(tp_path_folder(tp_str_of(path))), name);
            TP_TRY_ALLOC(beside);
            name = exists(beside) ? beside : name;
        }
        TP_TRY(add_path_or_url(arena, name, is_base, list));
    }
    return NULL;
}

tp_error *tp_sources_add(const tp_context *context, tp_arena *arena, const char *argument, bool is_base,
                         tp_source_list *list)
{
    size_t before = list->count;
    if (argument[0] == '@' && !exists(argument))
        TP_TRY(add_listed(context, arena, argument + 1, is_base, list));
    else
        TP_TRY(add_path_or_url(arena, argument, is_base, list));
    return list->count > before ? NULL
                                : tp_error_new(TP_ERR_NOT_FOUND, "%s: it is empty: it has no profiles", argument);
}
