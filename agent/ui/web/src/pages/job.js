// The page of a job or of a DAG. Each tab reads what it needs only while it is open.
import { h } from "../lib/dom.js";
import { commandLine, dateTime, sentence, unixTime, words } from "../lib/format.js";
import { load } from "../lib/store.js";
import { whenLoaded } from "../parts/loading.js";
import { code, empty, faint, heading, navLink, notice, when, withCode } from "../parts/widgets.js";
import { historyTab } from "./job_history.js";
import { logsTab } from "./job_logs.js";
import {
  acceptButton,
  conditionBadge,
  controls,
  hasTab,
  healthBadges,
  isRunByDaemon,
  jobLink,
  jobPath,
  liveChips,
  silenceButton,
} from "./job_parts.js";
import { resourcesTab } from "./job_resources.js";
import { processesTab, workersTab } from "./job_workers.js";

/** @import {Content} from "../lib/dom.js" */
/** @import {Route} from "../lib/route.js" */
/** @import {Loaded} from "../lib/store.js" */
/** @import {JobName} from "./job_parts.js" */
/**
 * @typedef {object} JobView
 * @property {Api.Job} job
 * @property {Api.RunList} history
 * @property {string | undefined} run The run to show. With none it is the live one, if there is one.
 */
/** @typedef {{file?: string, line?: number, why_unscheduled?: string | null}} Details Of a crontab's job. */
/** @typedef {(view: JobView) => Content} Tab */

/** @param {Api.Job} job A bridge tells nothing of a run until it ends. */
const isSeenLive = (job) => job.running > 0 && job.origin !== "bridge";

/** @param {Api.Job} job */
function noRuns(job) {
  const { running, next_run } = job;
  if (running > 0)
    return empty("The first run is under way", isSeenLive(job) && "The other tabs show it live.");
  return next_run
    ? empty("No runs yet", "The first is due ", when(next_run), ".")
    : empty("No runs yet", isRunByDaemon(job) && "Start it to see one.");
}

/** @type {(tab: Tab) => Tab} */
const ofRun = (tab) => (view) => (view.run || isSeenLive(view.job) ? tab(view) : noRuns(view.job));

/** @type {(tab: Tab) => Tab} */
const ofMeasuredRun = (tab) => (view) =>
  view.job.monitored || view.history.runs.some((run) => run.run_id === view.run && run.resources)
    ? ofRun(tab)(view)
    : empty(
        "This job is not monitored",
        withCode("Set `monitorResources: true` on it, or under `defaults`."),
      );

/** @type {Record<string, Tab>} */
export const COMMON_TABS = {
  history: (view) => (view.history.runs.length > 0 ? historyTab(view) : noRuns(view.job)),
  logs: ofRun(logsTab),
};

const JOB_TABS = {
  ...COMMON_TABS,
  resources: ofMeasuredRun(resourcesTab),
  processes: ofMeasuredRun(processesTab),
  workers: ofMeasuredRun(workersTab),
};

/**
 * @param {Api.Job} job
 * @param {Api.Run[]} runs
 * @param {string} tab
 * @param {string | undefined} chosen
 */
function runPicker(job, runs, tab, chosen) {
  const options = runs
    .map((run) => [run.run_id, `${dateTime(unixTime(run.started_at))}, ${run.outcome}`])
    .reverse();
  if (chosen && !runs.some((run) => run.run_id === chosen)) options.push([chosen, chosen]);
  options.unshift(["", isSeenLive(job) ? "Running now" : "Latest"]);
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) =>
    location.replace(jobLink(job, tab, target.value || undefined));
  const items = options.map(([value, text]) => h("option", { key: value, value }, text));
  return h("label.picker", null, "Run", h("select", { value: chosen ?? "", onchange }, items));
}

/** @param {Api.Job} job */
function jobHeading(job) {
  const details = /** @type {Details | null} */ (job.details);
  const facts = [
    job.command && job.origin !== "dag" && code(commandLine(job.command)),
    job.schedule && h("span", null, "Schedule ", code(job.schedule)),
    details?.why_unscheduled && h("span", null, "No schedule: ", details.why_unscheduled),
    details?.file && h("span", null, "From ", code(`${details.file}:${details.line}`)),
    job.next_run && h("span", null, "Next run ", when(job.next_run)),
    job.silenced_until && h("span", null, "Silence ends ", when(job.silenced_until)),
  ];
  const { conditions } = job;
  const silence = (conditions.length > 0 || job.silenced_until) && silenceButton(job);
  const accept = conditions.some((open) => open.from_baseline) && acceptButton(job);
  const buttons = [accept, silence, controls(job)];
  return [
    heading([job.name, ...healthBadges(job), liveChips(job)], facts, buttons),
    ...conditions.map(({ condition, detail, since }) =>
      notice("quiet", [conditionBadge(condition), " ", sentence(detail), " ", faint(when(since))]),
    ),
  ];
}

/**
 * @param {JobName} name
 * @param {Record<string, Tab>} tabs The first is the default.
 * @param {Route} route
 */
export function tabbedPage(name, tabs, { path: [, , asked], query: { run: chosen } }) {
  /** @type {Loaded<Api.RunList>} */
  const history = load(jobPath(name, ["runs"]), 2);
  return whenLoaded(load(jobPath(name), 2), (/** @type {Api.Job} */ job) => {
    const offered = Object.keys(tabs).filter((each) => hasTab(job, each));
    const tab = offered.includes(asked) ? asked : offered[0];
    const links = offered.map((each) =>
      navLink(jobLink(job, each, chosen), each === tab, words(each)),
    );
    const runs = history.data?.runs ?? [];
    const latest = [...runs, job.last_run]
      .filter((run) => run && run.outcome !== "skipped")
      .at(-1)?.run_id;
    const run = chosen ?? (isSeenLive(job) ? undefined : latest);
    const picker = tab !== "history" && runs.length > 0 && runPicker(job, runs, tab, chosen);
    return [
      ...jobHeading(job),
      h("div.tabs", null, h("nav", { "aria-label": "Views" }, links), picker),
      whenLoaded(history, (data) => tabs[tab]({ job, history: data, run })),
    ];
  });
}

/** @param {Route} route */
export const jobPage = (route) =>
  tabbedPage({ name: route.path[1], owner: route.query.owner }, JOB_TABS, route);
