// SPDX-License-Identifier: Apache-2.0
// What can be done with a function: see it in another view, or filter by it.

import { optionChanges, optionValue } from "./options.js";
import { exactPattern, quotePattern } from "./patterns.js";
import { openMenu } from "./popups.js";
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
 * The filter pattern for selected names. Filters see a binary's or a file's whole path.
 * @param {string[]} names
 */
export function filterPattern(names) {
  if (optionValue("literal") === "true") return names.length ? names[0] : "";
  const isFile = optionValue("granularity") === "files";
  const patterns = names.map((name) => {
    const binary = /^\[([^\]]*)\]/.exec(name);
    if (binary) return quotePattern(binary[1]);
    return isFile ? `${quotePattern(name)}$` : exactPattern(name);
  });
  return patterns.join("|");
}

/**
 * @param {string} pattern without one, the actions are disabled
 * @returns {(Action & { option: string })[]}
 */
export function refineActions(pattern) {
  return REFINEMENTS.map(({ adds, ...action }) => {
    function href() {
      const earlier = adds && optionValue("literal") !== "true" && optionValue(action.option);
      const value = earlier ? `${earlier}|${pattern}` : pattern;
      const vanishes = action.option === "ignore" || action.option === "hide";
      return urlWith({ ...optionChanges({ [action.option]: value }), q: "", ...(vanishes && { sel: "", p: "" }) });
    }
    return { ...action, href: pattern ? href : undefined };
  });
}

/**
 * @param {string[]} names
 * @returns {Action[]}
 */
export function viewActions(names) {
  const pivot = names.map((name) => `^${quotePattern(name)}(:\\d|$| 0x)`).join("|");
  const plain = ["", "functions", "filefunctions", "files"].includes(optionValue("granularity"));
  const p = plain ? names.map(exactPattern).join("|") : pivot;
  return [
    { label: "Source", key: "s", href: () => urlWith({ sel: names }, "source") },
    { label: "Instructions", key: "d", href: () => urlWith({ sel: names }, "disasm") },
    { label: "Callers and callees", key: "c", href: () => urlWith({ sel: names, p }, "flamegraph") },
    { label: "Peek", key: "p", href: () => urlWith({ sel: names }, "peek") },
  ];
}

/**
 * The menu entries for one name.
 * @param {string} name
 * @returns {(Action | null)[]}
 */
export function nameActions(name) {
  return [...viewActions([name]), null, ...refineActions(filterPattern([name]))];
}

/**
 * @param {string} name
 * @param {MouseEvent} event
 */
export function openNameMenu(name, event) {
  event.preventDefault();
  openMenu([name, ...nameActions(name)], { x: event.clientX, y: event.clientY });
}
