// SPDX-License-Identifier: Apache-2.0
// Why some addresses have no names, and what would give them names.

import { el } from "../lib/dom.js";

/** @implements {View<string>} */
export class ExplainView {
  constructor() {
    this.text = el("pre", "explanation");
    const card = el("section", "card", el("header", "", el("h2", "", "Where the names come from")), this.text);
    this.element = el("div", { class: "scroller cards", tabindex: "0" }, card);
  }

  /** @param {string} text */
  show(text) {
    this.text.textContent = text;
  }

  refresh() {
    return null;
  }
}
