// SPDX-License-Identifier: Apache-2.0
// Remembers how far the view was scrolled or panned at each URL, for Back, Forward and a reload.

import { withStorage } from "./storage.js";
import { onUrlChange } from "./url.js";

const STORAGE_KEY = "trueprof-places";
const PLACES_STORED = 50;

export class Places {
  /** Make it before anything else listens to the URL, so that it sees the view as it was left. */
  constructor() {
    /** @type {Map<string, unknown>} by URL, the latest last */
    this.places = new Map(JSON.parse(withStorage("sessionStorage", (each) => each.getItem(STORAGE_KEY)) || "[]"));
    /** @type {{ url: string, view: View<any> } | null} */
    this.shown = null;
    const [load] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    this.isReturning = !!load && load.type !== "navigate";
    onUrlChange((isReturn) => {
      this.leave();
      this.shown = null;
      this.isReturning = isReturn;
    });
    window.addEventListener("pagehide", () => {
      this.leave();
      const latest = JSON.stringify([...this.places].slice(-PLACES_STORED));
      withStorage("sessionStorage", (each) => each.setItem(STORAGE_KEY, latest));
    });
  }

  leave() {
    if (!this.shown) return;
    const { url, view } = this.shown;
    this.places.delete(url);
    this.places.set(url, view.place ? view.place() : view.element.scrollTop);
  }

  /**
   * @param {View<any>} view now shows what the URL asks for
   * @returns {boolean} whether it was put back where it had been
   */
  arrive(view) {
    const place = this.isReturning ? this.places.get(location.href) : undefined;
    this.shown = { url: location.href, view };
    this.isReturning = false;
    if (place === undefined) return false;
    if (view.restore) view.restore(place);
    else view.element.scrollTop = Number(place);
    return true;
  }
}
