// The load of the daemon's own host.
import { h } from "../lib/dom.js";
import { counted, percent, roughly, size } from "../lib/format.js";
import { linkTo } from "../lib/route.js";
import { load } from "../lib/store.js";
import { charts, withGaps } from "../parts/charts.js";
import { whenLoaded } from "../parts/loading.js";
import { card, empty, faint, gauge, heading, stats, withCode } from "../parts/widgets.js";

/** @import {Loaded} from "../lib/store.js" */

/** @returns {Loaded<Api.NodeSnapshot>} */
const loadNode = () => load("node", 3);

/**
 * @param {number | null | undefined} value
 * @param {string} colour
 */
export const loadGauge = (value, colour) =>
  gauge(typeof value === "number" ? value / 100 : null, percent(value), colour);

/** The node's CPU and memory, for the bar at the top of every page. */
export function nodeMeter() {
  const { data, error } = loadNode();
  const node = error ? undefined : data;
  return h(
    "a.node-meter",
    { href: linkTo(["node"]), title: "This node's load, and its history" },
    h("span.host", null, data?.host ?? "Node"),
    h("span", null, faint("CPU"), loadGauge(node?.cpu.percent, "cpu")),
    h("span", null, faint("Mem"), loadGauge(node?.memory.percent, "memory")),
  );
}

/**
 * @param {Api.NodeSnapshot} node
 * @param {Api.NodeHistory} history
 */
function historyCard(node, { enabled, interval, points }) {
  if (!enabled || interval === null)
    return empty("The history is off", withCode("Set `web.nodeHistory: true` to keep one."));
  if (points.length < 2)
    return empty("No history yet", `The daemon takes a reading every ${roughly(interval)}.`);
  const line = (/** @type {1 | 2} */ column) =>
    withGaps(
      points.map((point) => [point[0], point[column]]),
      3 * interval,
    );
  const clock = { from: points[0][0], to: points[points.length - 1][0] };
  const plots = charts("Node history", clock, [
    {
      title: "CPU",
      unit: "percent",
      top: 100,
      lines: [{ label: "Of all CPUs", colour: "cpu", look: "area", points: line(1) }],
    },
    {
      title: "Memory",
      unit: "bytes",
      top: node.memory.total_bytes ?? 0,
      lines: [{ label: "In use", colour: "memory", look: "area", points: line(2) }],
    },
  ]);
  return card("History", `The last ${roughly(clock.to - clock.from)}`, plots);
}

/** @param {Api.NodeSnapshot} node */
function figures({ cpu, memory, daemon }) {
  const within = (/** @type {string | null} */ scope) =>
    scope === "cgroup" ? " that the daemon's cgroup allows" : "";
  return stats([
    ["CPU", percent(cpu.percent), `of ${counted(cpu.count, "CPU")}${within(cpu.scope)}`],
    ["Memory", size(memory.used_bytes), `of ${size(memory.total_bytes)}${within(memory.scope)}`],
    ["The daemon's CPU", percent(daemon.cpu_percent), "of one core, without jobs"],
    ["The daemon's memory", size(daemon.rss_bytes), "RSS, without jobs"],
  ]);
}

export const nodePage = () =>
  whenLoaded(loadNode(), (node) => [
    heading(node.host),
    figures(node),
    whenLoaded(load("node/history", 5), (history) => historyCard(node, history)),
  ]);
