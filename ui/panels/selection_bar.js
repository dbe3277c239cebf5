// SPDX-License-Identifier: Apache-2.0
// The bar at the foot of the page: what is selected, and what can be done with it.

import { refineActions, viewActions } from "../lib/actions.js";
import { el, fill } from "../lib/dom.js";
import { actionControl } from "../lib/popups.js";
import { selected, selectionText } from "../lib/selection.js";
import { chip } from "./chip.js";

/**
 * @param {HTMLElement} bar
 * @param {string} hint shown when nothing is selected
 */
export function showSelection(bar, hint) {
  const identities = selected();
  if (!identities.length) {
    fill(bar, [el("span", "muted hint", hint)]);
    return;
  }
  const group = (/** @type {Action[]} */ actions) =>
    el("span", "actions", ...actions.map((action) => actionControl(action, { class: "quiet" })));
  const refinements = refineActions({ regexp: "", identities }).filter((action) => action.key);
  fill(bar, [chip("Selected", selectionText(), { sel: "" }), group(viewActions(identities)), group(refinements)]);
}
