// SPDX-License-Identifier: Apache-2.0
// The flame graph view: turns clicks and keys into changes of the URL, and the URL into a scene.

import { el } from "../lib/dom.js";
import { formatIdentity } from "../lib/identity.js";
import { openMenu, perform } from "../lib/popups.js";
import { selected, selecting } from "../lib/selection.js";
import { changeUrl, goTo, parameter, urlWith } from "../lib/url.js";
import { searchNote } from "../panels/search.js";
import { FlameBar, isInverted, openedTemplates } from "./bar.js";
import { Boxes, widthWithin } from "./boxes.js";
import { Chart } from "./chart.js";
import { reserveColours } from "./palette.js";
import { formatSpan, parseSpan, spanAt, zoomSpan } from "./span.js";
import { Tooltip } from "./tooltip.js";

/** How long a zoom or a drag must rest before it enters the URL, and finer boxes are fetched. */
const SETTLE_MS = 120;
/** How long the pointer must stay on a box before what a click would show is fetched. */
const REST_MS = 50;
/** An opened group fills the window with at most this many of its widest member. */
const MEMBERS_IN_SIGHT = 40;

/** @implements {View<FlameResult>} */
export class FlameView {
  /**
   * @param {(identities: Identity[]) => (Action | null)[]} [moreActions] for the menu of a box
   * @param {Expect} [expect]
   */
  constructor(moreActions = () => [], expect = () => {}) {
    this.moreActions = moreActions;
    this.expect = expect;
    this.resting = 0;
    this.bar = new FlameBar();
    this.tooltip = new Tooltip();
    this.chart = new Chart({
      onPoint: (box, point) => this.onPoint(box, point),
      onClick: (box, event) => this.onClick(box, event),
      onSpan: (span) => this.onSpan(span),
      onLeave: () => {
        this.data = null;
        this.chart.point(null, this.tooltip.point);
      },
    });
    this.element = el("div", "flame", this.bar.element, this.chart.element, this.tooltip.element);
    /** @type {{ result: FlameResult, header: Header, boxes: Boxes, isInverted: boolean, pivot: string } | null} */
    this.data = null;
    this.settling = 0;
    /** The URL that zooms to the box last clicked, for when a second click follows. */
    this.doubleClickUrl = "";
    /** @type {Map<string, number>} how far each pivot and direction was scrolled when it was left */
    this.scrolls = new Map();

    this.chart.element.addEventListener("blur", () => this.tooltip.hide());
    this.chart.canvas.addEventListener("contextmenu", (event) => {
      const box = this.chart.boxAt(event);
      if (box) event.preventDefault();
      if (box) this.openBoxMenu(box, event);
    });
  }

  /**
   * @param {FlameResult} result
   * @param {Header} header
   */
  show(result, header) {
    const old = this.data;
    const boxes = new Boxes(result, header, isInverted());
    const data = (this.data = { result, header, boxes, isInverted: isInverted(), pivot: parameter("p") });
    if (!old) reserveColours(boxes.rows.flat().filter((box) => !box.frame.unnamed));
    const [last, next] = [old, data].map((each) => (each ? `${each.isInverted} ${each.pivot}` : ""));
    this.scrolls.set(last, this.chart.scrolled);
    this.refresh();
    this.chart.point(last === next ? this.chart.pointed : null, this.tooltip.point);
    const scrolled = this.scrolls.get(next);
    if (old && scrolled !== undefined) this.chart.scrolled = scrolled;
    else this.chart.scrollToStart();
    this.chart.paint();
    if (document.activeElement === document.body) this.chart.element.focus({ preventScroll: true });
    performance.mark("flame-painted");
  }

  refresh() {
    if (!this.data) return null;
    const { result, header, boxes, pivot } = this.data;
    const { scene } = this.chart;
    // Until the boxes for a new pivot or direction arrive, the old ones stay as they are.
    if (pivot === parameter("p") && this.data.isInverted === isInverted()) {
      this.bar.show(result, header);
      this.chart.show({
        boxes,
        header,
        span: this.settling && scene ? scene.span : parseSpan(parameter("z")),
        selected: selected(),
        isSearching: !!result.matches && result.matches.count > 0,
        isInverted: this.data.isInverted,
      });
    }
    return searchNote(header, result);
  }

  place() {
    return this.chart.scrolled;
  }

  /** @param {number} scrolled */
  restore(scrolled) {
    this.chart.scrolled = scrolled;
  }

  /** Unless a match is on screen, goes to the one nearest row 0, and within the zoom if there is one. */
  revealMatch() {
    const { chart } = this;
    if (!chart.scene) return;
    const { boxes, span } = chart.scene;
    const matches = boxes.rows.flat().filter((box) => box.matches);
    const inSpan = matches.filter((box) => widthWithin(box, span) > 0);
    const [first] = (inSpan.length ? inSpan : matches).sort((a, b) => Math.abs(a.row) - Math.abs(b.row));
    if (first && !inSpan.some((box) => chart.isRowInSight(box.row))) chart.bringIntoSight(first);
  }

  pointedAt() {
    return (this.chart.pointed && this.chart.pointed.frame.identity) || null;
  }

  cursorAt() {
    return this.chart.isCursor ? this.pointedAt() : null;
  }

  /**
   * @param {Box | null} box
   * @param {{ x: number, y: number }} point
   */
  onPoint(box, point) {
    if (box !== this.tooltip.box) {
      clearTimeout(this.resting);
      if (box) this.resting = window.setTimeout(() => this.expect(this.pivotUrl(box)), REST_MS);
    }
    if (box && this.data) this.tooltip.show(this.data.header, box, point);
    else this.tooltip.hide();
  }

  /** @param {Box} box what a click on it leads to */
  pivotUrl(box) {
    const { identity } = box.frame;
    if (box.widestMember) return this.zoomUrl(box);
    return urlWith(identity ? { p: formatIdentity(identity), ...selecting([identity]) } : { p: "", sel: "" });
  }

  /** @param {Box} box */
  zoomUrl(box) {
    const width = box.widestMember ? Math.min(box.width, box.widestMember * MEMBERS_IN_SIGHT) : box.width;
    return urlWith({ z: formatSpan(spanAt(box.left, width)) });
  }

  /**
   * Opening or merging a template rearranges all that lies within its boxes, so the zoom widens to show them whole.
   * @param {string} name
   * @param {string[]} open
   */
  openingUrl(name, open) {
    if (!this.chart.scene) return urlWith({ open });
    const { boxes, span } = this.chart.scene;
    const own = boxes.rows.flat().filter((box) => box.frame.function === name && widthWithin(box, span) > 0);
    const from = own.reduce((least, box) => Math.min(least, box.left), span.from);
    const to = own.reduce((most, box) => Math.max(most, box.left + box.width), span.to);
    return urlWith({ open, z: formatSpan(spanAt(from, to - from)) });
  }

  /** @param {Span} span */
  onSpan(span) {
    clearTimeout(this.settling);
    this.settling = window.setTimeout(() => {
      this.settling = 0;
      if (this.element.isConnected) changeUrl({ z: formatSpan(span) }, { replace: parameter("z") !== "" });
    }, SETTLE_MS);
  }

  /**
   * @param {Box} box
   * @returns {{ pivot: Action, zoom: Action, open: Action | null }}
   */
  boxActions(box) {
    const { frame } = box;
    const name = frame.function || "";
    const others = openedTemplates().filter((other) => other !== name);
    const isOpen = others.length < openedTemplates().length;
    const label = isOpen ? "Merge the instantiations" : `Open its ${frame.instantiations} instantiations`;
    const open = { label, key: "o", href: () => this.openingUrl(name, isOpen ? others : [...others, name]) };
    return {
      pivot: { label: box.widestMember ? "Open" : "Callers and callees", key: "Enter", href: () => this.pivotUrl(box) },
      zoom: { label: "Zoom", key: "z", href: () => this.zoomUrl(box) },
      open: isOpen || frame.instantiations ? open : null,
    };
  }

  /**
   * @param {Box | null} box
   * @param {MouseEvent} event
   */
  onClick(box, event) {
    if (event.detail === 2 && this.doubleClickUrl) {
      goTo(this.doubleClickUrl, { replace: true }); // in place of what the first click did
      return;
    }
    const actions = box && this.boxActions(box);
    this.doubleClickUrl = actions && actions.zoom.href ? actions.zoom.href() : "";
    if (box && !event.shiftKey) this.expect(this.pivotUrl(box)); // the server works while the page changes
    if (actions) perform(event.shiftKey ? actions.zoom : actions.pivot);
  }

  /**
   * @param {Box} box
   * @param {{ x: number, y: number }} point
   */
  openBoxMenu(box, point) {
    const { pivot, zoom, open } = this.boxActions(box);
    const more = box.frame.identity ? this.moreActions([box.frame.identity]) : [];
    const copy = { label: "Copy the name", run: () => navigator.clipboard.writeText(box.frame.captions[0]) };
    const own = [zoom, ...(open ? [open] : []), ...(navigator.clipboard ? [copy] : [])];
    openMenu([box.frame.captions[0], ...(more.length ? [...more, null] : [pivot]), ...own], point);
  }

  /** @returns {(Action | null)[]} what keys do at the moment */
  keyActions() {
    const { chart } = this;
    const { scene, pointed } = chart;
    if (!scene) return [];
    const { span, boxes } = scene;
    const centre = pointed ? (pointed.left + pointed.width / 2 - span.from) / (span.to - span.from) : 0.5;
    const zoomBy = (/** @type {number} */ factor) => () =>
      chart.moveTo(zoomSpan(span, factor, Math.min(Math.max(centre, 0), 1)));
    const arrows = ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"].map((key) => {
      const next = pointed ? boxes.neighbour(pointed, key, span) || pointed : chart.firstBox();
      return next && { label: "Move", key, run: () => chart.moveCursor(next) };
    });
    const leaving = parameter("z") ? "z" : parameter("p") && "p";
    return [
      ...arrows,
      ...["+", "="].map((key) => ({ label: "Zoom in", key, run: zoomBy(2) })),
      { label: "Zoom out", key: "-", run: zoomBy(1 / 2) },
      { label: "Invert", key: "i", href: () => urlWith({ inv: isInverted() ? "" : "t" }) },
      leaving ? { label: "Leave", key: "Escape", href: () => urlWith({ [leaving]: "" }) } : null,
      pointed && { label: "Menu", key: "m", run: () => this.openBoxMenu(pointed, chart.cornerOf(pointed)) },
      ...(pointed ? Object.values(this.boxActions(pointed)) : []),
    ];
  }
}
