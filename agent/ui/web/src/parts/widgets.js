// The small pieces that every page is made of.
import { h, state } from "../lib/dom.js";
import { UNKNOWN, dateTime, fromNow, unixTime, words } from "../lib/format.js";

/** @import {Content, View} from "../lib/dom.js" */
/** @typedef {"good" | "warn" | "bad" | "busy" | "quiet"} Tone */

/** @type {Record<string, Tone>} */
const TONES = {
  success: "good",
  running: "busy",
  failure: "bad",
  timeout: "bad",
  interrupted: "warn",
};

/** @param {string} outcome Of a run or a task. */
export const toneOf = (outcome) => TONES[outcome] ?? "quiet";

/**
 * Each tone has a shape as well as a colour.
 * @param {Tone} tone
 * @param {string} text
 */
export const badge = (tone, text) => h("span.badge", { class: tone }, text);

/** @param {string} outcome */
export const outcomeBadge = (outcome) => badge(toneOf(outcome), words(outcome));

/**
 * @param {string} label
 * @param {string} value
 */
export const chip = (label, value) =>
  h("span.chip", null, h("span.faint", null, label), " ", value);

/** @param {...Content} content */
export const faint = (...content) => h("span.faint", null, ...content);

/**
 * A second line, under a name or a figure. It wraps, and is never cut.
 * @param {...Content} content
 */
export const note = (...content) => h("div.note", null, ...content);

/**
 * @param {string} href
 * @param {...Content} content
 */
export const link = (href, ...content) => h("a", { href }, ...content);

/** @type {(href: string, isCurrent: boolean, content: Content) => View} */
export const navLink = (href, isCurrent, content) =>
  h("a", { href, "aria-current": isCurrent && "page" }, content);

/** @param {string} text */
export const code = (text) => h("code", null, text);

/** @param {string} text Our own words, in which `backticks` mark code. */
export const withCode = (text) =>
  text.split("`").map((part, index) => (index % 2 === 1 ? code(part) : part));

/** @param {string | null | undefined} iso */
export function when(iso) {
  if (!iso) return faint(UNKNOWN);
  return h("time", { datetime: iso, title: dateTime(unixTime(iso)) }, fromNow(unixTime(iso)));
}

/**
 * @param {string} title
 * @param {Content} aside At the end of the title's line.
 * @param {...Content} content
 */
export function card(title, aside, ...content) {
  const header = h("header", null, h("h2", null, title), aside && h("div.aside", null, aside));
  return h("section.card", { key: title, "aria-label": title }, header, ...content);
}

/**
 * @param {Content} title
 * @param {Content} [about]
 * @param {Content} [actions]
 */
export function heading(title, about, actions) {
  const words = h("div.words", null, h("h1", null, title), about && h("div.about", null, about));
  return h("div.heading", null, words, actions && h("div.actions", null, actions));
}

/** @param {([label: string, value: Content, note?: Content] | false)[]} figures */
export function stats(figures) {
  const items = figures
    .filter((figure) => figure !== false)
    .map(([label, value, more]) =>
      h("div", null, h("dt", null, label), h("dd", null, h("b", null, value), more && note(more))),
    );
  return h("dl.stats", null, items);
}

/**
 * Says what is missing, and how to get it.
 * @param {string} title
 * @param {...Content} advice
 */
export function empty(title, ...advice) {
  return h("div.empty", { key: "empty" }, h("strong", null, title), h("p", null, ...advice));
}

/** @type {(title: string, missing: string, advice: Content) => View} */
export const emptyCard = (title, missing, advice) => card(title, null, empty(missing, advice));

/**
 * @param {Tone} tone
 * @param {Content} title
 * @param {...Content} content
 */
export function notice(tone, title, ...content) {
  const props = { class: tone, role: tone === "bad" && "alert", key: "notice" };
  return h("div.notice", props, h("strong", null, title), ...content);
}

/**
 * @param {number | null | undefined} fraction
 * @param {string} [colour] The name of one of the theme's.
 */
export function meter(fraction, colour = "accent") {
  const style = { "--part": Math.min(1, fraction ?? 0), "--ink": `var(--${colour})` };
  return h("span.meter", { style, "aria-hidden": "true" });
}

/**
 * A figure behind its bar.
 * @param {number | null | undefined} fraction
 * @param {string} text
 * @param {string} [colour]
 */
export function gauge(fraction, text, colour) {
  const bar = typeof fraction === "number" && meter(fraction, colour);
  return h("span.gauge", null, bar, h("span", null, text));
}

/**
 * @param {string} label
 * @param {Record<string, string>} options The text of each value.
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function switcher(label, options, chosen, choose) {
  const buttons = Object.entries(options).map(([value, text]) =>
    h("button", { "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text),
  );
  return h("div.switcher", { role: "group", "aria-label": label }, buttons);
}

/** @param {string} command */
export function copyable(command) {
  const [copied, setCopied] = state(`copied ${command}`, false);
  // Only https and loopback have a clipboard. Elsewhere a click selects the whole command.
  const copy = async () => {
    await navigator.clipboard.writeText(command);
    setCopied(true);
    setTimeout(setCopied, 2000, false);
  };
  const button = isSecureContext && h("button", { onclick: copy }, copied ? "Copied" : "Copy");
  return h("div.copyable", null, code(command), button);
}
