import { counted, unixTime } from "../lib/format.js";
import { ONCE, load } from "../lib/store.js";
import { charts } from "../parts/charts.js";
import { whenLoaded } from "../parts/loading.js";
import { caveats, runFigures, useCard } from "../parts/run.js";
import { card, empty, link } from "../parts/widgets.js";
import { hasTab, jobLink, jobPath } from "./job_parts.js";

/** @import {Content} from "../lib/dom.js" */
/** @import {Panel} from "../parts/charts.js" */
/** @import {JobView} from "./job.js" */

/**
 * @param {Api.Job} job
 * @param {string} run
 * @param {(run: Api.Run, used: Api.Resources) => Content} view
 */
export function whenMeasured(job, run, view) {
  return whenLoaded(load(jobPath(job, ["runs", run]), ONCE), (/** @type {Api.Run} */ record) =>
    record.resources
      ? view(record, record.resources)
      : empty("This run was not measured", record.error),
  );
}

/** @param {Api.Run[]} runs */
function trends(runs) {
  const measured = runs
    .filter((run) => run.resources)
    .sort((one, other) => unixTime(one.started_at) - unixTime(other.started_at));
  if (measured.length < 2) return null;
  const times = measured.map((run) => unixTime(run.started_at));
  /** @type {(label: string, colour: string, figure: (run: Api.Run) => number | null | undefined) => Panel["lines"][0]} */
  const line = (label, colour, figure) => ({
    label,
    colour,
    look: "dots",
    points: measured.map((run, index) => [times[index], figure(run) ?? null]),
  });
  const memory = line("Peak", "memory", (run) => run.resources?.max_memory_bytes);
  const cpu = line("CPU", "cpu", (run) => run.resources?.cpu_total_seconds);
  const plots = charts("Trends", { from: times[0], to: times[times.length - 1] }, [
    { title: "Memory", unit: "bytes", lines: [memory] },
    { title: "Time", unit: "seconds", lines: [cpu, line("Wall", "faint", (run) => run.duration)] },
  ]);
  return card("Trends", `The last ${counted(measured.length, "run")}`, plots);
}

/** @param {JobView} view */
export function resourcesTab({ job, history, run }) {
  const links = [
    link(jobLink(job, "processes", run), "What made the peak"),
    link(jobLink(job, "workers", run), "Where the CPU went"),
  ];
  const live = (/** @type {Api.JobResources} */ { live }) =>
    live.map(({ run_id, started_at, series }) => {
      const title = live.length > 1 ? `Running now: ${run_id}` : "Running now";
      return useCard(title, links, started_at, series);
    });
  const shown = run
    ? whenMeasured(job, run, (record, used) => [
        caveats(record),
        runFigures(record, used),
        hasTab(job, "processes") && useCard("Over the run", links, record.started_at, used.series),
      ])
    : whenLoaded(load(jobPath(job, ["resources"], { limit: 1 }), 1), live);
  return [shown, trends(history.runs)];
}
