// Charts above one another, on one clock and with one cursor, which the pointer or the arrows move.
import { h, state } from "../lib/dom.js";
import { count, dateTime, duration, percent, size } from "../lib/format.js";
import { MARGINS } from "./plot.js";

/** @import {Clock, Unit} from "../lib/ticks.js" */
/** @import {Line, Point} from "./plot.js" */
/** @typedef {{title: string, unit: Unit, lines: Line[], top?: number}} Panel */

const WRITERS = { percent, bytes: size, seconds: duration, number: count };
const KEY_STEPS = 50;

/**
 * Breaks a line wherever readings are more than `longest` apart.
 * @param {Point[]} points
 * @param {number} longest
 * @returns {Point[]}
 */
export function withGaps(points, longest) {
  return points.flatMap((point, index) =>
    index > 0 && point[0] - points[index - 1][0] > longest ? [[point[0], null], point] : [point],
  );
}

/**
 * @param {Line} line
 * @param {number} time
 */
function valueAt({ points, buckets }, time) {
  const next = points.findIndex(([at]) => at >= time);
  if (next <= 0) return points[next]?.[0] === time ? points[0][1] : null;
  const [before, after] = [points[next - 1], points[next]];
  if (buckets || after[1] === null) return after[1];
  return time - before[0] < after[0] - time ? before[1] : after[1];
}

/**
 * @param {Panel} panel
 * @param {number | null} time
 */
function legend({ title, unit, lines }, time) {
  const keys = lines.map((line) => {
    const style = { "--ink": `var(--${line.colour})` };
    const value = time !== null && h("b", null, WRITERS[unit](valueAt(line, time)));
    return h("span.key", { class: line.look, style }, line.label, value);
  });
  return h("figcaption", null, h("h3", null, title), keys);
}

/**
 * @param {(place: number | null) => void} move
 * @param {number | null} place From 0 to 1.
 */
function cursorHandlers(move, place) {
  const within = (/** @type {number} */ wanted) => Math.min(1, Math.max(0, wanted));
  return {
    onpointermove(/** @type {PointerEvent} */ event) {
      const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
      const width = box.width - MARGINS.left - MARGINS.right;
      move(within((event.clientX - box.left - MARGINS.left) / width));
    },
    onkeydown(/** @type {KeyboardEvent} */ event) {
      const steps = { ArrowLeft: -1, ArrowRight: 1, Home: -KEY_STEPS, End: KEY_STEPS }[event.key];
      if (steps === undefined) return;
      event.preventDefault();
      move(within((place ?? Number(steps < 0)) + steps / KEY_STEPS));
    },
    onpointerleave: () => move(null),
    onblur: () => move(null),
  };
}

/**
 * @param {string} name
 * @param {Clock} clock
 * @param {Panel[]} panels
 */
export function charts(name, clock, panels) {
  const [place, move] = state(`${name} cursor`, /** @type {number | null} */ (null));
  const time = place === null ? null : clock.from + place * (clock.to - clock.from);
  const figures = panels.map((panel, index) => {
    const spec = { ...panel, clock, timeAxis: index === panels.length - 1 };
    const plot = h("tm-plot", { spec, role: "img", "aria-label": `${panel.title} over time` });
    return h(
      "figure",
      { key: panel.title },
      legend(panel, time),
      h("div.plot", null, plot, time !== null && h("i")),
    );
  });
  const moment =
    time !== null && (clock.elapsed ? `at ${duration(time - clock.from)}` : dateTime(time));
  const style = {
    "--left": `${MARGINS.left}px`,
    "--right": `${MARGINS.right}px`,
    "--place": place ?? 0,
  };
  const label = `${name}. The arrow keys read values.`;
  const props = {
    key: name,
    style,
    tabindex: 0,
    role: "group",
    "aria-label": label,
    ...cursorHandlers(move, place),
  };
  return h("div.charts", props, figures, h("output", null, moment));
}
