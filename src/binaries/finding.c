// SPDX-License-Identifier: Apache-2.0
// finding.c - tells what a region's name stands for.
#include "binaries/finding.h"

#include "base/path.h"

bool tp_is_jit_map(tp_str path)
{
    tp_str name = tp_path_base(path);
    uint64_t pid;
    return tp_str_eat(&name, "perf-") && tp_str_eat_uint(&name, 10, &pid) && tp_str_is(name, ".map");
}

static bool names_no_file(tp_str path)
{
    static const char *const prefixes[] = {"[",         "//anon",   "/anon_hugepage", "/memfd:", "/SYSV",
                                           "/dev/zero", "/dev/dri", "anon_inode:",    "http://", "https://",
                                           NULL};
    return !path.size || tp_str_starts_with_any(path, prefixes) || tp_is_jit_map(path) ||
           tp_str_contains(path, "/libhugetlbfs.tmp.");
}

static bool names_module(tp_str path, const tp_region *region)
{
    if (tp_is_module_name(path))
        return true;
    return region->start >> 63 && tp_str_starts_with(path, "[") && tp_str_ends_with(path, "]") &&
           !tp_str_is(path, "[vsyscall]");
}

tp_str tp_region_path(const tp_strings *strings, const tp_region *region)
{
    tp_str path = tp_strings_get(strings, region->path);
    tp_str_eat_suffix(&path, " (deleted)");
    return path;
}

tp_memory_kind tp_classify_region(const tp_strings *strings, const tp_region *region)
{
    tp_str path = tp_region_path(strings, region);
    if (tp_str_starts_with(path, "[kernel.kallsyms]") || tp_str_starts_with(path, "[guest.kernel.kallsyms"))
        return TP_MEMORY_KERNEL;
    if (tp_str_starts_with(path, "[vdso") || tp_str_starts_with(tp_path_base(path), "linux-vdso"))
        return TP_MEMORY_VDSO;
    if (names_module(path, region))
        return TP_MEMORY_MODULE;
    if (region->build_id || region->chosen_file || !names_no_file(path))
        return TP_MEMORY_FILE;
    // Only a file has offsets.
    bool lost_name = !path.size && (region->offset || region->has_bias);
    return lost_name || tp_region_is_whole_space(region) ? TP_MEMORY_UNNAMED : TP_MEMORY_ANONYMOUS;
}
