// SPDX-License-Identifier: Apache-2.0
// slice.c - reads lists of sources and ranges of time.
#include "web/slice.h"

#include <math.h>

// "0,2-5": numbers of sources, from 0 in the order of loading.
static tp_error *parse_sources(const char *name, const char *text, size_t count, bool *flags)
{
    tp_str rest = tp_str_of(text), item;
    while (tp_str_next_item(&rest, ',', &item)) {
        uint64_t first = 0;
        bool valid = tp_str_eat_uint(&item, 10, &first);
        uint64_t last = first;
        valid = valid && (!tp_str_eat(&item, "-") || tp_str_eat_uint(&item, 10, &last));
        if (!valid || item.size || first > last || last >= count)
            return tp_error_new(TP_ERR_USAGE, "%s=%s: expected numbers of sources below %zu, such as 0,2-5", name, text,
                                count);
        memset(flags + first, true, last - first + 1);
    }
    return NULL;
}

static bool eat_seconds(const char **text, uint64_t *nanos)
{
    char *end;
    double seconds = strtod(*text, &end);
    if (end == *text || !(seconds >= 0 && seconds < 9e9))
        return false;
    *text = end;
    *nanos = (uint64_t)llround(seconds * 1e9);
    return true;
}

static tp_error *parse_range(const tp_profile *profile, const char *text, tp_slice *slice)
{
    if (!profile->has_event_times)
        return tp_error_new(TP_ERR_USAGE, "t=%s: the samples of this profile have no times", text);
    const char *rest = text;
    if (!eat_seconds(&rest, &slice->from) || *rest++ != '-' || !eat_seconds(&rest, &slice->to) || *rest ||
        slice->from >= slice->to)
        return tp_error_new(TP_ERR_USAGE, "t=%s: expected a range of seconds, such as 1.5-2", text);
    return NULL;
}

tp_error *tp_slice_parse(const tp_exchange *exchange, tp_arena *arena, tp_slice *slice, bool *is_whole)
{
    const tp_profile *profile = &exchange->site->session->profile;
    const char *chosen = tp_parameter_value(exchange, "src"), *base = tp_parameter_value(exchange, "base");
    const char *range = tp_parameter_value(exchange, "t");
    *is_whole = !*chosen && !*base && !*range;
    size_t count = profile->sources.count;
    bool *sources = TP_NEW(arena, bool, count), *bases = TP_NEW(arena, bool, count);
    TP_TRY_ALLOC(sources && bases);
    *slice = (tp_slice){.sources = sources, .to = UINT64_MAX};
    if (*range)
        TP_TRY(parse_range(profile, range, slice));
    if (!*is_whole && profile->shares.count == 0)
        return tp_error_new(TP_ERR_USAGE, "src, base: this profile has no sources to choose among");

    TP_TRY(parse_sources("src", chosen, count, sources));
    if (strcmp(base, "none") != 0)
        TP_TRY(parse_sources("base", base, count, bases));
    bool replaces_base = *base;
    for (size_t i = 0; i < count; i++)
        replaces_base |= sources[i] && profile->sources.items[i].is_base;
    slice->bases = replaces_base ? bases : NULL;
    for (size_t i = 0; i < count; i++) {
        if (profile->sources.items[i].is_base)
            sources[i] |= !replaces_base; // the command line's base stays, with its negative shares
        else if (!*chosen)
            sources[i] = !bases[i];
    }
    return NULL;
}
