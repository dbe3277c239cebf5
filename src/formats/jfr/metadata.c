// SPDX-License-Identifier: Apache-2.0
// metadata.c - parses the metadata event: a table of strings, and then a tree of elements with attributes, as in XML.
// The elements that matter are <class name id>, its <field name class constantPool dimension>, and a field's
// <annotation value>.
#include "formats/jfr/metadata.h"

#include <inttypes.h>

typedef struct {
    const char *name;
    uint32_t meaning;
} word;

static const word roles[] = {
    {"startTime", TP_JFR_START_TIME},
    {"duration", TP_JFR_DURATION},
    {"samplingPeriod", TP_JFR_DURATION},
    {"eventThread", TP_JFR_THREAD},
    {"sampledThread", TP_JFR_THREAD},
    {"stackTrace", TP_JFR_STACK},
    {"state", TP_JFR_STATE},
    {"objectClass", TP_JFR_CLASS},
    {"monitorClass", TP_JFR_CLASS},
    {"parkedClass", TP_JFR_CLASS},
    {"type", TP_JFR_CLASS},
    {"weight", TP_JFR_AMOUNT},
    {"allocationSize", TP_JFR_AMOUNT},
    {"size", TP_JFR_AMOUNT},
    {"samples", TP_JFR_AMOUNT},
    {"lostSamples", TP_JFR_AMOUNT},
    {"amount", TP_JFR_AMOUNT},
    {"tlabSize", TP_JFR_TLAB_SIZE},
    {"id", TP_JFR_ID},
    {"pid", TP_JFR_ID},
    {"osThreadId", TP_JFR_ID},
    {"name", TP_JFR_NAME},
    {"osName", TP_JFR_NAME},
    {"string", TP_JFR_NAME},
    {"javaName", TP_JFR_JAVA_NAME},
    {"value", TP_JFR_VALUE},
    {"truncated", TP_JFR_TRUNCATED},
    {"frames", TP_JFR_FRAMES},
    {"method", TP_JFR_METHOD},
    {"lineNumber", TP_JFR_LINE},
    {"descriptor", TP_JFR_DESCRIPTOR},
    {"modifiers", TP_JFR_MODIFIERS},
    {NULL, TP_JFR_UNUSED},
};

static const word events[] = {
    {"jdk.ExecutionSample", TP_JFR_EXECUTION_SAMPLE},
    {"jdk.CPUTimeSample", TP_JFR_CPU_TIME_SAMPLE},
    {"profiler.WallClockSample", TP_JFR_WALL_SAMPLE},
    {"jdk.ObjectAllocationSample", TP_JFR_ALLOCATION_SAMPLE},
    {"jdk.ObjectAllocationInNewTLAB", TP_JFR_TLAB_ALLOCATION},
    {"jdk.ObjectAllocationOutsideTLAB", TP_JFR_TLAB_ALLOCATION},
    {"profiler.LiveObject", TP_JFR_LIVE_OBJECT},
    {"profiler.Malloc", TP_JFR_MALLOC},
    {"jdk.JavaMonitorEnter", TP_JFR_MONITOR_ENTER},
    {"jdk.ThreadPark", TP_JFR_PARK},
    {"profiler.NativeLock", TP_JFR_NATIVE_LOCK},
    {"jdk.ActiveSetting", TP_JFR_SETTING},
    {"jdk.JVMInformation", TP_JFR_JVM_INFORMATION},
    {"jdk.CPUTimeSamplesLost", TP_JFR_SAMPLES_LOST},
    {"jdk.DataLoss", TP_JFR_DATA_LOSS},
    {NULL, TP_JFR_OTHER_EVENT},
};

static const word forms[] = {
    {"long", TP_JFR_INTEGER}, {"int", TP_JFR_INTEGER},   {"short", TP_JFR_INTEGER},
    {"char", TP_JFR_INTEGER}, {"boolean", TP_JFR_BYTE},  {"byte", TP_JFR_BYTE},
    {"float", TP_JFR_FLOAT},  {"double", TP_JFR_DOUBLE}, {"java.lang.String", TP_JFR_STRING},
    {NULL, TP_JFR_STRUCT},
};

static const word nanos_per_unit[] = {
    {"NANOSECONDS", 1}, {"MICROSECONDS", 1000}, {"MILLISECONDS", 1000000}, {"SECONDS", 1000000000}, {NULL, 0},
};

// The last word of a list has no name, and stands for all other texts.
static uint32_t meaning_of(const word *words, tp_str text)
{
    while (words->name && !(text.size && words->name[0] == text.data[0] && tp_str_is(text, words->name)))
        words++;
    return words->meaning;
}

typedef enum { OUTSIDE_CLASS, IN_CLASS, IN_FIELD, IN_OTHER } place;

typedef struct {
    tp_str name, id, class_id, value;
    bool is_constant, is_array;
} attributes;

typedef struct {
    const tp_context *context;
    tp_jfr_metadata *metadata;
    tp_cursor c;
    tp_buffer text;           // all the strings, joined
    TP_VEC(size_t) text_ends; // for each string
} metadata_parser;

static void metadata_parser_free(metadata_parser *parser)
{
    tp_buffer_free(&parser->text);
    tp_vec_free(&parser->text_ends);
}

void tp_jfr_metadata_free(tp_jfr_metadata *metadata)
{
    tp_vec_free(&metadata->types);
    tp_vec_free(&metadata->fields);
    tp_map_free(&metadata->types_by_id);
    *metadata = (tp_jfr_metadata){0};
}

static tp_error *read_strings(metadata_parser *parser)
{
    for (size_t left = tp_jfr_count(&parser->c); left && !parser->c.failed; left--) {
        uint64_t key;
        if (!tp_jfr_string(&parser->c, &parser->text, &key))
            tp_cursor_fail(&parser->c);
        TP_TRY_ALLOC(tp_vec_push(&parser->text_ends, parser->text.size));
    }
    return tp_buffer_finish(&parser->text);
}

static tp_str next_string(metadata_parser *parser)
{
    uint64_t index = tp_jfr_integer(&parser->c);
    if (index >= parser->text_ends.count) {
        tp_cursor_fail(&parser->c);
        return TP_STR("");
    }
    tp_str up_to_end = tp_str_head(tp_buffer_str(&parser->text), parser->text_ends.items[index]);
    return tp_str_skip(up_to_end, index ? parser->text_ends.items[index - 1] : 0);
}

static attributes read_attributes(metadata_parser *parser)
{
    attributes found = {0};
    for (size_t left = tp_jfr_count(&parser->c); left && !parser->c.failed; left--) {
        tp_str key = next_string(parser), value = next_string(parser);
        if (tp_str_is(key, "name"))
            found.name = value;
        else if (tp_str_is(key, "id"))
            found.id = value;
        else if (tp_str_is(key, "class"))
            found.class_id = value;
        else if (tp_str_is(key, "value"))
            found.value = value;
        else if (tp_str_is(key, "constantPool"))
            found.is_constant = tp_str_is(value, "true");
        else if (tp_str_is(key, "dimension"))
            found.is_array = !tp_str_is(value, "0");
    }
    return found;
}

static tp_error *parse_id(tp_str text, uint64_t *id)
{
    enum { MOST_DIGITS = 20 };
    if (text.size <= MOST_DIGITS && tp_parse_uint(text, 10, id))
        return NULL;
    return tp_error_new(TP_ERR_MALFORMED, "the metadata has a type id that is not a number");
}

static tp_error *add_type(tp_jfr_metadata *metadata, const attributes *given)
{
    uint64_t id = 0;
    TP_TRY(parse_id(given->id, &id));
    tp_jfr_type type = {.first_field = (uint32_t)metadata->fields.count,
                        .form = meaning_of(forms, given->name),
                        .event = meaning_of(events, given->name)};
    if (type.form == TP_JFR_STRING)
        metadata->string_type = (uint32_t)metadata->types.count;
    TP_TRY_ALLOC(tp_map_put(&metadata->types_by_id, id, (uint32_t)metadata->types.count));
    TP_TRY_ALLOC(tp_vec_push(&metadata->types, type));
    return NULL;
}

static tp_error *add_field(tp_jfr_metadata *metadata, const attributes *given)
{
    tp_jfr_field field = {.form = given->is_constant ? TP_JFR_KEY : TP_JFR_STRUCT,
                          .role = meaning_of(roles, given->name),
                          .is_array = given->is_array};
    TP_TRY(parse_id(given->class_id, &field.type_id));
    TP_TRY_ALLOC(tp_vec_push(&metadata->fields, field));
    metadata->types.items[metadata->types.count - 1].field_count++;
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): the limit on nesting bounds it
static tp_error *read_element(metadata_parser *parser, place where, unsigned depth)
{
    tp_jfr_metadata *metadata = parser->metadata;
    TP_TRY(TP_CHECK_LIMIT(parser->context, nesting, depth));
    tp_str name = next_string(parser);
    attributes given = read_attributes(parser);
    place inside = where == OUTSIDE_CLASS ? OUTSIDE_CLASS : IN_OTHER;
    if (parser->c.failed)
        return NULL;
    if (where == OUTSIDE_CLASS && tp_str_is(name, "class")) {
        TP_TRY(add_type(metadata, &given));
        inside = IN_CLASS;
    } else if (where == IN_CLASS && tp_str_is(name, "field")) {
        TP_TRY(add_field(metadata, &given));
        inside = IN_FIELD;
    } else if (where == IN_FIELD && meaning_of(nanos_per_unit, given.value)) {
        metadata->fields.items[metadata->fields.count - 1].nanos_per_unit = meaning_of(nanos_per_unit, given.value);
    }
    for (size_t left = tp_jfr_count(&parser->c); left && !parser->c.failed; left--)
        TP_TRY(read_element(parser, inside, depth + 1));
    return NULL;
}

static tp_error *link_fields(tp_jfr_metadata *metadata, tp_jfr_type *type)
{
    type->has_only_integers = type->form == TP_JFR_STRUCT && type->field_count;
    for (uint32_t i = 0; i < type->field_count; i++) {
        tp_jfr_field *field = &metadata->fields.items[type->first_field + i];
        field->type = tp_map_get(&metadata->types_by_id, field->type_id);
        if (field->type == TP_NONE)
            return tp_error_new(TP_ERR_MALFORMED, "the metadata uses type %" PRIu64 " and does not declare it",
                                field->type_id);
        if (field->form != TP_JFR_KEY)
            field->form = metadata->types.items[field->type].form;
        if (type->by_role[field->role])
            field->role = TP_JFR_UNUSED;
        type->by_role[field->role] = field;
        type->has_only_integers &= field->form <= TP_JFR_KEY && !field->is_array;
    }
    return NULL;
}

tp_error *tp_jfr_metadata_parse(const tp_context *context, tp_cursor event, tp_jfr_metadata *metadata)
{
    tp_jfr_skip_integers(&event, 3); // the start time, the duration and a serial number
    tp_bytes declaration = tp_cursor_rest(&event);
    if (declaration.size && tp_str_equal(tp_bytes_as_str(declaration), tp_bytes_as_str(metadata->declaration)))
        return NULL;
    tp_jfr_metadata_free(metadata);
    metadata->string_type = TP_NONE;
    TP_CLEANUP(metadata_parser_free) metadata_parser parser = {.context = context, .metadata = metadata, .c = event};
    TP_TRY(read_strings(&parser));
    TP_TRY(read_element(&parser, OUTSIDE_CLASS, 1));
    if (parser.c.failed)
        return tp_error_new(TP_ERR_MALFORMED, "the metadata is damaged");
    for (size_t i = 0; i < metadata->types.count; i++)
        TP_TRY(link_fields(metadata, &metadata->types.items[i]));
    for (uint64_t id = 0; id < TP_JFR_SMALL_IDS; id++) {
        uint32_t index = tp_map_get(&metadata->types_by_id, id);
        metadata->types_by_small_id[id] = index == TP_NONE ? NULL : &metadata->types.items[index];
    }
    metadata->declaration = declaration;
    return NULL;
}
