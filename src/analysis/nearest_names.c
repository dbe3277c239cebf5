// SPDX-License-Identifier: Apache-2.0
// nearest_names.c - ranks names by the fewest edits that make the pattern occur in them, ignoring case.
#include "analysis/nearest_names.h"

#include "base/sort.h"

enum { MOST_SUGGESTIONS = 3, PATTERN_BITS = 64 };

// The end of the pattern, which is the telling part of a name, as a bit for each position.
typedef struct {
    uint64_t positions[256];
    unsigned size;
} bit_pattern;

static void compile(bit_pattern *compiled, tp_str pattern)
{
    unsigned char kept[PATTERN_BITS];
    unsigned size = 0;
    for (size_t i = pattern.size; i-- > 0 && size < PATTERN_BITS;)
        if (!strchr("\\^$", pattern.data[i]))
            kept[size++] = (unsigned char)pattern.data[i];
    *compiled = (bit_pattern){.size = size};
    for (unsigned i = 0; i < size; i++) {
        unsigned char c = kept[size - 1 - i];
        compiled->positions[c] |= (uint64_t)1 << i;
        compiled->positions[tp_is_letter((char)c) ? c ^ 0x20 : c] |= (uint64_t)1 << i;
    }
}

// Myers's bit-parallel search: `up` and `down` hold the steps between the cells of one column of the edit table.
static unsigned edits_to_occur(const bit_pattern *pattern, tp_str name)
{
    uint64_t up = UINT64_MAX, down = 0, last = (uint64_t)1 << (pattern->size - 1);
    unsigned edits = pattern->size, fewest = edits;
    for (size_t i = 0; i < name.size; i++) {
        uint64_t equal = pattern->positions[(unsigned char)name.data[i]];
        uint64_t diagonal = (((equal & up) + up) ^ up) | equal | down;
        uint64_t grew = down | ~(diagonal | up), shrank = up & diagonal;
        edits = edits + ((grew & last) != 0) - ((shrank & last) != 0);
        fewest = TP_MIN(fewest, edits);
        up = shrank << 1 | ~(diagonal | grew << 1);
        down = diagonal & grew << 1;
    }
    return fewest;
}

typedef struct {
    unsigned edits;
    tp_str name;
} suggestion;

static int compare_suggestions(suggestion a, suggestion b)
{
    int order = TP_COMPARE(a.edits, b.edits);
    order = order ? order : TP_COMPARE(a.name.size, b.name.size);
    return order ? order : tp_str_compare(a.name, b.name);
}

// Keeps the best few in order. `best` has one spare place.
static void offer(suggestion *best, size_t *count, suggestion next)
{
    size_t at = 0;
    while (at < *count && compare_suggestions(best[at], next) < 0)
        at++;
    if (at < *count && tp_str_equal(best[at].name, next.name))
        return;
    memmove(best + at + 1, best + at, (*count - at) * sizeof *best);
    best[at] = next;
    *count = TP_MIN(*count + 1, MOST_SUGGESTIONS);
}

void tp_put_nearest_names(tp_buffer *out, tp_str pattern, const tp_str *names, size_t count)
{
    bit_pattern compiled;
    compile(&compiled, pattern);
    if (compiled.size < 2)
        return;
    suggestion best[MOST_SUGGESTIONS + 1];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned edits = edits_to_occur(&compiled, names[i]);
        if (edits <= (compiled.size + 1) / 3)
            offer(best, &found, (suggestion){edits, names[i]});
    }
    for (size_t i = 0; i < found; i++) {
        tp_puts(out, i > 0 ? ", " : found > 1 ? " (nearest names: " : " (nearest name: ");
        tp_put(out, best[i].name);
    }
    if (found > 0)
        tp_put_char(out, ')');
}
