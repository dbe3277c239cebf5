// SPDX-License-Identifier: Apache-2.0
// warnings.c - chooses the files whose missing names deserve a warning, and words it.
#include "report/explain/warnings.h"

#include "base/path.h"
#include "base/sort.h"
#include "report/explain/diagnosis.h"

enum { MOST_WARNINGS = 50, MOST_MINOR_NAMES = 4 };
static const double minor_share = 0.001;

typedef struct {
    const tp_file_coverage *file;
    tp_unnamed_cause cause;
} lacking_file;

typedef TP_VEC(lacking_file) lacking_vec;

static lacking_file describe_file(tp_binaries *binaries, const tp_profile *profile, const tp_file_coverage *file)
{
    const tp_location *location = &profile->locations.items[file->location];
    return (lacking_file){file, tp_find_unnamed_cause(binaries, profile, location, tp_main_miss(file))};
}

// Leaves carry the cost. One unnamed caller, such as libc's start-up code, can be in every sample and hide none of it.
static void put_extent(tp_buffer *out, const tp_file_coverage *file)
{
    if (file->leaf_share == 0) {
        tp_puts(out, "no names for some callers, which have no cost of their own");
        return;
    }
    tp_puts(out, "no names for the leaves of ");
    tp_put_share_of_samples(out, file->leaf_share);
    tp_puts(out, file->unnamed_share > file->leaf_share ? " of samples, nor for some callers" : " of samples");
}

static tp_error *put_warning(tp_buffer *out, const tp_context *context, const lacking_file *lacking)
{
    tp_printf(out, "%s: ", lacking->cause.path);
    put_extent(out, lacking->file);
    tp_puts(out, ": ");
    tp_put_cause(out, context, &lacking->cause);
    if (tp_is_unusable(lacking->file, &lacking->cause)) {
        tp_puts(out, "; ");
        tp_put_remedy(out, context, &lacking->cause);
    }
    return tp_buffer_finish(out);
}

static bool is_essential(const lacking_file *lacking)
{
    return (lacking->file->is_main || lacking->file->is_named) && tp_is_unusable(lacking->file, &lacking->cause);
}

static tp_error *warn_of_file(const tp_context *context, const lacking_file *lacking)
{
    TP_AUTO_BUFFER message = {0};
    TP_TRY(put_warning(&message, context, lacking));
    if (is_essential(lacking))
        return tp_warn_or_fail(context, "%.*s", TP_STR_ARGS(tp_buffer_str(&message)));
    tp_warn(context, "%.*s", TP_STR_ARGS(tp_buffer_str(&message)));
    return NULL;
}

// A file that is missing or wrong matters also as a caller, since one step brings all its names back.
static bool is_minor(const lacking_file *lacking)
{
    const tp_file_coverage *file = lacking->file;
    double share = tp_is_unusable(file, &lacking->cause) ? file->unnamed_share : file->leaf_share;
    return share < minor_share && !is_essential(lacking);
}

static tp_error *warn_of_minor_files(const tp_context *context, const lacking_vec *minor)
{
    TP_AUTO_BUFFER names = {0};
    for (size_t i = 0; i < TP_MIN(minor->count, MOST_MINOR_NAMES); i++)
        tp_printf(&names, "%s%.*s", i ? ", " : "", TP_STR_ARGS(tp_path_base(tp_str_of(minor->items[i].cause.path))));
    if (minor->count > MOST_MINOR_NAMES)
        tp_printf(&names, " and %zu more", minor->count - MOST_MINOR_NAMES);
    TP_TRY(tp_buffer_finish(&names));
    tp_warn(context, "%.*s: no names for some addresses, with under 0.1%% of the cost in each; -explain says why",
            TP_STR_ARGS(tp_buffer_str(&names)));
    return NULL;
}

static int compare_importance(const void *left, const void *right, void *unused)
{
    (void)unused;
    const tp_file_coverage *a = ((const lacking_file *)left)->file, *b = ((const lacking_file *)right)->file;
    int order = TP_COMPARE(b->is_main || b->is_named, a->is_main || a->is_named);
    order = order ? order : TP_COMPARE(b->leaf_share, a->leaf_share);
    order = order ? order : TP_COMPARE(b->unnamed_share, a->unnamed_share);
    return order ? order : TP_COMPARE(a, b);
}

tp_error *tp_warn_of_unnamed(tp_binaries *binaries, const tp_context *context, const tp_profile *profile,
                             uint32_t column)
{
    TP_AUTO_COVERAGE coverage = {0};
    TP_TRY(tp_measure_coverage(profile, column, true, &coverage));
    TP_AUTO_FREE lacking_vec major = {0};
    TP_AUTO_FREE lacking_vec minor = {0};
    for (size_t i = 0; i < coverage.files.count; i++) {
        const tp_file_coverage *file = &coverage.files.items[i];
        // Stacks that were walked by frame pointers often end in a stray word.
        if (!file->is_sampled || (tp_main_miss(file) == TP_MISS_UNMAPPED && !file->has_unnamed_leaf))
            continue;
        lacking_file lacking = describe_file(binaries, profile, file);
        lacking_vec *list = is_minor(&lacking) ? &minor : &major;
        TP_TRY_ALLOC(tp_vec_push(list, lacking));
    }
    if (major.count > MOST_WARNINGS)
        tp_sort(major.items, major.count, sizeof *major.items, compare_importance, NULL);
    for (size_t i = 0; i < TP_MIN(major.count, MOST_WARNINGS); i++)
        TP_TRY(warn_of_file(context, &major.items[i]));
    if (major.count > MOST_WARNINGS)
        tp_warn(context, "Names are missing from %zu more; -explain lists every file", major.count - MOST_WARNINGS);
    tp_sort(minor.items, minor.count, sizeof *minor.items, compare_importance, NULL);
    if (minor.count == 1)
        return warn_of_file(context, minor.items);
    return minor.count ? warn_of_minor_files(context, &minor) : NULL;
}

tp_error *tp_require_main_binary(tp_binaries *binaries, const tp_context *context, const tp_profile *profile,
                                 uint32_t column)
{
    TP_AUTO_COVERAGE coverage = {0};
    TP_TRY(tp_measure_coverage(profile, column, true, &coverage));
    for (size_t i = 0; i < coverage.files.count; i++) {
        const tp_file_coverage *file = &coverage.files.items[i];
        if (!file->is_main || !file->is_sampled)
            continue;
        lacking_file lacking = describe_file(binaries, profile, file);
        if (!tp_is_unusable(file, &lacking.cause))
            continue;
        TP_AUTO_BUFFER message = {0};
        TP_TRY(put_warning(&message, context, &lacking));
        return tp_error_new(TP_ERR_NOT_FOUND, "%.*s", TP_STR_ARGS(tp_buffer_str(&message)));
    }
    return NULL;
}
