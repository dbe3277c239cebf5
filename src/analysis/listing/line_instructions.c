// SPDX-License-Identifier: Apache-2.0
// line_instructions.c - puts each instruction under the listed lines that it was compiled from.
#include "analysis/listing/steps.h"
#include "base/path.h"
#include "base/sort.h"

typedef struct {
    tp_listing *listing;
    const tp_profile *profile;
    bool *is_shown;    // by routine
    tp_map by_name;    // listed functions of the profile, by a hash of a name for them and their file
    tp_map by_pointer; // what `by_name` said of a frame's strings, plus one
} attacher;

static void free_attacher(attacher *self)
{
    free(self->is_shown);
    tp_map_free(&self->by_name);
    tp_map_free(&self->by_pointer);
}

static bool is_listed(const attacher *self, uint32_t function)
{
    uint32_t routine = self->listing->entries[function].routine;
    return routine != TP_NONE && self->is_shown[routine];
}

// Go's runtime and its debug information may spell one file's folder differently. The two builds' lines differ.
static uint64_t name_key(const char *name, const char *file, bool of_base)
{
    tp_str whole = tp_name_of_whole(tp_str_of(name)), base_name = tp_path_base(tp_str_of(file));
    return tp_hash_bytes(whole.data, whole.size, tp_hash_bytes(base_name.data, base_name.size, of_base));
}

static tp_error *add_name(attacher *self, const char *name, const char *file, bool of_base, uint32_t function)
{
    uint64_t key = name_key(name, file, of_base);
    bool is_part = tp_name_of_whole(tp_str_of(name)).size < strlen(name);
    if (is_listed(self, function) && (!is_part || tp_map_get(&self->by_name, key) == TP_NONE))
        TP_TRY_ALLOC(tp_map_put(&self->by_name, key, function));
    return NULL;
}

// Besides their system names, the profile's functions go by the names that the binary has where they were sampled.
static tp_error *learn_names(attacher *self)
{
    const tp_listing *listing = self->listing;
    for (uint32_t i = 0; i < self->profile->functions.count; i++) {
        const tp_function *function = &self->profile->functions.items[i];
        const char *name = tp_listing_string(listing, function->system_name ? function->system_name : function->name);
        const char *file = tp_listing_string(listing, function->file);
        if (is_listed(self, i) && listing->function_uses[i] & TP_USED_BY_BASE)
            TP_TRY(add_name(self, name, file, true, i));
        bool keeps_lines = !listing->entries[i].shift && !listing->entries[i].new_lines;
        if (is_listed(self, i) && (listing->function_uses[i] & TP_USED_BY_NEW || keeps_lines))
            TP_TRY(add_name(self, name, file, false, i));
    }
    for (size_t i = 0; i < listing->instructions.count; i++) {
        const tp_listed_instruction *instruction = &listing->instructions.items[i];
        const tp_location *location =
            instruction->location == TP_NONE ? NULL : &self->profile->locations.items[instruction->location];
        for (uint32_t j = 0; location && location->line_count == instruction->frame_count && j < location->line_count;
             j++) {
            const tp_line *line = &self->profile->lines.items[location->first_line + j];
            const tp_source_frame *frame = &instruction->frames[j];
            if (frame->line == line->line)
                TP_TRY(add_name(self, frame->name, frame->file, tp_instruction_is_of_base(listing, instruction),
                                line->function));
        }
    }
    return NULL;
}

static tp_error *function_of_frame(attacher *self, const tp_source_frame *frame, bool of_base, uint32_t *function)
{
    uint64_t key = tp_hash_mix(tp_hash_mix(of_base, (uintptr_t)frame->name), (uintptr_t)frame->file);
    uint32_t known = tp_map_get(&self->by_pointer, key);
    *function = known != TP_NONE ? known - 1 : tp_map_get(&self->by_name, name_key(frame->name, frame->file, of_base));
    if (known == TP_NONE)
        TP_TRY_ALLOC(tp_map_put(&self->by_pointer, key, *function + 1));
    return NULL;
}

static tp_error *put_under(attacher *self, uint32_t function, uint32_t instruction, uint32_t depth)
{
    tp_listing *listing = self->listing;
    if (function == TP_NONE || !is_listed(self, function))
        return NULL;
    const tp_function_entry *entry = &listing->entries[function];
    int64_t line = tp_aligned_line(entry, listing->instructions.items[instruction].frames[depth].line);
    TP_TRY_ALLOC(tp_vec_push(
        &listing->line_instructions,
        (tp_line_instruction){.routine = entry->routine, .line = line, .instruction = instruction, .depth = depth}));
    return NULL;
}

// An instruction with samples goes where the profile says, so that it is under the line that has its cost.
static tp_error *attach_instruction(attacher *self, uint32_t index)
{
    tp_listing *listing = self->listing;
    tp_listed_instruction *instruction = &listing->instructions.items[index];
    const tp_location *location =
        instruction->location == TP_NONE ? NULL : &self->profile->locations.items[instruction->location];
    if (location && location->line_count) {
        TP_TRY(tp_listing_frames_of(listing, instruction->location, instruction));
        for (uint32_t i = tp_view_first_line(&listing->view, instruction->location); i < location->line_count; i++)
            TP_TRY(put_under(self, self->profile->lines.items[location->first_line + i].function, index, i));
        return NULL;
    }
    uint32_t first = listing->view.query.noinlines && instruction->frame_count ? instruction->frame_count - 1 : 0;
    for (uint32_t i = first; i < instruction->frame_count; i++) {
        uint32_t function;
        TP_TRY(function_of_frame(self, &instruction->frames[i], tp_instruction_is_of_base(listing, instruction),
                                 &function));
        TP_TRY(put_under(self, function, index, i));
    }
    return NULL;
}

static bool has_listed_line(const attacher *self, uint32_t index)
{
    const tp_location *location = &self->profile->locations.items[index];
    for (uint32_t i = 0; self->listing->locations[index].uses && i < location->line_count; i++)
        if (is_listed(self, self->profile->lines.items[location->first_line + i].function))
            return true;
    return false;
}

static tp_error *decode_listed(const attacher *self)
{
    tp_listing *listing = self->listing;
    size_t count = self->profile->locations.count;
    for (uint32_t i = 0; i < count; i++)
        listing->locations[i].needs_code = has_listed_line(self, i);
    TP_TRY(tp_listing_find_code(listing));
    for (size_t i = 0; i < count; i++)
        if (listing->locations[i].needs_code && listing->locations[i].function != TP_NONE)
            listing->code.items[listing->locations[i].function].disassemble = true;
    TP_TRY(tp_listing_decode(listing, NULL));
    return tp_listing_count(listing);
}

static tp_error *note_problems(const attacher *self)
{
    tp_listing *listing = self->listing;
    for (size_t i = 0; i < self->profile->locations.count; i++) {
        const tp_location *location = &self->profile->locations.items[i];
        const tp_listed_location *listed = &listing->locations[i];
        for (uint32_t j = 0; listed->needs_code && listed->problem && location->address && j < location->line_count;
             j++) {
            uint32_t function = self->profile->lines.items[location->first_line + j].function;
            if (is_listed(self, function))
                TP_TRY(tp_listing_note(listing, &listing->routines.items[listing->entries[function].routine].notes,
                                       "no instructions: %s", listed->problem));
        }
    }
    return NULL;
}

static int compare_placed(const void *a, const void *b, void *unused)
{
    (void)unused;
    const tp_line_instruction *x = a, *y = b;
    int order = x->routine != y->routine ? TP_COMPARE(x->routine, y->routine) : TP_COMPARE(x->line, y->line);
    order = order ? order : TP_COMPARE(x->instruction, y->instruction);
    return order ? order : TP_COMPARE(y->depth, x->depth);
}

// A function inlined into itself would put an instruction under one line twice.
static void sort_placed(tp_listing *listing)
{
    tp_line_instruction *placed = listing->line_instructions.items;
    tp_sort(placed, listing->line_instructions.count, sizeof *placed, compare_placed, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < listing->line_instructions.count; i++)
        if (!kept || placed[i].instruction != placed[kept - 1].instruction || placed[i].line != placed[kept - 1].line ||
            placed[i].routine != placed[kept - 1].routine)
            placed[kept++] = placed[i];
    listing->line_instructions.count = kept;
}

tp_error *tp_listing_attach_instructions(tp_listing *listing)
{
    TP_CLEANUP(free_attacher)
    attacher self = {.listing = listing,
                     .profile = &listing->view.profile,
                     .is_shown = calloc(listing->routines.count, sizeof(bool))};
    TP_TRY_ALLOC(self.is_shown);
    for (size_t i = 0; i < listing->shown.count; i++)
        self.is_shown[listing->shown.items[i]] = true;
    TP_TRY(decode_listed(&self));
    TP_TRY(note_problems(&self));
    TP_TRY(learn_names(&self));
    for (uint32_t i = 0; i < listing->instructions.count; i++)
        TP_TRY(attach_instruction(&self, i));
    sort_placed(listing);
    return NULL;
}
