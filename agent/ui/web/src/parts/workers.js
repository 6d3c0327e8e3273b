// The verdict on a run's threads, and where its CPU went. All wording is in the record.
import { h } from "../lib/dom.js";
import { UNKNOWN, counted, duration, multiple, percent } from "../lib/format.js";
import { table } from "./table.js";
import { badge, card, copyable, faint, gauge, note, notice } from "./widgets.js";

/** @import {Content} from "../lib/dom.js" */

/** @type {Record<string, import("./widgets.js").Tone>} */
const SEVERITY_TONES = { warning: "warn", info: "busy", ok: "good" };

/**
 * @param {Api.Workers} workers
 * @param {string} [basis] What time it is about.
 */
export function verdict({ severity, headline, detail, advice, command }, basis) {
  return notice(
    SEVERITY_TONES[severity],
    h("span.verdict", null, headline),
    detail.length > 0 && h("p", null, detail.join(" ")),
    advice && h("p", null, advice),
    command && copyable(command),
    basis && note(basis),
  );
}

/** @param {Api.Workers} workers */
export function busiestCard({ busiest, rest, count, helpers }) {
  if (busiest.length === 0) return null;
  const load = (/** @type {Api.Worker} */ worker) =>
    gauge(worker.percent / 100, percent(worker.percent), worker.level === "hot" ? "hot" : "cpu");
  const threads = table({
    name: "Busiest workers",
    rows: busiest,
    key: ({ tid }) => tid,
    columns: [
      {
        title: "Thread",
        kind: "wide",
        cell: ({ name, tid, program }) => [
          name,
          " ",
          faint(tid, name !== program && `, of ${program}`),
        ],
      },
      { title: "Compared", cell: (worker) => note(worker.note) },
      { title: "Of a core", kind: "number", cell: load },
      { title: "CPU time", kind: "number", cell: (worker) => duration(worker.cpu_seconds) },
      {
        title: "Waited",
        kind: "number",
        about: "Runnable, but waiting for a CPU",
        cell: (worker) => duration(worker.wait_seconds),
      },
    ],
  });
  const range =
    rest && [...new Set([rest.min_percent, rest.max_percent].map(percent))].join(" to ");
  const others =
    rest && h("footer", null, `${counted(rest.count, "other worker")}: ${range} of a core`);
  const aside = [counted(count, "worker"), helpers > 0 && counted(helpers, "sleeping helper")];
  return card("Busiest workers", aside.filter(Boolean).join(", "), threads, others);
}

/** @param {Api.CpuRow} row */
function bars({ bars, even_seconds }) {
  if (bars.length < 2) return faint(UNKNOWN);
  const most = Math.max(...bars.map((bar) => bar.cpu_seconds)) || 1;
  const columns = bars.map(({ tid, cpu_seconds, level }) =>
    h("span", {
      class: level,
      style: { "--part": cpu_seconds / most },
      title: `${tid}: ${duration(cpu_seconds)}`,
    }),
  );
  const even = even_seconds !== null && h("i", { style: { "--part": even_seconds / most } });
  return h("span.bars", { role: "img", "aria-label": "CPU time of each thread" }, columns, even);
}

/** @param {Api.CpuRow} row */
function hottest({ hottest, skewed }) {
  if (!hottest) return UNKNOWN;
  return skewed ? badge("warn", multiple(hottest.ratio)) : multiple(hottest.ratio);
}

/** @param {Api.CpuRow} row */
function rowLabel({ label, threads, note: remark }) {
  return [label, note([counted(threads, "thread"), remark].filter(Boolean).join(" · "))];
}

/**
 * @param {Api.CpuTable} span
 * @param {Content} [aside]
 */
export function cpuRowsCard({ rows, span_seconds }, aside) {
  const total = rows.reduce((sum, row) => sum + row.cpu_seconds, 0);
  const pools = table({
    name: "Where the CPU went",
    rows,
    key: ({ kind, label }) => `${kind} ${label}`,
    columns: [
      { title: "Program or pool", kind: "wide", cell: rowLabel },
      {
        title: "Threads",
        cell: bars,
        about: "A bar for each thread. The dashed line is an even share.",
      },
      {
        title: "Hottest",
        kind: "number",
        cell: hottest,
        about: "The busiest thread against the others' average",
      },
      {
        title: "Extra time",
        figure: (row) => row.hottest?.extra_seconds,
        write: duration,
        about: "Its time over the others' average",
      },
      {
        title: "Share",
        figure: (row) => row.share_percent,
        write: percent,
        about: "Of the whole tree's CPU time",
      },
      { title: "CPU time", figure: (row) => row.cpu_seconds, write: duration },
    ],
  });
  const sum = `In all ${duration(total)} of CPU time, over ${duration(span_seconds)}`;
  return card("Where the CPU went", aside, pools, h("footer", null, sum));
}
