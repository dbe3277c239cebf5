// SPDX-License-Identifier: Apache-2.0
// The web UI: puts the page together, and keeps every part in step with the URL.

import { frameActions } from "./lib/actions.js";
import { el } from "./lib/dom.js";
import { overlap } from "./lib/identity.js";
import { FLAME_HELP, listenForKeys, openHelp } from "./lib/keys.js";
import { firstData, site } from "./lib/options.js";
import { selected } from "./lib/selection.js";
import { rememberReply } from "./lib/server.js";
import { changeUrl, currentView, onUrlChange, urlWith } from "./lib/url.js";
import { openOptions, withoutFilters } from "./panels/filters.js";
import { LabelPanel } from "./panels/labels.js";
import { showSelection } from "./panels/selection_bar.js";
import { TimeStrip, hasTimeline } from "./panels/timeline.js";
import { Toolbar, toggleLabels, urlOfView } from "./panels/toolbar.js";
import { TIMELINE_HELP } from "./timeline/entry.js";
import { Stage, stageAddress } from "./views/stage.js";
import { VIEWS } from "./views/table.js";

function showHelp() {
  openHelp({
    Anywhere: [
      ["1 to 7", "Switch views"],
      ["/", "Search; Enter narrows the view to the matches"],
      ["e, r", "Edit the filters; remove them all"],
      ["l", "Show the labels"],
    ],
    "What the arrow keys are on, else the selection, else what is pointed at": [
      ["s, d", "Source; instructions"],
      ["c, p", "Callers and callees as a flame graph; as a table"],
      ["f, x, h", "Focus; ignore; hide"],
    ],
    "Flame graph": FLAME_HELP,
    ...(site.has_event_times && { Timeline: TIMELINE_HELP }),
  });
}

const stage = new Stage({
  onHeader(header) {
    toolbar.show(header);
    if (timeStrip) timeStrip.showSides(header);
  },
  onSearchNote: (note) => toolbar.search.showNote(note),
});
const toolbar = new Toolbar(showHelp);
const timeStrip = hasTimeline() ? new TimeStrip() : null;
const labelPanel = new LabelPanel();
const selectionBar = el("footer", { id: "selection" });

/** @returns {Identity[]} what keys act on */
function subjectOfKeys() {
  const { view } = stage;
  const pointer = view && (view.named || view);
  const cursor = pointer && pointer.cursorAt && pointer.cursorAt();
  if (cursor && !selected().some((identity) => overlap(identity, cursor))) return [cursor];
  const pointed = pointer && pointer.pointedAt && pointer.pointedAt();
  return pointed && !selected().length ? [pointed] : selected();
}

/** @returns {(Action | null)[]} */
function keyActions() {
  const { view } = stage;
  const subject = subjectOfKeys();
  const tabs = Object.keys(VIEWS).filter((name) => VIEWS[name].title);
  return [
    ...(view && view.keyActions ? view.keyActions() : []),
    ...(subject.length ? frameActions(subject) : []),
    ...tabs.map((name, index) => ({ label: name, key: String(index + 1), href: () => urlOfView(name) })),
    toolbar.search.shortcut,
    { label: "Filters", key: "e", run: () => openOptions() },
    { label: "Reset", key: "r", href: () => urlWith(withoutFilters()) },
    site.has_labels ? { label: "Labels", key: "l", run: toggleLabels } : null,
    { label: "Deselect", key: "Escape", run: () => changeUrl({ sel: "", q: "" }, { replace: true }) },
    { label: "Help", key: "?", run: showHelp },
  ];
}

function refreshPage() {
  toolbar.refresh();
  if (timeStrip) timeStrip.refresh();
  labelPanel.refresh();
  showSelection(selectionBar, VIEWS[currentView()].hint);
  stage.refresh();
}

const middle = el("div", "middle", stage.element, labelPanel.element);
document.body.append(toolbar.element, timeStrip ? timeStrip.element : "", stage.warnings, middle, selectionBar);
listenForKeys(keyActions);
onUrlChange(refreshPage);
stage.feed.address = stageAddress();
rememberReply(stageAddress(), firstData.reply);
refreshPage();
stage.show(firstData.reply);
