// SPDX-License-Identifier: Apache-2.0
// kernel.c - what is particular to the Linux kernel, its modules and its vDSO.
#include "binaries/kernel.h"

#include <link.h>
#include <sys/auxv.h>

#include "base/cursor.h"
#include "base/path.h"
#include "binaries/build_id.h"
#include "binaries/cache.h"
#include "object/notes.h"

enum { PAGE = 4 << 10, KERNEL_ALIGNMENT = 2 << 20, LARGEST_MODULE = 16 << 20 };

static bool bias_by_symbol(const tp_symbols *symbols, const char *name, uint64_t at, uint64_t alignment, uint64_t *bias)
{
    tp_symbol symbol;
    if (!symbols || !*name || !tp_symbols_find_name(symbols, name, &symbol) || (at - symbol.address) % alignment)
        return false;
    *bias = at - symbol.address;
    return true;
}

bool tp_kernel_bias(const tp_region *region, const char *path, const tp_symbols *symbols, const tp_object *object,
                    uint64_t *bias)
{
    // perf puts the symbol's address where a file's offset would be, and the region may start below it.
    uint64_t at = region->offset > region->start && region->offset < region->limit ? region->offset : region->start;
    const char *bracket = *path == '[' ? strchr(path, ']') : NULL, *named = bracket ? bracket + 1 : "";
    if (bias_by_symbol(symbols, named, at, PAGE, bias))
        return true;
    tp_symbol symbol;
    bool named_is_absent = *named && !(symbols && tp_symbols_find_name(symbols, named, &symbol));
    // The two usual symbols may lie whole pages apart. Without a name, the rounder bias tells them apart.
    static const char *const usual[] = {"_stext", "_text"};
    for (size_t i = 0; i < TP_COUNT_OF(usual); i++)
        if (bias_by_symbol(symbols, usual[i], at, KERNEL_ALIGNMENT, bias))
            return true;
    for (size_t i = 0; i < TP_COUNT_OF(usual) && !named_is_absent; i++)
        if (bias_by_symbol(symbols, usual[i], at, PAGE, bias))
            return true;
    for (size_t i = 0; object && i < object->segment_count; i++) {
        if (object->segments[i].executable) {
            *bias = at - object->segments[i].address;
            return *bias % KERNEL_ALIGNMENT == 0;
        }
    }
    return false;
}

bool tp_kallsyms_span_region(const tp_symbols *kallsyms, const tp_region *region)
{
    tp_symbol end;
    return tp_symbols_find_name(kallsyms, "_etext", &end) && end.address == region->limit;
}

bool tp_kallsyms_end_elsewhere(const tp_symbols *kallsyms, const tp_region *region, uint64_t bias)
{
    // perf ends the region at _etext, or far beyond it at _edata. A round limit was not taken from a symbol.
    uint64_t limit = region->limit - bias, near = (region->limit - region->start) / 8;
    tp_symbol end, data_end;
    if ((limit + 1) % PAGE <= 1 || !tp_symbols_find_name(kallsyms, "_etext", &end) || end.address == limit)
        return false;
    if (tp_symbols_find_name(kallsyms, "_edata", &data_end) && data_end.address == limit)
        return false;
    return region->start && limit - end.address + near < 2 * near;
}

tp_str tp_module_name(const char *path)
{
    tp_str name = tp_path_base(tp_str_of(path));
    if (tp_str_eat(&name, "["))
        return tp_str_head(name, tp_str_find_byte(name, ']'));
    return tp_str_head(name, tp_str_find(name, TP_STR(".ko")));
}

// The kernel spells a file's hyphens as underscores.
static bool is_module(const char *own, tp_str wanted)
{
    size_t i = 0;
    while (i < wanted.size && own[i] && own[i] == (wanted.data[i] == '-' ? '_' : wanted.data[i]))
        i++;
    return i && i == wanted.size && !own[i];
}

tp_error *tp_kallsyms_place_module(const tp_symbols *kallsyms, const tp_region *region, tp_str module, bool *out)
{
    TP_AUTO_FREE tp_symbol_vec symbols = {0};
    // An earlier symbol of the module shows that it lay lower. Its data may lie anywhere.
    uint64_t below = region->start > LARGEST_MODULE ? region->start - LARGEST_MODULE : 0;
    TP_TRY(tp_symbols_list(kallsyms, below, region->start + PAGE - 1, &symbols));
    size_t first = 0;
    while (first < symbols.count && !(symbols.items[first].code && is_module(symbols.items[first].module, module)))
        first++;
    *out = first < symbols.count && symbols.items[first].address >= region->start;
    return NULL;
}

tp_error *tp_is_running_kernel(const tp_context *context, const char *build_id, bool *out)
{
    *out = false;
    TP_AUTO_BLOB notes = {0};
    TP_TRY(tp_error_keep_fatal(tp_file_read(context, "/sys/kernel/notes", &notes)));
    tp_cursor cursor = tp_cursor_of(notes.bytes, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    TP_AUTO_BUFFER own = {0};
    tp_put_hex_bytes(&own, tp_elf_find_note(cursor, 4, "GNU", NT_GNU_BUILD_ID));
    *out = tp_build_id_matches(build_id, tp_buffer_cstring(&own));
    return tp_buffer_finish(&own);
}

tp_bytes tp_own_vdso(void)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return (tp_bytes){0};
    // The kernel maps the whole file, which ends with its section headers.
    return (tp_bytes){(const uint8_t *)header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
}

tp_error *tp_vouched_vdso_id(tp_binaries *binaries, const tp_context *context, const char *kernel_build_id,
                             uint64_t start, uint64_t limit, const char **id)
{
    *id = "";
    tp_bytes image = tp_own_vdso();
    // A 32-bit process gets another vDSO from the same kernel.
    bool is_alike = (start > UINT32_MAX) == (sizeof(void *) == sizeof(uint64_t)) && limit - start >= image.size;
    bool is_running = false;
    if (image.size && is_alike && *kernel_build_id)
        TP_TRY(tp_is_running_kernel(context, kernel_build_id, &is_running));
    tp_opened opened = {0};
    if (is_running)
        TP_TRY(tp_cache_open_memory(binaries, context, TP_OWN_VDSO_NAME, image, &opened));
    if (opened.binary)
        *id = opened.binary->object->build_id;
    return NULL;
}
