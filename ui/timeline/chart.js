// SPDX-License-Identifier: Apache-2.0
// The flame chart: the flame graph's view, with boxes that are stretches of time.

import { formatSpan, parseSpan, spanAt } from "../flame/span.js";
import { FlameView } from "../flame/view.js";
import { frameActions } from "../lib/actions.js";
import { el } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { optionChanges, optionValue } from "../lib/options.js";
import { selected, selecting } from "../lib/selection.js";
import { parameter, urlWith } from "../lib/url.js";
import { withoutRange } from "../panels/filters.js";
import { searchNote } from "../panels/search.js";
import { shareAt } from "./ruler.js";
import { describeAmounts, formatDuration, formatSeconds, formatStretch, partOf } from "./time.js";
import { paintWaits } from "./waits.js";

const NUMBERS_PER_AMOUNT = 5;
/** A click on a group magnifies until this many of its longest call fill the window, but at most by the second. */
const CALLS_IN_SIGHT = 40;
const GROUP_ZOOM = 50;

export class FlameChart extends FlameView {
  /** @param {(stretch: Stretch) => void} onMove is told what is in sight */
  constructor(onMove) {
    super((identities) => [...frameActions(identities), null, this.rangeAction()]);
    this.onMove = onMove;
    this.bar.element.remove();
    this.chart.element.setAttribute("aria-label", "Flame chart; use the arrow keys");
    this.tooltip.describe = (header, box) => this.describe(header, box);
    /** @type {ChartResult | null} */
    this.result = null;
    /** The range that the result is of, as the option has it. */
    this.time = "";
    /** @type {Map<string, number[]>} by row and left */
    this.amounts = new Map();
    /** @type {import("../flame/boxes.js").Boxes | null} those that have been given their texts */
    this.captioned = null;
  }

  /**
   * @param {FlameResult} given
   * @param {Header} header
   */
  show(given, header) {
    const result = (this.result = /** @type {ChartResult} */ (given));
    this.time = optionValue("time");
    this.amounts.clear();
    for (let at = 0; at < result.amounts.length; at += NUMBERS_PER_AMOUNT) {
      const [row, left, ...amounts] = result.amounts.slice(at, at + NUMBERS_PER_AMOUNT);
      this.amounts.set(`${row} ${left / result.after}`, amounts);
    }
    result.frames[0].captions = [result.thread ? result.thread.name || "Thread" : "No events"];
    // The chart is of one side, whatever the other views compare.
    super.show(result, { ...header, comparison: "none", standing_out: undefined });
  }

  /** @param {Box} box */
  amountsOf(box) {
    return this.amounts.get(`${box.row} ${box.left}`) || [];
  }

  /** Whether the boxes are of the range in the URL. */
  isCurrent() {
    return this.time === optionValue("time");
  }

  refresh() {
    const { result, chart } = this;
    if (!this.data || !result) return null;
    const { header, boxes } = this.data;
    const isTimed = result.measures.every((measure) => !measure || measure.is_time);
    for (const box of boxes === this.captioned ? [] : boxes.rows.flat()) {
      const sum = this.amountsOf(box).reduce((all, amount) => all + amount, 0);
      box.figure = box.row === 0 || !isTimed ? "" : formatDuration(sum);
      const count = box.widestMember && Number(box.frame.captions[box.frame.captions.length - 1]);
      if (count) box.frame.captions = [formatCount(count, "short call"), formatCount(count, "call"), String(count)];
    }
    this.captioned = boxes;
    if (this.isCurrent()) {
      const span = this.settling && chart.scene ? chart.scene.span : parseSpan(parameter("z"));
      const isSearching = !!result.matches && result.matches.count > 0;
      /** @type {import("../flame/painter.js").Scene} */
      const scene = { boxes, header, span, selected: selected(), isSearching, isInverted: false };
      if (result.waits.length) scene.overlay = (painter, port) => paintWaits(painter, port, result, scene.span);
      chart.show(scene);
      this.onMove(partOf(result, span));
    }
    const note = searchNote(header, result);
    // The boxes are of all time, but the figure is of the sample type, as in the other views.
    const type = result.matches?.count ? `${header.type}: ` : "";
    return note && !note.is_error ? { text: `${type}${note.text} on this thread` } : note;
  }

  /** @param {Span} span */
  onSpan(span) {
    super.onSpan(span);
    if (this.result) this.onMove(partOf(this.result, span));
  }

  /**
   * @param {Header} header
   * @param {Box} box
   */
  describe(header, box) {
    const result = /** @type {ChartResult} */ (this.result);
    const { frame } = box;
    const { start, end } = partOf(result, { from: box.left, to: box.left + box.width });
    const [from, to] = [start, end].map((time) => `${formatSeconds(time, (end - start) / 100)}s`);
    const place = frame.function ? frame.file : frame.binary;
    const amounts = describeAmounts(result.measures, this.amountsOf(box), header);
    return [
      el("div", "name", frame.captions[0], box.inlined && el("span", "tag", "inlined")),
      place && el("div", "muted place", place),
      el("div", "muted", `From ${from} to ${to}`),
      ...amounts.map(([name, amount]) => el("div", "figure", el("span", "muted", name), amount)),
      box.widestMember > 0 && el("div", "muted", "Click to see them."),
    ];
  }

  /** @param {Box} box a click selects its function, since its callers and callees are another view */
  pivotUrl(box) {
    const { identity } = box.frame;
    return box.widestMember ? this.zoomUrl(box) : urlWith(selecting(identity ? [identity] : []));
  }

  /** @param {Box} box a group opens at the pointer, since its calls are alike throughout */
  zoomUrl(box) {
    const { scene, sheet } = this.chart;
    if (!box.widestMember || !scene) return super.zoomUrl(box);
    const sight = scene.span.to - scene.span.from;
    const width = Math.min(box.width, sight / 2, Math.max(box.widestMember * CALLS_IN_SIGHT, sight / GROUP_ZOOM));
    const pointer = scene.span.from + shareAt(sheet, { clientX: this.tooltip.point.x }) * sight;
    const left = Math.max(Math.min(pointer - width / 2, box.left + box.width - width), box.left);
    return urlWith({ z: formatSpan(spanAt(left, width)) });
  }

  /** @param {Box} box */
  boxActions(box) {
    const actions = super.boxActions(box);
    return { ...actions, pivot: { ...actions.pivot, label: box.widestMember ? "Open" : "Select" } };
  }

  /** The part of the recording that is in sight, as the option `time` takes it; empty for all. */
  timeInSight() {
    const { result } = this;
    if (!result || !this.isCurrent() || !parameter("z")) return optionValue("time");
    const stretch = partOf(result, parseSpan(parameter("z")));
    return formatStretch(stretch, (stretch.end - stretch.start) / 10000);
  }

  /** @returns {Action} */
  rangeAction() {
    const { result } = this;
    const box = this.chart.pointed;
    const left = result && box && result.start + Math.round(box.left * result.after);
    const time = box && left !== null ? formatStretch({ start: left, end: left + box.after }) : this.timeInSight();
    return { label: "Choose its time as the range", key: "t", href: () => urlWith(optionChanges({ time })) };
  }

  /** @returns {Action} */
  compareAction() {
    const time = this.timeInSight();
    const href = () => urlWith({ ...optionChanges({ time, base_inputs: "rest" }), p: "" }, "flamegraph");
    const hint = time ? "Shows how this range differs from the rest of the time (v)" : "First drag across the tracks";
    return { label: "Compare with the rest", key: "v", hint, href: time ? href : undefined };
  }

  keyActions() {
    const shared = super.keyActions().filter((action) => action && action.key !== "i" && action.key !== "Escape");
    const leaves = optionValue("time") !== "" && !parameter("sel") && !parameter("q");
    const leaving = parameter("z") ? { z: "" } : leaves && optionChanges(withoutRange());
    const leave = leaving ? { label: "Leave", key: "Escape", href: () => urlWith(leaving) } : null;
    return [...shared, leave, this.rangeAction(), this.compareAction()];
  }
}
