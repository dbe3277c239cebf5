// SPDX-License-Identifier: Apache-2.0
// The options in force, as chips, and the dialog that edits them all.

import { button, el } from "../lib/dom.js";
import { optionChanges, optionProblem, optionValue, site } from "../lib/options.js";
import { readablePattern } from "../lib/patterns.js";
import { openDialog } from "../lib/popups.js";
import { changeUrl } from "../lib/url.js";
import { chip } from "./chip.js";

/** These have controls of their own. */
const SHOWN_ELSEWHERE = ["sample_index", "granularity", "sort", "time", "inputs", "base_inputs"];
const FILTER_NAMES = "focus ignore hide show show_from prune_from tagfocus tagignore tagshow taghide tagroot tagleaf";

function editableOptions() {
  return site.options.filter((option) => !SHOWN_ELSEWHERE.includes(option.name));
}

/** @param {OptionInfo} option */
function isFilter(option) {
  return FILTER_NAMES.split(" ").includes(option.name);
}

export function optionChips() {
  return editableOptions()
    .filter((option) => optionValue(option.name) !== option.standard)
    .map(({ name, is_switch }) => {
      const value = optionValue(name);
      const text = is_switch && value === "true" ? "" : readablePattern(value);
      return chip(name, text, optionChanges({ [name]: "" }), () => openOptions(name));
    });
}

/** The changes to the URL that remove every filter, those of the command line too. */
export function withoutFilters() {
  const none = Object.fromEntries(site.options.filter(isFilter).map((option) => [option.name, ""]));
  return { ...optionChanges({ ...none, time: "" }), p: "", q: "", sel: "" };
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
