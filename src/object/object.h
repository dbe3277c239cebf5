// SPDX-License-Identifier: Apache-2.0
// object.h - an ELF, Mach-O or PE file, seen through one model.
// An address here is one of the file's own, as its symbols and debug information state them (for PE, with the
// image base). Everything borrowed from an object lives as long as it does, and every function is thread-safe.
#pragma once

#include <elf.h> // the EM_* constants name the CPU in every format

#include "base/compress.h"
#include "base/context.h"
#include "base/file.h"

typedef enum { TP_OBJECT_ELF, TP_OBJECT_MACHO, TP_OBJECT_PE } tp_object_format;

typedef enum {
    TP_OBJECT_FIXED,       // ET_EXEC: runs at its own addresses, unless it is a kernel
    TP_OBJECT_MOVABLE,     // ET_DYN, and every Mach-O and PE image
    TP_OBJECT_RELOCATABLE, // ET_REL: a kernel module, .o or .dwo. See tp_section.address; 0 is a valid address.
} tp_object_type;

// A PT_LOAD, a Mach-O segment other than __PAGEZERO, or a PE section. As the file states it: it may lie.
typedef struct {
    uint64_t address, memory_size;
    uint64_t offset, file_size; // in a fat file, counted from the start of the slice
    uint64_t alignment;
    bool readable, writable, executable;
} tp_segment;

typedef struct {
    const char *name; // .zdebug_info and Mach-O's __debug_info are both ".debug_info"; also ".gopclntab", ".eh_frame"
    // In a relocatable file, where the kernel's module loader puts it: code from 0, then data, then .init sections.
    uint64_t address;
    uint64_t size;   // in memory, or once inflated
    uint64_t offset; // in the file
    uint64_t alignment;
    tp_bytes stored;            // in the file, after any compression header; empty if the file lacks the bytes
    tp_compression compression; // of `stored`
    bool loaded;                // takes up its addresses at run time
    bool code, writable;
    bool cut_short;            // its bytes lie past the end of the file
    bool unknown_compression;  // and so no `stored` bytes
    uint32_t type, link, info; // ELF's sh_type, sh_link and sh_info
} tp_section;

// A reference to another file. `name` is NULL if there is none.
typedef struct {
    const char *name;
    uint32_t crc;         // of .gnu_debuglink: tp_crc32 of the whole file
    const char *build_id; // of .gnu_debugaltlink or .debug_sup, in hex
} tp_object_link;

// Read-only for its users.
typedef struct tp_object {
    const char *path;
    tp_file_identity identity; // zero if opened from a blob
    tp_bytes bytes;            // the file once inflated, or the chosen slice
    tp_object_format format;
    tp_object_type type;
    uint16_t machine;       // EM_X86_64, EM_AARCH64, ...; EM_NONE if unknown
    uint32_t machine_flags; // ELF's e_flags
    uint8_t word_size;      // 4 or 8
    bool big_endian;
    bool debug_only;          // its code was left out: objcopy --only-keep-debug, a .dSYM
    bool cut_short;           // the file ends before something that its headers describe
    uint64_t eh_frame_header; // the address of PT_GNU_EH_FRAME, or 0
    uint64_t image_base;      // the address of the file's first byte: PE's image base, Mach-O's __TEXT

    const tp_segment *segments; // in the file's order
    size_t segment_count;
    const tp_section *sections; // for ELF by section index, so the first is null
    size_t section_count;

    const char *build_id;    // lower-case hex of the GNU note, the Mach-O UUID, or PE's GUID and age; or ""
    const char *go_build_id; // as `go tool buildid` prints it, or ""
    tp_object_link debug_link, alt_link;

    struct tp_object_state *state;
} tp_object;

// Picks the slice of a fat Mach-O file: by build id, else by name, else the only one, else x86_64, else the first.
// An `arch` that no slice has is an error. Other files ignore it. It and its members may be NULL.
typedef struct {
    const char *build_id;
    const char *arch; // "arm64", "x86_64", ...
} tp_slice_choice;

// Reads only the headers. A gzip, xz or zstd file is inflated first. Errors start with the path;
// a file that is no object gives TP_ERR_UNSUPPORTED.
TP_MUST_USE tp_error *tp_object_open(const tp_context *context, const char *path, const tp_slice_choice *slice,
                                     tp_object **out);
// Takes over the blob and empties it, also on failure. `name` is copied to `path`.
TP_MUST_USE tp_error *tp_object_open_blob(const tp_context *context, const char *name, tp_blob *blob,
                                          const tp_slice_choice *slice, tp_object **out);
void tp_object_close(tp_object *object); // accepts NULL

static inline void tp_object_cleanup(tp_object **object)
{
    tp_object_close(*object);
}
#define TP_AUTO_OBJECT TP_CLEANUP(tp_object_cleanup) tp_object

// Whether the path ends as a Linux kernel module's does.
bool tp_is_module_name(tp_str path);

// Whether a file starts as an object does. The second also accepts a compressed kernel module, by its name.
bool tp_object_has_magic(tp_bytes start);
bool tp_file_is_object(const char *path);

// "x86_64", "aarch64", "arm", "i386", "ppc", "ppc64", "ppc64le", "riscv64", "s390x", ... or "unknown".
const char *tp_object_arch(const tp_object *object);

// The first section of that name, or NULL.
const tp_section *tp_object_section(const tp_object *object, const char *name);
// The loaded section or the segment that holds the address, or NULL.
const tp_section *tp_object_section_at(const tp_object *object, uint64_t address);
const tp_segment *tp_object_segment_at(const tp_object *object, uint64_t address);
// Told by section; by segment only if the file has no sections.
bool tp_object_is_code(const tp_object *object, uint64_t address);
// Whether .debug_info is there, with its bytes.
bool tp_object_has_dwarf(const tp_object *object);

// The file's bytes from an address to the end of its section or segment, not relocated. Empty if it has none.
tp_bytes tp_object_bytes_at(const tp_object *object, uint64_t address);

// A section's contents: inflated, and in a relocatable file with the relocations of debug sections and .eh_frame
// applied. The work is done once, and different sections can be read in parallel. A NULL section is empty.
// Errors name the section but not the file.
TP_MUST_USE tp_error *tp_object_read(const tp_context *context, const tp_object *object, const tp_section *section,
                                     tp_bytes *out);

// The most bytes that a section may inflate to: 4 GiB, unless the limit on decompressed size was lowered or is higher.
int64_t tp_section_size_limit(const tp_context *context);

// Lets the system take back the pages of bytes that were read. They stay valid. Ignores inflated bytes.
void tp_object_drop_pages(const tp_object *object, tp_bytes part);
