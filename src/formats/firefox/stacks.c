// SPDX-License-Identifier: Apache-2.0
// stacks.c - reads the tables of stacks, frames and functions, and makes a location of a frame when a sample needs it.
#include "formats/firefox/stacks.h"

#include "profile/expansion.h"

enum { STACK_FRAME, STACK_PREFIX, STACK_PREFIX_OFFSET };
enum { FRAME_FUNCTION, FRAME_TEXT, FRAME_ADDRESS, FRAME_LIBRARY, FRAME_LINE, FRAME_COLUMN, FRAME_INLINE_DEPTH };
enum { FUNCTION_NAME, FUNCTION_RESOURCE, FUNCTION_FILE, FUNCTION_SOURCE, FUNCTION_LINE, FUNCTION_COLUMN };

bool tp_stack_tables_note(tp_stack_tables *tables, tp_json_reader *json, tp_str key)
{
    static const char *const stacks[] = {"frame", "prefix", "prefixOffset", NULL};
    static const char *const frames[] = {"func", "location", "address", "lib", "line", "column", "inlineDepth", NULL};
    static const char *const functions[] = {"name",       "resource",     "fileName", "source",
                                            "lineNumber", "columnNumber", NULL};
    static const char *const resources[] = {"lib", NULL}, *const sources[] = {"filename", NULL};
    if (tp_str_is(key, "stackTable"))
        tp_table_note(&tables->stacks, json, stacks);
    else if (tp_str_is(key, "frameTable"))
        tp_table_note(&tables->frames, json, frames);
    else if (tp_str_is(key, "funcTable"))
        tp_table_note(&tables->functions, json, functions);
    else if (tp_str_is(key, "resourceTable"))
        tp_table_note(&tables->resources, json, resources);
    else if (tp_str_is(key, "sources"))
        tp_table_note(&tables->sources, json, sources);
    else if (tp_str_is(key, "stringArray") || tp_str_is(key, "stringTable"))
        tables->strings = tp_json_defer(json).at;
    else if (tp_str_is(key, "libs"))
        tables->libraries = tp_json_defer(json).at;
    else
        return false;
    return true;
}

void tp_firefox_stacks_free(tp_firefox_stacks *stacks)
{
    tp_vec_free(&stacks->strings);
    tp_vec_free(&stacks->source_files);
    tp_vec_free(&stacks->resource_libraries);
    tp_vec_free(&stacks->functions);
    tp_vec_free(&stacks->frames);
    tp_vec_free(&stacks->stacks);
    tp_vec_free(&stacks->locations);
    tp_vec_free(&stacks->lines);
}

static tp_error *check_index(uint32_t index, size_t count, const char *holder, const char *kind)
{
    return index < count ? NULL : tp_error_new(TP_ERR_MALFORMED, "a %s names a %s that does not exist", holder, kind);
}

static uint32_t look_up(const tp_u32_vec *column, uint32_t index)
{
    return index < column->count ? column->items[index] : TP_NONE;
}

static tp_error *add_source(tp_firefox_stacks *self, const tp_table_rows *row)
{
    return tp_vec_push(&self->source_files, tp_table_index(row, 0)) ? NULL : tp_error_nomem();
}

static tp_error *add_resource(tp_firefox_stacks *self, const tp_table_rows *row)
{
    return tp_vec_push(&self->resource_libraries, tp_table_index(row, 0)) ? NULL : tp_error_nomem();
}

static tp_error *add_function(tp_firefox_stacks *self, const tp_table_rows *row)
{
    tp_firefox_function function = {
        .name = tp_table_index(row, FUNCTION_NAME),
        .file = tp_table_index(row, FUNCTION_FILE),
        .line = tp_table_position(row, FUNCTION_LINE),
        .column = tp_table_position(row, FUNCTION_COLUMN),
        .library = look_up(&self->resource_libraries, tp_table_index(row, FUNCTION_RESOURCE)),
    };
    if (function.file == TP_NONE)
        function.file = look_up(&self->source_files, tp_table_index(row, FUNCTION_SOURCE));
    TP_TRY(check_index(function.name, self->strings.count, "function", "string"));
    if (function.file != TP_NONE)
        TP_TRY(check_index(function.file, self->strings.count, "function", "string"));
    return tp_vec_push(&self->functions, function) ? NULL : tp_error_nomem();
}

static tp_error *add_frame(tp_firefox_stacks *self, const tp_table_rows *row)
{
    tp_firefox_frame frame = {
        .function = tp_table_index(row, self->is_gecko ? FRAME_TEXT : FRAME_FUNCTION),
        .address = tp_table_index(row, FRAME_ADDRESS),
        .library = tp_table_index(row, FRAME_LIBRARY),
        .line = tp_table_position(row, FRAME_LINE),
        .column = tp_table_position(row, FRAME_COLUMN),
        .inline_depth = tp_table_position(row, FRAME_INLINE_DEPTH),
        .locations = {TP_NONE, TP_NONE},
    };
    if (self->is_gecko) {
        TP_TRY(check_index(frame.function, self->strings.count, "frame", "string"));
    } else {
        TP_TRY(check_index(frame.function, self->functions.count, "frame", "function"));
        if (!row->table->columns[FRAME_LIBRARY])
            frame.library = self->functions.items[frame.function].library;
    }
    return tp_vec_push(&self->frames, frame) ? NULL : tp_error_nomem();
}

// A parent comes before its children, so there are no cycles.
static tp_error *add_stack(tp_firefox_stacks *self, const tp_table_rows *row)
{
    tp_firefox_stack stack = {
        .frame = tp_table_index(row, STACK_FRAME), .parent = tp_table_index(row, STACK_PREFIX), .sample = TP_NONE};
    uint32_t number = (uint32_t)self->stacks.count, back = tp_table_index(row, STACK_PREFIX_OFFSET);
    if (back && back != TP_NONE)
        stack.parent = back <= number ? number - back : number;
    TP_TRY(check_index(stack.frame, self->frames.count, "stack", "frame"));
    if (stack.parent != TP_NONE && stack.parent >= number)
        return tp_error_new(TP_ERR_MALFORMED, "stack %u does not come after its parent", number);
    return number < TP_NONE - 1 && tp_vec_push(&self->stacks, stack) ? NULL : tp_error_nomem();
}

static tp_error *read_table(tp_firefox_stacks *self, const tp_table *table,
                            tp_error *(*add_row)(tp_firefox_stacks *, const tp_table_rows *))
{
    tp_table_rows rows;
    tp_error *error = NULL;
    for (tp_table_open(&rows, self->document, table); !error && tp_table_next(&rows);)
        error = add_row(self, &rows);
    return tp_table_locate(&rows, error);
}

static tp_error *read_strings(tp_firefox_stacks *self, size_t offset)
{
    tp_json_reader json = tp_document_list_at(self->document, offset);
    self->strings_at = offset;
    self->strings.count = 0;
    while (tp_json_next_item(&json))
        TP_TRY_ALLOC(tp_vec_push(&self->strings, tp_json_read_string(&json)));
    return tp_json_reader_check(&json);
}

static size_t offset_of(const tp_table *table)
{
    return table->rows ? table->rows : table->columns[0];
}

tp_error *tp_firefox_stacks_read(tp_firefox_stacks *stacks, const tp_stack_tables *tables)
{
    if (stacks->stacks_at == offset_of(&tables->stacks))
        return NULL;
    stacks->stacks_at = offset_of(&tables->stacks);
    TP_TRY(tp_libraries_read(stacks->libraries, stacks->document, tables->libraries));
    if (stacks->strings_at != tables->strings)
        TP_TRY(read_strings(stacks, tables->strings));
    if (stacks->sources_at != offset_of(&tables->sources)) {
        stacks->sources_at = offset_of(&tables->sources);
        stacks->source_files.count = 0;
        TP_TRY(read_table(stacks, &tables->sources, add_source));
    }
    stacks->resource_libraries.count = stacks->functions.count = stacks->frames.count = stacks->stacks.count = 0;
    TP_TRY(read_table(stacks, &tables->resources, add_resource));
    TP_TRY(read_table(stacks, &tables->functions, add_function));
    TP_TRY(read_table(stacks, &tables->frames, add_frame));
    return read_table(stacks, &tables->stacks, add_stack);
}

// What a frame stands for: a function, or an address that has no name yet.
typedef struct {
    tp_json_function function;
    uint32_t mapping;
    uint64_t address;
    bool is_unnamed;
} frame_facts;

static bool parse_address(tp_str text, uint64_t *address)
{
    return tp_str_eat(&text, "0x") && tp_parse_uint(text, 16, address);
}

// A script that another loaded is "LOADER -> SCRIPT". A symbol server writes "hg:REPOSITORY:PATH:REVISION".
static tp_str plain_file(tp_str file)
{
    tp_str before, after;
    while (tp_str_cut(file, " -> ", &before, &after))
        file = after;
    after = file;
    if ((tp_str_eat(&after, "hg:") || tp_str_eat(&after, "git:")) && tp_str_cut(after, ":", &before, &after) &&
        tp_str_cut(after, ":", &before, &after))
        return before;
    return file;
}

// "name (URL:LINE:COLUMN)", or for a script's top level "URL:LINE:COLUMN". The number of the source may follow.
static tp_json_function parse_script_frame(tp_str text)
{
    tp_str rest = text;
    if (tp_str_eat_suffix(&rest, "]"))
        rest = tp_str_without_final_digits(rest);
    if (rest.size == text.size || !tp_str_eat_suffix(&rest, "["))
        rest = text;
    tp_json_function named = tp_json_split_position(rest), script = {.url = rest};
    if (named.url.size)
        return named;
    bool is_script = tp_json_take_position(&script) && tp_str_has_byte(script.url, '/') &&
                     !tp_str_has_byte(plain_file(script.url), ' ');
    return is_script ? script : (tp_json_function){.name = text};
}

static tp_error *describe_gecko_frame(tp_firefox_stacks *self, tp_str text, frame_facts *facts)
{
    tp_str name, rest, library;
    if (parse_address(text, &facts->address)) {
        facts->is_unnamed = true;
        return tp_libraries_find(self->libraries, &facts->address, &facts->mapping);
    }
    if (tp_str_cut(text, " (in ", &name, &rest) && tp_str_cut(rest, ")", &library, &rest)) {
        facts->function.name = name;
        return tp_libraries_named_mapping(self->libraries, library, &facts->mapping);
    }
    facts->function = parse_script_frame(text);
    return NULL;
}

static tp_error *describe_frame(tp_firefox_stacks *self, const tp_firefox_frame *frame, frame_facts *facts)
{
    *facts = (frame_facts){.mapping = TP_NONE};
    if (self->is_gecko)
        return describe_gecko_frame(self, self->strings.items[frame->function], facts);
    tp_firefox_function function = self->functions.items[frame->function];
    facts->function = (tp_json_function){
        .name = self->strings.items[function.name],
        .url = function.file == TP_NONE ? TP_STR("") : self->strings.items[function.file],
        .line = function.line,
        .column = function.column,
    };
    facts->is_unnamed = parse_address(facts->function.name, &facts->address);
    if (facts->is_unnamed && frame->address == TP_NONE)
        return NULL;
    TP_TRY(tp_libraries_mapping(self->libraries, frame->library, &facts->mapping));
    facts->address = facts->mapping == TP_NONE ? facts->address : frame->address;
    return NULL;
}

// A line without a file, as Gecko gives its labels, is left out.
static tp_error *add_line(tp_firefox_stacks *self, const tp_firefox_frame *frame, tp_json_function function)
{
    tp_line line = {.line = frame->line ? frame->line : function.line,
                    .column = frame->line ? frame->column : function.column};
    if (!function.url.size)
        line.line = line.column = 0;
    function.url = plain_file(function.url);
    TP_TRY(tp_json_frames_function(self->libraries->frames, function, &line.function));
    return tp_vec_push(&self->lines, line) ? NULL : tp_error_nomem();
}

// Finds the location of a stack's innermost frame, and moves *at to the stack of its caller. An inlined function has
// a frame of its own, and shares the location of the frames outside it. "(root)" is no frame unless it is the leaf.
static tp_error *take_location(tp_firefox_stacks *self, uint32_t *at, bool is_leaf, uint32_t *location)
{
    tp_firefox_frame *innermost = &self->frames.items[self->stacks.items[*at].frame], *frame = innermost;
    *at = self->stacks.items[*at].parent;
    if ((*location = innermost->locations[is_leaf]) != TP_NONE)
        return NULL;
    frame_facts facts;
    TP_TRY(describe_frame(self, frame, &facts));
    if (facts.is_unnamed) {
        uint64_t address = facts.address - (!is_leaf && self->has_return_addresses && facts.address);
        TP_TRY(tp_libraries_location(self->libraries, facts.mapping, address,
                                     is_leaf ? TP_ADDRESS_EXACT : TP_ADDRESS_RETURN, location));
        innermost->locations[is_leaf] = *location;
        return NULL;
    }
    if (!is_leaf && *at == TP_NONE && tp_str_is(facts.function.name, "(root)"))
        return NULL;
    self->lines.count = 0;
    TP_TRY(add_line(self, frame, facts.function));
    for (; frame->inline_depth && *at != TP_NONE; *at = self->stacks.items[*at].parent) {
        tp_firefox_frame *outer = &self->frames.items[self->stacks.items[*at].frame];
        if (outer->inline_depth != frame->inline_depth - 1)
            break;
        frame = outer;
        self->walked++;
        TP_TRY(describe_frame(self, frame, &facts));
        TP_TRY(add_line(self, frame, facts.function));
    }
    TP_TRY(tp_json_frames_location(self->libraries->frames, self->lines.items, self->lines.count, facts.mapping,
                                   location));
    if (!innermost->inline_depth)
        innermost->locations[is_leaf] = *location;
    return NULL;
}

// An unwinder that runs past a thread's first function ends on a word that lies in no library.
static void drop_stray_root(const tp_profile *profile, tp_u32_vec *stack)
{
    if (stack->count < 2)
        return;
    const tp_location *root = &profile->locations.items[stack->items[stack->count - 1]];
    stack->count -= root->mapping == TP_NONE && !root->line_count;
}

tp_error *tp_firefox_stacks_sample(tp_firefox_stacks *stacks, uint32_t stack, uint32_t labels, uint32_t *sample)
{
    static const int64_t zeros[TP_FIREFOX_SAMPLE_TYPES];
    tp_builder *builder = stacks->libraries->frames->builder;
    TP_TRY(check_index(stack, stacks->stacks.count, "sample", "stack"));
    *sample = stacks->stacks.items[stack].sample;
    if (*sample != TP_NONE && stacks->stacks.items[stack].labels == labels)
        return NULL;
    TP_TRY(tp_check_cancelled(builder->context));
    stacks->locations.count = 0;
    for (uint32_t at = stack, location; at != TP_NONE; stacks->walked++) {
        TP_TRY(take_location(stacks, &at, at == stack, &location));
        if (location != TP_NONE)
            TP_TRY_ALLOC(tp_vec_push(&stacks->locations, location));
    }
    drop_stray_root(builder->profile, &stacks->locations);
    TP_TRY(tp_check_expansion_in_memory(builder->context, builder->profile, stacks->walked * sizeof(uint32_t)));
    tp_new_sample empty = {
        .stack = stacks->locations.items, .depth = stacks->locations.count, .labels = labels, .values = zeros};
    TP_TRY(tp_builder_sum_sample(builder, empty, sample));
    stacks->stacks.items[stack].sample = *sample;
    stacks->stacks.items[stack].labels = labels;
    return NULL;
}
