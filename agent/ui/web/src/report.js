// The page of `--html`, which has its record within it.
import { h, mount } from "./lib/dom.js";
import { commandLine, dateTime, unixTime } from "./lib/format.js";
import { dagReport } from "./parts/dag_run.js";
import { runReport } from "./parts/run_report.js";
import { code, heading, outcomeBadge } from "./parts/widgets.js";

const source = /** @type {HTMLElement} */ (document.getElementById("record"));
const record = JSON.parse(source.textContent ?? "");

/** @param {string} iso */
const started = (iso) => h("time", { title: iso }, `Started ${dateTime(unixTime(iso))}`);

/** @param {Api.Run} run */
function runPage(run) {
  const program = run.command?.[0]?.split("/").at(-1) ?? "Run";
  document.title = `${program} · Tidemark`;
  return [
    heading(
      [program, outcomeBadge(run.outcome)],
      [code(commandLine(run.command)), started(run.started_at)],
    ),
    runReport(run),
  ];
}

/** @param {Api.DagRunView} run */
function dagPage(run) {
  document.title = `${run.name} · Tidemark`;
  return [heading([run.name, outcomeBadge(run.state)], started(run.started_at)), ...dagReport(run)];
}

const page = source.dataset.kind === "dag" ? dagPage : runPage;
mount(() => h("main.stack", null, ...page(record), h("footer", null, "Measured by Tidemark")));
