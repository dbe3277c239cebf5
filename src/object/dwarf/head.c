// SPDX-License-Identifier: Apache-2.0
// head.c - inflates only the start of a large .debug_info, when the first queries need no more.
#include "object/dwarf/spans.h"

// Inflating can stop early only in zlib, which is two to three times slower than libdeflate.
enum { LARGE_SECTION = 8 << 20, WORTHWHILE_PART = 4 };

// Where the last unit with a query ends, at the latest. UINT64_MAX if .debug_aranges does not tell.
static uint64_t end_of_units_hit(const tp_dwarf_span_vec *units, const tp_dwarf_query *queries, size_t count)
{
    uint64_t last = 0, end = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const tp_dwarf_span *span = tp_dwarf_span_at(units, queries[i].address);
        if (!span)
            return UINT64_MAX;
        last = TP_MAX(last, span->offset);
    }
    for (size_t i = 0; i < units->count; i++)
        if (units->items[i].offset > last)
            end = TP_MIN(end, units->items[i].offset);
    return end;
}

bool tp_dwarf_may_load_head(const tp_dwarf_file *file, const tp_section *info)
{
    return info && info->compression != TP_UNCOMPRESSED && info->size >= LARGE_SECTION &&
           file->object->type != TP_OBJECT_RELOCATABLE;
}

tp_error *tp_dwarf_load_head(const tp_context *context, tp_dwarf_file *file, const tp_section *info,
                             const tp_dwarf_query *queries, size_t count)
{
    const tp_dwarf_span_vec *units;
    TP_TRY(tp_dwarf_unit_spans(context, file->dwarf, TP_UNITS_DECLARED, &units));
    uint64_t end = end_of_units_hit(units, queries, count);
    tp_blob_free(&file->info_head);
    if (end > info->size / WORTHWHILE_PART || info->size > (uint64_t)tp_section_size_limit(context))
        return NULL;
    return tp_decompress_start(info->compression, info->stored, end, &file->info_head);
}
