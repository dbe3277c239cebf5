// SPDX-License-Identifier: Apache-2.0
// The canvas of a flame graph, as tall as the window however deep the stacks: scrolling, panning and pointing.

import { el } from "../lib/dom.js";
import { widthWithin } from "./boxes.js";
import { Painter, ROW_HEIGHT, topOfRow } from "./painter.js";
import { spanAt, zoomSpan } from "./span.js";

const DRAG_THRESHOLD = 4;

/**
 * @typedef {object} ChartListener
 * @property {(box: Box | null, point: { x: number, y: number }) => void} onPoint
 * @property {(box: Box | null, event: MouseEvent) => void} onClick
 * @property {() => void} onLeave another view has taken its place
 * @property {(span: Span) => void} onSpan called on every step of a zoom or a drag
 */

export class Chart {
  /** @param {ChartListener} listener */
  constructor(listener) {
    this.listener = listener;
    this.canvas = el("canvas");
    this.sheet = el("div", "flame-sheet", this.canvas);
    this.element = el(
      "div",
      { class: "flame-chart", tabindex: "0", role: "application", "aria-label": "Flame graph; use the arrow keys" },
      this.sheet
    );
    this.painter = new Painter(this.canvas);
    /** @type {import("./painter.js").Scene | null} */
    this.scene = null;
    /** @type {Box | null} */
    this.pointed = null;
    /** Whether the arrow keys chose that box, and not the pointer. */
    this.isCursor = false;
    /** @type {{ x: number, from: number, hasMoved: boolean } | null} */
    this.drag = null;
    this.frameRequest = 0;
    this.listen();
  }

  listen() {
    const { canvas, element } = this;
    new ResizeObserver(() => (element.isConnected ? this.paint() : this.listener.onLeave())).observe(element);
    const startAfresh = () => {
      this.painter = new Painter(canvas);
      this.paint();
    };
    window.addEventListener("themechange", startAfresh);
    canvas.addEventListener("contextrestored", startAfresh);
    element.addEventListener("scroll", () => this.paintSoon());
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => {
      this.drag = this.scene && { x: event.clientX, from: this.scene.span.from, hasMoved: false };
    });
    canvas.addEventListener("pointermove", (event) => this.onPointerMove(event));
    canvas.addEventListener("pointerleave", (event) => this.point(null, event));
    canvas.addEventListener("click", (event) => {
      if (!this.drag || !this.drag.hasMoved) this.listener.onClick(this.boxAt(event), event);
    });
  }

  /** @param {import("./painter.js").Scene} scene */
  show(scene) {
    const previous = this.pointed;
    this.scene = scene;
    this.sheet.style.height = `${topOfRow(scene.boxes, scene.boxes.firstRow + scene.boxes.rows.length + 1)}px`;
    this.pointed = previous && scene.boxes.at(previous.row, previous.left + previous.width / 2);
    this.paintSoon();
  }

  paint() {
    cancelAnimationFrame(this.frameRequest);
    this.frameRequest = 0;
    const { element, sheet } = this;
    if (!this.scene || !element.isConnected) return;
    const height = Math.min(element.clientHeight, sheet.clientHeight);
    this.painter.paint(this.scene, { width: sheet.clientWidth, height, scrolled: element.scrollTop }, this.pointed);
  }

  paintSoon() {
    this.frameRequest = this.frameRequest || requestAnimationFrame(() => this.paint());
  }

  /** How far row 0 is scrolled above the top. More rows of callers leave it as it is. */
  get scrolled() {
    return this.scene ? this.element.scrollTop - topOfRow(this.scene.boxes, 0) : 0;
  }

  set scrolled(pixels) {
    if (this.scene) this.element.scrollTop = topOfRow(this.scene.boxes, 0) + pixels;
  }

  /** Scrolls so that row 0 is in sight, with some of the callers above it. */
  scrollToStart() {
    this.scrolled = -this.element.clientHeight * 0.45;
  }

  /** @param {number} row */
  isRowInSight(row) {
    const top = this.scene ? topOfRow(this.scene.boxes, row) - this.element.scrollTop : -1;
    return top >= 0 && top + ROW_HEIGHT <= this.element.clientHeight;
  }

  /** The box that the arrow keys start from: the widest on screen in row 0, or in the row in sight nearest to that. */
  firstBox() {
    if (!this.scene) return null;
    const { boxes, span } = this.scene;
    const rows = boxes.rows.map((_, index) => boxes.firstRow + index).filter((row) => this.isRowInSight(row));
    return boxes.widestIn(rows.sort((a, b) => Math.abs(a) - Math.abs(b))[0], span);
  }

  /** @param {{ clientX: number, clientY: number }} point */
  boxAt({ clientX, clientY }) {
    if (!this.scene) return null;
    const { boxes, span } = this.scene;
    const sheet = this.sheet.getBoundingClientRect();
    const row = Math.floor((clientY - sheet.top) / ROW_HEIGHT) + boxes.firstRow;
    if (boxes.pivoted && row === 0) return null;
    const x = span.from + ((clientX - sheet.left) / sheet.width) * (span.to - span.from);
    return boxes.at(boxes.pivoted && row > 0 ? row - 1 : row, x);
  }

  /**
   * Where a box is in the window: the left end of its lower edge.
   * @param {Box} box
   */
  cornerOf(box) {
    const { boxes, span } = /** @type {import("./painter.js").Scene} */ (this.scene);
    const sheet = this.sheet.getBoundingClientRect();
    const x = sheet.left + Math.max((box.left - span.from) / (span.to - span.from), 0) * sheet.width;
    return { x, y: sheet.top + topOfRow(boxes, box.row) + ROW_HEIGHT };
  }

  /**
   * @param {Box | null} box
   * @param {{ x: number, y: number }} point
   */
  point(box, point) {
    if (box !== this.pointed) this.paintSoon();
    this.pointed = box;
    this.canvas.classList.toggle("pointing", box !== null);
    this.listener.onPoint(box, point);
  }

  /** @param {Box} box */
  bringIntoSight(box) {
    if (!this.scene) return;
    const { element, scene } = this;
    const top = topOfRow(scene.boxes, box.row);
    element.scrollTop = Math.max(Math.min(element.scrollTop, top), top + 4 * ROW_HEIGHT - element.clientHeight);
    if (!widthWithin(box, scene.span)) this.moveTo(spanAt(box.left, scene.span.to - scene.span.from));
  }

  /** @param {Box} box the arrow keys have moved to it */
  moveCursor(box) {
    this.element.focus({ preventScroll: true });
    this.bringIntoSight(box);
    this.isCursor = true;
    this.point(box, this.cornerOf(box));
  }

  /** @param {Span} span */
  moveTo(span) {
    if (!this.scene) return;
    this.scene.span = span;
    this.paintSoon();
    this.listener.onSpan(span);
  }

  /** @param {PointerEvent} event */
  onPointerMove(event) {
    const { drag, scene } = this;
    const width = scene ? scene.span.to - scene.span.from : 1;
    const isDragging = drag && event.buttons === 1 && width < 1;
    if (drag && isDragging && (drag.hasMoved || Math.abs(event.clientX - drag.x) > DRAG_THRESHOLD)) {
      drag.hasMoved = true;
      this.canvas.setPointerCapture(event.pointerId);
      this.moveTo(spanAt(drag.from - ((event.clientX - drag.x) / this.sheet.clientWidth) * width, width));
    }
    this.isCursor = false;
    this.point(this.boxAt(event), event);
  }

  /** @param {WheelEvent} event a pinch comes as a wheel with Ctrl */
  onWheel(event) {
    if (!this.scene) return;
    const { span } = this.scene;
    const width = span.to - span.from;
    if (event.ctrlKey || event.metaKey) {
      const factor = Math.exp(-Math.max(Math.min(event.deltaY, 30), -30) / 80);
      this.moveTo(zoomSpan(span, factor, event.offsetX / this.sheet.clientWidth));
    } else if (width < 1 && Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.moveTo(spanAt(span.from + (event.deltaX / this.sheet.clientWidth) * width, width));
    } else {
      this.point(null, event);
      return;
    }
    event.preventDefault();
  }
}
