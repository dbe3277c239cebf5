// SPDX-License-Identifier: Apache-2.0
// settings_file.c - finds, locks, parses and writes the settings file.
#include "web/settings_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folders.h"
#include "base/output.h"
#include "base/vec.h"

// jansson takes a failed allocation for bad syntax, or goes on without a character. So a failure is noted, and lasts
// until the thread next opens the file.
static _Thread_local bool ran_out_of_memory;

static void *allocate_for_jansson(size_t size)
{
    void *block = ran_out_of_memory ? NULL : malloc(size);
    ran_out_of_memory = !block;
    return block;
}

static void install_allocator(void)
{
    json_set_alloc_funcs(allocate_for_jansson, free);
}

tp_error *tp_settings_check_memory(void)
{
    return ran_out_of_memory ? tp_error_nomem() : NULL;
}

static tp_error *find_folder(tp_arena *arena, char **folder)
{
    const char *configuration = tp_folder_from_environment(arena, "XDG_CONFIG_HOME", ".config");
    TP_TRY_ALLOC(configuration);
    if (!*configuration)
        return tp_error_new(TP_ERR_IO, "neither $XDG_CONFIG_HOME nor $HOME is set, so there is no settings file");
    *folder = tp_arena_printf(arena, "%s/pprof", configuration);
    TP_TRY_ALLOC(*folder);
    return NULL;
}

// The folder is locked rather than the file, which each write replaces.
static tp_error *lock_folder(tp_settings_file *file, const char *folder)
{
    TP_TRY(tp_make_folders(folder, 0700));
    file->lock_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    file->is_locked = file->lock_fd >= 0;
    if (!file->is_locked)
        return tp_error_errno("could not open %s", folder);
    while (flock(file->lock_fd, LOCK_EX) != 0 && errno == EINTR) // a file system without locks still gets whole files
        ;
    return NULL;
}

static tp_error *parse(tp_settings_file *file, tp_str text)
{
    tp_str_eat_bom(&text);
    text = tp_str_trim(text).size ? text : TP_STR("{}");
    json_error_t problem;
    file->root = json_loadb(text.data, text.size, 0, &problem);
    TP_TRY(tp_settings_check_memory());
    if (!file->root)
        return tp_error_new(TP_ERR_MALFORMED, "line %d: %s", problem.line, problem.text);
    if (!json_is_object(file->root))
        return tp_error_new(TP_ERR_MALFORMED, "expected an object");
    file->configs = json_object_get(file->root, "configs");
    if (!file->configs || json_is_null(file->configs)) {
        file->configs = json_array();
        TP_TRY_ALLOC(json_object_set_new(file->root, "configs", file->configs) == 0);
    }
    return json_is_array(file->configs) ? NULL : tp_error_new(TP_ERR_MALFORMED, "\"configs\" is not a list");
}

tp_error *tp_settings_file_open(tp_settings_file *file, const tp_context *context, tp_arena *arena, bool to_change)
{
    *file = (tp_settings_file){0};
    static pthread_once_t installed = PTHREAD_ONCE_INIT;
    pthread_once(&installed, install_allocator);
    ran_out_of_memory = false;
    char *folder = NULL;
    TP_TRY(find_folder(arena, &folder));
    file->path = tp_arena_printf(arena, "%s/settings.json", folder);
    TP_TRY_ALLOC(file->path);
    if (to_change)
        TP_TRY(lock_folder(file, folder));

    TP_AUTO_BLOB contents = {0};
    tp_error *error = tp_file_read(context, file->path, &contents);
    if (error && error->kind != TP_ERR_NOT_FOUND)
        return tp_error_wrap(error, "could not read settings: %s", file->path);
    tp_error_free(error);
    return tp_error_wrap(parse(file, tp_bytes_as_str(contents.bytes)), "could not parse settings: %s", file->path);
}

// With 15 digits 0.005 stays 0.005, but some numbers need all 17. NULL without memory.
static char *format(const json_t *root)
{
    char *text = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_t *reread = text ? json_loads(text, 0, NULL) : NULL;
    bool is_exact = json_equal(root, reread);
    json_decref(reread);
    if (is_exact)
        return text;
    free(text);
    return json_dumps(root, JSON_INDENT(2));
}

tp_error *tp_settings_file_write(const tp_settings_file *file)
{
    TP_AUTO_FREE char *text = format(file->root);
    TP_TRY_ALLOC(text);
    TP_AUTO_OUTPUT output = {0};
    TP_TRY(tp_output_open(&output, file->path, 0644));
    tp_printf(&output.buffer, "%s\n", text);
    return tp_output_commit(&output);
}

void tp_settings_file_close(tp_settings_file *file)
{
    json_decref(file->root);
    if (file->is_locked)
        close(file->lock_fd);
    *file = (tp_settings_file){0};
}
