// SPDX-License-Identifier: Apache-2.0
// bundling.c - collects all that any listing of a profile would read from binaries and source files.
#include "analysis/listing/steps.h"
#include "base/sort.h"

typedef struct {
    tp_listing *listing;
    tp_bundle *bundle;
    tp_code_mark_vec marks; // of the binary whose functions are being collected
    TP_VEC(tp_bundled_source) sources;
    tp_map collected; // source files, by their address
} collector;

static void free_collector(collector *self)
{
    tp_vec_free(&self->marks);
    tp_vec_free(&self->sources);
    tp_map_free(&self->collected);
}

static tp_error *describe_binary(tp_listing *listing, const tp_listed_binary *binary, tp_bundled_binary *out)
{
    const tp_object *object = binary->code.object;
    *out = (tp_bundled_binary){.header = *object, .identity = binary->identity, .unproven = binary->unproven};
    out->header.path = binary->path;
    if (!*out->identity)
        out->identity = tp_arena_printf(&listing->arena, "%zu:%08x", object->bytes.size, tp_crc32(object->bytes));
    return out->identity ? NULL : tp_error_nomem();
}

// Gives the excerpt the frames and the targets of the function's instructions that lie in it.
static tp_error *annotate(tp_listing *listing, const tp_code_function *function, tp_excerpt *excerpt)
{
    const tp_code *code = &listing->binaries.items[function->binary].code;
    TP_AUTO_FREE TP_VEC(tp_excerpt_row) rows = {0};
    TP_AUTO_FREE TP_VEC(tp_excerpt_target) targets = {0};
    TP_AUTO_FREE tp_map seen = {0};
    for (uint32_t i = 0; i < function->instructions.count; i++) {
        const tp_listed_instruction *instruction = &listing->instructions.items[function->instructions.first + i];
        uint64_t address = instruction->code.address, target = instruction->code.target;
        if (address - excerpt->address >= excerpt->bytes.size ||
            (rows.count && address <= rows.items[rows.count - 1].address))
            continue;
        TP_TRY_ALLOC(tp_vec_push(&rows, (tp_excerpt_row){.address = address,
                                                         .frames = instruction->frames,
                                                         .frame_count = instruction->frame_count}));
        if (tp_map_get(&seen, target) != TP_NONE)
            continue;
        TP_TRY_ALLOC(tp_map_put(&seen, target, 0));
        tp_symbol symbol;
        TP_TRY(tp_code_find_symbol(listing->context, code, target, &symbol));
        if (symbol.name && (symbol.address != excerpt->address || target - symbol.address >= excerpt->bytes.size ||
                            strcmp(symbol.name, excerpt->name) != 0))
            TP_TRY_ALLOC(tp_vec_push(
                &targets,
                (tp_excerpt_target){.address = target, .symbol_address = symbol.address, .name = symbol.name}));
    }
    TP_TRY_ALLOC(
        tp_sort_by_key(targets.items, targets.count, sizeof *targets.items) &&
        (excerpt->targets = tp_arena_copy(&listing->arena, targets.items, targets.count, sizeof *targets.items)) &&
        (excerpt->rows = tp_arena_copy(&listing->arena, rows.items, rows.count, sizeof *rows.items)));
    excerpt->target_count = targets.count;
    excerpt->row_count = rows.count;
    return NULL;
}

static tp_error *collect_aliases(tp_listing *listing, uint32_t index, tp_bundled_function *out)
{
    TP_AUTO_FREE tp_text_vec names = {0};
    TP_TRY(tp_listing_list_names(listing, index, &names));
    out->alias_count = names.count - 1;
    TP_TRY_ALLOC(out->aliases = tp_arena_copy(&listing->arena, names.items + 1, out->alias_count, sizeof *names.items));
    return NULL;
}

// Leaves *out without excerpts if the file lacks the function's bytes.
static tp_error *cut_function(const collector *self, uint32_t index, tp_bundled_function *out)
{
    tp_listing *listing = self->listing;
    const tp_code_function *function = &listing->code.items[index];
    const tp_listed_binary *binary = &listing->binaries.items[function->binary];
    tp_index_range parts = tp_listing_parts_of(listing, function);
    tp_excerpt *excerpts = TP_NEW(&listing->arena, tp_excerpt, (size_t)parts.count + 1);
    TP_TRY_ALLOC(excerpts);
    *out = (tp_bundled_function){.excerpts = excerpts};
    for (uint32_t i = 0; i <= parts.count; i++) {
        const tp_symbol *symbol = i ? &binary->parts.items[parts.first + i - 1].symbol : &function->symbol;
        tp_excerpt *excerpt = &excerpts[i];
        if (!tp_code_excerpt(&binary->code, &self->marks, symbol, excerpt)) {
            out->excerpt_count = 0;
            return NULL;
        }
        TP_TRY_ALLOC(excerpt->marks =
                         tp_arena_copy(&listing->arena, excerpt->marks, excerpt->mark_count, sizeof *excerpt->marks));
        TP_TRY(annotate(listing, function, excerpt));
        out->excerpt_count++;
    }
    return collect_aliases(listing, index, out);
}

// `bundled` gets each function's counterpart in the bundle.
static tp_error *collect_binary(collector *self, uint32_t index, const tp_bundled_function **bundled)
{
    tp_listing *listing = self->listing;
    tp_bundle *bundle = self->bundle;
    const tp_listed_binary *binary = &listing->binaries.items[index];
    size_t functions_before = bundle->function_count;
    self->marks.count = 0;
    TP_TRY(tp_code_marks(&binary->code, &self->marks));
    for (uint32_t i = 0; i < listing->code.count; i++) {
        const tp_code_function *function = &listing->code.items[i];
        tp_bundled_function *made = &bundle->functions[bundle->function_count];
        if (!function->disassemble || function->binary != index)
            continue;
        TP_TRY(tp_check_cancelled(listing->context));
        if (function->bundled)
            *made = *function->bundled;
        else
            TP_TRY(cut_function(self, i, made));
        made->binary = &bundle->binaries[bundle->binary_count];
        if (!made->excerpt_count)
            continue;
        bundled[i] = made;
        bundle->function_count++;
        if (function->problem && !function->bundled)
            TP_TRY(tp_listing_note(listing, &listing->notes,
                                   "the code of %s goes in without its lines and the names that it refers to: %s",
                                   binary->path, function->problem));
    }
    if (bundle->function_count == functions_before)
        return NULL;
    return describe_binary(listing, binary, &bundle->binaries[bundle->binary_count++]);
}

static tp_error *collect_code(collector *self)
{
    tp_listing *listing = self->listing;
    tp_bundle *bundle = self->bundle;
    size_t count = listing->view.profile.locations.count;
    for (size_t i = 0; i < count; i++)
        listing->locations[i].needs_code = listing->locations[i].uses != 0;
    TP_TRY(tp_listing_find_code(listing));
    for (size_t i = 0; i < count; i++)
        if (listing->locations[i].function != TP_NONE)
            listing->code.items[listing->locations[i].function].disassemble = true;
    TP_TRY(tp_listing_decode(listing, NULL));

    const tp_bundled_function **bundled = TP_NEW(&listing->arena, const tp_bundled_function *, listing->code.count);
    TP_TRY_ALLOC(bundled && (bundle->sites = TP_NEW(&listing->arena, tp_bundle_site, count)) &&
                 (bundle->binaries = TP_NEW(&listing->arena, tp_bundled_binary, listing->binaries.count)) &&
                 (bundle->functions = TP_NEW(&listing->arena, tp_bundled_function, listing->code.count)));
    for (uint32_t i = 0; i < listing->binaries.count; i++)
        TP_TRY(collect_binary(self, i, bundled));
    for (size_t i = 0; i < count; i++) {
        const tp_listed_location *listed = &listing->locations[i];
        const tp_bundled_function *function = listed->function == TP_NONE ? NULL : bundled[listed->function];
        bundle->sites[i] = (tp_bundle_site){.function = function,
                                            .address = listed->address,
                                            .problem = function || !listed->problem ? "" : listed->problem};
    }
    return NULL;
}

// A bundle is sent to others, so its remarks name the recorded path alone, and no folder or file of this machine.
static const char *remark_on(tp_arena *arena, const char *recorded, const tp_source_file *file)
{
    if (!file->path)
        return tp_str_starts_with(tp_str_of(file->error), "open ") ? file->error : "";
    tp_str doubt = tp_str_of(file->note ? file->note : "");
    return tp_str_eat(&doubt, file->path) ? tp_arena_printf(arena, "%s%s", recorded, doubt.data) : doubt.data;
}

static tp_error *add_source(collector *self, const char *recorded, const tp_source_file *file)
{
    if (!file || tp_map_get(&self->collected, (uintptr_t)file) != TP_NONE)
        return NULL;
    tp_bundled_source source = {.path = tp_source_key(recorded).data,
                                .has_text = file->path != NULL,
                                .is_verified = file->is_verified,
                                .text = file->text,
                                .read_from = file->path,
                                .remark = remark_on(&self->listing->arena, recorded, file)};
    TP_TRY_ALLOC(source.remark && tp_map_put(&self->collected, (uintptr_t)file, 0) &&
                 tp_vec_push(&self->sources, source));
    return NULL;
}

static tp_error *collect_sources_of_location(collector *self, uint32_t index)
{
    tp_listing *listing = self->listing;
    const tp_profile *profile = &listing->view.profile;
    const tp_location *location = &profile->locations.items[index];
    for (uint32_t i = 0; i < location->line_count; i++) {
        const tp_line *line = &profile->lines.items[location->first_line + i];
        const char *recorded = tp_listing_string(listing, profile->functions.items[line->function].file);
        // A frame that was made from a label has the label's key for a file.
        bool is_in_no_file = !*recorded || (!line->line && location->mapping == TP_NONE);
        if (is_in_no_file || tp_sources_known(listing->sources, recorded))
            continue;
        tp_routine routine = {.name = tp_listing_string(listing, profile->functions.items[line->function].name),
                              .function = line->function,
                              .location = index};
        TP_TRY(tp_listing_shown_path(listing, recorded, &routine.file));
        TP_TRY(tp_listing_find_source(listing, &routine, tp_line_number(line->line)));
        TP_TRY(add_source(self, recorded, routine.source));
    }
    return NULL;
}

// Those of the functions with a cost, and of the calls that were inlined into them.
static tp_error *collect_sources(collector *self)
{
    tp_listing *listing = self->listing;
    TP_TRY(tp_listing_open_sources(listing));
    for (uint32_t i = 0; i < listing->view.profile.locations.count; i++) {
        TP_TRY(tp_check_cancelled(listing->context));
        if (listing->locations[i].uses)
            TP_TRY(collect_sources_of_location(self, i));
    }
    for (size_t i = 0; i < listing->instructions.count; i++) {
        const tp_listed_instruction *instruction = &listing->instructions.items[i];
        TP_TRY(tp_check_cancelled(listing->context));
        for (uint32_t depth = 0; depth + 1 < instruction->frame_count; depth++) {
            const tp_source_file *file;
            TP_TRY(tp_listing_find_call_source(listing, instruction, &instruction->frames[depth], &file));
            TP_TRY(add_source(self, instruction->frames[depth].file, file));
        }
    }
    tp_bundle *bundle = self->bundle;
    bundle->source_count = self->sources.count;
    TP_TRY_ALLOC(bundle->sources =
                     tp_arena_copy(&listing->arena, self->sources.items, self->sources.count, sizeof *bundle->sources));
    tp_bundle_sort_sources(bundle);
    return NULL;
}

tp_error *tp_listing_collect_bundle(tp_listing *listing, const tp_listing_request *request, tp_bundle *bundle)
{
    *bundle = (tp_bundle){0};
    *listing = (tp_listing){
        .request = *request, .context = request->context, .options = {.kind = TP_LISTING_BUNDLE, .confined = true}};
    tp_query whole = TP_DEFAULT_QUERY;
    whole.source_path = request->query->source_path;
    whole.trim_path = request->query->trim_path;
    tp_view_options options = {.without_selection = true, .without_frames = true, .without_sums = true};
    TP_TRY(tp_view_open(&listing->view, request->context, request->profile, &whole, options));
    TP_TRY(tp_listing_find_uses(listing));
    TP_TRY(tp_listing_compare_builds(listing));
    TP_CLEANUP(free_collector) collector self = {.listing = listing, .bundle = bundle};
    TP_TRY(collect_code(&self));
    return collect_sources(&self);
}
