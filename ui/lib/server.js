// SPDX-License-Identifier: Apache-2.0
// Asks the server for data. The profile stays as it is until the page is loaded anew,
// so recent replies are kept for Back.

import { currentParameters } from "./url.js";

/** Parameters that only some views read; all others shape every reply. */
const VIEW_PARAMETERS = ["p", "q", "z", "inv", "open", "sel", "by", "rev", "panel", "track"];
const REPLIES_KEPT = 24;

/** @type {Map<string, Reply<any>>} */
const recentReplies = new Map();

/**
 * The address of the data for a URL.
 * @param {string} route
 * @param {{ reads?: string[], ignores?: string[] }} needs which parameters it reads beyond or below the usual
 * @param {URLSearchParams} [parameters] the URL's, if it is not the current one
 */
export function dataAddress(route, { reads = [], ignores = [] } = {}, parameters = currentParameters()) {
  for (const name of [...VIEW_PARAMETERS, ...ignores]) {
    if (!reads.includes(name)) parameters.delete(name);
  }
  parameters.sort();
  return `api/${route}?${parameters}`;
}

/** @param {string} text a label's number stays text if it has more digits than JavaScript's numbers hold */
function parseReply(text) {
  return JSON.parse(text.replace(/"number":(-?\d{16,})/g, '"number":"$1"'));
}

/**
 * Never rejects: whatever goes wrong becomes a failure.
 * @param {string} address
 * @param {RequestInit} [how]
 * @returns {Promise<Reply<any>>}
 */
export async function ask(address, how) {
  try {
    const response = await fetch(address, how);
    const text = (await response.text()).trim();
    if (response.headers.get("Content-Type") === "application/json") return parseReply(text);
    return response.ok ? /** @type {Success<null>} */ ({ result: null }) : { error: text || response.statusText };
  } catch (error) {
    return { error: "The server does not answer. Is trueprof still running?", is_offline: true };
  }
}

/**
 * @param {string} address
 * @param {Reply<any>} reply
 */
export function rememberReply(address, reply) {
  if ("error" in reply && !reply.no_match) return;
  recentReplies.delete(address);
  recentReplies.set(address, reply);
  if (recentReplies.size > REPLIES_KEPT) recentReplies.delete(recentReplies.keys().next().value);
}

/** A request that can be dropped, upon which the server stops working on it. */
class PendingReply {
  /** @param {string} address */
  constructor(address) {
    this.address = address;
    this.control = new AbortController();
    this.reply = Promise.resolve(recentReplies.get(address) || ask(address, { signal: this.control.signal }));
  }
}

/** Keeps one part of the page supplied. A request that a newer one overtakes is dropped. */
export class Feed {
  /** @param {(reply: Reply<any>) => void} deliver */
  constructor(deliver) {
    this.deliver = deliver;
    this.address = "";
    /** @type {PendingReply | null} */
    this.pending = null;
    /** @type {PendingReply | null} */
    this.expected = null;
  }

  /** @param {string} address is likely to be followed soon, so its reply is fetched now */
  expect(address) {
    if (address === this.address || (this.expected && this.expected.address === address)) return;
    if (this.expected) this.expected.control.abort();
    this.expected = new PendingReply(address);
  }

  stop() {
    if (this.pending) this.pending.control.abort();
    Object.assign(this, { address: "", pending: null });
  }

  /** @param {string} address nothing happens if it is the one last followed */
  async follow(address) {
    if (address === this.address) return;
    const request = this.expected && this.expected.address === address ? this.expected : new PendingReply(address);
    for (const other of [this.pending, this.expected]) {
      if (other && other !== request) other.control.abort();
    }
    Object.assign(this, { address, pending: request, expected: null });
    const reply = await request.reply;
    if (request !== this.pending) return;
    this.pending = null;
    rememberReply(address, reply);
    this.deliver(reply);
  }
}
