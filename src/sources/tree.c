// SPDX-License-Identifier: Apache-2.0
// tree.c - finds the files under the source roots whose paths end most like the one that is wanted.
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/sort.h"
#include "sources/search.h"

// Bounds the walk when a root is a home folder or the like. Shallow folders come first.
enum { MOST_ENTRIES = 200000 };

struct tp_tree_file {
    uint64_t name_hash; // first, as the key of a search
    const char *path;
    size_t root_size;
};

typedef TP_VEC(struct tp_tree_file) file_vec;

static uint64_t hash_name(tp_str name)
{
    return tp_hash_bytes(name.data, name.size, 0);
}

static int compare_paths(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(((const struct tp_tree_file *)a)->path, ((const struct tp_tree_file *)b)->path);
}

// Links to folders are not followed, so the walk cannot loop or leave its root.
static bool is_real_folder(const struct dirent *entry, const char *path)
{
    struct stat status;
    return entry->d_type == DT_DIR || (entry->d_type == DT_UNKNOWN && !lstat(path, &status) && S_ISDIR(status.st_mode));
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

static tp_error *read_folder(tp_sources *sources, struct tp_tree_file folder, file_vec *folders)
{
    TP_CLEANUP(close_folder) DIR *stream = opendir(folder.path);
    if (!stream)
        return errno == ENOMEM ? tp_error_nomem() : NULL;
    size_t first = folders->count;
    for (const struct dirent *entry; (entry = readdir(stream));) {
        if (entry->d_name[0] == '.')
            continue;
        struct tp_tree_file file = {hash_name(tp_str_of(entry->d_name)), .root_size = folder.root_size};
        TP_TRY_ALLOC(file.path = tp_arena_printf(&sources->arena, "%s/%s", folder.path, entry->d_name));
        TP_TRY_ALLOC(is_real_folder(entry, file.path) ? tp_vec_push(folders, file)
                                                      : tp_vec_push(&sources->tree.files, file));
    }
    tp_sort(folders->items + first, folders->count - first, sizeof *folders->items, compare_paths, NULL);
    return NULL;
}

static tp_error *walk_roots(tp_sources *sources)
{
    tp_source_tree *tree = &sources->tree;
    TP_AUTO_FREE file_vec folders = {0};
    for (size_t i = 0; i < sources->roots.count; i++) {
        struct tp_tree_file root = {.path = sources->roots.items[i], .root_size = strlen(sources->roots.items[i])};
        if (strcmp(root.path, "/") != 0)
            TP_TRY_ALLOC(tp_vec_push(&folders, root));
    }
    for (size_t i = 0; i < folders.count && !tree->incomplete; i++) {
        TP_TRY(tp_check_cancelled(sources->context));
        TP_TRY(read_folder(sources, folders.items[i], &folders));
        tree->incomplete = folders.count + tree->files.count > MOST_ENTRIES;
    }
    TP_TRY_ALLOC(tp_sort_by_key(tree->files.items, tree->files.count, sizeof *tree->files.items));
    tree->ready = true;
    return NULL;
}

void tp_source_tree_free(tp_source_tree *tree)
{
    tp_vec_free(&tree->files);
}

typedef struct {
    size_t components; // that two paths end with
    bool whole;        // they are all that lies under the root, so the root stands for the folder of the build
    bool in_package;   // they include the component that names the wanted file's package
    bool unversioned;  // and that lacks its version here, as in a vendor folder
} likeness;

static tp_str take_last_component(tp_str *path)
{
    tp_str component = tp_path_base(*path);
    path->size -= TP_MIN(path->size, component.size + 1);
    return component;
}

static likeness compare_ends(tp_str wanted, tp_str package, const struct tp_tree_file *file)
{
    likeness result = {0};
    for (tp_str path = tp_str_of(file->path); wanted.size && path.size; result.components++) {
        tp_str ours = take_last_component(&wanted), theirs = take_last_component(&path);
        bool is_package = ours.data == package.data, same = tp_str_equal(ours, theirs);
        if (!same && !(is_package && tp_str_equal(tp_without_version(ours), theirs)))
            break;
        result.whole |= path.size == file->root_size;
        result.in_package |= is_package;
        result.unversioned |= !same;
    }
    return result;
}

static size_t score_of(likeness match)
{
    return 2 * match.components + match.whole;
}

static int compare_texts(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Roots may overlap, and links may lead to one file by several paths.
static tp_error *drop_repeats(tp_path_vec *paths)
{
    tp_sort(paths->items, paths->count, sizeof *paths->items, compare_texts, NULL);
    TP_AUTO_FREE tp_map seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < paths->count; i++) {
        struct stat status;
        if (stat(paths->items[i], &status) != 0)
            continue;
        uint64_t key = tp_hash_mix(tp_hash_mix(0, status.st_dev), status.st_ino);
        if (tp_map_get(&seen, key) == TP_NONE)
            paths->items[kept++] = paths->items[i];
        TP_TRY_ALLOC(tp_map_put(&seen, key, 0));
    }
    paths->count = kept;
    return NULL;
}

// Lists the files that match best, or if `best` is NULL, all of the name.
static tp_error *find_best(tp_file_search *search, tp_path_vec *paths, likeness *best)
{
    const tp_source_tree *tree = &search->sources->tree;
    if (!tree->ready)
        TP_TRY(walk_roots(search->sources));
    TP_TRY(tp_search_note_places(search, &search->sources->roots));
    tp_str package = tp_package_component(search->path);
    uint64_t hash = hash_name(tp_path_base(search->path));
    const struct tp_tree_file *files = tree->files.items;
    size_t at = tp_count_keys_up_to(files, tree->files.count, sizeof *files, hash);
    while (at-- > 0 && files[at].name_hash == hash) {
        likeness match = compare_ends(search->path, package, &files[at]);
        if (!match.components || (best && score_of(match) < score_of(*best)))
            continue;
        if (best && score_of(match) > score_of(*best)) {
            paths->count = 0;
            *best = match;
        }
        TP_TRY_ALLOC(tp_vec_push(paths, files[at].path));
    }
    return drop_repeats(paths);
}

// Where the walk was cut short, this still finds a file that lies as it did in the build.
static tp_error *offer_each_suffix(tp_file_search *search)
{
    const tp_path_vec *roots = &search->sources->roots;
    for (tp_str rest = search->path, first; tp_str_cut(rest, "/", &first, &rest) && tp_str_contains(rest, "/");)
        for (size_t i = 0; i < roots->count; i++)
            TP_TRY(tp_search_offer_under(search, roots->items[i], rest, TP_PATH_OTHER_VERSION));
    return NULL;
}

// Every crate has a src/lib.rs, so of a dependency's path, only a match that includes the package says much.
static bool is_strong(const tp_file_search *search, likeness match)
{
    return tp_package_component(search->path).size ? match.in_package : match.components > 1;
}

tp_error *tp_search_by_suffix(tp_file_search *search)
{
    TP_AUTO_FREE tp_path_vec paths = {0};
    likeness best = {0};
    TP_TRY(find_best(search, &paths, &best));
    if (is_strong(search, best))
        TP_TRY(tp_search_offer_equals(search, &paths, best.unversioned ? TP_PATH_OTHER_VERSION : TP_PATH_LIKELY));
    bool may_be_missed = search->sources->tree.incomplete && !tp_package_component(search->path).size;
    return may_be_missed ? offer_each_suffix(search) : NULL;
}

tp_error *tp_search_by_name(tp_file_search *search)
{
    TP_AUTO_FREE tp_path_vec paths = {0};
    likeness best = {0};
    TP_TRY(find_best(search, &paths, &best));
    if (is_strong(search, best))
        return NULL;
    // Go's library has many a map.go, and go.mod can replace a module by a folder of any name.
    bool is_go = tp_str_ends_with(search->path, ".go");
    if (!tp_package_component(search->path).size)
        return tp_search_offer_equals(search, &paths, best.whole && !is_go ? TP_PATH_LIKELY : TP_PATH_NAME_ONLY);
    bool may_be_replaced = is_go && paths.count == 1 && !tp_package_component(tp_str_of(paths.items[0])).size;
    return may_be_replaced ? tp_search_offer(search, paths.items[0], TP_PATH_OTHER_VERSION) : NULL;
}

tp_error *tp_search_by_checksum(tp_file_search *search)
{
    TP_AUTO_FREE tp_path_vec paths = {0};
    if (search->request->debug.md5)
        TP_TRY(find_best(search, &paths, NULL));
    for (size_t i = 0; i < paths.count; i++)
        TP_TRY(tp_search_offer(search, paths.items[i], TP_PATH_UNRELATED));
    return NULL;
}
