// SPDX-License-Identifier: Apache-2.0
// trueprof.h - libtrueprof: turns addresses into functions, inlined calls and source lines.
//
// Any number of threads may use a binary at once. The library never prints, aborts or uses the network.
// Structs can grow. In those that you fill, zero all and set `size` to their sizeof; those that you get are only ever
// reached through pointers. No string that you get is NULL: an unknown one is "".
#ifndef TRUEPROF_H
#define TRUEPROF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

// A function that can fail returns one, or NULL on success.
typedef struct trueprof_error trueprof_error;

typedef enum {
    TRUEPROF_ERROR_MEMORY = 1,
    TRUEPROF_ERROR_IO,
    TRUEPROF_ERROR_NOT_FOUND,
    TRUEPROF_ERROR_FORMAT,   // the file is no binary, or is damaged
    TRUEPROF_ERROR_LIMIT,    // see trueprof_open_options
    TRUEPROF_ERROR_ARGUMENT, // also a build id that differs, and an option of a newer version
} trueprof_error_kind;

trueprof_error_kind trueprof_error_kind_of(const trueprof_error *error);
const char *trueprof_error_message(const trueprof_error *error);
void trueprof_error_free(trueprof_error *error); // accepts NULL

// Why an address has no place in the file, or no name. Later versions may add more.
typedef enum {
    TRUEPROF_FOUND,
    TRUEPROF_MISS_UNMAPPED,     // it is in none of the mappings
    TRUEPROF_MISS_WRONG_FILE,   // the mappings were not made from this file
    TRUEPROF_MISS_OUTSIDE,      // it is in none of the file's segments
    TRUEPROF_MISS_AMBIGUOUS,    // several segments fit its mapping equally well
    TRUEPROF_MISS_OFFSETS_LOST, // the file is only a debug file, which does not tell which part was mapped
    TRUEPROF_MISS_STRIPPED,     // the file has neither debug information nor a full symbol table
    TRUEPROF_MISS_NO_SYMBOL,    // it has, but nothing there covers the address
    TRUEPROF_MISS_DAMAGED,      // its debug information is damaged or missing, and no symbol covers it
} trueprof_reason;

const char *trueprof_reason_text(trueprof_reason reason);

// An ELF, Mach-O or PE file, with its debug files.
typedef struct trueprof_binary trueprof_binary;

typedef struct {
    size_t size;
    const char *debug_path; // folders with debug files, joined by colons; /usr/lib/debug follows them
    const char *build_id;   // in hex; if set, the file must have it
    const char *arch;       // the slice of a fat Mach-O file: "arm64", "x86_64"
    // Gets each warning, from any thread. It must not call the library.
    void (*warn)(void *listener, const char *message);
    void *listener;
    uint64_t max_decompressed_size; // bytes of one section; 0 for 2 GiB
    uint32_t max_inline_depth;      // frames of one address; 0 for 1024
    uint32_t threads;               // for one call; 0 for one on each processor
} trueprof_open_options;

// Reads only the file's headers. `options` may be NULL. The file must not be cut short while it is open.
trueprof_error *trueprof_open(const char *path, const trueprof_open_options *options, trueprof_binary **binary);
void trueprof_close(trueprof_binary *binary); // accepts NULL
const char *trueprof_build_id(const trueprof_binary *binary);

// One line of /proc/PID/maps.
typedef struct {
    size_t size;
    uint64_t start, limit, offset;
    uint64_t flags;
} trueprof_mapping;

#define TRUEPROF_MAPPING_EXECUTABLE 1U

// From runtime addresses to the file's own. Give all mappings of the file in one process, as they were recorded.
// Fills two arrays of `count` items; `file_addresses` may be `addresses`, and gets 0 for a miss.
trueprof_error *trueprof_translate(trueprof_binary *binary, const trueprof_mapping *mappings, size_t mapping_count,
                                   const uint64_t *addresses, size_t count, uint64_t *file_addresses,
                                   trueprof_reason *reasons);

typedef struct {
    size_t size;
    uint64_t flags;
} trueprof_resolve_options;

#define TRUEPROF_RESOLVE_NO_INLINES 1U   // one frame: the outermost name, with the innermost line
#define TRUEPROF_RESOLVE_SYMBOLS_ONLY 2U // read no DWARF
#define TRUEPROF_RESOLVE_NO_DEMANGLE 4U  // leave `name` equal to `linkage_name`

typedef struct {
    const char *name; // demangled, with its parameters
    const char *linkage_name;
    const char *file;
    uint32_t line, column; // 0 if unknown; in every frame but the first, those of the inlined call
    uint32_t start_line;   // of the function
    uint32_t discriminator;
} trueprof_frame;

typedef struct {
    trueprof_reason reason;               // TRUEPROF_FOUND if the last frame has a name
    uint32_t frame_count;                 // a miss may still have one, with a line
    const char *source;                   // of that name: "DWARF", "symtab", "dynsym", "pclntab", ...
    uint64_t symbol_address, symbol_size; // 0 unless a symbol gave the name
    uint32_t is_data;                     // the name is that of a variable
} trueprof_result;

// The answers to a batch. Their strings are valid until it is freed or its binary is closed.
typedef struct trueprof_batch trueprof_batch;

// Resolves the file's own addresses, in any order. One large batch is much faster than many small ones.
// `options` may be NULL.
trueprof_error *trueprof_resolve(trueprof_binary *binary, const trueprof_resolve_options *options,
                                 const uint64_t *file_addresses, size_t count, trueprof_batch **batch);
void trueprof_batch_free(trueprof_batch *batch); // accepts NULL

// Each gives NULL past the end. Frame 0 is the innermost.
const trueprof_result *trueprof_batch_result(const trueprof_batch *batch, size_t index);
const trueprof_frame *trueprof_batch_frame(const trueprof_batch *batch, size_t index, size_t frame);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
