// SPDX-License-Identifier: Apache-2.0
// proposals.c - lists the biases under which a loader could have made each region of a file.
// Addresses wrap around on purpose: a bias may be negative, and headers may lie.
#include "binaries/proposals.h"

#include "base/sort.h"

enum {
    SMALLEST_PAGE = 4 << 10,
    LARGEST_PAGE = 64 << 10,
    MAX_SEGMENTS = 256, // keeps the work for a region bounded; linkers make a dozen
    MAX_PROPOSALS = 64, // for one region
    NEIGHBOURS = 16,    // regions on either side that may be of the same load
};

typedef struct {
    uint64_t low, high;
} span;

typedef struct {
    tp_layout *layout;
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
        span pages = pages_of(segment, segment->memory_size, p->layout->page_size);
        if (!p->first || segment->address < p->first->address) {
            p->first = segment;
            p->image.low = pages.low;
        }
        p->image.high = TP_MAX(p->image.high, pages.high);
    }
}

static void propose(proposer *p, uint64_t bias, const tp_segment *segment, tp_bias_rule rule)
{
    tp_layout *layout = p->layout;
    for (size_t i = p->begin; i < layout->proposals.count; i++)
        if (layout->proposals.items[i].bias == bias && layout->proposals.items[i].segment == segment)
            return;
    if (layout->proposals.count - p->begin < MAX_PROPOSALS &&
        !tp_vec_push(&layout->proposals, (tp_proposal){bias, segment, rule, 1}))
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
    span in_file = pages_of(segment, segment->file_size, p->layout->page_size);
    span in_memory = pages_of(segment, TP_MAX(segment->file_size, segment->memory_size), p->layout->page_size);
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
        span pages = pages_of(segment, segment->memory_size, p->layout->page_size);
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
        for (uint64_t page = SMALLEST_PAGE; segment->executable && page <= p->layout->page_size; page *= 2) {
            span pages = pages_of(segment, segment->memory_size, page);
            uint64_t bias = mapped.low - pages.low;
            if (mapped.high - mapped.low == pages.high - pages.low && bias % p->layout->page_size == 0 &&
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
    if (p->certain && may_move && !region->offset && p->first->executable && p->layout->proposals.count == p->begin)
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
        if (fixed && !region->offset && p->layout->proposals.count == p->begin)
            propose_if_inside(p, region, 0, TP_BIAS_ZERO);
        // Some tools move all addresses, to hide them.
        if (p->certain && p->layout->proposals.count == p->begin)
            propose_by_offset(p, index, true);
    }
}

// Without offsets only code can be recognized. Every other region that then falls in a segment backs that bias.
static tp_error *share_biases(proposer *p)
{
    TP_AUTO_LAYOUT own = *p->layout;
    *p->layout = (tp_layout){.object = own.object, .page_size = own.page_size};
    for (size_t index = 0, count; index < p->region_count; index++) {
        p->begin = p->layout->proposals.count;
        const tp_proposal *proposals = tp_layout_proposals(&own, index, &count);
        for (size_t i = 0; i < count; i++)
            propose(p, proposals[i].bias, proposals[i].segment, proposals[i].rule);
        size_t end = TP_MIN(index + NEIGHBOURS + 1, p->region_count);
        for (size_t other = index - TP_MIN(index, (size_t)NEIGHBOURS); other < end; other++) {
            proposals = tp_layout_proposals(&own, other, &count);
            for (size_t i = 0; other != index && i < count; i++)
                propose_if_inside(p, &p->regions[index], proposals[i].bias, TP_BIAS_BY_NEIGHBOUR);
        }
        TP_TRY(tp_layout_add_region(p->layout, NULL));
    }
    return NULL;
}

tp_error *tp_propose_biases(tp_layout *layout, const tp_region *regions, size_t count, bool certain)
{
    const tp_object *object = layout->object;
    proposer p = {layout, object, regions, count, TP_MIN(object->segment_count, (size_t)MAX_SEGMENTS), certain};
    layout->page_size = find_page_size(&p);
    measure_image(&p);
    bool offsets_lost = tp_has_lost_offsets(object);
    for (size_t index = 0; index < count; index++) {
        p.begin = layout->proposals.count;
        propose_for_region(&p, index, offsets_lost);
        TP_TRY(tp_layout_add_region(layout, NULL));
    }
    if (offsets_lost)
        TP_TRY(share_biases(&p));
    TP_TRY_ALLOC(!p.out_of_memory);
    return NULL;
}
