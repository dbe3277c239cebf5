// SPDX-License-Identifier: Apache-2.0
// The marks along an axis of time, and choosing a part of it by dragging.

import { el, fill } from "../lib/dom.js";
import { formatSeconds, roundMarks } from "./time.js";

const PIXELS_PER_MARK = 80;
const LETTER_WIDTH = 7;
const DRAG_THRESHOLD = 4;

/**
 * An element that the style sheet places by `--at`, and sizes by `--size`.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {number} at as a share of the axis
 * @param {number} [size]
 */
export function placed(element, at, size = 0) {
  element.style.setProperty("--at", String(at));
  element.style.setProperty("--size", String(size));
  return element;
}

/**
 * @param {HTMLElement} ruler
 * @param {Stretch} stretch
 */
export function markTimes(ruler, stretch) {
  const width = ruler.clientWidth;
  const { step, marks } = roundMarks(stretch, width / PIXELS_PER_MARK);
  function mark(/** @type {number} */ time) {
    const at = (time - stretch.start) / (stretch.end - stretch.start);
    const text = `${formatSeconds(time, step)}s`;
    return placed(el("span", "", (1 - at) * width >= text.length * LETTER_WIDTH && text), at);
  }
  fill(ruler, marks.map(mark));
}

/**
 * The place of the pointer on an axis, from 0 to 1.
 * @param {Element} axis
 * @param {{ clientX: number }} event
 */
export function shareAt(axis, { clientX }) {
  const { left, width } = axis.getBoundingClientRect();
  return Math.min(Math.max((clientX - left) / width, 0), 1);
}

/**
 * Tells drags from clicks, and shows the part that a drag covers in `band`. Escape abandons a drag.
 * @param {HTMLElement} surface is as wide as the axis
 * @param {HTMLElement} band
 * @param {{ onDrag: (span: Span, press: PointerEvent) => void, onClick?: (press: PointerEvent) => void }} listener
 */
export function listenForDrags(surface, band, { onDrag, onClick }) {
  /** @type {PointerEvent | null} */
  let press = null;
  const spanTo = (/** @type {PointerEvent} */ start, /** @type {PointerEvent} */ event) => {
    const [from, to] = [shareAt(surface, start), shareAt(surface, event)].sort((a, b) => a - b);
    return (to - from) * surface.clientWidth > DRAG_THRESHOLD ? { from, to } : null;
  };
  const end = () => {
    press = null;
    band.hidden = true;
    window.removeEventListener("keydown", onKey, true);
  };
  const onKey = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    end();
  };
  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = event;
    surface.setPointerCapture(event.pointerId);
    window.addEventListener("keydown", onKey, true);
  });
  surface.addEventListener("pointermove", (event) => {
    const span = press && spanTo(press, event);
    band.hidden = !span;
    if (span) placed(band, span.from, span.to - span.from);
  });
  surface.addEventListener("pointercancel", end);
  surface.addEventListener("pointerup", (event) => {
    const start = press;
    const span = start && spanTo(start, event);
    end();
    if (start && span) onDrag(span, start);
    else if (start && onClick) onClick(start);
  });
}
