// SPDX-License-Identifier: Apache-2.0
// The part of a flame graph's width that fills the window, and its form in the URL.

const NARROWEST_SPAN = 1e-9;

/**
 * @param {string} text "0.25-0.5"; anything else is the whole width
 * @returns {Span}
 */
export function parseSpan(text) {
  const [from, to] = text.split("-").map(Number);
  return from >= 0 && from < to && to <= 1 ? { from, to } : { from: 0, to: 1 };
}

/** @param {Span} span */
export function formatSpan({ from, to }) {
  const digits = Math.ceil(-Math.log10(to - from)) + 4;
  return to - from >= 1 ? "" : [from, to].map((x) => x.toFixed(digits).replace(/\.?0+$/, "")).join("-");
}

/**
 * The nearest span that lies within the graph.
 * @param {number} from
 * @param {number} width
 * @returns {Span}
 */
export function spanAt(from, width) {
  const size = Math.min(Math.max(width, NARROWEST_SPAN), 1);
  const start = Math.min(Math.max(from, 0), 1 - size);
  return { from: start, to: Math.min(start + size, 1) };
}

/**
 * @param {Span} span
 * @param {number} factor above 1 zooms in
 * @param {number} fixed the place in the window, from 0 to 1, that stays where it is
 */
export function zoomSpan({ from, to }, factor, fixed) {
  const width = Math.max((to - from) / factor, NARROWEST_SPAN);
  return spanAt(from + (to - from - width) * fixed, width);
}
