// SPDX-License-Identifier: Apache-2.0
// The table of the heaviest functions.

import { button, el, fill } from "../lib/dom.js";
import { formatShare } from "../lib/format.js";
import { identityOf } from "../lib/identity.js";
import { optionChanges, optionValue } from "../lib/options.js";
import { selectByClick } from "../lib/selection.js";
import { changeUrl, parameter } from "../lib/url.js";
import { NamedElements, costCells, coverageText, listingLinks, nameParts } from "./rows.js";

/** More rows wait for a click, so that an untrimmed table does not stall the page. */
const ROWS_AT_ONCE = 2000;

/** The server picks the rows by `sort`; ordering those by name, or in reverse, is the page's own affair. */
function topOrder() {
  return parameter("by") === "name" ? "name" : optionValue("sort");
}

/**
 * @param {string} label
 * @param {string} order
 * @param {Record<string, string>} attributes
 */
function sortingHeading(label, order, attributes) {
  const isReversed = parameter("rev") !== "";
  const rev = topOrder() === order && !isReversed ? "t" : "";
  const sort = () =>
    changeUrl(order === "name" ? { by: order, rev } : { ...optionChanges({ sort: order }), by: "", rev });
  const direction = (order === "name") === isReversed ? "descending" : "ascending";
  const state = { "aria-sort": topOrder() === order ? direction : "" };
  return el("th", { ...attributes, ...state }, button(label, sort, { class: "bare" }));
}

/** @implements {View<NodesResult>} */
export class TopView {
  constructor() {
    this.element = el("div", { class: "scroller", tabindex: "-1" });
    this.named = new NamedElements();
    this.body = el("tbody");
  }

  /**
   * @param {NodesResult} result
   * @param {Header} header
   */
  show(result, header) {
    const { nodes } = result;
    const ordered = [...nodes];
    if (topOrder() === "name") ordered.sort((a, b) => (a.name < b.name ? -1 : 1));
    if (parameter("rev")) ordered.reverse();
    this.named = new NamedElements(header);
    this.body = el("tbody");
    let sum = 0;
    const addRows = () => {
      this.body.append(...ordered.splice(0, ROWS_AT_ONCE).map((node) => this.row(node, header, (sum += node.flat))));
      more.textContent = `Show more of the other ${ordered.length} rows`;
      more.hidden = ordered.length === 0;
    };
    const more = button("", addRows, { class: "quiet" });
    addRows();
    const headings = el(
      "tr",
      "",
      sortingHeading("Flat", "flat", { colspan: "2", class: "number" }),
      el("th", { class: "number optional", title: "The flat shares of this row and all above it" }, "Sum"),
      sortingHeading("Cum", "cum", { colspan: "2", class: "number" }),
      sortingHeading("Name", "name", {})
    );
    const table = el("table", "costs", el("thead", "", headings), this.body);
    fill(this.element, [table, more, el("p", "footnote", coverageText(result, header))]);

    this.named.mark(null);
    const selected = this.body.querySelector(".selected");
    if (selected) selected.scrollIntoView({ block: "center" });
    else this.element.scrollTop = 0;
  }

  /**
   * @param {GraphNode} node
   * @param {Header} header
   * @param {number} sum
   */
  row(node, header, sum) {
    const identity = identityOf(node, header.fields);
    const row = el(
      "tr",
      { tabindex: "-1" },
      ...costCells(header, node.flat),
      el("td", "number muted optional", formatShare(sum, header.total)),
      ...costCells(header, node.cum),
      el("td", "subject", ...nameParts(node, node.inlining), listingLinks(identity))
    );
    const select = (/** @type {MouseEvent | KeyboardEvent} */ event) => selectByClick(identity, event);
    row.addEventListener("click", (event) => event.target instanceof HTMLAnchorElement || select(event));
    row.addEventListener("keydown", (event) => event.key === "Enter" && event.target === row && select(event));
    return this.named.add(row, identity);
  }

  /** @returns {Action[]} */
  keyActions() {
    const rows = [...this.body.rows];
    const at = rows.findIndex((row) => row.contains(document.activeElement));
    const focus = (/** @type {number} */ index) => () => rows[index] && rows[index].focus();
    return [
      { label: "Next row", key: "ArrowDown", run: focus(at + 1) },
      { label: "Previous row", key: "ArrowUp", run: focus(at - 1) },
    ];
  }
}
