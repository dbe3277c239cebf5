// SPDX-License-Identifier: Apache-2.0
// What the views that show named rows or nodes share: cells, links, and the marks of selection and search.

import { openFrameMenu } from "../lib/actions.js";
import { el, withShare } from "../lib/dom.js";
import { formatCost, formatCount, formatShare } from "../lib/format.js";
import { overlap } from "../lib/identity.js";
import { isWithinNoise, selected, selecting } from "../lib/selection.js";
import { stateLink, urlWith } from "../lib/url.js";

/**
 * A value, and its share with a bar behind it.
 * @param {Header} header
 * @param {number} value
 * @param {number} [whole]
 */
export function costCells(header, value, whole = header.total) {
  const share = withShare(el("td", "number share", formatShare(value, whole)), value / Math.abs(whole));
  return [el("td", value ? "number" : "number muted", formatCost(header, value)), share];
}

/** @param {Identity} identity */
export function listingLinks(identity) {
  const link = (/** @type {string} */ label, /** @type {string} */ view) =>
    stateLink(label, () => urlWith(selecting([identity]), view));
  return el("span", "row-links", link("source", "source"), link("instructions", "disasm"));
}

/**
 * The name as reports print it, with what follows the function's own name in a quieter colour.
 * @param {ReportFrame} node
 * @param {GraphNode["inlining"]} inlining
 */
export function nameParts(node, inlining) {
  const end = node.function ? node.name.indexOf(node.function) + node.function.length : node.name.length;
  return [
    el("span", "name", node.name.slice(0, end)),
    el("span", "muted", node.name.slice(end)),
    inlining !== "none" && el("span", "tag", inlining),
  ];
}

/**
 * How much of the profile the nodes cover.
 * @param {NodesResult} result
 * @param {Header} header
 */
export function coverageText({ nodes, dropped_nodes }, header) {
  const flat = nodes.reduce((sum, node) => sum + node.flat, 0);
  const cost = `${formatCost(header, flat)} (${formatShare(flat, header.total)})`;
  const shown = `Showing ${formatCount(nodes.length, "node")}, accounting for ${cost}`;
  const noise = header.standing_out ? " Those in grey are within noise." : "";
  return `${shown}${dropped_nodes ? `; ${dropped_nodes} more are trimmed` : ""}.${noise}`;
}

/** Elements that each stand for a node. */
export class NamedElements {
  /** @param {Header} [header] tells which of them are within noise */
  constructor(header) {
    this.header = header;
    /** @type {{ element: Element, identity: Identity }[]} */
    this.entries = [];
  }

  /**
   * @template {HTMLElement | SVGElement} E
   * @param {E} element
   * @param {Identity} identity
   */
  add(element, identity) {
    this.entries.push({ element, identity });
    element.classList.toggle("within-noise", !!this.header && isWithinNoise(this.header, identity));
    element.addEventListener("contextmenu", (event) => openFrameMenu(identity, /** @type {MouseEvent} */ (event)));
    return element;
  }

  /**
   * Marks those that are selected and those that the search found, and returns the latter.
   * @param {import("../lib/identity.js").FrameSet | null} found
   */
  mark(found) {
    const selection = selected();
    const matches = [];
    for (const { element, identity } of this.entries) {
      const isSelected = selection.some((each) => overlap(each, identity));
      element.classList.toggle("selected", isSelected);
      if (element.classList.toggle("match", !!found && found.has(identity))) matches.push(element);
    }
    return matches;
  }

  /** @param {string} state a pseudo-class */
  identityHaving(state) {
    const entry = this.entries.find(({ element }) => element.matches(state));
    return entry ? entry.identity : null;
  }

  cursorAt() {
    return this.identityHaving(":focus-visible");
  }

  pointedAt() {
    return this.identityHaving(":hover");
  }
}
