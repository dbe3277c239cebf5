// SPDX-License-Identifier: Apache-2.0
// dynamic.h - what an ELF file's dynamic section says of its role.
#pragma once

#include "base/vec.h"
#include "object/object.h"

// Texts are borrowed from the object.
typedef struct {
    TP_VEC(tp_str) needed; // the libraries that it links to. First, so that TP_AUTO_FREE frees it.
    tp_str soname;
    bool is_pie;
} tp_dynamic_facts;

// A file without the section leaves *out zeroed.
TP_MUST_USE tp_error *tp_read_dynamic_facts(const tp_object *object, tp_dynamic_facts *out);
