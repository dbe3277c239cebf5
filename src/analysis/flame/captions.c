// SPDX-License-Identifier: Apache-2.0
// captions.c - splits a name of any language into its scopes, and joins fewer and fewer of them.
#include "analysis/flame/captions.h"

#include "base/path.h"
#include "base/sort.h"
#include "profile/placeholder.h"

// One scope of a name, or the function itself.
typedef struct {
    tp_str separator; // before it: "::", "." or nothing
    tp_str text;      // as written
    tp_str bare;      // without template arguments and parameters
} scope;

// A name's first scope, and its last few.
typedef struct {
    tp_str outermost;
    scope last[16];
    size_t count;
} scopes;

// The size of the operator's name that starts the text, or 0. Its symbols are not brackets.
static size_t operator_size(tp_str text)
{
    tp_str rest = text;
    if (!tp_str_eat(&rest, "operator") || !rest.size)
        return 0;
    if (tp_str_eat(&rest, "()") || tp_str_eat(&rest, "[]"))
        return text.size - rest.size;
    size_t size = 0;
    if (rest.data[0] == ' ') // new, delete or a conversion
        size = tp_str_find_byte(rest, '(');
    while (size < rest.size && size < 3 && tp_is_one_of(rest.data[size], "+-*/%^&|~!=<>,"))
        size++;
    return size ? text.size - rest.size + size : 0;
}

// The offset of the first of `stops` that is outside all brackets, or text.size.
static size_t find_outside_brackets(tp_str text, size_t from, const char *stops)
{
    size_t depth = 0;
    for (size_t i = from; i < text.size; i++) {
        char c = text.data[i];
        if (c >= 'a' && c <= 'z') // most of a name; a page has thousands of them
            continue;
        bool lone_colon = c == ':' && !tp_str_starts_with(tp_str_skip(text, i), "::");
        if (depth == 0 && tp_is_one_of(c, stops) && !lone_colon)
            return i;
        if (tp_is_one_of(c, "<([{"))
            depth++;
        else if (tp_is_one_of(c, ">)]}") && depth && !(c == '>' && text.data[i - 1] == '-'))
            depth--;
    }
    return text.size;
}

// Go's "(*List[int])" and Rust's "<a::List<T> as b::Trait>" both stand for "List".
static tp_str type_within(tp_str text)
{
    tp_str inner = tp_str_head(tp_str_skip(text, 1), text.size - 2), before, after;
    if (tp_str_starts_with(inner, "impl ") && tp_str_cut(inner, " for ", &before, &after))
        inner = after;
    while (tp_str_eat(&inner, "*") || tp_str_eat(&inner, "&") || tp_str_eat(&inner, "mut ") ||
           tp_str_eat(&inner, "impl ") || tp_str_eat(&inner, "dyn "))
        ;
    inner = tp_str_head(inner, find_outside_brackets(inner, 0, " "));
    if (inner.size && !tp_is_one_of(inner.data[0], "<([")) {
        inner = tp_str_head(inner, find_outside_brackets(inner, 0, "<(["));
        size_t colon = tp_str_find_last_byte(inner, ':');
        inner = colon < inner.size ? tp_str_skip(inner, colon + 1) : inner;
    }
    return inner.size ? inner : text;
}

static tp_str bare_scope(tp_str text, bool is_first, bool is_last)
{
    if (operator_size(text))
        return tp_str_head(text, operator_size(text));
    if (tp_str_is(text, "(anonymous namespace)"))
        return TP_STR("");
    if (tp_str_starts_with(text, "{lambda") || tp_str_starts_with(text, "<lambda"))
        return TP_STR("{lambda}");
    if (!is_last && text.size > 2 && tp_is_one_of(text.data[0], "<("))
        return type_within(text);
    if (tp_str_starts_with(text, "<") && !tp_str_ends_with(text, "init>")) // Rust's arguments, not Java's constructor
        return is_first ? text : TP_STR("");
    return tp_is_one_of(text.data[0], "<([{") ? text : tp_str_head(text, find_outside_brackets(text, 0, "<(["));
}

static scopes split_scopes(tp_str name)
{
    scopes all = {.outermost = TP_STR("")};
    tp_str separator = TP_STR("");
    while (name.size) {
        size_t end = find_outside_brackets(name, operator_size(name), ".:");
        if (end > 0) {
            if (all.count == TP_COUNT_OF(all.last))
                memmove(all.last, all.last + 1, --all.count * sizeof *all.last);
            tp_str text = tp_str_head(name, end);
            all.last[all.count] = (scope){separator, text, bare_scope(text, all.count == 0, end == name.size)};
            all.outermost = all.outermost.size ? all.outermost : all.last[all.count].bare;
            all.count++;
        }
        name = tp_str_skip(name, end);
        separator = tp_str_head(name, tp_str_starts_with(name, "::") ? 2 : 1);
        name = tp_str_skip(name, separator.size);
    }
    return all;
}

static bool is_numbered(tp_str text, const char *prefix)
{
    uint64_t number;
    return tp_str_eat(&text, prefix) && tp_parse_uint(text, 10, &number);
}

// Whether the scope means little without the one around it: a lambda, a closure, a compiler's clone.
static bool leans_on_parent(tp_str bare)
{
    static const char *const numbered[] = {"", "func", "gowrap", "deferwrap", "$_", "range"};
    static const char *const plain[] = {"",          "operator()", "cold", "part", "isra",
                                        "constprop", "lto_priv",   "llvm", "abi0", NULL};
    for (size_t i = 0; i < TP_COUNT_OF(numbered); i++) {
        if (is_numbered(bare, numbered[i]))
            return true;
    }
    return tp_str_is_any(bare, plain) || tp_is_one_of(bare.data[0], "{<") || tp_str_starts_with(bare, "'lambda");
}

static bool is_rust_hash(tp_str text)
{
    uint64_t hash;
    return text.size == 17 && tp_str_eat(&text, "h") && tp_parse_uint(text, 16, &hash);
}

// Drops a Go import path, and the script's address that follows a JavaScript name.
static tp_str without_paths(tp_str name)
{
    size_t plain = find_outside_brackets(name, 0, "<([ ");
    if (plain < name.size && name.data[plain] == ' ' && tp_str_contains(tp_str_skip(name, plain), "/"))
        return tp_str_head(name, plain);
    tp_str head = tp_str_head(name, TP_MIN(plain, tp_str_find(name, TP_STR("::"))));
    size_t slash = tp_str_find_last_byte(head, '/');
    if (slash == head.size || slash + 1 == name.size || tp_str_starts_with(name, "operator"))
        return name;
    tp_str package = tp_str_skip(head, slash + 1);
    if (is_numbered(tp_str_head(package, tp_str_find_byte(package, '.')), "v")) { // "yaml/v3.Parse"
        slash = tp_str_find_last_byte(tp_str_head(head, slash), '/');
        return head.data[slash] == '/' && head.data + slash + 1 != package.data ? tp_str_skip(name, slash + 1) : name;
    }
    return tp_str_skip(name, slash + 1);
}

typedef struct {
    tp_captions *captions;
    tp_str position; // line and address, which every caption keeps
    tp_buffer text;
    tp_arena *arena;
} captioner;

// Adds the text that has gathered, unless it saves nothing.
static tp_error *add_caption(captioner *c)
{
    bool empty = c->text.size == 0;
    tp_put(&c->text, c->position);
    TP_TRY(tp_buffer_finish(&c->text));
    tp_captions *captions = c->captions;
    if (!empty && c->text.size < captions->texts[captions->count - 1].size && captions->count < TP_MAX_CAPTIONS) {
        char *copy = tp_arena_string(c->arena, tp_buffer_str(&c->text));
        TP_TRY_ALLOC(copy);
        captions->texts[captions->count++] = (tp_str){copy, c->text.size};
    }
    c->text.size = 0;
    return NULL;
}

static tp_error *add_scopes(captioner *c, const scopes *all, size_t first, bool as_written)
{
    for (size_t i = first; i < all->count; i++) {
        tp_str text = as_written ? all->last[i].text : all->last[i].bare;
        if (text.size && c->text.size)
            tp_put(&c->text, all->last[i].separator);
        tp_put(&c->text, text);
    }
    return add_caption(c);
}

static tp_error *shorten_function(captioner *c, tp_str name, bool is_instantiation, tp_str *family)
{
    scopes all = split_scopes(without_paths(name));
    if (all.count > 1 && is_rust_hash(all.last[all.count - 1].text))
        all.count--;
    if (all.count == 0)
        return NULL;
    size_t telling = all.count - 1;
    while (telling > 0 && leans_on_parent(all.last[telling].bare))
        telling--;
    if (telling > 0)
        *family = all.outermost;

    size_t owner = telling ? telling - 1 : 0;
    TP_TRY(is_instantiation ? add_scopes(c, &all, owner, true) : add_scopes(c, &all, 0, false));
    if (is_instantiation) // it differs from its siblings in its arguments, so those stay as long as they can
        TP_TRY(add_scopes(c, &all, telling, true));
    TP_TRY(add_scopes(c, &all, owner, false));
    TP_TRY(add_scopes(c, &all, telling, false));
    if (all.count - telling > 2 && tp_str_is(all.last[all.count - 1].bare, "operator()")) {
        all.count--;
        TP_TRY(add_scopes(c, &all, telling, false));
    }
    return NULL;
}

static tp_error *shorten_path(captioner *c, tp_str path)
{
    tp_str base = tp_path_base(path);
    if (base.size + 1 < path.size) {
        tp_put(&c->text, tp_path_base(tp_path_folder(path)));
        tp_put_char(&c->text, '/');
        tp_put(&c->text, base);
        TP_TRY(add_caption(c));
    }
    tp_put(&c->text, base);
    return add_caption(c);
}

bool tp_flame_frame_is_named(const tp_flame_frame *frame)
{
    return frame->file.size || (frame->function.size && !tp_parse_placeholder(frame->function, NULL));
}

tp_error *tp_flame_captions(const tp_flame_frame *frame, tp_arena *arena, tp_captions *captions)
{
    *captions = (tp_captions){.texts = {frame->name}, .count = 1};
    captioner c = {captions, tp_str_skip(frame->name, frame->stem_size), .arena = arena};
    tp_str stem = tp_str_head(frame->name, frame->stem_size), family = frame->file;
    tp_error *error = NULL;
    if (frame->function.size && !tp_parse_placeholder(frame->function, NULL)) {
        error = shorten_function(&c, stem, !tp_str_equal(stem, frame->function), &family);
    } else if (frame->file.size) {
        family = tp_path_folder(stem);
        error = shorten_path(&c, stem);
    }
    tp_buffer_free(&c.text);
    family = family.size ? family : stem;
    captions->family = (uint32_t)tp_hash_bytes(family.data, family.size, 0);
    return error;
}
