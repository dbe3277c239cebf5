// SPDX-License-Identifier: Apache-2.0
// biases.c - lists the biases under which a loader could have made each region of a file, and chooses among them.
// Addresses wrap around on purpose: a bias may be negative, and headers may lie.
#include "binaries/biases.h"

#include "base/sort.h"

enum {
    SMALLEST_PAGE = 4 << 10,
    LARGEST_PAGE = 64 << 10,
    MAX_SEGMENTS = 256, // keeps the work for a region bounded; linkers make a dozen
    MAX_PROPOSALS = 64, // for one region
    NEIGHBOURS = 16,    // regions on either side that may be of the same load
};

static const struct {
    const char *name, *text;
} rules[] = {
    [TP_BIAS_BY_OFFSET] = {"offset", "the mapping's file offset lies in the segment"},
    [TP_BIAS_BY_SPAN] = {"span", "the mapping spans several segments"},
    [TP_BIAS_BY_SIZE] = {"size", "the debug file's code segment has the mapping's size"},
    [TP_BIAS_BY_NEIGHBOUR] = {"neighbour", "the file's other mappings settle it"},
    [TP_BIAS_STATED] = {"stated", "the profile records it"},
    [TP_BIAS_ZERO] = {"zero", "the addresses are the file's own"},
    [TP_BIAS_BY_IMAGE_BASE] = {"image-base", "the mapping is measured from the image base"},
    [TP_BIAS_BY_SYMBOL] = {"kernel-symbol", "the mapping starts at a symbol of the kernel"},
    [TP_BIAS_BY_START] = {"module-start", "the module's code starts with the mapping"},
};

const char *tp_bias_rule_name(tp_bias_rule rule)
{
    return rules[rule].name;
}

const char *tp_bias_rule_text(tp_bias_rule rule)
{
    return rules[rule].text;
}

void tp_biases_free(tp_biases *biases)
{
    tp_vec_free(&biases->proposals);
    tp_vec_free(&biases->ends);
}

bool tp_region_is_whole_space(const tp_region *region)
{
    return !region->has_bias && !region->start && !region->offset && (!region->limit || region->limit == UINT64_MAX);
}

const tp_proposal *tp_biases_proposals(const tp_biases *biases, size_t region, size_t *count)
{
    size_t first = region ? biases->ends.items[region - 1] : 0;
    *count = biases->ends.items[region] - first;
    return *count ? biases->proposals.items + first : NULL;
}

tp_error *tp_biases_add_region(tp_biases *biases, const tp_proposal *proposal)
{
    TP_TRY_ALLOC(!proposal || tp_vec_push(&biases->proposals, *proposal));
    TP_TRY_ALLOC(tp_vec_push(&biases->ends, (uint32_t)biases->proposals.count));
    return NULL;
}

typedef struct {
    uint64_t low, high;
} span;

typedef struct {
    tp_biases *biases;
    const tp_object *object;
    const tp_region *regions;
    size_t region_count, segment_count;
    bool certain;
    span image;              // the pages of all segments
    const tp_segment *first; // the lowest
    size_t begin;            // the first proposal of the region at hand
    bool out_of_memory;
} proposer;

static span pages_of(const tp_segment *segment, uint64_t size, uint64_t page)
{
    return (span){segment->address & -page, (segment->address + size + page - 1) & -page};
}

static bool contains(span pages, uint64_t address)
{
    return address - pages.low < pages.high - pages.low;
}

bool tp_has_lost_offsets(const tp_object *object)
{
    if (object->format != TP_OBJECT_ELF)
        return false;
    for (size_t i = 0; i < object->segment_count && i < MAX_SEGMENTS; i++) {
        const tp_segment *segment = &object->segments[i];
        // Code may share a writable segment with .bss, as on 32-bit PowerPC.
        if (segment->executable && segment->file_size < segment->memory_size &&
            (!segment->writable || object->debug_only))
            return true;
    }
    return false;
}

// The largest page size that both the regions and the segments allow.
static uint64_t find_page_size(const proposer *p)
{
    uint64_t bits = LARGEST_PAGE;
    for (size_t i = 0; i < p->region_count; i++)
        bits |= p->regions[i].start | p->regions[i].limit | p->regions[i].offset;
    for (size_t i = 0; i < p->segment_count; i++)
        bits |= p->object->segments[i].alignment;
    return TP_MAX(bits & -bits, (uint64_t)SMALLEST_PAGE);
}

static void measure_image(proposer *p)
{
    for (size_t i = 0; i < p->segment_count; i++) {
        const tp_segment *segment = &p->object->segments[i];
        span pages = pages_of(segment, segment->memory_size, p->biases->page_size);
        if (!p->first || segment->address < p->first->address) {
            p->first = segment;
            p->image.low = pages.low;
        }
        p->image.high = TP_MAX(p->image.high, pages.high);
    }
}

static void propose(proposer *p, uint64_t bias, const tp_segment *segment, tp_bias_rule rule)
{
    tp_biases *biases = p->biases;
    for (size_t i = p->begin; i < biases->proposals.count; i++)
        if (biases->proposals.items[i].bias == bias && biases->proposals.items[i].segment == segment)
            return;
    if (biases->proposals.count - p->begin < MAX_PROPOSALS &&
        !tp_vec_push(&biases->proposals, (tp_proposal){.bias = bias, .segment = segment, .rule = rule, .votes = 1}))
        p->out_of_memory = true;
}

// Where a loader leaves code, the next region of the file cannot be data.
static bool ends_too_early(const proposer *p, size_t index, uint64_t bias, const tp_segment *segment)
{
    const tp_region *region = &p->regions[index], *next = region + 1;
    return segment->executable && !segment->writable && region->executable && index + 1 < p->region_count &&
           !next->executable && next->start == region->limit &&
           contains(pages_of(segment, segment->file_size, SMALLEST_PAGE), next->start - bias);
}

static void propose_segment(proposer *p, size_t index, const tp_segment *segment, bool may_move)
{
    const tp_region *region = &p->regions[index];
    uint64_t bias = region->start - region->offset + segment->offset - segment->address;
    if (!segment->file_size)
        return;
    span in_file = pages_of(segment, segment->file_size, p->biases->page_size);
    span in_memory = pages_of(segment, TP_MAX(segment->file_size, segment->memory_size), p->biases->page_size);
    uint64_t start = region->start - bias, limit = region->limit - bias;
    // Even a fixed program may map a part of its code again elsewhere, as V8 does with its builtins.
    bool is_copy =
        segment->executable && start != in_file.low && contains(in_file, start) && contains(in_file, limit - 1);
    if (bias && !may_move && !is_copy)
        return;
    if (!contains(in_file, start)) {
        // pprof stretches a mapping down to the start of its file, and saves it so.
        if (segment->executable && !region->offset && (limit == in_file.high || limit == in_memory.high))
            propose(p, bias, segment, TP_BIAS_BY_SPAN);
    } else if (contains(in_memory, limit - 1)) {
        if (p->certain || !ends_too_early(p, index, bias, segment))
            propose(p, bias, segment, TP_BIAS_BY_OFFSET);
    } else if (p->certain) {
        // Past the segment's end, offsets and addresses agree only in segments that lie alike.
        for (size_t i = 0; i < p->segment_count; i++) {
            const tp_segment *other = &p->object->segments[i];
            if (other->address - other->offset == segment->address - segment->offset)
                propose(p, bias, other, TP_BIAS_BY_SPAN);
        }
    }
}

// A loader first maps the whole image with the rights of its first segment, and perf records that.
static void propose_whole_image(proposer *p, const tp_region *region, bool may_move)
{
    uint64_t bias = region->start - p->image.low;
    if (p->first && p->first->executable && region->executable && !region->offset && (may_move || !bias) &&
        region->limit - region->start == p->image.high - p->image.low)
        propose(p, bias, NULL, TP_BIAS_BY_SPAN);
}

static void propose_by_offset(proposer *p, size_t index, bool may_move)
{
    for (size_t i = 0; i < p->segment_count; i++)
        propose_segment(p, index, &p->object->segments[i], may_move);
    propose_whole_image(p, &p->regions[index], may_move);
}

static void propose_if_inside(proposer *p, const tp_region *region, uint64_t bias, tp_bias_rule rule)
{
    for (size_t i = 0; i < p->segment_count; i++) {
        const tp_segment *segment = &p->object->segments[i];
        span pages = pages_of(segment, segment->memory_size, p->biases->page_size);
        if ((region->executable || !segment->executable) && contains(pages, region->start - bias) &&
            contains(pages, region->limit - 1 - bias))
            propose(p, bias, segment, rule);
    }
}

// Whether `b` goes on where `a` ends, in memory and in the file, as after mprotect has split a mapping.
static bool continues(const tp_region *a, const tp_region *b)
{
    return a->executable && b->executable && a->limit == b->start && a->start - a->offset == b->start - b->offset;
}

static void propose_size(proposer *p, span mapped)
{
    for (size_t i = 0; i < p->segment_count; i++) {
        const tp_segment *segment = &p->object->segments[i];
        for (uint64_t page = SMALLEST_PAGE; segment->executable && page <= p->biases->page_size; page *= 2) {
            span pages = pages_of(segment, segment->memory_size, page);
            uint64_t bias = mapped.low - pages.low;
            if (mapped.high - mapped.low == pages.high - pages.low && bias % p->biases->page_size == 0 &&
                (!bias || p->object->type != TP_OBJECT_FIXED))
                propose(p, bias, segment, TP_BIAS_BY_SIZE);
        }
    }
}

static void propose_by_size(proposer *p, size_t index)
{
    const tp_region *region = &p->regions[index];
    bool may_move = p->object->type != TP_OBJECT_FIXED;
    if (p->certain && !may_move && contains(p->image, region->start)) {
        propose(p, 0, NULL, TP_BIAS_ZERO);
        return;
    }
    if (!region->executable)
        return;
    propose_size(p, (span){region->start, region->limit});
    if (!index || !continues(region - 1, region)) {
        const tp_region *last = region;
        while (last + 1 < p->regions + p->region_count && continues(last, last + 1))
            last++;
        propose_size(p, (span){region->start, last->limit});
    }
    propose_whole_image(p, region, may_move);
    // The first segment starts the file, whatever the others' offsets were.
    if (p->certain && may_move && !region->offset && p->first && p->first->executable &&
        p->biases->proposals.count == p->begin)
        propose(p, region->start - p->image.low, p->first, TP_BIAS_BY_OFFSET);
}

// A Mach-O or PE image moves as a whole. A region is all of it, its code segment, or a part with its file offset.
static void propose_by_image_base(proposer *p, const tp_region *region)
{
    uint64_t base = p->object->image_base, size = region->limit - region->start, address = base;
    for (size_t i = 0; i < p->segment_count; i++) {
        const tp_segment *segment = &p->object->segments[i];
        if (!segment->executable || !region->offset)
            continue;
        // In a fat file, the offset of the segment that starts the image is that of the slice.
        if (segment->address == base && size < segment->memory_size)
            address = base + region->offset;
        else if (segment->address != base && region->offset - segment->offset < segment->file_size)
            address = segment->address + (region->offset - segment->offset);
    }
    uint64_t end = (p->image.high + LARGEST_PAGE - 1) & -(uint64_t)LARGEST_PAGE;
    if (p->certain || size <= end - address)
        propose(p, region->start - address, NULL, TP_BIAS_BY_IMAGE_BASE);
}

static void propose_for_region(proposer *p, size_t index, bool offsets_lost)
{
    const tp_region *region = &p->regions[index];
    if (region->has_bias) {
        propose(p, region->bias, NULL, TP_BIAS_STATED);
    } else if (region->offset == TP_OFFSET_OF_IMAGE_BASE) {
        propose(p, region->start - p->object->image_base, NULL, TP_BIAS_BY_IMAGE_BASE);
    } else if (tp_region_is_whole_space(region)) {
        propose(p, 0, NULL, TP_BIAS_ZERO);
    } else if (p->object->format != TP_OBJECT_ELF) {
        propose_by_image_base(p, region);
    } else if (p->object->type == TP_OBJECT_RELOCATABLE) {
        if (!region->offset || region->offset == region->start)
            propose(p, region->start, NULL, TP_BIAS_BY_START);
    } else if (offsets_lost) {
        propose_by_size(p, index);
    } else {
        bool fixed = p->object->type == TP_OBJECT_FIXED;
        propose_by_offset(p, index, !fixed);
        // Some maps leave out offsets, which a program at a fixed address can do without.
        if (fixed && !region->offset && p->biases->proposals.count == p->begin)
            propose_if_inside(p, region, 0, TP_BIAS_ZERO);
        // Some tools move all addresses, to hide them.
        if (p->certain && p->biases->proposals.count == p->begin)
            propose_by_offset(p, index, true);
    }
}

// Without offsets only code can be recognized. Every other region that then falls in a segment backs that bias.
static tp_error *share_biases(proposer *p)
{
    TP_AUTO_BIASES own = *p->biases;
    *p->biases = (tp_biases){.object = own.object, .page_size = own.page_size, .lacks_offsets = true};
    for (size_t index = 0, count; index < p->region_count; index++) {
        p->begin = p->biases->proposals.count;
        const tp_proposal *proposals = tp_biases_proposals(&own, index, &count);
        for (size_t i = 0; i < count; i++)
            propose(p, proposals[i].bias, proposals[i].segment, proposals[i].rule);
        size_t end = TP_MIN(index + NEIGHBOURS + 1, p->region_count);
        for (size_t other = index - TP_MIN(index, (size_t)NEIGHBOURS); other < end; other++) {
            proposals = tp_biases_proposals(&own, other, &count);
            for (size_t i = 0; other != index && i < count; i++)
                propose_if_inside(p, &p->regions[index], proposals[i].bias, TP_BIAS_BY_NEIGHBOUR);
        }
        TP_TRY(tp_biases_add_region(p->biases, NULL));
    }
    return NULL;
}

static tp_error *propose_biases(tp_biases *biases, const tp_region *regions, size_t count, tp_bias_options options)
{
    const tp_object *object = biases->object;
    proposer p = {.biases = biases,
                  .object = object,
                  .regions = regions,
                  .region_count = count,
                  .segment_count = TP_MIN(object->segment_count, (size_t)MAX_SEGMENTS),
                  .certain = options.is_certain};
    biases->page_size = find_page_size(&p);
    measure_image(&p);
    bool offsets_lost = biases->lacks_offsets = options.ignore_offsets || tp_has_lost_offsets(object);
    for (size_t index = 0; index < count; index++) {
        p.begin = biases->proposals.count;
        propose_for_region(&p, index, offsets_lost);
        TP_TRY(tp_biases_add_region(biases, NULL));
    }
    if (offsets_lost)
        TP_TRY(share_biases(&p));
    TP_TRY_ALLOC(!p.out_of_memory);
    return NULL;
}

static bool repeats_bias(const tp_proposal *proposals, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (proposals[i].bias == proposals[index].bias)
            return true;
    return false;
}

static tp_error *count_votes(tp_biases *biases)
{
    TP_AUTO_FREE tp_map votes = {0};
    for (size_t region = 0, count; region < biases->ends.count; region++) {
        const tp_proposal *proposals = tp_biases_proposals(biases, region, &count);
        for (size_t i = 0; i < count; i++) {
            uint32_t before = tp_map_get(&votes, proposals[i].bias);
            if (!repeats_bias(proposals, i))
                TP_TRY_ALLOC(tp_map_put(&votes, proposals[i].bias, before == TP_NONE ? 1 : before + 1));
        }
    }
    for (size_t i = 0; i < biases->proposals.count; i++) {
        biases->proposals.items[i].votes = tp_map_get(&votes, biases->proposals.items[i].bias);
        biases->most_votes = TP_MAX(biases->most_votes, biases->proposals.items[i].votes);
    }
    return NULL;
}

tp_error *tp_biases_build(tp_biases *biases, const tp_object *object, const tp_region *regions, size_t count,
                          tp_bias_options options)
{
    biases->object = object;
    TP_TRY(propose_biases(biases, regions, count, options));
    return count_votes(biases);
}

// Whether the proposal puts the address in the file, and if so in which segment.
static bool holds(const tp_object *object, tp_proposal *proposal, uint64_t address)
{
    uint64_t linked = address - proposal->bias;
    if (proposal->segment)
        return linked - proposal->segment->address < proposal->segment->memory_size;
    if (!object)
        return true;
    if (object->type == TP_OBJECT_RELOCATABLE)
        return tp_object_is_code(object, linked); // the kernel puts a module's data elsewhere
    proposal->segment = tp_object_segment_at(object, linked);
    return proposal->segment != NULL;
}

// The best proposal so far. Votes decide, and then an exact fit beats a region that runs over several segments.
typedef struct {
    tp_proposal best;
    bool found, tied;
} election;

static uint64_t strength(const tp_proposal *proposal)
{
    return (uint64_t)proposal->votes * 2 + (proposal->rule != TP_BIAS_BY_SPAN);
}

static void nominate(election *e, const tp_proposal *proposal)
{
    if (!e->found || strength(proposal) > strength(&e->best))
        *e = (election){.best = *proposal, .found = true};
    else if (strength(proposal) == strength(&e->best) && proposal->bias != e->best.bias)
        e->tied = true;
}

tp_miss tp_biases_place(const tp_biases *biases, size_t region, uint64_t address, tp_proposal *out)
{
    size_t count;
    const tp_proposal *proposals = tp_biases_proposals(biases, region, &count);
    if (!count)
        return biases->lacks_offsets ? TP_MISS_OFFSETS_LOST : TP_MISS_SEGMENTS;
    election e = {0};
    for (size_t i = 0; i < count; i++) {
        tp_proposal proposal = proposals[i];
        if (holds(biases->object, &proposal, address))
            nominate(&e, &proposal);
    }
    if (!e.found || e.tied)
        return e.found ? TP_MISS_AMBIGUOUS : TP_MISS_OUTSIDE;
    *out = e.best;
    return TP_MISS_NONE;
}

bool tp_biases_lend(const tp_biases *biases, size_t region, bool executable, uint64_t address, tp_proposal *out)
{
    size_t count;
    const tp_proposal *proposals = tp_biases_proposals(biases, region, &count);
    election e = {0};
    for (size_t i = 0; i < count; i++)
        nominate(&e, &proposals[i]);
    if (!e.found || e.tied || !biases->object)
        return false;
    // A lone region of data may be the program reading the file, not the loader's work.
    if (!executable && e.best.votes == 1 && biases->most_votes > 1)
        return false;
    *out = (tp_proposal){.bias = e.best.bias, .rule = TP_BIAS_BY_NEIGHBOUR, .votes = e.best.votes};
    return holds(biases->object, out, address);
}
