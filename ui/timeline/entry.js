// SPDX-License-Identifier: Apache-2.0
// The timeline's row in the table of views. It shows threads if samples have times, and otherwise a series of inputs.

import { site } from "../lib/options.js";
import { SeriesView } from "./series.js";
import { ThreadsView } from "./threads.js";

/** As in analysis/trend.h. */
const LEAST_POINTS = 3;

export const TIMELINE_VIEW = site.has_event_times
  ? {
      title: "Timeline",
      reads: ["q", "z", "open", "track"],
      hint: "Click a thread, with Ctrl or Shift for several, and drag for a range. Every other view follows.",
      showsEmpty: true,
      create: () => new ThreadsView(),
    }
  : {
      title: site.sources.filter((input) => !input.is_base).length >= LEAST_POINTS ? "Timeline" : "",
      reads: [],
      hint: "Click a moment to show that input in every view. Drag from one to another to compare the two.",
      showsEmpty: true,
      create: () => new SeriesView(),
    };

/** @type {[string, string][]} */
export const TIMELINE_HELP = [
  ["Click on a thread", "Choose it; with Ctrl or Shift, several"],
  ["Drag across the tracks", "Choose a range of time"],
  ["Click, Enter on a box", "Select the function; zoom and menu are as in the flame graph"],
  ["t", "Choose the time of the box, or else of the zoom, as the range"],
  ["v", "Compare what is in sight with the rest of the time"],
  ["Esc", "Leave the zoom, then the selection, then the range"],
];
