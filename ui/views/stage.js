// SPDX-License-Identifier: Apache-2.0
// The middle of the page: the view that the URL names, or the reason why there is none.

import { el, fill } from "../lib/dom.js";
import { FrameSet } from "../lib/identity.js";
import { Places } from "../lib/places.js";
import { Feed, dataAddress } from "../lib/server.js";
import { currentView, parameter } from "../lib/url.js";
import { searchNote } from "../panels/search.js";
import { failureCard, noSamplesCard } from "./message.js";
import { VIEWS } from "./table.js";

/** @param {URLSearchParams} [parameters] */
export function stageAddress(parameters) {
  return dataAddress(currentView(), { reads: VIEWS[currentView()].reads }, parameters);
}

/**
 * @typedef {object} StageListener
 * @property {(header: Header | null) => void} onHeader
 * @property {(note: SearchNote | null) => void} onSearchNote
 */

export class Stage {
  /** @param {StageListener} listener */
  constructor(listener) {
    this.listener = listener;
    this.places = new Places();
    this.warnings = el("div", { id: "warnings", role: "status" });
    this.element = el("main");
    /** @type {Map<string, View<any>>} */
    this.views = new Map();
    /** @type {View<any> | null} the one that is shown */
    this.view = null;
    /** @type {Header | null} */
    this.header = null;
    this.feed = new Feed((reply) => this.show(reply));
    /** @type {{ result: SearchResult, frames: FrameSet } | null} for a view whose own data has no search */
    this.found = null;
    this.searchFeed = new Feed((reply) => this.showSearch(reply));
    /** The search whose first match has been brought into view. */
    this.revealed = "";
  }

  /** Follows the URL. The old view stays in sight until the new data is there. */
  refresh() {
    this.feed.follow(stageAddress());
    if (parameter("q") && !VIEWS[currentView()].reads.includes("q")) {
      this.searchFeed.follow(dataAddress("search", { reads: ["q"] }));
    } else {
      this.searchFeed.stop();
      this.found = null;
    }
    this.refreshView();
  }

  refreshView() {
    const { view, header, found } = this;
    const isBusy = this.feed.pending !== null || this.searchFeed.pending !== null;
    this.element.setAttribute("aria-busy", String(isBusy));
    const note = view && view.refresh ? view.refresh() : null;
    const matches = view && view.named ? view.named.mark(found && found.frames) : [];
    const isListed = !view || !view.named || matches.length > 0;
    this.listener.onSearchNote(found && header ? searchNote(header, found.result, isListed) : note);
    if (!view || this.feed.pending) return;

    const search = `${currentView()} ${parameter("q")}`;
    if (this.places.arrive(view)) this.revealed = search;
    if (isBusy || search === this.revealed) return;
    this.revealed = search;
    if (view.revealMatch) view.revealMatch(matches);
    else if (matches.length) matches[0].scrollIntoView({ block: "nearest" });
  }

  /** @param {Reply<SearchResult>} reply */
  showSearch(reply) {
    this.found = "error" in reply ? null : { result: reply.result, frames: new FrameSet(reply.result) };
    this.refreshView();
  }

  /** @param {Reply<any>} reply */
  show(reply) {
    const standing_out = reply.standing_out && new FrameSet(reply.standing_out);
    const header = (this.header = reply.header ? { ...reply.header, standing_out } : null);
    const warnings = (reply.warnings || []).map((warning) => el("p", "", warning));
    fill(this.warnings, warnings);
    this.listener.onHeader(header);
    const isEmpty = header && header.after + header.before === 0 && !VIEWS[currentView()].showsEmpty;
    if (header && isEmpty) this.showMessage(noSamplesCard(header));
    else if ("error" in reply) this.showMessage(failureCard(reply));
    else if (header) this.showView(reply.result, header);
    this.refreshView();
  }

  /**
   * @param {unknown} result
   * @param {Header} header
   */
  showView(result, header) {
    const expect = (/** @type {string} */ url) =>
      this.feed.expect(stageAddress(new URL(url, location.href).searchParams));
    const view = this.views.get(currentView()) || VIEWS[currentView()].create(expect);
    this.views.set(currentView(), view);
    if (view !== this.view) fill(this.element, [view.element]);
    this.view = view;
    this.element.classList.toggle("comparison", header.comparison !== "none");
    view.show(result, header);
  }

  /** @param {HTMLElement} card */
  showMessage(card) {
    this.view = null;
    fill(this.element, [card]);
  }
}
