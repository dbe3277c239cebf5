// SPDX-License-Identifier: Apache-2.0
// Why some addresses have no names, and what would give them names.

import { button, el } from "../lib/dom.js";
import { ask } from "../lib/server.js";

/** Has the server load the inputs again, with the binaries that are there now. */
export function lookAgainButton() {
  const problem = el("output", "problem");
  const title = "Read the profile again, and search for its binaries anew";
  const control = button("Look again", lookAgain, { title });
  async function lookAgain() {
    control.disabled = true;
    const reply = await ask("reload", { method: "POST" });
    control.disabled = false;
    if ("error" in reply) problem.textContent = reply.error;
    else location.reload();
  }
  return el("span", "choice look-again", control, problem);
}

/** @implements {View<string>} */
export class ExplainView {
  constructor() {
    this.text = el("pre", "explanation");
    const heading = el("header", "", el("h2", "", "Where the names come from"), lookAgainButton());
    const card = el("section", "card", heading, this.text);
    this.element = el("div", { class: "scroller cards", tabindex: "0" }, card);
  }

  /** @param {string} text */
  show(text) {
    this.text.textContent = text;
  }
}
