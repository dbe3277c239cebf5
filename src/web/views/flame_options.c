// SPDX-License-Identifier: Apache-2.0
// flame_options.c - reads the zoom and the opened templates from a URL.
#include "web/views/flame_options.h"

#define RESOLUTION 800 // the narrowest box is about 2 pixels wide

static tp_error *parse_zoom(const char *text, tp_flame_options *options)
{
    if (!*text)
        return NULL;
    char *end;
    options->from = strtod(text, &end);
    options->to = *end == '-' ? strtod(end + 1, &end) : 0;
    if (*end || !(options->from >= 0 && options->from < options->to && options->to <= 1))
        return tp_error_new(TP_ERR_USAGE, "z=%s: expected a part of the width, such as 0.25-0.5", text);
    return NULL;
}

// Flags the frames that `open` parameters name.
static tp_error *find_opened(tp_exchange *exchange, const tp_flame *flame, const bool **out)
{
    TP_CLEANUP(tp_strings_free) tp_strings names = {0};
    for (size_t i = 0; i < exchange->parameters.count; i++) {
        tp_parameter parameter = exchange->parameters.items[i];
        tp_string_id id;
        if (strcmp(parameter.name, "open") == 0)
            TP_TRY(tp_strings_intern(&names, tp_str_of(parameter.value), &id));
    }
    bool *opened = TP_NEW(&exchange->arena, bool, flame->frames.count);
    TP_TRY_ALLOC(opened);
    for (size_t i = 0; i < flame->frames.count; i++) {
        const tp_flame_frame *frame = &flame->frames.items[i];
        opened[i] = frame->instantiations && tp_strings_find(&names, frame->function) != TP_NONE;
    }
    *out = opened;
    return NULL;
}

tp_error *tp_read_flame_options(tp_exchange *exchange, const tp_flame *flame, tp_flame_options *options)
{
    *options = (tp_flame_options){.resolution = RESOLUTION, .to = 1};
    TP_TRY(parse_zoom(tp_parameter_value(exchange, "z"), options));
    return find_opened(exchange, flame, &options->opened);
}
