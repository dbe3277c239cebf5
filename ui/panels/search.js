// SPDX-License-Identifier: Apache-2.0
// The search field. Typing highlights; Enter narrows the view.

import { el } from "../lib/dom.js";
import { changeUrl, onUrlChange, parameter } from "../lib/url.js";

const TYPING_PAUSE_MS = 80;

export class SearchField {
  /** @param {(pattern: string) => void} onEnter */
  constructor(onEnter) {
    this.input = el("input", {
      id: "search",
      type: "search",
      placeholder: "Search regexp   /",
      "aria-label": "Search by regular expression",
      "aria-describedby": "search-note",
      autocomplete: "off",
      autocapitalize: "none",
      spellcheck: "false",
    });
    this.note = el("output", { id: "search-note" });
    this.element = el("div", "search", this.input, this.note);
    this.typing = 0;
    this.input.value = parameter("q");
    /** @type {Action} */
    this.shortcut = { label: "Search", key: "/", run: () => this.input.select() };

    onUrlChange(() => this.typing || (this.input.value = parameter("q")));
    this.input.addEventListener("input", () => {
      clearTimeout(this.typing);
      this.typing = window.setTimeout(() => this.commit(), TYPING_PAUSE_MS);
    });
    this.input.addEventListener("blur", () => this.typing && this.commit());
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !this.input.value) this.input.blur();
      if (event.key !== "Enter") return;
      this.commit();
      onEnter(this.input.value);
    });
  }

  /** A new search is a step for Back; its further letters are not. */
  commit() {
    clearTimeout(this.typing);
    this.typing = 0;
    changeUrl({ q: this.input.value }, { replace: parameter("q") !== "" });
  }

  /** @param {SearchNote | null} note */
  showNote(note) {
    this.note.textContent = this.note.title = note ? note.text : "";
    this.input.setAttribute("aria-invalid", String(!!note && !!note.is_error));
  }
}
