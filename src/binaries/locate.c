// SPDX-License-Identifier: Apache-2.0
// locate.c - applies the command line to one input's mappings and regions, and places its locations.
#include "binaries/locate.h"

#include "base/path.h"
#include "binaries/archive.h"
#include "binaries/cache.h"
#include "binaries/finder.h"
#include "binaries/main_binary.h"
#include "profile/placeholder.h"

typedef struct {
    tp_binaries *cache;
    const tp_context *context;
    tp_profile *profile;
    const char *binary;    // or ""
    bool has_placeholders; // so that no location of most profiles need be checked for one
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

// In a profile that was saved before symbolizing, a mapping's name tells where its regions' file was found then.
static tp_error *recall_renamings(tp_profile *profile, bool has_placeholders)
{
    TP_AUTO_FREE bool *seen = calloc(profile->mappings.count, sizeof *seen);
    TP_TRY_ALLOC(seen);
    for (size_t i = 0; i < profile->locations.count; i++) {
        const tp_location *location = &profile->locations.items[i];
        bool is_named =
            location->line_count && !(has_placeholders && tp_location_has_placeholder(profile, location, NULL));
        if (is_named || location->mapping == TP_NONE || location->origin.region == TP_NONE || seen[location->mapping])
            continue;
        seen[location->mapping] = true;
        tp_region model = profile->regions.items[location->origin.region];
        tp_string_id file = profile->mappings.items[location->mapping].file;
        if (file != model.path && !model.chosen_file &&
            tp_classify_region(&profile->strings, &model) == TP_MEMORY_FILE &&
            tp_file_is_object(text_of(profile, file)))
            tp_choose_file(profile, &model, file);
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

static tp_error *apply_build_id(tp_profile *profile, const char *build_id)
{
    tp_string_id id;
    TP_TRY(tp_strings_intern(&profile->strings, tp_str_of(build_id), &id));
    if (!profile->mappings.items[0].build_id)
        profile->mappings.items[0].build_id = id;
    for (size_t i = 0; i < profile->regions.count; i++) {
        tp_region *region = &profile->regions.items[i];
        if (region->is_main && !region->build_id) {
            region->build_id = id;
            region->module = 0; // a reader's search did not know the id
        }
    }
    return NULL;
}

// *named is the region that the binary on the command line stands for, or NULL.
static tp_error *apply_binary(const locator *l, const tp_region **named)
{
    tp_string_id binary;
    TP_TRY(tp_strings_intern(&l->profile->strings, tp_str_of(l->binary), &binary));
    TP_TRY(tp_find_named_region(l->cache, l->context, l->profile, l->binary, named));
    if (*named)
        tp_choose_file(l->profile, *named, binary);
    return tp_cache_add_folder(l->cache, tp_path_folder(tp_str_of(l->binary)));
}

static tp_error *show_binary(const locator *l, const tp_region *named)
{
    tp_profile *profile = l->profile;
    if (named ? named->is_main : !tp_main_region(profile))
        return tp_strings_intern(&profile->strings, tp_str_of(l->binary), &profile->mappings.items[0].file);
    if (named)
        return NULL;
    TP_AUTO_BUFFER message = {0};
    tp_printf(&message, "ignoring %s: it is a library, and the profile maps none with its name or build id", l->binary);
    return tp_cache_warn_once(l->cache, l->context, &message);
}

// Leaves *out empty if no file has the archive's name.
static tp_error *open_archive(const locator *l, const char *path, const char *folder, tp_blob *out)
{
    TP_AUTO_PATHS folders = {0};
    TP_AUTO_PATHS list = {0};
    if (*l->binary)
        tp_paths_add_as_is(&folders, tp_path_folder(tp_str_of(l->binary)));
    tp_paths_add_as_is(&folders, tp_str_of(folder));
    TP_TRY(tp_paths_finish(&folders));
    tp_list_archives(l->cache, &folders, path, &list);
    TP_TRY(tp_paths_finish(&list));
    for (size_t i = 0; i < tp_paths_count(&list) && !out->bytes.size; i++)
        TP_TRY(tp_error_keep_fatal(tp_file_map(tp_paths_get(&list, i), out, NULL)));
    return NULL;
}

// Makes each region of an archive that is at hand a region of the member that it maps.
static tp_error *enter_archives(const locator *l, const char *folder)
{
    tp_profile *profile = l->profile;
    TP_AUTO_BLOB archive = {0};
    TP_AUTO_BUFFER member_path = {0};
    tp_string_id open_path = 0;
    for (size_t i = 0; i < profile->regions.count; i++) {
        tp_region *region = &profile->regions.items[i];
        tp_str path = tp_profile_string(profile, region->path);
        if (region->module || !tp_is_archive_path(path))
            continue;
        if (region->path != open_path) {
            tp_blob_free(&archive);
            TP_TRY(open_archive(l, path.data, folder, &archive));
            open_path = region->path;
        }
        tp_archive_member member;
        if (!tp_archive_member_at(archive.bytes, region->offset, &member))
            continue;
        member_path.size = 0;
        tp_printf(&member_path, "%s" TP_MEMBER_SEPARATOR "%.*s", path.data, TP_STR_ARGS(member.name));
        TP_TRY(tp_buffer_finish(&member_path));
        TP_TRY(tp_strings_intern(&profile->strings, tp_buffer_str(&member_path), &region->path));
        region->offset -= member.offset;
    }
    return NULL;
}

static bool needs_names(const locator *l, const tp_location *location, tp_translate_scope scope)
{
    const tp_profile *profile = l->profile;
    if (!location->origin.address && location->line_count)
        return false;
    if (l->has_placeholders && tp_location_has_placeholder(profile, location, NULL))
        return true;
    if (location->mapping == TP_NONE)
        return !location->line_count;
    const tp_mapping *mapping = &profile->mappings.items[location->mapping];
    return scope == TP_TRANSLATE_ALL ||
           !(mapping->has_functions || mapping->has_filenames || mapping->has_line_numbers);
}

// If no file serves, the warning about missing names will say why. Here another did, which the user would not expect.
static tp_error *warn_if_passed_over(const locator *l, const tp_module *module)
{
    const tp_attempt *named = module->attempts;
    if (!*l->binary || strcmp(named->path, l->binary) != 0 || strcmp(module->path, l->binary) == 0 ||
        !tp_miss_is_of_file(named->miss))
        return NULL;
    TP_AUTO_BUFFER message = {0};
    tp_printf(&message, "ignoring %s: %s", named->path, tp_miss_text(named->miss));
    if (named->detail)
        tp_printf(&message, " (%s)", named->detail);
    tp_printf(&message, "; the profile is of %s", module->path);
    return tp_cache_warn_once(l->cache, l->context, &message);
}

static tp_error *review_modules(const locator *l)
{
    for (size_t i = 0; i < l->profile->regions.count; i++) {
        tp_region *region = &l->profile->regions.items[i];
        const tp_module *module = region->module ? tp_binaries_module(l->cache, region->module) : NULL;
        // A saved profile is newer than the file, and so must itself remember that the file came too late.
        region->is_deleted |= module && module->failure.miss == TP_MISS_REPLACED;
        if (module && module->binary)
            TP_TRY(warn_if_passed_over(l, module));
    }
    return NULL;
}

static tp_error *place_locations(const locator *l, const tp_locate_options *options)
{
    tp_profile *profile = l->profile;
    tp_search search = {.binary = l->binary, .folder = options->folder, .profile_path = options->profile_path};
    TP_AUTO_TRANSLATOR *translator = NULL;
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        tp_location *location = &profile->locations.items[i];
        if (!needs_names(l, location, options->translate))
            continue;
        if (!translator)
            TP_TRY(tp_translator_for_input(l->cache, l->context, &search, profile, &translator));
        TP_TRY(tp_translate_location(translator, i, &location->placement));
    }
    return review_modules(l);
}

// Settles what is known of each region's file before any search. Doing so again changes nothing.
static tp_error *prepare_regions(locator *l, const char *folder, const tp_region **named)
{
    l->has_placeholders = tp_profile_has_placeholders(l->profile);
    *named = NULL;
    if (!l->profile->mappings.count)
        TP_TRY(add_empty_mapping(l->profile));
    TP_TRY(enter_archives(l, folder));
    TP_TRY(recall_renamings(l->profile, l->has_placeholders));
    tp_mark_main_binary(l->profile);
    return *l->binary ? apply_binary(l, named) : NULL;
}

tp_error *tp_locate_early(tp_binaries *binaries, const tp_context *context, const tp_search *search,
                          tp_profile *profile, tp_translator **out)
{
    locator l = {.cache = binaries, .context = context, .profile = profile, .binary = tp_str_of(search->binary).data};
    const tp_region *named;
    TP_TRY(prepare_regions(&l, search->folder, &named));
    return tp_translator_for_input(binaries, context, search, profile, out);
}

tp_error *tp_locate_binaries(tp_binaries *binaries, const tp_context *context, const tp_locate_options *options,
                             tp_profile *profile)
{
    locator l = {.cache = binaries, .context = context, .profile = profile, .binary = tp_str_of(options->binary).data};
    const tp_region *named;
    TP_TRY(prepare_regions(&l, options->folder, &named));
    for (size_t i = 0; *binaries->search_path && i < profile->mappings.count; i++)
        TP_TRY(rename_mapping(&l, &profile->mappings.items[i]));
    if (options->build_id && *options->build_id)
        TP_TRY(apply_build_id(profile, options->build_id));
    if (*l.binary)
        TP_TRY(show_binary(&l, named));
    TP_TRY(tp_cache_add_folder(binaries, tp_str_of(options->folder)));
    return options->translate == TP_TRANSLATE_NOTHING ? NULL : place_locations(&l, options);
}
