// SPDX-License-Identifier: Apache-2.0
// Lays out a flame graph from the stacks in a file, as analysis/flame/layout.c does for the server.

import { selectFrames } from "./local_search.js";

const RESOLUTION = 800;
const MAX_ROWS = 2000;
const LEAST_GROUP = 0.25;

/** @typedef {Balance & { frames: Uint32Array }} Stack references from the root, between two zeros */
/** @typedef {{ stack: Stack, at: number }} Place */
/** @typedef {Balance & { frame: number, inlined: number, matches: number, places: Place[] }} Part */

/**
 * A direction in which boxes grow from row 0.
 * @typedef {object} Way
 * @property {number} step 1 is to the leaves
 * @property {number} sign of its rows
 * @property {boolean} hasRow0
 * @property {number[]} shown for each frame, the one that stands for it
 * @property {boolean[]} found for each frame, whether the search selects it
 * @property {Span} span
 */

/**
 * @param {number[]} numbers
 * @returns {Stack[]}
 */
export function decodeStacks(numbers) {
  const stacks = [];
  let previous = new Uint32Array(1);
  for (let at = 0; at < numbers.length; at += 4 + numbers[at + 3]) {
    const [after, before, shared, more] = numbers.slice(at, at + 4);
    const frames = new Uint32Array(shared + more + 2);
    frames.set(previous.subarray(0, shared + 1));
    frames.set(numbers.slice(at + 4, at + 4 + more), shared + 1);
    stacks.push({ after, before, frames });
    previous = frames;
  }
  return stacks;
}

/**
 * @param {Balance[]} costs
 * @returns {Balance}
 */
function sumOf(costs) {
  const sum = { after: 0, before: 0 };
  for (const cost of costs) {
    sum.after += cost.after;
    sum.before += cost.before;
  }
  return sum;
}

/** @param {Balance} cost */
function widthOf({ after, before }) {
  return after + before;
}

/**
 * Splits places by the frame that is a step further, widest first, but with a template's instantiations together.
 * @param {FlameFrame[]} frames
 * @param {Place[]} places
 * @param {Way} way
 */
function splitPlaces(frames, places, { step, shown, found }) {
  /** @type {Map<number, Part>} */
  const parts = new Map();
  for (const { stack, at } of places) {
    const reference = stack.frames[at + step];
    const frame = shown[reference >> 1];
    const part = parts.get(frame) || { frame, inlined: 1, matches: 0, after: 0, before: 0, places: [] };
    parts.set(frame, part);
    part.inlined &= reference;
    part.matches |= found[reference >> 1] ? 1 : 0;
    part.after += stack.after;
    part.before += stack.before;
    part.places.push({ stack, at: at + step });
  }
  const merged = (/** @type {Part} */ part) => frames[part.frame].merged || part.frame;
  const widths = new Map();
  for (const part of parts.values()) widths.set(merged(part), (widths.get(merged(part)) || 0) + widthOf(part));
  const byTemplate = (/** @type {Part} */ a, /** @type {Part} */ b) =>
    widths.get(merged(b)) - widths.get(merged(a)) || merged(a) - merged(b);
  return [...parts.values()].sort((a, b) => byTemplate(a, b) || widthOf(b) - widthOf(a) || a.frame - b.frame);
}

/**
 * @param {FlameResult} result
 * @param {Span} span
 * @param {number} left
 * @param {number} width
 * @returns {number} how many times as wide as the narrowest box it is
 */
function visibility(result, { from, to }, left, width) {
  const whole = widthOf(result);
  const isInSight = left < to * whole && left + width > from * whole;
  return (width * RESOLUTION) / (whole * (isInSight ? to - from : 1));
}

/**
 * Adds one box for neighbours that are too narrow to see.
 * @param {FlameResult} result
 * @param {Part[]} members
 * @param {Way} way
 * @param {{ level: number, right: number }} where
 */
function addGroup(result, members, { step, sign, hasRow0, found, span }, { level, right }) {
  if (!members.length || level > MAX_ROWS || (level === 0 && !hasRow0)) return;
  const leadsToMatch = (/** @type {Place} */ { stack, at }) =>
    (step > 0 ? stack.frames.subarray(at) : stack.frames.subarray(0, at + 1)).some((each) => found[each >> 1]);
  const matches = found.length > 0 && members.some((part) => part.places.some(leadsToMatch));
  const cost = sumOf(members);
  const left = right - widthOf(cost);
  const widest = members.reduce((most, part) => Math.max(most, widthOf(part)), 0);
  if (matches || visibility(result, span, left, widthOf(cost)) >= LEAST_GROUP)
    result.groups.push(members.length, Number(matches), sign * level, left, cost.after, cost.before, widest);
}

/**
 * Adds the boxes that grow from row 0 in one direction.
 * @param {FlameResult} result
 * @param {Place[]} starts
 * @param {Way} way
 */
function growBoxes(result, starts, way) {
  const { boxes } = result;
  const pending = [{ places: starts, level: 0, left: 0, box: -1 }];
  for (let run = pending.pop(); run; run = pending.pop()) {
    const { level } = run;
    let { left } = run;
    /** @type {Part[]} */
    const narrow = [];
    for (const part of splitPlaces(result.frames, run.places, level ? way : { ...way, step: 0 })) {
      if (level && part.frame === 0) {
        if (way.step > 0 && run.box >= 0) [boxes[run.box + 6], boxes[run.box + 7]] = [part.after, part.before];
        continue;
      }
      if (visibility(result, way.span, left, widthOf(part)) < 1) {
        narrow.push(part);
      } else if (level > MAX_ROWS) {
        result.too_deep = true;
      } else {
        addGroup(result, narrow.splice(0), way, { level, right: left });
        const box = level || way.hasRow0 ? boxes.length : -1;
        const flags = part.inlined | (part.matches << 1);
        if (box >= 0) boxes.push(part.frame, flags, way.sign * level, left, part.after, part.before, 0, 0);
        pending.push({ places: part.places, level: level + 1, left, box });
      }
      left += widthOf(part);
    }
    addGroup(result, narrow, way, { level, right: left });
  }
}

/**
 * @param {FlameFrame[]} frames
 * @param {Place[]} starts
 * @param {boolean[]} found
 */
function countMatches(frames, starts, found) {
  const seen = new Set();
  const stacks = starts.map((place) => place.stack).filter((stack) => stack.frames.some((each) => found[each >> 1]));
  for (const stack of stacks) {
    for (const each of stack.frames) if (found[each >> 1]) seen.add(frames[each >> 1].merged || each >> 1);
  }
  return { ...sumOf(stacks), count: seen.size };
}

/**
 * A flag for each frame, or none if the pivot is bad. As on the server, an anchored one may also name a box.
 * @param {FlameFile} file
 * @param {string} pivot
 */
function findPivots(file, pivot) {
  const flags = selectFrames(file, pivot);
  if (typeof flags === "string") return [];
  if (!pivot.startsWith("^") || flags.includes(true)) return flags;
  const frames = file.frames.map((frame, index) => ({ ...frame, searched: [index, frame.merged || index] }));
  const byName = selectFrames({ ...file, frames, texts: frames.map((frame) => frame.captions[0]) }, pivot);
  return typeof byName === "string" ? [] : byName;
}

/**
 * @param {FlameFile} file
 * @param {Stack[]} stacks
 * @param {{ pivot: string, search: string, opened: string[], isInverted: boolean, span: Span }} wish
 * @returns {FlameResult}
 */
export function layOutStacks(file, stacks, { pivot, search, opened, isInverted, span }) {
  const { frames } = file;
  const isOpen = (/** @type {FlameFrame} */ frame) => opened.includes(frame.function || "");
  const shown = frames.map((frame, index) => (isOpen(frame) ? frame.opened : frame.merged) || index);
  const pivots = findPivots(file, pivot);
  const pivoted = pivots.includes(true);
  const starts = stacks
    .map((stack) => {
      if (pivoted) return { stack, at: stack.frames.findIndex((reference) => pivots[reference >> 1]) };
      return { stack, at: isInverted ? stack.frames.length - 1 : 0 };
    })
    .filter((place) => place.at >= 0);

  const cost = sumOf(starts.map((place) => place.stack));
  /** @type {FlameResult} */
  const result = { frames, boxes: [], groups: [], pivoted, too_deep: false, ...cost };
  const flags = search ? selectFrames(file, search) : [];
  if (typeof flags === "string") result.search_error = flags;
  else if (search) result.matches = countMatches(frames, starts, flags);
  const both = { shown, span, found: typeof flags === "string" ? [] : flags };
  const sign = isInverted ? -1 : 1;
  if (pivoted || !isInverted) growBoxes(result, starts, { ...both, step: 1, sign, hasRow0: true });
  if (pivoted || isInverted) growBoxes(result, starts, { ...both, step: -1, sign: -sign, hasRow0: !pivoted });
  return result;
}
