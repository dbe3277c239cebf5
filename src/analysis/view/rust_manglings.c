// SPDX-License-Identifier: Apache-2.0
// rust_manglings.c - pairs the names of two sides by a spelling that both manglings lead to.
//   legacy                            v0
//   app::Cart<T>::sum::{{closure}}    <app::Cart<u32>>::sum::{closure#1}
//   app::io::<impl Read for Cart>::f  <Cart as Read>::f
//   Read::f, <&T as Read>::f          <Cart as Read>::f, if it is a default or is implemented for all types
#include "analysis/compare/stable_name.h"
#include "analysis/view/steps.h"

// What a function's names show. A plain path, such as app::main, may be of another language.
enum { LEGACY = 1, V0 = 2, EITHER = 4, PLAIN = 8 };

static unsigned mangling_of(const tp_profile *profile, const tp_function *function)
{
    tp_str name = tp_profile_string(profile, function->name),
           symbol = tp_profile_string(profile, function->system_name);
    if (tp_str_starts_with(symbol, "_R") || tp_str_starts_with(symbol, "__R"))
        return function->name != function->system_name && tp_str_contains(name, "::") ? V0 : PLAIN;
    if (tp_str_contains(name, "::{{closure}}") || tp_str_contains(name, "::<impl ") ||
        (tp_str_contains(symbol, "ZN") && tp_str_contains(symbol, "17h")))
        return LEGACY;
    if (tp_str_contains(name, "::{closure#") || tp_str_contains(name, "::<"))
        return V0;
    return tp_str_starts_with(name, "<") && tp_str_contains(name, ">::") ? EITHER : PLAIN;
}

// The offset of the first `mark` outside of all brackets, or the size.
static size_t find_outside(tp_str text, const char *mark)
{
    for (size_t at = 0, depth = 0; at < text.size; at++) {
        char c = text.data[at];
        if (c == '>' && at && text.data[at - 1] == '-') // a function's result
            continue;
        if (!depth && tp_str_starts_with(tp_str_skip(text, at), mark))
            return at;
        depth += tp_is_one_of(c, "<[{");
        depth -= depth && tp_is_one_of(c, ">]}");
    }
    return text.size;
}

// Leaves out generic arguments, the numbers of closures, and underscores, of which legacy names lose some. A colon
// stays before a name, so that zip::read is not the C function zip_read.
static void put_path(tp_buffer *out, tp_str path)
{
    for (size_t at = 0; at < path.size; at++) {
        char c = path.data[at];
        if (c == '{' || c == '[' || (c == '<' && at && path.data[at - 1] != '<'))
            at += 1 + find_outside(tp_str_skip(path, at + 1), c == '{' ? "}" : c == '[' ? "]" : ">");
        bool starts_name = c == ':' && at + 1 < path.size && !tp_is_one_of(path.data[at + 1], ":<{");
        if (starts_name || !tp_is_one_of(c, "<>:_"))
            tp_put_char(out, c);
    }
}

// With `by_trait`, the type is left out wherever a legacy name may lack it.
static void put_neutral_name(tp_buffer *out, tp_str name, unsigned mangling, bool by_trait)
{
    size_t block = find_outside(name, "<impl ");
    bool is_block = block < name.size;
    if (is_block || tp_str_starts_with(name, "<")) {
        name = tp_str_skip(name, is_block ? block + strlen("<impl ") : 1);
        tp_str inside = tp_str_head(name, find_outside(name, ">"));
        name = tp_str_skip(name, inside.size + 1);
        const char *word = is_block ? " for " : " as ";
        tp_str first = tp_str_head(inside, find_outside(inside, word));
        tp_str second = tp_str_skip(inside, first.size + strlen(word));
        tp_str type = is_block && second.size ? second : first, trait = is_block && second.size ? first : second;
        if (tp_str_starts_with(type, "*")) // "*const T" or "*const u8"
            type = tp_str_head(type, tp_str_find_byte(type, ' '));
        if (!by_trait || !trait.size || (mangling == LEGACY && find_outside(type, "::") < type.size))
            put_path(out, type);
        put_path(out, trait);
    }
    put_path(out, name);
}

// The functions of one stable name.
typedef struct {
    tp_string_id name, joined; // in the profile; `joined` is 0 until they are paired
    bool is_on[2];
    unsigned mangling;
    uint32_t group;
} namesakes;

// The names that have one neutral spelling, by side.
typedef struct {
    size_t counts[2];
    tp_string_id names[2];
    unsigned manglings[2];
    bool shares_a_name;
} group;

// The standard library is built ahead, so a legacy build may also have a function under its v0 name.
static bool is_one_function(const group *all, bool by_trait)
{
    unsigned before = all->manglings[TP_BEFORE], after = all->manglings[TP_AFTER];
    if (!before || !after || before & after & LEGACY)
        return false;
    return before != after || (before == EITHER && !by_trait && !all->shares_a_name);
}

static tp_error *pair_names(const tp_strings *stable, namesakes *names, bool by_trait)
{
    size_t count = tp_strings_count(stable);
    TP_CLEANUP(tp_strings_free) tp_strings keys = {0};
    TP_AUTO_BUFFER key = {0};
    TP_AUTO_FREE group *groups = calloc(count + 1, sizeof *groups);
    TP_TRY_ALLOC(groups);
    for (uint32_t i = 1; i < count; i++) {
        namesakes *one = &names[i];
        one->group = 0;
        bool is_shared = one->is_on[TP_BEFORE] && one->is_on[TP_AFTER];
        if (one->joined || (is_shared && by_trait))
            continue;
        key.size = 0;
        put_neutral_name(&key, tp_strings_get(stable, i), one->mangling, by_trait);
        TP_TRY(tp_buffer_finish(&key));
        TP_TRY(tp_strings_intern(&keys, tp_buffer_str(&key), &one->group));
        group *all = &groups[one->group];
        all->shares_a_name |= is_shared;
        for (size_t side = 0; side < 2; side++) {
            if (!one->is_on[side])
                continue;
            all->counts[side]++;
            all->names[side] = one->name;
            all->manglings[side] |= one->mangling;
        }
    }
    for (size_t i = 1; i < count; i++) {
        const group *all = &groups[names[i].group];
        if (names[i].group && is_one_function(all, by_trait))
            names[i].joined = all->names[all->counts[TP_AFTER] <= all->counts[TP_BEFORE] ? TP_AFTER : TP_BEFORE];
    }
    return NULL;
}

static tp_error *mark_sides(const tp_view *view, const uint32_t *name_of_function, namesakes *names)
{
    const tp_profile *profile = view->loaded;
    TP_AUTO_FREE uint8_t *sides = calloc(profile->locations.count + 1, sizeof *sides); // a bit for each
    TP_TRY_ALLOC(sides);
    for (size_t i = 0; i < profile->samples.count; i++) {
        size_t cell = i * profile->sample_types.count + view->column;
        uint64_t before = (uint64_t)view->selection.base_values[cell];
        uint64_t after = before + (uint64_t)view->selection.values[cell];
        const uint32_t *stack = tp_sample_stack(profile, &profile->samples.items[i]);
        for (size_t j = 0; j < profile->samples.items[i].depth; j++)
            sides[stack[j]] |= (before != 0) << TP_BEFORE | (after != 0) << TP_AFTER;
    }
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        for (size_t j = 0; j < location->line_count; j++) {
            namesakes *one = &names[name_of_function[profile->lines.items[location->first_line + j].function]];
            one->is_on[TP_BEFORE] |= sides[i] >> TP_BEFORE & 1;
            one->is_on[TP_AFTER] |= sides[i] >> TP_AFTER & 1;
        }
    }
    return NULL;
}

tp_error *tp_view_join_rust_manglings(tp_view *view)
{
    const tp_profile *profile = &view->profile;
    size_t count = profile->functions.count;
    bool has_rust = false;
    for (size_t i = 0; view->options.keeps_sides_apart && view->selection.base_values && !has_rust && i < count; i++)
        has_rust = mangling_of(profile, &profile->functions.items[i]) != PLAIN;
    if (!has_rust)
        return NULL;
    TP_CLEANUP(tp_strings_free) tp_strings stable = {0};
    TP_AUTO_BUFFER text = {0};
    TP_AUTO_FREE namesakes *names = calloc(count + 1, sizeof *names); // by the id in `stable`
    TP_AUTO_FREE uint32_t *name_of_function = calloc(count, sizeof *name_of_function);
    tp_function *functions = tp_arena_copy(&view->arena, profile->functions.items, count, sizeof *functions);
    TP_TRY_ALLOC(names && name_of_function && functions);
    view->profile.functions.items = functions;
    for (size_t i = 0; i < count; i++) {
        text.size = 0;
        tp_put_stable_name(&text, tp_profile_string(profile, functions[i].name),
                           tp_profile_string(profile, functions[i].file));
        TP_TRY(tp_buffer_finish(&text));
        TP_TRY(tp_strings_intern(&stable, tp_buffer_str(&text), &name_of_function[i]));
        names[name_of_function[i]].name = functions[i].name;
        names[name_of_function[i]].mangling |= mangling_of(profile, &functions[i]);
    }
    TP_TRY(mark_sides(view, name_of_function, names));
    TP_TRY(pair_names(&stable, names, false));
    TP_TRY(pair_names(&stable, names, true));
    for (size_t i = 0; i < count; i++)
        if (names[name_of_function[i]].joined)
            functions[i].name = names[name_of_function[i]].joined;
    return NULL;
}
