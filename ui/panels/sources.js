// SPDX-License-Identifier: Apache-2.0
// Chooses among the profiles that were loaded: which to show, and which is the base.

import { dropdown, el } from "../lib/dom.js";
import { optionChanges, optionValue, site } from "../lib/options.js";
import { changeUrl } from "../lib/url.js";

/**
 * @param {string} text "0,2-4"
 * @returns {number[]}
 */
export function parseSources(text) {
  const ranges = text
    .split(",")
    .filter(Boolean)
    .map((item) => item.split("-").map(Number));
  return [...site.sources.keys()].filter((index) => ranges.some(([from, to = from]) => from <= index && index <= to));
}

/** @param {number[]} indexes */
export function formatSources(indexes) {
  const chosen = new Set(indexes);
  const starts = [...chosen].filter((index) => !chosen.has(index - 1)).sort((a, b) => a - b);
  const ranges = starts.map((from) => {
    let to = from;
    while (chosen.has(to + 1)) to++;
    return to > from ? `${from}-${to}` : `${from}`;
  });
  return ranges.join(",");
}

/** The sources' names, less the folders that they all share. */
export function sourceNames() {
  const names = site.sources.map((source) => source.name);
  let shared = names[0].slice(0, names[0].lastIndexOf("/") + 1);
  for (const name of names) {
    while (!name.startsWith(shared)) shared = shared.replace(/[^/]*\/$/, "");
  }
  return names.map((name) => name.slice(shared.length));
}

/**
 * A list whose value is an option. A value that is not one of its choices is a choice of several sources.
 * @param {string} label
 * @param {string} name
 * @param {[string, string][]} firstChoices
 */
function sourceList(label, name, firstChoices) {
  const each = sourceNames().map((text, index) => /** @type {[string, string]} */ ([String(index), text]));
  const list = dropdown(label, [...firstChoices, ...each], (value) => changeUrl(optionChanges({ [name]: value })));
  const several = list.appendChild(el("option", { hidden: "hidden", value: "several" }));
  function refresh() {
    several.textContent = `${parseSources(optionValue(name)).length} sources`;
    list.value = optionValue(name);
    if (list.selectedIndex < 0) several.selected = true;
  }
  return { element: el("label", "choice", el("span", "muted", label), list), refresh };
}

export function sourceLists() {
  if (site.sources.length < 2) return [];
  const hasBase = site.sources.some((source) => source.is_base);
  /** @type {[string, string][]} */
  const noBase = hasBase
    ? [
        ["", "as loaded"],
        ["none", "none"],
      ]
    : [["", "none"]];
  return [sourceList("Source", "inputs", [["", "all but the base"]]), sourceList("Base", "base_inputs", noBase)];
}
