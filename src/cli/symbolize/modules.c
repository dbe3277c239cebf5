// SPDX-License-Identifier: Apache-2.0
// modules.c - opens the files that requests name.
#include "cli/symbolize/modules.h"

#include "net/debuginfod.h"

// FILE:ARCH names a slice of a fat Mach-O file.
static tp_error *open_binary(tp_symbolize_modules *modules, tp_str name, const tp_binary **out)
{
    char *path = tp_arena_string(&modules->arena, name);
    TP_TRY_ALLOC(path);
    tp_slice_choice slice = {.arch = modules->settings->arch};
    char *colon = strrchr(path, ':');
    if (colon && !strchr(colon, '/') && !tp_file_is_regular(path)) {
        *colon = '\0';
        if (tp_file_is_regular(path))
            slice.arch = colon + 1;
        else
            *colon = ':';
    }
    return tp_binaries_open(modules->binaries, &modules->context, path, &slice, out);
}

static tp_error *find_base(const tp_symbolize_settings *settings, const tp_object *object, uint64_t *out)
{
    *out = -settings->adjustment;
    if (settings->relative_addresses && object->format == TP_OBJECT_PE)
        *out += object->image_base;
    if (!settings->section)
        return NULL;
    const tp_section *section = tp_object_section(object, settings->section);
    if (!section)
        return tp_error_new(TP_ERR_NOT_FOUND, "%s: there is no section %s", object->path, settings->section);
    *out += section->address;
    return NULL;
}

static tp_error *open_module(tp_symbolize_modules *modules, bool is_build_id, tp_symbolize_module *module)
{
    const tp_binary *binary, *package;
    tp_resolver_files files;
    TP_TRY(is_build_id ? tp_binaries_open_by_id(modules->binaries, &modules->context, module->name.data, &binary)
                       : open_binary(modules, module->name, &binary));
    TP_TRY(find_base(modules->settings, binary->object, &module->base));
    TP_TRY(tp_resolver_files_of(binary, &modules->context, &files));
    if (modules->settings->package) {
        TP_TRY(tp_binaries_open(modules->binaries, &modules->context, modules->settings->package, NULL, &package));
        files.companions.package = package->object;
    }
    TP_TRY(tp_resolver_new(&files, &module->resolver));
    if (modules->settings->relative_names && tp_resolver_dwarf(module->resolver))
        tp_dwarf_use_relative_paths(tp_resolver_dwarf(module->resolver));
    module->object = binary->object;
    return NULL;
}

tp_error *tp_symbolize_find_module(tp_symbolize_modules *modules, tp_str name, bool is_build_id, uint32_t *out)
{
    TP_TRY(tp_strings_intern(&modules->names, name, out));
    if (*out < modules->list.count)
        return NULL;
    TP_TRY_ALLOC(tp_vec_push(&modules->list, (tp_symbolize_module){tp_strings_get(&modules->names, *out)}));
    tp_symbolize_module *module = &modules->list.items[*out];
    tp_error *error = *out ? open_module(modules, is_build_id, module) : NULL;
    if (!error || tp_error_is_fatal(error))
        return error;
    tp_symbolize_complain(modules->settings, "%s", error->message);
    module->failure = tp_arena_string(&modules->arena, tp_str_of(error->message));
    tp_error_free(error);
    TP_TRY_ALLOC(module->failure);
    return NULL;
}

static void warn(void *settings, const char *message)
{
    tp_symbolize_complain(settings, "warning: %s", message);
}

tp_error *tp_symbolize_modules_init(tp_symbolize_modules *modules, const tp_symbolize_settings *settings)
{
    *modules = (tp_symbolize_modules){
        .context = {.limits = settings->limits, .warn = warn, .listener = (void *)settings},
        .settings = settings,
    };
    tp_binaries_options options = {
        .debug_path = tp_arena_string(&modules->arena, tp_buffer_str(&settings->debug_path)),
        .fetch = settings->debuginfod ? tp_debuginfod_fetcher() : NULL,
    };
    TP_TRY_ALLOC(options.debug_path && !settings->debug_path.error);
    TP_TRY(tp_binaries_new(&modules->context, &options, &modules->binaries));
    uint32_t module;
    TP_TRY(tp_symbolize_find_module(modules, TP_STR(""), false, &module));
    return tp_symbolize_find_module(modules, tp_str_of(settings->object), settings->by_build_id, &module);
}

void tp_symbolize_modules_free(tp_symbolize_modules *modules)
{
    for (size_t i = 0; i < modules->list.count; i++)
        tp_resolver_free(modules->list.items[i].resolver);
    tp_vec_free(&modules->list);
    tp_strings_free(&modules->names);
    tp_binaries_free(modules->binaries);
    tp_arena_release(&modules->arena);
}
