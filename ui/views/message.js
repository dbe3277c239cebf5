// SPDX-License-Identifier: Apache-2.0
// What stands in for a view that cannot be shown: the reason, and the remedies that fit it.

import { formatSpan, parseSpan } from "../flame/span.js";
import { button, el } from "../lib/dom.js";
import { optionChanges, optionValue, site } from "../lib/options.js";
import { actionControl } from "../lib/popups.js";
import { selected, selectionText } from "../lib/selection.js";
import { ask, dataAddress } from "../lib/server.js";
import { currentView, parameter, urlWith } from "../lib/url.js";
import { hasFilters, openOptions, withoutFilters } from "../panels/filters.js";
import { lookAgainButton } from "./explain.js";

const RETRY_MS = 2000;

/** @param {(Action | false)[]} actions */
function controls(actions) {
  return actions.flatMap((action) => (action ? [actionControl(action, action.href ? { class: "button" } : {})] : []));
}

/**
 * @param {string} title
 * @param {string} reason
 * @param {HTMLElement[]} remedies
 */
function card(title, reason, remedies) {
  const parts = [el("h2", "", title), el("pre", "", reason), el("p", "remedies", ...remedies)];
  return el("div", { class: "message", role: "alert" }, ...parts);
}

/** @returns {(Action | false)[]} */
function filterRemedies() {
  return [
    hasFilters() && { label: "Remove the filters", href: () => urlWith(withoutFilters()) },
    hasFilters() && { label: "Edit the filters", run: () => openOptions() },
  ];
}

/** @param {Header} header */
export function noSamplesCard(header) {
  const others = site.sample_types.filter((type) => type !== site.sample_types[header.column]);
  const types = others.map((type) => ({ label: `Show ${type}`, href: () => urlWith({ si: type }) }));
  const reason = `No sample with a value of ${header.type} is left to show.`;
  return card("No samples match", reason, controls(hasFilters() ? filterRemedies() : types));
}

/** A server that is back may have another profile, so the page then starts anew. */
function offlineCard(/** @type {string} */ reason) {
  const retry = async () => "is_offline" in (await ask("api/check")) || location.reload();
  const element = card("No answer", reason, [button("Try again", retry)]);
  const timer = setInterval(() => (element.isConnected ? retry() : clearInterval(timer)), RETRY_MS);
  return element;
}

/** @param {string} error */
function noMatchCard(error) {
  const names = selectionText();
  const reason = names ? error.replace(/.*/, () => `There is nothing to list for ${names}.`) : error;
  const isUnnamed = selected().some((identity) => "binary" in identity || /^\[/.test(identity.function || ""));
  const remedies = controls([
    names !== "" && { label: "Deselect", href: () => urlWith({ sel: "" }) },
    ...filterRemedies(),
    isUnnamed && { label: "Why it has no name", href: () => urlWith({}, "explain") },
  ]);
  return card("Nothing matches", reason, currentView() === "peek" ? remedies : [...remedies, lookAgainButton()]);
}

/**
 * Asks the server which options it objects to: those without which it accepts the rest, or else all that are set.
 * @returns {Promise<Action[]>}
 */
async function optionRemedies() {
  const works = async (/** @type {Changes} */ changes) => {
    const reply = await ask(dataAddress("check", {}, new URL(urlWith(changes), location.href).searchParams));
    return !("error" in reply) && !reply.result;
  };
  if (await works({})) return [];
  const set = site.options.filter((option) => parameter(option.parameter) || option.given !== option.standard);
  const each = set.map(({ name }) => ({ label: `Remove ${name}=${optionValue(name)}`, names: [name] }));
  const resets = [...each, { label: "Reset all options", names: set.map(({ name }) => name) }].map(
    ({ label, names }) => ({ label, changes: optionChanges(Object.fromEntries(names.map((name) => [name, ""]))) })
  );
  const verdicts = await Promise.all(resets.map(({ changes }) => works(changes)));
  const working = resets.filter((_, index) => verdicts[index]);
  return working.slice(0, Math.max(working.length - 1, 1)).map(({ label, changes }) => ({
    label,
    href: () => urlWith(changes),
  }));
}

/** @param {Failure} failure */
export function failureCard(failure) {
  if (failure.is_offline) return offlineCard(failure.error);
  if (failure.no_match) return noMatchCard(failure.error);
  const usual = optionChanges({ trim: "", nodecount: "", nodefraction: "", edgefraction: "", call_tree: "" });
  const isGraph = currentView() === "graph" && failure.header !== undefined;
  const zoom = parameter("z");
  const remedies = controls([
    isGraph && !!failure.too_large && { label: "Trim the graph", href: () => urlWith(usual) },
    isGraph && { label: "Show the flame graph", href: () => urlWith({}, "flamegraph") },
    zoom !== "" && !formatSpan(parseSpan(zoom)) && { label: "Remove the zoom", href: () => urlWith({ z: "" }) },
  ]);
  const element = card("This view cannot be shown", failure.error, remedies);
  optionRemedies().then((found) => {
    const retry = !found.length && !remedies.length && { label: "Try again", run: () => location.reload() };
    /** @type {Element} */ (element.lastElementChild).append(...controls([...found, retry]));
  });
  return element;
}
