// SPDX-License-Identifier: Apache-2.0
// raw.c - -raw: the records of the profile as text.
#include "analysis/export.h"
#include "base/escape.h"
#include "base/utf8.h"
#include "report/common.h"
#include "report/sample_labels.h"
#include "report/times.h"

static void put_string(tp_buffer *out, const tp_profile *profile, tp_string_id id, const char *after)
{
    tp_put_printable(out, tp_profile_string(profile, id));
    tp_puts(out, after);
}

static void put_address(tp_buffer *out, uint64_t address, char after)
{
    tp_puts(out, "0x");
    tp_put_hex(out, address, 1);
    tp_put_char(out, after);
}

static void put_padding(tp_buffer *out, uint64_t number, bool is_negative, size_t width)
{
    size_t size = 1 + is_negative;
    for (; number >= 10 && size < width; number /= 10)
        size++;
    tp_put_repeated(out, ' ', width - size);
}

// pprof: only the first four characters, so that "1m30.5s" reads "1m30". Less than a second stays whole, since
// "100m" or "250." would pass for minutes or seconds.
static void put_clipped_duration(tp_buffer *out, int64_t nanos)
{
    TP_AUTO_BUFFER whole = {0};
    tp_put_duration(&whole, nanos);
    tp_buffer_fail(out, tp_buffer_finish(&whole));
    size_t size = tp_magnitude(nanos) < 1000000000 ? whole.size : 0;
    for (int i = 0; i < 4; i++)
        size += tp_utf8_size(tp_str_skip(tp_buffer_str(&whole), size));
    tp_put(out, tp_str_head(tp_buffer_str(&whole), size));
}

static void put_sample_types(tp_buffer *out, const tp_profile *profile)
{
    TP_AUTO_BUFFER line = {0};
    for (size_t i = 0; i < profile->sample_types.count; i++) {
        tp_value_type type = profile->sample_types.items[i];
        put_string(&line, profile, type.type, "/");
        put_string(&line, profile, type.unit, type.type == profile->default_sample_type ? "[dflt] " : " ");
    }
    tp_buffer_fail(out, tp_buffer_finish(&line));
    tp_put(out, tp_str_trim(tp_buffer_str(&line)));
}

static void put_header(tp_buffer *out, const tp_profile *profile)
{
    for (size_t i = 0; i < profile->comments.count; i++) {
        tp_puts(out, "Comment: ");
        tp_put_printable_lines(out, tp_profile_string(profile, profile->comments.items[i]));
        tp_put_char(out, '\n');
    }
    if (profile->doc_url) {
        tp_puts(out, "Doc: ");
        put_string(out, profile, profile->doc_url, "\n");
    }
    tp_puts(out, "PeriodType: ");
    put_string(out, profile, profile->period_type.type, " ");
    put_string(out, profile, profile->period_type.unit, "\nPeriod: ");
    tp_put_int(out, profile->period);
    if (profile->time_nanos) {
        tp_puts(out, "\nTime: ");
        tp_put_date(out, profile->time_nanos, true);
    }
    if (profile->duration_nanos) {
        tp_puts(out, "\nDuration: ");
        put_clipped_duration(out, profile->duration_nanos);
    }
    tp_puts(out, "\nSamples:\n");
    put_sample_types(out, profile);
    tp_put_char(out, '\n');
}

// "key:[a b]", or with units "key:[1 bytes 2 bytes]".
static void put_label_group(tp_buffer *out, const tp_view *view, const tp_label *labels, size_t count)
{
    bool has_units = false;
    for (size_t i = 0; i < count; i++)
        has_units |= labels[i].unit != 0;
    put_string(out, &view->profile, labels->key, ":[");
    for (size_t i = 0; i < count; i++) {
        if (!labels[i].text) {
            tp_put_int(out, labels[i].number);
            tp_puts(out, has_units ? " " : "");
        }
        put_string(out, &view->profile, labels[i].text ? labels[i].text : labels[i].unit, i + 1 < count ? " " : "]");
    }
}

// Each location's id and a blank, ready to be copied whole.
typedef struct {
    char text[23];
    uint8_t size;
} printed_id;

static tp_error *print_ids(const tp_profile *profile, printed_id *ids)
{
    TP_AUTO_BUFFER text = {0};
    for (size_t i = 0; i < profile->locations.count; i++) {
        text.size = 0;
        tp_put_uint(&text, profile->locations.items[i].id);
        tp_put_char(&text, ' ');
        TP_TRY(tp_buffer_finish(&text));
        memcpy(ids[i].text, text.data, text.size);
        ids[i].size = (uint8_t)text.size;
    }
    return NULL;
}

static void put_stack(tp_buffer *out, const printed_id *ids, const uint32_t *stack, size_t depth)
{
    char *start = tp_buffer_room(out, depth * sizeof *ids), *end = start;
    if (!start)
        return;
    for (size_t i = 0; i < depth; i++) {
        memcpy(end, &ids[stack[i]], sizeof *ids);
        end += ids[stack[i]].size;
    }
    out->size += (size_t)(end - start);
}

static tp_error *put_samples(tp_buffer *out, const tp_view *view, const tp_profile *profile)
{
    TP_AUTO_LABEL_PRINTER printer = {view, put_label_group, "                ", " ", "\n"};
    TP_AUTO_FREE printed_id *ids = calloc(profile->locations.count + 1, sizeof *ids);
    TP_TRY_ALLOC(ids);
    TP_TRY(print_ids(profile, ids));
    for (size_t i = 0; i < profile->samples.count && !out->error; i++) {
        const tp_sample *sample = &profile->samples.items[i];
        tp_str labels;
        TP_TRY(tp_check_cancelled(view->context));
        TP_TRY(tp_label_printer_text(&printer, sample->labels, &labels));
        for (size_t column = 0; column < profile->sample_types.count; column++) {
            int64_t value = tp_sample_values(profile, i)[column];
            tp_put_char(out, ' ');
            put_padding(out, tp_magnitude(value), value < 0, 10);
            tp_put_int(out, value);
        }
        tp_puts(out, ": ");
        put_stack(out, ids, tp_sample_stack(profile, sample), sample->depth);
        tp_put_char(out, '\n');
        tp_put(out, labels);
    }
    return NULL;
}

static void put_line(tp_buffer *out, const tp_profile *profile, const tp_line *line)
{
    const tp_function *function = &profile->functions.items[line->function];
    put_string(out, profile, function->name, " ");
    put_string(out, profile, function->file, ":");
    tp_put_int(out, line->line);
    tp_put_char(out, ':');
    tp_put_int(out, line->column);
    tp_puts(out, " s=");
    tp_put_int(out, function->start_line);
    if (function->name != function->system_name) {
        tp_put_char(out, '(');
        put_string(out, profile, function->system_name, ")");
    }
}

static void put_location(tp_buffer *out, const tp_profile *profile, const tp_location *location)
{
    put_padding(out, location->id, false, 6);
    tp_put_uint(out, location->id);
    tp_puts(out, ": ");
    put_address(out, location->address, ' ');
    if (location->mapping != TP_NONE) {
        tp_puts(out, "M=");
        tp_put_uint(out, profile->mappings.items[location->mapping].id);
        tp_put_char(out, ' ');
    }
    tp_puts(out, location->is_folded ? "[F] " : "");
    for (uint32_t i = 0; i < location->line_count; i++) {
        tp_puts(out, i > 0 ? "\n             " : "");
        put_line(out, profile, &profile->lines.items[location->first_line + i]);
    }
    tp_put_char(out, '\n');
}

static void put_mapping(tp_buffer *out, const tp_profile *profile, const tp_mapping *mapping)
{
    tp_put_uint(out, mapping->id);
    tp_puts(out, ": ");
    put_address(out, mapping->start, '/');
    put_address(out, mapping->limit, '/');
    put_address(out, mapping->offset, ' ');
    put_string(out, profile, mapping->file, " ");
    put_string(out, profile, mapping->build_id, " ");
    tp_printf(out, "%s%s%s%s\n", mapping->has_functions ? "[FN]" : "", mapping->has_filenames ? "[FL]" : "",
              mapping->has_line_numbers ? "[LN]" : "", mapping->has_inline_frames ? "[IN]" : "");
}

tp_error *tp_report_raw(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_VIEW view = {0};
    TP_AUTO_EXPORT export = {0};
    TP_TRY(tp_report_open_view(request, request->query, TP_VIEW_OF_RECORDS, &view));
    TP_TRY(tp_view_export(&view, &export));

    const tp_profile *profile = &export.profile;
    put_header(out, profile);
    TP_TRY(put_samples(out, &view, profile));
    tp_puts(out, "Locations\n");
    for (size_t i = 0; i < profile->locations.count; i++)
        put_location(out, profile, &profile->locations.items[i]);
    tp_puts(out, "Mappings\n");
    for (size_t i = 0; i < profile->mappings.count; i++)
        put_mapping(out, profile, &profile->mappings.items[i]);
    return NULL;
}
