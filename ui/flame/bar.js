// SPDX-License-Identifier: Apache-2.0
// The controls above a flame graph: its direction, what it is narrowed to, and the key to its colours.

import { button, el, fill } from "../lib/dom.js";
import { formatBalance } from "../lib/format.js";
import { readablePattern } from "../lib/patterns.js";
import { changeUrl, currentParameters, parameter } from "../lib/url.js";
import { chip } from "../panels/chip.js";
import { parseSpan } from "./span.js";

export function isInverted() {
  return parameter("inv").startsWith("t");
}

export function openedTemplates() {
  return currentParameters().getAll("open");
}

/** @param {Header} header */
export function comparisonKey(header) {
  if (header.comparison === "none") return null;
  const showsNoise = header.standing_out !== undefined;
  return el(
    "div",
    "colour-key",
    "shrank",
    el("span", "ramp"),
    "grew",
    showsNoise && el("span", "swatch"),
    showsNoise && "within noise"
  );
}

/**
 * @param {FlameResult} result
 * @param {Header} header
 */
function flameChips(result, header) {
  const pivot = readablePattern(parameter("p"));
  const span = parseSpan(parameter("z"));
  const zoom = 1 / (span.to - span.from);
  const opened = openedTemplates();
  return [
    pivot && chip(result.pivoted ? "Callers and callees" : "No function matches", pivot, { p: "" }),
    result.pivoted && el("span", "pivot-total", formatBalance(header, result)),
    zoom > 1 && chip("Zoom", `${zoom.toFixed(zoom < 10 ? 1 : 0)}×`, { z: "" }),
    ...opened.map((name) => chip("Opened", name, { open: opened.filter((other) => other !== name) })),
    result.too_deep && el("span", "muted", "The deepest frames are left out; click a deep one to go on from there."),
  ];
}

export class FlameBar {
  constructor() {
    this.directions = [
      button("Top down", () => changeUrl({ inv: "" }), { title: "Callers above their callees (i)" }),
      button("Inverted", () => changeUrl({ inv: "t" }), { title: "Where the cost arises, above its callers (i)" }),
    ];
    this.chips = el("div", "chips");
    this.key = el("div");
    this.element = el("div", "view-bar", el("div", "segmented", ...this.directions), this.chips, this.key);
  }

  /**
   * @param {FlameResult} result
   * @param {Header} header
   */
  show(result, header) {
    this.directions.forEach((each, index) => each.setAttribute("aria-pressed", String(isInverted() === (index === 1))));
    fill(this.chips, flameChips(result, header));
    fill(this.key, [comparisonKey(header)]);
  }
}
