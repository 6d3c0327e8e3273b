// The daemon's DAGs, and the pool that their tasks and its jobs wait for.
import { h } from "../lib/dom.js";
import { duration, sentence } from "../lib/format.js";
import { ONCE, load } from "../lib/store.js";
import { amountOf, dagReport, nameOf, needsText } from "../parts/dag_run.js";
import { graph } from "../parts/graph.js";
import { whenLoaded } from "../parts/loading.js";
import { table } from "../parts/table.js";
import {
  badge,
  card,
  empty,
  faint,
  heading,
  meter,
  note,
  stats,
  when,
  withCode,
} from "../parts/widgets.js";
import { COMMON_TABS, tabbedPage } from "./job.js";
import { jobPath } from "./job_parts.js";
import { JOB_COLUMNS } from "./jobs.js";

/** @import {Route} from "../lib/route.js" */
/** @import {JobView} from "./job.js" */

/** @param {Api.Job[]} rows */
function list(rows) {
  if (rows.length === 0)
    return empty(
      "No DAGs",
      withCode(
        "They go under `dags` in the configuration. Only root and the daemon's user see them.",
      ),
    );
  const dags = table({ name: "DAGs", rows, columns: JOB_COLUMNS, key: ({ name }) => name });
  return h("section.card", null, dags);
}

/** @param {Api.ClaimView[]} rows */
function claims(rows) {
  return table({
    name: "Claims",
    rows,
    key: ({ label, asked_at }) => `${label} ${asked_at}`,
    columns: [
      { title: "Claim", kind: "name", cell: ({ label }) => label ?? faint("Another user's") },
      {
        title: "State",
        cell: ({ granted_at }) =>
          granted_at ? badge("busy", "Holding") : badge("warn", "Waiting"),
      },
      {
        title: "Needs",
        kind: "wide",
        cell: ({ needs, why }) => [needsText(needs), why && note(sentence(why))],
      },
      { title: "Since", cell: ({ granted_at, asked_at }) => when(granted_at ?? asked_at) },
    ],
  });
}

/** @param {Api.PoolView} pool */
function poolCard({ resources, holders, waiters }) {
  const use = stats(
    Object.entries(resources).map(([name, { capacity, allocated, wanted }]) => [
      nameOf(name),
      amountOf(name, allocated),
      [
        meter(allocated / capacity || 0),
        `of ${amountOf(name, capacity)}`,
        wanted > 0 && `, ${amountOf(name, wanted)} wanted`,
      ],
    ]),
  );
  const rows = [...holders, ...waiters];
  if (rows.length === 0) return card("The pool", "Nothing is held", use);
  return card("The pool", null, use, claims(rows));
}

/** @param {Api.Job} dag */
function unstarted({ tasks = [] }) {
  const boxes = tasks.map((task) => ({
    ...task,
    state: "waiting",
    about: task.cost ? `about ${duration(task.cost)}` : "Not run yet",
  }));
  return card("Graph", "No runs yet", graph(boxes, []));
}

/** @param {JobView} view */
function runTab({ job, history, run }) {
  const key = run ?? history.live?.at(-1)?.run_id ?? history.runs.at(-1)?.run_id;
  if (!key) return unstarted(job);
  const pace = (/** @type {Api.DagRunView} */ { live }) => (live ? 1 : ONCE);
  return whenLoaded(load(jobPath(job, ["runs", key]), pace), dagReport);
}

export const dagsPage = () => [
  heading("DAGs"),
  whenLoaded(load("dags", 2), list),
  whenLoaded(load("pool", 2), poolCard),
];

/** @param {Route} route */
export const dagPage = (route) =>
  tabbedPage({ name: route.path[1], origin: "dag" }, { run: runTab, ...COMMON_TABS }, route);
