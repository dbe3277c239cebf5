// SPDX-License-Identifier: Apache-2.0
// image.c - -svg, -png, -gif, -pdf and -ps: the graph of -dot, drawn by Graphviz.
#include <stdio.h>

#include "base/process.h"
#include "report/dot.h"
#include "report/dot/text.h"

// Dragging pans, the wheel zooms around the pointer, and a double click fits the whole graph again.
static const char pan_and_zoom[] =
    "<script type=\"text/ecmascript\"><![CDATA[\n"
    "(() => {\n"
    "  const svg = document.currentScript.closest('svg'), whole = svg.getAttribute('viewBox');\n"
    "  const pointAt = (event) =>\n"
    "    new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());\n"
    "  let held = null;\n"
    "  svg.style.cssText = 'cursor: grab; touch-action: none; user-select: none';\n"
    "  svg.addEventListener('pointerdown', (event) => { held = pointAt(event); });\n"
    "  svg.addEventListener('pointermove', (event) => {\n"
    "    if (!held || !(event.buttons & 1)) return;\n"
    "    const point = pointAt(event), box = svg.viewBox.baseVal;\n"
    "    box.x += held.x - point.x;\n"
    "    box.y += held.y - point.y;\n"
    "  });\n"
    "  svg.addEventListener('wheel', (event) => {\n"
    "    event.preventDefault();\n"
    "    const point = pointAt(event), box = svg.viewBox.baseVal;\n"
    "    const factor = Math.exp(event.deltaY * (event.deltaMode ? 0.05 : 0.002));\n"
    "    box.x = point.x - (point.x - box.x) * factor;\n"
    "    box.y = point.y - (point.y - box.y) * factor;\n"
    "    box.width *= factor;\n"
    "    box.height *= factor;\n"
    "  }, { passive: false });\n"
    "  svg.addEventListener('dblclick', () => svg.setAttribute('viewBox', whole));\n"
    "})();\n"
    "]]></script>\n";

static bool starts_with_xml_reference(tp_str text)
{
    uint64_t code;
    if (tp_str_eat(&text, "&#"))
        return tp_str_eat_uint(&text, tp_str_eat(&text, "x") ? 16 : 10, &code) && tp_str_eat(&text, ";") &&
               (code >= ' ' || code == '\t' || code == '\n' || code == '\r') &&
               (code < 0xd800 || (code > 0xdfff && code < 0xfffe) || (code > 0xffff && code <= 0x10ffff));
    return tp_starts_with_xml_entity(text);
}

// Graphviz passes on whatever looks like an entity, such as "&str;" in a Rust name, and XML parsers then give up.
static void put_with_valid_references(tp_buffer *out, tp_str svg)
{
    for (size_t at; (at = tp_str_find_byte(svg, '&')) < svg.size; svg = tp_str_skip(svg, at + 1)) {
        tp_put(out, tp_str_head(svg, at));
        tp_puts(out, starts_with_xml_reference(tp_str_skip(svg, at)) ? "&" : "&amp;");
    }
    tp_put(out, svg);
}

tp_error *tp_dot_render(const tp_context *context, tp_str source, const char *format, tp_buffer *out)
{
    char option[16];
    snprintf(option, sizeof option, "-T%s", format);
    TP_AUTO_BUFFER image = {0};
    tp_error *error =
        tp_process_run(context, (const char *const[]){"dot", option, NULL}, tp_str_as_bytes(source), &image);
    if (error && error->kind == TP_ERR_NOT_FOUND) {
        tp_error_free(error);
        return tp_error_new(TP_ERR_NOT_FOUND, "failed to execute dot: it is not on PATH. Install Graphviz (the package "
                                              "graphviz), or use -flamegraph or -dot, which need no other program");
    }
    TP_TRY(error);
    TP_TRY(tp_buffer_finish(&image));
    if (strcmp(format, "svg") == 0)
        put_with_valid_references(out, tp_buffer_str(&image));
    else
        tp_put(out, tp_buffer_str(&image));
    return NULL;
}

static tp_error *draw(const tp_report_request *request, const char *format, tp_buffer *out)
{
    TP_AUTO_BUFFER source = {0};
    TP_TRY(tp_report_dot(request, &source));
    TP_TRY(tp_buffer_finish(&source));
    return tp_dot_render(request->context, tp_buffer_str(&source), format, out);
}

tp_error *tp_report_svg(const tp_report_request *request, tp_buffer *out)
{
    TP_AUTO_BUFFER image = {0};
    TP_TRY(draw(request, "svg", &image));
    TP_TRY(tp_buffer_finish(&image));
    // The fixed size gives way to the window's, and the script goes in before the end.
    tp_str prologue, size, drawing, rest;
    if (!tp_str_cut(tp_buffer_str(&image), "<svg ", &prologue, &rest) || !tp_str_cut(rest, "viewBox=", &size, &rest) ||
        !tp_str_cut(rest, "</svg>", &drawing, &rest))
        return tp_error_new(TP_ERR_IO, "dot did not write an SVG image");
    tp_put(out, prologue);
    tp_puts(out, "<svg width=\"100%\" height=\"100%\" viewBox=");
    tp_put(out, drawing);
    tp_puts(out, pan_and_zoom);
    tp_puts(out, "</svg>\n");
    return NULL;
}

tp_error *tp_report_png(const tp_report_request *request, tp_buffer *out)
{
    return draw(request, "png", out);
}

tp_error *tp_report_gif(const tp_report_request *request, tp_buffer *out)
{
    return draw(request, "gif", out);
}

tp_error *tp_report_pdf(const tp_report_request *request, tp_buffer *out)
{
    return draw(request, "pdf", out);
}

tp_error *tp_report_ps(const tp_report_request *request, tp_buffer *out)
{
    return draw(request, "ps", out);
}
