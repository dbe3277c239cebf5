// SPDX-License-Identifier: Apache-2.0
// owners.c - joins a view's frames into owners, and finds the owner of each sample.
#include "analysis/owners.h"

#include "analysis/own_code.h"
#include "base/path.h"
#include "base/texts.h"

typedef struct {
    tp_owners *owners;
    bool joins_lines; // the view has lines only so that a function's hottest one can be told
    tp_v8_use v8;
    tp_strings names; // numbered like the owners
    tp_buffer text;
    uint32_t *frame_of_function; // the last one that was classified, plus one
} classifier;

static void free_classifier(classifier *self)
{
    tp_arena_adopt(&self->owners->arena, &self->names.arena);
    tp_strings_free(&self->names);
    tp_buffer_free(&self->text);
    free(self->frame_of_function);
}

static bool is_kernel_frame(const tp_frame *frame)
{
    static const char *const starts[] = {"[kernel", "vmlinux", NULL};
    static const char *const ends[] = {".ko", ".ko.xz", ".ko.zst", NULL};
    tp_str binary = tp_path_base(frame->object);
    return tp_str_starts_with_any(binary, starts) || tp_str_ends_with_any(binary, ends) ||
           tp_str_starts_with(frame->name, "[kernel") || tp_str_ends_with(frame->name, "_[k]");
}

static tp_code_kind kind_of(const classifier *self, const tp_frame *frame)
{
    const tp_profile *profile = &self->owners->view.profile;
    if (is_kernel_frame(frame))
        return TP_CODE_KERNEL;
    if (frame->object.size && tp_is_library_binary(frame->object, self->v8 == TP_V8_NATIVE))
        return TP_CODE_LIBRARY;
    // An address in no file is a stray word of a broken stack more often than it is the user's code.
    if (frame->function == TP_NONE)
        return frame->object.size ? TP_CODE_OWN : TP_CODE_LIBRARY;
    bool is_library = tp_is_library_function_of(profile, self->v8, &profile->functions.items[frame->function]);
    return is_library ? TP_CODE_LIBRARY : TP_CODE_OWN;
}

static tp_error *find_owner(classifier *self, tp_frame frame, tp_code_kind kind, uint32_t *owner)
{
    if (self->joins_lines)
        frame = (tp_frame){.name = frame.name,
                           .file = TP_STR(""),
                           .object = frame.object,
                           .location = frame.location,
                           .function = frame.function};
    if (frame.name.size || frame.file.size)
        frame.object = TP_STR("");
    self->text.size = 0;
    tp_put_frame_name(&self->text, &frame);
    TP_TRY(tp_buffer_finish(&self->text));
    TP_TRY(tp_strings_intern(&self->names, tp_buffer_str(&self->text), owner));
    tp_owner added = {.frame = frame, .name = tp_strings_get(&self->names, *owner), .kind = kind};
    TP_TRY_ALLOC(*owner < self->owners->items.count || tp_vec_push(&self->owners->items, added));
    return NULL;
}

static tp_error *classify_frames(tp_owners *owners, bool joins_lines)
{
    const tp_view *view = &owners->view;
    TP_CLEANUP(free_classifier)
    classifier self = {.owners = owners,
                       .joins_lines = joins_lines,
                       .v8 = tp_find_v8_use(&view->profile),
                       .frame_of_function = calloc(view->profile.functions.count + 1, sizeof(uint32_t))};
    owners->owner_of_frame = TP_NEW(&owners->arena, uint32_t, view->frames.count);
    owners->kind_of_frame = TP_NEW(&owners->arena, uint8_t, view->frames.count);
    tp_owner stackless = {.frame = {.name = TP_STR(""), .function = TP_NONE}, .name = TP_STR("<no stack>")};
    TP_TRY_ALLOC(self.frame_of_function && owners->owner_of_frame && owners->kind_of_frame &&
                 tp_vec_push(&owners->items, stackless));
    for (uint32_t i = 0; i < view->frames.count; i++) {
        const tp_frame *frame = &view->frames.items[i];
        uint32_t alike = frame->function == TP_NONE ? TP_NONE : self.frame_of_function[frame->function] - 1;
        bool is_known = alike != TP_NONE && tp_str_equal(view->frames.items[alike].object, frame->object);
        owners->kind_of_frame[i] = is_known ? owners->kind_of_frame[alike] : kind_of(&self, frame);
        if (is_known && joins_lines)
            owners->owner_of_frame[i] = owners->owner_of_frame[alike];
        else
            TP_TRY(find_owner(&self, *frame, owners->kind_of_frame[i], &owners->owner_of_frame[i]));
        if (frame->function != TP_NONE)
            self.frame_of_function[frame->function] = i + 1;
    }
    return NULL;
}

static tp_charge charge_of_stack(const tp_owners *owners, const tp_u32_vec *references)
{
    tp_charge charge = {.owner = TP_STACKLESS_OWNER, .place = TP_NONE, .callee = TP_NONE, .leaf = TP_NONE};
    if (references->count == 0)
        return charge;
    size_t best = 0;
    uint8_t best_kind = TP_CODE_KERNEL;
    for (size_t i = 0; i < references->count && best_kind != TP_CODE_OWN; i++) {
        uint8_t kind = owners->kind_of_frame[tp_ref_frame(references->items[i])];
        if (kind < best_kind) {
            best = i;
            best_kind = kind;
        }
    }
    charge.leaf = tp_ref_frame(references->items[0]);
    charge.place = tp_ref_frame(references->items[best]);
    charge.callee = best ? tp_ref_frame(references->items[best - 1]) : TP_NONE;
    charge.owner = owners->owner_of_frame[charge.place];
    return charge;
}

static tp_error *open_owners(tp_owners *owners, const tp_context *context, const tp_profile *profile,
                             const tp_query *query, bool follows_builds)
{
    *owners = (tp_owners){0};
    if (query->mean)
        return tp_error_new(TP_ERR_USAGE, "this report works on sums, and so cannot take -mean");
    tp_query with_lines = *query;
    bool joins_lines = query->granularity == TP_GRANULARITY_UNSET || query->granularity == TP_GRANULARITY_FUNCTIONS;
    if (joins_lines)
        with_lines.granularity = TP_GRANULARITY_LINES;
    const tp_view *view = &owners->view;
    TP_TRY(tp_view_open(
        &owners->view, context, profile, &with_lines,
        (tp_view_options){.keeps_sides_apart = true, .follows_builds = follows_builds, .keep_objects = true}));
    TP_TRY(classify_frames(owners, joins_lines));
    TP_TRY_ALLOC(owners->charges = tp_arena_alloc_raw(&owners->arena, view->sample_count, sizeof(tp_charge)));
    TP_AUTO_FREE tp_u32_vec references = {0};
    for (size_t i = 0; i < view->sample_count; i++) {
        if (i % TP_SAMPLES_PER_TASK == 0)
            TP_TRY(tp_check_cancelled(context));
        TP_TRY_ALLOC(tp_view_stack(view, tp_view_sample_at(view, i), &references));
        owners->charges[i] = charge_of_stack(owners, &references);
    }
    return NULL;
}

tp_error *tp_owners_open(tp_owners *owners, const tp_context *context, const tp_profile *profile, const tp_query *query)
{
    return open_owners(owners, context, profile, query, false);
}

tp_error *tp_owners_open_series(tp_owners *owners, const tp_context *context, const tp_profile *profile,
                                const tp_query *query)
{
    return open_owners(owners, context, profile, query, true);
}

void tp_owners_close(tp_owners *owners)
{
    tp_view_close(&owners->view);
    tp_vec_free(&owners->items);
    tp_arena_release(&owners->arena);
}

size_t tp_rank_costs(const double *costs, size_t count, tp_ranked *ranks, size_t most)
{
    size_t ranked = 0;
    for (uint32_t i = 0; i < count && most; i++) {
        if (!(costs[i] > (ranked == most ? ranks[most - 1].cost : 0)))
            continue;
        size_t at = ranked < most ? ranked++ : most - 1;
        for (; at > 0 && ranks[at - 1].cost < costs[i]; at--)
            ranks[at] = ranks[at - 1];
        ranks[at] = (tp_ranked){i, costs[i]};
    }
    return ranked;
}
