// SPDX-License-Identifier: Apache-2.0
// Draws the tracks that are in sight. In each cell, running stands on the floor, and the two kinds of waiting on it.

export const TRACK_HEIGHT = 20;
const BAR_HEIGHT = TRACK_HEIGHT - 3;
const EMPTY = "a".charCodeAt(0);
const FULL = "z".charCodeAt(0) - EMPTY;
/** Activities from the floor up: running, runnable, blocked. */
const LAYERS = [0, 2, 1];

/** @typedef {{ levels: string[], covers: Stretch }} Cells a letter for each, by activity */

/** @param {string[]} names of the style sheet's variables */
export function themeColours(names) {
  const style = getComputedStyle(document.documentElement);
  return names.map((name) => style.getPropertyValue(`--${name}`).trim());
}

/**
 * Sizes and clears a canvas, and gives a pen that counts in the screen's own pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function blankPen(canvas, width, height) {
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.clearRect(0, 0, size.width, size.height);
  return pen;
}

/**
 * Neighbouring cells that look alike are one rectangle.
 * @param {CanvasRenderingContext2D} pen
 * @param {Cells} cells
 * @param {Stretch} shown fills the canvas
 * @param {number} top of the track on the canvas
 * @param {string[]} colours by activity
 */
export function paintTrack(pen, { levels, covers }, shown, top, colours) {
  const count = Math.max(...levels.map((letters) => letters.length));
  const step = (covers.end - covers.start) / count;
  const scale = pen.canvas.width / (shown.end - shown.start);
  const leftOf = (/** @type {number} */ cell) => Math.round((covers.start + cell * step - shown.start) * scale);
  const first = Math.max(Math.floor((shown.start - covers.start) / step), 0);
  const end = Math.min(Math.ceil((shown.end - covers.start) / step), count);
  const floor = Math.round((top + TRACK_HEIGHT - 1) * devicePixelRatio);
  const heightOf = (/** @type {number} */ level) => Math.ceil((level / FULL) * BAR_HEIGHT * devicePixelRatio);
  const below = new Uint8Array(count);
  for (const activity of LAYERS) {
    const letters = levels[activity];
    pen.fillStyle = colours[activity];
    for (let cell = first, next = first; letters && cell < end; cell = next) {
      const base = below[cell];
      while (next < end && letters[next] === letters[cell] && below[next] === base) next++;
      const level = Math.min(base + letters.charCodeAt(cell) - EMPTY, FULL);
      if (level === base) continue;
      below.fill(level, cell, next);
      const left = Math.max(leftOf(cell), 0);
      const width = Math.max(Math.min(leftOf(next), pen.canvas.width) - left, 1);
      pen.fillRect(left, floor - heightOf(level), width, heightOf(level) - heightOf(base));
    }
  }
}
