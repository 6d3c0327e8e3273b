// Shortcuts. Without them, Tab and Enter reach everything.
import { h } from "./dom.js";

const HELP = [
  ["1 to 5", "Go to a section"],
  ["/", "Filter the list"],
  ["j  k", "Next and previous row"],
  ["Enter", "Open it"],
  ["[  ]", "Previous and next tab"],
  ["←  →", "Read the chart that has the focus"],
  ["?", "This help"],
];

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** @param {number} step */
function stepRows(step) {
  const links = all("main tbody td:first-child > a");
  const current = links.findIndex((link) => link.closest("tr")?.contains(document.activeElement));
  links[current < 0 ? 0 : current + step]?.focus();
}

/** @param {number} step */
function stepTabs(step) {
  const tabs = all(".tabs nav a");
  tabs[tabs.findIndex((tab) => tab.hasAttribute("aria-current")) + step]?.click();
}

export const showHelp = () => document.querySelector("dialog")?.showModal();

/** @type {Record<string, () => void>} */
const ACTIONS = {
  "/": () => all("input[type=search]")[0]?.focus(),
  j: () => stepRows(1),
  k: () => stepRows(-1),
  "]": () => stepTabs(1),
  "[": () => stepTabs(-1),
  "?": showHelp,
  ...Object.fromEntries(
    [0, 1, 2, 3, 4].map((index) => [index + 1, () => all(".top nav a")[index]?.click()]),
  ),
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const field = /** @type {Element} */ (event.target).closest("input, select, dialog[open]");
  const leavesFilter =
    field?.matches("[type=search]") && ["Enter", "ArrowDown"].includes(event.key);
  const action = leavesFilter ? ACTIONS.j : !field && ACTIONS[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

export function helpDialog() {
  const rows = HELP.map(([keys, does]) => [
    h("dt", null, h("kbd", null, keys)),
    h("dd", null, does),
  ]);
  const close = h("button", { onclick: () => document.querySelector("dialog")?.close() }, "Close");
  return h("dialog", { "aria-label": "Keys" }, h("h2", null, "Keys"), h("dl", null, rows), close);
}
