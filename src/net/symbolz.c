// SPDX-License-Identifier: Apache-2.0
// symbolz.c - remembers the server of each mapping, and asks it for names.
#include "net/symbolz.h"

#include "base/buffer.h"
#include "base/sort.h"
#include "net/url.h"
#include "profile/builder.h"

void tp_symbol_servers_free(tp_symbol_servers *servers)
{
    tp_vec_free(&servers->urls);
    tp_strings_free(&servers->keys);
    tp_vec_free(&servers->mappings);
    tp_arena_release(&servers->arena);
}

// The offset is part of the key because each mapping of one file has its own start.
static tp_error *make_key(const tp_profile *profile, const tp_mapping *mapping, tp_buffer *key)
{
    key->size = 0;
    tp_put_hex(key, mapping->offset, 16);
    tp_put_hex(key, (mapping->limit - mapping->start + 0xfff) >> 12, 16);
    tp_put(key, tp_profile_string(profile, mapping->build_id ? mapping->build_id : mapping->file));
    return tp_buffer_finish(key);
}

tp_error *tp_symbol_servers_add(tp_symbol_servers *servers, const char *profile_url, tp_profile *profile)
{
    const char *url = tp_symbol_url(&servers->arena, profile_url);
    const char *shown_url = tp_url_without_secrets(&servers->arena, profile_url);
    TP_TRY_ALLOC(url && shown_url && tp_vec_push(&servers->urls, url));
    TP_AUTO_BUFFER key = {0};
    for (size_t i = 0; i < profile->mappings.count; i++) {
        tp_mapping *mapping = &profile->mappings.items[i];
        if (!mapping->build_id && !mapping->file)
            TP_TRY(tp_strings_intern(&profile->strings, tp_str_of(shown_url), &mapping->file));
        tp_string_id id;
        TP_TRY(make_key(profile, mapping, &key));
        TP_TRY(tp_strings_intern(&servers->keys, tp_buffer_str(&key), &id));
        if (id > servers->mappings.count)
            TP_TRY_ALLOC(tp_vec_push(&servers->mappings,
                                     (tp_served_mapping){(uint32_t)servers->urls.count - 1, mapping->start}));
    }
    return NULL;
}

void tp_forget_mapping_urls(tp_profile *profile)
{
    for (size_t i = 0; i < profile->mappings.count; i++) {
        tp_mapping *mapping = &profile->mappings.items[i];
        tp_str file = tp_profile_string(profile, mapping->file);
        if (!mapping->build_id && tp_str_contains(file, "://") && tp_looks_like_url(file))
            mapping->file = 0;
    }
}

typedef struct {
    uint64_t mapping; // first, as the key to sort by
    uint32_t location;
} unnamed_location;

typedef struct {
    const tp_http_client *client;
    int64_t timeout_seconds;
    tp_builder builder;
} asking;

// Each line of an answer is an address, blanks and a name. Others, such as "num_symbols: 1", are passed over.
static tp_error *read_answer(tp_builder *builder, tp_str answer, tp_map *functions)
{
    for (tp_str line; tp_str_next_line(&answer, &line);) {
        uint64_t address;
        line = tp_str_trim(line);
        if (!tp_str_eat(&line, "0x") || !tp_str_eat_uint(&line, 16, &address) || tp_str_trim(line).size == line.size)
            continue;
        uint32_t function;
        TP_TRY(tp_builder_named_function(builder, tp_str_trim(line), TP_STR(""), 0, &function));
        TP_TRY_ALLOC(tp_map_put(functions, address, function));
    }
    return NULL;
}

// `shift` takes the merged profile's addresses to those of the server's process.
static tp_error *ask_server(asking *self, const char *url, uint64_t shift, const unnamed_location *unnamed,
                            size_t count)
{
    tp_profile *profile = self->builder.profile;
    TP_AUTO_BUFFER question = {0};
    for (size_t i = 0; i < count; i++) {
        tp_puts(&question, i ? "+0x" : "0x");
        tp_put_hex(&question, profile->locations.items[unnamed[i].location].address + shift, 1);
    }
    TP_TRY(tp_buffer_finish(&question));
    TP_AUTO_BLOB answer = {0};
    tp_str body = tp_buffer_str(&question);
    TP_TRY(tp_http_request(self->client, self->builder.context, url, &body, self->timeout_seconds, &answer));
    TP_AUTO_FREE tp_map functions = {0};
    TP_TRY(read_answer(&self->builder, tp_bytes_as_str(answer.bytes), &functions));
    for (size_t i = 0; i < count; i++) {
        tp_line line = {.function =
                            tp_map_get(&functions, profile->locations.items[unnamed[i].location].address + shift)};
        if (line.function != TP_NONE)
            TP_TRY(tp_builder_set_lines(&self->builder, unnamed[i].location, &line, 1));
    }
    return NULL;
}

static tp_error *name_mapping(asking *self, const tp_symbol_servers *servers, tp_mapping *mapping,
                              const unnamed_location *unnamed, size_t count)
{
    TP_AUTO_BUFFER key = {0};
    TP_TRY(make_key(self->builder.profile, mapping, &key));
    tp_string_id id = tp_strings_find(&servers->keys, tp_buffer_str(&key));
    if (id == TP_NONE)
        return NULL;
    tp_served_mapping served = servers->mappings.items[id - 1];
    const char *url = servers->urls.items[served.url];
    mapping->has_functions = true;
    tp_error *error = count ? ask_server(self, url, served.start - mapping->start, unnamed, count) : NULL;
    TP_AUTO_ARENA scratch = {0};
    const char *shown_url = error ? tp_url_without_secrets(&scratch, url) : NULL;
    return shown_url ? tp_error_wrap(error, "cannot get names from %s (-symbolize=local does without)", shown_url)
                     : error;
}

tp_error *tp_symbolize_remotely(const tp_symbol_servers *servers, const tp_http_client *client,
                                const tp_context *context, bool force, int64_t timeout, tp_profile *profile)
{
    TP_AUTO_FREE TP_VEC(unnamed_location) unnamed = {0};
    TP_TRY_ALLOC(tp_vec_reserve(&unnamed, 1));
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        if (location->address && !location->line_count)
            TP_TRY_ALLOC(tp_vec_push(&unnamed, (unnamed_location){location->mapping, (uint32_t)i}));
    }
    TP_TRY_ALLOC(tp_sort_by_key(unnamed.items, unnamed.count, sizeof *unnamed.items));

    asking self = {client, tp_request_timeout(0, timeout), {.profile = profile, .context = context}};
    tp_error *error = NULL;
    for (size_t i = 0, first = 0, end; i < profile->mappings.count && !error; i++, first = end) {
        end = tp_count_keys_up_to(unnamed.items, unnamed.count, sizeof *unnamed.items, i);
        if (force || !profile->mappings.items[i].has_functions)
            error = name_mapping(&self, servers, &profile->mappings.items[i], unnamed.items + first, end - first);
    }
    tp_builder_free(&self.builder);
    return error;
}
