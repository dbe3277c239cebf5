// SPDX-License-Identifier: Apache-2.0
// The table of views, by the last part of their path.

import { FlameView } from "../flame/view.js";
import { frameActions } from "../lib/actions.js";
import { TIMELINE_VIEW } from "../timeline/entry.js";
import { ExplainView } from "./explain.js";
import { GraphView } from "./graph.js";
import { ListingView } from "./listing.js";
import { PeekView } from "./peek.js";
import { TopView } from "./top.js";

/**
 * @typedef {object} ViewEntry
 * @property {string} title a view without one has no tab
 * @property {string[]} reads the page's own parameters that shape the view's data
 * @property {string} hint
 * @property {boolean} [showsEmpty] it has something to show even if no sample has a cost
 * @property {(expect: Expect) => View<any>} create
 */

/** @type {Record<string, ViewEntry>} */
export const VIEWS = {
  flamegraph: {
    title: "Flame graph",
    reads: ["p", "q", "z", "inv", "open"],
    hint: "Click a function for its callers and callees. Double-click to zoom. Right-click for its source and filters.",
    create: (expect) => new FlameView(frameActions, expect),
  },
  graph: {
    title: "Graph",
    reads: [],
    hint: "Click a node to select it, with Shift for several. Drag to pan, and scroll to zoom.",
    create: () => new GraphView(),
  },
  top: {
    title: "Top",
    reads: ["by", "rev"],
    hint: "Click a row to select it, with Shift for several. Flat is a function's own cost; cum adds its callees'.",
    create: () => new TopView(),
  },
  peek: {
    title: "Peek",
    reads: ["sel"],
    hint: "Callers are above each function and callees below. Click one to go there.",
    create: () => new PeekView(),
  },
  source: {
    title: "Source",
    reads: ["sel"],
    hint: "Click a line to see its instructions. Select a function in another view, or search, to list only that.",
    create: () => new ListingView(false),
  },
  disasm: {
    title: "Disassembly",
    reads: ["sel"],
    hint: "Select a function in another view, or search, to list only that.",
    create: () => new ListingView(true),
  },
  tracks: TIMELINE_VIEW,
  explain: {
    title: "",
    reads: [],
    hint: "The same as trueprof -explain.",
    showsEmpty: true,
    create: () => new ExplainView(),
  },
};
