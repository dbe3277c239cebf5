// SPDX-License-Identifier: Apache-2.0
// Tells about the box under the pointer or the cursor.

import { el, fill } from "../lib/dom.js";
import { formatBalance } from "../lib/format.js";
import { placeWithin } from "../lib/popups.js";

/** What the width of a box measures. */
const MEASURES = { callee: "Total", leaf: "Self", caller: "Via this caller" };

/**
 * @param {Header} header
 * @param {Box} box
 */
function describeBox(header, box) {
  const { frame, self } = box;
  const place = frame.function ? frame.file : frame.binary;
  const figure = (/** @type {string} */ label, /** @type {Balance} */ cost) =>
    el("div", "figure", el("span", "muted", label), formatBalance(header, cost));
  return [
    el("div", "name", frame.captions[0], box.inlined && el("span", "tag", "inlined")),
    place && el("div", "muted place", place),
    figure(MEASURES[box.role], box),
    self.after + self.before > 0 && figure("Self", self),
    frame.identity && frame.isNoise && el("div", "muted", "Its change is within noise."),
    box.widestMember > 0 && el("div", "muted", "Click to see them."),
    !!frame.instantiations && el("div", "muted", `Merges ${frame.instantiations} instantiations; o opens them.`),
  ];
}

export class Tooltip {
  /** @param {(header: Header, box: Box) => import("../lib/dom.js").Child[]} [describe] */
  constructor(describe = describeBox) {
    this.describe = describe;
    this.element = el("div", { class: "tooltip", role: "status", hidden: "hidden" });
    /** @type {Box | null} */
    this.box = null;
    this.point = { x: 0, y: 0 };
  }

  /**
   * @param {Header} header
   * @param {Box} box
   * @param {{ x: number, y: number }} point
   */
  show(header, box, { x, y }) {
    if (box !== this.box) fill(this.element, this.describe(header, box));
    this.box = box;
    this.point = { x, y };
    this.element.hidden = false;
    const height = this.element.offsetHeight;
    placeWithin(this.element, x + 12, y + 16 + height < innerHeight ? y + 16 : y - height - 24);
  }

  hide() {
    this.box = null;
    this.element.hidden = true;
  }
}
