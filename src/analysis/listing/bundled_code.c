// SPDX-License-Identifier: Apache-2.0
// bundled_code.c - takes the machine code of locations that came from a bundle from there.
#include "analysis/listing/steps.h"
#include "base/sort.h"

const tp_bundle_site *tp_listing_site(const tp_listing *listing, uint32_t location)
{
    return tp_binaries_site(listing->request.binaries, &listing->view.profile.locations.items[location]);
}

// One build is one binary of the listing, however many bundles and other profiles have it.
static tp_error *find_binary(tp_listing *listing, const tp_bundled_binary *bundled, uint32_t *index)
{
    const char *identity;
    TP_TRY(tp_listing_intern(listing, tp_str_of(bundled->identity), &identity));
    if ((*index = tp_map_get(&listing->binary_of_identity, (uintptr_t)identity)) != TP_NONE)
        return NULL;
    *index = (uint32_t)listing->binaries.count;
    tp_listed_binary binary = {
        .path = bundled->header.path, .identity = identity, .code = {&bundled->header}, .unproven = bundled->unproven};
    TP_TRY_ALLOC(tp_vec_push(&listing->binaries, binary) &&
                 tp_map_put(&listing->binary_of_identity, (uintptr_t)identity, *index));
    return NULL;
}

tp_error *tp_listing_place_in_bundle(tp_listing *listing, uint32_t location, const tp_bundle_site *site)
{
    tp_listed_location *listed = &listing->locations[location];
    listed->address = site->address;
    uint32_t index;
    TP_TRY(find_binary(listing, site->function->binary, &index));
    tp_listed_binary *binary = &listing->binaries.items[index];
    const tp_excerpt *own = &site->function->excerpts[0];
    if ((listed->function = tp_map_get(&binary->function_at, own->address)) != TP_NONE)
        return NULL;
    listed->function = (uint32_t)listing->code.count;
    tp_code_function function = {.binary = index,
                                 .symbol = {.address = own->address, .name = own->name, .module = "", .code = true},
                                 .bundled = site->function,
                                 .bundle = site->bundle};
    TP_TRY_ALLOC(tp_vec_push(&listing->code, function) &&
                 tp_map_put(&binary->function_at, own->address, listed->function));
    return NULL;
}

uint32_t tp_listing_bundled_function_at(const tp_listing *listing, uint32_t binary, uint64_t address)
{
    for (uint32_t i = 0; i < listing->code.count; i++) {
        const tp_bundled_function *bundled = listing->code.items[i].bundled;
        for (size_t j = 0; bundled && listing->code.items[i].binary == binary && j < bundled->excerpt_count; j++)
            if (address - bundled->excerpts[j].address < bundled->excerpts[j].bytes.size)
                return i;
    }
    return TP_NONE;
}

void tp_listing_take_frames(const tp_excerpt *excerpt, tp_listed_instruction *instruction)
{
    size_t below =
        tp_count_keys_up_to(excerpt->rows, excerpt->row_count, sizeof *excerpt->rows, instruction->code.address);
    if (below) {
        instruction->frames = excerpt->rows[below - 1].frames;
        instruction->frame_count = excerpt->rows[below - 1].frame_count;
    }
}
