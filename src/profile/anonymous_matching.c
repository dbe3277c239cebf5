// SPDX-License-Identifier: Apache-2.0
// anonymous_matching.c - pairs the anonymous functions of two builds, whose lines may have moved.
//
// Files are paired by the end of their paths. Within a file the functions keep their order, so the two lists are
// aligned like the lines of a diff. A pair scores for having moved as far as its neighbours did, for starting in the
// same column, and for having named callers and callees in common.
#include "base/buffer.h"
#include "base/sort.h"
#include "profile/anonymous.h"

enum { MOVED_ALIKE = 4, SAME_COLUMN = 2, SAME_CALLEE = 2, SAME_CALLER = 1, OTHER_CALLEES = 3, LEAST_SCORE = 3 };
enum { MOST_COMPONENTS = 16 };
#define MOST_PAIRS ((size_t)1 << 24) // of one file; beyond it the names stay as they are
#define SEVERAL (TP_NONE - 1)
#define UNKNOWN_SHIFT INT64_MIN

// A place where a function starts. Several records of one function, as merging leaves them, have one place.
typedef struct {
    tp_string_id file, name;
    uint32_t function; // one of those records
    uint32_t line, column;
    bool is_anonymous, shares_line;
    uint64_t callers, callees; // a bit for each name
    // Of the base: how far the nearest named functions before and after it have moved, and its counterpart.
    int64_t shift_before, shift_after;
    uint32_t counterpart;
    bool is_aligned;
} place;

typedef struct {
    const tp_profile *profile;
    const tp_u32_vec *samples; // those of this build, or NULL for all
    bool *is_used;             // for each function, whether those samples have it; NULL for all
    TP_VEC(place) places;      // by file, line and column
    tp_u32_vec place_of;       // for each function, or TP_NONE
    tp_map files;              // the first place of a file, by the hash of each ending of its path
    tp_map named;              // a named function's place, by the first place of its file and its name
} side;

static void free_side(side *self)
{
    free(self->is_used);
    tp_vec_free(&self->places);
    tp_vec_free(&self->place_of);
    tp_map_free(&self->files);
    tp_map_free(&self->named);
}

static uint64_t hash_text(tp_str text, uint64_t seed)
{
    return tp_hash_bytes(text.data, text.size, seed);
}

bool tp_has_anonymous_functions(const tp_profile *profile)
{
    for (size_t i = 0; i < profile->functions.count; i++)
        if (tp_is_anonymous_function(profile, &profile->functions.items[i], &(uint32_t){0}))
            return true;
    return false;
}

static int compare_places(const void *left, const void *right, void *shared)
{
    (void)shared;
    const place *a = left, *b = right;
    if (a->file != b->file)
        return TP_COMPARE(a->file, b->file);
    if (a->line != b->line)
        return TP_COMPARE(a->line, b->line);
    return a->column != b->column ? TP_COMPARE(a->column, b->column) : TP_COMPARE(a->name, b->name);
}

static tp_error *list_places(side *self)
{
    const tp_profile *profile = self->profile;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const tp_function *function = &profile->functions.items[i];
        place found = {
            .file = function->file, .name = function->name, .line = (uint32_t)function->start_line, .function = i};
        found.is_anonymous = tp_is_anonymous_function(profile, function, &found.column);
        TP_TRY_ALLOC(tp_vec_push(&self->place_of, TP_NONE));
        if (function->file && function->start_line > 0 && (!self->is_used || self->is_used[i]))
            TP_TRY_ALLOC(tp_vec_push(&self->places, found));
    }
    place *places = self->places.items;
    tp_sort(places, self->places.count, sizeof *places, compare_places, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < self->places.count; i++) {
        uint32_t function = places[i].function;
        if (!kept || compare_places(&places[kept - 1], &places[i], NULL))
            places[kept++] = places[i];
        place *last = &places[kept - 1];
        last->counterpart = TP_NONE;
        self->place_of.items[function] = (uint32_t)kept - 1;
        if (kept > 1 && last[-1].is_anonymous && last[-1].file == last->file && last[-1].line == last->line)
            last[-1].shares_line = last->shares_line = true;
    }
    self->places.count = kept;
    return NULL;
}

static size_t end_of_file(const side *self, size_t first)
{
    size_t end = first;
    while (end < self->places.count && self->places.items[end].file == self->places.items[first].file)
        end++;
    return end;
}

// The hashes of a path's last component, of its last two, and so on. Returns how many there are.
static size_t hash_endings(const side *self, size_t first, uint64_t hashes[MOST_COMPONENTS])
{
    tp_str path = tp_profile_string(self->profile, self->places.items[first].file);
    size_t count = 0;
    for (size_t at = path.size; at-- && count < MOST_COMPONENTS;)
        if (at == 0 || path.data[at - 1] == '/' || path.data[at - 1] == '\\')
            hashes[count++] = hash_text(tp_str_skip(path, at), 0);
    return count;
}

static bool put_or_mark_several(tp_map *map, uint64_t key, uint32_t value)
{
    return tp_map_put(map, key, tp_map_get(map, key) == TP_NONE ? value : SEVERAL);
}

static tp_error *index_places(side *self)
{
    for (size_t first = 0, end; first < self->places.count; first = end) {
        uint64_t hashes[MOST_COMPONENTS];
        for (size_t i = hash_endings(self, first, hashes); i--;)
            TP_TRY_ALLOC(put_or_mark_several(&self->files, hashes[i], (uint32_t)first));
        end = end_of_file(self, first);
        for (size_t i = first; i < end; i++) {
            tp_str name = tp_profile_string(self->profile, self->places.items[i].name);
            if (!self->places.items[i].is_anonymous)
                TP_TRY_ALLOC(put_or_mark_several(&self->named, hash_text(name, first), (uint32_t)i));
        }
    }
    return NULL;
}

// NULL unless the function is anonymous.
static place *anonymous_place(const side *self, uint32_t function)
{
    uint32_t index = self->place_of.items[function];
    return index != TP_NONE && self->places.items[index].is_anonymous ? &self->places.items[index] : NULL;
}

static uint64_t bit_of(const side *self, uint32_t function)
{
    tp_str name = tp_profile_string(self->profile, self->profile->functions.items[function].name);
    return (uint64_t)1 << hash_text(anonymous_place(self, function) ? TP_STR("") : name, 0) % 64;
}

static void note_calls(side *self)
{
    const tp_profile *profile = self->profile;
    for (size_t i = 0; i < (self->samples ? self->samples->count : profile->samples.count); i++) {
        const tp_sample *sample = &profile->samples.items[self->samples ? self->samples->items[i] : i];
        for (uint32_t level = 0, callee = TP_NONE; level < sample->depth; level++) {
            const tp_location *location = &profile->locations.items[tp_sample_stack(profile, sample)[level]];
            uint32_t caller = location->line_count ? profile->lines.items[location->first_line].function : TP_NONE;
            if (caller != TP_NONE && callee != TP_NONE) {
                place *outer = anonymous_place(self, caller), *inner = anonymous_place(self, callee);
                if (outer && !inner)
                    outer->callees |= bit_of(self, callee);
                if (inner)
                    inner->callers |= bit_of(self, caller);
            }
            callee = caller;
        }
    }
}

static tp_error *find_used_functions(side *self)
{
    const tp_profile *profile = self->profile;
    TP_TRY_ALLOC(self->is_used = calloc(profile->functions.count + 1, sizeof *self->is_used));
    for (size_t i = 0; i < self->samples->count; i++) {
        const tp_sample *sample = &profile->samples.items[self->samples->items[i]];
        for (uint32_t level = 0; level < sample->depth; level++) {
            const tp_location *location = &profile->locations.items[tp_sample_stack(profile, sample)[level]];
            if (location->line_count)
                self->is_used[profile->lines.items[location->first_line].function] = true;
        }
    }
    return NULL;
}

static tp_error *survey(side *self)
{
    if (self->samples)
        TP_TRY(find_used_functions(self));
    TP_TRY(list_places(self));
    note_calls(self);
    return index_places(self);
}

// The first place of the file whose path has the longest ending in common, or TP_NONE.
static uint32_t find_file(const side *base, size_t first, const side *current)
{
    uint64_t hashes[MOST_COMPONENTS];
    for (size_t i = hash_endings(base, first, hashes); i--;) {
        uint32_t found = tp_map_get(&current->files, hashes[i]);
        if (found != TP_NONE)
            return found == SEVERAL || tp_map_get(&base->files, hashes[i]) == SEVERAL ? TP_NONE : found;
    }
    return TP_NONE;
}

static int64_t shift_of(const place *before, const place *after)
{
    return (int64_t)after->line - before->line;
}

static void note_shifts(side *base, size_t first, const side *current, size_t current_first)
{
    size_t end = end_of_file(base, first);
    int64_t shift = 0;
    for (size_t i = first; i < end; i++) {
        place *at = &base->places.items[i];
        tp_str name = tp_profile_string(base->profile, at->name);
        uint32_t found = tp_map_get(&current->named, hash_text(name, current_first));
        bool is_anchor = found < SEVERAL && tp_map_get(&base->named, hash_text(name, first)) == i;
        shift = is_anchor ? shift_of(at, &current->places.items[found]) : shift;
        at->shift_before = shift;
        at->shift_after = is_anchor ? shift : UNKNOWN_SHIFT;
    }
    for (size_t i = end - 1; i > first; i--)
        if (base->places.items[i - 1].shift_after == UNKNOWN_SHIFT)
            base->places.items[i - 1].shift_after = base->places.items[i].shift_after;
}

// `last_shift` is that of the pair before. 0 if the two are no pair.
static uint32_t score(const place *before, const place *after, int64_t last_shift)
{
    int64_t shift = shift_of(before, after);
    if (before->shift_before == before->shift_after && shift != before->shift_before)
        return 0;
    bool same_column = before->column == after->column;
    bool moved_alike = shift == before->shift_before || shift == before->shift_after || shift == last_shift;
    uint32_t sum = same_column ? SAME_COLUMN : 0;
    sum += moved_alike && (same_column || !(before->shares_line || after->shares_line)) ? MOVED_ALIKE : 0;
    sum += before->callers & after->callers ? SAME_CALLER : 0;
    sum += before->callees & after->callees ? SAME_CALLEE : 0;
    uint32_t against = before->callees && after->callees && !(before->callees & after->callees) ? OTHER_CALLEES : 0;
    return sum >= LEAST_SCORE + against ? sum - against : 0;
}

typedef struct {
    uint32_t score;
    int64_t last_shift;
} alignment;

enum { SKIP_BASE, SKIP_CURRENT, PAIR };

static tp_error *list_anonymous(const side *self, size_t first, tp_u32_vec *out)
{
    for (size_t i = first, end = end_of_file(self, first); i < end; i++)
        if (self->places.items[i].is_anonymous)
            TP_TRY_ALLOC(tp_vec_push(out, (uint32_t)i));
    return NULL;
}

// Between two functions that stayed where they were, a third has not moved either: each side has sampled another one.
static void drop_lone_moves(side *base, const tp_u32_vec *listed, const side *current)
{
    place *middle = NULL;
    int64_t earlier = 0, middle_shift = 0;
    for (size_t i = 0; i < listed->count; i++) {
        place *at = &base->places.items[listed->items[i]];
        if (at->counterpart == TP_NONE)
            continue;
        int64_t shift = shift_of(at, &current->places.items[at->counterpart]);
        if (middle && middle_shift && !earlier && !shift)
            middle->counterpart = TP_NONE;
        else if (middle)
            earlier = middle_shift;
        middle = at;
        middle_shift = shift;
    }
}

static tp_error *align_file(side *base, size_t first, const side *current, size_t current_first)
{
    TP_AUTO_FREE tp_u32_vec rows = {0};
    TP_AUTO_FREE tp_u32_vec columns = {0};
    TP_TRY(list_anonymous(base, first, &rows));
    TP_TRY(list_anonymous(current, current_first, &columns));
    if (!rows.count || !columns.count || rows.count > MOST_PAIRS / columns.count)
        return NULL;
    TP_AUTO_FREE uint8_t *steps = malloc(rows.count * columns.count);
    TP_AUTO_FREE alignment *best = calloc(columns.count + 1, sizeof *best);
    TP_TRY_ALLOC(steps && best);
    note_shifts(base, first, current, current_first);
    for (size_t row = 0; row < rows.count; row++) {
        place *before = &base->places.items[rows.items[row]];
        before->is_aligned = true;
        alignment diagonal = best[0];
        for (size_t column = 0; column < columns.count; column++) {
            const place *after = &current->places.items[columns.items[column]];
            uint32_t gain = score(before, after, diagonal.score ? diagonal.last_shift : UNKNOWN_SHIFT);
            alignment options[] = {[SKIP_BASE] = best[column + 1],
                                   [SKIP_CURRENT] = best[column],
                                   [PAIR] = {gain ? diagonal.score + gain : 0, shift_of(before, after)}};
            uint8_t step = options[SKIP_CURRENT].score > options[SKIP_BASE].score ? SKIP_CURRENT : SKIP_BASE;
            step = options[PAIR].score > options[step].score ? PAIR : step;
            steps[row * columns.count + column] = step;
            diagonal = best[column + 1];
            best[column + 1] = options[step];
        }
    }
    for (size_t row = rows.count, column = columns.count; row && column;) {
        uint8_t step = steps[(row - 1) * columns.count + column - 1];
        if (step == PAIR)
            base->places.items[rows.items[row - 1]].counterpart = columns.items[column - 1];
        row -= step != SKIP_CURRENT;
        column -= step != SKIP_BASE;
    }
    drop_lone_moves(base, &rows, current);
    return NULL;
}

static tp_error *align(side *base, side *current)
{
    TP_TRY(survey(base));
    TP_TRY(survey(current));
    for (size_t first = 0; first < base->places.count; first = end_of_file(base, first)) {
        uint32_t other = find_file(base, first, current);
        if (other != TP_NONE)
            TP_TRY(align_file(base, first, current, other));
    }
    return NULL;
}

static tp_error *rename_functions(tp_profile *profile, const side *base, const side *current)
{
    TP_AUTO_FREE tp_map taken = {0};
    TP_AUTO_BUFFER name = {0};
    for (size_t i = 0; i < current->places.count; i++)
        TP_TRY_ALLOC(tp_map_put(&taken, current->places.items[i].name, 0));
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const place *at = anonymous_place(base, i);
        if (!at || !at->is_aligned)
            continue;
        tp_str own = tp_profile_string(profile, at->name);
        name.size = 0;
        if (at->counterpart != TP_NONE) {
            tp_put(&name, tp_profile_string(current->profile, current->places.items[at->counterpart].name));
        } else if (tp_map_get(&taken, tp_strings_find(&current->profile->strings, own)) != TP_NONE) {
            tp_str_eat_suffix(&own, ")");
            tp_put(&name, own);
            tp_puts(&name, " in the base)");
        } else {
            continue;
        }
        TP_TRY(tp_buffer_finish(&name));
        TP_TRY(tp_strings_intern(&profile->strings, tp_buffer_str(&name), &profile->functions.items[i].name));
    }
    return NULL;
}

tp_error *tp_match_anonymous_functions(const tp_profile *profile, tp_profile *base)
{
    if (!tp_has_anonymous_functions(base) || !tp_has_anonymous_functions(profile))
        return NULL;
    TP_CLEANUP(free_side) side before = {.profile = base};
    TP_CLEANUP(free_side) side after = {.profile = profile};
    TP_TRY(align(&before, &after));
    return rename_functions(base, &before, &after);
}

tp_error *tp_follow_anonymous_functions(const tp_profile *profile, const tp_u32_vec *earlier, const tp_u32_vec *later,
                                        tp_function *renamed)
{
    TP_CLEANUP(free_side) side before = {.profile = profile, .samples = earlier};
    TP_CLEANUP(free_side) side after = {.profile = profile, .samples = later};
    TP_TRY(align(&before, &after));
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const place *at = anonymous_place(&before, i);
        if (at && at->counterpart != TP_NONE && !after.is_used[i])
            renamed[i].name = renamed[after.places.items[at->counterpart].function].name;
    }
    return NULL;
}
