// SPDX-License-Identifier: Apache-2.0
// Keys that work anywhere in the page, and the dialog that lists them.

import { el } from "./dom.js";
import { openDialog, perform } from "./popups.js";

/** @param {() => (Action | null)[]} actions those that apply at the moment of a key press */
export function listenForKeys(actions) {
  // A control that the mouse has pressed would keep the focus, and with it the next Enter.
  const dropFocus = (/** @type {MouseEvent} */ { detail, target }) => {
    const control = target instanceof Element && !target.closest("dialog") && target.closest("a, button");
    if (detail > 0 && control instanceof HTMLElement) control.blur();
  };
  document.addEventListener("click", dropFocus, true);
  document.addEventListener("keydown", (event) => {
    const owners = event.key === "Enter" ? "input, select, dialog, a, button" : "input, select, dialog";
    const isTaken = event.target instanceof Element && event.target.closest(owners);
    if (isTaken || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = actions().find((each) => each && each.key === event.key);
    if (!action) return;
    event.preventDefault();
    perform(action);
  });
}

/** @type {[string, string][]} */
export const FLAME_HELP = [
  ["Click, Enter", "All callers and callees of the function; or open a group of narrow ones"],
  ["Double-click, Shift-click, z", "Zoom to the box"],
  ["Ctrl-wheel, pinch, + and −", "Zoom in and out; drag to pan"],
  ["Right-click, m", "More actions"],
  ["Arrows", "Move among the boxes on screen"],
  ["i", "Invert"],
  ["o", "Open or merge a template's instantiations"],
  ["Esc", "Leave the zoom, then the callers and callees"],
];

/** @param {Record<string, [string, string][]>} sections */
export function openHelp(sections) {
  const parts = Object.entries(sections).flatMap(([title, rows]) => [
    el("h3", "", title),
    el("dl", "", ...rows.flatMap(([keys, meaning]) => [el("dt", "", keys), el("dd", "", meaning)])),
  ]);
  openDialog("Keys and mouse", el("div", "help", ...parts));
}
