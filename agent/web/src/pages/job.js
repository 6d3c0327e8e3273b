// A job's page. Each tab reads what it needs only while it is open.
import { h } from "../lib/dom.js";
import { commandLine, dateTime, unixTime } from "../lib/format.js";
import { load } from "../lib/store.js";
import { whenLoaded } from "../parts/loading.js";
import { code, empty, heading, when } from "../parts/widgets.js";
import { historyTab } from "./job_history.js";
import { logsTab } from "./job_logs.js";
import { controls, healthBadge, jobLink, jobPath, liveChips } from "./job_parts.js";
import { resourcesTab } from "./job_resources.js";
import { processesTab, workersTab } from "./job_workers.js";

/** @import {Content} from "../lib/dom.js" */
/** @import {Loaded} from "../lib/store.js" */
/** @import {Route} from "../lib/route.js" */
/**
 * @typedef {object} JobView
 * @property {Api.Job} job
 * @property {Api.Runs} history
 * @property {string | undefined} run The finished run to show. With none it is the live one.
 */

/** @type {Record<string, {title: string, view: (view: JobView) => Content, measured?: true}>} */
const TABS = {
  history: { title: "History", view: historyTab },
  logs: { title: "Logs", view: logsTab },
  resources: { title: "Resources", view: resourcesTab, measured: true },
  processes: { title: "Processes", view: processesTab, measured: true },
  workers: { title: "Workers", view: workersTab, measured: true },
};

/**
 * @param {Api.Job} job
 * @param {Api.Run[]} runs
 * @param {string} tab
 * @param {string | undefined} chosen
 */
function runPicker(job, runs, tab, chosen) {
  const options = runs.map((run) => [run.run_id, `${dateTime(unixTime(run.started_at))}, ${run.outcome}`]).reverse();
  if (chosen && !runs.some((run) => run.run_id === chosen)) options.push([chosen, chosen]);
  options.unshift(["", job.running > 0 ? "Running now" : "Latest"]);
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) =>
    location.replace(jobLink(job, tab, target.value || undefined));
  const items = options.map(([value, text]) => h("option", { key: value, value }, text));
  return h("label.picker", null, "Run", h("select", { value: chosen ?? "", onchange }, items));
}

/**
 * @param {Api.Job} job
 * @param {Api.Runs} history
 * @param {string} tab
 * @param {string | undefined} chosen
 */
function tabBody(job, history, tab, chosen) {
  if (TABS[tab].measured && !job.monitored && !chosen)
    return empty("This job is not monitored", "Set ", code("monitorResources: true"), " on it, or under ", code("defaults"), ".");
  const latest = history.runs.filter((run) => run.outcome !== "skipped").at(-1);
  const run = chosen ?? (job.running > 0 ? undefined : latest?.run_id);
  const nothing = tab === "history" ? history.runs.length === 0 : !run && job.running === 0;
  if (!nothing) return TABS[tab].view({ job, history, run });
  if (job.running > 0) return empty("The first run is under way", "The other tabs show it live.");
  return empty("No runs yet", ...(job.next_run ? ["The first is due ", when(job.next_run), "."] : ["Start it to see one."]));
}

/** @param {Api.Job} job */
function facts(job) {
  return [
    job.command && code(commandLine(job.command)),
    job.schedule && h("span", null, "Schedule ", code(job.schedule)),
    job.next_run && h("span", null, "Next run ", when(job.next_run)),
  ];
}

/** @param {Route} route */
export function jobPage({ path: [, name, asked], query: { owner, run } }) {
  const tab = Object.hasOwn(TABS, asked) ? asked : "history";
  return whenLoaded(load(jobPath({ name, owner }), 2), (/** @type {Api.Job} */ job) => {
    /** @type {Loaded<Api.Runs>} */
    const history = load(jobPath(job, ["runs"]), 2);
    const tabs = Object.entries(TABS).map(([each, { title }]) =>
      h("a", { href: jobLink(job, each, run), "aria-current": each === tab && "page" }, title),
    );
    const picker = tab !== "history" && history.data && runPicker(job, history.data.runs, tab, run);
    return [
      heading([job.name, healthBadge(job), liveChips(job)], facts(job), controls(job)),
      h("div.tabs", null, h("nav", { "aria-label": "Views of the job" }, tabs), picker),
      whenLoaded(history, (runs) => tabBody(job, runs, tab, run)),
    ];
  });
}
