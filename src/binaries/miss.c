// SPDX-License-Identifier: Apache-2.0
// miss.c - the reasons why an address has no file or no name.
#include "binaries/miss.h"

static const struct {
    const char *name, *text;
    bool of_file;
} misses[TP_MISS_COUNT] = {
    [TP_MISS_NONE] = {"none", "there is no fault"},
    [TP_MISS_UNMAPPED] = {"unmapped", "the address is in no mapping"},
    [TP_MISS_ANONYMOUS] = {"anonymous", "no file backs this memory, as with generated code"},
    [TP_MISS_NO_PATH] = {.name = "no-path", .text = "the profile does not name the file", .of_file = true},
    [TP_MISS_NOT_FOUND] = {.name = "not-found", .text = "the file was not found", .of_file = true},
    [TP_MISS_NO_VDSO] = {"no-vdso", "the vDSO is not known to be this machine's"},
    [TP_MISS_UNREADABLE] = {.name = "unreadable", .text = "the file cannot be read", .of_file = true},
    [TP_MISS_BUILD_ID] = {.name = "build-id", .text = "build id mismatch", .of_file = true},
    [TP_MISS_SEGMENTS] = {.name = "layout", .text = "the file's segments do not match the mapping", .of_file = true},
    [TP_MISS_CODE] = {.name = "call-sites", .text = "the file's code does not match the profile", .of_file = true},
    [TP_MISS_REPLACED] = {.name = "replaced", .text = "the file may not be the one that ran", .of_file = true},
    [TP_MISS_OUTSIDE] = {"outside", "the address is outside the file's code"},
    [TP_MISS_AMBIGUOUS] = {"ambiguous", "several of the file's segments fit the mapping equally well"},
    [TP_MISS_OFFSETS_LOST] = {.name = "offsets-lost",
                              .text = "a debug file alone does not tell which part was mapped",
                              .of_file = true},
    [TP_MISS_KERNEL_ANCHOR] = {.name = "kernel-anchor",
                               .text = "the symbols at hand do not agree with the mapping",
                               .of_file = true},
    [TP_MISS_BUNDLED] = {"bundled", "the profile is a bundle, and has only what was found where it was made", false},
    [TP_MISS_NO_SYMBOL] = {"no-symbol", "no symbol covers the address"},
    [TP_MISS_STRIPPED] = {"no-symbol", "the file is stripped"},
    [TP_MISS_DAMAGED] = {"no-symbol", "the file's debug information is damaged"},
    [TP_MISS_NOT_LOOKED_UP] = {"not-looked-up", "the address was not looked up"},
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
