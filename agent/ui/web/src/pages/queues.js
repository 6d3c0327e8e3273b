// Why work waits: the queues, and the batch pools that they draw on.
import { h } from "../lib/dom.js";
import { count, duration, roughly, share } from "../lib/format.js";
import { linkTo, pathOf } from "../lib/route.js";
import { load } from "../lib/store.js";
import { charts } from "../parts/charts.js";
import { whenLoaded } from "../parts/loading.js";
import { table } from "../parts/table.js";
import {
  card,
  empty,
  emptyCard,
  faint,
  gauge,
  heading,
  link,
  note,
  stats,
  withCode,
} from "../parts/widgets.js";
import { ageBadge, ageOf, poolCard, tally } from "./pool_card.js";

/** @import {Route} from "../lib/route.js" */
/** @import {Point} from "../parts/plot.js" */

const EVERY = 10;

/** @param {string} name */
const queueLink = (name) => link(linkTo(["queues", name]), name);

/** @param {{name: string}} pool */
const poolLink = ({ name }) => link(linkTo(["pools", name]), name);

/** @param {Api.QueueWorkers} aged */
const unlessFresh = (aged) => aged.state !== "fresh" && note(aged.message);

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => Api.BatchPool | null} poolOf
 * @returns {import("../parts/table.js").Column<Row>}
 */
function fullnessColumn(title, poolOf) {
  const fullness = (/** @type {Row} */ row) => poolOf(row)?.fullness;
  const colour = (/** @type {Row} */ row) => (poolOf(row)?.state === "fresh" ? "accent" : "faint");
  return {
    title,
    kind: "number",
    sort: fullness,
    cell: (row) => gauge(fullness(row), share(fullness(row)), colour(row)),
  };
}

/** @param {Api.QueueList} answer */
function queuesCard({ queues }) {
  if (queues.length === 0)
    return empty(
      "No queues yet",
      "A queue appears once work has waited in it here, or another system has posted its workers.",
    );
  const list = table({
    name: "Queues",
    rows: queues,
    key: ({ name }) => name,
    order: { title: "Queue", descending: false },
    columns: [
      {
        title: "Queue",
        kind: "wide",
        sort: ({ name }) => name,
        cell: ({ name, workers }) => [queueLink(name), unlessFresh(workers)],
      },
      {
        title: "Pool",
        sort: ({ pool }) => pool?.name,
        cell: ({ pool }) =>
          pool
            ? [poolLink(pool), " ", pool.state !== "fresh" && ageBadge(pool)]
            : faint("None known"),
      },
      fullnessColumn("Pool claimed", ({ pool }) => pool),
      {
        title: "Idle ahead",
        figure: ({ pool }) => pool?.idle_ahead,
        write: count,
        about: "Idle jobs in the whole pool",
      },
      {
        title: "Waiting",
        figure: ({ workers }) => workers.waiting,
        write: count,
        about: "This queue's workers",
      },
      { title: "Oldest", figure: ({ workers }) => workers.oldest_waiting_seconds, write: roughly },
      { title: "Running", figure: ({ workers }) => workers.running, write: count },
      {
        title: "Median wait",
        figure: ({ workers }) => workers.median_wait_seconds,
        write: duration,
        about: "Over the last day",
      },
    ],
  });
  return h("section.card", null, list);
}

/** @param {Api.BatchPoolList} answer */
function poolsCard({ pools }) {
  if (pools.length === 0)
    return emptyCard(
      "Batch pools",
      "No pool has reported",
      withCode("Run `agent pool report` where Slurm or HTCondor can be asked."),
    );
  const list = table({
    name: "Pools",
    rows: pools,
    key: ({ name }) => name,
    columns: [
      {
        title: "Pool",
        kind: "wide",
        sort: ({ name }) => name,
        cell: (pool) => [poolLink(pool), note(pool.message)],
      },
      { title: "Reading", sort: ({ state }) => state, cell: ageBadge },
      fullnessColumn("Claimed", (pool) => pool),
      { title: "Idle jobs", figure: (pool) => pool.idle_ahead, write: count },
      { title: "Queues", figure: (pool) => pool.queues?.length, write: count },
    ],
  });
  return card("Batch pools", null, list);
}

/** @param {Api.QueueWorkers} workers */
function workersCard(workers) {
  if (workers.state === "absent") return emptyCard("Workers", "Not reported", workers.message);
  const [age, warning] = ageOf(workers);
  const oldest = workers.oldest_waiting_seconds;
  const figures = stats([
    ["Waiting", count(workers.waiting), oldest !== null && `the oldest for ${duration(oldest)}`],
    ["Running", count(workers.running)],
    [
      "Median wait",
      duration(workers.median_wait_seconds),
      `90th percentile ${duration(workers.p90_wait_seconds)}`,
    ],
    [
      "Started in the last day",
      count(workers.started_last_day),
      `${count(workers.started_last_hour)} in the last hour`,
    ],
  ]);
  const ended = tally("Ended in the last day", workers.ended_last_day);
  return card("Workers", age, warning, figures, ended);
}

/** @param {Api.BatchPool} pool */
function poolHistory({ history = [] }) {
  if (history.length < 2) return null;
  /** @type {(column: 1 | 2 | 3, scale?: number) => Point[]} */
  const points = (column, scale = 1) =>
    history.map((point) => [point[0], point[column] && scale * point[column]]);
  const clock = { from: history[0][0], to: history[history.length - 1][0] };
  const plots = charts("Pool history", clock, [
    {
      title: "Pool",
      unit: "percent",
      top: 100,
      lines: [{ label: "Claimed", colour: "accent", look: "area", points: points(1, 100) }],
    },
    {
      title: "Jobs",
      unit: "number",
      lines: [
        { label: "Idle", colour: "hot", points: points(2) },
        { label: "Running", colour: "cpu", points: points(3) },
      ],
    },
  ]);
  return card("The pool's history", null, plots);
}

export const queuesPage = () => [
  heading("Queues"),
  whenLoaded(load("api/queues", EVERY), queuesCard),
  whenLoaded(load("api/pools", EVERY), poolsCard),
];

/** @param {string} name */
const loadPool = (name) => load(pathOf(["api", "pools", name]), EVERY);

/** @param {Route} route */
export function queuePage({ path: [, name] }) {
  const cards = (/** @type {Api.Queue} */ { pool, pool_message, workers }) => {
    const drawnOn = pool
      ? poolCard(pool, poolLink(pool))
      : emptyCard("Batch pool", "No pool is known", pool_message);
    return [
      h("div.pair", null, drawnOn, workersCard(workers)),
      pool && whenLoaded(loadPool(pool.name), poolHistory),
    ];
  };
  return [heading(name, "Queue"), whenLoaded(load(pathOf(["api", "queues", name]), EVERY), cards)];
}

/** @param {Route} route */
export function poolPage({ path: [, name] }) {
  return whenLoaded(loadPool(name), (/** @type {Api.BatchPool} */ pool) => [
    heading(name, [
      pool.queues?.length ? "Drawn on by" : "No queue is known to draw on it",
      ...(pool.queues ?? []).map(queueLink),
    ]),
    poolCard(pool),
    poolHistory(pool),
  ]);
}
