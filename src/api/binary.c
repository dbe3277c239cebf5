// SPDX-License-Identifier: Apache-2.0
// binary.c - libtrueprof's errors, options and binaries.
#include <limits.h>
#include <stdlib.h>

#include "api/api.h"
#include "base/sort.h"
#include "binaries/build_id.h"

trueprof_error_kind trueprof_error_kind_of(const trueprof_error *error)
{
    switch (((const tp_error *)error)->kind) {
    case TP_ERR_NOMEM:
        return TRUEPROF_ERROR_MEMORY;
    case TP_ERR_NOT_FOUND:
        return TRUEPROF_ERROR_NOT_FOUND;
    case TP_ERR_MALFORMED:
    case TP_ERR_UNSUPPORTED:
        return TRUEPROF_ERROR_FORMAT;
    case TP_ERR_LIMIT:
        return TRUEPROF_ERROR_LIMIT;
    case TP_ERR_USAGE:
        return TRUEPROF_ERROR_ARGUMENT;
    default:
        return TRUEPROF_ERROR_IO;
    }
}

const char *trueprof_error_message(const trueprof_error *error)
{
    return ((const tp_error *)error)->message;
}

void trueprof_error_free(trueprof_error *error)
{
    tp_error_free((tp_error *)error);
}

const char *trueprof_reason_text(trueprof_reason reason)
{
    static const char *const texts[] = {
        [TRUEPROF_FOUND] = "found",
        [TRUEPROF_MISS_UNMAPPED] = "the address is in no mapping",
        [TRUEPROF_MISS_WRONG_FILE] = "the mappings were not made from this file",
        [TRUEPROF_MISS_OUTSIDE] = "the address is outside the file's segments",
        [TRUEPROF_MISS_AMBIGUOUS] = "several of the file's segments fit the mapping equally well",
        [TRUEPROF_MISS_OFFSETS_LOST] = "a debug file alone does not tell which part was mapped",
        [TRUEPROF_MISS_STRIPPED] = "the file is stripped, and its debug file was not found",
        [TRUEPROF_MISS_NO_SYMBOL] = "no symbol covers the address",
        [TRUEPROF_MISS_DAMAGED] = "the debug information for the address is damaged or missing",
    };
    return (size_t)reason < TP_COUNT_OF(texts) ? texts[reason] : "the cause is not known";
}

tp_error *tp_api_copy_sized(const void *theirs, void *ours, size_t our_size, const char *type)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return NULL;
    size_t size;
    memcpy(&size, theirs, sizeof size);
    if (size < sizeof size || size % _Alignof(size_t))
        return tp_error_new(TP_ERR_USAGE, "%s: its member `size` must be its sizeof", type);
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return tp_error_new(TP_ERR_USAGE, "%s: a member is set that only a newer libtrueprof knows", type);
    memcpy(ours, theirs, TP_MIN(size, our_size));
    return NULL;
}

static tp_context context_for(const trueprof_open_options *options)
{
    tp_context context = {
        .limits = TP_DEFAULT_LIMITS, .threads = options->threads, .warn = options->warn, .listener = options->listener};
    if (options->max_decompressed_size)
        context.limits.decompressed_size = (int64_t)TP_MIN(options->max_decompressed_size, (uint64_t)INT64_MAX);
    if (options->max_inline_depth)
        context.limits.inline_depth = options->max_inline_depth;
    return context;
}

static tp_error *open_binary(const char *path, const trueprof_open_options *given, trueprof_binary *binary)
{
    trueprof_open_options options;
    TP_TRY(tp_api_copy_sized(given, &options, sizeof options, "trueprof_open_options"));
    binary->context = context_for(&options);
    // Debug files are sought later, when the working directory may be another.
    char absolute[PATH_MAX];
    if (!realpath(path, absolute))
        return tp_error_errno("%s", path);
    TP_TRY(tp_binaries_new(&binary->context, &(tp_binaries_options){.debug_path = options.debug_path}, &binary->cache));
    tp_slice_choice slice = {options.build_id, options.arch};
    TP_TRY(tp_binaries_open(binary->cache, &binary->context, absolute, &slice, &binary->file));

    if (!options.build_id || !*options.build_id)
        return NULL;
    const char *found = trueprof_build_id(binary);
    binary->id_matches = tp_build_id_matches(options.build_id, found);
    if (!binary->id_matches)
        return tp_error_new(TP_ERR_USAGE, "%s: its build id is %s, not %s", path, *found ? found : "absent",
                            options.build_id);
    return NULL;
}

trueprof_error *trueprof_open(const char *path, const trueprof_open_options *options, trueprof_binary **binary)
{
    if (!path || !binary)
        return tp_api_error(tp_error_new(TP_ERR_USAGE, "trueprof_open: an argument is NULL"));
    *binary = calloc(1, sizeof **binary);
    tp_error *error = *binary ? open_binary(path, options, *binary) : tp_error_nomem();
    if (error) {
        trueprof_close(*binary);
        *binary = NULL;
    }
    return tp_api_error(error);
}

void trueprof_close(trueprof_binary *binary)
{
    if (binary)
        tp_binaries_free(binary->cache);
    free(binary);
}

const char *trueprof_build_id(const trueprof_binary *binary)
{
    return binary->file->object->build_id;
}
