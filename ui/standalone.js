// SPDX-License-Identifier: Apache-2.0
// The page that -flamegraph writes: the flame graph alone, over the stacks in the file.

import { isInverted, openedTemplates } from "./flame/bar.js";
import { identifyFrames } from "./flame/boxes.js";
import { decodeStacks, layOutStacks } from "./flame/local.js";
import { selectFrames } from "./flame/local_search.js";
import { parseSpan } from "./flame/span.js";
import { FlameView } from "./flame/view.js";
import { el, iconButton, pageData } from "./lib/dom.js";
import { FLAME_HELP, listenForKeys, openHelp } from "./lib/keys.js";
import { Places } from "./lib/places.js";
import { themeButton } from "./lib/theme.js";
import { changeUrl, keepStateInFragment, onUrlChange, parameter } from "./lib/url.js";
import { Headline } from "./panels/headline.js";
import { SearchField } from "./panels/search.js";

keepStateInFragment();
/** @type {FlameFile} */
const file = pageData();
const fileStacks = decodeStacks(file.stacks);
identifyFrames(file.frames, file.header);
const places = new Places();
let lastSearch = "";

const showFileHelp = () => openHelp({ "Flame graph": [["/", "Search"], ...FLAME_HELP] });
const tools = el("div", "tools", themeButton(), iconButton("help", "Keys and mouse (?)", showFileHelp));
const searchField = new SearchField((pattern) => {
  if (typeof selectFrames(file, pattern) !== "string") changeUrl({ p: pattern, q: "" });
});
const flameView = new FlameView();

function fileHeading() {
  const { header } = file;
  const headline = new Headline(null);
  headline.show(header);
  const start = header.lines.indexOf("Active filters:");
  const filters = (start < 0 ? [] : header.lines.slice(start + 1)).map((line) => el("span", "chip fixed", line.trim()));
  const parts = [headline.program, el("span", "muted", header.type), headline.total, el("div", "chips", ...filters)];
  return el("header", "", el("div", "toolbar file", ...parts, headline.unnamed, searchField.element, tools));
}

function showFile() {
  const result = layOutStacks(file, fileStacks, {
    pivot: parameter("p"),
    search: parameter("q"),
    opened: openedTemplates(),
    isInverted: isInverted(),
    span: parseSpan(parameter("z")),
  });
  flameView.show(result, file.header);
  searchField.showNote(flameView.refresh());
  if (!places.arrive(flameView) && parameter("q") !== lastSearch) flameView.revealMatch();
  lastSearch = parameter("q");
}

const content = fileStacks.length ? flameView.element : el("div", "message", el("h2", "", "No samples match"));
document.body.append(fileHeading(), el("div", "middle", el("main", "", content)));
listenForKeys(() => [...flameView.keyActions(), searchField.shortcut, { label: "Help", key: "?", run: showFileHelp }]);
onUrlChange(showFile);
showFile();
