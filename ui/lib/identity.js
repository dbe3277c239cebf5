// SPDX-License-Identifier: Apache-2.0
// Identities: the fields that tell one box or row from all others, in the form that analysis/identity.c reads.

import { baseName } from "./format.js";
import { formatTerms, parseTerms, splitBraces } from "./terms.js";

const POSITIONS = ["line", "column", "address"];
const IDENTITY_START = /(?:^|\|)(?=\{(?:function|file|line|column|address|binary|instance|symbol)=)/;

/**
 * @param {FrameFields} frame
 * @param {Field[]} fields those that tell the view's frames apart
 * @returns {Identity}
 */
export function identityOf(frame, fields) {
  /** @type {Identity} */
  const identity = {};
  for (const field of fields) identity[field] = String(frame[field] || (POSITIONS.includes(field) ? 0 : ""));
  if (!identity[fields[0]]) identity.binary = frame.binary || "";
  if (frame.instance) identity.instance = frame.instance;
  return identity;
}

/** @param {Identity} identity */
export function formatIdentity(identity) {
  return `{${formatTerms(Object.entries(identity).map(([key, value]) => ({ key, value, isNegated: false })))}}`;
}

/**
 * The parts of a pattern on frames. One that is not well formed is all regexp.
 * @param {string} pattern
 * @returns {Pattern}
 */
export function parsePattern(pattern) {
  const start = IDENTITY_START.exec(pattern);
  const lists = (start && splitBraces(pattern.slice(start.index + start[0].length))) || [];
  const identities = lists
    .map((list) => parseTerms(list) || [])
    .map((terms) => Object.fromEntries(terms.map(({ key, value }) => [key, value])));
  const isWellFormed = identities.length > 0 && identities.every((identity) => Object.keys(identity).length > 0);
  return start && isWellFormed
    ? { regexp: pattern.slice(0, start.index), identities }
    : { regexp: pattern, identities: [] };
}

/** @param {Pattern} pattern */
export function formatPattern({ regexp, identities }) {
  return [regexp, ...new Set(identities.map(formatIdentity))].filter(Boolean).join("|");
}

/**
 * "parse", "parse:12" or "[libc.so.6]".
 * @param {Identity} identity
 */
export function identityName(identity) {
  const { instance, file, binary, symbol, line, column, address } = identity;
  const path = baseName(binary || "unknown");
  const stem = instance || identity.function || file || symbol || (path.startsWith("[") ? path : `[${path}]`);
  const position = [line, column].map((number) => (Number(number) ? `:${number}` : "")).join("");
  return stem + position + (Number(address) ? ` ${address}` : "");
}

/**
 * Whether two identities, perhaps from views of different detail, agree in every field that both have.
 * @param {Identity} one
 * @param {Identity} other
 */
export function overlap(one, other) {
  const shared = /** @type {Field[]} */ (Object.keys(one)).filter((field) => field in other);
  return shared.length > 0 && shared.every((field) => one[field] === other[field]);
}

/** The frames that the server lists for a search or a comparison. */
export class FrameSet {
  /** @param {FrameList} list */
  constructor({ fields, frames }) {
    this.fields = fields;
    this.identities = frames.map((frame) => identityOf(frame, fields));
    /** @type {Map<string, Set<string>>} the frames' values, by the fields that were asked about */
    this.indexes = new Map();
  }

  /** @param {Identity} identity is in the set if a frame overlaps it */
  has(identity) {
    const shared = this.fields.filter((field) => field in identity);
    const key = (/** @type {Identity} */ each) => JSON.stringify([each.binary, ...shared.map((field) => each[field])]);
    const index = this.indexes.get(shared.join()) || new Set(this.identities.map(key));
    this.indexes.set(shared.join(), index);
    return shared.length > 0 && index.has(key(identity));
  }
}
