// SPDX-License-Identifier: Apache-2.0
// The menu of saved configurations.

import { button, el } from "../lib/dom.js";
import { optionChanges, optionValue, site } from "../lib/options.js";
import { menuButton, openDialog } from "../lib/popups.js";
import { ask } from "../lib/server.js";
import { currentParameters, urlWith } from "../lib/url.js";

/**
 * @param {SavedConfig} config
 * @returns {Action}
 */
function applyAction({ name, values }) {
  const saved = site.options.filter((option) => option.saved);
  const valueOf = (/** @type {OptionInfo} */ option) =>
    option.parameter in values ? String(values[option.parameter]) : option.standard;
  return {
    label: name,
    href: () => urlWith(optionChanges(Object.fromEntries(saved.map((option) => [option.name, valueOf(option)])))),
    checked: saved.every((option) => valueOf(option) === optionValue(option.name)),
  };
}

/**
 * A dialog that sends one request about a configuration, and stays open to show a refusal.
 * @param {{ verb: string, route: string, method: string }} request
 * @param {HTMLInputElement | HTMLSelectElement} nameField
 */
function openConfigDialog({ verb, route, method }, nameField) {
  const problem = el("output", "problem");
  const footer = el(
    "footer",
    "",
    button("Cancel", () => dialog.close()),
    el("button", "primary", verb)
  );
  const form = el("form", "", el("label", "field", el("span", "", "Name"), nameField, problem), footer);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const parameters = currentParameters();
    parameters.set("config", nameField.value);
    const reply = await ask(`${route}?${parameters}`, { method });
    if ("error" in reply) problem.textContent = reply.error;
    else dialog.close();
  });
  const dialog = openDialog(`${verb} a configuration`, form);
  nameField.focus();
}

function openSaveDialog() {
  const name = el("input", { name: "config", type: "text", required: "required", autocomplete: "off" });
  openConfigDialog({ verb: "Save", route: "saveconfig", method: "POST" }, name);
}

/** @param {SavedConfig[]} configs */
function openDeleteDialog(configs) {
  const name = el("select", { name: "config" }, ...configs.map((config) => new Option(config.name, config.name)));
  openConfigDialog({ verb: "Delete", route: "deleteconfig", method: "DELETE" }, name);
}

export function configMenu() {
  return menuButton("Config", async () => {
    /** @type {Reply<SavedConfig[]>} */
    const reply = await ask("api/configs");
    const configs = "error" in reply ? [] : reply.result;
    return [
      ...("error" in reply ? [reply.error] : []),
      ...[{ name: "Default", values: {} }, ...configs].map(applyAction),
      null,
      { label: "Save as…", run: openSaveDialog },
      { label: "Delete…", run: configs.length ? () => openDeleteDialog(configs) : undefined },
    ];
  });
}
