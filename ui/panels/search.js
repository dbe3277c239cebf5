// SPDX-License-Identifier: Apache-2.0
// The search field. Typing highlights; Enter narrows the view.

import { el } from "../lib/dom.js";
import { formatBalance, formatCount } from "../lib/format.js";
import { changeUrl, onUrlChange, parameter } from "../lib/url.js";

const TYPING_PAUSE_MS = 80;

/**
 * @param {Header} header
 * @param {SearchTotals} found
 * @param {boolean} [isListed] whether the view has a row for one of the matches
 * @returns {SearchNote | null}
 */
export function searchNote(header, { matches, search_error }, isListed = true) {
  if (search_error) return { text: search_error, is_error: true };
  if (!matches) return null;
  if (!matches.count) return { text: "No match" };
  const noun = header.fields.includes("line") ? "place" : header.fields[0];
  const text = `${formatBalance(header, matches)} in ${formatCount(matches.count, noun)}`;
  return { text: isListed ? text : `${text}, not listed here` };
}

export class SearchField {
  /** @param {(pattern: string) => void} onEnter */
  constructor(onEnter) {
    this.input = el("input", {
      id: "search",
      type: "search",
      placeholder: "Search regexp   /",
      "aria-label": "Search functions, files and binaries by regular expression",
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
      if (event.key === "Escape") {
        event.preventDefault(); // the browser would empty the field
        this.input.blur();
      }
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
