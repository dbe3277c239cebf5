// SPDX-License-Identifier: Apache-2.0
// llvm_libraries.c - looks for libLLVM wherever dlopen would: in the loader's folders and in its cache.
#include "disasm/llvm_libraries.h"

#include <dlfcn.h>
#include <stdio.h>

#include "base/file.h"
#include "base/folders.h"
#include "base/path.h"
#include "base/sort.h"

enum { OLDEST_RELEASE = 14 };

static const char stem[] = "libLLVM";

// Takes names such as libLLVM.so.19.1, libLLVM-14.so.1 and libLLVM-15.0.7.so.
static tp_error *add_if_llvm(tp_str name, tp_llvm_library_vec *libraries)
{
    tp_llvm_library library = {0};
    if (!tp_str_starts_with(name, stem) || name.size >= sizeof library.file_name)
        return NULL;
    memcpy(library.file_name, name.data, name.size);
    const char *rest = library.file_name + strlen(stem);
    const char *version = *rest == '-' ? rest + 1 : strncmp(rest, ".so.", 4) == 0 ? rest + 4 : "";
    library.release = (unsigned)strtoul(version, NULL, 10);
    if (library.release >= OLDEST_RELEASE && strstr(rest, ".so"))
        TP_TRY_ALLOC(tp_vec_push(libraries, library));
    return NULL;
}

// Those of LD_LIBRARY_PATH, and the system's.
static tp_error *search_folders(tp_llvm_library_vec *libraries)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes;
    TP_TRY_ALLOC(program && dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) == 0);
    TP_AUTO_FREE Dl_serinfo *folders = malloc(TP_MAX(sizes.dls_size, sizeof sizes));
    TP_TRY_ALLOC(folders);
    *folders = sizes;
    TP_TRY_ALLOC(dlinfo(program, RTLD_DI_SERINFO, folders) == 0);

    TP_CLEANUP(tp_arena_release) tp_arena arena = {0};
    TP_AUTO_FREE tp_path_vec paths = {0};
    const Dl_serpath *folder = folders->dls_serpath;
    for (unsigned i = 0; i < folders->dls_cnt; i++)
        TP_TRY(tp_match_paths(&arena, tp_str_of(folder[i].dls_name), "/libLLVM*", &paths));
    for (size_t i = 0; i < paths.count; i++)
        TP_TRY(add_if_llvm(tp_path_base(tp_str_of(paths.items[i])), libraries));
    return NULL;
}

// The cache covers the folders of ld.so.conf. In all its formats a name is a C string.
static tp_error *search_cache(tp_llvm_library_vec *libraries)
{
    TP_AUTO_BLOB cache = {0};
    TP_TRY(tp_error_keep_fatal(tp_file_map_unrecorded("/etc/ld.so.cache", &cache)));
    tp_str rest = tp_bytes_as_str(cache.bytes);
    for (const char *name; rest.size && (name = memmem(rest.data, rest.size, stem, strlen(stem)));) {
        rest = tp_str_skip(rest, (size_t)(name - rest.data));
        size_t size = strnlen(name, rest.size);
        TP_TRY(add_if_llvm(tp_str_head(rest, size), libraries));
        rest = tp_str_skip(rest, size);
    }
    return NULL;
}

static int compare_newest_first(const void *a, const void *b, void *unused)
{
    (void)unused;
    const tp_llvm_library *x = a, *y = b;
    return x->release != y->release ? (x->release < y->release ? 1 : -1) : strcmp(x->file_name, y->file_name);
}

tp_error *tp_llvm_list_libraries(tp_llvm_library_vec *libraries)
{
    TP_TRY(search_folders(libraries));
    TP_TRY(search_cache(libraries));
    tp_sort(libraries->items, libraries->count, sizeof *libraries->items, compare_newest_first, NULL);
    return NULL;
}
