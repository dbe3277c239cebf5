// SPDX-License-Identifier: Apache-2.0
// The middle of the page: the view that the URL names, or the reason why there is none.

import { button, el, fill } from "../lib/dom.js";
import { selectedNames } from "../lib/selection.js";
import { Feed, dataAddress } from "../lib/server.js";
import { currentView, stateLink, urlWith } from "../lib/url.js";
import { openOptions, withoutFilters } from "../panels/filters.js";
import { VIEWS } from "./table.js";

/**
 * @param {string} title
 * @param {string} reason
 */
function messageCard(title, reason) {
  const remedies = el(
    "p",
    "remedies",
    button("Edit the filters", () => openOptions()),
    stateLink("Remove the filters", () => urlWith(withoutFilters()), { class: "button" }),
    selectedNames().some((name) => name.startsWith("[")) &&
      stateLink("Why it has no name", () => urlWith({}, "explain"), { class: "button" }),
    stateLink("Start afresh", () => "flamegraph", { class: "button" })
  );
  return el("div", { class: "message", role: "alert" }, el("h2", "", title), el("pre", "", reason), remedies);
}

/** @param {URLSearchParams} [parameters] */
export function stageAddress(parameters) {
  return dataAddress(currentView(), { reads: VIEWS[currentView()].reads }, parameters);
}

export class Stage {
  /** @param {import("../panels/toolbar.js").Toolbar} toolbar */
  constructor(toolbar) {
    this.toolbar = toolbar;
    this.warnings = el("div", { id: "warnings", role: "status" });
    this.element = el("main");
    /** @type {Map<string, View<any>>} */
    this.views = new Map();
    /** @type {View<any> | null} the one that is shown */
    this.view = null;
    this.feed = new Feed((reply) => this.show(reply));
  }

  /** Follows the URL. The old view stays in sight until the new data is there. */
  refresh() {
    this.feed.follow(stageAddress());
    this.element.setAttribute("aria-busy", String(this.feed.pending !== null));
    this.toolbar.search.showNote(this.view && this.view.refresh());
  }

  /** @param {Reply<any>} reply */
  show(reply) {
    this.element.setAttribute("aria-busy", "false");
    fill(this.warnings, "error" in reply ? [] : reply.warnings.map((warning) => el("p", "", warning)));
    if ("error" in reply) {
      const names = reply.no_match ? selectedNames().join(", ") : "";
      const reason = names ? reply.error.replace(/.*/, () => `There is nothing to list for ${names}.`) : reply.error;
      this.showMessage(reply.no_match ? "Nothing matches" : "This view cannot be shown", reason);
      return;
    }
    const header = { ...reply.header, standing_out: reply.standing_out && new Set(reply.standing_out) };
    this.toolbar.show(header);
    if (header.after + header.before === 0 && currentView() !== "explain") {
      this.showMessage("No samples match", `No sample with a value of ${header.type} is left to show.`);
      return;
    }
    const expect = (/** @type {string} */ url) =>
      this.feed.expect(stageAddress(new URL(url, location.href).searchParams));
    const view = this.views.get(currentView()) || VIEWS[currentView()].create(expect);
    this.views.set(currentView(), view);
    if (view !== this.view) fill(this.element, [view.element]);
    this.view = view;
    this.element.classList.toggle("comparison", header.comparison !== "none");
    view.show(reply.result, header);
    this.toolbar.search.showNote(view.refresh());
  }

  /**
   * @param {string} title
   * @param {string} reason
   */
  showMessage(title, reason) {
    this.view = null;
    fill(this.element, [messageCard(title, reason)]);
  }
}
