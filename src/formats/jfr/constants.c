// SPDX-License-Identifier: Apache-2.0
// constants.c - spells the names of classes and methods, and decodes stacks and threads.
#include "formats/jfr/constants.h"

#include "profile/expansion.h"
#include "profile/overloads.h"

enum { KNOWN_FRAMES = 1 << 14, BRIDGE_MODIFIER = 0x40 };

void tp_jfr_resolver_free(tp_jfr_resolver *resolver)
{
    tp_named_frames_free(&resolver->frames);
    tp_buffer_free(&resolver->text);
    tp_buffer_free(&resolver->class_text);
    tp_map_free(&resolver->first_methods);
    tp_vec_free(&resolver->stacks);
    tp_vec_free(&resolver->locations);
    tp_vec_free(&resolver->threads);
    tp_vec_free(&resolver->known_frames);
}

void tp_jfr_resolver_reset(tp_jfr_resolver *resolver)
{
    resolver->stacks.count = resolver->locations.count = resolver->threads.count = 0;
    resolver->generation++;
}

// Interns `text`. Many constants may share one long name, so the work of decoding is checked here too.
static tp_error *intern_text(tp_jfr_resolver *resolver, tp_string_id *id)
{
    tp_builder *into = resolver->frames.into;
    TP_TRY(tp_buffer_finish(&resolver->class_text));
    TP_TRY(tp_buffer_finish(&resolver->text));
    TP_TRY(tp_check_expansion_in_memory(into->context, into->profile, resolver->chunk->decoded));
    return tp_builder_string(into, tp_buffer_str(&resolver->text), id);
}

// The JVM ends the name of a class that it generates with a serial number or an address, which differ between runs.
static tp_str without_run_suffix(tp_str name)
{
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        if (c == '$' && tp_str_starts_with(tp_str_skip(name, i), "$$Lambda"))
            return tp_str_head(name, i + strlen("$$Lambda"));
        if ((c == '+' || c == '/' || c == '.') && i + 1 < name.size && tp_is_digit(name.data[i + 1]))
            return tp_str_head(name, i);
    }
    return name;
}

// Appends the class of a record to `text`. The JVM writes "java/util/Map$Entry", "[B" and "[[Ljava/lang/String;".
static void put_class(tp_jfr_resolver *resolver, const tp_jfr_record *record)
{
    tp_buffer *out = &resolver->text;
    resolver->class_text.size = 0;
    tp_jfr_put_text(resolver->chunk, record, TP_JFR_CLASS, &resolver->class_text);
    tp_str name = tp_buffer_str(&resolver->class_text);
    size_t dimensions = 0, start = out->size;
    while (tp_str_eat(&name, "["))
        dimensions++;
    if (dimensions && name.size == 1 && tp_jvm_primitive_name(name.data[0]))
        name = tp_str_of(tp_jvm_primitive_name(name.data[0]));
    else if (dimensions && tp_str_eat_suffix(&name, ";"))
        tp_str_eat(&name, "L");
    tp_put(out, without_run_suffix(name));
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == '/')
            out->data[i] = '.';
    while (dimensions--)
        tp_puts(out, "[]");
}

tp_error *tp_jfr_resolve_class(tp_jfr_resolver *resolver, const tp_jfr_record *event, tp_string_id *out)
{
    resolver->text.size = 0;
    put_class(resolver, event);
    return intern_text(resolver, out);
}

// async-profiler writes a native or kernel function as a method of its library, with a descriptor that Java has not.
static bool is_native_function(tp_jfr_resolver *resolver, const tp_jfr_record *method)
{
    resolver->text.size = 0;
    tp_jfr_put_text(resolver->chunk, method, TP_JFR_DESCRIPTOR, &resolver->text);
    tp_str descriptor = tp_buffer_str(&resolver->text);
    return tp_str_ends_with(descriptor, ")L;");
}

// Takes the method's name in `text` and its class in `class_text`. Generated classes share a name, so their methods are
// not overloads. Nor is a bridge, which the compiler adds to pass a call on to the method of its name.
static tp_error *add_descriptor(tp_jfr_resolver *resolver, const tp_jfr_record *method, tp_function *function)
{
    tp_profile *profile = resolver->frames.into->profile;
    tp_str class = tp_buffer_str(&resolver->class_text);
    if (without_run_suffix(class).size < class.size)
        return NULL;
    tp_jfr_put_text(resolver->chunk, method, TP_JFR_DESCRIPTOR, &resolver->text);
    TP_TRY(intern_text(resolver, &function->system_name));
    if (!tp_is_jvm_method(profile, function)) {
        function->system_name = 0;
        return NULL;
    }
    if (tp_jfr_number(method, TP_JFR_MODIFIERS) & BRIDGE_MODIFIER)
        return NULL;
    uint32_t first = tp_map_get(&resolver->first_methods, function->name);
    TP_TRY_ALLOC(first != TP_NONE || tp_map_put(&resolver->first_methods, function->name, function->system_name));
    return first == TP_NONE || first == function->system_name ? NULL : tp_mark_overload(profile, function);
}

static tp_error *add_function(tp_jfr_resolver *resolver, tp_jfr_constant *constant)
{
    tp_jfr_record method;
    tp_jfr_read_constant(resolver->chunk, constant, &method);
    bool is_native = is_native_function(resolver, &method);
    resolver->text.size = 0;
    if (!is_native)
        put_class(resolver, &method);
    if (resolver->text.size)
        tp_put_char(&resolver->text, '.');
    tp_jfr_put_text(resolver->chunk, &method, TP_JFR_NAME, &resolver->text);
    if (!resolver->text.size)
        tp_puts(&resolver->text, "[unknown]");
    tp_function function = {0};
    TP_TRY(intern_text(resolver, &function.name));
    if (!is_native)
        TP_TRY(add_descriptor(resolver, &method, &function));
    return tp_builder_function(resolver->frames.into, function, &constant->result);
}

// A constant keeps one result, which means a function, a stack or a thread by the constant's type. Damaged metadata
// may use a type for two of them, so each asks for a field that the others do not have.
static tp_jfr_constant *constant_with(const tp_jfr_chunk *chunk, const tp_jfr_record *record, tp_jfr_role role)
{
    tp_jfr_constant *constant = tp_jfr_constant_of(chunk, record, role);
    if (!constant)
        return NULL;
    const tp_jfr_type *type = &chunk->metadata.types.items[constant->type];
    tp_jfr_role fits = type->by_role[TP_JFR_FRAMES] ? TP_JFR_STACK
                       : type->by_role[TP_JFR_ID]   ? TP_JFR_THREAD
                                                    : TP_JFR_METHOD;
    return fits == role ? constant : NULL;
}

static tp_error *locate_frame(tp_jfr_resolver *resolver, const tp_jfr_record *frame, uint32_t *location)
{
    tp_jfr_constant *method = constant_with(resolver->chunk, frame, TP_JFR_METHOD);
    if (!method)
        return tp_named_frames_verbatim(&resolver->frames, TP_STR("[unknown]"), TP_STR(""), 0, location);
    if (method->result == TP_NONE)
        TP_TRY(add_function(resolver, method));
    int32_t line = (int32_t)(uint32_t)tp_jfr_number(frame, TP_JFR_LINE); // -1 if it is not known
    return tp_named_frames_locate(&resolver->frames, method->result, line > 0 ? (uint64_t)line : 0, location);
}

// The size of the next `count` integers, and their bytes, if they are short. Otherwise 0.
static size_t peek_integers(const tp_cursor *c, uint32_t count, uint64_t *words)
{
    if (tp_cursor_left(c) < 2 * sizeof *words)
        return 0;
    uint64_t low = tp_jfr_word(c->pos), high = tp_jfr_word(c->pos + sizeof low);
    __uint128_t ends = (__uint128_t)tp_jfr_last_bytes(high) << 64 | tp_jfr_last_bytes(low);
    while (--count && ends)
        ends &= ends - 1;
    __uint128_t mask = ends ^ (ends - 1);
    words[0] = low & (uint64_t)mask;
    words[1] = high & (uint64_t)(mask >> 64);
    if ((uint64_t)ends)
        return (size_t)__builtin_ctzll((uint64_t)ends) / 8 + 1;
    return ends ? (size_t)__builtin_ctzll((uint64_t)(ends >> 64)) / 8 + 9 : 0;
}

static tp_error *read_frame(tp_jfr_resolver *resolver, const tp_jfr_type *type, tp_cursor *c, uint32_t *location)
{
    uint64_t words[2] = {0};
    size_t size = type->has_only_integers ? peek_integers(c, type->field_count, words) : 0;
    tp_jfr_known_frame *known = &resolver->known_frames.items[tp_hash_mix(words[1] << 40, words[0]) % KNOWN_FRAMES];
    if (size && known->generation == resolver->generation && known->words[0] == words[0] &&
        known->words[1] == words[1]) {
        c->pos += size;
        *location = known->location;
        return NULL;
    }
    const uint8_t *start = c->pos;
    tp_jfr_record frame;
    tp_jfr_read_record(resolver->chunk, type, c, &frame);
    TP_TRY(locate_frame(resolver, &frame, location));
    if (size && (size_t)(c->pos - start) == size)
        *known = (tp_jfr_known_frame){
            .words = {words[0], words[1]}, .location = *location, .generation = resolver->generation};
    return NULL;
}

static tp_error *add_stack(tp_jfr_resolver *resolver, tp_jfr_constant *constant)
{
    tp_jfr_chunk *chunk = resolver->chunk;
    tp_jfr_record trace;
    tp_jfr_read_constant(chunk, constant, &trace);
    const tp_jfr_field *frames = trace.type->by_role[TP_JFR_FRAMES];
    if (!frames->is_array || frames->form != TP_JFR_STRUCT)
        return tp_error_new(TP_ERR_UNSUPPORTED,
                            "the metadata declares stacks whose frames are not an array of structs");
    tp_cursor c = tp_cursor_at(chunk->header.bytes, trace.values[TP_JFR_FRAMES], true);
    tp_jfr_stack stack = {.first = resolver->locations.count,
                          .depth = tp_jfr_count(&c),
                          .is_truncated = tp_jfr_number(&trace, TP_JFR_TRUNCATED) != 0};
    TP_TRY(TP_CHECK_LIMIT(resolver->frames.into->context, stack_depth, stack.depth));
    TP_TRY_ALLOC(tp_vec_reserve(&resolver->locations, stack.depth + 1));
    uint32_t *locations = resolver->locations.items + stack.first;
    if (!resolver->known_frames.count)
        TP_TRY_ALLOC(tp_vec_append(&resolver->known_frames, NULL, KNOWN_FRAMES));
    resolver->generation += frames->type != resolver->frame_type;
    resolver->frame_type = frames->type;
    const tp_jfr_type *frame_type = &chunk->metadata.types.items[frames->type];
    for (size_t i = 0; i < stack.depth; i++)
        TP_TRY(read_frame(resolver, frame_type, &c, &locations[i]));
    if (stack.is_truncated)
        TP_TRY(tp_named_frames_verbatim(&resolver->frames, TP_STR(TP_TRUNCATED_FRAME), TP_STR(""), 0,
                                        &locations[stack.depth++]));
    resolver->locations.count += stack.depth;
    TP_TRY_ALLOC(tp_vec_push(&resolver->stacks, stack));
    constant->result = (uint32_t)resolver->stacks.count - 1;
    return NULL;
}

tp_error *tp_jfr_resolve_stack(tp_jfr_resolver *resolver, const tp_jfr_record *event, tp_jfr_stack *out)
{
    tp_jfr_constant *constant = constant_with(resolver->chunk, event, TP_JFR_STACK);
    if (constant && constant->result == TP_NONE)
        TP_TRY(add_stack(resolver, constant));
    *out = constant ? resolver->stacks.items[constant->result] : (tp_jfr_stack){0};
    return NULL;
}

static tp_error *add_thread(tp_jfr_resolver *resolver, tp_jfr_constant *constant, int64_t pid)
{
    tp_jfr_record record;
    tp_jfr_read_constant(resolver->chunk, constant, &record);
    resolver->text.size = 0;
    tp_jfr_put_text(resolver->chunk, &record, TP_JFR_JAVA_NAME, &resolver->text);
    if (!resolver->text.size)
        tp_jfr_put_text(resolver->chunk, &record, TP_JFR_NAME, &resolver->text);
    tp_jfr_thread thread;
    TP_TRY(intern_text(resolver, &thread.name));
    tp_thread facts = {.pid = pid, .tid = (int64_t)tp_jfr_number(&record, TP_JFR_ID), .name = thread.name};
    // Virtual threads have no id of the system's, and may be millions, so they count as one thread.
    if (facts.tid <= 0) {
        facts.tid = 0;
        TP_TRY(tp_builder_string(resolver->frames.into, TP_STR("virtual threads"), &facts.name));
    }
    TP_TRY(tp_builder_thread(resolver->frames.into, facts, &thread.index));
    TP_TRY_ALLOC(tp_vec_push(&resolver->threads, thread));
    constant->result = (uint32_t)resolver->threads.count - 1;
    return NULL;
}

tp_error *tp_jfr_resolve_thread(tp_jfr_resolver *resolver, const tp_jfr_record *event, int64_t pid, tp_jfr_thread *out)
{
    tp_jfr_constant *constant = constant_with(resolver->chunk, event, TP_JFR_THREAD);
    if (constant && constant->result == TP_NONE)
        TP_TRY(add_thread(resolver, constant, pid));
    *out = constant ? resolver->threads.items[constant->result] : (tp_jfr_thread){.index = TP_NONE};
    return NULL;
}
