// SPDX-License-Identifier: Apache-2.0
// Draws the rows of a flame graph that are in sight.

import { formatCost, formatShare } from "../lib/format.js";
import { overlap } from "../lib/identity.js";
import { widthWithin } from "./boxes.js";
import { Palette } from "./palette.js";

export const ROW_HEIGHT = 20;
const TEXT_INSET = 3;
const NARROWEST_TEXT = 12;
const FONT_SIZE = 12;
/** A name that does not fit is set this much smaller before it is cut. */
const SMALL_TYPE = 10 / 12;
/** In pixels: a narrower box of a comparison is paler. */
const LEAST_GLARING = 8;
/** In pixels: the distance between the stripes that mark a group. */
const STRIPE_STEP = 4;

/**
 * @typedef {object} Scene
 * @property {import("./boxes.js").Boxes} boxes
 * @property {Header} header
 * @property {Span} span
 * @property {Identity[]} selected
 * @property {boolean} isSearching whether what does not match fades
 * @property {boolean} isInverted
 * @property {(painter: Painter, port: Port) => void} [overlay] draws over the boxes
 */

/** @typedef {{ width: number, height: number, scrolled: number }} Port the part of the sheet that is in sight */
/** @typedef {{ left: number, top: number, width: number }} Area a box's place on the sheet */

/**
 * The distance of a row from the top. With pivots, a band of one row's height lies above them.
 * @param {import("./boxes.js").Boxes} boxes
 * @param {number} row
 */
export function topOfRow(boxes, row) {
  return (row - boxes.firstRow + (boxes.pivoted && row >= 0 ? 1 : 0)) * ROW_HEIGHT;
}

export class Painter {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.palette = new Palette();
    this.costOfPixel = 0;
    this.letterWidths = new Float64Array(128);
    /** @type {Map<string, number>} */
    this.textWidths = new Map();
    /** @type {{ state: unknown[], pointed: Box | null }} what the canvas holds */
    this.drawn = { state: [], pointed: null };
  }

  /**
   * Draws what has changed: nothing, the boxes that light up or go out, or all.
   * @param {Scene} scene
   * @param {Port} port
   * @param {Box | null} pointed every box of its frame lights up
   */
  paint(scene, port, pointed) {
    const { boxes, span, selected } = scene;
    const state = [boxes, span.from, span.to, ...Object.values(port), devicePixelRatio, JSON.stringify(selected)];
    const old = this.drawn;
    this.drawn = { state, pointed };
    const isSameScene = state.length === old.state.length && state.every((part, index) => part === old.state[index]);
    if (isSameScene && pointed === old.pointed) return;

    if (isSameScene && Number.isInteger(devicePixelRatio) && !scene.isSearching) {
      // Otherwise neighbours share the pixels at their edges, or a narrow match lies over one.
      const frames = [old.pointed, pointed].map((box) => box && box.frame);
      const cleared = new Path2D();
      this.eachBoxInSight(scene, port, (box, area) => {
        if (!frames.includes(box.frame)) return;
        this.pen.clearRect(area.left, area.top - 1, area.width, ROW_HEIGHT);
        this.paintBox(scene, box, area, pointed);
        if (scene.overlay) cleared.rect(area.left, area.top - 1, area.width, ROW_HEIGHT);
      });
      if (!scene.overlay) return;
      this.pen.save();
      this.pen.clip(cleared);
      scene.overlay(this, port);
      this.pen.restore();
      return;
    }
    this.clear(port);
    this.costOfPixel = (boxes.whole * (span.to - span.from)) / port.width;
    this.eachBoxInSight(scene, port, (box, area) => this.paintBox(scene, box, area, pointed));
    if (boxes.pivoted) this.paintBand(scene, port.width);
    if (scene.overlay) scene.overlay(this, port);
  }

  /** @param {Port} port */
  clear({ width, height, scrolled }) {
    const { canvas, pen } = this;
    const scale = devicePixelRatio;
    if (canvas.width !== Math.round(width * scale) || canvas.height !== Math.round(height * scale)) {
      Object.assign(canvas, { width: Math.round(width * scale), height: Math.round(height * scale) });
      Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    }
    pen.setTransform(scale, 0, 0, scale, 0, -Math.round(scrolled * scale));
    pen.clearRect(0, scrolled - 1, width, height + 2);
    pen.font = `${FONT_SIZE}px ${this.palette.fontFamily}`;
    pen.textBaseline = "middle";
    Object.assign(pen, { fontKerning: "none" }); // so that a text is as wide as its letters
  }

  /**
   * @param {Scene} scene
   * @param {Port} port
   * @param {(box: Box, area: Area) => void} visit
   */
  eachBoxInSight({ boxes, span }, { width, height, scrolled }, visit) {
    const scale = devicePixelRatio;
    const toPixels = (/** @type {number} */ x) =>
      Math.round(Math.min(Math.max((x - span.from) / (span.to - span.from), 0), 1) * width * scale) / scale;
    boxes.rows.forEach((row, index) => {
      const top = topOfRow(boxes, boxes.firstRow + index);
      if (top + ROW_HEIGHT < scrolled || top > scrolled + height) return;
      for (const box of row) {
        const left = toPixels(box.left);
        const size = toPixels(box.left + box.width) - left;
        if (size > 0) visit(box, { left, top, width: size > 2 ? size - 1 : size });
        else if (box.matches && widthWithin(box, span)) visit(box, { left: Math.max(left - 1, 0), top, width: 1 });
      }
    });
  }

  /**
   * @param {Scene} scene
   * @param {Box} box
   * @param {Area} area
   * @param {Box | null} pointed
   */
  paintBox(scene, box, { left, top, width }, pointed) {
    const { pen, palette } = this;
    const { frame } = box;
    const { identity, isNoise } = frame;
    const isComparison = scene.header.comparison !== "none";
    const isLit = pointed !== null && pointed.frame === frame;
    const height = ROW_HEIGHT - 1;
    pen.globalAlpha = scene.isSearching && !box.matches && !isLit ? 0.5 : 1;
    if (box.matches) pen.fillStyle = palette.match;
    else if (isNoise) pen.fillStyle = palette.neutral;
    else if (isComparison) pen.fillStyle = palette.changeFill(box, this.costOfPixel * LEAST_GLARING);
    else pen.fillStyle = palette.familyFill(frame);
    pen.fillRect(left, top, width, height);
    for (let x = left + STRIPE_STEP; box.widestMember && x < left + width; x += STRIPE_STEP) {
      pen.clearRect(x, top, 1, 3);
      pen.clearRect(x, top + height - 3, 1, 3);
    }
    if (box.inlined && !scene.isInverted && box.row > 0) {
      // An inlined function has no frame of its own, so the gap to its caller is half closed.
      pen.globalAlpha /= 2;
      pen.fillRect(left, top - 1, width, 1);
      pen.globalAlpha *= 2;
    }

    if (isComparison) {
      const change = (box.after - box.before) / (box.after + box.before);
      if (isNoise) pen.fillStyle = palette.noiseMark;
      else pen.fillStyle = change > 0 ? palette.growthMark : palette.shrinkageMark;
      pen.fillRect(left, top + height - 2, width * Math.abs(change), 2);
    }
    if (isLit || (identity && scene.selected.some((each) => overlap(each, identity)))) {
      pen.strokeStyle = palette.outline;
      pen.lineWidth = Math.min(box === pointed ? 2 : 1, width / 2);
      pen.strokeRect(left + pen.lineWidth / 2, top + pen.lineWidth / 2, width - pen.lineWidth, height - pen.lineWidth);
    }
    if (width >= NARROWEST_TEXT + 2 * TEXT_INSET) {
      pen.globalAlpha = Math.max(pen.globalAlpha, 0.7);
      pen.fillStyle = box.matches ? palette.matchText : palette.text;
      this.paintText(scene.header, box, left + TEXT_INSET, top + ROW_HEIGHT / 2, width - 2 * TEXT_INSET);
    }
    pen.globalAlpha = 1;
  }

  /**
   * The longest caption that fits, or else the start of the shortest; and the cost, if room is left.
   * @param {Header} header
   * @param {Box} box
   * @param {number} x
   * @param {number} y
   * @param {number} room
   */
  paintText(header, box, x, y, room) {
    const { captions } = box.frame;
    const caption = captions.find((text) => this.widthOf(text) <= room);
    if (!caption) {
      this.pen.save();
      this.pen.transform(SMALL_TYPE, 0, 0, SMALL_TYPE, x, y);
      this.pen.fillText(this.cut(captions[captions.length - 1], room / SMALL_TYPE), 0, 0);
      this.pen.restore();
      return;
    }
    this.pen.fillText(caption, x, y);
    if (room - this.widthOf(caption) < 64) return;
    const isShare = header.comparison === "none";
    const cost =
      box.figure ?? (isShare ? formatShare(box.after, header.total) : formatCost(header, box.after - box.before));
    if (this.widthOf(caption) + this.widthOf(cost) + 16 > room) return;
    this.pen.globalAlpha *= 0.7;
    this.pen.fillText(cost, x + room - this.widthOf(cost), y);
  }

  /**
   * @param {Scene} scene
   * @param {number} width
   */
  paintBand(scene, width) {
    const text = scene.isInverted ? "↑ callees      ↓ callers" : "↑ callers      ↓ callees";
    this.pen.fillStyle = this.palette.mutedText;
    this.pen.fillText(text, (width - this.widthOf(text)) / 2, topOfRow(scene.boxes, 0) - ROW_HEIGHT / 2);
  }

  /** @param {string} text if it is ASCII, its letters are summed, since measuring is slow */
  widthOf(text) {
    let width = 0;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code >= this.letterWidths.length) return this.measure(text);
      width += this.letterWidths[code] || (this.letterWidths[code] = this.measure(text[at]));
    }
    return width;
  }

  /** @param {string} text */
  measure(text) {
    const width = this.textWidths.get(text) || this.pen.measureText(text).width;
    this.textWidths.set(text, width);
    return width;
  }

  /**
   * The text, or as much of its start as fits. Where only a few letters do, none gives way to an ellipsis.
   * @param {string} text
   * @param {number} room
   */
  cut(text, room) {
    if (this.widthOf(text) <= room) return text;
    let length = Math.floor((text.length * room) / this.widthOf(text));
    const mark = length > 6 ? "…" : "";
    const rest = room - this.widthOf(mark);
    while (length > 0 && this.widthOf(text.slice(0, length)) > rest) length -= Math.ceil(length / 16);
    return length > 1 ? text.slice(0, length) + mark : "";
  }
}
