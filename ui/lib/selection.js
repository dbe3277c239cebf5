// SPDX-License-Identifier: Apache-2.0
// The selection: identities that stay selected from view to view.

import { formatIdentity, identityName, overlap, parsePattern } from "./identity.js";
import { changeUrl, currentParameters } from "./url.js";

/** @returns {Identity[]} a plain name in the URL is that of a function */
export function selected() {
  const texts = currentParameters().getAll("sel").filter(Boolean);
  return texts.flatMap((text) => {
    const { regexp, identities } = parsePattern(text);
    return regexp ? [{ function: text }] : identities;
  });
}

export function selectionText() {
  return selected().map(identityName).join(", ");
}

/**
 * The change to the URL that selects these.
 * @param {Identity[]} identities
 * @returns {Changes}
 */
export function selecting(identities) {
  const isPlain = (/** @type {Identity} */ each) => Object.keys(each).length === 1 && /^[^{]/.test(each.function || "");
  return { sel: identities.map((each) => (isPlain(each) && each.function) || formatIdentity(each)) };
}

/**
 * @param {Header} header
 * @param {Identity} identity
 */
export function isWithinNoise(header, identity) {
  return header.standing_out !== undefined && !header.standing_out.has(identity);
}

/**
 * A click selects one, or none if that was the selection; with a modifier key it adds or removes one.
 * @param {Identity} identity
 * @param {{ ctrlKey: boolean, metaKey: boolean, shiftKey: boolean }} event
 */
export function selectByClick(identity, event) {
  const all = selected();
  const rest = all.filter((each) => !overlap(each, identity));
  const others = event.ctrlKey || event.metaKey || event.shiftKey ? rest : [];
  const removes = rest.length < all.length && others.length === rest.length;
  changeUrl(selecting(removes ? others : [...others, identity]), { replace: true });
}
