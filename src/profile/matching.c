// SPDX-License-Identifier: Apache-2.0
// matching.c - finds an input's records among those of the merged result.
#include "profile/matching.h"

#include "base/sort.h"

enum { BLOCK = 64, RECORD_SIZE = 64, MAPPING_ROUNDING = 0x1000 };

typedef struct {
    uint64_t pages, offset, name;
} mapping_key;

// pprof: mappings are equal whatever their start, and their size counts in whole pages.
static mapping_key key_of(const tp_mapping *mapping)
{
    uint64_t pages = (mapping->limit - mapping->start + MAPPING_ROUNDING - 1) / MAPPING_ROUNDING;
    return (mapping_key){pages, mapping->offset, mapping->build_id ? mapping->build_id : mapping->file};
}

static inline mapping_key renumbered_mapping(const tp_import *import, size_t index)
{
    mapping_key key = key_of(&import->from->mappings.items[index]);
    key.name = import->strings[key.name];
    return key;
}

static inline uint64_t hash_mapping(const tp_import *import, size_t index)
{
    mapping_key key = renumbered_mapping(import, index);
    return tp_hash_mix(tp_hash_mix(tp_hash_mix(0, key.name), key.pages), key.offset);
}

static inline const void *mapping_record(const tp_import *import, uint32_t known)
{
    return &import->to->mappings.items[known];
}

static inline bool same_mapping(const tp_import *import, size_t index, uint32_t known)
{
    mapping_key ours = renumbered_mapping(import, index), theirs = key_of(&import->to->mappings.items[known]);
    return ours.pages == theirs.pages && ours.offset == theirs.offset && ours.name == theirs.name;
}

uint32_t tp_match_mapping(const tp_import *import, uint32_t index, uint64_t *hash)
{
    *hash = hash_mapping(import, index);
    tp_probe probe = tp_index_probe(&import->importer->mappings, *hash);
    uint32_t known;
    while ((known = tp_probe_next(&probe)) != TP_NONE && !same_mapping(import, index, known)) {
    }
    return known;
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

inline uint64_t tp_shifted_address(const tp_import *import, const tp_location *location)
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
    bool mappings_agree = ours->mapping == TP_NONE || theirs->mapping == TP_NONE
                              ? ours->mapping == theirs->mapping
                              : import->mappings[ours->mapping] == theirs->mapping;
    if (!mappings_agree || tp_shifted_address(import, ours) != theirs->address ||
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

// Takes a block of records through each step of the lookup together, so that their cache misses overlap.
// One by one, a merge of 1,000 profiles takes 7% longer. Only the first candidate is tried.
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
                tp_prefetch_record(kind.record(import, candidates[i]), RECORD_SIZE);
        }
        for (size_t i = 0; kind.details && i < size; i++)
            if (candidates[i] != TP_NONE)
                tp_prefetch_record(kind.details(import, candidates[i]), RECORD_SIZE);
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
    tp_strings_find_all(&import->to->strings, &from->strings, import->strings);
    match_all(import, (record_kind){hash_function, function_record, NULL, same_function}, &import->builder->functions,
              from->functions.count, import->functions);
    match_all(import, (record_kind){hash_mapping, mapping_record, NULL, same_mapping}, &import->importer->mappings,
              from->mappings.count, import->mappings);
    match_all(import, (record_kind){hash_location, location_record, location_lines, same_location},
              &import->importer->locations, from->locations.count, import->locations);
}

// The steps from a record to its place in the result's index. Each reads what the one before asked for.
typedef enum { FETCH_RECORD, FETCH_STRING_NUMBER, FETCH_SLOT } fetch_step;

TP_PREFETCHER void prefetch_mapping(const tp_import *import, uint32_t index, fetch_step step)
{
    const tp_mapping *mapping = &import->from->mappings.items[index];
    if (step == FETCH_RECORD) {
        tp_prefetch_record(mapping, sizeof *mapping);
        __builtin_prefetch(&import->mappings[index]);
    } else if (step == FETCH_STRING_NUMBER) {
        __builtin_prefetch(&import->strings[mapping->file]);
    } else if (import->mappings[index] == TP_NONE) {
        tp_index_prefetch(&import->importer->mappings, hash_mapping(import, index));
    }
}

TP_PREFETCHER void prefetch_function(const tp_import *import, uint32_t index, fetch_step step)
{
    const tp_function *function = &import->from->functions.items[index];
    if (step == FETCH_RECORD) {
        tp_prefetch_record(function, sizeof *function);
        __builtin_prefetch(&import->functions[index]);
    } else if (step == FETCH_STRING_NUMBER) {
        __builtin_prefetch(&import->strings[function->name]);
    } else if (import->functions[index] == TP_NONE) {
        tp_index_prefetch(&import->builder->functions, hash_function(import, index));
    }
}

void tp_prefetch_locations(const tp_import *import, const uint32_t *indexes, size_t count)
{
    const tp_location *locations = import->from->locations.items;
    for (size_t i = 0; i < count; i++)
        tp_prefetch_record(&locations[indexes[i]], sizeof *locations);
    for (size_t i = 0; i < count; i++)
        if (locations[indexes[i]].line_count)
            tp_prefetch_record(&import->from->lines.items[locations[indexes[i]].first_line], sizeof(tp_line));
    for (fetch_step step = FETCH_RECORD; step <= FETCH_SLOT; step++) {
        for (size_t i = 0; i < count; i++) {
            const tp_location *location = &locations[indexes[i]];
            if (location->mapping != TP_NONE)
                prefetch_mapping(import, location->mapping, step);
            if (location->line_count)
                prefetch_function(import, import->from->lines.items[location->first_line].function, step);
        }
    }
}
