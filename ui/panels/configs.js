// SPDX-License-Identifier: Apache-2.0
// The menu of saved configurations.

import { button, el } from "../lib/dom.js";
import { optionChanges, optionValue, site } from "../lib/options.js";
import { menuButton, openDialog } from "../lib/popups.js";
import { ask } from "../lib/server.js";
import { currentParameters, urlWith } from "../lib/url.js";

/**
 * All profiles share the configurations, so one whose sample type this profile lacks leaves the type as it is.
 * @param {SavedConfig} config
 * @param {string} type the sample type that is shown
 * @returns {Action}
 */
function applyAction({ name, values }, type) {
  const hasType = site.sample_types.includes(String(values.si));
  const saved = site.options.filter((option) => option.saved && (hasType || option.name !== "sample_index"));
  const valueOf = (/** @type {OptionInfo} */ option) =>
    option.parameter in values ? String(values[option.parameter]) : option.standard;
  const inForce = (/** @type {OptionInfo} */ option) =>
    option.name === "sample_index" ? type : optionValue(option.name);
  return {
    label: name,
    href: () => urlWith(optionChanges(Object.fromEntries(saved.map((option) => [option.name, valueOf(option)])))),
    checked: saved.every((option) => valueOf(option) === inForce(option)),
  };
}

/**
 * A dialog that sends one request about a configuration, and stays open to show a refusal.
 * @param {string} verb
 * @param {HTMLInputElement | HTMLSelectElement} nameField
 * @param {(submitter: HTMLButtonElement) => Promise<Reply<null>>} send
 */
function openConfigDialog(verb, nameField, send) {
  const problem = el("output", "problem");
  const submitter = el("button", "primary", verb);
  const cancel = button("Cancel", () => dialog.close());
  const field = el("label", "field", el("span", "", "Name"), nameField, problem);
  const form = el("form", "", field, el("footer", "", cancel, submitter));
  form.addEventListener("input", () => {
    submitter.textContent = verb;
    problem.textContent = "";
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const reply = await send(submitter);
    if ("error" in reply) problem.textContent = reply.error;
    else dialog.close();
  });
  const dialog = openDialog(`${verb} a configuration`, form);
  nameField.focus();
}

/** @returns {Promise<Reply<SavedConfig[]>>} */
function askForConfigs() {
  return ask("api/configs");
}

/** @param {string} type */
function openSaveDialog(type) {
  const field = el("input", { name: "config", type: "text", autocomplete: "off" });
  openConfigDialog("Save", field, async (submitter) => {
    const name = field.value.trim();
    if (!name) return { error: "Give it a name." };
    const configs = await askForConfigs();
    const isTaken = "result" in configs && configs.result.some((config) => config.name === name);
    if (isTaken && submitter.textContent !== "Replace") {
      submitter.textContent = "Replace";
      return { error: "A configuration has this name. Replace it?" };
    }
    const parameters = currentParameters();
    parameters.set("config", name);
    if (type) parameters.set("si", type);
    return ask(`saveconfig?${parameters}`, { method: "POST" });
  });
}

/** @param {SavedConfig[]} configs */
function openDeleteDialog(configs) {
  const field = el("select", { name: "config" }, ...configs.map((config) => new Option(config.name, config.name)));
  const remove = () => ask(`deleteconfig?${new URLSearchParams({ config: field.value })}`, { method: "DELETE" });
  openConfigDialog("Delete", field, remove);
}

/** @param {() => Header | null} shown */
export function configMenu(shown) {
  return menuButton("Config", async () => {
    const header = shown();
    const type = header ? site.sample_types[header.column] : "";
    const reply = await askForConfigs();
    const configs = "error" in reply ? [] : reply.result;
    return [
      ...("error" in reply ? [reply.error] : []),
      ...[{ name: "Default", values: {} }, ...configs].map((config) => applyAction(config, type)),
      null,
      { label: "Save as…", run: () => openSaveDialog(type) },
      { label: "Delete…", run: configs.length ? () => openDeleteDialog(configs) : undefined },
    ];
  });
}
