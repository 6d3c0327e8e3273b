// Light or dark: the system's, until the reader chooses.
import { h, redraw } from "./dom.js";

const KEY = "tidemark.theme";
const THEMES = ["auto", "light", "dark"];

export function themeButton() {
  const theme = localStorage.getItem(KEY) ?? "auto";
  document.documentElement.dataset.theme = theme;
  const onclick = () => {
    localStorage.setItem(KEY, THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]);
    redraw();
  };
  return h("button.plain.theme", {
    onclick,
    title: `Theme: ${theme}`,
    "aria-label": `Theme: ${theme}`,
  });
}
