// SPDX-License-Identifier: Apache-2.0
// Sets the waits of a flame chart apart: their stacks are pale and hatched, and a line below each names the wait.

import { ROW_HEIGHT } from "../flame/painter.js";
import { ACTIVITIES, formatDuration } from "./time.js";
import { themeColours } from "./track_painter.js";

const NUMBERS_PER_WAIT = 4;
const HATCH_STEP = 6;
const NARROWEST_HATCHED = 4 * HATCH_STEP;
const LINE_HEIGHT = 4;
const TEXT_INSET = 3;

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} colour
 */
function hatching(pen, colour) {
  const tile = Object.assign(document.createElement("canvas"), { width: HATCH_STEP, height: HATCH_STEP });
  const tilePen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  tilePen.fillStyle = colour;
  for (let x = 0; x < HATCH_STEP; x++) tilePen.fillRect(x, HATCH_STEP - 1 - x, 1, 1);
  tilePen.globalAlpha = 0.55;
  tilePen.fillRect(0, 0, HATCH_STEP, HATCH_STEP);
  return pen.createPattern(tile, "repeat") || colour;
}

/**
 * @param {import("../flame/painter.js").Painter} painter
 * @param {import("../flame/painter.js").Port} port
 * @param {ChartResult} result
 * @param {Span} span
 */
export function paintWaits(painter, port, { waits, start, end }, span) {
  const { pen } = painter;
  const [page, ...colours] = themeColours(["page", ...ACTIVITIES]);
  const toPixels = (/** @type {number} */ time) =>
    Math.round(Math.min(Math.max((time / (end - start) - span.from) / (span.to - span.from), 0), 1) * port.width);
  const hatch = waits.length ? hatching(pen, page) : page;
  for (let at = 0; at < waits.length; at += NUMBERS_PER_WAIT) {
    const [from, to, activity, depth] = waits.slice(at, at + NUMBERS_PER_WAIT);
    const left = toPixels(from);
    const width = toPixels(to) - left;
    const top = (depth + 1) * ROW_HEIGHT;
    if (width === 0) continue;
    pen.fillStyle = width < NARROWEST_HATCHED ? page : hatch;
    pen.globalAlpha = width < NARROWEST_HATCHED ? 0.4 : 0.6;
    pen.fillRect(left, ROW_HEIGHT, width, top - ROW_HEIGHT);
    pen.fillStyle = colours[activity];
    pen.globalAlpha = 1;
    pen.fillRect(left, top, width > 2 ? width - 1 : width, LINE_HEIGHT);
    const texts = [`${ACTIVITIES[activity]} ${formatDuration(to - from)}`, ACTIVITIES[activity]];
    const text = texts.find((each) => painter.widthOf(each) <= width - 2 * TEXT_INSET);
    pen.fillStyle = painter.palette.mutedText;
    if (text) pen.fillText(text, left + TEXT_INSET, top + (ROW_HEIGHT + LINE_HEIGHT) / 2);
  }
}
