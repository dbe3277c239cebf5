// SPDX-License-Identifier: Apache-2.0
// Source lines, which open into their instructions, and disassembly.

import { button, el, fill, withShare } from "../lib/dom.js";
import { baseName, formatCost, formatShare } from "../lib/format.js";
import { overlap } from "../lib/identity.js";
import { selected } from "../lib/selection.js";
import { lookAgainButton } from "./explain.js";
import { NamedElements, listingLinks } from "./rows.js";

/** A routine with more rows waits for a click, so that fifty long ones do not stall the page. */
const ROWS_SHOWN_AT_ONCE = 6000;
const SIDE_NAMES = { all: "", new: "new build", base: "base", both: "both builds" };

/**
 * @param {ListingCost | undefined} cost
 * @param {string} [kind]
 */
function listingCostCells(cost, kind = "") {
  return [cost && cost.flat_text, cost && cost.cum_text].map((text) => el("td", `number ${kind}`, text || ""));
}

/**
 * A routine of instructions is one symbol. One of lines is a function, or the instantiation of it that was selected.
 * @param {Routine} routine
 * @returns {Identity}
 */
function routineIdentity(routine) {
  const { name, file, symbol } = routine;
  if (file === undefined) return symbol ? { function: routine.function, symbol } : { function: name };
  const own = { function: name, file };
  const [chosen, another] = selected().filter((identity) => overlap(identity, own));
  if (!chosen || another) return own;
  if (chosen.instance) return { ...own, instance: chosen.instance };
  return chosen.symbol ? { ...own, symbol: chosen.symbol } : own;
}

/**
 * What a row is shaded by: its cost, or beside a base's, the change.
 * @param {{ own?: ListingCost, base?: ListingCost }} costs
 */
function heatOf({ own, base }) {
  return (own ? own.cum : 0) - (base ? Math.abs(base.cum) : 0);
}

/** How one routine's rows are made. */
class RoutineTable {
  /**
   * @param {Routine} routine
   * @param {boolean} opensLines whether lines start with their instructions shown
   */
  constructor(routine, opensLines) {
    this.routine = routine;
    this.opensLines = opensLines;
    this.hasBase = routine.side === "both";
    /** @type {(ListingCost & { base?: ListingCost })[]} */
    const costs = routine.lines || routine.instructions || [];
    this.rowCount = costs.length;
    this.hottest = costs.reduce((most, own) => Math.max(most, Math.abs(heatOf({ own, base: own.base }))), 0);
  }

  build() {
    const { lines, instructions } = this.routine;
    const names = [...(this.hasBase ? ["Base flat", "Base cum"] : []), "Flat", "Cum", lines ? "Line" : "Address"];
    const headings = el("tr", "", ...names.map((name) => el("th", "number", name)), el("th"));
    const body = el("tbody");
    fill(body, lines ? this.lineRows(lines) : this.instructionRows(instructions || [], false));
    if (this.opensLines) body.querySelectorAll("button").forEach((opener) => opener.click());
    return el("table", "listing", el("thead", "", headings), body);
  }

  /**
   * @param {string} kind
   * @param {{ own?: ListingCost, base?: ListingCost }} costs
   * @param {import("../lib/dom.js").Child} place
   * @param {import("../lib/dom.js").Child[]} code
   */
  row(kind, { own, base }, place, code) {
    const costs = [...(this.hasBase ? listingCostCells(base, "muted") : []), ...listingCostCells(own)];
    const row = el("tr", kind, ...costs, el("td", "number place", place), el("td", "code", ...code));
    // Two builds' instructions are not aligned, so only their lines have a change.
    const heat = this.hasBase && kind !== "line" ? 0 : heatOf({ own, base });
    if (heat) row.classList.add(Math.abs(heat) === this.hottest ? "hottest" : "hot");
    return heat ? withShare(row, heat / this.hottest) : row;
  }

  /** @param {ListingLine[]} lines */
  lineRows(lines) {
    return lines.flatMap((line, index) => {
      const number = line.line ? String(line.line) : "?";
      const { instructions = [] } = line;
      const opener = instructions.length > 0 && el("button", { class: "bare", "aria-expanded": "false" }, number);
      const row = this.row("line", { own: line, base: line.base }, opener || number, [line.text]);
      if (opener) this.makeOpenable(row, opener, instructions);
      const skips = index > 0 && line.line > lines[index - 1].line + 1 && line.text !== null;
      return skips ? [this.row("gap", {}, "⋮", []), row] : [row];
    });
  }

  /**
   * @param {HTMLElement} row
   * @param {HTMLElement} opener
   * @param {Instruction[]} instructions
   */
  makeOpenable(row, opener, instructions) {
    /** @type {HTMLElement[]} */
    let opened = [];
    row.classList.add("openable");
    row.addEventListener("click", (event) => {
      if (event.isTrusted && String(getSelection())) return;
      for (const each of opened) each.remove();
      opened = opened.length ? [] : this.instructionRows(instructions, true);
      row.after(...opened);
      opener.setAttribute("aria-expanded", String(opened.length > 0));
    });
  }

  /**
   * @param {Instruction[]} instructions
   * @param {boolean} isUnderLine
   */
  instructionRows(instructions, isUnderLine) {
    const nested = isUnderLine ? " nested" : "";
    /** @type {HTMLElement[]} */
    const rows = [];
    let lastPlace = "";
    /** @type {string[]} */
    let lastCalls = [];
    for (const each of instructions) {
      if (each.starts_block && rows.length) rows.push(this.row(`gap${nested}`, {}, "⋮", []));
      const inlined = each.inlined || [];
      const calls = inlined.map((call) => `${call.function} ${baseName(call.file)}:${call.line}`);
      const firstNew = calls.findIndex((call, depth) => call !== lastCalls[depth]);
      for (let depth = firstNew; depth >= 0 && depth < calls.length; depth++) {
        const text = "  ".repeat(depth) + (inlined[depth].text || "").trim();
        rows.push(this.row(`inlined${nested}`, {}, "", [text, el("span", "origin", calls[depth])]));
      }
      lastCalls = calls;

      const place = each.line && !isUnderLine ? `${baseName(each.file)}:${each.line}` : "";
      const isForeign = each.function && each.function !== this.routine.name;
      const origin = place !== lastPlace && el("span", "origin", isForeign ? `${each.function} ${place}` : place);
      lastPlace = place;
      const code = [
        el(
          "span",
          { class: "assembly", title: each.text.length > 72 ? each.text : "" },
          "  ".repeat(calls.length) + each.text
        ),
        origin,
      ];
      const costs = each.in_base && this.hasBase ? { base: each } : { own: each };
      rows.push(this.row(`instruction${nested}`, costs, each.address.slice(2), code));
    }
    return rows;
  }
}

/** @param {string[]} notes mostly tell what is missing */
function notesElement(notes) {
  const lines = el("div", "", ...notes.map((note) => el("p", "", note)));
  return notes.length > 0 && el("div", "note", lines, lookAgainButton());
}

/** @implements {View<Listing>} */
export class ListingView {
  /** @param {boolean} opensLines */
  constructor(opensLines) {
    this.opensLines = opensLines;
    this.element = el("div", { class: "scroller cards", tabindex: "0" });
    this.named = new NamedElements();
    // The columns' headings stick below the routine's, whose height depends on the window.
    this.headingSizes = new ResizeObserver((entries) => {
      for (const { target } of entries) {
        const card = /** @type {HTMLElement} */ (target.parentElement);
        card.style.setProperty("--heading-height", `${target.clientHeight}px`);
      }
    });
  }

  /**
   * @param {Listing} listing
   * @param {Header} header
   */
  show({ routines, notes, omitted }, header) {
    this.named = new NamedElements(header);
    this.headingSizes.disconnect();
    let rowCount = 0;
    const cards = routines.map((routine) => {
      const table = new RoutineTable(routine, this.opensLines);
      const later = button(`Show its ${table.rowCount} rows`, () => later.replaceWith(table.build()));
      const content = rowCount < ROWS_SHOWN_AT_ONCE ? table.build() : later;
      rowCount += table.rowCount;
      const remarks = notesElement(routine.notes);
      return el("section", "card", this.heading(routine, header), remarks, el("div", "card-body", content));
    });
    const footnote = omitted > 0 && el("p", "footnote", `${omitted} lighter routines are left out.`);
    fill(this.element, [notesElement(notes), ...cards, footnote]);

    this.element.scrollTop = 0;
    const hottest = cards.length ? cards[0].querySelector(".hottest") : null;
    if (hottest && hottest.getBoundingClientRect().bottom > this.element.getBoundingClientRect().bottom) {
      hottest.scrollIntoView({ block: "center" });
    }
  }

  /**
   * @param {Routine} routine
   * @param {Header} header
   */
  heading(routine, header) {
    const { name, flat, cum, side } = routine;
    const identity = routineIdentity(routine);
    const cost = `flat ${formatCost(header, flat)}, cum ${formatCost(header, cum)} (${formatShare(cum, header.total)})`;
    const element = el(
      "header",
      "",
      el("h2", { class: "name", title: name }, name, SIDE_NAMES[side] && el("span", "tag", SIDE_NAMES[side])),
      el("span", "muted place", routine.file || routine.binary),
      listingLinks(identity),
      el("span", "cost", cost)
    );
    this.headingSizes.observe(element);
    return this.named.add(element, identity);
  }

  openers() {
    return [.../** @type {NodeListOf<HTMLElement>} */ (this.element.querySelectorAll("[aria-expanded]"))];
  }

  place() {
    const isOpen = (/** @type {Element} */ opener) => opener.getAttribute("aria-expanded") === "true";
    const toggled = this.openers().flatMap((opener, index) => (isOpen(opener) === this.opensLines ? [] : [index]));
    return { scrolled: this.element.scrollTop, toggled };
  }

  /** @param {ReturnType<ListingView["place"]>} place */
  restore({ scrolled, toggled }) {
    const now = this.place().toggled;
    this.openers().forEach((opener, index) => toggled.includes(index) === now.includes(index) || opener.click());
    this.element.scrollTop = scrolled;
  }
}
