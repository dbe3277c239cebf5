// SPDX-License-Identifier: Apache-2.0
// The boxes of a flame graph, by row, and the ways to get from one to another.

import { selectionName } from "../lib/selection.js";

const NUMBERS_PER_BOX = 8;

/** @param {FlameFrame} frame */
export function frameName(frame) {
  return frame.function === undefined ? frame.captions[0] : selectionName(frame);
}

export class Boxes {
  /** @param {FlameResult} result */
  constructor(result) {
    this.root = result.frames[0];
    this.pivoted = result.pivoted;
    const whole = (this.whole = result.after + result.before);
    /** @type {Box[]} */
    const all = [];
    for (let at = 0; at < result.boxes.length; at += NUMBERS_PER_BOX) {
      const [frame, inlined, row, left, after, before, ...self] = result.boxes.slice(at, at + NUMBERS_PER_BOX);
      all.push({
        frame: result.frames[frame],
        inlined: inlined === 1,
        row,
        left: left / whole,
        width: (after + before) / whole,
        after,
        before,
        self: { after: self[0], before: self[1] },
      });
    }
    all.sort((a, b) => a.row - b.row || a.left - b.left);
    this.firstRow = all.length ? all[0].row : 0;
    /** @type {Box[][]} from the top, each from the left */
    this.rows = [];
    for (const box of all) {
      const index = box.row - this.firstRow;
      (this.rows[index] = this.rows[index] || []).push(box);
    }
  }

  /** @param {number} row */
  inRow(row) {
    return this.rows[row - this.firstRow] || [];
  }

  /**
   * @param {number} row
   * @param {number} x as a share of the width
   */
  at(row, x) {
    return this.inRow(row).find((box) => box.left <= x && x < box.left + box.width) || null;
  }

  /**
   * The box that an arrow key leads to, or null.
   * @param {Box} box
   * @param {string} key
   */
  neighbour(box, key) {
    if (key === "ArrowLeft" || key === "ArrowRight") {
      const row = this.inRow(box.row);
      return row[row.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)] || null;
    }
    const centre = (/** @type {Box} */ each) => each.left + each.width / 2;
    const covers = (/** @type {Box} */ a, /** @type {Box} */ b) => Math.abs(centre(a) - centre(b)) <= a.width / 2;
    const row = this.inRow(box.row + (key === "ArrowUp" ? -1 : 1));
    return row.find((other) => (other.width > box.width ? covers(other, box) : covers(box, other))) || null;
  }
}
