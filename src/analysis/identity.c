// SPDX-License-Identifier: Apache-2.0
// identity.c - reads identities, and compares them with the lines of locations.
#include "analysis/identity.h"

#include "analysis/terms.h"
#include "base/path.h"
#include "object/demangle.h"
#include "sources/trim.h"

const char *const tp_field_names[] = {"function", "file", "line", "column", "address", "binary", "instance", "symbol"};

tp_fields tp_frame_fields(const tp_query *query)
{
    tp_granularity granularity = query->granularity;
    if (granularity == TP_GRANULARITY_BINARIES)
        return 1 << TP_FIELD_BINARY;
    bool with_files = granularity != TP_GRANULARITY_UNSET && granularity != TP_GRANULARITY_FUNCTIONS;
    bool with_addresses = granularity == TP_GRANULARITY_ADDRESSES;
    bool with_lines = with_addresses || granularity == TP_GRANULARITY_LINES;
    // pprof: addresses keep their columns unasked, but not under -noinlines.
    bool with_columns = with_lines && (query->showcolumns || (with_addresses && !query->noinlines));
    return (granularity != TP_GRANULARITY_FILES) << TP_FIELD_FUNCTION | with_files << TP_FIELD_FILE |
           with_lines << TP_FIELD_LINE | with_columns << TP_FIELD_COLUMN | with_addresses << TP_FIELD_ADDRESS;
}

// TP_FIELD_COUNT if there is none of that name.
static tp_field field_named(tp_str name)
{
    tp_field field = 0;
    while (field < TP_FIELD_COUNT && !tp_str_is(name, tp_field_names[field]))
        field++;
    return field;
}

static bool starts_with_identity(tp_str text)
{
    enum { LONGEST_START = sizeof "function=" };
    tp_str key, rest;
    return tp_str_eat(&text, "{") && tp_str_cut(tp_str_head(text, LONGEST_START), "=", &key, &rest) &&
           field_named(key) < TP_FIELD_COUNT;
}

static bool parse_position(tp_str text, uint64_t *number)
{
    if (tp_str_eat(&text, "0x"))
        return tp_parse_uint(text, 16, number);
    int64_t value = 0;
    bool is_valid = tp_str_eat_int(&text, &value) && text.size == 0;
    *number = (uint64_t)value;
    return is_valid;
}

static tp_error *eat_identity(tp_str *text, tp_arena *arena, tp_identity *identity)
{
    if (!tp_str_eat(text, "{"))
        return tp_error_new(TP_ERR_USAGE, "only another identity may follow one; put the regexp first");
    do {
        tp_term term;
        TP_TRY(tp_eat_term(text, ",}", arena, &term));
        tp_field field = field_named(term.key);
        if (field == TP_FIELD_COUNT || term.is_negated)
            return tp_error_new(TP_ERR_USAGE, "expected function, file, line, column, address, binary, instance or "
                                              "symbol, and then =");
        if (tp_has_field(TP_POSITION_FIELDS, field) && !parse_position(term.value, &identity->numbers[field]))
            return tp_error_new(TP_ERR_USAGE, "%s must be a number", tp_field_names[field]);
        identity->fields |= 1U << field;
        identity->texts[field] = term.value;
    } while (tp_str_eat(text, ","));
    if (!tp_str_eat(text, "}") || (text->size && !tp_str_eat(text, "|")))
        return tp_error_new(TP_ERR_USAGE, "expected }, and then | or the end");
    return NULL;
}

tp_error *tp_identities_parse(tp_identities *identities, const char *pattern, const tp_query *query, tp_fields ignored)
{
    *identities = (tp_identities){.regexp = pattern, .query = query};
    tp_str whole = tp_str_of(pattern), rest = whole;
    while (rest.size && !starts_with_identity(rest))
        rest = tp_str_skip(rest, tp_str_find_byte(rest, '|') + 1);
    if (rest.size == 0)
        return NULL;
    identities->regexp = NULL;
    if (whole.size > rest.size + 1)
        TP_TRY_ALLOC(identities->regexp =
                         tp_arena_string(&identities->arena, tp_str_head(whole, whole.size - rest.size - 1)));
    while (rest.size) {
        tp_identity identity = {0};
        TP_TRY(tp_error_wrap(eat_identity(&rest, &identities->arena, &identity), "parsing %s", pattern));
        identity.fields &= ~ignored;
        if (identity.fields)
            TP_TRY_ALLOC(tp_vec_push(&identities->list, identity));
    }
    return NULL;
}

void tp_identities_free(tp_identities *identities)
{
    tp_vec_free(&identities->list);
    tp_buffer_free(&identities->scratch);
    tp_arena_release(&identities->arena);
}

void tp_put_instance_name(tp_buffer *out, const tp_profile *profile, const tp_function *function)
{
    if (function->name && function->system_name && function->system_name != function->name)
        tp_demangle(tp_profile_string(profile, function->system_name), TP_DEMANGLE_TEMPLATES, out);
    else
        tp_put(out, tp_profile_string(profile, function->name));
}

void tp_put_identity(tp_buffer *out, tp_field field, tp_str text)
{
    tp_printf(out, "{%s=\"", tp_field_names[field]);
    for (size_t i = 0; i < text.size; i++) {
        tp_puts(out, tp_is_one_of(text.data[i], "\"\\") ? "\\" : "");
        tp_put_char(out, text.data[i]);
    }
    tp_puts(out, "\"}");
}

// One line of a location. Without lines, the line and the function are zeroed.
typedef struct {
    const tp_profile *profile;
    const tp_location *location;
    const tp_line *line;
    const tp_function *function;
} place;

// The text lasts until the next call.
static tp_str text_of_field(tp_identities *identities, place at, tp_field field)
{
    const tp_profile *profile = at.profile;
    const tp_function *function = at.function;
    uint32_t mapping = at.location->mapping;
    if (field == TP_FIELD_FUNCTION || field == TP_FIELD_SYMBOL)
        return tp_profile_string(profile, field == TP_FIELD_SYMBOL && function->system_name ? function->system_name
                                                                                            : function->name);
    if (field == TP_FIELD_BINARY)
        return tp_profile_string(profile, mapping == TP_NONE ? 0 : profile->mappings.items[mapping].file);
    identities->scratch.size = 0;
    if (field == TP_FIELD_INSTANCE) {
        tp_put_instance_name(&identities->scratch, profile, function);
    } else {
        const tp_query *query = identities->query;
        tp_str file =
            tp_trim_source_path(tp_profile_string(profile, function->file), query->trim_path, query->source_path);
        if (file.size)
            tp_put_shortest_path(&identities->scratch, file);
    }
    return tp_buffer_str(&identities->scratch);
}

static uint64_t number_of_field(place at, tp_field field)
{
    return field == TP_FIELD_ADDRESS ? at.location->address
                                     : (uint64_t)(field == TP_FIELD_LINE ? at.line->line : at.line->column);
}

// The function is the first field, so the slow ones are seldom reached.
static bool is_identity_of(tp_identities *identities, const tp_identity *identity, place at)
{
    for (tp_field field = 0; field < TP_FIELD_COUNT; field++) {
        if (!tp_has_field(identity->fields, field))
            continue;
        if (tp_has_field(TP_POSITION_FIELDS, field)
                ? identity->numbers[field] != number_of_field(at, field)
                : !tp_word_is(identity->texts[field], text_of_field(identities, at, field)))
            return false;
    }
    return true;
}

bool tp_identities_match(tp_identities *identities, const tp_profile *profile, uint32_t location, uint32_t line)
{
    static const tp_line no_line;
    static const tp_function no_function;
    if (identities->list.count == 0)
        return false;
    place at = {.profile = profile,
                .location = &profile->locations.items[location],
                .line = &no_line,
                .function = &no_function};
    if (at.location->line_count) {
        line = identities->query->noinlines ? at.location->line_count - 1 : line;
        at.line = &profile->lines.items[at.location->first_line + line];
        at.function = &profile->functions.items[at.line->function];
    }
    for (size_t i = 0; i < identities->list.count; i++)
        if (is_identity_of(identities, &identities->list.items[i], at))
            return true;
    return false;
}

tp_error *tp_identities_finish(tp_identities *identities)
{
    return tp_buffer_finish(&identities->scratch);
}
