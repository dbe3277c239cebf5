// SPDX-License-Identifier: Apache-2.0
// Shows patterns to people.

import { identityName, parsePattern } from "./identity.js";

/** @param {string} regexp reads as a list of names, if that is all it is */
export function readableRegexp(regexp) {
  const exact = /\^((?:[^\\.+*?()|[\]{}^$]|\\\W)*)\$/g;
  if (/[^|]/.test(regexp.replace(exact, ""))) return regexp;
  return regexp.replace(exact, (_, name) => name.replace(/\\(.)/g, "$1"));
}

/** @param {string} pattern on frames */
export function readablePattern(pattern) {
  const { regexp, identities } = parsePattern(pattern);
  return [readableRegexp(regexp), ...identities.map(identityName)].filter(Boolean).join(", ");
}
