// SPDX-License-Identifier: Apache-2.0
// The list of threads by process, each with its track: choosing threads, and dragging a range of time.

import { button, el, fill } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { optionChanges } from "../lib/options.js";
import { placeWithin } from "../lib/popups.js";
import { Feed, dataAddress } from "../lib/server.js";
import { changeUrl, parameter, urlWith } from "../lib/url.js";
import { withoutRange } from "../panels/filters.js";
import { listenForDrags, markTimes, shareAt } from "./ruler.js";
import { describeAmounts, formatSeconds, formatStretch, partOf } from "./time.js";
import { TRACK_HEIGHT, TrackPainter } from "./track_painter.js";

/** Detail is fetched for this many rows at a time, so that a little scrolling needs no more. */
const ROWS_IN_BLOCK = 16;

/**
 * A process's heading, which has no track, or a thread.
 * @typedef {{ name: string, number: string, ids: string[], track: Track | null, element: HTMLElement }} Row
 */
/** @typedef {{ ctrlKey: boolean, metaKey: boolean, shiftKey: boolean }} Modifiers */

/** @param {Track} track a thread has one for each name that it went by */
function keyOf(track) {
  return `${track.id} ${track.name}`;
}

/**
 * The busiest process comes first, and its threads in the order of their ids.
 * @param {Track[]} tracks the busiest first
 */
function byProcess(tracks) {
  /** @type {Map<number | string, Track[]>} */
  const processes = new Map();
  for (const track of tracks) {
    const key = track.pid || track.process;
    const threads = processes.get(key) || [];
    threads.push(track);
    processes.set(key, threads);
  }
  const order = (/** @type {Track} */ a, /** @type {Track} */ b) =>
    Math.abs(a.tid) - Math.abs(b.tid) || keyOf(a).localeCompare(keyOf(b), "en", { numeric: true });
  return [...processes.values()].map((threads) => threads.sort(order));
}

/**
 * The address of some tracks, whichever threads and range the other views have.
 * @param {string} time empty for the whole recording
 * @param {string[]} ids none for all
 */
function tracksAddress(time, ids) {
  const url = urlWith(optionChanges({ ...withoutRange(), time, tid: ids.join(",") }));
  return dataAddress("threads", {}, new URL(url, location.href).searchParams);
}

export class Tracks {
  constructor() {
    this.ruler = el("div", "ruler");
    this.heading = el("div", "gutter muted");
    this.names = el("div", { class: "gutter track-names", role: "group", "aria-label": "Threads" });
    this.canvas = el("canvas");
    this.painter = new TrackPainter(this.canvas);
    this.band = el("div", { class: "drag-band", hidden: "hidden" });
    this.lanes = el("div", "track-lanes", this.canvas, this.band);
    this.scroller = el("div", "track-scroller", this.names, this.lanes);
    this.tooltip = el("div", { class: "tooltip", role: "status", hidden: "hidden" });
    this.element = el("div", "tracks", el("div", "axis", this.heading, this.ruler), this.scroller, this.tooltip);

    /** @type {Row[]} */
    this.rows = [];
    /** @type {ThreadsResult | null} over the whole recording; it gives the rows, so that they stay in place */
    this.whole = null;
    /** @type {{ result: ThreadsResult, tracks: Map<string, Track>, ids: string[] } | null} as last asked for */
    this.detail = null;
    this.time = "";
    /** @type {string[]} the threads whose detail was last asked for; none stands for all */
    this.asked = [];
    /** @type {{ result: ChartResult, header: Header } | null} */
    this.chart = null;
    /** @type {Stretch} */
    this.shown = { start: 0, end: 1 };
    /** The row from which a click with Shift extends the choice. */
    this.anchor = 0;
    /** @type {number | null} */
    this.place = null;
    this.frameRequest = 0;
    this.wholeFeed = new Feed((reply) => this.showRows("error" in reply ? reply.error : reply.result));
    this.detailFeed = new Feed((reply) => {
      const result = /** @type {ThreadsResult | null} */ ("error" in reply ? null : reply.result);
      const tracks = new Map(result?.tracks.map((track) => [keyOf(track), track]));
      this.detail = result && { result, tracks, ids: this.asked };
      this.paint();
    });
    this.listen();
  }

  listen() {
    const { lanes, scroller } = this;
    const onMove = () => {
      if (scroller.isConnected) this.fetch();
      this.paint();
    };
    new ResizeObserver(onMove).observe(scroller);
    window.addEventListener("themechange", () => this.paint());
    scroller.addEventListener("scroll", onMove);
    const onDrag = (/** @type {Span} */ span, /** @type {PointerEvent} */ press) => {
      const row = this.rows[this.rowAt(press)];
      const time = formatStretch(partOf(this.shown, span), (this.shown.end - this.shown.start) / lanes.clientWidth);
      changeUrl({ ...optionChanges({ time }), ...(row && row.track && { track: row.track.id }) });
    };
    listenForDrags(lanes, this.band, { onDrag, onClick: (press) => this.choose(this.rowAt(press), press) });
    listenForDrags(this.ruler, this.band, { onDrag });
    lanes.addEventListener("pointermove", (event) => this.describe(event));
    lanes.addEventListener("pointerleave", () => (this.tooltip.hidden = true));
    this.names.addEventListener("keydown", (event) => {
      const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const next = this.rows[this.rows.findIndex((row) => row.element === event.target) + step];
      if (next) next.element.focus();
    });
  }

  /**
   * The index of the row under the pointer, or -1.
   * @param {{ clientY: number }} event
   */
  rowAt({ clientY }) {
    if (clientY < this.scroller.getBoundingClientRect().top) return -1;
    return Math.floor((clientY - this.lanes.getBoundingClientRect().top) / TRACK_HEIGHT);
  }

  /**
   * Chooses the row's threads, or all if they were the choice. Ctrl adds or removes them, and Shift adds those between.
   * @param {number} index
   * @param {Modifiers} event
   */
  choose(index, event) {
    const row = this.rows[index];
    if (!row || !this.chart) return;
    const { chosen } = this.chart.result;
    const listed = new Set(this.rows.flatMap((each) => each.ids));
    const others = chosen.filter((id) => !row.ids.includes(id) && listed.has(id));
    const wasChosen = row.ids.every((id) => chosen.includes(id));
    let ids = wasChosen && !others.length ? [] : row.ids;
    if (event.shiftKey) {
      const between = this.rows.slice(Math.min(this.anchor, index), Math.max(this.anchor, index) + 1);
      ids = [...others, ...row.ids, ...between.flatMap((each) => (each.track ? each.ids : []))];
    } else if (event.ctrlKey || event.metaKey) {
      ids = wasChosen ? others : [...others, ...row.ids];
    } else if (ids.length && !row.track && row.number) {
      ids = [`${row.number}:`];
    }
    this.anchor = index;
    const z = parameter("z"); // the axis stays as it is
    changeUrl({ ...optionChanges({ tid: [...new Set(ids)].join(",") }), track: row.track ? row.track.id : "", z });
  }

  /** @param {ThreadsResult | string} result or why there is none */
  showRows(result) {
    this.whole = typeof result === "string" ? null : result;
    this.rows = [];
    const add = (/** @type {Omit<Row, "element">} */ row) => {
      const index = this.rows.length;
      const label = el("span", "", el("span", "name", row.name), el("span", "muted", row.number));
      const attributes = { class: row.track ? "bare thread" : "bare process", title: `${row.name} ${row.number}` };
      const element = button(label, (event) => this.choose(index, event), attributes);
      element.tabIndex = index ? -1 : 0;
      this.rows.push({ ...row, element });
    };
    for (const threads of byProcess(this.whole ? this.whole.tracks : [])) {
      const { pid, process } = threads[0];
      const ids = threads.map((track) => track.id);
      if (pid || process) add({ name: process || "Process", number: pid ? String(pid) : "", ids, track: null });
      for (const track of threads) {
        add({ name: track.name || "Thread", number: track.tid > 0 ? String(track.tid) : "", ids: [track.id], track });
      }
    }
    fill(
      this.names,
      this.rows.map((row) => row.element)
    );
    if (typeof result === "string") {
      fill(this.heading, [el("span", { class: "problem", title: result }, "No tracks")]);
    } else {
      const count = formatCount(new Set(result.tracks.map((track) => track.id)).size, "thread");
      fill(this.heading, [result.dropped ? `The busiest ${count}; ${result.dropped} more` : count]);
    }
    this.markChosen(true);
    if (this.place !== null) this.scrollTo(this.place);
    this.fetch();
    this.paint();
  }

  /** @param {number} place takes effect again once the rows that are on their way have come */
  scrollTo(place) {
    this.scroller.scrollTop = place;
    this.place = this.wholeFeed.pending ? place : null;
  }

  /** @param {boolean} reveals whether to scroll to the thread of the flame chart */
  markChosen(reveals) {
    const thread = this.chart?.result.thread?.id;
    const ids = new Set(this.chart?.result.chosen);
    for (const { element, track, ids: own } of this.rows) {
      element.setAttribute("aria-pressed", String(own.every((id) => ids.has(id))));
      element.setAttribute("aria-current", String(!!track && track.id === thread));
    }
    const top = TRACK_HEIGHT * this.rows.findIndex((row) => row.track && row.track.id === thread);
    const { scrollTop, clientHeight } = this.scroller;
    if (reveals && top >= 0 && (top + TRACK_HEIGHT <= scrollTop || top >= scrollTop + clientHeight)) {
      this.scroller.scrollTop = top - clientHeight / 2;
    }
  }

  /**
   * @param {ChartResult} result
   * @param {Header} header
   */
  show(result, header) {
    const reveals = !this.chart || this.chart.result.thread?.id !== result.thread?.id;
    this.chart = { result, header };
    this.markChosen(reveals);
    this.paint();
  }

  /**
   * Asks for the whole recording, and for the detail of the rows that are in sight or near it.
   * @param {string} [time] the range that will be shown, as the option takes it; empty for all
   */
  fetch(time = this.time) {
    this.time = time;
    this.wholeFeed.follow(tracksAddress("", []));
    if (time && this.whole) {
      const { scrollTop, clientHeight } = this.scroller;
      const blockAt = (/** @type {number} */ y) => ROWS_IN_BLOCK * Math.floor(y / TRACK_HEIGHT / ROWS_IN_BLOCK);
      const near = this.rows.slice(blockAt(scrollTop), blockAt(scrollTop + clientHeight) + ROWS_IN_BLOCK);
      this.asked = near.length < this.rows.length ? near.flatMap((row) => (row.track ? row.ids : [])) : [];
      this.detailFeed.follow(tracksAddress(time, this.asked));
    } else {
      this.detailFeed.stop();
      this.detail = null;
    }
    this.element.setAttribute("aria-busy", String(this.isBusy()));
  }

  isBusy() {
    return this.wholeFeed.pending !== null || this.detailFeed.pending !== null;
  }

  /** @param {Stretch} stretch fills the width */
  moveTo(stretch) {
    this.shown = stretch;
    this.paintSoon();
  }

  /**
   * The finest data that covers what is shown, and the thread's track in it, if it has one there.
   * @param {Track} track
   */
  finest(track) {
    const { detail, shown } = this;
    const slack = (shown.end - shown.start) / 1000;
    const covers = detail && detail.result.start <= shown.start + slack && detail.result.end >= shown.end - slack;
    if (covers) {
      const found = detail.tracks.get(keyOf(track));
      if (found || !detail.ids.length || detail.ids.includes(track.id)) return { result: detail.result, track: found };
    }
    return { result: /** @type {ThreadsResult} */ (this.whole), track };
  }

  paintSoon() {
    this.frameRequest = this.frameRequest || requestAnimationFrame(() => this.paint());
  }

  paint() {
    cancelAnimationFrame(this.frameRequest);
    this.frameRequest = 0;
    if (!this.element.isConnected) return;
    const { scrollTop, clientHeight } = this.scroller;
    const hasChoice = !!this.chart && this.chart.result.chosen.length > 0;
    const first = Math.floor(scrollTop / TRACK_HEIGHT);
    const lanes = this.rows.slice(first, first + clientHeight / TRACK_HEIGHT + 2).flatMap((row, index) => {
      const { result, track } = row.track ? this.finest(row.track) : { result: null, track: null };
      const isFaint = hasChoice && row.element.getAttribute("aria-pressed") === "false";
      const top = (first + index) * TRACK_HEIGHT - scrollTop;
      return result && track ? [{ levels: track.levels, covers: result, top, isFaint }] : [];
    });
    const height = Math.min(clientHeight, this.rows.length * TRACK_HEIGHT);
    this.painter.paint(lanes, this.shown, { width: this.lanes.clientWidth, height });
    markTimes(this.ruler, this.shown);
    this.element.setAttribute("aria-busy", String(this.isBusy()));
    if (this.whole && !this.isBusy()) performance.mark("tracks-painted");
  }

  /** @param {PointerEvent} event */
  describe(event) {
    const row = this.rows[this.rowAt(event)];
    this.tooltip.hidden = !row || !row.track || !this.band.hidden;
    if (!row || !row.track || !this.chart) return;
    const { result, track } = this.finest(row.track);
    const length = this.shown.end - this.shown.start;
    const at = (/** @type {number} */ time) => `${formatSeconds(time, length / 1000)}s`;
    const amounts = track ? describeAmounts(result.measures, track.amounts, this.chart.header) : [];
    fill(this.tooltip, [
      el("div", "name", row.name, row.number && el("span", "tag", row.number)),
      el("div", "muted", `At ${at(this.shown.start + shareAt(this.lanes, event) * length)}`),
      el("div", "muted", `${track ? "From" : "Nothing from"} ${at(result.start)} to ${at(result.end)}`),
      ...amounts.map(([name, amount]) => el("div", "figure", el("span", "muted", name), amount)),
    ]);
    placeWithin(this.tooltip, event.clientX + 12, event.clientY + 16);
  }
}
