// SPDX-License-Identifier: Apache-2.0
// The options in force, as chips, and the dialog that edits them all.

import { button, el } from "../lib/dom.js";
import { formatPattern, identityName, parsePattern } from "../lib/identity.js";
import { optionChanges, optionProblem, optionValue, site } from "../lib/options.js";
import { readableRegexp } from "../lib/patterns.js";
import { openDialog } from "../lib/popups.js";
import { formatTerms, parseTerms } from "../lib/terms.js";
import { changeUrl, currentView } from "../lib/url.js";
import { chip } from "./chip.js";

/** These have controls of their own. */
const SHOWN_ELSEWHERE = ["sample_index", "granularity", "sort", "time", "inputs", "base_inputs", "own_code"];
const FRAME_FILTERS = ["focus", "ignore", "hide", "show", "show_from", "prune_from"];
const FILTERS = [...FRAME_FILTERS, ..."labels tid tagfocus tagignore tagshow taghide tagroot tagleaf".split(" ")];

/** @type {Record<string, string[]>} the views that an option acts on, unless it acts on all */
const VIEWS_OF_OPTION = {
  nodecount: ["top", "graph"],
  nodefraction: ["top", "graph"],
  trim: ["top", "graph"],
  edgefraction: ["graph"],
  call_tree: ["graph"],
  drop_negative: ["top", "graph", "peek", "source", "disasm"],
  intel_syntax: ["source", "disasm"],
  compact_labels: [],
};

function editableOptions() {
  return site.options.filter((option) => !SHOWN_ELSEWHERE.includes(option.name));
}

/** @param {OptionInfo} option */
function isFilter(option) {
  return FILTERS.includes(option.name);
}

/**
 * The parts of an option's value that can be removed one by one, each with the value that is then left.
 * @param {OptionInfo} option
 * @returns {{ label: string, text: string, rest: string }[]}
 */
function partsOf({ name, is_switch }) {
  const value = optionValue(name);
  const terms = name === "labels" && parseTerms(value);
  if (terms) {
    return terms.map((term) => ({
      label: term.key,
      text: `${term.isNegated ? "is not" : "is"} ${term.value}`,
      rest: formatTerms(terms.filter((other) => other !== term)),
    }));
  }
  if (is_switch) return [{ label: name, text: value === "true" ? "" : value, rest: "" }];
  if (!FRAME_FILTERS.includes(name)) return [{ label: name, text: value, rest: "" }];
  const { regexp, identities } = parsePattern(value);
  const parts = identities.map((identity) => ({
    label: name,
    text: identityName(identity),
    rest: formatPattern({ regexp, identities: identities.filter((other) => other !== identity) }),
  }));
  const rest = formatPattern({ regexp: "", identities });
  return regexp ? [{ label: name, text: readableRegexp(regexp), rest }, ...parts] : parts;
}

export function optionChips() {
  const changed = editableOptions().filter((option) => optionValue(option.name) !== option.standard);
  return changed.flatMap((option) => {
    const { name } = option;
    const isIdle = name in VIEWS_OF_OPTION && !VIEWS_OF_OPTION[name].includes(currentView());
    const more = { edit: () => openOptions(name), title: `${name}=${optionValue(name)}` };
    return partsOf(option).map(({ label, text, rest }) =>
      chip(label, isIdle ? `${text} (no effect here)`.trim() : text, optionChanges({ [name]: rest }), more)
    );
  });
}

export function hasFilters() {
  return optionValue("time") !== "" || site.options.some((option) => isFilter(option) && optionValue(option.name));
}

/** The values of the options without a range of time, and so without a base that is the rest of it. */
export function withoutRange() {
  return { time: "", ...(optionValue("base_inputs") === "rest" && { base_inputs: "" }) };
}

/** The changes to the URL that remove every filter, those of the command line too. */
export function withoutFilters() {
  const none = Object.fromEntries(site.options.filter(isFilter).map((option) => [option.name, ""]));
  return { ...optionChanges({ ...none, ...withoutRange() }), p: "", q: "", sel: "" };
}

/** @param {OptionInfo} option */
function optionField(option) {
  const { name, is_switch } = option;
  const input = el("input", { name, type: is_switch ? "checkbox" : "text", spellcheck: "false", autocomplete: "off" });
  input.placeholder = option.standard;
  input.checked = optionValue(name) === "true";
  input.value = optionValue(name) === option.standard ? "" : optionValue(name);
  const problem = el("output", "problem");
  const value = () => (is_switch ? String(input.checked) : input.value);

  async function validate() {
    const text = value();
    const reason = is_switch ? "" : await optionProblem(name, text);
    if (text === value()) {
      problem.textContent = reason;
      input.setAttribute("aria-invalid", String(reason !== ""));
    }
    return !reason;
  }
  input.addEventListener("input", validate);
  validate();
  const attributes = { class: is_switch ? "switch" : "field", title: option.help };
  const element = el("label", attributes, el("span", "", name), input, !is_switch && problem);
  return { option, input, element, value, validate };
}

/** @param {string} [first] the option whose field gets the focus */
export function openOptions(first = "focus") {
  const fields = editableOptions().map(optionField);
  const group = (/** @type {string} */ title, /** @type {(option: OptionInfo) => boolean} */ belongs) =>
    el("fieldset", "", el("legend", "", title), ...fields.filter((f) => belongs(f.option)).map((f) => f.element));
  const form = el(
    "form",
    "options",
    group("Filters", isFilter),
    group("Display", (option) => !isFilter(option) && !option.is_switch),
    group("Switches", (option) => option.is_switch),
    el(
      "footer",
      "",
      button("Cancel", () => dialog.close()),
      el("button", "primary", "Apply")
    )
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const verdicts = await Promise.all(fields.map((field) => field.validate()));
    if (verdicts.includes(false)) {
      fields[verdicts.indexOf(false)].input.focus();
      return;
    }
    dialog.close();
    changeUrl(optionChanges(Object.fromEntries(fields.map((field) => [field.option.name, field.value()]))));
  });
  const dialog = openDialog("Filters and options", form);
  (fields.find((field) => field.option.name === first) || fields[0]).input.focus();
}
