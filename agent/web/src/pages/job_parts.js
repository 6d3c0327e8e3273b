// What the list of jobs and a job's own page have in common.
import { h } from "../lib/dom.js";
import { percent, size } from "../lib/format.js";
import { linkTo, pathOf } from "../lib/route.js";
import { act, confirmed } from "../parts/loading.js";
import { badge, chip } from "../parts/widgets.js";

/** @import {Tone} from "../parts/widgets.js" */
/** @typedef {{name: string, owner?: number | string}} JobName */
/** @typedef {Record<string, string | number | undefined>} Query */

/**
 * @param {JobName} job
 * @param {string[]} [rest]
 * @param {Query} [query]
 */
export const jobPath = ({ name, owner }, rest = [], query = {}) => pathOf(["jobs", name, ...rest], { owner, ...query });

/**
 * @param {JobName} job
 * @param {string} [tab]
 * @param {string} [run]
 */
export const jobLink = ({ name, owner }, tab = "history", run) => linkTo(["jobs", name, tab], { owner, run });

/** @param {Api.Job} job */
export const hasFailed = (job) => ["failure", "timeout"].includes(job.last_run?.outcome ?? "");

/**
 * The most pressing thing that is true of a job. The lowest rank is the most pressing.
 * @param {Api.Job} job
 * @returns {{rank: number, tone: Tone, text: string}}
 */
export function healthOf(job) {
  if (job.running > 0) return { rank: 1, tone: "busy", text: job.running > 1 ? `${job.running} running` : "Running" };
  if (job.paused) return { rank: 3, tone: "warn", text: "Paused" };
  if (!job.enabled) return { rank: 6, tone: "quiet", text: "Disabled" };
  if (hasFailed(job)) return { rank: 0, tone: "bad", text: "Failing" };
  if (job.last_run?.outcome === "interrupted") return { rank: 2, tone: "warn", text: "Interrupted" };
  if (job.last_run?.outcome === "success") return { rank: 4, tone: "good", text: "Healthy" };
  return { rank: 5, tone: "quiet", text: job.last_run ? "Idle" : "Never ran" };
}

/** @param {Api.Job} job */
export function healthBadge(job) {
  const { tone, text } = healthOf(job);
  return badge(tone, text);
}

/** @param {Api.Job} job */
export function liveChips({ running_resources: use }) {
  return use && h("span.chips", null, chip("CPU", percent(use.cpu_percent)), chip("Mem", size(use.memory_bytes)));
}

/**
 * Only the daemon's own jobs can be controlled.
 * @param {Api.Job} job
 */
export function controls(job) {
  if (job.origin !== "config") return null;
  const post = (/** @type {string} */ verb, /** @type {string} */ done) => () =>
    act(jobPath(job, [verb]), `${done} ${job.name}`);
  const pause = job.paused ? post("resume", "Resumed") : post("pause", "Paused");
  return [
    job.running > 0 && confirmed(`cancel ${job.name}`, "Cancel", post("cancel", "Cancelled")),
    h("button", { key: "start", onclick: post("start", "Started") }, "Start"),
    h("button.steady", { key: "pause", onclick: pause }, job.paused ? "Resume" : "Pause"),
  ];
}
