// SPDX-License-Identifier: Apache-2.0
// The two rows at the top of the page: the views and menus, then what is measured and what narrows it.

import { refineActions } from "../lib/actions.js";
import { button, dropdown, el, fill, icon, iconButton } from "../lib/dom.js";
import { parsePattern } from "../lib/identity.js";
import { optionChanges, optionProblem, optionValue, site } from "../lib/options.js";
import { menuButton } from "../lib/popups.js";
import { selected, selectionText } from "../lib/selection.js";
import { themeButton } from "../lib/theme.js";
import { changeUrl, currentView, goTo, parameter, stateLink, urlWith } from "../lib/url.js";
import { VIEWS } from "../views/table.js";
import { chip } from "./chip.js";
import { configMenu } from "./configs.js";
import { openOptions, optionChips, withoutFilters, withoutRange } from "./filters.js";
import { Headline } from "./headline.js";
import { InputChooser } from "./inputs.js";
import { SearchField } from "./search.js";

/** @type {[string, string][]} */
const GRANULARITIES = [
  ["", "default"],
  ["functions", "functions"],
  ["filefunctions", "functions and files"],
  ["files", "files"],
  ["lines", "lines"],
  ["addresses", "addresses"],
  ["binaries", "binaries"],
];

/** In the order of the site's `waiting_types`. */
const ACTIVITIES = [
  ["Running", "The time that threads spent on a processor"],
  ["Waiting", "The time that threads were blocked, or waited for a processor"],
  ["Both", "All of the threads' time"],
];

function toggleOwnCode() {
  changeUrl(optionChanges({ own_code: String(optionValue("own_code") !== "true") }));
}

/**
 * As in pprof, a view that lists functions takes them from the search if none is selected.
 * @param {string} view
 */
export function urlOfView(view) {
  const takesSearch = VIEWS[view].reads.includes("sel") && !selected().length && parameter("q");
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
    this.activities = site.waiting_types.map((column, index) =>
      button(ACTIVITIES[index][0], () => this.onSampleType(column), { title: ACTIVITIES[index][1] })
    );
    const title = "Charge the cost of standard libraries and runtimes to their callers in your code";
    this.ownCode = button("Own code", toggleOwnCode, { title });
    this.inputs = new InputChooser();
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
      configMenu(() => this.headline.header),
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
    const activities = this.activities.length > 0 && el("div", "segmented", ...this.activities);
    const detail = el("label", "choice", el("span", "muted", "Detail"), this.granularity);
    const choices = [this.inputs.element, el("div", "choice", this.ownCode, detail)];
    return el("div", "headline", program, this.types, activities, total, this.chips, unnamed, ...choices);
  }

  /** @param {number} index a type goes into the URL by its name, unless another has the same */
  onSampleType(index) {
    const name = site.sample_types[index];
    const isPlain = site.sample_types.indexOf(name) === index && /\D/.test(name);
    changeUrl(optionChanges({ sample_index: isPlain ? name : String(index) }));
  }

  /** @param {string} pattern */
  async onSearchEnter(pattern) {
    const problem = await optionProblem("focus", pattern);
    if (problem) this.search.showNote({ text: problem.replace(/^parsing focus regexp: /, ""), is_error: true });
    else if (currentView() === "flamegraph") changeUrl({ p: pattern, q: "" });
    else if (pattern) changeUrl({ ...optionChanges({ focus: pattern }), q: "", sel: "" });
  }

  async refineMenu() {
    const search = parameter("q");
    const problem = await optionProblem("focus", search);
    const subject = search || selectionText() || "Select a function, or search";
    const pattern = search ? parsePattern(problem ? "" : search) : { regexp: "", identities: selected() };
    return [
      problem || subject,
      ...refineActions(pattern),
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
    this.ownCode.setAttribute("aria-pressed", optionValue("own_code"));
    const time = optionValue("time");
    const [from, to] = time.split("-").map((end) => end.replace(/\d$/, "$&s"));
    const timeChip = time && chip("time", `${from || "0s"} to ${to || "the end"}`, optionChanges(withoutRange()));
    const isRest = optionValue("base_inputs") === "rest";
    const restChip = isRest && chip("base", "the rest of the time", optionChanges({ base_inputs: "" }));
    fill(this.chips, [...optionChips(), timeChip, restChip]);
  }

  /** @param {Header | null} header null if the options make no view */
  show(header) {
    this.headline.show(header);
    this.inputs.show(header);
    const column = header ? header.column : -1;
    this.types.selectedIndex = column;
    this.types.hidden = false;
    this.activities.forEach((each, at) => each.setAttribute("aria-pressed", String(site.waiting_types[at] === column)));
  }
}
