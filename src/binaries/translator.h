// SPDX-License-Identifier: Apache-2.0
// translator.h - from a runtime address to a binary and an address in it. docs/translation.md has the rules.
// A translator finds and checks a file when an address first needs it, and never warns: each miss has its reason.
// One thread uses it at a time. It is cheap to make, since open files are shared through the cache.
#pragma once

#include "binaries/finding.h"

typedef struct tp_translator tp_translator;

// Where else to look, after the search path and the recorded path. Members may be NULL.
// Without one, a translator looks beside every binary and profile that tp_locate_binaries has seen.
typedef struct {
    const char *binary;    // named on the command line. It also stands in for a region with its build id or base name.
    const char *folder;    // of the profile
    const tp_binary *only; // the file of every region, so that nothing is looked for
} tp_search;

// Copies the regions, which may be of several spaces. `strings` holds their texts: it may grow, and like `context`
// must outlive the translator. A region's chosen_file is tried before its path. `search` may be NULL.
TP_MUST_USE tp_error *tp_translator_new(tp_binaries *binaries, const tp_context *context, const tp_search *search,
                                        const tp_strings *strings, const tp_region *regions, size_t count,
                                        tp_translator **out);

// Over the profile's regions. A file without a build id to check is also tested against the profile's addresses.
TP_MUST_USE tp_error *tp_translator_for_profile(tp_binaries *binaries, const tp_context *context,
                                                const tp_search *search, const tp_profile *profile,
                                                tp_translator **out);

void tp_translator_free(tp_translator *translator); // accepts NULL

static inline void tp_translator_cleanup(tp_translator **translator)
{
    tp_translator_free(*translator);
}
#define TP_AUTO_TRANSLATOR TP_CLEANUP(tp_translator_cleanup) tp_translator

// `region` is the index of the region that holds the address, or TP_NONE. Sets out->binary and out->address, or
// else out->miss. The only errors are fatal ones.
TP_MUST_USE tp_error *tp_translate(tp_translator *translator, uint32_t region, uint64_t address, tp_placement *out);

// For a translator made for a profile: the location's placement, or if loading needed none, that of its origin.
TP_MUST_USE tp_error *tp_translate_location(tp_translator *translator, uint32_t location, tp_placement *out);

// An address's way to its placement, for explanations.
typedef struct {
    tp_placement placement;
    tp_proposal choice; // if it has a binary
    uint32_t owner;     // the region that names the file, which for anonymous memory is a neighbour; or TP_NONE
} tp_translation;

// `is_code` says that the address is known to be of an instruction, which then cannot lie in data.
TP_MUST_USE tp_error *tp_translate_in_detail(tp_translator *translator, uint32_t region, uint64_t address, bool is_code,
                                             tp_translation *out);

// How the search for a region's file went. It lives as long as the translator.
TP_MUST_USE tp_error *tp_translator_finding(tp_translator *translator, uint32_t region, const tp_finding **out);
