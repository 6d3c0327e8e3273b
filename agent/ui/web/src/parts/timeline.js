// Bars on a common clock: a run's processes, or a DAG's tasks.
import { h } from "../lib/dom.js";
import { timeTicks } from "../lib/ticks.js";
import { firstOf } from "./table.js";

/** @import {Content} from "../lib/dom.js" */
/** @typedef {{from: number, to: number, look: string, title: string}} Span In seconds from the start. */
/** @typedef {{key: string | number, label: Content, depth?: number, spans: Span[], figures: string[]}} Lane */

const DEEPEST_INDENT = 6;
export const TIMELINE_TICKS = 6;

/**
 * @template Item
 * @param {object} timeline
 * @param {string} timeline.name
 * @param {number} timeline.length Seconds.
 * @param {string[]} timeline.titles Of the labels, then of each figure.
 * @param {Item[]} timeline.items
 * @param {(item: Item) => Lane} timeline.lane Called only for those that show.
 * @param {number | null} [timeline.mark] A moment to draw a line at.
 */
export function timeline({ name, length, titles: [title, ...figureTitles], items, lane, mark }) {
  const part = (/** @type {number} */ time) => Math.min(1, Math.max(0, time / length || 0));
  const ticks = timeTicks({ from: 0, to: length, elapsed: true }, TIMELINE_TICKS)
    .filter(({ value }) => part(value) < 0.83)
    .map(({ value, label }) => h("span.tick", { style: { "--from": part(value) } }, label));
  const marker = typeof mark === "number" && h("i.mark", { style: { "--from": part(mark) } });
  const bar = (/** @type {Span} */ span) => {
    const style = { "--from": part(span.from), "--to": part(span.to) };
    return h("span.span", { class: span.look, style, role: "img", title: span.title });
  };
  const row = (/** @type {Lane} */ { key, label, depth = 0, spans, figures }) =>
    h(
      "div.lane",
      { key, role: "row" },
      h(
        "div.label",
        { role: "rowheader", style: { "--depth": Math.min(depth, DEEPEST_INDENT) } },
        label,
      ),
      h("div.track", { role: "cell" }, spans.map(bar), marker),
      figures.map((figure) => h("div.figure", { role: "cell" }, figure)),
    );
  const head = h(
    "div.lane.head",
    { key: "head", role: "row" },
    h("div.label", { role: "columnheader" }, title),
    h("div.track", { role: "columnheader" }, ticks),
    figureTitles.map((text) => h("div.figure", { role: "columnheader" }, text)),
  );
  const [shown, more] = firstOf(name, items);
  const props = { role: "table", "aria-label": name, style: { "--figures": figureTitles.length } };
  return [h("div.timeline", props, head, shown.map(lane).map(row)), more];
}
