// SPDX-License-Identifier: Apache-2.0
// overwrite.c - finds out what an output would replace.
#include "driver/overwrite.h"

#include <fcntl.h>

#include "analysis/export.h"
#include "base/compress.h"
#include "base/files_read.h"
#include "base/output.h"
#include "driver/options.h"
#include "formats/format.h"
#include "formats/proto.h"
#include "object/object.h"

static tp_error *refusal(const char *path, const char *reason)
{
    return tp_error_new(TP_ERR_USAGE, "will not replace %s: %s; choose another name for the output", path, reason);
}

// 0 if the output replaces nothing.
static uint64_t key_of_replaced(const char *path)
{
    return *path && !tp_output_names_descriptor(path) ? tp_file_key(AT_FDCWD, path) : 0;
}

tp_error *tp_check_output_unread(const char *path)
{
    uint64_t key = *path ? tp_file_key(AT_FDCWD, path) : 0; // appending through /dev/fd would damage it too
    return key && tp_files_read_has(key) ? refusal(path, "this run has read it") : NULL;
}

// The file that an output would replace.
typedef struct {
    const char *path;
    tp_context context; // its warnings only set `has_warnings`
    atomic_bool has_warnings;
    tp_blob contents;
    tp_profile profile; // empty until read_profile
} old_file;

static void free_old_file(old_file *file)
{
    tp_blob_free(&file->contents);
    tp_profile_free(&file->profile);
}

static void note_warning(void *file, const char *message)
{
    (void)message;
    ((old_file *)file)->has_warnings = true;
}

// Leaves the contents empty if the file cannot be read or is damaged.
static tp_error *open_old_file(old_file *file, const tp_context *context, const char *path)
{
    *file = (old_file){.path = path, .context = *context};
    file->context.warn = note_warning;
    file->context.listener = file;
    file->context.strict = false;
    tp_error *error = tp_file_map_unrecorded(path, &file->contents);
    error = error ? error : tp_decompress_fully(&file->context, &file->contents);
    if (error && error->kind == TP_ERR_LIMIT) {
        tp_error_free(error);
        return refusal(path, "it is compressed, and larger than any report");
    }
    if (error)
        tp_blob_free(&file->contents);
    return tp_error_keep_fatal(error);
}

// Leaves the profile empty if the contents are not one.
static tp_error *read_profile(old_file *file)
{
    tp_error *error = tp_profile_read(&(tp_read_context){.context = &file->context, .name = file->path},
                                      &file->contents, &file->profile);
    if (error)
        tp_profile_free(&file->profile);
    return tp_error_keep_fatal(error);
}

// A few lines of a listing can pass for folded stacks, so a guess counts only if most lines are samples.
static tp_error *confirm_guess(old_file *file, bool *is_profile)
{
    size_t lines = 0;
    for (tp_str rest = tp_bytes_as_str(file->contents.bytes), line; tp_str_next_line(&rest, &line);)
        lines++;
    TP_TRY(read_profile(file));
    size_t samples = file->profile.samples.count;
    *is_profile = samples && (!file->has_warnings || 2 * samples >= lines);
    return NULL;
}

static bool is_table_of_top(const tp_profile *profile)
{
    const tp_value_type *types = profile->sample_types.items;
    return profile->sample_types.count == 2 && tp_str_is(tp_profile_string(profile, types[0].type), "cum") &&
           tp_str_is(tp_profile_string(profile, types[1].type), "flat");
}

static bool writes_format(const tp_command *command, const tp_format *format, bool is_bundle)
{
    if (is_bundle || command->report == tp_report_bundle)
        return is_bundle && command->report == tp_report_bundle;
    if (command->report == tp_report_proto || command->report == tp_report_topproto)
        return format == &tp_format_proto;
    return command->report == tp_report_folded && strcmp(format->name, "folded") == 0;
}

static tp_error *check_contents(const tp_context *context, const char *path, const tp_command *command)
{
    if (tp_file_is_object(path))
        return refusal(path, "it is a binary");
    TP_CLEANUP(free_old_file) old_file file = {0};
    TP_TRY(open_old_file(&file, context, path));
    tp_match match;
    const tp_format *format = tp_format_of(file.contents.bytes, &match);
    bool is_bundle = format == &tp_format_proto && tp_proto_has_bundle(file.contents.bytes);
    bool is_lost = format && !writes_format(command, format, is_bundle);
    if (is_lost && match == TP_MATCH_GUESS) {
        TP_TRY(confirm_guess(&file, &is_lost));
    } else if (format && !is_lost && command->report == tp_report_topproto) {
        TP_TRY(read_profile(&file));
        is_lost = !is_table_of_top(&file.profile);
    }
    return is_lost ? refusal(path, is_bundle ? "it is a bundle" : "it is a profile") : NULL;
}

// An option is taken to change what -proto saves unless it is known not to, so that a new one is safe.
static bool leaves_proto_whole(const tp_option *option)
{
    static const char *const groups[] = {"Output", "Trimming", "Listings", NULL};
    static const char *const names[] = {
        "sample_index", "mean", "relative_percentages", "granularity", "showcolumns", "call_tree", "literal", NULL};
    return !tp_option_is_for_reports(option) || tp_str_is_any(tp_str_of(option->group), groups) ||
           tp_str_is_any(tp_str_of(option->name), names);
}

// *changed gets the name of an option that changes what -proto saves, or NULL.
static tp_error *find_changing_option(const tp_query *query, const char **changed)
{
    tp_settings defaults = tp_default_settings(), given = {.query = *query};
    TP_AUTO_BUFFER usual = {0};
    TP_AUTO_BUFFER value = {0};
    *changed = NULL;
    for (const tp_option *option = tp_options; option < tp_options + tp_option_count && !*changed; option++) {
        if (leaves_proto_whole(option))
            continue;
        usual.size = value.size = 0;
        tp_option_put(&usual, option, &defaults);
        tp_option_put(&value, option, &given);
        *changed = tp_str_equal(tp_buffer_str(&usual), tp_buffer_str(&value)) ? NULL : option->name;
    }
    TP_TRY(tp_buffer_finish(&usual));
    return tp_buffer_finish(&value);
}

bool tp_output_is_input(const char *path)
{
    uint64_t key = key_of_replaced(path);
    return key && tp_files_read_is_summed(key);
}

// Fails unless the result of -proto holds all of the input that it would replace.
static tp_error *check_input_is_kept(const tp_report_request *request)
{
    const char *path = request->output, *option;
    TP_TRY(find_changing_option(request->query, &option));
    if (option)
        return tp_error_new(
            TP_ERR_USAGE,
            "will not replace %s: it is an input, and the result differs by -%s; choose another name for the output",
            path, option);
    TP_CLEANUP(free_old_file) old_file file = {0};
    TP_TRY(open_old_file(&file, request->context, path));
    if (tp_proto_has_bundle(file.contents.bytes))
        return refusal(path, "it is a bundle, and -proto leaves out its sources and code");
    TP_TRY(read_profile(&file));
    bool is_proto = tp_format_of(file.contents.bytes, NULL) == &tp_format_proto;
    for (size_t i = 0; i < file.profile.inputs.count; i++) {
        // Another tool's recording has more than we read of it, such as perf's stack dumps and JFR's other events.
        if (file.profile.inputs.items[i].has_times && !is_proto)
            return refusal(path, "it is an input, and a recording holds more than -proto saves");
        if (file.profile.inputs.items[i].has_times && request->profile->inputs.count > TP_MOST_INPUTS_WITH_SAVED_EVENTS)
            return refusal(path, "it is an input, and a merge of so many leaves out its times");
        if (file.profile.inputs.items[i].is_cut_short)
            return refusal(path, "it is an input, and only a part of it could be read");
        if (file.profile.inputs.items[i].process && request->profile->inputs.count > 1)
            return refusal(path, "it is an input, and the result may show another dump of its process");
    }
    bool loses_types = file.profile.sample_types.count > request->profile->sample_types.count;
    return loses_types ? refusal(path, "it is an input, and has sample types that the others lack") : NULL;
}

tp_error *tp_check_output(const tp_command *command, const tp_report_request *request)
{
    const char *path = request->output;
    if (!key_of_replaced(path))
        return tp_check_output_unread(path);
    if (tp_output_is_input(path))
        return command->report == tp_report_proto ? check_input_is_kept(request) : refusal(path, "it is an input");
    TP_TRY(tp_check_output_unread(path));
    return check_contents(request->context, path, command);
}

tp_error *tp_check_merge_target(const tp_context *context, const char *path)
{
    TP_TRY(tp_check_output_unread(path));
    return key_of_replaced(path) ? check_contents(context, path, tp_command_find(TP_STR("proto"))) : NULL;
}
