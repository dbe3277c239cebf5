// SPDX-License-Identifier: Apache-2.0
// main_binary.c - the one answer to which file of a profile is the main binary, and which was named.
#include "binaries/main_binary.h"

#include "base/path.h"
#include "binaries/archive.h"
#include "binaries/cache.h"
#include "binaries/dynamic.h"

// Regions without a name have nothing else in common.
static bool is_same_file(const tp_region *region, const tp_region *model)
{
    return region->path == model->path && region->build_id == model->build_id &&
           (model->path || model->build_id || region->start == model->start);
}

void tp_choose_file(tp_profile *profile, const tp_region *model, tp_string_id file)
{
    for (size_t i = 0; i < profile->regions.count; i++)
        if (is_same_file(&profile->regions.items[i], model))
            profile->regions.items[i].chosen_file = file;
}

static bool has_library_name(tp_str path)
{
    static const char *const suffixes[] = {".so", ".dylib", ".dll", NULL};
    tp_str name = tp_path_base(path);
    return tp_str_ends_with_any(name, suffixes) || tp_str_contains(name, ".so.");
}

static bool has_file(const tp_profile *profile, const tp_region *region)
{
    tp_memory_kind kind = tp_classify_region(&profile->strings, region);
    return kind != TP_MEMORY_ANONYMOUS && kind != TP_MEMORY_UNNAMED;
}

// The region behind the first mapping, or NULL. If that memory has no file, the program's text may have been moved
// there, and the first file that is no library is the program.
static const tp_region *find_main_region(const tp_profile *profile)
{
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        if (location->mapping == 0 && location->origin.region != TP_NONE &&
            has_file(profile, &profile->regions.items[location->origin.region]))
            return &profile->regions.items[location->origin.region];
    }
    const tp_mapping *principal = &profile->mappings.items[0];
    const tp_region *overlapping = NULL, *program = NULL;
    for (size_t i = 0; i < profile->regions.count; i++) {
        const tp_region *region = &profile->regions.items[i];
        if (has_file(profile, region) && region->path == principal->file && region->build_id == principal->build_id)
            return region;
        bool overlaps =
            region->start == principal->start || (region->start < principal->limit && principal->start < region->limit);
        if (overlaps && region->executable &&
            (!overlapping || (has_file(profile, region) && !has_file(profile, overlapping))))
            overlapping = region;
        if (!program && tp_classify_region(&profile->strings, region) == TP_MEMORY_FILE &&
            !has_library_name(tp_region_path(&profile->strings, region)))
            program = region;
    }
    bool is_anonymous = overlapping && tp_classify_region(&profile->strings, overlapping) == TP_MEMORY_ANONYMOUS;
    return program && (is_anonymous || !overlapping) ? program : overlapping;
}

const tp_region *tp_main_region(const tp_profile *profile)
{
    for (size_t i = 0; i < profile->regions.count; i++)
        if (profile->regions.items[i].is_main)
            return &profile->regions.items[i];
    return NULL;
}

void tp_mark_main_binary(tp_profile *profile)
{
    const tp_region *model = !profile->regions.count || tp_main_region(profile) ? NULL : find_main_region(profile);
    for (size_t i = 0; model && i < profile->regions.count; i++)
        profile->regions.items[i].is_main = is_same_file(&profile->regions.items[i], model);
}

// The binary on the command line.
typedef struct {
    const tp_object *object; // NULL if it cannot be read
    tp_str name, soname;
    bool is_library;
} named_file;

typedef enum { UNLIKE, SAME_LIBRARY, SAME_NAME, SAME_BUILD } likeness;

// "libz.so" for "libz.so.1.2.13"; empty for the name of no ELF library.
static tp_str library_stem(tp_str name)
{
    size_t at = tp_str_ends_with(name, ".so") ? name.size - 3 : tp_str_find(name, TP_STR(".so."));
    return tp_str_head(name, at < name.size ? at + 3 : 0);
}

static likeness likeness_of(const named_file *file, const tp_profile *profile, const tp_region *region)
{
    if (file->object &&
        tp_check_build_id(tp_profile_string(profile, region->build_id).data, file->object) == TP_ID_MATCHES)
        return SAME_BUILD;
    if (tp_classify_region(&profile->strings, region) == TP_MEMORY_KERNEL)
        return tp_str_starts_with(file->name, "vmlinux") ? SAME_NAME : UNLIKE;
    tp_str path = tp_region_path(&profile->strings, region), name = tp_path_base(path), stem = library_stem(name);
    if (tp_str_equal(file->name, name))
        return SAME_NAME;
    bool has_stem =
        stem.size && (tp_str_equal(stem, library_stem(file->name)) || tp_str_equal(stem, library_stem(file->soname)));
    // An archive that is not at hand does not tell which libraries it holds.
    return file->is_library && (has_stem || (region->executable && tp_is_archive_path(path))) ? SAME_LIBRARY : UNLIKE;
}

static tp_error *describe_named(tp_binaries *binaries, const tp_context *context, const char *path, named_file *out)
{
    tp_opened opened;
    TP_TRY(tp_cache_open(binaries, context, path, NULL, &opened));
    *out = (named_file){.object = opened.binary ? opened.binary->object : NULL, .name = tp_path_base(tp_str_of(path))};
    tp_str_eat_suffix(&out->name, ".debug");
    if (!out->object)
        return NULL;
    TP_AUTO_FREE tp_dynamic_facts dynamic = {0};
    TP_TRY(tp_read_dynamic_facts(out->object, &dynamic));
    out->soname = dynamic.soname;
    out->is_library = out->object->type == TP_OBJECT_MOVABLE && !dynamic.is_pie &&
                      (dynamic.soname.size || has_library_name(out->name));
    return NULL;
}

// The named binary is the main one, unless it is plainly another file of the profile, or a library where the main one
// is plainly a program.
tp_error *tp_find_named_region(tp_binaries *binaries, const tp_context *context, const tp_profile *profile,
                               const char *binary, const tp_region **out)
{
    named_file file;
    TP_TRY(describe_named(binaries, context, binary, &file));
    *out = tp_main_region(profile);
    likeness best = *out ? likeness_of(&file, profile, *out) : UNLIKE;
    for (size_t i = 0; i < profile->regions.count; i++) {
        likeness score = likeness_of(&file, profile, &profile->regions.items[i]);
        if (score > best) {
            best = score;
            *out = &profile->regions.items[i];
        }
    }
    if (best == UNLIKE && file.is_library && *out && (*out)->path && has_file(profile, *out) &&
        !has_library_name(tp_region_path(&profile->strings, *out)))
        *out = NULL;
    return NULL;
}
