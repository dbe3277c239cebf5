// SPDX-License-Identifier: Apache-2.0
// Asks the server for data. The profile never changes, so recent replies are kept for Back.

import { currentParameters } from "./url.js";

/** Parameters that only some views read; all others shape every reply. */
const VIEW_PARAMETERS = ["p", "q", "z", "inv", "open", "sel", "by", "panel"];
const REPLIES_KEPT = 24;

/** @type {Map<string, Reply<any>>} */
const recentReplies = new Map();

/**
 * The address of the data for the current URL.
 * @param {string} route
 * @param {{ reads?: string[], ignores?: string[] }} needs which parameters it reads beyond or below the usual
 */
export function dataAddress(route, { reads = [], ignores = [] } = {}) {
  const parameters = currentParameters();
  for (const name of [...VIEW_PARAMETERS, ...ignores]) {
    if (!reads.includes(name)) parameters.delete(name);
  }
  parameters.sort();
  return `api/${route}?${parameters}`;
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
    if (response.headers.get("Content-Type") === "application/json") return await response.json();
    const text = (await response.text()).trim();
    return response.ok ? /** @type {Success<null>} */ ({ result: null }) : { error: text || response.statusText };
  } catch (error) {
    return { error: "The server does not answer. Is trueprof still running?" };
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

/** Keeps one part of the page supplied. A request that a newer one overtakes is dropped, and the server stops on it. */
export class Feed {
  /** @param {(reply: Reply<any>) => void} deliver */
  constructor(deliver) {
    this.deliver = deliver;
    this.address = "";
    /** @type {AbortController | null} */
    this.pending = null;
  }

  /** @param {string} address nothing happens if it is the one last asked for */
  async follow(address) {
    if (address === this.address) return;
    this.address = address;
    if (this.pending) this.pending.abort();
    const request = (this.pending = new AbortController());
    const reply = recentReplies.get(address) || (await ask(address, { signal: request.signal }));
    if (request.signal.aborted) return;
    this.pending = null;
    rememberReply(address, reply);
    this.deliver(reply);
  }
}
