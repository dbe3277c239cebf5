// SPDX-License-Identifier: Apache-2.0
// The time strip. Its bars are stretches of time where samples have times, and otherwise the inputs in order of time.

import { el, fill, withShare } from "../lib/dom.js";
import { optionChanges, optionValue, site } from "../lib/options.js";
import { Feed, dataAddress } from "../lib/server.js";
import { changeUrl } from "../lib/url.js";
import { withoutRange } from "./filters.js";
import { formatInputs, inputNames } from "./inputs.js";

/**
 * What the bars of a strip stand for.
 * @typedef {object} Axis
 * @property {number[]} order the timeline's bars, as they are drawn
 * @property {(position: number) => string} describe
 * @property {string[]} ticks spread evenly below the bars
 * @property {(header: Header | null) => (position: number) => boolean} chosen
 * @property {(header: Header | null) => (position: number) => boolean} inBase
 * @property {(first: number, last: number) => Changes} choose
 * @property {() => Changes} everything
 */

/**
 * @param {Timeline} timeline
 * @returns {Axis}
 */
function timeAxis({ step_nanos, bars }) {
  const seconds = (/** @type {number} */ position) => ((position * step_nanos) / 1e9).toFixed(9).replace(/\.?0+$/, "");
  return {
    order: [...bars.keys()],
    describe: (position) => `${seconds(position)}s to ${seconds(position + 1)}s`,
    ticks: [0, 1, 2, 3, 4].map((part) => `${Number(Number(seconds((bars.length * part) / 4)).toPrecision(3))}s`),
    chosen() {
      const toBars = (/** @type {string} */ text) =>
        (parseFloat(text) * (text.endsWith("ms") ? 1e6 : 1e9)) / step_nanos;
      const [from, to] = optionValue("time")
        .split("-")
        .map((text, end) => (text ? toBars(text) : end && Infinity));
      return (position) => from < position + 0.999 && position + 0.001 < to;
    },
    inBase() {
      const isChosen = this.chosen(null);
      return (position) => optionValue("base_inputs") === "rest" && !isChosen(position);
    },
    choose: (first, last) => optionChanges({ time: `${seconds(first)}-${seconds(last + 1)}` }),
    everything: () => optionChanges(withoutRange()),
  };
}

/** @returns {Axis} */
function inputAxis() {
  const inputs = site.sources;
  const names = inputNames();
  const order = [...inputs.keys()].sort((a, b) => Number(inputs[b].is_base) - Number(inputs[a].is_base));
  const hasTimes = inputs.every((input) => input.time_ms > 0);
  if (hasTimes) order.sort((a, b) => inputs[a].time_ms - inputs[b].time_ms || a - b);
  function describe(/** @type {number} */ position) {
    const index = order[position];
    return hasTimes ? `${names[index]}, ${new Date(inputs[index].time_ms).toLocaleString()}` : names[index];
  }
  const among = (/** @type {number[]} */ indexes) => {
    const set = new Set(indexes);
    return (/** @type {number} */ position) => set.has(order[position]);
  };
  return {
    order,
    describe,
    ticks: [describe(0), describe(order.length - 1)],
    chosen: (header) => among(header && header.inputs.length < inputs.length ? header.inputs : []),
    inBase: (header) => among(header ? header.base_inputs : []),
    choose: (first, last) => optionChanges({ inputs: formatInputs(order.slice(first, last + 1)) }),
    everything: () => optionChanges({ inputs: "" }),
  };
}

export function hasTimeline() {
  return site.has_event_times || site.sources.filter((input) => !input.is_base).length > 1;
}

export class TimeStrip {
  constructor() {
    const label = "Time; drag, or use the arrow keys with Shift, to choose a range";
    this.bars = el("div", { class: "time-bars", tabindex: "0", role: "application", "aria-label": label });
    this.ticks = el("div", "time-ticks");
    this.element = el("div", "time-strip", this.bars, this.ticks);
    /** @type {Axis | null} */
    this.axis = null;
    /** @type {Header | null} tells which inputs are on each side */
    this.header = null;
    /** The two ends of the range being chosen. */
    this.anchor = -1;
    this.head = -1;
    this.feed = new Feed((reply) => {
      this.element.setAttribute("aria-busy", "false");
      if (!("error" in reply)) this.show(reply.result);
    });
    this.listen();
  }

  listen() {
    const { bars } = this;
    const positionOf = (/** @type {PointerEvent} */ event) => {
      const { left, width } = bars.getBoundingClientRect();
      return this.within(Math.floor(((event.clientX - left) / width) * bars.children.length));
    };
    bars.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      bars.setPointerCapture(event.pointerId);
      this.anchor = this.head = positionOf(event);
    });
    bars.addEventListener("pointermove", (event) => {
      if (!bars.hasPointerCapture(event.pointerId)) return;
      this.head = positionOf(event);
      this.highlight((position) => (position - this.anchor) * (position - this.head) <= 0);
    });
    bars.addEventListener("pointerup", (event) => bars.hasPointerCapture(event.pointerId) && this.choose());
    bars.addEventListener("dblclick", () => this.axis && changeUrl(this.axis.everything(), { replace: true }));
    bars.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {number} position */
  within(position) {
    return Math.min(Math.max(position, 0), this.bars.children.length - 1);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.altKey) {
      this.head = this.within(this.head + step);
      if (!event.shiftKey || this.anchor < 0) this.anchor = this.head;
      this.choose();
    } else if (event.key === "Escape" && this.axis) {
      changeUrl(this.axis.everything());
    } else {
      return;
    }
    event.preventDefault();
  }

  choose() {
    if (this.axis) changeUrl(this.axis.choose(Math.min(this.anchor, this.head), Math.max(this.anchor, this.head)));
  }

  /** @param {(position: number) => boolean} isChosen */
  highlight(isChosen) {
    const flags = [...this.bars.children].map((bar, position) => bar.classList.toggle("chosen", isChosen(position)));
    this.bars.classList.toggle("has-choice", flags.includes(true));
  }

  /** @param {Timeline} timeline */
  show(timeline) {
    const axis = (this.axis = timeline.step_nanos ? timeAxis(timeline) : inputAxis());
    const tallest = axis.order.reduce((most, index) => Math.max(most, timeline.bars[index].all), 0);
    const bars = axis.order.map((index, position) => {
      const { all, shown } = timeline.bars[index];
      const layers = [withShare(el("i", "all"), all / tallest), withShare(el("i", "shown"), shown / tallest)];
      return el("div", { title: axis.describe(position) }, ...layers);
    });
    fill(this.bars, bars);
    fill(
      this.ticks,
      axis.ticks.map((text) => el("span", "", text))
    );
    this.bars.classList.toggle("crowded", bars.length > 300);
    this.showSides(this.header);
  }

  /** @param {Header | null} header */
  showSides(header) {
    this.header = header;
    if (!this.axis) return;
    this.highlight(this.axis.chosen(header));
    const isBase = this.axis.inBase(header);
    [...this.bars.children].forEach((bar, position) => bar.classList.toggle("base", isBase(position)));
  }

  refresh() {
    this.feed.follow(dataAddress("timeline", { ignores: optionValue("base_inputs") === "rest" ? [] : ["t"] }));
    this.element.setAttribute("aria-busy", String(this.feed.pending !== null));
    this.showSides(this.header);
  }
}
