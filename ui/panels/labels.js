// SPDX-License-Identifier: Apache-2.0
// The panel of labels: each value's share of what is shown, to filter and group by.

import { button, el, fill, withShare } from "../lib/dom.js";
import { formatCost, formatShare } from "../lib/format.js";
import { optionChanges, optionValue } from "../lib/options.js";
import { Feed, dataAddress } from "../lib/server.js";
import { formatTerms, parseTerms, parseWords, quoteWord } from "../lib/terms.js";
import { changeUrl, parameter } from "../lib/url.js";

const VALUES_AT_FIRST = 8;
const VALUES_PER_CLICK = 100;

/**
 * @template T
 * @param {T[]} list
 * @param {T} item is removed if its equal is there, and otherwise added
 */
function toggled(list, item) {
  const others = list.filter((other) => JSON.stringify(other) !== JSON.stringify(item));
  return others.length < list.length ? others : [...list, item];
}

function labelTerms() {
  return parseTerms(optionValue("labels")) || [];
}

/** @param {Term} term joins the filter or leaves it. Its opposite would leave no sample, and goes. */
function toggleTerm(term) {
  const isOpposite = (/** @type {Term} */ each) =>
    each.key === term.key && each.value === term.value && each.isNegated !== term.isNegated;
  const terms = labelTerms().filter((each) => !isOpposite(each));
  changeUrl(optionChanges({ labels: formatTerms(toggled(terms, term)) }));
}

/**
 * @param {string} key
 * @param {LabelValue} value
 * @param {Header} header
 */
function labelRow(key, value, header) {
  const plain = value.text === undefined ? String(value.number) : value.text;
  const name = value.unit && value.unit !== key ? `${plain} ${value.unit}` : plain;
  const change = (/** @type {boolean} */ isNegated) => () => toggleTerm({ key, value: plain, isNegated });
  const isChosen = labelTerms().some((term) => term.key === key && term.value === plain && !term.isNegated);
  const whole = header.comparison === "none" ? header.after : header.total;
  const chooser = button(name, change(false), { class: "bare value", title: name, "aria-pressed": `${isChosen}` });
  const row = el(
    "li",
    "share",
    chooser,
    button("exclude", change(true), { class: "bare exclude", "aria-label": `Exclude ${name}` }),
    el("span", "number", formatCost(header, value.value)),
    el("span", "number muted", formatShare(value.value, whole))
  );
  return withShare(row, value.value / whole);
}

/**
 * @param {LabelsResult["tags"][0]} label
 * @param {Header} header
 */
function labelSection({ key, values }, header) {
  const roots = parseWords(optionValue("tagroot"));
  const tagroot = toggled(roots, key).map(quoteWord).join();
  const group = button("Group", () => changeUrl(optionChanges({ tagroot })), {
    class: "quiet",
    title: "Put each value above the stacks that have it",
    "aria-pressed": String(roots.includes(key)),
  });
  const list = el("ul");
  const more = button("", () => extend(VALUES_PER_CLICK), { class: "quiet" });
  function extend(/** @type {number} */ count) {
    const start = list.children.length;
    list.append(...values.slice(start, start + count).map((value) => labelRow(key, value, header)));
    more.textContent = `${values.length - list.children.length} more`;
    more.hidden = values.length === list.children.length;
  }
  extend(VALUES_AT_FIRST);
  return el("section", { "data-label": key }, el("header", "", el("h2", "", key), group), list, more);
}

export class LabelPanel {
  constructor() {
    this.element = el("aside", { id: "labels", "aria-label": "Labels" });
    this.feed = new Feed((reply) => this.show(reply));
  }

  /** @param {Reply<LabelsResult>} reply */
  show(reply) {
    this.element.setAttribute("aria-busy", "false");
    const isComparison = !!reply.header && reply.header.comparison !== "none";
    const labels = ("error" in reply ? [] : reply.result.tags)
      .map(({ key, values }) => ({ key, values: values.filter(({ value }) => value !== 0 || isComparison) }))
      .filter(({ key, values }) => key !== "pprof::base" && values.length > 0);
    const sections = "error" in reply ? [] : labels.map((label) => labelSection(label, reply.header));
    fill(this.element, sections.length ? sections : [el("p", "muted", "The samples shown have no labels.")]);
  }

  refresh() {
    this.element.hidden = parameter("panel") !== "labels";
    if (!this.element.hidden) this.feed.follow(dataAddress("labels"));
    this.element.setAttribute("aria-busy", String(this.feed.pending !== null));
  }
}
