// A batch pool's reading, whether a collector or a job's sample gave it.
import { h } from "../lib/dom.js";
import { UNKNOWN, count, counted, roughly, share, words } from "../lib/format.js";
import { table } from "../parts/table.js";
import { badge, card, chip, empty, meter, note, notice, stats } from "../parts/widgets.js";

/** @import {Content} from "../lib/dom.js" */
/** @typedef {Pick<Api.BatchPool, "state" | "message">} Freshness Of a pool, a queue or a node. */

const AGE_TONES = /** @type {const} */ ({
  fresh: "good",
  stale: "warn",
  absent: "quiet",
  error: "bad",
});

/** @param {Freshness} aged */
export const ageBadge = ({ state }) => badge(AGE_TONES[state], words(state));

/**
 * The age, for a card's header, and a warning for its body unless it is fresh.
 * @param {Freshness} aged
 * @returns {[Content, Content]}
 */
export function ageOf(aged) {
  if (aged.state === "fresh") return [aged.message, null];
  return [ageBadge(aged), notice(AGE_TONES[aged.state], aged.message)];
}

/**
 * @param {string} label
 * @param {Record<string, number> | null | undefined} counts
 */
export function tally(label, counts) {
  const chips = Object.entries(counts ?? {}).map(([name, amount]) => chip(name, count(amount)));
  return (
    chips.length > 0 && h("div.tally", null, h("h3", null, label), h("span.chips", null, chips))
  );
}

/** @param {Api.PoolSample} sample */
function ourJobs({ account }) {
  const oldest =
    typeof account?.oldest_pending_seconds === "number" &&
    `, the oldest for ${roughly(account.oldest_pending_seconds)}`;
  const ours = account?.error ?? [
    `${count(account?.running_jobs)} running, ${count(account?.pending_jobs)} pending`,
    oldest,
  ];
  return h("div.tally", null, h("h3", null, "Our jobs"), h("span", null, ours));
}

/** @param {Api.Submitter[]} rows */
function busiest(rows) {
  return table({
    name: "Busiest submitters",
    rows: rows.map((row, place) => ({ ...row, place })),
    key: ({ place }) => String(place),
    columns: [
      { title: "Busiest", kind: "wide", cell: ({ name }) => name ?? UNKNOWN },
      { title: "Running", figure: (row) => row.running, write: count },
      { title: "Idle", figure: (row) => row.idle, write: count },
      { title: "Held", figure: (row) => row.held, write: count },
    ],
  });
}

/** @param {Api.PoolReading} reading */
const unitOf = ({ unit }) => (unit === "nodes" ? "Nodes" : "Slots");

/**
 * @param {Api.BatchPool} pool
 * @param {Api.PoolReading} reading
 */
function figures({ fullness, fullness_of, idle_ahead, sample }, reading) {
  const { slots, cores, queue } = reading;
  const nodes = sample?.machine?.pending_nodes;
  const others = [
    typeof nodes === "number" && `asking for ${counted(nodes, "node")}`,
    typeof queue?.running === "number" && `${count(queue.running)} running`,
    typeof queue?.held === "number" && `${count(queue.held)} held`,
  ];
  return stats([
    ["Claimed", share(fullness), fullness !== null && [meter(fullness), `of its ${fullness_of}`]],
    ["Idle jobs ahead", count(idle_ahead), others.filter(Boolean).join(", ")],
    [`${unitOf(reading)} claimed`, count(slots?.claimed), slots && `of ${count(slots.total)}`],
    !sample && ["Cores claimed", count(cores?.claimed), cores && `of ${count(cores.total)}`],
  ]);
}

/**
 * @param {Api.BatchPool} pool
 * @param {Content} [name]
 */
export function poolCard(pool, name) {
  const { reading, sample } = pool;
  if (!reading) return card("Batch pool", name, empty("No reading", pool.message));
  const [age, warning] = ageOf(pool);
  return card(
    "Batch pool",
    [name, h("span", null, age)],
    warning,
    !warning &&
      reading.queue?.error &&
      notice("warn", "The pool's queue could not be read", note(reading.queue.error)),
    figures(pool, reading),
    tally(unitOf(reading), reading.slots?.by_state),
    reading.queue?.busiest?.length ? busiest(reading.queue.busiest) : null,
    sample && ourJobs(sample),
  );
}
