// SPDX-License-Identifier: Apache-2.0
// names.c - shortens function names.
#include "analysis/names.h"

static bool is_in(tp_str text, size_t at, char low, char high)
{
    return at < text.size && text.data[at] >= low && text.data[at] <= high;
}

static bool is_at(tp_str text, size_t at, const char *expected)
{
    return tp_str_starts_with(tp_str_skip(text, at), expected);
}

// The end of the run of letters, digits, underscores and `others` that starts at `at`.
static size_t word_end(tp_str text, size_t at, const char *others)
{
    while (at < text.size &&
           (tp_is_alphanumeric(text.data[at]) || text.data[at] == '_' || tp_is_one_of(text.data[at], others)))
        at++;
    return at;
}

static tp_str slice(tp_str text, size_t start, size_t end)
{
    return tp_str_skip(tp_str_head(text, end), start);
}

// Leaves out the first major version of a Go module, "/v2" or higher.
static void put_without_version(tp_buffer *out, tp_str name)
{
    for (size_t at = 0; at < name.size; at++) {
        if (!is_at(name, at, "/v") || !is_in(name, at + 2, '1', '9'))
            continue;
        size_t end = at + 3;
        while (is_in(name, end, '0', '9'))
            end++;
        bool is_first_version = end == at + 3 && name.data[at + 2] == '1';
        if (!is_first_version && (is_at(name, end, ".") || is_at(name, end, "/"))) {
            tp_put(out, tp_str_head(name, at));
            name = tp_str_skip(name, end);
            break;
        }
    }
    tp_put(out, name);
}

// "example.com/lib/pkg.Func" gives "pkg.Func": as many folders go as leave a package and a name.
static bool shorten_go(tp_str name, tp_str *shorter)
{
    bool found = false;
    size_t dot = 0;
    for (size_t at = 0, end; (end = word_end(name, at, "-.")) > at && is_at(name, end, "/");) {
        at = end + 1;
        if (dot < at)
            dot = at + tp_str_find_byte(tp_str_skip(name, at), '.');
        if (dot > at && dot + 1 < name.size) {
            *shorter = tp_str_skip(name, at);
            found = true;
        }
    }
    return found;
}

// "java.util.List.add(int)" gives "List.add".
static bool shorten_java(tp_str name, tp_str *shorter)
{
    size_t class = 0;
    while (is_in(name, class, 'a', 'z') && is_at(name, word_end(name, class, ""), "."))
        class = word_end(name, class, "") + 1;
    size_t dot = word_end(name, class, "$"), end;
    if (!is_in(name, class, 'A', 'Z') || !is_at(name, dot, "."))
        return false;
    if (is_at(name, dot + 1, "<init>"))
        end = dot + 1 + strlen("<init>");
    else if (is_in(name, dot + 1, 'a', 'z'))
        end = word_end(name, dot + 1, "$");
    else
        return false;
    *shorter = slice(name, class, end);
    return end == name.size || is_at(name, end, "(");
}

// The end of the identifier that starts at `at`, or `at` if none does.
static size_t identifier_end(tp_str text, size_t at)
{
    return is_in(text, at, '0', '9') ? at : word_end(text, at, "");
}

// "ns::inner::Class::method<T>(int)" gives "Class::method<T>", for the last capitalized class after a namespace.
static bool shorten_cpp(tp_str name, tp_str *shorter)
{
    size_t class = 0, method_end = 0;
    for (size_t at = 0, end; (end = identifier_end(name, at)) > at && is_at(name, end, "::"); at = end + 2) {
        size_t letter = at, method = is_at(name, end + 2, "~") ? end + 3 : end + 2;
        while (is_at(name, letter, "_"))
            letter++;
        if (at > 0 && is_in(name, letter, 'A', 'Z') && identifier_end(name, method) > method) {
            class = at;
            method_end = identifier_end(name, method);
        }
    }
    size_t closer = tp_str_find_last_byte(name, '>');
    bool has_arguments = is_at(name, method_end, "<") && closer > method_end && closer < name.size;
    *shorter = slice(name, class, has_arguments ? closer + 1 : method_end);
    return class > 0;
}

void tp_put_short_name(tp_buffer *out, tp_str name)
{
    TP_AUTO_BUFFER unversioned = {0};
    tp_str_eat(&name, "(anonymous namespace)::");
    if (tp_str_contains(name, "/v")) {
        put_without_version(&unversioned, name);
        tp_buffer_fail(out, tp_buffer_finish(&unversioned));
        name = tp_buffer_str(&unversioned);
    }
    tp_str shorter;
    bool shortened = shorten_go(name, &shorter) || shorten_java(name, &shorter) || shorten_cpp(name, &shorter);
    tp_put(out, shortened ? shorter : name);
}
