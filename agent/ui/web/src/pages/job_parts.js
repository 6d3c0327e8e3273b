// What the list of jobs and a job's own page have in common.
import { h } from "../lib/dom.js";
import { percent, size, words } from "../lib/format.js";
import { linkTo, pathOf } from "../lib/route.js";
import { act, confirmed } from "../parts/loading.js";
import { badge, chip, outcomeBadge } from "../parts/widgets.js";

/** @import {Tone} from "../parts/widgets.js" */
/** @typedef {{name: string, owner?: number | string, origin?: string}} JobName A DAG is a job too. */
/** @typedef {Record<string, string | number | undefined>} Query */

/**
 * @param {JobName} job
 * @param {string[]} [rest]
 * @param {Query} [query]
 */
export const jobPath = ({ name, owner, origin }, rest = [], query = {}) =>
  origin === "dag"
    ? pathOf(["dags", name, ...rest], query)
    : pathOf(["jobs", name, ...rest], { owner, ...query });

/**
 * @param {JobName} job
 * @param {string} [tab]
 * @param {string} [run]
 */
export const jobLink = ({ name, owner, origin }, tab, run) =>
  origin === "dag"
    ? linkTo(["dags", name, tab ?? "run"], { run })
    : linkTo(["jobs", name, tab ?? "history"], { owner, run });

/**
 * The tabs of a job that something else runs. Only a bridge sends output, and it shows us no process.
 * @type {Record<string, string[]>}
 */
const TABS_BY_ORIGIN = {
  cli: ["history", "resources", "processes", "workers"],
  cron: ["history", "resources", "processes", "workers"],
  bridge: ["history", "logs", "resources"],
};

/** @type {(job: {origin: string}, tab: string) => boolean} */
export const hasTab = ({ origin }, tab) => TABS_BY_ORIGIN[origin]?.includes(tab) ?? true;

/** @param {Api.Job} job */
export const isRunByDaemon = ({ origin }) => origin === "config" || origin === "dag";

/** @param {string} name Of a condition, or another kind of alert. */
export function conditionBadge(name) {
  /** @type {Record<string, Tone>} */
  const tones = { missed: "bad", failed: "bad", stuck: "bad", recovered: "good", notice: "quiet" };
  return badge(tones[name] ?? "warn", words(name));
}

/** @param {JobName & {silenced_until: string | null}} job */
export function silenceButton({ name, owner, silenced_until }) {
  const job = { name, owner }; // A DAG is silenced by the route of a job.
  const onclick = silenced_until
    ? () => act(jobPath(job, ["unsilence"]), `${job.name} may alert again`)
    : () => act(jobPath(job, ["silence"], { for: "2h" }), `Silenced ${job.name} for 2 hours`);
  return h("button", { key: "silence", onclick }, silenced_until ? "Unsilence" : "Silence for 2 h");
}

/** @param {JobName} job */
export function acceptButton({ name, owner }) {
  const onclick = () =>
    act(jobPath({ name, owner }, ["accept"]), `${name} is judged by its new level`);
  return h("button", { key: "accept", onclick }, "Accept new level");
}

/** @param {Api.Job} job */
const hasFailed = (job) => ["failure", "timeout"].includes(job.last_run?.outcome ?? "");

/** @param {Api.Job} job */
export const isUnwell = (job) => job.conditions.length > 0 || hasFailed(job);

/**
 * What is wrong with a job, and then what it is doing.
 * @param {Api.Job} job
 */
export function healthBadges(job) {
  const troubles = job.conditions.map(({ condition }) => condition);
  if (troubles.length === 0 && hasFailed(job)) troubles.push("failed");
  const badges = troubles.map(conditionBadge);
  if (job.running > 0)
    badges.push(badge("busy", job.running > 1 ? `${job.running} running` : "Running"));
  if (job.paused || !job.enabled) badges.push(badge("quiet", job.enabled ? "Paused" : "Disabled"));
  if (job.silenced_until) badges.push(badge("quiet", "Silenced"));
  if (badges.length > 0) return badges;
  if (job.last_run?.outcome === "success") return [badge("good", "Healthy")];
  return [job.last_run ? outcomeBadge(job.last_run.outcome) : badge("quiet", "Never ran")];
}

/** @param {Api.Job} job The most pressing is the lowest. */
export const healthRank = (job) =>
  [isUnwell(job), job.running > 0, job.paused, job.last_run !== null, true].indexOf(true);

/** @param {Api.Job} job */
export function liveChips({ running_resources: use }) {
  if (!use) return null;
  const chips = [chip("CPU", percent(use.cpu_percent)), chip("Mem", size(use.memory_bytes))];
  return h("span.chips", null, chips);
}

/**
 * Only the daemon's own jobs can be controlled.
 * @param {Api.Job} job
 */
export function controls(job) {
  if (!isRunByDaemon(job)) return null;
  const post = (/** @type {string} */ verb, /** @type {string} */ done) => () =>
    act(jobPath(job, [verb]), `${done} ${job.name}`);
  const pause = job.paused ? post("resume", "Resumed") : post("pause", "Paused");
  return [
    job.running > 0 && confirmed(`cancel ${job.name}`, "Cancel", post("cancel", "Cancelled")),
    h("button", { key: "start", onclick: post("start", "Started") }, "Start"),
    h("button.steady", { key: "pause", onclick: pause }, job.paused ? "Resume" : "Pause"),
  ];
}
