// SPDX-License-Identifier: Apache-2.0
// The table of the heaviest functions.

import { button, el, fill } from "../lib/dom.js";
import { formatShare } from "../lib/format.js";
import { optionChanges, optionValue } from "../lib/options.js";
import { selectByClick, selectionName } from "../lib/selection.js";
import { changeUrl, parameter } from "../lib/url.js";
import { NamedElements, costCells, coverageText, listingLinks, nameParts } from "./rows.js";

/** The server picks the rows by `sort`; ordering those by name is the page's own affair. */
function topOrder() {
  return parameter("by") === "name" ? "name" : optionValue("sort");
}

/**
 * @param {string} label
 * @param {string} order
 * @param {Record<string, string>} attributes
 */
function sortingHeading(label, order, attributes) {
  const sort = () => changeUrl(order === "name" ? { by: "name" } : { ...optionChanges({ sort: order }), by: "" });
  const direction = order === "name" ? "ascending" : "descending";
  const state = { "aria-sort": topOrder() === order ? direction : "" };
  return el("th", { ...attributes, ...state }, button(label, sort, { class: "bare" }));
}

/** @implements {View<NodesResult>} */
export class TopView {
  constructor() {
    this.element = el("div", { class: "scroller", tabindex: "-1" });
    this.rows = new NamedElements();
    this.body = el("tbody");
  }

  /**
   * @param {NodesResult} result
   * @param {Header} header
   */
  show(result, header) {
    const { nodes } = result;
    const ordered = topOrder() === "name" ? [...nodes].sort((a, b) => (a.name < b.name ? -1 : 1)) : nodes;
    this.rows = new NamedElements(header);
    let sum = 0;
    this.body = el("tbody", "", ...ordered.map((node) => this.row(node, header, (sum += node.flat))));
    const headings = el(
      "tr",
      "",
      sortingHeading("Flat", "flat", { colspan: "2", class: "number" }),
      el("th", { class: "number optional", title: "The flat shares of this row and all above it" }, "Sum"),
      sortingHeading("Cum", "cum", { colspan: "2", class: "number" }),
      sortingHeading("Name", "name", {})
    );
    const table = el("table", "costs", el("thead", "", headings), this.body);
    fill(this.element, [table, el("p", "footnote", coverageText(result, header))]);

    this.refresh();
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
    const name = selectionName(node);
    const row = el(
      "tr",
      { tabindex: "-1" },
      ...costCells(header, node.flat),
      el("td", "number muted optional", formatShare(sum, header.total)),
      ...costCells(header, node.cum),
      el("td", "subject", ...nameParts(node, node.inlining), listingLinks(name))
    );
    row.addEventListener("click", (event) => event.target instanceof HTMLAnchorElement || selectByClick(name, event));
    row.addEventListener(
      "keydown",
      (event) => event.key === "Enter" && event.target === row && selectByClick(name, event)
    );
    return this.rows.add(row, node);
  }

  refresh() {
    return this.rows.mark("row");
  }

  pointedAt() {
    return this.rows.pointedAt();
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
