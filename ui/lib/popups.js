// SPDX-License-Identifier: Apache-2.0
// Menus and dialogs. Each gives the focus back to where it was.

import { button, el, iconButton } from "./dom.js";
import { goTo, stateLink } from "./url.js";

/**
 * A link or a button that does the action; it is disabled if the action has nothing to do.
 * @param {Action} action
 * @param {Record<string, string>} [attributes]
 */
export function actionControl(action, attributes = {}) {
  const all = { title: action.hint || "", "data-key": action.key || "", ...attributes };
  if (action.href) return stateLink(action.label, action.href, all);
  return button(action.label, action.run || (() => {}), { ...all, disabled: action.run ? "" : "disabled" });
}

/** @param {Action} action */
export function perform(action) {
  if (action.href) goTo(action.href());
  else if (action.run) action.run();
}

/**
 * Places a fixed element at a point, or as near as the window allows.
 * @param {HTMLElement} element
 * @param {number} x
 * @param {number} y
 */
export function placeWithin(element, x, y) {
  element.style.left = element.style.top = "0";
  const { offsetWidth, offsetHeight } = element;
  element.style.left = `${Math.max(4, Math.min(x, innerWidth - offsetWidth - 4))}px`;
  element.style.top = `${Math.max(4, Math.min(y, innerHeight - offsetHeight - 4))}px`;
}

/**
 * @param {(Action | string | null)[]} entries a string is a heading, null a rule
 * @param {{ x: number, y: number }} point
 */
export function openMenu(entries, point) {
  const items = entries.map((entry) => {
    if (entry === null) return el("hr");
    if (typeof entry === "string") return el("div", "menu-heading", entry);
    return actionControl(entry, { role: "menuitem", "aria-current": entry.checked ? "true" : "" });
  });
  const menu = el("dialog", "menu", el("div", { role: "menu" }, ...items));
  const enabled = items.filter((item) => item.matches("a, button:enabled"));
  menu.addEventListener("click", () => menu.close(), true);
  menu.addEventListener("contextmenu", (event) => {
    if (event.target !== menu) return;
    event.preventDefault();
    menu.close();
  });
  menu.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: enabled.length - 1 }[event.key];
    const at = enabled.findIndex((item) => item === document.activeElement);
    const chosen = enabled.find((item) => item.dataset.key === event.key);
    if (step && enabled.length) enabled[(at + step) % enabled.length].focus();
    else if (chosen && !event.ctrlKey && !event.metaKey) chosen.click();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
  showUntilClosed(menu);
  placeWithin(menu, point.x, point.y);
}

/**
 * @param {string} label
 * @param {() => (Action | string | null)[] | Promise<(Action | string | null)[]>} entries
 */
export function menuButton(label, entries) {
  const opener = button(label, open, { class: "quiet opens-menu", "aria-haspopup": "menu" });
  async function open() {
    const { left, bottom } = opener.getBoundingClientRect();
    openMenu(await entries(), { x: left, y: bottom + 4 });
  }
  return opener;
}

/**
 * @param {string} title
 * @param {HTMLElement} content
 * @returns {HTMLDialogElement}
 */
export function openDialog(title, content) {
  const dialog = el("dialog", { class: "dialog", "aria-label": title });
  const closer = iconButton("close", "Close", () => dialog.close());
  dialog.append(el("div", "", el("header", "", el("h2", "", title), closer), content));
  dialog.addEventListener("pointerdown", (event) => event.target === dialog && dialog.close());
  showUntilClosed(dialog);
  return dialog;
}

/** @param {HTMLDialogElement} dialog */
function showUntilClosed(dialog) {
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
