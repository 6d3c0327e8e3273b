// What the watchdog has found.
import { h } from "../lib/dom.js";
import { count, size, unixTime, sentence } from "../lib/format.js";
import { load } from "../lib/store.js";
import { whenLoaded } from "../parts/loading.js";
import { table } from "../parts/table.js";
import { card, emptyCard, heading, link, note, when } from "../parts/widgets.js";
import { conditionBadge, hasTab, jobLink, silenceButton } from "./job_parts.js";

/** @import {Loaded} from "../lib/store.js" */

/** @returns {Loaded<Api.AlertList>} */
const loadAlerts = () => load("alerts", 5);

/** The count of open alerts, for the bar at the top of every page. */
export function openAlerts() {
  const open = loadAlerts().data?.open.filter((alert) => !alert.silenced_until).length ?? 0;
  return open > 0 && h("span.tally-mark", { title: "Open" }, count(open));
}

/**
 * Links to the run that is to blame if there is one, and else to the job.
 * @param {{job: string, owner: number, origin: string}} alert
 * @param {string | null | undefined} run
 * @param {string} kind
 */
function culprit({ job: name, owner, origin }, run, kind) {
  const tab = {
    failed: origin === "bridge" ? "history" : "logs", // That is where a reported error shows.
    over_budget: "processes",
    slow: "workers",
  }[kind];
  const job = { name, owner, origin };
  return link(run && tab && hasTab(job, tab) ? jobLink(job, tab, run) : jobLink(job), name);
}

/** @param {Api.JobCondition[]} rows */
function openCard(rows) {
  if (rows.length === 0)
    return emptyCard(
      "Open",
      "All is well",
      "No job is missed, failing, stuck, slow or over its budget.",
    );
  const list = table({
    name: "Open alerts",
    rows,
    key: ({ job, owner, origin, condition }) => `${owner} ${origin} ${job} ${condition}`,
    order: { title: "Since", descending: false },
    columns: [
      {
        title: "Job",
        kind: "name",
        sort: ({ job }) => job,
        cell: (open) => culprit(open, open.run_id, open.condition),
      },
      {
        title: "Condition",
        sort: ({ condition }) => condition,
        cell: ({ condition }) => conditionBadge(condition),
      },
      {
        title: "What happened",
        kind: "wide",
        cell: ({ detail, silenced_until }) => [
          sentence(detail),
          silenced_until && note("Silence ends ", when(silenced_until)),
        ],
      },
      { title: "Since", sort: ({ since }) => -unixTime(since), cell: ({ since }) => when(since) },
      {
        title: "Actions",
        kind: "controls",
        cell: (open) => silenceButton({ ...open, name: open.job }),
      },
    ],
  });
  return card("Open", null, list);
}

/** @param {Api.Alert} alert */
function story({ detail, run, undelivered }) {
  const peak = (run?.peak ?? []).map(({ name, bytes }) => `${name} ${size(bytes)}`);
  return [
    sentence(detail),
    peak.length > 0 && note(`At its peak: ${peak.join(", ")}`),
    undelivered.length > 0 && note(`Not yet delivered by ${undelivered.join(", ")}`),
  ];
}

/** @param {Api.Alert[]} rows */
function latestCard(rows) {
  const list = table({
    name: "Latest alerts",
    rows,
    key: ({ id }) => id,
    columns: [
      {
        title: "Job",
        kind: "name",
        sort: ({ job }) => job,
        cell: (alert) => culprit(alert, alert.run?.run_id, alert.alert),
      },
      { title: "Alert", sort: ({ alert }) => alert, cell: ({ alert }) => conditionBadge(alert) },
      { title: "What happened", kind: "wide", cell: story },
      { title: "When", sort: ({ at }) => -unixTime(at), cell: ({ at }) => when(at) },
    ],
  });
  return rows.length > 0 && card("Latest", null, list);
}

export const alertsPage = () => [
  heading("Alerts"),
  whenLoaded(loadAlerts(), ({ open, alerts }) => [openCard(open), latestCard(alerts)]),
];
