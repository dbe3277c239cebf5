// SPDX-License-Identifier: Apache-2.0
// What the views that show named rows or nodes share: cells, links, and the marks of selection and search.

import { openNameMenu } from "../lib/actions.js";
import { el, withShare } from "../lib/dom.js";
import { formatCost, formatCount, formatShare } from "../lib/format.js";
import { compilePattern } from "../lib/patterns.js";
import { isWithinNoise, selectedNames, selectionName } from "../lib/selection.js";
import { parameter, stateLink, urlWith } from "../lib/url.js";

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

/** @param {string} name */
export function listingLinks(name) {
  const source = stateLink("source", () => urlWith({ sel: name }, "source"));
  return el(
    "span",
    "row-links",
    source,
    stateLink("instructions", () => urlWith({ sel: name }, "disasm"))
  );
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
    /** @type {{ element: Element, name: string, text: string }[]} */
    this.entries = [];
  }

  /**
   * @template {HTMLElement | SVGElement} E
   * @param {E} element
   * @param {ReportFrame} node
   */
  add(element, node) {
    const name = selectionName(node);
    this.entries.push({ element, name, text: node.name });
    element.classList.toggle("within-noise", !!this.header && isWithinNoise(this.header, name));
    element.addEventListener("contextmenu", (event) => openNameMenu(name, /** @type {MouseEvent} */ (event)));
    return element;
  }

  /**
   * Marks those that are selected and those that match the search.
   * @param {string} noun what one of them is called
   * @returns {SearchNote | null}
   */
  mark(noun) {
    const selected = selectedNames();
    const { matches, problem } = compilePattern(parameter("q"));
    let count = 0;
    for (const { element, name, text } of this.entries) {
      element.classList.toggle("selected", selected.includes(name));
      count += Number(element.classList.toggle("match", matches(text) || matches(name)));
    }
    if (problem && !count) return { text: problem, is_error: true };
    return parameter("q") ? { text: count ? formatCount(count, noun) : "No match" } : null;
  }

  /** The name of the one that has the keyboard's focus, or else the pointer. */
  pointedAt() {
    const having = (/** @type {string} */ state) => this.entries.find(({ element }) => element.matches(state));
    const entry = having(":focus-visible") || having(":hover");
    return entry ? entry.name : null;
  }
}
