// SPDX-License-Identifier: Apache-2.0
// section_store.h - lets a program keep inflated sections between its runs. The library has no store.
#pragma once

#include "object/object.h"

typedef struct {
    // Sets *out to exactly what the section inflates to, or leaves it empty. Called from any thread.
    tp_error *(*find)(const tp_context *context, const tp_section *section, tp_blob *out);
    // Called just before an object is closed.
    void (*keep)(const tp_object *object);
} tp_section_store;

// The store serves the whole process. Set it before any other thread starts.
void tp_set_section_store(const tp_section_store *store);

// The section's contents if this process has inflated them and applied no relocations, and otherwise nothing.
tp_bytes tp_section_newly_inflated(const tp_object *object, const tp_section *section);
