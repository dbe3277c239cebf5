// SPDX-License-Identifier: Apache-2.0
// The panel of labels: each value's share of what is shown, to filter and group by.

import { button, el, fill, withShare } from "../lib/dom.js";
import { formatCost, formatShare } from "../lib/format.js";
import { optionChanges, optionValue } from "../lib/options.js";
import { quotePattern } from "../lib/patterns.js";
import { Feed, dataAddress } from "../lib/server.js";
import { changeUrl, parameter } from "../lib/url.js";

const VALUES_AT_FIRST = 8;
const VALUES_PER_CLICK = 100;

/**
 * @param {string[]} list
 * @param {string} item is removed if it is there, and otherwise added
 */
function toggled(list, item) {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}

/**
 * The filter with one more value, or without it. A filter without a key is a list of patterns for "key:value", all of
 * which must match: so tagfocus gains a pattern, and tagignore an alternative. Any other filter is replaced.
 * @param {"tagfocus" | "tagignore"} option
 * @param {string} key
 * @param {LabelValue} value
 */
function filterWithLabel(option, key, { text, number, unit }) {
  const filter = optionValue(option);
  if (text === undefined || optionValue("literal") === "true") {
    const single = `${key}=${text === undefined ? `${number}${/^[a-z]+$/i.test(unit || "") ? unit : ""}` : text}`;
    return filter === single ? "" : single;
  }
  const hex = (/** @type {string} */ mark) => `\\x${mark.charCodeAt(0).toString(16)}`;
  const pattern = `^${quotePattern(`${key}:${text}`).replace(/[,=]/g, hex).replace(/\\\|/g, hex("|"))}$`;
  const separator = option === "tagfocus" ? "," : "|";
  const canExtend = !filter.includes("=") && (option === "tagfocus" || !filter.includes(","));
  return toggled(canExtend ? filter.split(separator).filter(Boolean) : [], pattern).join(separator);
}

/**
 * @param {string} key
 * @param {LabelValue} value
 * @param {Header} header
 */
function labelRow(key, value, header) {
  const name = value.text === undefined ? `${value.number} ${value.unit === key ? "" : value.unit}` : value.text;
  const change = (/** @type {"tagfocus" | "tagignore"} */ option) => () =>
    changeUrl(optionChanges({ [option]: filterWithLabel(option, key, value) }));
  const isChosen = filterWithLabel("tagfocus", key, value).length < optionValue("tagfocus").length;
  const whole = header.comparison === "none" ? header.after : header.total;
  const chooser = button(name, change("tagfocus"), { class: "bare value", title: name, "aria-pressed": `${isChosen}` });
  const row = el(
    "li",
    "share",
    chooser,
    button("exclude", change("tagignore"), { class: "bare exclude", "aria-label": `Exclude ${name}` }),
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
  const roots = optionValue("tagroot").split(",").filter(Boolean);
  const group = button("Group", () => changeUrl(optionChanges({ tagroot: toggled(roots, key).join(",") })), {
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
    const labels = "error" in reply ? [] : reply.result.tags.filter((label) => label.key !== "pprof::base");
    const sections = "error" in reply ? [] : labels.map((label) => labelSection(label, reply.header));
    fill(this.element, sections.length ? sections : [el("p", "muted", "The samples shown have no labels.")]);
  }

  refresh() {
    this.element.hidden = parameter("panel") !== "labels";
    if (!this.element.hidden) this.feed.follow(dataAddress("labels"));
  }
}
