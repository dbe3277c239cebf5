// SPDX-License-Identifier: Apache-2.0
// Selects the frames of a file as analysis/pattern.c would, and refuses a pattern that it cannot match alike.

import { overlap, parsePattern } from "../lib/identity.js";

/** An escape, a class of characters, the start of a group with a "?", a repeated group, or one character. */
const TOKEN = /\\[^]|\[\^?\]?(?:\\[^]|[^\]\\])*\]|\(\?[^]?|\)[*+{]|[^]/g;
/** What RE2 and JavaScript read differently, or what could take a browser exponential time. */
const NOT_ALIKE = /^\\[^\WdDwWsSbBt]$|^\(\?[^:]?$|^\)[*+{]$|^\[\^?\]|^\[.*(?:\[:|\\[^\WdDwWsSt])/;

/**
 * @param {string} pattern
 * @returns {RegExp | string} a string tells why it is invalid
 */
function compile(pattern) {
  const ignoresCase = pattern.startsWith("(?i)");
  const source = pattern.slice(ignoresCase ? 4 : 0);
  try {
    const expression = new RegExp(source, ignoresCase ? "i" : "");
    const other = (source.match(TOKEN) || []).find((token) => NOT_ALIKE.test(token));
    return other ? `This file cannot match ${other} as trueprof does; trueprof -http can.` : expression;
  } catch (error) {
    return /** @type {Error} */ (error).message;
  }
}

/**
 * A flag for each of the file's texts, or the reason why there are none.
 * @param {FlameFile} file
 * @param {string} pattern
 */
function selectTexts({ texts, frames, literal }, pattern) {
  const names = new Set(frames.map((frame) => frame.function));
  const isName = (/** @type {string} */ text) =>
    names.has(text) && (text === pattern || (!literal && text.endsWith(`::${pattern}`)));
  const isBinary = (/** @type {string} */ text) => `[${text.slice(text.lastIndexOf("/") + 1)}]` === pattern;
  const byName = texts.map((text) => text === pattern || isName(text) || (text !== "" && isBinary(text)));
  const isPlaceholder = /^\[.+\+0x[0-9a-f]+\]$/.test(pattern);
  const expression = literal || isPlaceholder ? "" : compile(pattern);
  if (typeof expression === "string") return expression && !byName.includes(true) ? expression : byName;
  const found = texts.map((text) => expression.test(text));
  return found.includes(true) && !texts.some((text, id) => isName(text) && !found[id]) ? found : byName;
}

/**
 * A flag for each frame that stacks can hold, or the reason why there are none.
 * @param {FlameFile} file its frames have their identities
 * @param {string} pattern
 * @returns {boolean[] | string}
 */
export function selectFrames(file, pattern) {
  const { regexp, identities } = parsePattern(pattern);
  const texts = regexp ? selectTexts(file, regexp) : [];
  if (typeof texts === "string") return texts;
  return file.frames.map(({ searched, identity, instance, function: name }) => {
    if (!searched || !identity) return false;
    const own = { ...identity, instance: instance || name };
    return searched.some((id) => texts[id]) || identities.some((each) => overlap(each, own));
  });
}
