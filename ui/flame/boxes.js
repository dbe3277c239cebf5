// SPDX-License-Identifier: Apache-2.0
// The boxes of a flame graph, by row, and the ways to get from one to another.

import { formatCount } from "../lib/format.js";
import { identityOf } from "../lib/identity.js";
import { isWithinNoise } from "../lib/selection.js";

const NUMBERS_PER_BOX = 8;
const NUMBERS_PER_GROUP = 7;

/**
 * Gives each frame but the root its identity, and its verdict on noise.
 * @param {FlameFrame[]} frames
 * @param {Header} header
 */
export function identifyFrames(frames, header) {
  for (const frame of frames.slice(1)) {
    if (frame.identity) return;
    frame.identity = identityOf(frame, header.fields);
    frame.isNoise = isWithinNoise(header, frame.identity);
  }
}

/**
 * How much of the box lies within a part of the graph's width.
 * @param {Box} box
 * @param {Span} span
 */
export function widthWithin(box, { from, to }) {
  const width = Math.min(box.left + box.width, to) - Math.max(box.left, from);
  return width > Math.min(box.width, to - from) / 1000 ? width : 0; // the URL's span is rounded
}

export class Boxes {
  /**
   * @param {FlameResult} result
   * @param {Header} header
   * @param {boolean} [isInverted]
   */
  constructor(result, header, isInverted = false) {
    this.root = result.frames[0];
    this.pivoted = result.pivoted;
    this.isInverted = isInverted;
    this.whole = result.after + result.before;
    identifyFrames(result.frames, header);
    const all = [...this.readBoxes(result), ...this.readGroups(result.groups, header)];
    all.sort((a, b) => a.row - b.row || a.left - b.left);
    this.firstRow = all.length ? all[0].row : 0;
    /** @type {Box[][]} from the top, each from the left */
    this.rows = [];
    for (const box of all) {
      const index = box.row - this.firstRow;
      (this.rows[index] = this.rows[index] || []).push(box);
    }
  }

  /**
   * @param {number} row
   * @returns {Box["role"]}
   */
  roleOf(row) {
    if (row === 0 || row > 0 !== this.isInverted) return "callee";
    return row === 1 && !this.pivoted ? "leaf" : "caller";
  }

  /**
   * @param {FlameResult} result
   * @returns {Box[]}
   */
  readBoxes({ boxes, frames }) {
    const read = [];
    for (let at = 0; at < boxes.length; at += NUMBERS_PER_BOX) {
      const [frame, flags, row, left, after, before, ...self] = boxes.slice(at, at + NUMBERS_PER_BOX);
      read.push({
        frame: frames[frame],
        inlined: (flags & 1) !== 0,
        matches: (flags & 2) !== 0,
        role: this.roleOf(row),
        row,
        left: left / this.whole,
        width: (after + before) / this.whole,
        after,
        before,
        self: { after: self[0], before: self[1] },
        widestMember: 0,
      });
    }
    return read;
  }

  /**
   * @param {number[]} groups
   * @param {Header} header
   * @returns {Box[]}
   */
  readGroups(groups, header) {
    const read = [];
    for (let at = 0; at < groups.length; at += NUMBERS_PER_GROUP) {
      const [count, matches, row, left, after, before, widest] = groups.slice(at, at + NUMBERS_PER_GROUP);
      const role = this.roleOf(row);
      const noun = row === 0 || role === "leaf" ? "function" : role;
      const captions = [formatCount(count, `narrow ${noun}`), formatCount(count, noun), String(count)];
      read.push({
        frame: { captions, family: 0, unnamed: true, isNoise: header.standing_out !== undefined },
        inlined: false,
        matches: matches !== 0,
        role,
        row,
        left: left / this.whole,
        width: (after + before) / this.whole,
        after,
        before,
        self: { after: 0, before: 0 },
        widestMember: widest / this.whole,
      });
    }
    return read;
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
   * The box of a row that has the most of a span, or null.
   * @param {number} row
   * @param {Span} span
   */
  widestIn(row, span) {
    const inSight = this.inRow(row).filter((box) => widthWithin(box, span) > 0);
    return inSight.sort((a, b) => widthWithin(b, span) - widthWithin(a, span))[0] || null;
  }

  /**
   * The box on screen that an arrow key leads to, or null. Up and down prefer a function to a group.
   * @param {Box} box
   * @param {string} key
   * @param {Span} span
   */
  neighbour(box, key, span) {
    if (key === "ArrowLeft" || key === "ArrowRight") {
      const row = this.inRow(box.row).filter((each) => each === box || widthWithin(each, span) > 0);
      return row[row.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)] || null;
    }
    const own = { from: Math.max(box.left, span.from), to: Math.min(box.left + box.width, span.to) };
    const row = box.row + (key === "ArrowUp" ? -1 : 1);
    const widest = this.widestIn(row, own);
    const isFunction = (/** @type {Box} */ each) => !each.widestMember && widthWithin(each, own) > 0;
    return (widest && widest.widestMember && this.inRow(row).find(isFunction)) || widest;
  }
}
