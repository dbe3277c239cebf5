// SPDX-License-Identifier: Apache-2.0
// miss.h - the reasons why an address has no file or no name.
#pragma once

#include <stdbool.h>

typedef enum {
    TP_MISS_NONE,
    TP_MISS_UNMAPPED,   // no entry of the memory map holds it
    TP_MISS_ANONYMOUS,  // in memory that no file backs, such as generated code
    TP_MISS_NO_PATH,    // the profile does not say which file was mapped there
    TP_MISS_NOT_FOUND,  // the file is nowhere to be found
    TP_MISS_NO_VDSO,    // in a vDSO that is not known to be the one at hand
    TP_MISS_UNREADABLE, // the file is there, but cannot be read as a binary
    TP_MISS_BUILD_ID,   // the file has another build id
    TP_MISS_SEGMENTS,   // no loader could have made the mapping from the file
    TP_MISS_CODE,       // the profile's addresses, calls or names do not fit the file's code
    TP_MISS_REPLACED,   // the file was replaced or changed after it ran, and too little shows that its code is the same
    TP_MISS_OUTSIDE,    // in none of the file's segments
    TP_MISS_AMBIGUOUS,  // several load biases explain the map equally well
    TP_MISS_OFFSETS_LOST,  // a debug file alone, whose segments cannot be matched to the mapping
    TP_MISS_KERNEL_ANCHOR, // a kernel's or a module's symbols cannot be aligned with its mapping
    TP_MISS_BUNDLED,       // the profile is a bundle, so no file is looked for
    TP_MISS_NO_SYMBOL,     // translated, but neither debug information nor a symbol covers it
    // The rest are never in a location's placement. The resolver tells the first two apart from TP_MISS_NO_SYMBOL.
    TP_MISS_STRIPPED,      // there is no debug information, and no symbol but perhaps the exported ones
    TP_MISS_DAMAGED,       // the unit that covers it is damaged or its .dwo is missing, and no symbol covers it
    TP_MISS_NOT_LOOKED_UP, // symbolizing was not asked for
    TP_MISS_COUNT,
} tp_miss;

const char *tp_miss_name(tp_miss miss); // for programs: "not-found", "build-id", ...
const char *tp_miss_text(tp_miss miss); // for people: a clause without a full stop

// Whether the miss is of a whole file, which is missing or is not the one that ran.
bool tp_miss_is_of_file(tp_miss miss);
