import { h } from "../lib/dom.js";
import { count, counted, dateTime, duration, share, size, unixTime, words } from "../lib/format.js";
import { ending } from "../parts/run.js";
import { table } from "../parts/table.js";
import { link, note, outcomeBadge, stats } from "../parts/widgets.js";
import { hasTab, jobLink } from "./job_parts.js";

/** @import {JobView} from "./job.js" */

/** @param {Api.RunStats} figures */
function summary({ runs, success, failure, duration_seconds, cpu_seconds, max_memory_bytes }) {
  /** @type {(label: string, spread: Api.Spread | null, write: typeof size) => [string, string, string | null]} */
  const mean = (label, spread, write) => [
    label,
    write(spread?.mean),
    spread && `at most ${write(spread.max)}`,
  ];
  return stats([
    ["Succeeded", share(success / runs), `of ${counted(runs, "run")}; ${count(failure)} failed`],
    mean("Mean wall time", duration_seconds, duration),
    mean("Mean CPU time", cpu_seconds, duration),
    mean("Mean peak memory", max_memory_bytes, size),
  ]);
}

/** @param {Api.Run} run */
function remarks(run) {
  const attempt = run.attempt > 1 && `attempt ${run.attempt}`;
  const inexact = run.resources?.exact === false && "figures not exact";
  const how = run.outcome !== "success" && ending(run);
  const texts = [how, run.error, attempt, inexact].filter(Boolean);
  return texts.length > 0 && note(texts.join(", "));
}

/**
 * @param {Api.Job} job
 * @param {Api.Run} run
 */
function firstTab(job, run) {
  if (job.origin === "dag") return "run";
  return run.resources || !hasTab(job, "logs") ? "resources" : "logs";
}

/** @param {JobView} view */
export function historyTab({ job, history }) {
  const started = (/** @type {Api.Run} */ run) =>
    link(jobLink(job, firstTab(job, run), run.run_id), dateTime(unixTime(run.started_at)));
  const workers = (/** @type {Api.Run} */ { resources, run_id }) =>
    resources?.workers &&
    link(jobLink(job, "workers", run_id), words(resources.workers.verdict).replace("cpu", "CPU"));
  const runs = table({
    name: "Runs",
    rows: [...history.runs].reverse(),
    key: (run) => run.run_id,
    columns: [
      { title: "Started", sort: (run) => unixTime(run.started_at), cell: started },
      {
        title: "Outcome",
        kind: "wide",
        sort: (run) => run.outcome,
        cell: (run) => [outcomeBadge(run.outcome), remarks(run)],
      },
      job.origin !== "dag" && hasTab(job, "workers") && { title: "Workers", cell: workers },
      { title: "Wall time", figure: (run) => run.duration, write: duration },
      { title: "CPU time", figure: (run) => run.resources?.cpu_total_seconds, write: duration },
      { title: "Peak memory", figure: (run) => run.resources?.max_memory_bytes, write: size },
      hasTab(job, "logs") && {
        title: "Output",
        kind: "controls",
        cell: (run) => link(jobLink(job, "logs", run.run_id), "Logs"),
      },
    ],
  });
  return [summary(history.stats), h("section.card", null, runs)];
}
