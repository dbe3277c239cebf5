// SPDX-License-Identifier: Apache-2.0
// go_versions.c - tells a Go file of another version by the lines at which the profile's functions start.
// Go records no checksums. One function may well start at the same line in two versions, so all of them are asked.
#include <limits.h>

#include "base/path.h"
#include "sources/identifier.h"
#include "sources/search.h"

enum { MOST_WITNESSES = 128 };

// Between two patch releases few files change. A library in which more of the functions have moved is of another
// release, and then even a file that seems to fit, as assembly often does, has other lines.
static const double most_moved_share = 0.25;

// Only a declared function starts at a line that shows it. A closure or a wrapper may start anywhere.
static bool is_witness(const tp_profile *profile, const tp_function *function)
{
    static const char *const marks[] = {".func", "wrap", "-", ".init", "·"};
    if (function->start_line <= 0 || !tp_str_ends_with(tp_profile_string(profile, function->file), ".go"))
        return false;
    tp_str name = tp_last_component(tp_profile_string(profile, function->name));
    for (size_t i = 0; i < TP_COUNT_OF(marks); i++)
        if (tp_str_contains(name, marks[i]))
            return false;
    return name.size > 0;
}

static bool has_moved(const tp_profile *profile, const tp_function *function, tp_str text)
{
    tp_str line = {0}, word = tp_function_identifier(tp_profile_string(profile, function->name).data);
    for (int64_t number = 0; number < function->start_line; number++)
        if (!tp_str_next_line(&text, &line))
            return true;
    return word.size && !tp_str_starts_with(line, "func") && tp_str_find(line, word) >= line.size;
}

// Go's compiler gives a few instructions of a function the file of another, which then proves nothing about that file.
static bool is_declared_in(const tp_profile *profile, const tp_function *function, tp_str text)
{
    tp_str word = tp_function_identifier(tp_profile_string(profile, function->name).data);
    for (tp_str line; tp_str_next_line(&text, &line);) {
        size_t at = tp_str_starts_with(line, "func ") ? tp_str_find(line, word) : line.size;
        if (at > 0 && at + word.size < line.size && line.data[at - 1] == ' ' &&
            tp_is_one_of(line.data[at + word.size], "(["))
            return true;
    }
    return false;
}

bool tp_has_moved_go_function(const tp_file_search *search, tp_str text)
{
    const tp_profile *profile = search->sources->profile;
    if (!profile || !tp_str_ends_with(search->path, ".go"))
        return false;
    tp_string_id file = tp_strings_find(&profile->strings, tp_str_of(search->request->recorded));
    if (file == TP_NONE)
        file = tp_strings_find(&profile->strings, tp_source_key(search->request->recorded));
    for (size_t i = 0, asked = 0; i < profile->functions.count && asked < MOST_WITNESSES; i++) {
        const tp_function *function = &profile->functions.items[i];
        if (function->file != file || !is_witness(profile, function))
            continue;
        if (has_moved(profile, function, text) && is_declared_in(profile, function, text))
            return true;
        asked++;
    }
    return false;
}

// Asks the functions whose recorded paths start with `prefix`, which stands for the library's folder.
static tp_error *judge_library(tp_file_search *search, const char *library, tp_str prefix, bool *is_other)
{
    const tp_profile *profile = search->sources->profile;
    size_t tried = 0, asked = 0, moved = 0;
    for (size_t i = 0; i < profile->functions.count && tried < MOST_WITNESSES; i++) {
        const tp_function *function = &profile->functions.items[i];
        tp_str file = tp_source_key(tp_profile_string(profile, function->file).data),
               rest = tp_str_skip(file, prefix.size);
        // The path of a package of the library has no dot, and so cannot lead out of the folder either.
        tp_str package = tp_str_head(rest, tp_str_find_last_byte(rest, '/'));
        if (!tp_str_equal(tp_str_head(file, prefix.size), prefix) || tp_str_starts_with(rest, "/") ||
            tp_str_has_byte(package, '.') || !is_witness(profile, function))
            continue;
        tried++;
        const char *path = tp_arena_printf(&search->scratch, "%s/%.*s", library, TP_STR_ARGS(rest));
        TP_TRY_ALLOC(path);
        TP_AUTO_BLOB text = {0};
        TP_TRY(tp_error_keep_fatal(tp_source_read(path, &text)));
        asked += text.bytes.size > 0;
        moved += text.bytes.size > 0 && has_moved(profile, function, tp_bytes_as_str(text.bytes));
    }
    *is_other = (double)moved > most_moved_share * (double)asked;
    return NULL;
}

tp_error *tp_is_in_other_go_release(tp_file_search *search, const char *path, bool *is_other)
{
    tp_sources *sources = search->sources;
    *is_other = false;
    char resolved[PATH_MAX];
    if (!sources->profile || !(tp_str_ends_with(search->path, ".go") || tp_str_ends_with(search->path, ".s")) ||
        !realpath(path, resolved))
        return NULL;
    TP_TRY(tp_toolchains_find(sources));
    for (size_t i = 0; i < sources->toolchains.go_sources.count; i++) {
        const char *library = sources->toolchains.go_sources.items[i];
        tp_str rest = tp_str_of(resolved), prefix = tp_source_key(search->request->recorded);
        if (!tp_str_eat(&rest, library) || !tp_str_eat(&rest, "/") || !tp_str_eat_suffix(&prefix, rest.data))
            continue;
        uint64_t key = tp_hash_bytes(prefix.data, prefix.size, i);
        uint32_t verdict = tp_map_get(&sources->go_releases, key);
        if (verdict != TP_NONE) {
            *is_other = verdict;
            return NULL;
        }
        TP_TRY(judge_library(search, library, prefix, is_other));
        TP_TRY_ALLOC(tp_map_put(&sources->go_releases, key, *is_other));
        return NULL;
    }
    return NULL;
}
