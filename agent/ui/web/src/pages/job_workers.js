// A job's Processes and Workers. For a live run both come from one reading of its threads.
import { h, state } from "../lib/dom.js";
import { duration, fromNow, percent, size, unixTime } from "../lib/format.js";
import { request } from "../lib/session.js";
import { load, refresh } from "../lib/store.js";
import { charts } from "../parts/charts.js";
import { skeleton, whenLoaded } from "../parts/loading.js";
import { processCards, programsCard, timelineCard } from "../parts/processes.js";
import { table } from "../parts/table.js";
import { card, code, empty, faint, link, note, notice, switcher } from "../parts/widgets.js";
import { busiestCard, cpuRowsCard, verdict } from "../parts/workers.js";
import { jobLink, jobPath } from "./job_parts.js";
import { whenMeasured } from "./job_resources.js";

/** @import {Content} from "../lib/dom.js" */
/** @import {Point} from "../parts/plot.js" */
/** @import {JobView} from "./job.js" */

/** @param {Api.Job} job */
function pausedNotice(job) {
  const onclick = () =>
    request("GET", jobPath(job, ["workers"], { resume: 1 })).then(refresh, refresh);
  const why = note("Reading a run's threads has a cost, so it stops after 10 minutes.");
  return notice("quiet", "Reading is paused", why, h("button", { onclick }, "Resume reading"));
}

/**
 * @param {Api.Job} job
 * @param {(live: Api.WorkersView) => Content} view
 */
function whenRead(job, view) {
  const pace = (/** @type {Api.WorkersView} */ live) => Math.max(1, live.next_read_seconds ?? 2);
  return whenLoaded(load(jobPath(job, ["workers"]), pace), (live) => {
    if (live.state === "waiting") return skeleton();
    if (live.state === "unmonitored")
      return empty("This run is not measured", "Its record will say why.");
    return h("div.stack", null, live.state === "paused" && pausedNotice(job), view(live));
  });
}

/**
 * @param {Api.LiveProcess[]} processes
 * @param {Content} aside
 */
function runningCard(processes, aside) {
  const name = (/** @type {Api.LiveProcess} */ process) => [
    process.name,
    " ",
    faint(process.pid),
    note(code(process.command)),
  ];
  const running = table({
    name: "Running processes",
    rows: processes.filter((process) => process.end_seconds === null),
    key: (process) => process.id,
    order: { title: "CPU now", descending: true },
    columns: [
      { title: "Process", kind: "wide", sort: (process) => process.name, cell: name },
      {
        title: "CPU now",
        figure: (process) => process.cpu_percent,
        write: percent,
        about: "Of one core",
      },
      { title: "CPU time", figure: (process) => process.cpu_seconds, write: duration },
      { title: "RSS", figure: (process) => process.rss_bytes, write: size },
    ],
  });
  return card("Running now", aside, running);
}

/** @param {JobView} view */
export function processesTab({ job, run }) {
  const toWorkers = link(jobLink(job, "workers", run), "CPU by thread");
  if (run) return whenMeasured(job, run, (record, used) => processCards(record, used, toWorkers));
  return whenRead(job, ({ processes, programs, read_at, started_at }) => [
    runningCard(processes, [h("span", null, `Read ${fromNow(read_at)}`), toWorkers]),
    timelineCard(processes, (read_at ?? Date.now() / 1000) - unixTime(started_at)),
    programsCard(programs),
  ]);
}

/** @param {Api.WorkerPoint[]} chart */
function workerCharts(chart) {
  if (chart.length < 2) return empty("Measuring", "The charts begin after three readings.");
  /** @type {(column: 1 | 2 | 3 | 4) => Point[]} */
  const points = (column) => chart.map((point) => [point[0], point[column]]);
  return charts("Workers", { from: chart[0][0], to: chart[chart.length - 1][0] }, [
    {
      title: "Of the allocation",
      unit: "percent",
      top: 100,
      lines: [
        { label: "All CPU", colour: "cpu", look: "area", points: points(1) },
        { label: "In the kernel", colour: "faint", look: "dashed", points: points(2) },
      ],
    },
    {
      title: "Of a core",
      unit: "percent",
      top: 100,
      lines: [
        { label: "Busiest worker", colour: "cpu", points: points(3) },
        { label: "The others' average", colour: "faint", look: "dashed", points: points(4) },
      ],
    },
  ]);
}

/** @param {Api.WorkersView} live */
function liveRows({ since_opened, since_start }) {
  const [since, choose] = state("workers since", "opened");
  const chosen = since === "opened" && since_opened ? "opened" : "start";
  const rows = chosen === "opened" ? since_opened : since_start;
  const options = { opened: "Since this view opened", start: "Since the run began" };
  const aside = since_opened ? switcher("Span", options, chosen, choose) : options.start;
  return rows && cpuRowsCard(rows, aside);
}

/** @param {JobView} view */
export function workersTab({ job, run }) {
  const toProcesses = link(jobLink(job, "processes", run), "CPU and memory by process");
  const noVerdict = empty("No verdict", "The run's threads could not be read.");
  if (run)
    return whenMeasured(job, run, (_, { workers }) =>
      workers
        ? [verdict(workers), busiestCard(workers), cpuRowsCard(workers, toProcesses)]
        : noVerdict,
    );
  return whenRead(job, (live) => {
    if (!live.workers) return noVerdict;
    const span = duration(live.workers.span_seconds);
    const basis = live.first_look
      ? `A first look, at the run's whole ${span}`
      : `Over the last ${span}`;
    return [
      verdict(live.workers, basis),
      card("CPU, over a trailing 30 s", toProcesses, workerCharts(live.chart)),
      busiestCard(live.workers),
      liveRows(live),
    ];
  });
}
