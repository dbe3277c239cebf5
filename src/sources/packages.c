// SPDX-License-Identifier: Apache-2.0
// packages.c - finds the sources of dependencies and standard libraries, by the rules of Go and Rust.
#include "sources/search.h"

// What follows the last `marker`, or nothing.
static tp_str after_last(tp_str path, const char *marker)
{
    tp_str rest = {0}, before;
    while (tp_str_cut(path, marker, &before, &path))
        rest = path;
    return rest;
}

static tp_str first_component(tp_str path)
{
    return tp_str_head(path, tp_str_find_byte(path, '/'));
}

static tp_str after_first_component(tp_str path)
{
    return tp_str_skip(path, tp_str_find_byte(path, '/') + 1);
}

// From "CRATE-VERSION/" on, for a file of a registry or of the crates that Rust's own library uses.
static tp_str crate_path(tp_str path)
{
    return tp_str_eat(&path, "/rust/deps/") ? path : after_first_component(after_last(path, "/registry/src/"));
}

// From "library/" on.
static tp_str rust_library_path(tp_str path)
{
    if (tp_str_eat(&path, "/rustc/"))
        return after_first_component(path);
    if (tp_str_starts_with(path, "library/") && tp_str_ends_with(path, ".rs"))
        return path;
    return after_last(path, "/rustlib/src/rust/");
}

static tp_str go_module_component(tp_str path)
{
    if (tp_str_ends_with(path, ".rs"))
        return (tp_str){0};
    for (tp_str component; tp_str_next_item(&path, '/', &component);)
        if (path.size && tp_str_contains(component, "@v"))
            return component;
    return (tp_str){0};
}

tp_str tp_package_component(tp_str path)
{
    tp_str packages[] = {go_module_component(path), crate_path(path), after_last(path, "/git/checkouts/"),
                         rust_library_path(path), after_last(path, "/usr/include/")};
    for (size_t i = 0; i < TP_COUNT_OF(packages); i++)
        if (packages[i].size)
            return first_component(packages[i]);
    return (tp_str){0};
}

tp_str tp_without_version(tp_str component)
{
    for (size_t i = 0; i + 1 < component.size; i++) {
        tp_str rest = tp_str_skip(component, i);
        uint64_t major;
        if (tp_str_starts_with(rest, "@v") ||
            (tp_str_eat(&rest, "-") && tp_str_eat_uint(&rest, 10, &major) && tp_str_starts_with(rest, ".")))
            return tp_str_head(component, i);
    }
    return component;
}

// Go's module cache must suit file systems that ignore case, so it spells "A" as "!a" in a module's path and version.
static void put_cache_path(tp_buffer *out, tp_str module, tp_str file)
{
    for (size_t i = 0; i < module.size; i++) {
        bool capital = module.data[i] >= 'A' && module.data[i] <= 'Z';
        if (capital)
            tp_put_char(out, '!');
        tp_put_char(out, (char)(capital ? module.data[i] - 'A' + 'a' : module.data[i]));
    }
    tp_put(out, file);
}

// Where the module's path starts is not known if the builder's cache comes before it, so each start is tried.
static tp_error *offer_in_caches(tp_file_search *search, const tp_path_vec *caches, tp_str module, tp_str file)
{
    TP_AUTO_BUFFER escaped = {0};
    for (; module.size && tp_search_is_open(search); module = after_first_component(module)) {
        escaped.size = 0;
        put_cache_path(&escaped, module, file);
        TP_TRY(tp_buffer_finish(&escaped));
        for (size_t i = 0; i < caches->count; i++)
            TP_TRY(tp_search_offer_under(search, caches->items[i], tp_buffer_str(&escaped), TP_PATH_EXACT));
    }
    return tp_search_note_places(search, caches);
}

// A vendor folder has no versions in its paths, and lists them in modules.txt.
static tp_error *offer_vendored(tp_file_search *search, const char *root, tp_str module, tp_str file)
{
    tp_str in_cache = after_last(module, "/pkg/mod/"), name, version;
    tp_str_cut(in_cache.size ? in_cache : module, "@", &name, &version);
    TP_AUTO_BUFFER plain = {0};
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] != '!')
            tp_put_char(&plain, (char)(i && name.data[i - 1] == '!' ? name.data[i] - 'a' + 'A' : name.data[i]));
    const char *spelled = tp_buffer_cstring(&plain);
    TP_TRY(tp_buffer_finish(&plain));
    const char *list_path = tp_arena_printf(&search->scratch, "%s/vendor/modules.txt", root);
    const char *entry = tp_arena_printf(&search->scratch, "# %s %.*s", spelled, TP_STR_ARGS(version));
    const char *path = tp_arena_printf(&search->scratch, "%s/vendor/%s%.*s", root, spelled, TP_STR_ARGS(file));
    TP_TRY_ALLOC(list_path && entry && path);
    TP_AUTO_BLOB list = {0};
    TP_TRY(tp_error_keep_fatal(tp_source_read(list_path, &list)));
    bool listed = false;
    for (tp_str rest = tp_bytes_as_str(list.bytes), line; !listed && tp_str_next_line(&rest, &line);)
        listed = tp_str_eat(&line, entry) && (!line.size || line.data[0] == ' ');
    return tp_search_offer(search, path, listed ? TP_PATH_EXACT : TP_PATH_OTHER_VERSION);
}

static tp_error *search_go_module(tp_file_search *search, tp_str component)
{
    const tp_sources *sources = search->sources;
    tp_str module = tp_str_head(search->path, (size_t)(component.data - search->path.data) + component.size);
    tp_str file = tp_str_skip(search->path, module.size);
    TP_TRY(offer_in_caches(search, &sources->roots, module, file));
    TP_TRY(offer_in_caches(search, &sources->toolchains.go_modules, module, file));
    for (size_t i = 0; i < sources->roots.count; i++)
        TP_TRY(offer_vendored(search, sources->roots.items[i], module, file));
    return NULL;
}

static tp_error *offer_under_each(tp_file_search *search, const tp_path_vec *folders, tp_str rest, tp_path_match match)
{
    for (size_t i = 0; i < folders->count; i++)
        TP_TRY(tp_search_offer_under(search, folders->items[i], rest, match));
    return tp_search_note_places(search, folders);
}

typedef enum { RELEASE_UNKNOWN, RELEASE_SAME, RELEASE_OTHER } release_match;

// A toolchain's compiled library lies beside its sources, and names them by the commit that they are of.
static tp_error *compare_release(tp_arena *scratch, const char *sources, tp_str commit_prefix, release_match *out)
{
    TP_AUTO_FREE tp_path_vec libraries = {0};
    TP_TRY(tp_match_paths(scratch, tp_str_of(sources), "/../../*/lib/libstd-*.rlib", &libraries));
    TP_AUTO_BLOB library = {0};
    if (libraries.count)
        TP_TRY(tp_error_keep_fatal(tp_file_map(libraries.items[0], &library, NULL)));
    tp_str bytes = tp_bytes_as_str(library.bytes);
    *out = !bytes.size                                      ? RELEASE_UNKNOWN
           : tp_str_find(bytes, commit_prefix) < bytes.size ? RELEASE_SAME
                                                            : RELEASE_OTHER;
    return NULL;
}

static tp_error *search_rust_library(tp_file_search *search, tp_str rest)
{
    const tp_path_vec *folders = &search->sources->toolchains.rust_sources;
    tp_str commit_prefix = tp_str_head(search->path, search->path.size - rest.size);
    TP_AUTO_FREE tp_path_vec unproven = {0};
    for (size_t i = 0; i < folders->count; i++) {
        release_match match = RELEASE_UNKNOWN;
        if (tp_str_starts_with(commit_prefix, "/rustc/"))
            TP_TRY(compare_release(&search->scratch, folders->items[i], commit_prefix, &match));
        const char *path = tp_arena_printf(&search->scratch, "%s/%.*s", folders->items[i], TP_STR_ARGS(rest));
        TP_TRY_ALLOC(path);
        if (match == RELEASE_SAME)
            TP_TRY(tp_search_offer(search, path, TP_PATH_EXACT));
        else if (match == RELEASE_UNKNOWN)
            TP_TRY_ALLOC(tp_vec_push(&unproven, path));
    }
    TP_TRY(tp_search_offer_equals(search, &unproven, TP_PATH_OTHER_VERSION));
    return tp_search_note_places(search, folders);
}

tp_error *tp_search_packages(tp_file_search *search)
{
    if (!tp_package_component(search->path).size)
        return NULL;
    TP_TRY(tp_toolchains_find(search->sources));
    const tp_toolchains *tools = &search->sources->toolchains;
    tp_str module = go_module_component(search->path), crate = crate_path(search->path);
    tp_str clone = after_last(search->path, "/git/checkouts/"), library = rust_library_path(search->path);
    if (module.size)
        return search_go_module(search, module);
    if (crate.size)
        return offer_under_each(search, &tools->crates, crate, TP_PATH_EXACT);
    if (clone.size)
        return offer_under_each(search, &tools->crate_clones, clone, TP_PATH_EXACT);
    return library.size ? search_rust_library(search, library) : NULL;
}

// -trimpath leaves "runtime/proc.go", and other builds "GOROOT/src/runtime/proc.go". Neither tells the release, so
// the first installation is taken in which the function starts where the profile says.
tp_error *tp_search_go_library(tp_file_search *search)
{
    if (!tp_str_ends_with(search->path, ".go") && !tp_str_ends_with(search->path, ".s"))
        return NULL;
    TP_TRY(tp_toolchains_find(search->sources));
    tp_str rest = search->path, before;
    do {
        if (!tp_str_starts_with(rest, "/") && !tp_str_contains(first_component(rest), "."))
            TP_TRY(offer_under_each(search, &search->sources->toolchains.go_sources, rest, TP_PATH_OTHER_VERSION));
    } while (tp_str_cut(rest, "/src/", &before, &rest));
    return NULL;
}
