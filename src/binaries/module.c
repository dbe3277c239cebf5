// SPDX-License-Identifier: Apache-2.0
// module.c - tells what a region's name stands for, and keeps each distinct module once.
#include "binaries/module.h"

#include "base/path.h"
#include "binaries/cache.h"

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

static bool names_kernel_module(tp_str path, const tp_region *region)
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

bool tp_region_is_deleted(const tp_strings *strings, const tp_region *region)
{
    return region->is_deleted || tp_region_path(strings, region).size < tp_strings_get(strings, region->path).size;
}

tp_memory_kind tp_classify_region(const tp_strings *strings, const tp_region *region)
{
    tp_str path = tp_region_path(strings, region);
    if (tp_str_starts_with(path, "[kernel.kallsyms]") || tp_str_starts_with(path, "[guest.kernel.kallsyms"))
        return TP_MEMORY_KERNEL;
    if (tp_str_starts_with(path, "[vdso") || tp_str_starts_with(tp_path_base(path), "linux-vdso"))
        return TP_MEMORY_VDSO;
    if (names_kernel_module(path, region))
        return TP_MEMORY_KERNEL_MODULE;
    if (region->build_id || region->chosen_file || region->module || !names_no_file(path))
        return TP_MEMORY_FILE;
    // Only a file has offsets.
    bool lost_name = !path.size && (region->offset || region->has_bias);
    return lost_name || tp_region_is_whole_space(region) ? TP_MEMORY_UNNAMED : TP_MEMORY_ANONYMOUS;
}

const tp_module *tp_binaries_module(tp_binaries *binaries, uint32_t number)
{
    TP_HOLD(&binaries->lock);
    return number && number <= binaries->modules.count ? binaries->modules.items[number - 1] : NULL;
}

// Replaces a text by the cache's copy, and adds the copy's number to the key.
static void keep_text(tp_binaries *cache, const char **text, tp_buffer *key)
{
    tp_string_id id = 0;
    tp_buffer_fail(key, tp_strings_intern(&cache->texts, tp_str_of(*text), &id));
    *text = id ? tp_strings_get(&cache->texts, id).data : NULL;
    tp_put(key, (tp_str){(const char *)&id, sizeof id});
}

static void keep_attempt(tp_binaries *cache, tp_attempt *attempt, tp_buffer *key)
{
    keep_text(cache, &attempt->path, key);
    keep_text(cache, &attempt->detail, key);
    tp_put_char(key, (char)attempt->miss);
}

tp_error *tp_cache_add_module(tp_binaries *cache, const tp_module *module, uint32_t *number)
{
    tp_module copy = *module;
    TP_AUTO_FREE TP_VEC(tp_attempt) attempts = {0};
    TP_TRY_ALLOC(tp_vec_append(&attempts, module->attempts, module->attempt_count));
    const uint32_t verdict[] = {copy.kind, copy.binary ? copy.binary->number : 0, copy.id_check, copy.is_from_process};
    TP_AUTO_BUFFER key = {0};
    tp_put(&key, (tp_str){(const char *)verdict, sizeof verdict});
    tp_put(&key, (tp_str){(const char *)&copy.evidence, sizeof copy.evidence});

    TP_HOLD(&cache->lock);
    keep_text(cache, &copy.path, &key);
    keep_attempt(cache, &copy.failure, &key);
    for (size_t i = 0; i < attempts.count; i++)
        keep_attempt(cache, &attempts.items[i], &key);
    TP_TRY(tp_buffer_finish(&key));
    *number = tp_strings_find(&cache->module_keys, tp_buffer_str(&key));
    if (*number != TP_NONE)
        return NULL;
    copy.attempts = tp_arena_copy(&cache->arena, attempts.items, attempts.count, sizeof *attempts.items);
    const tp_module *kept = tp_arena_copy(&cache->arena, &copy, 1, sizeof copy);
    TP_TRY_ALLOC(copy.attempts && kept && tp_vec_reserve(&cache->modules, 1));
    TP_TRY(tp_strings_intern(&cache->module_keys, tp_buffer_str(&key), number));
    cache->modules.items[cache->modules.count++] = kept;
    return NULL;
}
