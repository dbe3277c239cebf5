// SPDX-License-Identifier: Apache-2.0
// vec.h - growable arrays with one owner. A zeroed vector is empty.
// The macros that grow one return false when memory runs out, and evaluate `vec` more than once.
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define TP_VEC(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

typedef TP_VEC(uint32_t) tp_u32_vec;
typedef TP_VEC(uint64_t) tp_u64_vec;
typedef TP_VEC(int64_t) tp_i64_vec;

// Frees a local vector, or a local pointer from malloc, at the end of its scope.
#define TP_AUTO_FREE TP_CLEANUP(tp_free_first_pointer)

static inline void tp_free_first_pointer(void *variable)
{
    void *pointer;
    memcpy(&pointer, variable, sizeof pointer);
    free(pointer);
}

// Used by the macros below. `items` is the address of the vector's pointer.
TP_MUST_USE bool tp_vec_grow_(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size);
TP_MUST_USE bool tp_vec_append_(void *items, size_t *count, size_t *capacity, const void *more, size_t extra,
                                size_t item_size);

// Makes room for `extra` more items.
#define tp_vec_reserve(vec, extra)                \
    ((vec)->capacity - (vec)->count >= (extra) || \
     tp_vec_grow_(&(vec)->items, &(vec)->capacity, (vec)->count, (extra), sizeof(__typeof__(*(vec)->items))))

#define tp_vec_push(vec, ...) (tp_vec_reserve(vec, 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

// Appends `extra` items from `more`, which must lie outside the vector, or zeroed items if it is NULL.
#define tp_vec_append(vec, more, extra) \
    tp_vec_append_(&(vec)->items, &(vec)->count, &(vec)->capacity, (more), (extra), sizeof(__typeof__(*(vec)->items)))

#define tp_vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

// Like malloc of count * size, freed by free(). A large block asks for huge pages, without which -top on 100,000
// samples takes 7% longer.
void *tp_alloc_large(size_t count, size_t size);
