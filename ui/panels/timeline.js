// SPDX-License-Identifier: Apache-2.0
// The time strip. Its bars are stretches of time where samples have times, and otherwise the sources in order of time.

import { el, fill, withShare } from "../lib/dom.js";
import { optionChanges, optionValue, site } from "../lib/options.js";
import { Feed, dataAddress } from "../lib/server.js";
import { changeUrl } from "../lib/url.js";
import { formatSources, parseSources, sourceNames } from "./sources.js";

/**
 * What the bars of a strip stand for.
 * @typedef {object} Axis
 * @property {number[]} order the timeline's bars, as they are drawn
 * @property {(position: number) => string} describe
 * @property {string[]} ticks spread evenly below the bars
 * @property {() => (position: number) => boolean} chosen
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
      const [from, to] = optionValue("time")
        .split("-")
        .map((text, end) => (text ? (parseFloat(text) * (text.endsWith("ms") ? 1e6 : 1e9)) / step_nanos : end && Infinity));
      return (position) => from < position + 0.999 && position + 0.001 < to;
    },
    choose: (first, last) => optionChanges({ time: `${seconds(first)}-${seconds(last + 1)}` }),
    everything: () => optionChanges({ time: "" }),
  };
}

/** @returns {Axis} */
function sourceAxis() {
  const { sources } = site;
  const names = sourceNames();
  const order = [...sources.keys()].filter((index) => !sources[index].is_base);
  const hasTimes = order.every((index) => sources[index].time_ms > 0);
  if (hasTimes) order.sort((a, b) => sources[a].time_ms - sources[b].time_ms || a - b);
  function describe(/** @type {number} */ position) {
    const index = order[position];
    return hasTimes ? `${names[index]}, ${new Date(sources[index].time_ms).toLocaleString()}` : names[index];
  }
  return {
    order,
    describe,
    ticks: [describe(0), describe(order.length - 1)],
    chosen() {
      const indexes = new Set(parseSources(optionValue("inputs")));
      return (position) => indexes.has(order[position]);
    },
    choose: (first, last) => optionChanges({ inputs: formatSources(order.slice(first, last + 1)) }),
    everything: () => optionChanges({ inputs: "" }),
  };
}

export function hasTimeline() {
  return site.has_event_times || site.sources.filter((source) => !source.is_base).length > 1;
}

export class TimeStrip {
  constructor() {
    const label = "Time; drag, or use the arrow keys with Shift, to choose a range";
    this.bars = el("div", { class: "time-bars", tabindex: "0", role: "application", "aria-label": label });
    this.ticks = el("div", "time-ticks");
    this.element = el("div", "time-strip", this.bars, this.ticks);
    /** @type {Axis | null} */
    this.axis = null;
    /** The two ends of the range being chosen. */
    this.anchor = -1;
    this.head = -1;
    this.feed = new Feed((reply) => "error" in reply || this.show(reply.result));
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
    const axis = (this.axis = timeline.step_nanos ? timeAxis(timeline) : sourceAxis());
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
    this.highlight(axis.chosen());
  }

  refresh() {
    this.feed.follow(dataAddress("timeline", { ignores: ["t"] }));
    if (this.axis) this.highlight(this.axis.chosen());
  }
}
