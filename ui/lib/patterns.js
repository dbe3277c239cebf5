// SPDX-License-Identifier: Apache-2.0
// Turns names into patterns and back, and matches patterns within the page.

/** @param {string} text */
export function quotePattern(text) {
  return text.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&");
}

/** @param {string} text */
export function exactPattern(text) {
  return `^${quotePattern(text)}$`;
}

/**
 * For display: a pattern that only lists exact names reads as those names.
 * @param {string} pattern
 */
export function readablePattern(pattern) {
  const exact = /\^((?:[^\\.+*?()|[\]{}^$]|\\\W|\\x[0-7][0-9a-f])*)\$/g;
  if (/[^|,]/.test(pattern.replace(exact, ""))) return pattern;
  const unquote = (/** @type {string} */ mark) =>
    mark[1] === "x" ? String.fromCharCode(parseInt(mark.slice(2), 16)) : mark[1];
  return pattern.replace(exact, (_, name) => name.replace(/\\(x..|.)/g, unquote));
}

/**
 * As on the command line, a pasted name matches itself even if it is not a valid pattern.
 * @param {string} pattern
 * @returns {{ matches: (text: string) => boolean, problem: string }}
 */
export function compilePattern(pattern) {
  if (!pattern) return { matches: () => false, problem: "" };
  try {
    const expression = pattern.startsWith("(?i)") ? new RegExp(pattern.slice(4), "i") : new RegExp(pattern);
    return { matches: (text) => text === pattern || expression.test(text), problem: "" };
  } catch (error) {
    return { matches: (text) => text === pattern, problem: /** @type {Error} */ (error).message };
  }
}
