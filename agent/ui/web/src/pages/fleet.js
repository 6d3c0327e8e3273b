// Every node that reports to this one.
import { h } from "../lib/dom.js";
import { count, counted, words } from "../lib/format.js";
import { load } from "../lib/store.js";
import { whenLoaded } from "../parts/loading.js";
import { table } from "../parts/table.js";
import { badge, empty, faint, heading, note, stats, withCode } from "../parts/widgets.js";
import { loadGauge } from "./node.js";
import { ageBadge } from "./pool_card.js";

/** @param {Api.FleetNode[]} nodes */
function summary(nodes) {
  const fresh = nodes.filter(({ state }) => state === "fresh");
  const silent = nodes.length - fresh.length;
  /** @type {(label: string, figure: "running" | "failing" | "alerting") => [string, string, string | false]} */
  const total = (label, figure) => {
    const known = fresh.flatMap(({ jobs }) => jobs?.[figure] ?? []);
    const partial =
      known.length < nodes.length && `counting ${known.length} of ${nodes.length} nodes`;
    return [label, count(known.reduce((sum, amount) => sum + amount, 0)), partial];
  };
  const reporting = `${count(fresh.length)} of ${count(nodes.length)}`;
  return stats([
    ["Nodes reporting", reporting, silent > 0 && `${counted(silent, "node")} silent`],
    total("Jobs running", "running"),
    total("Jobs failing", "failing"),
    total("Jobs with an alert", "alerting"),
  ]);
}

/** @param {Api.FleetNode} node */
function about({ name, self, message, jobs }) {
  const problems = (jobs?.problems ?? []).map((job) =>
    badge("bad", `${job.name ?? "A job"}: ${words(job.problem ?? "a problem").toLowerCase()}`),
  );
  return [
    h("b", null, name),
    self && faint(" this node"),
    !self && note(message),
    problems.length > 0 && h("div.chips", null, problems),
  ];
}

/** @param {Api.FleetView} answer */
function fleet({ nodes }) {
  /** @type {(title: string, part: "cpu" | "memory") => import("../parts/table.js").Column<Api.FleetNode>} */
  const loadColumn = (title, part) => ({
    title,
    kind: "number",
    sort: ({ node }) => node?.[part]?.percent,
    cell: ({ node, state }) => loadGauge(node?.[part]?.percent, state === "fresh" ? part : "faint"),
  });
  const list = table({
    name: "Nodes",
    rows: nodes,
    key: ({ name, self }) => `${self} ${name}`,
    columns: [
      { title: "Node", kind: "wide", sort: ({ name }) => name, cell: about },
      { title: "Report", sort: ({ state }) => state, cell: ageBadge },
      loadColumn("CPU", "cpu"),
      loadColumn("Memory", "memory"),
      { title: "Jobs", figure: ({ jobs }) => jobs?.total, write: count },
      { title: "Running", figure: ({ jobs }) => jobs?.running, write: count },
      { title: "Failing", figure: ({ jobs }) => jobs?.failing, write: count },
    ],
  });
  const alone = empty(
    "No other node reports here",
    withCode("Name this one under `cluster.observability` on the others."),
  );
  return [summary(nodes), h("section.card", null, list), nodes.length < 2 && alone];
}

export const fleetPage = () => [heading("Fleet"), whenLoaded(load("api/fleet", 5), fleet)];
