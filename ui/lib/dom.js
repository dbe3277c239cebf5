// SPDX-License-Identifier: Apache-2.0
// Builds elements. Strings always become text, so nothing from a profile is ever parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} [attributes] a string is the class
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value) element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children replace the element's; those that are false or missing are skipped
 */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) {
    if (child) element.append(child);
  }
}

/**
 * @param {Child} label
 * @param {(event: MouseEvent) => void} onClick
 * @param {Record<string, string>} [attributes]
 */
export function button(label, onClick, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", onClick);
  return element;
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} choices
 * @param {(value: string) => void} onChange
 */
export function dropdown(label, choices, onChange) {
  const element = el("select", { "aria-label": label, title: label });
  for (const [value, text] of choices) element.add(new Option(text, value));
  let hasPointer = false;
  element.addEventListener("pointerdown", () => (hasPointer = true));
  element.addEventListener("blur", () => (hasPointer = false));
  element.addEventListener("change", () => {
    if (hasPointer) element.blur(); // or it would take the keys that are meant for the view
    onChange(element.value);
  });
  return element;
}

/**
 * An element that the style sheet sizes or tints by `--share`, and colours by the sign.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {number} share from -1 to 1
 */
export function withShare(element, share) {
  element.style.setProperty("--share", String(Math.min(Math.abs(share) || 0, 1)));
  element.classList.toggle("negative", share < 0);
  return element;
}

const ICON_PATHS = {
  download: "M8 2v8M4.5 6.5 8 10l3.5-3.5M2.5 13.5h11",
  theme: "M13.5 9.5a5.75 5.75 0 0 1-7-7 5.75 5.75 0 1 0 7 7Z",
  help: "M5.5 5.75a2.5 2.5 0 1 1 3.75 2.15C8.5 8.35 8 8.9 8 10M8 13v.01",
  close: "M4.5 4.5l7 7M11.5 4.5l-7 7",
};

/** @param {keyof typeof ICON_PATHS} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const picture = document.createElementNS(namespace, "svg");
  picture.setAttribute("viewBox", "0 0 16 16");
  picture.setAttribute("class", "icon");
  picture.setAttribute("aria-hidden", "true");
  picture.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICON_PATHS[name]);
  return picture;
}

/**
 * @param {keyof typeof ICON_PATHS} name
 * @param {string} label
 * @param {(event: MouseEvent) => void} onClick
 */
export function iconButton(name, label, onClick) {
  return button(icon(name), onClick, { class: "quiet square", title: label, "aria-label": label });
}

/** The JSON that the page came with. */
export function pageData() {
  const holder = document.getElementById("data");
  return JSON.parse((holder && holder.textContent) || "null");
}
