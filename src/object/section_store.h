// SPDX-License-Identifier: Apache-2.0
// section_store.h - lets a program keep inflated sections between its runs. The library has no store.
#pragma once

#include "object/object.h"

// A store gives out no index that was made under another version.
enum { TP_SECTION_INDEX_VERSION = 1 };

typedef struct {
    // Sets *out to exactly what the section inflates to, followed by any index of it; or leaves *out empty. Called
    // from any thread.
    tp_error *(*find)(const tp_context *context, const tp_object *object, const tp_section *section, tp_blob *out);
    // Called just before an object is closed.
    void (*keep)(const tp_object *object);
} tp_section_store;

// The store serves the whole process. Set it before any other thread starts.
void tp_set_section_store(const tp_section_store *store);

// The section's contents if this process has inflated them and applied no relocations, and otherwise nothing.
tp_bytes tp_section_newly_inflated(const tp_object *object, const tp_section *section);

// After tp_object_read: the index that came from the store with the section's contents, or nothing.
tp_bytes tp_section_stored_index(const tp_object *object, const tp_section *section);
