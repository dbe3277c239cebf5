// SPDX-License-Identifier: Apache-2.0
// locate.c - applies the command line to one source's mappings and regions, and places its locations.
#include "binaries/locate.h"

#include <inttypes.h>

#include "base/path.h"
#include "binaries/cache.h"
#include "binaries/translator.h"
#include "profile/placeholder.h"

typedef struct {
    tp_binaries *cache;
    const tp_context *context;
    tp_profile *profile;
    const char *binary; // or ""
} locator;

static const char *text_of(const tp_profile *profile, tp_string_id id)
{
    return tp_profile_string(profile, id).data;
}

// pprof: a mapping takes the name of the first file on the search path that has its build id. That only changes what
// reports show; the translator makes its own search.
static tp_error *rename_mapping(const locator *l, tp_mapping *mapping)
{
    const char *build_id = text_of(l->profile, mapping->build_id);
    TP_AUTO_PATHS list = {0};
    for (const char *const *folder = l->cache->search_path; *folder; folder++)
        tp_paths_add_like_pprof(&list, *folder, text_of(l->profile, mapping->file), build_id);
    TP_TRY(tp_paths_finish(&list));
    for (size_t i = 0; i < tp_paths_count(&list); i++) {
        tp_opened opened;
        TP_TRY(tp_cache_open(l->cache, l->context, tp_paths_get(&list, i), &(tp_slice_choice){build_id}, &opened));
        if (opened.binary && (!*build_id || tp_check_build_id(build_id, opened.binary->object) == TP_ID_MATCHES))
            return tp_strings_intern(&l->profile->strings, tp_str_of(tp_paths_get(&list, i)), &mapping->file);
    }
    return NULL;
}

// Regions without a name have nothing else in common.
static bool is_same_file(const tp_region *region, const tp_region *model)
{
    return region->path == model->path && region->build_id == model->build_id &&
           (model->path || model->build_id || region->start == model->start);
}

static void choose_file(tp_profile *profile, const tp_region *model, tp_string_id file)
{
    for (size_t i = 0; i < profile->regions.count; i++)
        if (is_same_file(&profile->regions.items[i], model))
            profile->regions.items[i].chosen_file = file;
}

// In a profile that was saved before symbolizing, a mapping's name tells where its regions' file was found then.
static tp_error *recall_renamings(tp_profile *profile)
{
    TP_AUTO_FREE bool *seen = calloc(profile->mappings.count, sizeof *seen);
    TP_TRY_ALLOC(seen);
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        bool is_named = location->line_count && !tp_location_has_placeholder(profile, location, NULL);
        if (is_named || location->mapping == TP_NONE || location->origin.region == TP_NONE || seen[location->mapping])
            continue;
        seen[location->mapping] = true;
        tp_region model = profile->regions.items[location->origin.region];
        tp_string_id file = profile->mappings.items[location->mapping].file;
        if (file != model.path && !model.chosen_file &&
            tp_classify_region(&profile->strings, &model) == TP_MEMORY_FILE &&
            tp_file_is_object(text_of(profile, file)))
            choose_file(profile, &model, file);
    }
    return NULL;
}

// pprof: a profile without mappings gets an empty one, for the binary on the command line.
static tp_error *add_empty_mapping(tp_profile *profile)
{
    bool has_map = profile->regions.count > 0;
    TP_TRY_ALLOC(tp_vec_push(&profile->mappings, (tp_mapping){.id = 1}));
    TP_TRY_ALLOC(has_map || tp_vec_push(&profile->regions, (tp_region){.executable = true}));
    for (size_t i = 0; i < profile->locations.count; i++) {
        tp_location *location = &profile->locations.items[i];
        location->mapping = 0;
        if (!has_map) {
            location->origin.region = 0;
            location->origin.address = location->address;
        }
    }
    return NULL;
}

static bool is_library(tp_str path)
{
    return tp_str_ends_with(path, ".so") || tp_str_contains(path, ".so.");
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
            !is_library(tp_region_path(&profile->strings, region)))
            program = region;
    }
    bool is_anonymous = overlapping && tp_classify_region(&profile->strings, overlapping) == TP_MEMORY_ANONYMOUS;
    return program && (is_anonymous || !overlapping) ? program : overlapping;
}

// How surely the named binary is a region's file: by its build id, by its name, or not at all.
static int likeness(const locator *l, const tp_object *object, const tp_region *region)
{
    if (object && tp_check_build_id(text_of(l->profile, region->build_id), object) == TP_ID_MATCHES)
        return 2;
    tp_str name = tp_path_base(tp_str_of(l->binary));
    if (tp_classify_region(&l->profile->strings, region) == TP_MEMORY_KERNEL)
        return tp_str_starts_with(name, "vmlinux");
    tp_str_eat_suffix(&name, ".debug");
    return tp_str_equal(name, tp_path_base(tp_region_path(&l->profile->strings, region)));
}

// The named binary is the main one, unless it is plainly another file of the profile.
static tp_error *find_named_region(const locator *l, const tp_region **region)
{
    tp_opened opened;
    TP_TRY(tp_cache_open(l->cache, l->context, l->binary, NULL, &opened));
    const tp_object *object = opened.binary ? opened.binary->object : NULL;
    int best = *region ? likeness(l, object, *region) : 0;
    for (size_t i = 0; i < l->profile->regions.count; i++) {
        int score = likeness(l, object, &l->profile->regions.items[i]);
        if (score > best) {
            best = score;
            *region = &l->profile->regions.items[i];
        }
    }
    return NULL;
}

static tp_error *apply_build_id(tp_profile *profile, const tp_region *principal, const char *build_id)
{
    tp_string_id id;
    TP_TRY(tp_strings_intern(&profile->strings, tp_str_of(build_id), &id));
    if (!profile->mappings.items[0].build_id)
        profile->mappings.items[0].build_id = id;
    if (!principal || principal->build_id)
        return NULL;
    tp_region model = *principal;
    for (size_t i = 0; i < profile->regions.count; i++)
        if (is_same_file(&profile->regions.items[i], &model))
            profile->regions.items[i].build_id = id;
    return NULL;
}

static tp_error *apply_binary(const locator *l, const tp_region *principal)
{
    tp_profile *profile = l->profile;
    tp_string_id binary;
    TP_TRY(tp_strings_intern(&profile->strings, tp_str_of(l->binary), &binary));
    const tp_region *named = principal;
    TP_TRY(find_named_region(l, &named));
    if (named == principal)
        profile->mappings.items[0].file = binary;
    if (named)
        choose_file(profile, named, binary);
    return tp_cache_add_folder(l->cache, tp_path_folder(tp_str_of(l->binary)));
}

static bool needs_names(const tp_profile *profile, const tp_location *location, tp_translate_scope scope)
{
    if (!location->origin.address && location->line_count)
        return false;
    if (tp_location_has_placeholder(profile, location, NULL))
        return true;
    if (location->mapping == TP_NONE)
        return !location->line_count;
    const tp_mapping *mapping = &profile->mappings.items[location->mapping];
    return scope == TP_TRANSLATE_ALL ||
           !(mapping->has_functions || mapping->has_filenames || mapping->has_line_numbers);
}

// If no file serves, the warning about missing names will say why. Here another did, which the user would not expect.
static tp_error *warn_if_passed_over(const locator *l, const tp_finding *finding)
{
    const tp_attempt *named = finding->attempts;
    if (!*l->binary || strcmp(named->path, l->binary) != 0 || strcmp(finding->path, l->binary) == 0 ||
        !tp_miss_is_of_file(named->miss))
        return NULL;
    TP_AUTO_BUFFER message = {0};
    tp_printf(&message, "ignoring %s: %s", named->path, tp_miss_text(named->miss));
    if (named->detail)
        tp_printf(&message, " (%s)", named->detail);
    tp_printf(&message, "; the profile is of %s", finding->path);
    return tp_cache_warn_once(l->cache, l->context, &message);
}

// The file is used, and so this is no error even under -strict.
static tp_error *warn_if_doubtful(const locator *l, const tp_finding *finding)
{
    if (!tp_calls_raise_doubt(&finding->calls) || l->cache->trust_binary)
        return NULL;
    TP_AUTO_BUFFER message = {0};
    tp_printf(&message,
              "%s may be of another build: %" PRIu32 " of %" PRIu32
              " return addresses follow a call instruction, which is too few to be sure",
              finding->path, finding->calls.following, finding->calls.tested);
    tp_context lenient = *l->context;
    lenient.strict = false;
    return tp_cache_warn_once(l->cache, &lenient, &message);
}

static tp_error *place_locations(const locator *l, const tp_locate_options *options)
{
    tp_profile *profile = l->profile;
    TP_AUTO_TRANSLATOR *translator = NULL;
    TP_AUTO_FREE TP_VEC(bool) reviewed = {0};
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        tp_location *location = &profile->locations.items[i];
        if (!needs_names(profile, location, options->translate))
            continue;
        if (!translator) {
            tp_search search = {l->binary, options->folder};
            TP_TRY(tp_translator_for_profile(l->cache, l->context, &search, profile, &translator));
            TP_TRY_ALLOC(tp_vec_append(&reviewed, NULL, profile->regions.count));
        }
        TP_TRY(tp_translate_location(translator, i, &location->placement));
        uint32_t region = location->origin.region;
        if (region == TP_NONE || reviewed.items[region])
            continue;
        reviewed.items[region] = true;
        const tp_finding *finding;
        TP_TRY(tp_translator_finding(translator, region, &finding));
        if (finding->binary) {
            TP_TRY(warn_if_passed_over(l, finding));
            TP_TRY(warn_if_doubtful(l, finding));
        }
    }
    return NULL;
}

tp_error *tp_locate_binaries(tp_binaries *binaries, const tp_context *context, const tp_locate_options *options,
                             tp_profile *profile)
{
    locator l = {binaries, context, profile, tp_str_of(options->binary).data};
    bool has_build_id = options->build_id && *options->build_id;
    if (!profile->mappings.count)
        TP_TRY(add_empty_mapping(profile));
    TP_TRY(recall_renamings(profile));
    const tp_region *principal = *l.binary || has_build_id ? find_main_region(profile) : NULL;
    for (size_t i = 0; *binaries->search_path && i < profile->mappings.count; i++)
        TP_TRY(rename_mapping(&l, &profile->mappings.items[i]));
    if (has_build_id)
        TP_TRY(apply_build_id(profile, principal, options->build_id));
    if (*l.binary)
        TP_TRY(apply_binary(&l, principal));
    TP_TRY(tp_cache_add_folder(binaries, tp_str_of(options->folder)));
    return options->translate == TP_TRANSLATE_NOTHING ? NULL : place_locations(&l, options);
}
