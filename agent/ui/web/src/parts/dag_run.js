// A run of a DAG: its graph, when each task ran, and what they took of the pool.
import { h, state } from "../lib/dom.js";
import { commandLine, count, duration, size, sentence, unixTime, words } from "../lib/format.js";
import { charts } from "./charts.js";
import { graph } from "./graph.js";
import { caveats, ending } from "./run.js";
import { runReport } from "./run_report.js";
import { TIMELINE_TICKS, timeline } from "./timeline.js";
import { card, code, empty, faint, note, notice, outcomeBadge, stats, toneOf } from "./widgets.js";

/** @import {Panel} from "./charts.js" */
/** @import {Point} from "./plot.js" */
/** @typedef {Api.DagTask & {id: string}} Task */

const MIB = 2 ** 20;

/** @param {string} resource */
export const nameOf = (resource) => (resource === "memory_mb" ? "memory" : resource);

/**
 * @param {string} resource
 * @param {number} amount
 */
export const amountOf = (resource, amount) =>
  resource === "memory_mb" ? size(amount * MIB) : count(amount);

/** @param {Api.DagTask["needs"]} needs */
export const needsText = (needs) =>
  Object.entries(needs)
    .map(([resource, amount]) => `${nameOf(resource)} ${amountOf(resource, amount)}`)
    .join(", ");

/** @param {Api.DagRunView} run */
const isLive = (run) => run.live ?? run.state === "running";

/** @param {Api.DagRunView} run */
const lengthOf = (run) =>
  isLive(run) ? Date.now() / 1000 - unixTime(run.started_at) : (run.duration ?? 0);

/**
 * @param {Api.DagRunView} run
 * @param {Task[]} tasks
 */
function figures(run, tasks) {
  const inState = (/** @type {string} */ wanted) =>
    tasks.filter((task) => task.state === wanted).length;
  const others = ["running", "waiting", "failure", "skipped", "cancelled"]
    .filter(inState)
    .map((name) => `${count(inState(name))} ${name === "failure" ? "failed" : name}`);
  const measured = tasks.filter((task) => task.resources && !task.resumed);
  const cpu = measured.reduce((sum, task) => sum + (task.resources?.cpu_total_seconds ?? 0), 0);
  const left = run.estimated_seconds_left;
  const estimate = isLive(run) && typeof left === "number" && `about ${duration(left)} left`;
  return stats([
    ["Tasks done", `${count(inState("success"))} of ${count(tasks.length)}`, others.join(", ")],
    ["Wall time", duration(lengthOf(run)), estimate],
    ["CPU time", duration(measured.length > 0 ? cpu : null), "of the ended tasks' last attempts"],
    ["Peak memory", size(run.peak_memory_bytes), "or more, of all tasks together"],
  ]);
}

/**
 * A task's bar, and before it the time that it was ready but had to wait.
 * @param {Api.DagRunView} run
 * @param {Task} task
 */
function spansOf(run, task) {
  /** @param {Api.DagTask | undefined} one */
  const timesOf = (one) => {
    if (!one?.started_at || one.resumed) return null;
    const from = unixTime(one.started_at) - unixTime(run.started_at);
    return { from, to: one.duration === null ? lengthOf(run) : from + one.duration };
  };
  const ran = timesOf(task);
  if (!ran) return [];
  const ready = task.depends_on.reduce(
    (latest, id) => Math.max(latest, timesOf(run.tasks?.[id])?.to ?? 0),
    0,
  );
  const before = task.attempts > 1 ? "Waits and earlier attempts took" : "Waited";
  return [
    {
      from: ready,
      to: ran.from,
      look: "waiting",
      title: `${before} ${duration(Math.max(0, ran.from - ready))}`,
    },
    {
      ...ran,
      look: toneOf(task.state),
      title: `${words(task.state)}: from ${duration(ran.from)} to ${duration(ran.to)}`,
    },
  ];
}

/** @param {Task} task */
function remarkOn(task) {
  if (task.resumed) return "done in an earlier run";
  const how = task.state === "failure" ? ending(task) : task.why;
  return [
    task.state === "cancelled" && "cancelled",
    how,
    task.attempts > 1 && `attempt ${task.attempts}`,
  ]
    .filter(Boolean)
    .join(", ");
}

/**
 * @param {Api.DagRunView} run
 * @param {Task[]} tasks
 * @param {(id: string) => void} choose
 */
function gantt(run, tasks, choose) {
  const items = tasks
    .map((task) => ({
      task,
      start: task.started_at ? unixTime(task.started_at) : Number.MAX_VALUE,
    }))
    .sort((one, other) => one.start - other.start)
    .map(({ task }) => task);
  const lane = (/** @type {Task} */ task) => ({
    key: task.id,
    label: [h("button.name", { onclick: () => choose(task.id) }, task.id), note(remarkOn(task))],
    spans: spansOf(run, task),
    figures: [duration(task.duration), size(task.resources?.max_memory_bytes)],
  });
  const key = h("span.key.dashed", { style: { "--ink": "var(--faint)" } }, "Ready, and waiting");
  const titles = ["Task", "Wall", "Peak"];
  const lanes = timeline({ name: "Tasks", length: lengthOf(run), titles, items, lane });
  return card("Schedule", key, lanes, poolUse(run));
}

/**
 * Between one task's end and the next one's start, use dips for less than a pixel. This drops those
 * dips, and keeps every peak.
 * @param {Point[]} buckets
 * @param {number} length Of the run.
 */
function withoutHandovers(buckets, length) {
  return buckets.filter(([until, held], index) => {
    const [before, after] = [buckets[index - 1], buckets[index + 1]];
    return (
      !before || !after || until - before[0] > length / 1000 || Number(held) > Number(after[1])
    );
  });
}

/** @param {Api.DagRunView} run */
function poolUse(run) {
  const { columns = [], rows = [] } = run.timeline ?? {};
  const length = lengthOf(run);
  /** @type {(resource: string) => Panel} */
  const panel = (resource) => {
    const [column, scale] = [columns.indexOf(resource), resource === "memory_mb" ? MIB : 1];
    // A row holds from its time on, and a bucket up to its time.
    /** @type {Point[]} */
    const points = rows.map((row, index) => [rows[index + 1]?.[0] ?? length, scale * row[column]]);
    const capacity = run.pool?.[resource]; // A cluster states none.
    const most = amountOf(resource, run.peak_utilization?.[resource] ?? 0);
    return {
      title: nameOf(resource),
      unit: scale === 1 ? "number" : "bytes",
      top: scale * (capacity ?? 0),
      lines: [
        {
          label: `Held: at most ${capacity ? `${most} of ${amountOf(resource, capacity)}` : most}`,
          colour: scale === 1 ? "cpu" : "memory",
          look: "area",
          buckets: true,
          points: [[0, 0], [rows[0][0], 0], ...withoutHandovers(points, length)],
        },
      ],
    };
  };
  const used = columns.slice(1).filter((resource) => run.peak_utilization?.[resource]);
  if (rows.length === 0 || used.length === 0) return null;
  const clock = { from: 0, to: length, elapsed: true, ticks: TIMELINE_TICKS };
  return h("div.under-timeline", null, charts("Pool use", clock, used.map(panel)));
}

/** @param {Task} task */
function taskReport(task) {
  const { id, started_at, command, needs } = task;
  const about = [
    command && code(commandLine(command)),
    h("span", null, "Asks for ", needsText(needs) || "nothing"),
  ];
  const name = h("h2", null, faint("Task "), id, " ", outcomeBadge(task.state));
  const text = h("div.words", null, name, h("div.about", null, about));
  const title = h("div.heading", { key: "task", id: "task", tabindex: -1 }, text);
  if (started_at && task.duration !== null) return [title, ...runReport({ ...task, started_at })];
  const why = task.why ? `${sentence(task.why)}.` : "Its figures come when it ends.";
  return [title, empty(task.state === "running" ? "It is running" : "It has not run", why)];
}

/** @param {Api.DagRunView} run */
export function dagReport(run) {
  const tasks = Object.entries(run.tasks ?? {}).map(([id, task]) => ({ ...task, id }));
  if (tasks.length === 0)
    return [
      ...(run.run ? caveats(run.run) : []),
      empty("No task has been reported", "The logs may say why."),
    ];
  const [chosen, setChosen] = state(`task of ${run.name}`, "");
  const choose = (/** @type {string} */ id) => {
    setChosen(id);
    requestAnimationFrame(() => document.getElementById("task")?.focus());
  };
  const boxes = tasks.map((task) => ({
    ...task,
    about: task.state === "success" ? duration(task.duration) : words(task.state),
  }));
  const critical = run.critical_path ?? [];
  const key =
    critical.length > 1 && h("span.key", { style: { "--ink": "var(--accent)" } }, "Critical path");
  const task = tasks.find(({ id }) => id === chosen);
  return [
    ...(run.notes ?? []).map((text) => notice("quiet", sentence(text))),
    figures(run, tasks),
    card(
      "Graph",
      [key, h("span", null, "Choose a task for its figures")],
      graph(boxes, critical, { id: chosen, choose }),
    ),
    gantt(run, tasks, choose),
    ...(task ? taskReport(task) : []),
  ];
}
