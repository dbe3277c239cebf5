// SPDX-License-Identifier: Apache-2.0
// The timeline of a profile with events: the tracks above the flame chart, on one axis of time.

import { openedTemplates } from "../flame/bar.js";
import { parseSpan } from "../flame/span.js";
import { el, fill } from "../lib/dom.js";
import { actionControl } from "../lib/popups.js";
import { parameter } from "../lib/url.js";
import { chip } from "../panels/chip.js";
import { FlameChart } from "./chart.js";
import { ACTIVITIES, activityName, describeAmounts, formatDuration, partOf } from "./time.js";
import { Tracks } from "./tracks.js";

const MEANINGS = ["On a processor", "Asleep, or waiting for a lock or for input", "Ready, but waiting for a processor"];

/** @param {ChartResult} result */
function colourKey({ measures }) {
  return measures.flatMap((measure, activity) => {
    if (!measure) return [];
    const swatch = el("span", `swatch ${ACTIVITIES[activity]}`);
    return [el("span", { title: measure.is_time ? MEANINGS[activity] : "" }, swatch, activityName(measure, activity))];
  });
}

/** @param {ChartResult} result */
function chartChips(result) {
  const { start, end } = partOf(result, parseSpan(parameter("z")));
  const opened = openedTemplates();
  return [
    parameter("z") && chip("Zoom", formatDuration(end - start), { z: "" }),
    ...opened.map((name) => chip("Opened", name, { open: opened.filter((other) => other !== name) })),
    result.too_deep && el("span", "muted", "The deepest frames are left out."),
  ];
}

/** @implements {View<ChartResult>} */
export class ThreadsView {
  constructor() {
    this.tracks = new Tracks();
    this.chart = new FlameChart((stretch) => this.tracks.moveTo(stretch));
    this.chips = el("div", "chips");
    this.key = el("div", "colour-key");
    this.comparer = el("span");
    this.summary = el("div", "gutter charted");
    const bar = el("div", "view-bar", this.comparer, this.chips, this.key);
    const lower = el("div", "lower", this.summary, this.chart.element);
    this.element = el("div", "timeline", bar, this.tracks.element, lower);
    this.tracks.lanes.addEventListener("wheel", (event) => this.chart.chart.onWheel(event), { passive: false });
  }

  /**
   * @param {ChartResult} result
   * @param {Header} header
   */
  show(result, header) {
    this.chart.show(result, header);
    this.tracks.show(result, header);
    fill(this.key, colourKey(result));
    const { thread, measures, chosen } = result;
    const root = this.chart.data && this.chart.data.boxes.inRow(0)[0];
    const amounts = root ? describeAmounts(measures, this.chart.amountsOf(root), header) : [];
    fill(this.summary, [
      el("div", "name", thread ? thread.name || "Thread" : "No events here"),
      thread && thread.tid > 0 && el("div", "muted", `Thread ${thread.tid}`),
      ...amounts.map(([name, amount]) => el("div", "figure", el("span", "muted", name), amount)),
      !thread && chosen.length > 0 && el("div", "muted", "Choose another thread, or a wider range."),
    ]);
  }

  refresh() {
    const note = this.chart.refresh();
    this.tracks.fetch(this.chart.timeInSight());
    fill(this.comparer, [actionControl(this.chart.compareAction(), { class: "button" })]);
    if (this.chart.result) fill(this.chips, chartChips(this.chart.result));
    return note;
  }

  place() {
    return [this.tracks.scroller.scrollTop, this.chart.place()];
  }

  /** @param {number[]} place */
  restore([tracks, chart]) {
    this.tracks.scrollTo(tracks);
    this.chart.restore(chart);
  }

  revealMatch() {
    this.chart.revealMatch();
  }

  pointedAt() {
    return this.chart.pointedAt();
  }

  cursorAt() {
    return this.chart.cursorAt();
  }

  keyActions() {
    return this.chart.keyActions();
  }
}
