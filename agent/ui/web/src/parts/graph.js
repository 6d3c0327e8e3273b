// A DAG as boxes and lines.
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { layOut } from "./layers.js";
import { empty, note, toneOf } from "./widgets.js";

/** @import {Place} from "./layers.js" */
/** @typedef {{id: string, depends_on: string[], state: string, about: string}} Box */

const MOST_BOXES = 300;
const MOST_EDGES = 2000;
const GAP = { across: 44, down: 12 };
// Names are in the monospaced face, so their length gives their width and their lines.
const NAME = { letter: 7.4, line: 18, shortest: 12, longest: 24 };
const PADDING = { across: 40, down: 32 };

/** @param {Box[]} boxes */
function boxSize(boxes) {
  const longest = Math.max(NAME.shortest, ...boxes.map(({ id }) => id.length));
  return {
    width: Math.min(longest, NAME.longest) * NAME.letter + PADDING.across,
    height: Math.ceil(longest / NAME.longest) * NAME.line + PADDING.down,
  };
}

/**
 * @param {Box[]} boxes
 * @param {string[]} critical The path to draw strongest.
 * @param {{id: string, choose: (id: string) => void}} [choice]
 */
export function graph(boxes, critical, choice) {
  if (boxes.length > MOST_BOXES || boxes.flatMap((box) => box.depends_on).length > MOST_EDGES)
    return empty(
      "Too large to draw",
      `The limits are ${count(MOST_BOXES)} tasks and ${count(MOST_EDGES)} dependencies.`,
    );
  const { places, edges, columns, rows } = layOut(boxes);
  const { width, height } = boxSize(boxes);
  const left = (/** @type {Place} */ { column }) => column * (width + GAP.across);
  const middle = (/** @type {Place} */ { row }) => (row + rows / 2) * (height + GAP.down);

  const lines = edges.map(({ from, to, through: [first, ...rest] }) => {
    const hops = rest.map((place, index) => {
      const rise = middle(place) - middle(rest[index - 1] ?? first);
      return `c${GAP.across / 2} 0 ${GAP.across / 2} ${rise} ${GAP.across} ${rise}`;
    });
    const isCritical = critical.includes(from) && critical[critical.indexOf(from) + 1] === to;
    return h("path", {
      class: isCritical && "critical",
      d: `M${left(first) + width} ${middle(first)}${hops.join(`h${width}`)}`,
    });
  });
  const nodes = boxes.map(({ id, state, about }) => {
    const place = places.get(id) ?? { column: 0, row: 0 };
    const style = {
      left: `${left(place)}px`,
      top: `${middle(place) - height / 2}px`,
      width: `${width}px`,
      height: `${height}px`,
    };
    const pressing = choice && {
      "aria-pressed": String(choice.id === id),
      onclick: () => choice.choose(id),
    };
    return h(
      choice ? "button.task" : "div.task",
      { key: id, class: toneOf(state), style, ...pressing },
      h("code", null, id),
      note(about),
    );
  });
  const size = {
    width: `${columns * (width + GAP.across) - GAP.across}px`,
    height: `${rows * (height + GAP.down)}px`,
  };
  const sheet = h("div", { style: size }, h("svg", { "aria-hidden": "true" }, lines), nodes);
  return h("div.graph", { tabindex: 0, role: "group", "aria-label": "Graph of the tasks" }, sheet);
}
