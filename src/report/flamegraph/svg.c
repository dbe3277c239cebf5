// SPDX-License-Identifier: Apache-2.0
// svg.c - a flame graph as a picture without scripts, in the colours of the page's light theme.
#include "report/flamegraph.h"

#include <math.h>

#include "analysis/flame/captions.h"
#include "base/escape.h"
#include "base/sort.h"
#include "base/utf8.h"
#include "report/common.h"
#include "report/page.h"

enum { PICTURE_WIDTH = 1200, MARGIN = 10, ROW_HEIGHT = 18, LINE_HEIGHT = 16, HEADING_HEIGHT = 32, TEXT_INSET = 3 };
#define LEAST_GLARING 8      // in pixels: a narrower box of a comparison is paler
#define CHARACTER_WIDTH 6.65 // of an 11-pixel monospace font

enum { NEUTRAL = 0xe2e4e8, GROWTH = 0xf08a3c, SHRINKAGE = 0x5aa5e6 };

static uint32_t blend(uint32_t from, uint32_t to, double share)
{
    uint32_t colour = 0;
    for (unsigned shift = 0; shift < 24; shift += 8)
        colour |= (uint32_t)lround((from >> shift & 255) * (1 - share) + (to >> shift & 255) * share) << shift;
    return colour;
}

#define FAMILY_COUNT 8

typedef struct {
    const tp_flame *flame;
    int top;                         // of row 0
    uint32_t families[FAMILY_COUNT]; // the first to be drawn, which all get different colours
    size_t family_count;
} picture;

static uint32_t family_colour(picture *p, uint32_t family)
{
    static const uint32_t colours[FAMILY_COUNT] = {0xf6b98f, 0xa9cdf0, 0xf3dc8c, 0x9fd8c3,
                                                   0xf5bccb, 0xcbc2ee, 0xcfdc8e, 0xb5e5f2};
    size_t slot = 0;
    while (slot < p->family_count && p->families[slot] != family)
        slot++;
    if (slot == p->family_count && slot < FAMILY_COUNT)
        p->families[p->family_count++] = family;
    return colours[slot < FAMILY_COUNT ? slot : family % FAMILY_COUNT];
}

static uint32_t box_colour(picture *p, const tp_flame_box *box, uint32_t family)
{
    const tp_totals *totals = &p->flame->totals;
    const tp_flame_frame *frame = &p->flame->frames.items[box->frame];
    if (totals->comparison == TP_COMPARISON_NONE)
        return tp_flame_frame_is_named(frame) ? family_colour(p, family) : NEUTRAL;
    int64_t least = tp_balance_width(totals->shown) / (PICTURE_WIDTH / LEAST_GLARING);
    int64_t larger = TP_MAX(box->cost.after, box->cost.before);
    double change = (double)(box->cost.after - box->cost.before) / (double)TP_MAX(larger, least);
    return blend(NEUTRAL, change > 0 ? GROWTH : SHRINKAGE, fabs(change));
}

// The longest caption that fits, or else the start of the shortest.
static void put_caption(tp_buffer *out, const tp_captions *captions, size_t room)
{
    size_t choice = 0;
    while (choice + 1 < captions->count && tp_utf8_count(captions->texts[choice]) > room)
        choice++;
    tp_str text = captions->texts[choice];
    bool cut = tp_utf8_count(text) > room;
    size_t size = cut ? 0 : text.size;
    for (size_t i = 1; cut && i < room; i++)
        size += TP_MAX(tp_utf8_size(tp_str_skip(text, size)), 1);
    tp_put_html(out, tp_str_head(text, size));
    tp_puts(out, cut ? "…" : "");
}

// Writes the text that has gathered, escaped, and empties it.
static void move_text(tp_buffer *out, tp_buffer *text)
{
    tp_buffer_fail(out, tp_buffer_finish(text));
    tp_put_html(out, tp_buffer_str(text));
    text->size = 0;
}

static tp_error *put_box(tp_buffer *out, picture *p, const tp_flame_box *box)
{
    const tp_flame *flame = p->flame;
    TP_AUTO_ARENA scratch = {0};
    tp_captions captions;
    TP_TRY(tp_flame_captions(&flame->frames.items[box->frame], &scratch, &captions));
    if (box->members) {
        const char *count = tp_arena_printf(&scratch, "%u narrow callee%s", box->members, box->members > 1 ? "s" : "");
        TP_TRY_ALLOC(count);
        captions =
            (tp_captions){.texts = {tp_str_of(count), tp_str_head(tp_str_of(count), strcspn(count, " "))}, .count = 2};
    }
    double pixels = (PICTURE_WIDTH - 2 * MARGIN) / (double)tp_balance_width(flame->totals.shown);
    double x = MARGIN + (double)box->left * pixels, width = (double)tp_balance_width(box->cost) * pixels;
    int y = p->top + box->row * ROW_HEIGHT;

    TP_AUTO_BUFFER tip = {0};
    tp_put(&tip, captions.texts[0]);
    tp_puts(&tip, box->inlined ? " (inlined): " : ": ");
    tp_put_balance(&tip, flame->view, flame->totals.comparison, box->cost);
    if (flame->totals.comparison == TP_COMPARISON_NONE) {
        tp_puts(&tip, ", ");
        tp_put_share(&tip, box->cost.after, flame->view->total);
    }
    tp_puts(out, "<g><title>");
    move_text(out, &tip);
    tp_printf(out, "</title><rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>", x, y,
              fmax(width - 0.5, width / 2), ROW_HEIGHT - 1, box_colour(p, box, captions.family));
    double room = (width - 2 * TEXT_INSET) / CHARACTER_WIDTH;
    if (room >= 3) {
        tp_printf(out, "<text x=\"%.1f\" y=\"%d\">", x + TEXT_INSET, y + ROW_HEIGHT - 6);
        put_caption(out, &captions, (size_t)room);
        tp_puts(out, "</text>");
    }
    tp_puts(out, "</g>\n");
    return NULL;
}

static void put_heading(tp_buffer *out, const tp_flame *flame, const tp_legend *notes)
{
    TP_AUTO_BUFFER title = {0};
    tp_put_page_title(&title, &flame->view->profile, flame->view->type);
    tp_puts(&title, ": ");
    tp_put_balance(&title, flame->view, flame->totals.comparison, flame->totals.shown);
    tp_printf(out, "<text x=\"%d\" y=\"22\" font-size=\"15\" font-weight=\"bold\">", MARGIN);
    move_text(out, &title);
    tp_puts(out, "</text>\n");
    for (size_t i = 0; i < notes->lines.count; i++) {
        tp_printf(out, "<text x=\"%d\" y=\"%zu\" fill=\"#555\">", MARGIN, HEADING_HEIGHT + 8 + i * LINE_HEIGHT);
        tp_put_html(out, notes->lines.items[i]);
        tp_puts(out, "</text>\n");
    }

    static const struct {
        uint32_t colour;
        const char *meaning;
    } key[] = {{SHRINKAGE, "shrank"}, {NEUTRAL, "same"}, {GROWTH, "grew"}};
    for (size_t i = 0; flame->totals.comparison != TP_COMPARISON_NONE && i < TP_COUNT_OF(key); i++) {
        size_t x = PICTURE_WIDTH - 210 + i * 72;
        tp_printf(out, "<rect x=\"%zu\" y=\"11\" width=\"12\" height=\"12\" fill=\"#%06x\"/>", x, key[i].colour);
        tp_printf(out, "<text x=\"%zu\" y=\"21\">%s</text>\n", x + 16, key[i].meaning);
    }
}

tp_error *tp_put_flame_svg(tp_buffer *out, const tp_flame *flame)
{
    const tp_context *context = flame->view->context;
    TP_AUTO_FREE tp_flame_layout layout = {0};
    TP_TRY(tp_flame_lay_out(flame, context, (tp_flame_options){.resolution = PICTURE_WIDTH, .to = 1}, &layout));
    TP_AUTO_LEGEND notes = {0};
    TP_TRY(tp_legend_add_filters(&notes, flame->view));
    if (layout.too_deep)
        TP_TRY_ALLOC(tp_vec_push(&notes.lines, TP_STR("The deepest frames are left out")));
    if (layout.boxes.count == 0)
        TP_TRY_ALLOC(tp_vec_push(&notes.lines, TP_STR("No samples to show")));

    int top = HEADING_HEIGHT + (int)notes.lines.count * LINE_HEIGHT, rows = 0;
    for (size_t i = 0; i < layout.boxes.count; i++)
        rows = TP_MAX(rows, layout.boxes.items[i].row + 1);
    int height = top + rows * ROW_HEIGHT + MARGIN;
    tp_printf(out,
              "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
              "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
              "font-family=\"ui-monospace, Menlo, Consolas, monospace\" font-size=\"11\" fill=\"#1b1f27\">\n"
              "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
              PICTURE_WIDTH, height, PICTURE_WIDTH, height);
    put_heading(out, flame, &notes);
    picture drawn = {flame, top};
    for (size_t i = 0; i < layout.boxes.count; i++)
        TP_TRY(put_box(out, &drawn, &layout.boxes.items[i]));
    tp_puts(out, "</svg>\n");
    return NULL;
}
