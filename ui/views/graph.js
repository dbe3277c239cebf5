// SPDX-License-Identifier: Apache-2.0
// The call graph, as Graphviz lays it out, in the page's own colours.

import { comparisonKey } from "../flame/bar.js";
import { button, el, fill, withShare } from "../lib/dom.js";
import { identityOf } from "../lib/identity.js";
import { selectByClick } from "../lib/selection.js";
import { Camera } from "./camera.js";
import { NamedElements, coverageText } from "./rows.js";

/** At this scale the smallest type can just be read. */
const LEGIBLE_SCALE = 0.9;
const PAN_STEP = 80;
const GRAPHVIZ_ELEMENTS = ["g", "a", "title", "polygon", "polyline", "path", "ellipse", "text"];

/**
 * Keeps only shapes and text, whatever the `dot` on the user's PATH writes.
 * @param {string} text
 */
function parsePicture(text) {
  const picture = new DOMParser().parseFromString(text, "image/svg+xml").querySelector("svg");
  if (!picture) throw new Error("Graphviz's output is not a picture.");
  for (const element of picture.querySelectorAll("*")) {
    if (!GRAPHVIZ_ELEMENTS.includes(element.localName)) element.remove();
    for (const name of ["href", "xlink:href"]) element.removeAttribute(name);
  }
  // Titles name nodes by their numbers; the tips for people are in attributes.
  for (const title of picture.querySelectorAll("title")) title.remove();
  return picture;
}

/**
 * The report's colours run from grey to red, or to green for what shrank. This is that share, with its sign.
 * @param {Element} part
 */
function heatOf(part) {
  const shape = part.querySelector("[stroke^='#']");
  const colour = (shape && shape.getAttribute("stroke")) || "#000000";
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const [strong, weak] = [Math.max(red, green), Math.min(red, green)];
  return strong ? ((red >= green ? 1 : -1) * (2 * strong - weak - blue)) / (2 * strong) : 0;
}

/** @implements {View<NodesResult & { svg: string }>} */
export class GraphView {
  constructor() {
    const port = el("div", { class: "graph-port", tabindex: "0", "aria-label": "Call graph" });
    const camera = (this.camera = new Camera(port));
    this.named = new NamedElements();
    this.notes = el("div", "muted notes");
    this.key = el("div");
    const controls = el(
      "div",
      "segmented",
      button("−", () => camera.zoom(1 / 1.5), { "aria-label": "Zoom out" }),
      button("+", () => camera.zoom(1.5), { "aria-label": "Zoom in" }),
      button("Fit", () => camera.fit(), { title: "Show the whole graph (0)" })
    );
    this.element = el("div", "graph", el("div", "view-bar", controls, this.notes, this.key), port);
  }

  /**
   * @param {NodesResult & { svg: string }} result
   * @param {Header} header
   */
  show(result, header) {
    const { svg, nodes } = result;
    const picture = parsePicture(svg);
    for (const part of picture.querySelectorAll(".node, .edge"))
      withShare(/** @type {SVGElement} */ (part), heatOf(part));
    this.named = new NamedElements(header);
    const shapes = nodes.map((node, index) => {
      const shape = /** @type {SVGElement | null} */ (picture.querySelector(`#node${index + 1}`));
      if (shape) this.adopt(shape, node, identityOf(node, header.fields));
      return shape;
    });
    this.notes.textContent = coverageText(result, header);
    fill(this.key, [comparisonKey(header)]);
    this.camera.load(picture);

    this.named.mark(null);
    const flats = nodes.map((node) => Math.abs(node.flat));
    const heaviest = shapes[flats.indexOf(flats.reduce((a, b) => Math.max(a, b), 0))];
    const start = picture.querySelector(".selected") || heaviest;
    if (start && this.camera.scale < LEGIBLE_SCALE * 0.75) this.camera.approach(start, LEGIBLE_SCALE);
  }

  /**
   * @param {SVGElement} shape
   * @param {GraphNode} node
   * @param {Identity} identity
   */
  adopt(shape, node, identity) {
    const symbol = /\boperator(\W+)$/.exec(node.function); // pprof's labels lose it
    const bare = [...shape.querySelectorAll("text")].find((text) => text.textContent === "operator");
    if (symbol && bare) bare.append(symbol[1]);
    this.named.add(shape, identity).setAttribute("tabindex", "0");
    shape.addEventListener("click", (event) => this.camera.hasDragged || selectByClick(identity, event));
    shape.addEventListener("keydown", (event) => event.key === "Enter" && selectByClick(identity, event));
    shape.addEventListener(
      "focus",
      () => shape.matches(":focus-visible") && this.camera.approach(shape, LEGIBLE_SCALE)
    );
  }

  place() {
    return { centre: this.camera.centre, scale: this.camera.scale };
  }

  /** @param {ReturnType<GraphView["place"]>} place */
  restore(place) {
    Object.assign(this.camera, place).apply();
  }

  /** @param {Element[]} matches */
  revealMatch(matches) {
    if (matches.length && !matches.some((shape) => this.camera.shows(shape))) this.camera.approach(matches[0], 0);
  }

  /** @returns {Action[]} */
  keyActions() {
    const { camera } = this;
    const runs = {
      ArrowLeft: () => camera.pan(-PAN_STEP, 0),
      ArrowRight: () => camera.pan(PAN_STEP, 0),
      ArrowUp: () => camera.pan(0, -PAN_STEP),
      ArrowDown: () => camera.pan(0, PAN_STEP),
      "+": () => camera.zoom(1.5),
      "=": () => camera.zoom(1.5),
      "-": () => camera.zoom(1 / 1.5),
      0: () => camera.fit(),
    };
    return Object.entries(runs).map(([key, run]) => ({ label: key, key, run }));
  }
}
