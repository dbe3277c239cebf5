// SPDX-License-Identifier: Apache-2.0
// The browser's storage, which a page may be denied. It then works all the same, and only forgets.

/**
 * @param {"localStorage" | "sessionStorage"} kind
 * @param {(storage: Storage) => string | null | void} use
 */
export function withStorage(kind, use) {
  try {
    return use(window[kind]) || "";
  } catch (error) {
    return "";
  }
}
