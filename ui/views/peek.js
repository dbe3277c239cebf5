// SPDX-License-Identifier: Apache-2.0
// Some functions, each between its callers and its callees.

import { button, el, fill } from "../lib/dom.js";
import { formatCost, formatShare } from "../lib/format.js";
import { selectionName } from "../lib/selection.js";
import { stateLink, urlWith } from "../lib/url.js";
import { NamedElements, costCells, listingLinks, nameParts } from "./rows.js";

const NEIGHBOURS_AT_FIRST = 12;

/** @implements {View<NodesResult<PeekNode>>} */
export class PeekView {
  constructor() {
    this.element = el("div", { class: "scroller cards", tabindex: "0" });
    this.rows = new NamedElements();
  }

  /**
   * @param {NodesResult<PeekNode>} result
   * @param {Header} header
   */
  show({ nodes, dropped_nodes }, header) {
    this.rows = new NamedElements(header);
    const footnote = dropped_nodes > 0 && el("p", "footnote", `${dropped_nodes} lighter matches are left out.`);
    fill(this.element, [...nodes.map((node) => this.card(node, header)), footnote]);
    this.element.scrollTop = 0;
  }

  /**
   * @param {PeekNode} node
   * @param {Header} header
   */
  card(node, header) {
    const callers = this.neighbourRows("called by", node.callers, header, node.cum);
    const callees = this.neighbourRows("calls", node.callees, header, node.cum);
    return el("section", "card", el("table", "costs peek", callers, this.subjectRow(node, header), callees));
  }

  /**
   * @param {GraphNode} node
   * @param {Header} header
   */
  subjectRow(node, header) {
    const flat = `flat ${formatCost(header, node.flat)} (${formatShare(node.flat, header.total)})`;
    const name = [...nameParts(node, node.inlining), el("span", "tag", flat), listingLinks(selectionName(node))];
    const row = el("tr", "", el("th", "role", "cum"), ...costCells(header, node.cum), el("td", "subject", ...name));
    return el("tbody", "peeked", this.rows.add(row, node));
  }

  /**
   * @param {string} role
   * @param {Neighbour[]} neighbours
   * @param {Header} header
   * @param {number} cum what their shares are of
   */
  neighbourRows(role, neighbours, header, cum) {
    const rowOf = (/** @type {Neighbour} */ node) => {
      const name = selectionName(node);
      const link = stateLink("", () => urlWith({ sel: name }), { class: "plain" });
      fill(link, nameParts(node, node.inlined ? "inline" : "none"));
      const cells = [...costCells(header, node.value, cum), el("td", "subject", link, listingLinks(name))];
      return this.rows.add(el("tr", "", el("th", "role", node === neighbours[0] ? role : ""), ...cells), node);
    };
    const hidden = neighbours.length - NEIGHBOURS_AT_FIRST;
    const more = button(`${hidden} more`, () => fill(body, neighbours.map(rowOf)), { class: "bare muted" });
    const last = hidden > 0 && el("tr", "", el("td", { colspan: "3" }), el("td", "subject", more));
    /** @type {HTMLElement} */
    const body = el("tbody", "", ...neighbours.slice(0, NEIGHBOURS_AT_FIRST).map(rowOf), last);
    return body;
  }

  refresh() {
    return this.rows.mark("row");
  }

  pointedAt() {
    return this.rows.pointedAt();
  }
}
