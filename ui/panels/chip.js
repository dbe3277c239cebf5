// SPDX-License-Identifier: Apache-2.0
// A chip shows one thing that narrows a view, and removes it.

import { button, el, iconButton } from "../lib/dom.js";
import { changeUrl } from "../lib/url.js";

/**
 * @param {string} label
 * @param {string} value
 * @param {Changes} removal
 * @param {{ edit?: () => void, title?: string }} more `edit` makes the text a button
 */
export function chip(label, value, removal, { edit, title = value } = {}) {
  const text = el("span", { class: "chip-text", title }, el("span", "muted", label), value && ` ${value}`);
  const remover = iconButton("close", `Remove ${label.toLowerCase()}`, () => changeUrl(removal));
  return el("span", "chip", edit ? button(text, edit, { class: "bare" }) : text, remover);
}
