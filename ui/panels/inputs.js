// SPDX-License-Identifier: Apache-2.0
// Names the inputs on each side, and chooses others among those that were loaded.

import { button, dropdown, el } from "../lib/dom.js";
import { optionChanges, optionValue, site } from "../lib/options.js";
import { changeUrl } from "../lib/url.js";

/**
 * @param {number[]} indexes
 * @returns {string} "0,2-4"
 */
export function formatInputs(indexes) {
  const chosen = new Set(indexes);
  const starts = [...chosen].filter((index) => !chosen.has(index - 1)).sort((a, b) => a - b);
  const ranges = starts.map((from) => {
    let to = from;
    while (chosen.has(to + 1)) to++;
    return to > from ? `${from}-${to}` : `${from}`;
  });
  return ranges.join(",");
}

/** The inputs' names, less the folders that they all share. */
export function inputNames() {
  const names = site.sources.map((input) => input.name);
  let shared = names[0].slice(0, names[0].lastIndexOf("/") + 1);
  for (const name of names) {
    while (!name.startsWith(shared)) shared = shared.replace(/[^/]*\/$/, "");
  }
  return names.map((name) => name.slice(shared.length));
}

/**
 * A list that names the inputs of one side.
 * @param {string} label
 * @param {[string, string][]} firstChoices
 * @param {(value: string) => void} onChange
 */
function sideList(label, firstChoices, onChange) {
  const each = inputNames().map((text, index) => /** @type {[string, string]} */ ([String(index), text]));
  const list = dropdown(label, [...firstChoices, ...each], onChange);
  const several = list.appendChild(el("option", { hidden: "hidden", value: "several" }));
  function show(/** @type {number[]} */ indexes, isRest = false) {
    several.textContent = isRest ? "the rest of the time" : `${indexes.length} inputs`;
    list.value = isRest || indexes.length > 1 ? "several" : String(indexes.length ? indexes[0] : "none");
  }
  return { element: el("label", "choice", el("span", "muted", label), list), show };
}

export class InputChooser {
  constructor() {
    /** @type {Header | null} */
    this.header = null;
    this.hasLoadedBase = site.sources.some((input) => input.is_base);
    /** @type {[string, string][]} */
    const asLoaded = this.hasLoadedBase ? [["", "as loaded"]] : [];
    this.base = sideList("Base", [["none", "none"], ...asLoaded], (value) => this.chooseBase(value));
    this.inputs = sideList("Input", [["", "all but the base"]], (value) => this.chooseInputs(value));
    this.swapper = button("Swap", () => this.swap(), { class: "quiet", title: "Exchange the base and the input" });
    this.element = el("div", "choice", this.base.element, this.swapper, this.inputs.element);
    this.element.hidden = site.sources.length < 2;
  }

  /** @param {string} value */
  chooseBase(value) {
    const isChosen = value !== "" && value === optionValue("inputs");
    if (isChosen && !this.swapper.hidden) this.swap();
    else if (value === "none") changeUrl(optionChanges({ base_inputs: this.hasLoadedBase ? value : "" }));
    else changeUrl(optionChanges(isChosen || !value ? { base_inputs: value, inputs: "" } : { base_inputs: value }));
  }

  /** @param {string} value */
  chooseInputs(value) {
    if (value !== "" && value === optionValue("base_inputs")) this.swap();
    else changeUrl(optionChanges({ inputs: value }));
  }

  swap() {
    if (!this.header) return;
    const { inputs, base_inputs } = this.header;
    changeUrl(optionChanges({ inputs: formatInputs(base_inputs), base_inputs: formatInputs(inputs) }));
  }

  /** @param {Header | null} header */
  show(header) {
    this.header = header;
    this.swapper.hidden = !header || header.base_inputs.length === 0;
    if (!header) return;
    this.inputs.show(header.inputs);
    this.base.show(header.base_inputs, optionValue("base_inputs") === "rest");
  }
}
