// SPDX-License-Identifier: Apache-2.0
// biases.h - works out where a file was loaded, from its headers and the regions of one process that name it.
// The bias of an address is the runtime address less the address in the file.
#pragma once

#include "binaries/miss.h"
#include "object/object.h"
#include "profile/profile.h"

// As a region's offset: the region is the file's whole image, and starts at its base. The Firefox Profiler records
// addresses so.
#define TP_OFFSET_OF_IMAGE_BASE UINT64_MAX

typedef enum {
    TP_BIAS_BY_OFFSET,     // the region's file offset lies in a segment
    TP_BIAS_BY_SPAN,       // the region stretches over several segments
    TP_BIAS_BY_SIZE,       // a debug file's code segment has the region's size
    TP_BIAS_BY_NEIGHBOUR,  // another region of the process settles it
    TP_BIAS_STATED,        // the profile records it
    TP_BIAS_ZERO,          // the addresses are the file's own
    TP_BIAS_BY_IMAGE_BASE, // Mach-O and PE, and addresses that are recorded from the image base
    TP_BIAS_BY_SYMBOL,     // a kernel
    TP_BIAS_BY_START,      // a kernel module
} tp_bias_rule;

const char *tp_bias_rule_name(tp_bias_rule rule);
const char *tp_bias_rule_text(tp_bias_rule rule);

// A bias under which a loader could have made a region.
typedef struct {
    uint64_t bias;
    const tp_segment *segment; // the segment that the bias holds for; NULL for all
    tp_bias_rule rule;
    uint32_t votes; // the number of regions that the bias explains
} tp_proposal;

// The proposals for each region of one file in one process. A zeroed table is empty.
typedef struct {
    const tp_object *object; // NULL for kallsyms, where any address may have a symbol
    uint64_t page_size;
    TP_VEC(tp_proposal) proposals;
    tp_u32_vec ends; // for each region, where its proposals end
    uint32_t most_votes;
    bool lacks_offsets; // the regions were matched to segments by their sizes
} tp_biases;

#define TP_AUTO_BIASES TP_CLEANUP(tp_biases_free) tp_biases
void tp_biases_free(tp_biases *biases);

typedef struct {
    // The file is known to be the one that ran. Otherwise a region that it does not explain exactly gets no proposal.
    bool is_certain;
    bool ignore_offsets; // the regions' offsets count from the start of an archive, not of the file
} tp_bias_options;

// `regions` are sorted by start.
TP_MUST_USE tp_error *tp_biases_build(tp_biases *biases, const tp_object *object, const tp_region *regions,
                                      size_t count, tp_bias_options options);

// For a bias that is found in another way: adds the next region, with one proposal or with NULL for none.
TP_MUST_USE tp_error *tp_biases_add_region(tp_biases *biases, const tp_proposal *proposal);

// A region's proposals.
const tp_proposal *tp_biases_proposals(const tp_biases *biases, size_t region, size_t *count);

// Chooses the bias of an address in a region. out->segment is then the one that holds it, if the file has segments.
tp_miss tp_biases_place(const tp_biases *biases, size_t region, uint64_t address, tp_proposal *out);

// The same for an address outside the region: true if the region settles a bias that puts it in the file.
bool tp_biases_lend(const tp_biases *biases, size_t region, bool executable, uint64_t address, tp_proposal *out);

// Whether the region stands for the whole address space, as in profiles that record no map.
bool tp_region_is_whole_space(const tp_region *region);

// Whether an ELF file's program headers no longer tell where its segments lay in the file that ran.
bool tp_has_lost_offsets(const tp_object *object);
