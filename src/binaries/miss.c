// SPDX-License-Identifier: Apache-2.0
// miss.c - the reasons why an address has no file or no name.
#include "binaries/miss.h"

static const struct {
    const char *name, *text;
    bool of_file;
} misses[TP_MISS_COUNT] = {
    [TP_MISS_NONE] = {"none", "there is no fault", false},
    [TP_MISS_UNMAPPED] = {"unmapped", "the address is in no mapping", false},
    [TP_MISS_ANONYMOUS] = {"anonymous", "no file backs this memory, as with generated code", false},
    [TP_MISS_NO_PATH] = {"no-path", "the profile does not name the file", true},
    [TP_MISS_NOT_FOUND] = {"not-found", "the file was not found", true},
    [TP_MISS_NO_VDSO] = {"no-vdso", "the vDSO is not known to be this machine's", false},
    [TP_MISS_UNREADABLE] = {"unreadable", "the file cannot be read", true},
    [TP_MISS_BUILD_ID] = {"build-id", "build id mismatch", true},
    [TP_MISS_SEGMENTS] = {"layout", "the file's segments do not match the mapping", true},
    [TP_MISS_CODE] = {"call-sites", "the file's code does not match the profile", true},
    [TP_MISS_REPLACED] = {"replaced", "the file may not be the one that ran", true},
    [TP_MISS_OUTSIDE] = {"outside", "the address is outside the file's code", false},
    [TP_MISS_AMBIGUOUS] = {"ambiguous", "several of the file's segments fit the mapping equally well", false},
    [TP_MISS_OFFSETS_LOST] = {"offsets-lost", "a debug file alone does not tell which part was mapped", true},
    [TP_MISS_KERNEL_ANCHOR] = {"kernel-anchor", "the symbols at hand do not agree with the mapping", true},
    [TP_MISS_NO_SYMBOL] = {"no-symbol", "no symbol covers the address", false},
    [TP_MISS_STRIPPED] = {"no-symbol", "the file is stripped", false},
    [TP_MISS_DAMAGED] = {"no-symbol", "the file's debug information is damaged", false},
    [TP_MISS_NOT_LOOKED_UP] = {"not-looked-up", "the address was not looked up", false},
};

const char *tp_miss_name(tp_miss miss)
{
    return miss < TP_MISS_COUNT ? misses[miss].name : "unknown";
}

const char *tp_miss_text(tp_miss miss)
{
    return miss < TP_MISS_COUNT ? misses[miss].text : "the cause is not known";
}

bool tp_miss_is_of_file(tp_miss miss)
{
    return miss < TP_MISS_COUNT && misses[miss].of_file;
}
