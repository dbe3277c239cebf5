// SPDX-License-Identifier: Apache-2.0
// Draws the tracks that are in sight. In each cell, running stands on the floor, and the two kinds of waiting on it.

import { ACTIVITIES } from "./time.js";

export const TRACK_HEIGHT = 20;
const BAR_HEIGHT = TRACK_HEIGHT - 3;
const EMPTY = "a".charCodeAt(0);
const FULL = "z".charCodeAt(0) - EMPTY;
const FAINT_ALPHA = 90;
/** Activities from the floor up: running, runnable, blocked. */
const LAYERS = [0, 2, 1];

/**
 * @typedef {object} Lane
 * @property {string[]} levels as in a Track
 * @property {Stretch} covers
 * @property {number} top on the canvas
 * @property {boolean} isFaint
 */

/** @param {string[]} names of the style sheet's variables */
export function themeColours(names) {
  const style = getComputedStyle(document.documentElement);
  return names.map((name) => style.getPropertyValue(`--${name}`).trim());
}

/**
 * A colour as a pixel of ImageData holds it.
 * @param {string} colour "#rrggbb"
 * @param {number} alpha
 */
function pixelOf(colour, alpha) {
  const channels = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.from([...channels, alpha]).buffer)[0];
}

/**
 * @param {ImageData} image
 * @param {Lane} lane
 * @param {Stretch} shown
 * @param {string[]} colours by activity
 */
function paintLane({ data, width, height }, { levels, covers, top, isFaint }, shown, colours) {
  const pixels = new Uint32Array(data.buffer);
  const paints = colours.map((colour) => pixelOf(colour, isFaint ? FAINT_ALPHA : 255));
  const count = Math.max(...levels.map((letters) => letters.length));
  const cellsInNano = count / (covers.end - covers.start);
  const first = (shown.start - covers.start) * cellsInNano;
  const step = ((shown.end - shown.start) * cellsInNano) / width;
  const floor = Math.round((top + TRACK_HEIGHT - 1) * devicePixelRatio);
  const rowsInLevel = (BAR_HEIGHT * devicePixelRatio) / FULL;
  for (let x = 0; x < width; x++) {
    const from = Math.floor(first + x * step);
    const to = Math.min(Math.max(Math.floor(first + (x + 1) * step), from + 1), count);
    let level = 0;
    let y = floor;
    for (let layer = 0; from >= 0 && from < to && layer < LAYERS.length; layer++) {
      const letters = levels[LAYERS[layer]];
      for (let cell = from; letters && cell < to; cell++) level += (letters.charCodeAt(cell) - EMPTY) / (to - from);
      const ceiling = floor - Math.ceil(Math.min(level, FULL) * rowsInLevel - 0.001);
      for (; y > ceiling; y--) {
        if (y > 0 && y <= height) pixels[(y - 1) * width + x] = paints[LAYERS[layer]];
      }
    }
  }
}

/** Sets pixels itself, since the many thousand rectangles would take a canvas several frames. */
export class TrackPainter {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    /** @type {unknown[]} what the canvas holds */
    this.drawn = [];
    canvas.addEventListener("contextrestored", () => (this.drawn = []));
  }

  /**
   * @param {Lane[]} lanes
   * @param {Stretch} shown fills the width
   * @param {{ width: number, height: number }} size
   */
  paint(lanes, shown, { width, height }) {
    const colours = themeColours(ACTIVITIES);
    const parts = lanes.flatMap(({ levels, top, isFaint }) => [levels, top, isFaint]);
    const state = [shown.start, shown.end, width, height, devicePixelRatio, ...colours, ...parts];
    if (state.length === this.drawn.length && state.every((part, at) => part === this.drawn[at])) return;
    this.drawn = state;
    const { canvas } = this;
    const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    if (!size.width || !size.height) return;
    const image = new ImageData(size.width, size.height);
    for (const lane of lanes) paintLane(image, lane, shown, colours);
    canvas.getContext("2d")?.putImageData(image, 0, 0);
  }
}
