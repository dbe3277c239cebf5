// SPDX-License-Identifier: Apache-2.0
// candidates.c - the order of the search for a binary. docs/missing-names.md lists it.
#include <sys/utsname.h>

#include "base/path.h"
#include "binaries/archive.h"
#include "binaries/cache.h"
#include "binaries/finder.h"
#include "binaries/kernel.h"

// A profile from Windows has backslashes.
static const char *file_name_of(const char *path)
{
    const char *name = tp_path_base(tp_str_of(path)).data, *backslash = strrchr(name, '\\');
    return backslash ? backslash + 1 : name;
}

static void add_kernel_module(tp_paths *list, const char *folder, const char *path)
{
    static const char *const compressions[] = {"", ".xz", ".zst", ".gz"};
    for (size_t i = 0; i < TP_COUNT_OF(compressions); i++)
        tp_paths_add(list, "%s/%.*s.ko%s", folder, TP_STR_ARGS(tp_module_name(path)), compressions[i]);
}

static void add_in_folder(tp_paths *list, const char *folder, const tp_wanted_file *wanted)
{
    const char *name = file_name_of(wanted->path);
    if (wanted->kind == TP_MEMORY_KERNEL) {
        tp_paths_add(list, "%s/vmlinux", folder);
    } else if (wanted->kind == TP_MEMORY_KERNEL_MODULE) {
        add_kernel_module(list, folder, wanted->path);
    } else if (*name) {
        tp_paths_add(list, "%s/%s", folder, name);
        tp_paths_add(list, "%s/%s.debug", folder, name);
    }
    tp_paths_add_by_id(list, folder, wanted->build_id, "");
    tp_paths_add_by_id(list, folder, wanted->build_id, ".debug");
}

// Only a build id can tell that one of these is the file.
static void add_system_places(tp_paths *list, const tp_binaries *binaries, const tp_wanted_file *wanted)
{
    struct utsname system;
    if (wanted->kind == TP_MEMORY_KERNEL && uname(&system) == 0) {
        tp_paths_add(list, TP_SYSTEM_DEBUG_FOLDER "/boot/vmlinux-%s", system.release);
        tp_paths_add(list, TP_SYSTEM_DEBUG_FOLDER "/lib/modules/%s/vmlinux", system.release);
        tp_paths_add(list, "/boot/vmlinux-%s", system.release);
        tp_paths_add(list, "/lib/modules/%s/build/vmlinux", system.release);
    }
    if (*binaries->perf_cache) {
        tp_paths_add_by_id(list, binaries->perf_cache, wanted->build_id,
                           wanted->kind == TP_MEMORY_VDSO ? "/vdso" : "/elf");
        tp_paths_add_by_id(list, binaries->perf_cache, wanted->build_id, ""); // before Linux 4.8
    }
    for (const char *const *folder = binaries->debug_path; *folder; folder++) {
        tp_paths_add_by_id(list, *folder, wanted->build_id, "");
        tp_paths_add_by_id(list, *folder, wanted->build_id, ".debug");
    }
}

void tp_list_archives(const tp_binaries *binaries, const tp_paths *folders, const char *path, tp_paths *out)
{
    tp_str whole = tp_str_of(path);
    const char *name = tp_path_base(tp_str_head(whole, tp_str_find(whole, TP_STR(TP_MEMBER_SEPARATOR)))).data;
    for (const char *const *folder = binaries->search_path; *folder; folder++) {
        tp_paths_add(out, "%s/%s", *folder, name);
        tp_paths_add(out, "%s/%s", *folder, path);
    }
    tp_paths_add_as_is(out, whole);
    for (size_t i = 0; i < tp_paths_count(folders); i++)
        tp_paths_add(out, "%s/%s", tp_paths_get(folders, i), name);
}

tp_error *tp_list_candidates(const tp_binaries *binaries, const tp_wanted_file *wanted, tp_paths *out)
{
    tp_paths_add_as_is(out, tp_str_of(wanted->chosen_file));
    tp_paths_add_as_is(out, tp_str_of(wanted->path_in_process));
    if (tp_is_member_path(wanted->path))
        tp_list_archives(binaries, wanted->folders, wanted->path, out);
    for (const char *const *folder = binaries->search_path; *folder; folder++) {
        tp_paths_add_like_pprof(out, *folder, wanted->path, wanted->build_id);
        add_in_folder(out, *folder, wanted);
    }
    if (*wanted->path != '[')
        tp_paths_add_as_is(out, tp_str_of(wanted->path));
    for (size_t i = 0; i < tp_paths_count(wanted->folders); i++)
        add_in_folder(out, tp_paths_get(wanted->folders, i), wanted);
    if (tp_build_id_is_hex(wanted->build_id))
        add_system_places(out, binaries, wanted);
    return tp_paths_finish(out);
}

tp_error *tp_list_kallsyms(const tp_binaries *binaries, const tp_wanted_file *wanted, tp_paths *out)
{
    bool by_id = wanted->kernel && tp_build_id_is_hex(wanted->kernel_build_id);
    for (const char *const *folder = binaries->search_path; *folder; folder++) {
        if (by_id)
            tp_paths_add(out, "%s/%s/kallsyms", *folder, wanted->kernel_build_id);
        tp_paths_add(out, "%s/kallsyms", *folder);
    }
    for (size_t i = 0; i < tp_paths_count(wanted->folders); i++)
        tp_paths_add(out, "%s/kallsyms", tp_paths_get(wanted->folders, i));
    if (by_id && *binaries->perf_cache)
        tp_paths_add_by_id(out, binaries->perf_cache, wanted->kernel_build_id, "/kallsyms");
    return tp_paths_finish(out);
}
