// SPDX-License-Identifier: Apache-2.0
// matching.c - finds a source's records among those of the merged result.
#include "profile/matching.h"

#include "base/sort.h"

enum { BLOCK = 64, MAPPING_ROUNDING = 0x1000 };

typedef struct {
    uint64_t pages, offset, name;
} mapping_key;

// pprof: mappings are equal whatever their start, and their size counts in whole pages.
static mapping_key key_of(const tp_mapping *mapping)
{
    uint64_t pages = (mapping->limit - mapping->start + MAPPING_ROUNDING - 1) / MAPPING_ROUNDING;
    return (mapping_key){pages, mapping->offset, mapping->build_id ? mapping->build_id : mapping->file};
}

uint32_t tp_match_mapping(const tp_import *import, uint32_t index, uint64_t *hash)
{
    mapping_key key = key_of(&import->from->mappings.items[index]);
    key.name = import->strings[key.name];
    *hash = tp_hash_bytes(&key, sizeof key, 0);
    tp_probe probe = tp_index_probe(&import->importer->mappings, *hash);
    for (uint32_t at; (at = tp_probe_next(&probe)) != TP_NONE;) {
        mapping_key known = key_of(&import->to->mappings.items[at]);
        if (known.pages == key.pages && known.offset == key.offset && known.name == key.name)
            return at;
    }
    return TP_NONE;
}

// A record that refers to something unknown holds TP_NONE there, and so equals nothing.
typedef struct {
    uint64_t (*hash)(const tp_import *import, size_t index);
    const void *(*record)(const tp_import *import, uint32_t known);
    const void *(*details)(const tp_import *import, uint32_t known); // what the record points to
    bool (*equal)(const tp_import *import, size_t index, uint32_t known);
} record_kind;

static inline tp_function renumbered_function(const tp_import *import, size_t index)
{
    const tp_function *function = &import->from->functions.items[index];
    return (tp_function){0, import->strings[function->name], import->strings[function->system_name],
                         import->strings[function->file], function->start_line};
}

static inline uint64_t hash_function(const tp_import *import, size_t index)
{
    tp_function function = renumbered_function(import, index);
    return tp_function_hash(&function);
}

static inline const void *function_record(const tp_import *import, uint32_t known)
{
    return &import->to->functions.items[known];
}

static inline bool same_function(const tp_import *import, size_t index, uint32_t known)
{
    tp_function function = renumbered_function(import, index);
    return tp_functions_equal(&function, &import->to->functions.items[known]);
}

uint64_t tp_shifted_address(const tp_import *import, const tp_location *location)
{
    uint32_t mapping = location->mapping == TP_NONE ? TP_NONE : import->mappings[location->mapping];
    if (mapping == TP_NONE)
        return location->address;
    return location->address - import->from->mappings.items[location->mapping].start +
           import->to->mappings.items[mapping].start;
}

static inline uint64_t hash_location(const tp_import *import, size_t index)
{
    const tp_location *location = &import->from->locations.items[index];
    uint64_t mapping = location->mapping == TP_NONE ? TP_NONE : import->mappings[location->mapping];
    uint64_t hash = tp_hash_mix(mapping << 32 | location->placement.binary, tp_shifted_address(import, location));
    for (size_t i = 0; i < location->line_count; i++) {
        const tp_line *line = &import->from->lines.items[location->first_line + i];
        hash = tp_hash_mix(hash + (uint64_t)line->column,
                           (uint64_t)import->functions[line->function] << 32 ^ (uint64_t)line->line);
    }
    return hash;
}

static inline const void *location_record(const tp_import *import, uint32_t known)
{
    return &import->to->locations.items[known];
}

static inline const void *location_lines(const tp_import *import, uint32_t known)
{
    const tp_location *location = &import->to->locations.items[known];
    return location->line_count ? (const void *)&import->to->lines.items[location->first_line] : location;
}

// Locations that translate differently are of different builds, however alike their mappings look.
static inline bool same_placement(tp_placement a, tp_placement b)
{
    return a.binary == b.binary && a.miss == b.miss && (!a.binary || a.address == b.address);
}

__attribute__((always_inline)) static inline bool same_location(const tp_import *import, size_t index, uint32_t known)
{
    const tp_location *ours = &import->from->locations.items[index], *theirs = &import->to->locations.items[known];
    bool same_mapping = ours->mapping == TP_NONE || theirs->mapping == TP_NONE
                            ? ours->mapping == theirs->mapping
                            : import->mappings[ours->mapping] == theirs->mapping;
    if (!same_mapping || tp_shifted_address(import, ours) != theirs->address ||
        ours->line_count != theirs->line_count || ours->is_folded != theirs->is_folded ||
        !same_placement(ours->placement, theirs->placement))
        return false;
    for (size_t i = 0; i < ours->line_count; i++) {
        const tp_line *a = &import->from->lines.items[ours->first_line + i],
                      *b = &import->to->lines.items[theirs->first_line + i];
        if (import->functions[a->function] != b->function || a->line != b->line || a->column != b->column)
            return false;
    }
    return true;
}

uint32_t tp_match_location(const tp_import *import, uint32_t index, uint64_t *hash)
{
    *hash = hash_location(import, index);
    tp_probe probe = tp_index_probe(&import->importer->locations, *hash);
    uint32_t known;
    while ((known = tp_probe_next(&probe)) != TP_NONE && !same_location(import, index, known)) {
    }
    return known;
}

static inline void prefetch_two_lines(const void *start)
{
    __builtin_prefetch(start);
    __builtin_prefetch((const void *)((uintptr_t)start + 63));
}

// Takes a block of records through each step of the lookup together, so that their cache misses overlap.
// Only the first candidate is tried.
__attribute__((always_inline)) static inline void match_all(const tp_import *import, record_kind kind,
                                                            const tp_index *index, size_t count, uint32_t *matches)
{
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t size = TP_MIN(BLOCK, count - first);
        uint64_t hashes[BLOCK];
        uint32_t candidates[BLOCK];
        for (size_t i = 0; i < size; i++)
            tp_index_prefetch(index, hashes[i] = kind.hash(import, first + i));
        for (size_t i = 0; i < size; i++) {
            tp_probe probe = tp_index_probe(index, hashes[i]);
            if ((candidates[i] = tp_probe_next(&probe)) != TP_NONE)
                prefetch_two_lines(kind.record(import, candidates[i]));
        }
        for (size_t i = 0; kind.details && i < size; i++)
            if (candidates[i] != TP_NONE)
                prefetch_two_lines(kind.details(import, candidates[i]));
        for (size_t i = 0; i < size; i++)
            if (candidates[i] != TP_NONE && kind.equal(import, first + i, candidates[i]))
                matches[first + i] = candidates[i];
    }
}

void tp_match_in_bulk(const tp_import *import)
{
    const tp_profile *from = import->from;
    import->strings[0] = 0;
    if (!import->to->locations.count)
        return;
    tp_strings_find_many(&import->to->strings, from->strings.texts.items, from->strings.texts.count,
                         import->strings + 1);
    match_all(import, (record_kind){hash_function, function_record, NULL, same_function}, &import->builder->functions,
              from->functions.count, import->functions);
    uint64_t hash;
    for (uint32_t i = 0; i < from->mappings.count; i++)
        import->mappings[i] = tp_match_mapping(import, i, &hash);
    match_all(import, (record_kind){hash_location, location_record, location_lines, same_location},
              &import->importer->locations, from->locations.count, import->locations);
}
