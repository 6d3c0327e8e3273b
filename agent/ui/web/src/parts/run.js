// One run's figures and charts.
import { h } from "../lib/dom.js";
import { count, counted, duration, share, size, unixTime, sentence } from "../lib/format.js";
import { charts } from "./charts.js";
import { card, empty, note, notice, stats } from "./widgets.js";

/** @import {Content} from "../lib/dom.js" */
/** @import {Point} from "./plot.js" */
/** @typedef {Pick<Api.Run, "started_at" | "duration" | "error" | "resources" | "exit_code">} RunRecord Of a job or a task. */

/** @param {{exit_code?: number | null, signal?: number | null, limit?: string | null}} ended */
export function ending({ exit_code, signal, limit }) {
  if (limit)
    return `ended by its ${limit === "timeout" ? limit : `${limit.replaceAll("_", " ")} limit`}`;
  if (typeof signal === "number") return `killed by signal ${signal}`;
  return typeof exit_code === "number" ? `exit ${exit_code}` : "";
}

/**
 * @param {RunRecord} run
 * @param {Api.Resources} used
 */
export function runFigures(run, used) {
  const { cpu_total_seconds: cpu, cpu_system_seconds: system } = used;
  const cores = cpu !== null && run.duration && `${(cpu / run.duration).toFixed(2)} cores`;
  const kernel = cpu && system !== null && `${share(system / cpu)} in the kernel`;
  const peakAt = used.max_memory_at_seconds;
  return stats([
    ["Wall time", duration(run.duration), ending(run)],
    ["CPU time", duration(cpu), [cores, kernel].filter(Boolean).join(", ")],
    ["Peak memory", size(used.max_memory_bytes), peakAt !== null && `at ${duration(peakAt)}`],
    ["Memory to request", size(used.suggested_memory_bytes), "with mapped files and a margin"],
    ["Processes", count(used.processes), used.threads !== null && counted(used.threads, "thread")],
  ]);
}

/**
 * The errors and notes that limit what a run's figures mean.
 * @param {RunRecord} run
 */
export function caveats({ error, resources: used }) {
  const notes = [
    ...(used?.notes ?? []),
    used?.oom_kills && `the OOM killer ended ${counted(used.oom_kills, "process", "processes")}`,
    used?.survivors && `${counted(used.survivors, "process", "processes")} outlived the command`,
  ].filter((text) => typeof text === "string");
  const listed = (/** @type {string[]} */ texts) => texts.map((text) => note(sentence(text)));
  return [
    error && notice("bad", sentence(error)),
    used?.exact === false &&
      notice("warn", "These figures are not exact", listed(used.inexact_reasons)),
    notes.length > 0 && h("div.notice.quiet", null, listed(notes)),
  ];
}

/**
 * @param {string} name
 * @param {string} startedAt
 * @param {Api.SeriesPoint[]} series Not empty.
 */
function useCharts(name, startedAt, series) {
  const from = unixTime(startedAt);
  /** @type {(column: 1 | 2 | 3) => {points: Point[], buckets: true}} */
  const line = (column) => ({
    points: [
      [from, series[0][column]],
      ...series.map((point) => /** @type {Point} */ ([point[0], point[column]])),
    ],
    buckets: true,
  });
  return charts(name, { from, to: series[series.length - 1][0], elapsed: true }, [
    {
      title: "Memory",
      unit: "bytes",
      lines: [
        { label: "Each page once", colour: "memory", look: "area", ...line(3) },
        { label: "Sum of RSS", colour: "faint", look: "dashed", ...line(2) },
      ],
    },
    {
      title: "CPU",
      unit: "percent",
      top: 100,
      lines: [{ label: "Of one core", colour: "cpu", look: "area", ...line(1) }],
    },
  ]);
}

/**
 * @param {string} title
 * @param {Content} aside
 * @param {string} startedAt
 * @param {Api.SeriesPoint[]} [series]
 */
export function useCard(title, aside, startedAt, series = []) {
  const nothing = empty("No readings", "There is none yet, or the run was set to keep no history.");
  return card(title, aside, series.length > 0 ? useCharts(title, startedAt, series) : nothing);
}
