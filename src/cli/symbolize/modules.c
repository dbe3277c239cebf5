// SPDX-License-Identifier: Apache-2.0
// modules.c - opens the files that requests name.
#include "cli/symbolize/service.h"

// FILE:ARCH names a slice of a fat Mach-O file.
static tp_error *open_binary(tp_symbolize_service *service, tp_str name, const tp_binary **out)
{
    char *path = tp_arena_string(&service->arena, name);
    TP_TRY_ALLOC(path);
    tp_slice_choice slice = {.arch = service->settings->arch};
    char *colon = strrchr(path, ':');
    if (colon && !strchr(colon, '/') && !tp_file_is_regular(path)) {
        *colon = '\0';
        if (tp_file_is_regular(path))
            slice.arch = colon + 1;
        else
            *colon = ':';
    }
    return tp_binaries_open(service->binaries, &service->context, path, &slice, out);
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

static tp_error *open_module(tp_symbolize_service *service, bool is_build_id, tp_symbolize_module *module)
{
    const tp_binary *binary, *package;
    tp_resolver_files files;
    TP_TRY(is_build_id ? tp_binaries_open_by_id(service->binaries, &service->context, module->name.data, &binary)
                       : open_binary(service, module->name, &binary));
    TP_TRY(find_base(service->settings, binary->object, &module->base));
    TP_TRY(tp_resolver_files_of(binary, &service->context, &files));
    if (service->settings->package) {
        TP_TRY(tp_binaries_open(service->binaries, &service->context, service->settings->package, NULL, &package));
        files.companions.package = package->object;
    }
    TP_TRY(tp_resolver_new(&files, &module->resolver));
    if (service->settings->relative_names && tp_resolver_dwarf(module->resolver))
        tp_dwarf_use_relative_paths(tp_resolver_dwarf(module->resolver));
    module->object = binary->object;
    return NULL;
}

tp_error *tp_symbolize_find_module(tp_symbolize_service *service, tp_str name, bool is_build_id, uint32_t *out)
{
    TP_TRY(tp_strings_intern(&service->module_names, name, out));
    if (*out < service->modules.count)
        return NULL;
    TP_TRY_ALLOC(tp_vec_push(&service->modules, (tp_symbolize_module){tp_strings_get(&service->module_names, *out)}));
    tp_symbolize_module *module = &service->modules.items[*out];
    tp_error *error = *out ? open_module(service, is_build_id, module) : NULL;
    if (!error || tp_error_is_fatal(error))
        return error;
    tp_symbolize_complain(service->settings, "%s", error->message);
    module->failure = tp_arena_string(&service->arena, tp_str_of(error->message));
    tp_error_free(error);
    TP_TRY_ALLOC(module->failure);
    return NULL;
}
