// The list of jobs.
import { h, state } from "../lib/dom.js";
import { UNKNOWN, count, duration, unixTime } from "../lib/format.js";
import { load } from "../lib/store.js";
import { whenLoaded } from "../parts/loading.js";
import { table } from "../parts/table.js";
import { code, empty, faint, heading, link, note, switcher, when } from "../parts/widgets.js";
import { controls, healthBadges, healthRank, isUnwell, jobLink, liveChips } from "./job_parts.js";

/** @import {Column} from "../parts/table.js" */

/** @type {Record<string, (job: Api.Job) => boolean>} */
const KINDS = {
  All: () => true,
  Running: (job) => job.running > 0,
  Unhealthy: isUnwell,
  Paused: (job) => job.paused,
};

/** @param {Api.Job} job */
function timing({ origin, schedule, owner }) {
  if (schedule) return code(schedule);
  return origin === "cli" ? `Named runs of user ${owner}` : "No schedule";
}

/** @param {Api.Job} job */
function lastRun({ last_run: last }) {
  if (!last) return faint(UNKNOWN);
  return [
    when(last.started_at),
    note(last.outcome, last.duration !== null && ` in ${duration(last.duration)}`),
  ];
}

/** @type {Column<Api.Job>[]} */
export const JOB_COLUMNS = [
  {
    title: "Name",
    kind: "wide",
    sort: (job) => job.name,
    cell: (job) => [link(jobLink(job), job.name), note(timing(job))],
  },
  { title: "Health", sort: healthRank, cell: (job) => h("span.badges", null, healthBadges(job)) },
  {
    title: "Using now",
    sort: ({ running_resources: use }) => use && -use.cpu_percent,
    cell: liveChips,
  },
  {
    title: "Last run",
    sort: ({ last_run: last }) => last && -unixTime(last.started_at),
    cell: lastRun,
  },
  {
    title: "Next run",
    sort: (job) => job.next_run && unixTime(job.next_run),
    cell: (job) => when(job.next_run),
  },
  { title: "Actions", kind: "controls", cell: controls },
];

/** @param {Api.Job[]} jobs */
function list(jobs) {
  if (jobs.length === 0) {
    const command = code("agent run --name NAME -- COMMAND");
    return empty(
      "No jobs yet",
      "Add some under ",
      code("jobs"),
      " in the configuration, or try ",
      command,
      ".",
    );
  }
  const [kind, setKind] = state("jobs kind", "All");
  const [text, setText] = state("jobs filter", "");
  const wanted = text.trim().toLowerCase();
  const named = jobs.filter((job) => job.name.toLowerCase().includes(wanted));
  const rows = named.filter(KINDS[kind]);
  const oninput = (/** @type {{target: HTMLInputElement}} */ event) => setText(event.target.value);
  const filter = h("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    value: text,
    oninput,
  });
  const label = (/** @type {string} */ name) =>
    `${name} ${count(named.filter(KINDS[name]).length)}`;
  const kinds = Object.fromEntries(Object.keys(KINDS).map((name) => [name, label(name)]));
  const order = { title: "Name", descending: false };
  const key = (/** @type {Api.Job} */ job) => `${job.owner} ${job.origin} ${job.name}`;
  return h(
    "section.card",
    null,
    h("header", null, switcher("Show", kinds, kind, setKind), filter),
    rows.length === 0
      ? empty("No job matches", "Change the filter to see more.")
      : table({ name: "Jobs", rows, columns: JOB_COLUMNS, order, key }),
  );
}

export const jobsPage = () => [heading("Jobs"), whenLoaded(load("jobs", 2), list)];
