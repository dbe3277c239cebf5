// SPDX-License-Identifier: Apache-2.0
// dynamic.c - reads an ELF file's dynamic section.
#include "binaries/dynamic.h"

#include "base/cursor.h"

enum { MOST_ENTRIES = 1024 };

tp_error *tp_read_dynamic_facts(const tp_object *object, tp_dynamic_facts *out)
{
    const tp_section *dynamic = tp_object_section(object, ".dynamic"), *names = tp_object_section(object, ".dynstr");
    if (!dynamic || !names)
        return NULL;
    tp_cursor entries = tp_cursor_of(dynamic->stored, object->big_endian);
    for (size_t i = 0; i < MOST_ENTRIES && tp_cursor_left(&entries); i++) {
        uint64_t tag = tp_cursor_uint(&entries, object->word_size), value = tp_cursor_uint(&entries, object->word_size);
        tp_cursor at = tp_cursor_at(names->stored, value, false);
        tp_str name = tag == DT_NEEDED || tag == DT_SONAME ? tp_cursor_string(&at) : TP_STR("");
        if (tag == DT_NEEDED && name.size)
            TP_TRY_ALLOC(tp_vec_push(&out->needed, name));
        else if (tag == DT_SONAME)
            out->soname = name;
        out->is_pie |= tag == DT_FLAGS_1 && value & DF_1_PIE;
    }
    return NULL;
}
