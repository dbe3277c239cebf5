// SPDX-License-Identifier: Apache-2.0
// The light and the dark theme. The system's choice holds until the user makes another.

import { iconButton } from "./dom.js";

const THEME_KEY = "trueprof-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/**
 * A page that may not use storage still changes its theme; it only forgets it.
 * @param {(storage: Storage) => string | null | void} use
 */
function withStorage(use) {
  try {
    return use(localStorage) || "";
  } catch (error) {
    return "";
  }
}

/** @param {string} choice "light", "dark", or "" for the system's */
function applyTheme(choice) {
  document.documentElement.dataset.theme = choice || (systemIsDark.matches ? "dark" : "light");
  window.dispatchEvent(new Event("themechange"));
}

/** Applies the theme, and returns the button that changes it. */
export function themeButton() {
  const applyStored = () => applyTheme(withStorage((storage) => storage.getItem(THEME_KEY)));
  applyStored();
  systemIsDark.addEventListener("change", applyStored);
  return iconButton("theme", "Switch between light and dark", () => {
    const toDark = document.documentElement.dataset.theme !== "dark";
    const choice = toDark ? "dark" : "light";
    withStorage((storage) => storage.setItem(THEME_KEY, toDark === systemIsDark.matches ? "" : choice));
    applyTheme(choice);
  });
}
