// SPDX-License-Identifier: Apache-2.0
#include "support/symbols.h"

enum { MAX_LOOKUPS = 40 };

tp_error *fuzz_symbols(const tp_symbols *symbols)
{
    tp_symbol found;
    tp_symbols_find(symbols, 0x1000, &found); // by a scan, before there is an index
    tp_symbols_find_name(symbols, "main", &found);
    fuzz_touch_string(tp_symbols_source(symbols));
    TP_AUTO_FREE tp_symbol_vec all = {0};
    TP_TRY(tp_symbols_list(symbols, 0, UINT64_MAX, &all));
    for (size_t i = 0; i < all.count && i < MAX_LOOKUPS; i++) {
        if (!tp_symbols_find(symbols, all.items[i].address + i % 2, &found))
            continue;
        fuzz_touch_string(found.name);
        fuzz_touch_string(found.module);
        fuzz_touch_string(tp_symbols_file(symbols, &found));
    }
    TP_AUTO_FREE tp_code_mark_vec marks = {0};
    return tp_symbols_marks(symbols, &marks);
}

tp_error *fuzz_resolve(tp_resolver *resolver, unsigned variant, const uint64_t *addresses, size_t count)
{
    tp_resolve_options options = {.no_inlines = variant & 1,
                                  .start_files = variant & 2,
                                  .debug_names = variant & 4,
                                  .like_llvm = variant & 8,
                                  .as_data = variant & 16};
    TP_AUTO_ARENA arena = {0};
    tp_resolution *answers = TP_NEW(&arena, tp_resolution, count);
    TP_TRY_ALLOC(answers);
    TP_TRY(tp_resolve(&fuzz_context, resolver, &options, addresses, count, &arena, answers));
    for (size_t i = 0; i < count; i++) {
        for (uint32_t depth = 0; depth < answers[i].frame_count; depth++) {
            const tp_source_frame *frame = &answers[i].frames[depth];
            fuzz_touch_string(frame->name);
            fuzz_touch_string(frame->short_name);
            fuzz_touch_string(frame->file);
            fuzz_touch_string(frame->start_file);
        }
    }
    return NULL;
}
