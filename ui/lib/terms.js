// SPDX-License-Identifier: Apache-2.0
// The words and terms of exact filters, as analysis/terms.c reads them: `tid=7`, `comm!="a,b"`.

const QUOTED = String.raw`"(?:[^"\\]|\\[^])*"`;

/** @param {string} word is put in quotes if it needs them */
export function quoteWord(word) {
  if (/^[\w./:+@-]+$/.test(word)) return word;
  const inHex = (/** @type {string} */ mark) => `\\x${mark.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return `"${word.replace(/["\\]/g, "\\$&").replace(/[^ -\uffff]/g, inHex)}"`;
}

/** @param {string} word */
function unquoteWord(word) {
  if (!word.startsWith('"')) return word;
  const plain = (/** @type {string} */ mark) => (mark[1] ? String.fromCharCode(parseInt(mark.slice(1), 16)) : mark);
  return word.slice(1, -1).replace(/\\(x[0-9a-fA-F]{2}|[^])/g, (_, mark) => plain(mark));
}

/** @param {string} text words separated by commas */
export function parseWords(text) {
  return (text.match(new RegExp(`${QUOTED}|[^,]+`, "g")) || []).map(unquoteWord);
}

/**
 * @param {string} text terms separated by commas
 * @returns {Term[] | null} null if the text is anything else
 */
export function parseTerms(text) {
  const term = new RegExp(`(${QUOTED}|[^!=,"]*)(!?)=(${QUOTED}|[^,"][^,]*|)(?:,|$)`, "gy");
  const found = [...text.matchAll(term)];
  if (found.map(([whole]) => whole).join("") !== text) return null;
  return found.map(([, key, not, value]) => ({ key: unquoteWord(key), value: unquoteWord(value), isNegated: !!not }));
}

/** @param {Term[]} terms */
export function formatTerms(terms) {
  return terms.map((term) => `${quoteWord(term.key)}${term.isNegated ? "!" : ""}=${quoteWord(term.value)}`).join();
}

/**
 * The texts between braces, if the whole is such lists joined by "|"; otherwise null.
 * @param {string} text
 */
export function splitBraces(text) {
  const found = [...text.matchAll(new RegExp(`\\{((?:${QUOTED}|[^}"])*)\\}(?:\\||$)`, "gy"))];
  return found.map(([whole]) => whole).join("") === text ? found.map(([, inner]) => inner) : null;
}
