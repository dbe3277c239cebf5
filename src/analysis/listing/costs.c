// SPDX-License-Identifier: Apache-2.0
// costs.c - adds samples to the counters that their locations are linked to, each sample once.
#include "analysis/listing/steps.h"

static tp_weight minus(tp_weight a, tp_weight b)
{
    return (tp_weight){a.sum - b.sum, a.divisor - b.divisor};
}

// -base leaves only the sign to tell the sides by.
static tp_weight base_part(const tp_listing *listing, tp_view_sample sample)
{
    const tp_view *view = &listing->view;
    const int64_t *row = tp_view_base_values(view, sample);
    if (row)
        return (tp_weight){-row[view->column], view->query.mean ? -row[0] : 0};
    tp_weight weight = tp_view_weight(view, sample);
    return weight.sum < 0 ? weight : (tp_weight){0};
}

static uint8_t uses_in_column(const tp_listing *listing, tp_view_sample sample)
{
    tp_weight base = base_part(listing, sample), own = minus(tp_view_weight(&listing->view, sample), base);
    return (tp_weight_is_zero(own) ? 0 : TP_USED_BY_NEW) | (tp_weight_is_zero(base) ? 0 : TP_USED_BY_BASE);
}

static uint8_t uses_in_any_column(const tp_view *view, tp_view_sample sample)
{
    const int64_t *values = tp_view_values(view, sample);
    uint8_t uses = 0;
    for (size_t i = 0; i < view->profile.sample_types.count; i++)
        uses |= values[i] > 0 ? TP_USED_BY_NEW : values[i] < 0 ? TP_USED_BY_BASE : 0;
    return uses;
}

tp_error *tp_listing_find_uses(tp_listing *listing)
{
    const tp_view *view = &listing->view;
    TP_TRY_ALLOC(listing->locations = TP_NEW(&listing->arena, tp_listed_location, view->profile.locations.count));
    for (size_t i = 0; i < view->profile.locations.count; i++)
        listing->locations[i].first_link = listing->locations[i].function = TP_NONE;
    TP_AUTO_FREE tp_u32_vec stack = {0};
    for (size_t i = 0; i < view->sample_count; i++) {
        TP_TRY(tp_check_cancelled(listing->context));
        tp_view_sample sample = tp_view_sample_at(view, i);
        uint8_t uses = listing->options.kind == TP_LISTING_BUNDLE ? uses_in_any_column(view, sample)
                                                                  : uses_in_column(listing, sample);
        if (!uses)
            continue;
        TP_TRY_ALLOC(tp_view_locations(view, sample, &stack));
        for (size_t depth = 0; depth < stack.count; depth++)
            listing->locations[stack.items[depth]].uses |= depth ? uses : uses | TP_USED_AS_LEAF;
    }
    return NULL;
}

tp_error *tp_listing_new_counter(tp_listing *listing, uint32_t *counter)
{
    *counter = (uint32_t)listing->counters.count;
    TP_TRY_ALLOC(*counter < TP_NONE && tp_vec_append(&listing->counters, NULL, 1));
    return NULL;
}

tp_error *tp_listing_link(tp_listing *listing, uint32_t location, tp_cost_link link)
{
    link.next = listing->locations[location].first_link;
    TP_TRY_ALLOC(listing->links.count < TP_NONE && tp_vec_push(&listing->links, link));
    listing->locations[location].first_link = (uint32_t)listing->links.count - 1;
    return NULL;
}

typedef struct {
    uint32_t stamp;
    tp_weight all, base;
} contribution;

static void add(tp_counter *counter, contribution sample, bool flat)
{
    if (counter->cum_stamp != sample.stamp) {
        counter->cum_stamp = sample.stamp;
        tp_weight_add(&counter->all.cum, sample.all);
        tp_weight_add(&counter->base.cum, sample.base);
    }
    if (flat && counter->flat_stamp != sample.stamp) {
        counter->flat_stamp = sample.stamp;
        tp_weight_add(&counter->all.flat, sample.all);
        tp_weight_add(&counter->base.flat, sample.base);
    }
}

static void add_through(tp_listing *listing, uint32_t first_link, contribution sample, bool is_leaf)
{
    tp_counter *counters = listing->counters.items;
    for (uint32_t at = first_link; at != TP_NONE; at = listing->links.items[at].next) {
        const tp_cost_link *link = &listing->links.items[at];
        contribution part = link->ignores_base ? (contribution){sample.stamp, minus(sample.all, sample.base)} : sample;
        if (link->detail != TP_NONE && counters[link->detail].dropped)
            continue;
        if (link->detail != TP_NONE)
            add(&counters[link->detail], part, is_leaf && link->takes_flat);
        if (link->routine != TP_NONE)
            add(&counters[link->routine], part, is_leaf && link->takes_flat);
    }
}

static tp_error *add_samples(tp_listing *listing)
{
    const tp_view *view = &listing->view;
    for (size_t i = 0; i < listing->counters.count; i++)
        listing->counters.items[i] = (tp_counter){.dropped = listing->counters.items[i].dropped};
    TP_AUTO_FREE tp_u32_vec stack = {0};
    for (size_t i = 0; i < view->sample_count; i++) {
        TP_TRY(tp_check_cancelled(listing->context));
        tp_view_sample sample = tp_view_sample_at(view, i);
        contribution weights = {
            .stamp = (uint32_t)i + 1, .all = tp_view_weight(view, sample), .base = base_part(listing, sample)};
        TP_TRY_ALLOC(tp_view_locations(view, sample, &stack));
        for (size_t depth = 0; depth < stack.count; depth++)
            add_through(listing, listing->locations[stack.items[depth]].first_link, weights, depth == 0);
    }
    return NULL;
}

tp_error *tp_listing_count(tp_listing *listing)
{
    TP_TRY(add_samples(listing));
    if (!listing->view.query.drop_negative)
        return NULL;
    for (size_t i = 0; i < listing->links.count; i++) {
        if (listing->links.items[i].detail == TP_NONE)
            continue;
        tp_counter *detail = &listing->counters.items[listing->links.items[i].detail];
        detail->dropped |= detail->all.flat.sum < 0 || (detail->all.flat.sum == 0 && detail->all.cum.sum < 0);
    }
    return add_samples(listing);
}

bool tp_listing_has_cost(const tp_listing *listing, uint32_t counter, bool two_sided)
{
    if (counter == TP_NONE)
        return false;
    const tp_counter *c = &listing->counters.items[counter];
    return c->all.flat.sum || c->all.cum.sum || (two_sided && c->base.cum.sum);
}

static int64_t value_of(tp_weight all, tp_weight base, tp_listed_side side)
{
    if (side == TP_SIDE_BASE)
        return tp_weight_value(minus((tp_weight){0}, base));
    return tp_weight_value(side == TP_SIDE_NEW ? minus(all, base) : all);
}

tp_shown_cost tp_listing_cost(const tp_listing *listing, uint32_t counter, tp_listed_side side)
{
    if (counter == TP_NONE)
        return (tp_shown_cost){0};
    const tp_counter *c = &listing->counters.items[counter];
    return (tp_shown_cost){value_of(c->all.flat, c->base.flat, side), value_of(c->all.cum, c->base.cum, side)};
}
