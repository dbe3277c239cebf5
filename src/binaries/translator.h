// SPDX-License-Identifier: Apache-2.0
// translator.h - from a runtime address to a binary and an address in it. docs/translation.md has the rules.
// A translator goes by a region's module. If the region has none, it searches when an address first needs the file.
// It never warns: each miss has its reason. One thread uses it at a time, and it is cheap to make.
#pragma once

#include "binaries/module.h"

typedef struct tp_translator tp_translator;

// Where else to look, after the search path and the recorded path. Members may be NULL.
typedef struct {
    const char *binary; // named on the command line. It also stands in for a region with its build id or base name.
    const char *folder; // the folder of the profile
    const char *profile_path; // the profile's own file, whose time tells which binaries have changed since
    const tp_binary *only;    // the file of every region, so that nothing is looked for
} tp_search;

// For regions without a whole profile, as while stacks are unwound; a file's code cannot be tested then.
// Copies the regions, which may be of several spaces. `strings` holds their texts: it may grow, and like `context`
// must outlive the translator. A region's chosen_file is tried before its path.
TP_MUST_USE tp_error *tp_translator_new(tp_binaries *binaries, const tp_context *context, const tp_search *search,
                                        const tp_strings *strings, const tp_region *regions, size_t count,
                                        tp_translator **out);

// For one input before merging. It notes each search in the `module` of the regions that it was made for.
TP_MUST_USE tp_error *tp_translator_for_input(tp_binaries *binaries, const tp_context *context, const tp_search *search,
                                              tp_profile *profile, tp_translator **out);

// For a loaded profile. Loading looks for no file whose names came with the profile. A report that needs such a file's
// code passes `may_search`; the places are then the folders of all the inputs and named binaries.
TP_MUST_USE tp_error *tp_translator_for_report(tp_binaries *binaries, const tp_context *context,
                                               const tp_profile *profile, bool may_search, tp_translator **out);

void tp_translator_free(tp_translator *translator); // accepts NULL

static inline void tp_translator_cleanup(tp_translator **translator)
{
    tp_translator_free(*translator);
}
#define TP_AUTO_TRANSLATOR TP_CLEANUP(tp_translator_cleanup) tp_translator

// `region` is the index of the region that holds the address, or TP_NONE. Sets out->binary and out->address, or
// else out->miss. The only errors are fatal ones.
TP_MUST_USE tp_error *tp_translate(tp_translator *translator, uint32_t region, uint64_t address, tp_placement *out);

// For a translator with a profile: the location's placement, or if loading needed none, that of its origin.
TP_MUST_USE tp_error *tp_translate_location(tp_translator *translator, uint32_t location, tp_placement *out);

// An address's way to its placement, for explanations.
typedef struct {
    tp_placement placement;
    tp_proposal choice;      // the bias, if the address has a binary
    uint32_t owner;          // the region that names the file, which for anonymous memory is a neighbour; or TP_NONE
    const tp_module *module; // the owner's module, or NULL
} tp_translation;

// `is_code` says that the address is known to be of an instruction, which then cannot lie in data.
TP_MUST_USE tp_error *tp_translate_in_detail(tp_translator *translator, uint32_t region, uint64_t address, bool is_code,
                                             tp_translation *out);
