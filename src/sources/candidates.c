// SPDX-License-Identifier: Apache-2.0
// candidates.c - decides whether a file may be read, and whether it is the source that is wanted.
#include <limits.h>
#include <md5.h>

#include "base/sort.h"
#include "sources/identifier.h"
#include "sources/search.h"

enum { RIVALS_NAMED = 8 };

tp_error *tp_source_read(const char *path, tp_blob *out)
{
    TP_TRY(tp_file_map(path, out, NULL));
    tp_str text = tp_bytes_as_str(out->bytes), start = tp_str_head(text, 4096);
    if (text.size <= TP_LARGEST_SOURCE && !tp_str_has_byte(start, '\0'))
        return NULL;
    tp_blob_free(out);
    if (text.size > TP_LARGEST_SOURCE)
        return tp_error_new(TP_ERR_LIMIT, "%s: larger than %d MiB", path, TP_LARGEST_SOURCE >> 20);
    return tp_error_new(TP_ERR_UNSUPPORTED, "%s: not a text file", path);
}

// Hidden folders, such as .git and .ssh, hold secrets more often than sources.
static bool lies_under(const char *path, const char *root)
{
    tp_str rest = tp_str_of(path);
    return !tp_str_is(tp_str_of(root), "/") && tp_str_eat(&rest, root) && tp_str_starts_with(rest, "/") &&
           !tp_str_contains(rest, "/.");
}

static bool is_under_a_root(const tp_sources *sources, const char *path)
{
    const tp_toolchains *tools = &sources->toolchains;
    const tp_path_vec *lists[] = {&sources->roots, &tools->go_sources,   &tools->go_modules,
                                  &tools->crates,  &tools->crate_clones, &tools->rust_sources};
    for (size_t i = 0; i < TP_COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            if (lies_under(path, lists[i]->items[j]))
                return true;
    return lies_under(path, "/usr/include") || lies_under(path, "/usr/lib/gcc");
}

static tp_error *read_if_allowed(const tp_file_search *search, const char *path, tp_blob *out)
{
    tp_sources *sources = search->sources;
    if (!sources->confined && !search->request->bundle)
        return tp_source_read(path, out);
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return tp_error_errno("%s", path);
    TP_TRY(tp_toolchains_find(sources));
    if (!is_under_a_root(sources, resolved))
        return tp_error_new(TP_ERR_UNSUPPORTED, "%s is outside the source roots; -source_path adds one", path);
    return tp_source_read(resolved, out);
}

static bool has_checksum(tp_bytes text, const uint8_t *expected)
{
    MD5_CTX state;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&state);
    if (text.size)
        MD5Update(&state, text.data, text.size);
    MD5Final(digest, &state);
    return memcmp(digest, expected, sizeof digest) == 0;
}

static bool mentions(tp_str text, tp_str word)
{
    return !word.size || tp_str_find(text, word) < text.size;
}

// Empty past the end.
static tp_str from_line(tp_str text, int64_t number)
{
    for (tp_str line; number > 1 && tp_str_next_line(&text, &line);)
        number--;
    return text;
}

static bool starts_function(tp_str text, const tp_source_request *request, tp_str word)
{
    tp_str rest = from_line(text, request->start_line), line = {0};
    tp_str_next_line(&rest, &line);
    // Go names closures and initializers after their surroundings.
    static const char *const marks[] = {".func", "wrap", "-", ".init"};
    for (size_t i = 0; i < TP_COUNT_OF(marks); i++)
        if (strstr(request->function, marks[i]) && mentions(text, word))
            return true;
    return mentions(line, word);
}

// Go records no checksums, but its functions start at lines that say so, even if the linker renames them.
static bool is_changed_go_file(const tp_source_request *request, tp_str text)
{
    return tp_str_ends_with(tp_str_of(request->recorded), ".go") && request->start_line > 0 &&
           !tp_str_starts_with(from_line(text, request->start_line), "func") &&
           !starts_function(text, request, tp_function_identifier(request->function));
}

// Whether a line that starts at the margin and is no declaration has the word, whole, before a parenthesis.
static bool defines_c_function(tp_str line, tp_str word)
{
    size_t at = tp_str_find(line, word);
    return at < line.size && !strchr(" \t#/*", line.data[0]) && (at == 0 || strchr(" *&:", line.data[at - 1])) &&
           tp_str_starts_with(tp_str_trim(tp_str_skip(line, at + word.size)), "(") &&
           !tp_str_ends_with(tp_str_trim(line), ";");
}

// GCC records no checksums. A macro may define a function without its name, so the definition must be seen elsewhere.
static bool is_changed_c_file(const tp_source_request *request, tp_str text)
{
    static const char *const extensions[] = {".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", NULL};
    bool is_c = tp_str_ends_with_any(tp_str_of(request->recorded), extensions);
    tp_str word = tp_function_identifier(request->function), rest = from_line(text, request->start_line), line = {0};
    tp_str_next_line(&rest, &line);
    if (!is_c || request->start_line <= 0 || mentions(line, word) || tp_str_is(word, "operator"))
        return false;
    while (tp_str_next_line(&text, &line))
        if (defines_c_function(line, word))
            return true;
    return false;
}

static bool is_plausible(const tp_source_request *request, tp_str text, tp_path_match match)
{
    tp_str word = tp_function_identifier(request->function);
    if (match == TP_PATH_EXACT)
        return true;
    if (request->last_line > 0 && !from_line(text, request->last_line).size)
        return false;
    return match == TP_PATH_OTHER_VERSION && request->start_line > 0 ? starts_function(text, request, word)
                                                                     : mentions(text, word);
}

const char *tp_doubt_about(const tp_source_request *request, tp_str text, tp_path_match match)
{
    if (request->debug.md5)
        return NULL;
    if (is_changed_go_file(request, text) || is_changed_c_file(request, text))
        return "has changed or is of another version: the function does not start where the profile says";
    if (match == TP_PATH_NAME_ONLY)
        return request->start_line > 0 && is_plausible(request, text, TP_PATH_OTHER_VERSION)
                   ? NULL
                   : "is shown for a file of which it has only the name";
    return is_plausible(request, text, match)
               ? NULL
               : "does not seem to hold the function, so it may be another file or version";
}

static tp_error *refuse(tp_file_search *search, const char *path, const char *reason)
{
    if (!search->refusal)
        TP_TRY_ALLOC(search->refusal = tp_arena_printf(&search->scratch, "%s%s", path, reason));
    return NULL;
}

static tp_error *is_other_go_version(tp_file_search *search, const char *path, tp_str text, bool *is_other)
{
    *is_other = !search->sources->has_base && tp_has_moved_go_function(search, text);
    return *is_other ? NULL : tp_is_in_other_go_release(search, path, is_other);
}

// Leaves *text for the caller to free, whatever the verdict.
static tp_error *examine(tp_file_search *search, const char *path, tp_path_match match, tp_blob *text, bool *acceptable)
{
    *acceptable = false;
    tp_error *error = read_if_allowed(search, path, text);
    if (error) {
        tp_error *failure = error->kind == TP_ERR_NOT_FOUND ? NULL : refuse(search, "", error->message);
        error = tp_error_keep_fatal(error);
        tp_error_free(error ? failure : NULL);
        return error ? error : failure;
    }
    const tp_source_request *request = search->request;
    *acceptable = request->debug.md5 && has_checksum(text->bytes, request->debug.md5);
    if (*acceptable || match == TP_PATH_UNRELATED)
        return NULL;
    bool is_other = false;
    if (match == TP_PATH_OTHER_VERSION)
        TP_TRY(is_other_go_version(search, path, tp_bytes_as_str(text->bytes), &is_other));
    if (is_other || (match != TP_PATH_LIKELY && !is_plausible(request, tp_bytes_as_str(text->bytes), match)))
        return refuse(search, path,
                      match == TP_PATH_OTHER_VERSION ? " is of another version" : " is another file of that name");
    if (request->debug.md5 && !search->changed)
        TP_TRY_ALLOC(search->changed = tp_arena_string(&search->scratch, tp_str_of(path)));
    *acceptable = !request->debug.md5;
    return NULL;
}

tp_error *tp_search_offer(tp_file_search *search, const char *path, tp_path_match match)
{
    if (!tp_search_is_open(search))
        return NULL;
    TP_AUTO_BLOB text = {0};
    bool acceptable;
    TP_TRY(examine(search, path, match, &text, &acceptable));
    if (!acceptable)
        return NULL;
    search->doubt = tp_doubt_about(search->request, tp_bytes_as_str(text.bytes), match);
    bool is_other = false;
    if (!search->doubt && match != TP_PATH_OTHER_VERSION)
        TP_TRY(is_other_go_version(search, path, tp_bytes_as_str(text.bytes), &is_other));
    if (is_other)
        search->doubt = "has changed or is of another version: functions do not start where the profile says";
    TP_TRY_ALLOC(search->found = tp_arena_string(&search->scratch, tp_str_of(path)));
    search->is_verified = search->request->debug.md5 != NULL;
    search->text = text;
    text = (tp_blob){0};
    return NULL;
}

tp_error *tp_search_offer_under(tp_file_search *search, const char *folder, tp_str rest, tp_path_match match)
{
    const char *separator = tp_str_ends_with(tp_str_of(folder), "/") ? "" : "/";
    const char *path = tp_arena_printf(&search->scratch, "%s%s%.*s", folder, separator, TP_STR_ARGS(rest));
    TP_TRY_ALLOC(path);
    return tp_search_offer(search, path, match);
}

static tp_error *name_rivals(tp_file_search *search, const tp_path_vec *paths)
{
    TP_AUTO_BUFFER names = {0};
    for (size_t i = 0; i < TP_MIN(paths->count, (size_t)RIVALS_NAMED); i++)
        tp_printf(&names, "%s%s", i ? ", " : "", paths->items[i]);
    if (paths->count > RIVALS_NAMED)
        tp_printf(&names, " and %zu more", paths->count - RIVALS_NAMED);
    TP_TRY(tp_buffer_finish(&names));
    TP_TRY_ALLOC(search->rivals = tp_arena_string(&search->scratch, tp_buffer_str(&names)));
    return NULL;
}

tp_error *tp_search_offer_equals(tp_file_search *search, const tp_path_vec *paths, tp_path_match match)
{
    if (!tp_search_is_open(search))
        return NULL;
    const char *changed_before = search->changed;
    TP_AUTO_FREE tp_path_vec left = {0};
    for (size_t i = 0; i < paths->count; i++) {
        TP_AUTO_BLOB text = {0};
        bool acceptable;
        search->changed = NULL;
        TP_TRY(examine(search, paths->items[i], match, &text, &acceptable));
        bool has_changed = search->changed != NULL;
        search->changed = changed_before;
        if (acceptable && search->request->debug.md5)
            return tp_search_offer(search, paths->items[i], match);
        if (acceptable || has_changed)
            TP_TRY_ALLOC(tp_vec_push(&left, paths->items[i]));
    }
    if (left.count > 1)
        return name_rivals(search, &left);
    return left.count ? tp_search_offer(search, left.items[0], match) : NULL;
}

tp_error *tp_search_note_places(tp_file_search *search, const tp_path_vec *places)
{
    for (size_t i = 0; i < places->count; i++) {
        size_t known = 0;
        while (known < search->places.count && strcmp(search->places.items[known], places->items[i]) != 0)
            known++;
        if (known == search->places.count)
            TP_TRY_ALLOC(tp_vec_push(&search->places, places->items[i]));
    }
    return NULL;
}
