// SPDX-License-Identifier: Apache-2.0
// What is shown and how much it comes to; the profile's details; and how much of it has no names.

import { button, el, fill } from "../lib/dom.js";
import { formatBalance, formatShare, formatSides, formatValue } from "../lib/format.js";
import { openDialog } from "../lib/popups.js";
import { stateLink } from "../lib/url.js";

/** @param {Header} header */
function totalText(header) {
  if (header.sides) return formatSides(header, header.sides);
  if (header.comparison !== "none") return formatBalance(header, header);
  const shown = formatValue(header, header.after);
  if (header.after === header.total || header.type.startsWith("mean_")) return formatValue(header, header.total);
  return `${shown} of ${formatValue(header, header.total)} (${formatShare(header.after, header.total)})`;
}

/** @param {Header} header */
function openDetails(header) {
  const link = { href: header.doc, target: "_blank", rel: "noopener noreferrer" };
  const documentation = /^https?:\/\//.test(header.doc) && el("a", link, "About this kind of profile");
  openDialog("Profile", el("div", "", el("pre", "details", header.lines.join("\n")), documentation));
}

export class Headline {
  /** @param {(() => string) | null} explanation the URL that tells why frames have no names */
  constructor(explanation) {
    /** @type {Header | null} */
    this.header = null;
    this.program = button("", () => this.header && openDetails(this.header), {
      class: "bare program",
      title: "Details of the profile",
    });
    this.total = el("span", { id: "total", role: "status" });
    this.unnamed = el("span", { id: "unnamed" });
    this.why = explanation && stateLink("Why?", explanation);
  }

  /** @param {Header | null} header */
  show(header) {
    this.header = header;
    if (!header) {
      this.total.textContent = this.unnamed.textContent = "";
      return;
    }
    document.title = `${header.program} ${header.type}`;
    this.program.textContent = header.program;
    this.total.textContent = totalText(header);

    const whole = header.after + header.before;
    const [ending, passing] = [header.unnamed_leaf, header.unnamed_any].map((part) => formatShare(part, whole));
    const text = header.unnamed_leaf ? `${ending} is in unnamed code. ` : `${passing} has an unnamed caller. `;
    fill(this.unnamed, header.unnamed_any ? [text, this.why] : []);
    this.unnamed.title = `${ending} of the samples end in a frame without a name, and ${passing} pass through one`;
    this.unnamed.classList.toggle("serious", header.unnamed_leaf > whole / 20);
  }
}
