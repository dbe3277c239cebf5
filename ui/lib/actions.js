// SPDX-License-Identifier: Apache-2.0
// What can be done with a function: see it in another view, or filter by it.

import { formatPattern, identityName, parsePattern } from "./identity.js";
import { optionChanges, optionValue } from "./options.js";
import { openMenu } from "./popups.js";
import { selecting } from "./selection.js";
import { urlWith } from "./url.js";

/** Those that `add` keep the option's earlier pattern as an alternative. */
const REFINEMENTS = [
  { option: "focus", label: "Focus", key: "f", hint: "Keep only the samples that pass through it" },
  { option: "ignore", label: "Ignore", key: "x", adds: true, hint: "Drop the samples that pass through it" },
  { option: "hide", label: "Hide", key: "h", adds: true, hint: "Keep the samples, but leave out its frames" },
  { option: "show", label: "Show", adds: true, hint: "Leave out all other frames" },
  { option: "show_from", label: "Show from", hint: "Leave out its callers" },
  { option: "prune_from", label: "Prune from", hint: "Leave out its callees" },
];

/**
 * @param {Pattern} earlier
 * @param {Pattern} added
 * @returns {Pattern}
 */
function eitherOf(earlier, added) {
  const regexps = [earlier.regexp, added.regexp].filter(Boolean);
  const regexp = optionValue("literal") === "true" ? regexps.pop() || "" : regexps.join("|");
  return { regexp, identities: [...earlier.identities, ...added.identities] };
}

/**
 * @param {Pattern} pattern if it is empty, the actions are disabled
 * @returns {Action[]}
 */
export function refineActions(pattern) {
  return REFINEMENTS.map(({ option, adds, ...action }) => {
    function href() {
      const value = formatPattern(adds ? eitherOf(parsePattern(optionValue(option)), pattern) : pattern);
      const vanishes = option === "ignore" || option === "hide";
      return urlWith({ ...optionChanges({ [option]: value }), q: "", ...(vanishes && { sel: "", p: "" }) });
    }
    return { ...action, href: formatPattern(pattern) ? href : undefined };
  });
}

/**
 * @param {Identity[]} identities
 * @returns {Action[]}
 */
export function viewActions(identities) {
  const selection = selecting(identities);
  const p = formatPattern({ regexp: "", identities });
  return [
    { label: "Source", key: "s", href: () => urlWith(selection, "source") },
    { label: "Instructions", key: "d", href: () => urlWith(selection, "disasm") },
    { label: "Callers and callees", key: "c", href: () => urlWith({ ...selection, p }, "flamegraph") },
    { label: "Peek", key: "p", href: () => urlWith(selection, "peek") },
  ];
}

/**
 * The entries of a menu, or what keys do.
 * @param {Identity[]} identities
 * @returns {(Action | null)[]}
 */
export function frameActions(identities) {
  return [...viewActions(identities), null, ...refineActions({ regexp: "", identities })];
}

/**
 * @param {Identity} identity
 * @param {MouseEvent} event
 */
export function openFrameMenu(identity, event) {
  event.preventDefault();
  openMenu([identityName(identity), ...frameActions([identity])], { x: event.clientX, y: event.clientY });
}
