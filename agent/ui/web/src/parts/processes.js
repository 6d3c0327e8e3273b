// Which processes a run had, and which of them made its peak.
import { h, state } from "../lib/dom.js";
import { count, counted, duration, share, size } from "../lib/format.js";
import { ending } from "./run.js";
import { table } from "./table.js";
import { timeline } from "./timeline.js";
import { card, code, emptyCard, faint, gauge, note, notice, switcher } from "./widgets.js";

/** @import {Content} from "../lib/dom.js" */

// Less than this part of a run is not worth a row of its own.
const NOTABLE = 0.02;

/**
 * The processes that took a notable part of the CPU, the memory or the time, with their ancestors.
 * @param {Api.ProcessRecord[]} processes In order of birth.
 * @param {number} length Of the run.
 */
function notable(processes, length) {
  const cpu = processes.reduce((sum, process) => sum + process.cpu_seconds, 0);
  const memory = processes.reduce((most, process) => Math.max(most, process.max_memory_bytes), 0);
  const parents = new Set();
  const matters = (/** @type {Api.ProcessRecord} */ process) =>
    process.cpu_seconds >= NOTABLE * cpu ||
    process.max_memory_bytes >= NOTABLE * memory ||
    (process.end_seconds ?? length) - process.start_seconds >= NOTABLE * length ||
    process.oom_killed ||
    parents.has(process.id);
  return [...processes]
    .reverse()
    .filter((process) => matters(process) && parents.add(process.parent_id))
    .reverse();
}

/**
 * Each process follows its parent.
 * @param {Api.ProcessRecord[]} processes In order of birth.
 */
function inTreeOrder(processes) {
  /** @type {Map<number | null, Api.ProcessRecord[]>} */
  const children = new Map(processes.map(({ id }) => [id, []]));
  /** @type {Api.ProcessRecord[]} */
  const roots = [];
  for (const process of processes) (children.get(process.parent_id) ?? roots).push(process);
  const ordered = [];
  const waiting = roots.reverse().map((process) => ({ process, depth: 0 }));
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    ordered.push(next);
    for (const process of children.get(next.process.id)?.reverse() ?? [])
      waiting.push({ process, depth: next.depth + 1 });
  }
  return ordered;
}

/** @param {Api.ProcessRecord} process */
function troubleOf(process) {
  if (process.oom_killed) return "killed for want of memory";
  if (process.end_seconds === null) return "still running";
  return process.exit_code === 0 ? "" : ending(process);
}

/**
 * @param {Api.ProcessRecord} process
 * @param {number} length Of the run.
 * @param {number} peak
 */
function laneOf(process, length, peak) {
  const [from, to] = [process.start_seconds, process.end_seconds ?? length];
  const trouble = troubleOf(process);
  const pid = faint(process.pid, trouble && `, ${trouble}`);
  const summary = h("summary", null, process.name, " ", pid);
  const look = process.peak_share_bytes > NOTABLE * peak ? "at-peak" : "plain";
  return {
    key: process.id,
    label: h("details", null, summary, note(code(process.command))),
    spans: [{ from, to, look, title: `From ${duration(from)} to ${duration(to)}` }],
    figures: [duration(process.cpu_seconds), size(process.max_memory_bytes)],
  };
}

/**
 * @param {Api.ProcessRecord[]} processes
 * @param {number} length Of the run.
 * @param {Api.Resources} [used] Once the run has ended.
 */
export function timelineCard(processes, length, used) {
  if (processes.length === 0)
    return emptyCard(
      "Timeline",
      "No processes were kept",
      "The run's totals do not depend on this list.",
    );
  const [shown, show] = state("timeline shows", "main");
  const main = notable(processes, length);
  const peak =
    used?.max_memory_bytes ?? processes.reduce((sum, process) => sum + process.peak_share_bytes, 0);
  const options = { main: `Main ${count(main.length)}`, all: `All ${count(processes.length)}` };
  const total = used?.processes ?? 0;
  const kept = `${count(processes.length)} kept, of ${counted(total, "process", "processes")}`;
  const keys = [
    h("span.key.area", { style: { "--ink": "var(--memory)" } }, "Made the peak"),
    processes.length < total && h("span", null, kept),
    main.length < processes.length && switcher("Processes to show", options, shown, show),
  ];
  const lanes = timeline({
    name: "Processes",
    length,
    titles: ["Process", "CPU", "Own peak"],
    items: inTreeOrder(shown === "main" ? main : processes),
    lane: ({ process, depth }) => ({ ...laneOf(process, length, peak), depth }),
    mark: used?.max_memory_at_seconds,
  });
  return card("Timeline", keys, lanes);
}

/**
 * The parts add up to the peak.
 * @param {Api.Resources} used
 * @param {number} peak
 */
function partsOfPeak(used, peak) {
  const parts = (used.top_processes ?? [])
    .filter((process) => process.peak_share_bytes > NOTABLE * peak)
    .sort((one, other) => other.peak_share_bytes - one.peak_share_bytes)
    .slice(0, 8)
    .map(({ name, pid, command, peak_share_bytes }) => ({
      name,
      pid,
      command,
      bytes: peak_share_bytes,
    }));
  const shared = used.max_memory_shared_bytes;
  if (shared) parts.push({ name: "Shared memory", pid: 0, command: "", bytes: shared });
  const rest = parts.reduce((left, { bytes }) => left - bytes, peak);
  parts.push({ name: "The rest", pid: 0, command: "", bytes: rest });
  return parts
    .filter(({ bytes }) => bytes > 0)
    .map((held) => ({ ...held, part: held.bytes / peak }));
}

/** @param {Api.Resources} used */
function peakCard(used) {
  const peak = used.max_memory_bytes;
  const at = used.max_memory_at_seconds !== null && ` at ${duration(used.max_memory_at_seconds)}`;
  const parts = table({
    name: "Parts of the peak",
    rows: peak === null ? [] : partsOfPeak(used, peak),
    key: ({ name, pid }) => `${name} ${pid}`,
    columns: [
      {
        title: "Held by",
        kind: "wide",
        cell: ({ name, pid, command }) => [
          name,
          " ",
          pid > 0 && faint(pid),
          command && note(code(command)),
        ],
      },
      { title: "Share", kind: "number", cell: ({ part }) => gauge(part, share(part), "memory") },
      { title: "Memory", kind: "number", cell: ({ bytes }) => size(bytes) },
    ],
  });
  return card("What made the peak", h("span", null, size(peak), at), parts);
}

/**
 * @param {Api.ProgramRecord[]} rows
 * @param {Content} [aside]
 */
export function programsCard(rows, aside) {
  const total = rows.reduce((sum, program) => sum + program.cpu_seconds, 0);
  const cpu = (/** @type {number | null | undefined} */ seconds) =>
    gauge((seconds ?? 0) / total, duration(seconds), "cpu");
  const programs = table({
    name: "Programs",
    rows,
    key: ({ name }) => name,
    order: { title: "CPU", descending: true },
    columns: [
      { title: "Program", kind: "wide", sort: ({ name }) => name, cell: ({ name }) => name },
      { title: "Processes", figure: (program) => program.processes, write: count },
      { title: "CPU", figure: (program) => program.cpu_seconds, write: cpu },
      { title: "Largest RSS", figure: (program) => program.max_rss_bytes, write: size },
      { title: "At the peak", figure: (program) => program.peak_share_bytes, write: size },
    ],
  });
  return card("Programs", aside, programs);
}

/**
 * @param {import("./run.js").RunRecord} run
 * @param {Api.Resources} used
 * @param {Content} [links]
 */
export function processCards(run, used, links) {
  return [
    !used.detail_complete &&
      notice("warn", "These lists miss some processes", note("The run's totals count them all.")),
    peakCard(used),
    timelineCard(used.top_processes ?? [], run.duration ?? 0, used),
    programsCard(used.programs ?? [], links),
  ];
}
