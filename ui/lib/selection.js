// SPDX-License-Identifier: Apache-2.0
// The selection: names of functions, files or binaries, which stay selected from view to view.

import { baseName } from "./format.js";
import { changeUrl, currentParameters } from "./url.js";

export function selectedNames() {
  return currentParameters().getAll("sel").filter(Boolean);
}

/**
 * The name by which a frame is selected: its function, or else its file, or else "[libfoo.so]".
 * @param {{ function?: string, file?: string, binary?: string }} frame
 */
export function selectionName(frame) {
  const binary = baseName(frame.binary || "unknown");
  return frame.function || frame.file || (binary.startsWith("[") ? binary : `[${binary}]`);
}

/**
 * @param {Header} header
 * @param {string} name as selectionName gives it
 */
export function isWithinNoise(header, name) {
  return header.standing_out !== undefined && !header.standing_out.has(name);
}

/**
 * A click selects one name, or none if that was the selection; with a modifier key it adds or removes one.
 * @param {string} name
 * @param {{ ctrlKey: boolean, metaKey: boolean, shiftKey: boolean }} event
 */
export function selectByClick(name, event) {
  const names = selectedNames();
  const others = event.ctrlKey || event.metaKey || event.shiftKey ? names.filter((each) => each !== name) : [];
  const removes = names.includes(name) && others.length === names.length - 1;
  changeUrl({ sel: removes ? others : [...others, name] }, { replace: true });
}
