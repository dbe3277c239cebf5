// SPDX-License-Identifier: Apache-2.0
// function_bounds.c - reads the bounds of functions from each format's unwind tables.
#include "base/sort.h"
#include "object/cfi.h"
#include "object/internal.h"

struct tp_function_bounds {
    const tp_object *object;
    TP_VEC(tp_function_range) listed; // from the table of PE or Mach-O, sorted by start
    tp_cfi eh_frame;                  // searched in place
};

// Each start is stored as its distance from the one before, and a function ends where the next one starts.
static tp_error *list_macho_functions(const tp_object *object, tp_function_bounds *bounds)
{
    tp_cursor c = tp_object_cursor(object, object->state->function_starts);
    for (uint64_t address = object->image_base, step; (step = tp_cursor_varint(&c)) != 0;) {
        address += step;
        uint64_t start = object->machine == EM_ARM ? address & ~(uint64_t)1 : address;
        TP_TRY_ALLOC(tp_vec_push(&bounds->listed, (tp_function_range){.start = start, .end = UINT64_MAX}));
    }
    return NULL;
}

static tp_cursor pe_cursor_at(const tp_object *object, uint32_t offset_in_image)
{
    return tp_object_cursor(object, tp_object_bytes_at(object, object->image_base + offset_in_image));
}

// On Arm, an entry of the exception table holds the function's length, or else points at a word that does.
static uint64_t pe_arm_function_size(const tp_object *object, uint32_t entry)
{
    tp_cursor unwind = pe_cursor_at(object, entry);
    uint64_t units = entry & 3 ? entry >> 2 & 0x7ff : tp_cursor_u32(&unwind) & 0x3ffff;
    return units * (object->machine == EM_ARM ? 2 : 4);
}

// The exception table has every function that calls another, on all CPUs but 32-bit x86.
static tp_error *list_pe_functions(const tp_object *object, tp_function_bounds *bounds)
{
    enum { CONTINUES_ANOTHER = 0x20 }; // x86-64's UNW_FLAG_CHAININFO
    for (tp_cursor c = tp_object_cursor(object, object->state->function_starts); tp_cursor_left(&c) > 0;) {
        uint32_t start = tp_cursor_u32(&c) & (object->machine == EM_ARM ? ~1U : ~0U);
        tp_function_range range = {.start = object->image_base + start};
        bool continues = false;
        if (object->machine == EM_X86_64) {
            range.end = object->image_base + tp_cursor_u32(&c);
            tp_cursor unwind = pe_cursor_at(object, tp_cursor_u32(&c));
            continues = tp_cursor_u8(&unwind) & CONTINUES_ANOTHER;
        } else {
            range.end = range.start + pe_arm_function_size(object, tp_cursor_u32(&c));
        }
        if (c.failed || range.end <= range.start)
            continue;
        tp_function_range *last = bounds->listed.count ? &bounds->listed.items[bounds->listed.count - 1] : NULL;
        if (continues && last && last->end == range.start)
            last->end = range.end;
        else
            TP_TRY_ALLOC(tp_vec_push(&bounds->listed, range));
    }
    return NULL;
}

static tp_error *read_bounds(const tp_context *context, const tp_object *object, tp_function_bounds *bounds)
{
    bounds->object = object;
    if (object->format == TP_OBJECT_MACHO)
        TP_TRY(list_macho_functions(object, bounds));
    else if (object->format == TP_OBJECT_PE)
        TP_TRY(list_pe_functions(object, bounds));
    if (!bounds->listed.count)
        return tp_cfi_open(context, object, TP_EH_FRAME, &bounds->eh_frame);
    TP_TRY_ALLOC(tp_sort_by_key(bounds->listed.items, bounds->listed.count, sizeof *bounds->listed.items));
    return NULL;
}

void tp_function_bounds_free(tp_function_bounds *bounds)
{
    if (!bounds)
        return;
    tp_vec_free(&bounds->listed);
    tp_cfi_free(&bounds->eh_frame);
    free(bounds);
}

tp_error *tp_object_function_bounds(const tp_context *context, const tp_object *object, const tp_function_bounds **out)
{
    struct tp_object_state *state = object->state;
    tp_error *error = NULL;
    pthread_mutex_lock(&state->bounds_lock);
    if (!state->bounds) {
        tp_function_bounds *bounds = calloc(1, sizeof *bounds);
        error = bounds ? read_bounds(context, object, bounds) : tp_error_nomem();
        if (error)
            tp_function_bounds_free(bounds);
        else
            state->bounds = bounds;
    }
    *out = state->bounds;
    pthread_mutex_unlock(&state->bounds_lock);
    return error;
}

static size_t count_listed_up_to(const tp_function_bounds *bounds, uint64_t address)
{
    return tp_count_keys_up_to(bounds->listed.items, bounds->listed.count, sizeof *bounds->listed.items, address);
}

// The end of the code that holds the address: that of its section, or in a file without sections, of its segment.
static uint64_t end_of_code(const tp_object *object, uint64_t address)
{
    if (!tp_object_is_code(object, address))
        return address;
    const tp_section *section = tp_object_section_at(object, address);
    if (section)
        return tp_range_end(section->address, section->size);
    const tp_segment *segment = tp_object_segment_at(object, address);
    return tp_range_end(segment->address, segment->memory_size);
}

bool tp_function_bounds_find(const tp_function_bounds *bounds, uint64_t address, tp_function_range *out)
{
    size_t count = count_listed_up_to(bounds, address);
    tp_cfi_entry entry;
    if (count) {
        *out = bounds->listed.items[count - 1];
        if (count < bounds->listed.count)
            out->end = TP_MIN(out->end, bounds->listed.items[count].start);
    } else if (tp_cfi_find_entry(&bounds->eh_frame, address, &entry)) {
        *out = (tp_function_range){
            .start = entry.start,
            .end = tp_range_end(entry.start, entry.size),
            .is_signal_frame = entry.is_signal_frame,
        };
    } else {
        return false;
    }
    uint64_t limit = end_of_code(bounds->object, out->start);
    out->end = TP_MIN(out->end, limit);
    return address < out->end;
}

uint64_t tp_function_bounds_next_start(const tp_function_bounds *bounds, uint64_t address)
{
    size_t next = count_listed_up_to(bounds, address);
    return next < bounds->listed.count ? bounds->listed.items[next].start
                                       : tp_cfi_next_start(&bounds->eh_frame, address);
}

uint64_t tp_function_bounds_latest_end(const tp_function_bounds *bounds, uint64_t address)
{
    tp_function_range range;
    return tp_function_bounds_find(bounds, address, &range) ? range.end
                                                            : tp_function_bounds_next_start(bounds, address);
}
