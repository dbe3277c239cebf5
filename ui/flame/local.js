// SPDX-License-Identifier: Apache-2.0
// Lays out a flame graph from the stacks in a file, as analysis/flame/layout.c does for the server.

import { compilePattern } from "../lib/patterns.js";
import { frameName } from "./boxes.js";

const RESOLUTION = 800;
const MAX_ROWS = 2000;

/** @typedef {Balance & { frames: Uint32Array }} Stack references from the root, between two zeros */
/** @typedef {{ stack: Stack, at: number }} Place */
/** @typedef {Balance & { frame: number, inlined: number, places: Place[] }} Part */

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

/**
 * A flag for each frame whose name, or with `filesToo` whose file, matches.
 * @param {FlameFrame[]} frames
 * @param {(text: string) => boolean} matches
 * @param {boolean} filesToo
 */
function flagFrames(frames, matches, filesToo) {
  const own = frames.map((frame, index) => index > 0 && matches(frame.captions[0]));
  return frames.map((frame, index) => own[index] || own[frame.merged || 0] || (filesToo && matches(frame.file || "")));
}

/**
 * Splits places by the frame that is a step further, widest first.
 * @param {Place[]} places
 * @param {number} step
 * @param {number[]} shown for each frame, the one that stands for it
 */
function splitPlaces(places, step, shown) {
  /** @type {Map<number, Part>} */
  const parts = new Map();
  for (const { stack, at } of places) {
    const reference = stack.frames[at + step];
    const frame = shown[reference >> 1];
    const part = parts.get(frame) || { frame, inlined: 1, after: 0, before: 0, places: [] };
    parts.set(frame, part);
    part.inlined &= reference;
    part.after += stack.after;
    part.before += stack.before;
    part.places.push({ stack, at: at + step });
  }
  return [...parts.values()].sort((a, b) => b.after + b.before - (a.after + a.before) || a.frame - b.frame);
}

/**
 * Adds the boxes that grow from row 0 in one direction.
 * @param {FlameResult} result
 * @param {Place[]} starts
 * @param {{ step: number, sign: number, hasRow0: boolean, shown: number[], span: Span }} way step 1 is to the leaves
 */
function growBoxes(result, starts, { step, sign, hasRow0, shown, span }) {
  const whole = result.after + result.before;
  const pending = [{ places: starts, level: 0, left: 0, box: -1 }];
  for (let run = pending.pop(); run; run = pending.pop()) {
    let { left } = run;
    for (const part of splitPlaces(run.places, run.level ? step : 0, shown)) {
      const width = part.after + part.before;
      if (run.level && part.frame === 0) {
        if (step > 0 && run.box >= 0)
          [result.boxes[run.box + 6], result.boxes[run.box + 7]] = [part.after, part.before];
        continue;
      }
      const isInSight = left < span.to * whole && left + width > span.from * whole;
      const isVisible = width * RESOLUTION >= whole * (isInSight ? span.to - span.from : 1);
      if (isVisible && run.level > MAX_ROWS) {
        result.too_deep = true;
      } else if (isVisible) {
        const box = run.level || hasRow0 ? result.boxes.length : -1;
        if (box >= 0)
          result.boxes.push(part.frame, part.inlined, sign * run.level, left, part.after, part.before, 0, 0);
        pending.push({ places: part.places, level: run.level + 1, left, box });
      }
      left += width;
    }
  }
}

/**
 * @param {FlameResult} result
 * @param {Stack[]} stacks
 * @param {string} search
 */
function markMatches(result, stacks, search) {
  const { matches, problem } = compilePattern(search);
  const found = flagFrames(result.frames, matches, false);
  if (problem && !found.includes(true)) {
    result.search_error = problem;
    return;
  }
  const functions = new Set(result.frames.map((frame, index) => (found[index] ? frame.merged || index : 0)));
  const costs = stacks.filter((stack) => stack.frames.some((reference) => found[reference >> 1]));
  result.frames = result.frames.map((frame, index) => (found[index] ? { ...frame, match: true } : frame));
  result.matches = { ...sumOf(costs), count: functions.size - 1 };
}

/**
 * @param {FlameFrame[]} frames
 * @param {Stack[]} stacks
 * @param {{ pivot: string, search: string, opened: string[], isInverted: boolean, span: Span }} wish
 * @returns {FlameResult}
 */
export function layOutStacks(frames, stacks, { pivot, search, opened, isInverted, span }) {
  const shown = frames.map((frame, index) =>
    frame.merged && !opened.includes(frameName(frame)) ? frame.merged : index
  );
  const pivots = flagFrames(frames, compilePattern(pivot).matches, true);
  pivots[0] = false;
  const pivoted = pivots.includes(true);
  const starts = stacks
    .map((stack) => {
      if (pivoted) return { stack, at: stack.frames.findIndex((reference) => pivots[reference >> 1]) };
      return { stack, at: isInverted ? stack.frames.length - 1 : 0 };
    })
    .filter((place) => place.at >= 0);

  /** @type {FlameResult} */
  const result = { frames, boxes: [], pivoted, too_deep: false, ...sumOf(starts.map((place) => place.stack)) };
  const sign = isInverted ? -1 : 1;
  if (pivoted || !isInverted) growBoxes(result, starts, { step: 1, sign, hasRow0: true, shown, span });
  if (pivoted || isInverted) growBoxes(result, starts, { step: -1, sign: -sign, hasRow0: !pivoted, shown, span });
  if (search) markMatches(result, stacks, search);
  return result;
}
