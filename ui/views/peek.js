// SPDX-License-Identifier: Apache-2.0
// Some functions, each between its callers and its callees.

import { button, el, fill } from "../lib/dom.js";
import { formatCost, formatShare } from "../lib/format.js";
import { identityOf } from "../lib/identity.js";
import { selected, selecting } from "../lib/selection.js";
import { stateLink, urlWith } from "../lib/url.js";
import { NamedElements, costCells, listingLinks, nameParts } from "./rows.js";

const NEIGHBOURS_AT_FIRST = 12;

/**
 * A selected instantiation has rows of its own, in which its full name stands for the function.
 * @param {ReportFrame} node
 * @param {Header} header
 */
function rowIdentity(node, header) {
  const { instance, function: name } = selected().find((identity) => identity.instance === node.function) || {};
  return identityOf(instance ? { ...node, function: name, instance } : node, header.fields);
}

/** @implements {View<NodesResult<PeekNode>>} */
export class PeekView {
  constructor() {
    this.element = el("div", { class: "scroller cards", tabindex: "0" });
    this.named = new NamedElements();
  }

  /**
   * @param {NodesResult<PeekNode>} result
   * @param {Header} header
   */
  show({ nodes, dropped_nodes }, header) {
    this.named = new NamedElements(header);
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
    const identity = rowIdentity(node, header);
    const name = [...nameParts(node, node.inlining), el("span", "tag", flat), listingLinks(identity)];
    const row = el("tr", "", el("th", "role", "cum"), ...costCells(header, node.cum), el("td", "subject", ...name));
    return el("tbody", "peeked", this.named.add(row, identity));
  }

  /**
   * @param {string} role
   * @param {Neighbour[]} neighbours
   * @param {Header} header
   * @param {number} cum what their shares are of
   */
  neighbourRows(role, neighbours, header, cum) {
    const rowOf = (/** @type {Neighbour} */ node) => {
      const identity = rowIdentity(node, header);
      const link = stateLink("", () => urlWith(selecting([identity])), { class: "plain" });
      fill(link, nameParts(node, node.inlined ? "inline" : "none"));
      const cells = [...costCells(header, node.value, cum), el("td", "subject", link, listingLinks(identity))];
      return this.named.add(el("tr", "", el("th", "role", node === neighbours[0] ? role : ""), ...cells), identity);
    };
    const hidden = neighbours.length - NEIGHBOURS_AT_FIRST;
    const more = button(`${hidden} more`, () => fill(body, neighbours.map(rowOf)), { class: "bare muted" });
    const last = hidden > 0 && el("tr", "", el("td", { colspan: "3" }), el("td", "subject", more));
    /** @type {HTMLElement} */
    const body = el("tbody", "", ...neighbours.slice(0, NEIGHBOURS_AT_FIRST).map(rowOf), last);
    return body;
  }
}
