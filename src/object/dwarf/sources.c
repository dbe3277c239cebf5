// SPDX-License-Identifier: Apache-2.0
// sources.c - what listings ask about a source file: its folder, its checksum and its embedded text.
#include "object/dwarf/lines.h"
#include "object/dwarf/spans.h"

static tp_error *unit_of(const tp_context *context, tp_dwarf *dwarf, uint64_t address, tp_dwarf_unit **out)
{
    *out = NULL;
    TP_TRY(tp_dwarf_load(context, dwarf, NULL, 0));
    for (tp_dwarf_unit_map map = TP_UNITS_DECLARED; map <= TP_UNITS_SCANNED && !*out; map++) {
        const tp_dwarf_span_vec *units;
        TP_TRY(tp_dwarf_unit_spans(context, dwarf, map, &units));
        const tp_dwarf_span *span = tp_dwarf_span_at(units, address);
        if (span)
            TP_TRY(tp_dwarf_unit_at(&dwarf->main, span->offset, NULL, out));
    }
    return NULL;
}

tp_error *tp_dwarf_source_info(const tp_context *context, tp_dwarf *dwarf, uint64_t address, const char *file,
                               tp_source_info *out)
{
    *out = (tp_source_info){.compilation_folder = ""};
    tp_dwarf_unit *unit;
    TP_TRY(unit_of(context, dwarf, address, &unit));
    if (!unit)
        return NULL;
    out->compilation_folder = unit->folder;
    TP_TRY(tp_dwarf_unit_find_lines(unit));
    for (size_t i = 0; unit->lines && i < unit->lines->files.count && !out->md5 && !out->text; i++) {
        const tp_line_file *item = &unit->lines->files.items[i];
        if (!item->name || !tp_str_ends_with(tp_str_of(file), item->name))
            continue;
        const char *path;
        TP_TRY(tp_dwarf_unit_path(unit, i, &path));
        if (strcmp(path, file) == 0) {
            out->md5 = item->md5;
            out->text = item->text;
        }
    }
    return NULL;
}
