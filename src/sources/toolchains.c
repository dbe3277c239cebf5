// SPDX-License-Identifier: Apache-2.0
// toolchains.c - where Go and Rust keep the sources of their libraries and of downloaded packages.
// No tool is run to ask: `go` and rustup may start a download, on the word of a file in the current folder.
#include <errno.h>
#include <limits.h>

#include "base/folders.h"
#include "base/path.h"
#include "sources/search.h"

tp_error *tp_add_folder(tp_arena *arena, tp_path_vec *folders, const char *path)
{
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return errno == ENOMEM ? tp_error_nomem() : NULL;
    for (size_t i = 0; i < folders->count; i++)
        if (strcmp(folders->items[i], resolved) == 0)
            return NULL;
    if (!tp_file_is_folder(resolved))
        return NULL;
    const char *copy = tp_arena_string(arena, tp_str_of(resolved));
    TP_TRY_ALLOC(copy && tp_vec_push(folders, copy));
    return NULL;
}

// Adds the folders under `base` that `pattern` matches, in order of name. An empty base has none.
static tp_error *add_matches(tp_arena *arena, tp_path_vec *folders, tp_str base, const char *pattern)
{
    if (!base.size)
        return NULL;
    TP_AUTO_ARENA scratch = {0};
    TP_AUTO_FREE tp_path_vec matches = {0};
    TP_TRY(tp_match_paths(&scratch, base, pattern, &matches));
    for (size_t i = 0; i < matches.count; i++)
        TP_TRY(tp_add_folder(arena, folders, matches.items[i]));
    return NULL;
}

static tp_str variable(const char *name)
{
    return tp_str_of(getenv(name));
}

// Adds `pattern` under the folder above each PREFIX/bin/PROGRAM that PATH leads to.
static tp_error *add_beside_program(tp_arena *arena, tp_path_vec *folders, const char *program, const char *pattern)
{
    for (tp_str rest = variable("PATH"), folder; tp_str_next_item(&rest, ':', &folder);) {
        char resolved[PATH_MAX];
        const char *path = tp_arena_printf(arena, "%.*s/%s", TP_STR_ARGS(folder), program);
        TP_TRY_ALLOC(path);
        if (realpath(path, resolved))
            TP_TRY(add_matches(arena, folders, tp_path_folder(tp_path_folder(tp_str_of(resolved))), pattern));
    }
    return NULL;
}

// A setting of Go's: from the environment, or else as `go env -w` saved it.
static tp_str go_setting(tp_str saved, const char *name)
{
    tp_str value = variable(name);
    for (tp_str line; !value.size && tp_str_next_line(&saved, &line);)
        if (tp_str_eat(&line, name) && tp_str_eat(&line, "="))
            value = line;
    return value;
}

static tp_error *find_go(tp_arena *arena, tp_toolchains *tools)
{
    const char *configuration = tp_folder_from_environment(arena, "XDG_CONFIG_HOME", ".config");
    TP_TRY_ALLOC(configuration);
    const char *settings_path = tp_arena_printf(arena, "%s/go/env", configuration);
    TP_TRY_ALLOC(settings_path);
    TP_AUTO_BLOB settings = {0};
    TP_TRY(tp_error_keep_fatal(tp_source_read(settings_path, &settings)));
    tp_str saved = tp_bytes_as_str(settings.bytes);

    TP_TRY(add_matches(arena, &tools->go_modules, go_setting(saved, "GOMODCACHE"), ""));
    for (tp_str rest = go_setting(saved, "GOPATH"), folder; tp_str_next_item(&rest, ':', &folder);)
        TP_TRY(add_matches(arena, &tools->go_modules, folder, "/pkg/mod"));
    TP_TRY(add_matches(arena, &tools->go_modules, variable("HOME"), "/go/pkg/mod"));

    // Debian's GOROOT/src is a link, so "runtime/.." both tests for Go's sources and leads to them.
    TP_TRY(add_matches(arena, &tools->go_sources, go_setting(saved, "GOROOT"), "/src"));
    TP_TRY(add_beside_program(arena, &tools->go_sources, "go", "/src/runtime/.."));
    for (size_t i = 0; i < tools->go_modules.count; i++)
        TP_TRY(add_matches(arena, &tools->go_sources, tp_str_of(tools->go_modules.items[i]),
                           "/golang.org/toolchain@*/src"));
    TP_TRY(add_matches(arena, &tools->go_sources, variable("HOME"), "/sdk/go*/src"));
    TP_TRY(add_matches(arena, &tools->go_sources, TP_STR("/usr/local"), "/go/src"));
    return add_matches(arena, &tools->go_sources, TP_STR("/usr/lib"), "/go*/src/runtime/..");
}

static tp_error *find_rust(tp_arena *arena, tp_toolchains *tools)
{
    const char *cargo = tp_folder_from_environment(arena, "CARGO_HOME", ".cargo");
    const char *rustup = tp_folder_from_environment(arena, "RUSTUP_HOME", ".rustup");
    TP_TRY_ALLOC(cargo && rustup);
    TP_TRY(add_matches(arena, &tools->crates, tp_str_of(cargo), "/registry/src/*"));
    TP_TRY(add_matches(arena, &tools->crates, TP_STR("/usr/share"), "/cargo/registry"));
    TP_TRY(add_matches(arena, &tools->crate_clones, tp_str_of(cargo), "/git/checkouts"));
    TP_TRY(add_matches(arena, &tools->rust_sources, variable("RUST_SRC_PATH"), "/../library/.."));
    TP_TRY(add_matches(arena, &tools->rust_sources, tp_str_of(rustup), "/toolchains/*/lib/rustlib/src/rust"));
    return add_beside_program(arena, &tools->rust_sources, "rustc", "/lib/rustlib/src/rust");
}

tp_error *tp_toolchains_find(tp_sources *sources)
{
    if (sources->toolchains.ready)
        return NULL;
    TP_TRY(find_go(&sources->arena, &sources->toolchains));
    TP_TRY(find_rust(&sources->arena, &sources->toolchains));
    sources->toolchains.ready = true;
    return NULL;
}

void tp_toolchains_free(tp_toolchains *toolchains)
{
    tp_vec_free(&toolchains->go_sources);
    tp_vec_free(&toolchains->go_modules);
    tp_vec_free(&toolchains->crates);
    tp_vec_free(&toolchains->crate_clones);
    tp_vec_free(&toolchains->rust_sources);
}
