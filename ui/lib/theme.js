// SPDX-License-Identifier: Apache-2.0
// The light and the dark theme. The system's choice holds until the user makes another.

import { iconButton } from "./dom.js";
import { withStorage } from "./storage.js";

const THEME_KEY = "trueprof-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} choice "light", "dark", or "" for the system's */
function applyTheme(choice) {
  document.documentElement.dataset.theme = choice || (systemIsDark.matches ? "dark" : "light");
  window.dispatchEvent(new Event("themechange"));
}

/** Applies the theme, and returns the button that changes it. */
export function themeButton() {
  const applyStored = () => applyTheme(withStorage("localStorage", (storage) => storage.getItem(THEME_KEY)));
  applyStored();
  systemIsDark.addEventListener("change", applyStored);
  return iconButton("theme", "Switch between light and dark", () => {
    const toDark = document.documentElement.dataset.theme !== "dark";
    const choice = toDark ? "dark" : "light";
    const stored = toDark === systemIsDark.matches ? "" : choice;
    withStorage("localStorage", (storage) => storage.setItem(THEME_KEY, stored));
    applyTheme(choice);
  });
}
