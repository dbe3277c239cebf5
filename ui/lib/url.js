// SPDX-License-Identifier: Apache-2.0
// The page's state, all of which is in its URL: the path names the view, and the parameters say the rest.

import { el } from "./dom.js";

/** Changing any other parameter moves the boxes of a flame graph, and so ends its zoom. */
const KEEPS_ZOOM = ["z", "q", "sel", "open", "panel", "by", "rev"];

/** @type {((isReturn: boolean) => void)[]} */
const urlListeners = [];
let stateMark = "?";

/** For a file, whose URL may only change after the "#". */
export function keepStateInFragment() {
  stateMark = "#";
}

export function currentView() {
  return location.pathname.slice(location.pathname.lastIndexOf("/") + 1);
}

export function currentParameters() {
  return new URLSearchParams((stateMark === "?" ? location.search : location.hash).slice(1));
}

/** @param {string} name */
export function parameter(name) {
  return currentParameters().get(name) || "";
}

/**
 * The URL, relative to the page, with some parameters changed.
 * @param {Changes} changes
 * @param {string} [view]
 */
export function urlWith(changes, view = currentView()) {
  const parameters = currentParameters();
  if (Object.keys(changes).some((name) => !KEEPS_ZOOM.includes(name))) parameters.delete("z");
  for (const [name, values] of Object.entries(changes)) {
    parameters.delete(name);
    for (const value of [values].flat().filter(Boolean)) parameters.append(name, value);
  }
  const query = parameters.toString();
  if (stateMark === "#") return `#${query}`;
  return query ? `${view}?${query}` : view;
}

/**
 * @param {string} url
 * @param {{ replace?: boolean }} how `replace` leaves no step for Back
 */
export function goTo(url, { replace = false } = {}) {
  const isSame = new URL(url, location.href).href === location.href;
  if (replace || isSame) history.replaceState(null, "", url);
  else history.pushState(null, "", url);
  for (const listener of urlListeners) listener(false);
}

/**
 * @param {Changes} changes
 * @param {{ replace?: boolean }} [how]
 */
export function changeUrl(changes, how) {
  goTo(urlWith(changes), how);
}

/** @param {(isReturn: boolean) => void} listener is told whether Back or Forward made the change */
export function onUrlChange(listener) {
  urlListeners.push(listener);
  window.addEventListener("popstate", () => listener(true));
}

/**
 * A link that loads no new page, yet can be opened in a new tab. Its target is worked out when it is used.
 * @param {string} label
 * @param {() => string} target
 * @param {Record<string, string>} [attributes]
 */
export function stateLink(label, target, attributes = {}) {
  const link = el("a", { href: target(), ...attributes }, label);
  for (const type of ["pointerenter", "focus"]) link.addEventListener(type, () => (link.href = target()));
  link.addEventListener("click", (event) => {
    link.href = target();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(target());
  });
  return link;
}
