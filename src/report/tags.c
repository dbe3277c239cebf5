// SPDX-License-Identifier: Apache-2.0
// tags.c - -tags: for each label key, the cost of each of its values.
#include "base/escape.h"
#include "base/sort.h"
#include "base/utf8.h"
#include "profile/units.h"
#include "report/common.h"
#include "report/structured.h"

typedef struct {
    const tp_label *label; // the first with this value
    tp_str key, text;      // the value as printed
    tp_weight weight;
    // For a thread's id: its name. A thread that was renamed goes by the name of its costliest set of labels.
    tp_string_id name;
    uint64_t cost_of_name;
} tag_value;

typedef struct {
    const tp_view *view;
    TP_VEC(tag_value) values;
    tp_strings identities; // value number i has the id i + 1
    tp_buffer text;
    bool keeps_numbers_apart;
    bool names_threads;
} tag_table;

static void tag_table_free(tag_table *table)
{
    tp_vec_free(&table->values);
    tp_strings_free(&table->identities);
    tp_buffer_free(&table->text);
}

// A sample counts for each value that it has, so these sums are not bounded by the view's total.
static tp_error *add_checked(tp_weight *weight, tp_weight more, tp_str key)
{
    if (__builtin_add_overflow(weight->sum, more.sum, &weight->sum) ||
        __builtin_add_overflow(weight->divisor, more.divisor, &weight->divisor))
        return tp_error_new(TP_ERR_LIMIT, "the total of the label %.*s overflows 64 bits", TP_STR_ARGS(key));
    return NULL;
}

// The name that a set of labels has for the thread whose id is `label`; 0 if it has none, or that is no such id.
static tp_string_id name_of_thread(const tp_profile *profile, tp_label_set set, const tp_label *label)
{
    static const char *const keys[] = {"comm", "thread", NULL};
    if (!tp_str_is(tp_profile_string(profile, label->key), "tid"))
        return 0;
    for (const tp_label *other = profile->labels.items + set.first; set.count--; other++)
        if (tp_str_is_any(tp_profile_string(profile, other->key), keys))
            return other->text;
    return 0;
}

// In text, numbers that print alike are one value. The other formats keep each number.
static tp_error *add_label(tag_table *table, tp_label_set set, const tp_label *label, tp_weight weight)
{
    const tp_view *view = table->view;
    bool is_exact = !label->text && table->keeps_numbers_apart;
    const uint32_t prefix[] = {label->key, is_exact};
    table->text.size = 0;
    tp_put(&table->text, (tp_str){(const char *)prefix, sizeof prefix});
    if (label->text)
        tp_put(&table->text, tp_profile_string(&view->profile, label->text));
    else if (is_exact)
        tp_printf(&table->text, "%lld %s", (long long)label->number, tp_stated_label_unit(view, label));
    else
        tp_put_value(&table->text, label->number, tp_view_label_unit(view, label->key), view->query.unit);
    TP_TRY(tp_buffer_finish(&table->text));

    tp_string_id id;
    TP_TRY(tp_strings_intern(&table->identities, tp_buffer_str(&table->text), &id));
    tag_value added = {label, tp_profile_string(&view->profile, label->key),
                       tp_str_skip(tp_strings_get(&table->identities, id), sizeof prefix)};
    if (id > table->values.count)
        TP_TRY_ALLOC(tp_vec_push(&table->values, added));
    tag_value *value = &table->values.items[id - 1];
    tp_string_id name = table->names_threads ? name_of_thread(&view->profile, set, label) : 0;
    if (name && (!value->name || tp_magnitude(weight.sum) > value->cost_of_name)) {
        value->name = name;
        value->cost_of_name = tp_magnitude(weight.sum);
    }
    return add_checked(&value->weight, weight, added.key);
}

static int compare_values(const void *left, const void *right, void *unused)
{
    (void)unused;
    const tag_value *a = left, *b = right;
    int order = tp_str_compare(a->key, b->key);
    order = order ? order : TP_COMPARE(tp_magnitude(b->weight.sum), tp_magnitude(a->weight.sum));
    order = order ? order : tp_str_compare(a->text, b->text);
    return order ? order : TP_COMPARE(a->label->text, b->label->text);
}

static tp_error *sum_values(tag_table *table)
{
    const tp_view *view = table->view;
    const tp_profile *profile = &view->profile;
    TP_AUTO_FREE struct {
        tp_weight weight;
        bool is_used;
    } *sets = calloc(profile->label_sets.count + 1, sizeof *sets);
    TP_TRY_ALLOC(sets);
    for (size_t i = 0; i < view->sample_count; i++) {
        tp_view_sample sample = tp_view_sample_at(view, i);
        uint32_t set = profile->samples.items[sample.sample].labels;
        if (set != TP_NONE) {
            tp_weight_add(&sets[set].weight, tp_view_weight(view, sample));
            sets[set].is_used = true;
        }
    }
    for (size_t i = 0; i < profile->label_sets.count; i++) {
        TP_TRY(tp_check_cancelled(view->context));
        tp_label_set set = profile->label_sets.items[i];
        for (uint32_t j = 0; sets[i].is_used && j < set.count; j++)
            TP_TRY(add_label(table, set, &profile->labels.items[set.first + j], sets[i].weight));
    }
    tp_sort(table->values.items, table->values.count, sizeof(tag_value), compare_values, NULL);
    return NULL;
}

// The values of one key.
typedef struct {
    const tag_value *values;
    size_t count;
    tp_weight weight;
} tag;

static void put_cost(tp_buffer *out, const tp_view *view, int64_t value, bool with_total)
{
    tp_put_scaled(out, tp_view_scale(view), value, 0);
    if (with_total) {
        tp_puts(out, " of ");
        tp_put_scaled(out, tp_view_scale(view), view->total, 0);
    }
    if (view->total > 0) {
        tp_puts(out, " (");
        tp_put_percentage(out, value, view->total);
        tp_put_char(out, ')');
    }
}

// The costs are right-aligned, and start where the key ends.
static tp_error *put_text(tp_buffer *out, const tp_view *view, tag shown)
{
    TP_AUTO_BUFFER cell = {0};
    tp_put_printable(&cell, shown.values->key);
    size_t indent = tp_utf8_count(tp_buffer_str(&cell)) + strlen(" :"), widest = 0;
    for (size_t i = 0; i < shown.count; i++) {
        cell.size = 0;
        put_cost(&cell, view, tp_weight_value(shown.values[i].weight), false);
        widest = TP_MAX(widest, tp_utf8_count(tp_buffer_str(&cell)));
    }
    tp_put_char(out, ' ');
    tp_put_printable(out, shown.values->key);
    tp_puts(out, ": Total ");
    put_cost(out, view, tp_weight_value(shown.weight), true);
    tp_put_char(out, '\n');
    for (size_t i = 0; i < shown.count; i++) {
        cell.size = 0;
        put_cost(&cell, view, tp_weight_value(shown.values[i].weight), false);
        tp_put_padded(out, tp_buffer_str(&cell), indent + 1 + widest);
        tp_puts(out, ": ");
        tp_put_printable(out, shown.values[i].text);
        if (shown.values[i].name) {
            tp_puts(out, " (");
            tp_put_printable(out, tp_profile_string(&view->profile, shown.values[i].name));
            tp_put_char(out, ')');
        }
        tp_put_char(out, '\n');
    }
    tp_put_char(out, '\n');
    return tp_buffer_finish(&cell);
}

static void put_json(tp_json *json, const tp_view *view, tag shown)
{
    tp_json_begin_object(json, NULL);
    tp_json_str(json, "key", shown.values->key);
    tp_json_int(json, "total", tp_weight_value(shown.weight));
    tp_json_begin_array(json, "values");
    for (size_t i = 0; i < shown.count; i++) {
        tp_json_begin_object(json, NULL);
        tp_json_label_members(json, view, shown.values[i].label);
        if (shown.values[i].name)
            tp_json_str(json, "thread_name", tp_profile_string(&view->profile, shown.values[i].name));
        tp_json_int(json, "value", tp_weight_value(shown.values[i].weight));
        tp_json_end_object(json);
    }
    tp_json_end_array(json);
    tp_json_end_object(json);
}

static void put_csv(tp_buffer *out, const tp_view *view, tag shown)
{
    for (size_t i = 0; i < shown.count; i++) {
        const tag_value *value = &shown.values[i];
        tp_csv_text(out, value->key);
        if (value->label->text) {
            tp_csv_text(out, value->text);
            tp_puts(out, ",,");
        } else {
            tp_put_char(out, ',');
            tp_csv_int(out, value->label->number);
            tp_csv_text(out, tp_str_of(tp_stated_label_unit(view, value->label)));
        }
        tp_csv_int(out, tp_weight_value(value->weight));
        tp_csv_end_row(out, view);
    }
}

typedef TP_VEC(tag) tag_vec;

static tp_error *group_by_key(const tag_table *table, tag_vec *tags)
{
    for (size_t i = 0; i < table->values.count; i++) {
        const tag_value *value = &table->values.items[i];
        if (i == 0 || value->label->key != value[-1].label->key)
            TP_TRY_ALLOC(tp_vec_push(tags, (tag){.values = value}));
        tags->items[tags->count - 1].count++;
        TP_TRY(add_checked(&tags->items[tags->count - 1].weight, value->weight, value->key));
    }
    return NULL;
}

tp_error *tp_report_tags(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_VIEW view = {0};
    TP_TRY(tp_report_open_view(request, request->query, (tp_view_options){.without_frames = true}, &view));
    TP_CLEANUP(tag_table_free)
    tag_table table = {.view = &view, .keeps_numbers_apart = request->format != TP_FORMAT_TEXT};
    // Only of a recording are these labels known to mean a thread. Those of pprof's own formats print as pprof has
    // them.
    for (size_t i = 0; i < view.profile.inputs.count; i++)
        table.names_threads |= view.profile.inputs.items[i].has_times;
    TP_AUTO_FREE tag_vec tags = {0};
    TP_TRY(sum_values(&table));
    TP_TRY(group_by_key(&table, &tags));

    if (request->format == TP_FORMAT_JSON) {
        tp_json json = {.out = out};
        tp_json_begin_report(&json, "tags", &view);
        tp_json_begin_array(&json, "tags");
        for (size_t i = 0; i < tags.count; i++)
            put_json(&json, &view, tags.items[i]);
        tp_json_end_array(&json);
        tp_json_end_report(&json, view.context);
    } else if (request->format == TP_FORMAT_CSV) {
        tp_puts(out, "key,text,number,number_unit,value,unit\n");
        for (size_t i = 0; i < tags.count; i++)
            put_csv(out, &view, tags.items[i]);
    } else {
        for (size_t i = 0; i < tags.count; i++)
            TP_TRY(put_text(out, &view, tags.items[i]));
    }
    return NULL;
}
