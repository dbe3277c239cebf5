// SPDX-License-Identifier: Apache-2.0
// The two rows at the top of the page: the views and menus, then what is measured and what narrows it.

import { filterPattern, refineActions } from "../lib/actions.js";
import { button, dropdown, el, fill, icon, iconButton } from "../lib/dom.js";
import { optionChanges, optionProblem, optionValue, site } from "../lib/options.js";
import { menuButton } from "../lib/popups.js";
import { selectedNames } from "../lib/selection.js";
import { themeButton } from "../lib/theme.js";
import { changeUrl, currentView, goTo, parameter, stateLink, urlWith } from "../lib/url.js";
import { VIEWS } from "../views/table.js";
import { chip } from "./chip.js";
import { configMenu } from "./configs.js";
import { openOptions, optionChips, withoutFilters } from "./filters.js";
import { Headline } from "./headline.js";
import { SearchField } from "./search.js";
import { sourceLists } from "./sources.js";

/** @type {[string, string][]} */
const GRANULARITIES = [
  ["", "default"],
  ["functions", "functions"],
  ["filefunctions", "functions and files"],
  ["files", "files"],
  ["lines", "lines"],
  ["addresses", "addresses"],
];

/**
 * As in pprof, a view that lists functions takes them from the search if none is selected.
 * @param {string} view
 */
export function urlOfView(view) {
  const takesSearch = VIEWS[view].reads.includes("sel") && !selectedNames().length && parameter("q");
  return urlWith(takesSearch ? { ...optionChanges({ focus: parameter("q") }), q: "" } : {}, view);
}

export function toggleLabels() {
  changeUrl({ panel: parameter("panel") ? "" : "labels" }, { replace: true });
}

export class Toolbar {
  /** @param {() => void} onHelp */
  constructor(onHelp) {
    this.search = new SearchField((pattern) => this.onSearchEnter(pattern));
    this.headline = new Headline(() => urlWith({}, "explain"));
    this.tabs = Object.entries(VIEWS)
      .filter(([, view]) => view.title)
      .map(([name, view]) => stateLink(view.title, () => urlOfView(name), { "data-view": name }));
    this.labels = button("Labels", toggleLabels, { class: "quiet", title: "Filter and group by label (l)" });
    const types = site.sample_types.map((type, index) => /** @type {[string, string]} */ ([String(index), type]));
    this.types = dropdown("Sample type", types, (index) => this.onSampleType(Number(index)));
    this.types.hidden = true;
    this.granularity = dropdown("Granularity", GRANULARITIES, (granularity) =>
      changeUrl({ ...optionChanges({ granularity }), p: "" })
    );
    this.sources = sourceLists();
    this.chips = el("div", { class: "chips", id: "filters" });
    this.element = el("header", "", this.firstRow(onHelp), this.secondRow());
  }

  /** @param {() => void} onHelp */
  firstRow(onHelp) {
    const download = { href: "download", download: "profile.pb.gz", class: "quiet square", "aria-label": "Download" };
    const tools = el(
      "div",
      "tools",
      menuButton("Refine", () => this.refineMenu()),
      configMenu(),
      site.has_labels && this.labels,
      el("a", { ...download, title: "Download the profile" }, icon("download")),
      themeButton(),
      iconButton("help", "Keys and mouse (?)", onHelp)
    );
    const brand = stateLink("trueprof", () => "flamegraph", { class: "brand", title: "Start afresh" });
    return el("div", "toolbar", brand, el("nav", { "aria-label": "Views" }, ...this.tabs), this.search.element, tools);
  }

  secondRow() {
    const { program, total, unnamed } = this.headline;
    const choices = [
      ...this.sources.map((list) => list.element),
      el("label", "choice", el("span", "muted", "Detail"), this.granularity),
    ];
    return el("div", "headline", program, this.types, total, this.chips, unnamed, ...choices);
  }

  /** @param {number} index a type goes into the URL by its name, unless another has the same */
  onSampleType(index) {
    const name = site.sample_types[index];
    const isPlain = site.sample_types.indexOf(name) === index && /\D/.test(name);
    changeUrl({ si: isPlain ? name : String(index) });
  }

  /** @param {string} pattern */
  async onSearchEnter(pattern) {
    const problem = await optionProblem("focus", pattern);
    if (problem) this.search.showNote({ text: problem.replace(/^parsing focus regexp: /, ""), is_error: true });
    else if (currentView() === "flamegraph") changeUrl({ p: pattern, q: "" });
    else if (pattern) changeUrl({ ...optionChanges({ focus: pattern }), q: "", sel: "" });
  }

  async refineMenu() {
    const names = selectedNames();
    const search = parameter("q");
    const problem = await optionProblem("focus", search);
    const subject = search || names.join(", ") || "Select a function, or search";
    return [
      problem || subject,
      ...refineActions(problem ? "" : search || filterPattern(names)),
      null,
      { label: "Filters and options…", key: "e", run: () => openOptions() },
      { label: "Reset", key: "r", hint: "Remove every filter", run: () => goTo(urlWith(withoutFilters())) },
    ];
  }

  /** Follows the URL. */
  refresh() {
    for (const tab of this.tabs)
      tab.setAttribute("aria-current", tab.dataset.view === currentView() ? "page" : "false");
    this.labels.setAttribute("aria-pressed", String(parameter("panel") === "labels"));
    this.granularity.value = optionValue("granularity");
    for (const list of this.sources) list.refresh();
    const time = optionValue("time");
    const [from, to] = time.split("-").map((end) => end.replace(/\d$/, "$&s"));
    const timeChip = time && chip("time", `${from || "0s"} to ${to || "the end"}`, optionChanges({ time: "" }));
    fill(this.chips, [...optionChips(), timeChip]);
  }

  /** @param {Header} header */
  show(header) {
    this.headline.show(header);
    this.types.value = String(header.column);
    this.types.hidden = false;
  }
}
