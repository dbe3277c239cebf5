// SPDX-License-Identifier: Apache-2.0
// The timeline of a series of inputs, such as heap dumps: the totals, stacked by the first functions of -trend.

import { el, fill } from "../lib/dom.js";
import { formatValue } from "../lib/format.js";
import { identityOf } from "../lib/identity.js";
import { optionChanges } from "../lib/options.js";
import { placeWithin } from "../lib/popups.js";
import { selectByClick } from "../lib/selection.js";
import { changeUrl } from "../lib/url.js";
import { inputNames } from "../panels/inputs.js";
import { NamedElements, listingLinks, nameParts } from "../views/rows.js";
import { listenForDrags, markTimes, placed, shareAt } from "./ruler.js";
import { roundMarks } from "./time.js";

const SVG = "http://www.w3.org/2000/svg";
/** The picture's own width and height. */
const SIZE = 1000;
const MOST_DOTS = 200;

/** @typedef {SeriesRow & { name: string, colour: string, frame?: ReportFrame }} Layer */

/**
 * From the floor up. What the ranked functions leave of the total comes last.
 * @param {SeriesResult} result
 * @returns {Layer[]}
 */
function layersOf({ rows, total }) {
  const layers = rows.map((row, index) => ({ ...row, frame: row, colour: `var(--flame-${index})` }));
  const values = total.values.map((sum, at) => rows.reduce((rest, row) => rest - row.values[at], sum));
  const others = { name: "All others", shape: "", values, colour: "var(--flame-neutral)" };
  return values.some(Boolean) ? [...layers, others] : layers;
}

/** @param {string} colour */
function swatch(colour) {
  const element = el("span", "swatch");
  element.style.background = colour;
  return element;
}

/**
 * A narrow window has no room for the first two.
 * @param {"td" | "th"} tag
 * @param {string[]} texts
 */
function numberCells(tag, texts) {
  return texts.map((text, at) => el(tag, at < 2 ? "number optional" : "number", text));
}

/** @implements {View<SeriesResult>} */
export class SeriesView {
  constructor() {
    this.picture = document.createElementNS(SVG, "svg");
    this.picture.setAttribute("viewBox", `0 0 ${SIZE} ${SIZE}`);
    this.picture.setAttribute("preserveAspectRatio", "none");
    this.marks = el("div");
    this.band = el("div", { class: "drag-band", hidden: "hidden" });
    const label = "Totals over time; the arrow keys choose an input";
    const attributes = { class: "series-plot", tabindex: "0", role: "application", "aria-label": label };
    this.plot = el("div", attributes, this.picture, this.marks, this.band);
    this.scale = el("div", "series-scale");
    this.ruler = el("div", "ruler");
    this.table = el("table", "costs");
    this.tooltip = el("div", { class: "tooltip", role: "status", hidden: "hidden" });
    const figure = el("div", "series-figure", this.scale, this.plot, el("div"), this.ruler);
    this.element = el("div", "series scroller", figure, this.table, this.tooltip);
    this.named = new NamedElements();
    /** @type {{ result: SeriesResult, header: Header, layers: Layer[], places: number[] } | null} */
    this.data = null;

    listenForDrags(this.plot, this.band, {
      onClick: (press) => this.choose(this.pointAt(shareAt(this.plot, press))),
      onDrag: ({ from, to }) => this.choose(this.pointAt(to), this.pointAt(from)),
    });
    this.plot.addEventListener("pointermove", (event) => this.describe(event));
    this.plot.addEventListener("pointerleave", () => (this.tooltip.hidden = true));
    new ResizeObserver(() => this.markRuler()).observe(this.ruler);
  }

  /** @param {number} share of the width; gives the nearest point */
  pointAt(share) {
    const places = this.data ? this.data.places : [];
    const distance = (/** @type {number} */ at) => Math.abs(places[at] - share);
    return places.reduce((best, _, at) => (distance(at) < distance(best) ? at : best), 0);
  }

  /**
   * @param {number} point
   * @param {number} [base]
   */
  choose(point, base = point) {
    const points = this.data ? this.data.result.points : [];
    if (!points[point]) return;
    const base_inputs = base === point ? "" : String(points[base].input);
    changeUrl(optionChanges({ inputs: String(points[point].input), base_inputs }));
  }

  /**
   * @param {SeriesResult} result
   * @param {Header} header
   */
  show(result, header) {
    const last = result.points[result.points.length - 1].position;
    const places = result.points.map(({ position }) => position / last);
    const layers = layersOf(result);
    this.data = { result, header, layers, places };
    this.named = new NamedElements();
    this.showAreas(this.data);
    this.showTable(this.data);
    this.markRuler();
    const marks = result.points.flatMap(({ input }, at) => {
      const side = header.base_inputs.includes(input) ? "base" : header.inputs.includes(input) && "shown";
      if (side && header.inputs.length <= 1) return [placed(el("i", side, el("b", "", side)), places[at])];
      return places.length <= MOST_DOTS ? [placed(el("i"), places[at])] : [];
    });
    fill(this.marks, marks);
  }

  /** @param {NonNullable<SeriesView["data"]>} data */
  showAreas({ result, header, layers, places }) {
    const { values } = result.total;
    const low = values.reduce((least, value) => Math.min(least, value), 0);
    const high = values.reduce((most, value) => Math.max(most, value), low + 1) * 1.08;
    const heightOf = (/** @type {number} */ value) => (value - low) / (high - low);
    const outline = (/** @type {number[]} */ heights) =>
      heights.map((value, at) => `${(places[at] * SIZE).toFixed(1)},${((1 - heightOf(value)) * SIZE).toFixed(1)}`);
    let floor = places.map(() => 0);
    const areas = layers.map((layer) => {
      const ceiling = floor.map((value, at) => value + layer.values[at]);
      const area = document.createElementNS(SVG, "polygon");
      area.setAttribute("points", [...outline(ceiling), ...outline(floor).reverse()].join(" "));
      area.style.fill = layer.colour;
      floor = ceiling;
      return layer.frame ? this.named.add(area, identityOf(layer.frame, header.fields)) : area;
    });
    fill(this.picture, areas);
    // Marks are round in the unit that they are printed in.
    const unit = header.units.reduce((size, each) => (each.size * 4 <= high - low ? each.size : size), 1);
    const { marks } = roundMarks({ start: low / unit, end: high / unit }, 6);
    const mark = (/** @type {number} */ value) => placed(el("span", "", formatValue(header, value)), heightOf(value));
    fill(
      this.scale,
      marks.map((value) => mark(value * unit))
    );
  }

  /** @param {NonNullable<SeriesView["data"]>} data */
  showTable({ result, header, layers }) {
    const cells = (/** @type {SeriesRow} */ { values, shape }) => {
      const [first, last] = [values[0], values[values.length - 1]];
      const peak = values.reduce((most, value) => Math.max(most, value), first);
      const texts = [first, peak, last].map((value) => formatValue(header, value));
      const change = (last > first ? "+" : "") + formatValue(header, last - first);
      return [...numberCells("td", [...texts, change]), el("td", "shape", shape)];
    };
    const rows = layers.map((layer) => {
      const identity = layer.frame && identityOf(layer.frame, header.fields);
      const name = layer.frame && identity ? [...nameParts(layer.frame, "none"), listingLinks(identity)] : [layer.name];
      const nameCell = el("td", "", swatch(layer.colour), ...name);
      const row = el("tr", { tabindex: identity ? "0" : "" }, ...cells(layer), nameCell);
      if (!identity) return row;
      row.addEventListener("click", (event) => event.defaultPrevented || selectByClick(identity, event));
      row.addEventListener("keydown", (event) => {
        if (event.key === "Enter" && event.target === row) selectByClick(identity, event);
      });
      return this.named.add(row, identity);
    });
    const titles = numberCells("th", ["First", "Peak", "Last", "Change"]);
    const named = el("th", { title: "Each has the cost of the libraries that it calls" }, "Function");
    const head = el("tr", "", ...titles, el("th", "shape", "Trend"), named);
    const total = el("tr", "", ...cells(result.total), el("td", "", "Total"));
    fill(this.table, [el("thead", "", head), el("tbody", "", ...rows), el("tfoot", "", total)]);
  }

  markRuler() {
    if (!this.data) return;
    const { points, has_times } = this.data.result;
    const names = inputNames();
    const ends = [points[0], points[points.length - 1]].map(({ input }) => el("div", "", names[input]));
    if (has_times) markTimes(this.ruler, { start: 0, end: points[points.length - 1].position * 1e9 });
    else fill(this.ruler, ends);
  }

  /** @param {PointerEvent} event */
  describe(event) {
    if (!this.data) return;
    const { result, header, layers } = this.data;
    const at = this.pointAt(shareAt(this.plot, event));
    const figure = (/** @type {Omit<Layer, "shape">} */ { name, values, colour }) =>
      el("div", "figure", swatch(colour), el("span", "number", formatValue(header, values[at])), name);
    fill(this.tooltip, [
      el("div", "name", inputNames()[result.points[at].input]),
      figure({ ...result.total, name: "Total", colour: "none" }),
      ...layers.filter((layer) => layer.values[at]).reverse().map(figure),
    ]);
    this.tooltip.hidden = false;
    placeWithin(this.tooltip, event.clientX + 12, event.clientY + 16);
  }

  /** @returns {Action[]} */
  keyActions() {
    if (!this.data) return [];
    const { result, header } = this.data;
    const at = result.points.findIndex(({ input }) => header.inputs.includes(input));
    const base = result.points.findIndex(({ input }) => header.base_inputs.includes(input));
    const step = (/** @type {number} */ by) => () => this.choose(at + by, base < 0 ? at + by : base);
    return [
      { label: "Earlier", key: "ArrowLeft", run: step(-1) },
      { label: "Later", key: "ArrowRight", run: step(1) },
    ];
  }
}
