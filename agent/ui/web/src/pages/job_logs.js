import { h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { ONCE, load } from "../lib/store.js";
import { whenLoaded } from "../parts/loading.js";
import { badge, card, empty, note, notice, withCode } from "../parts/widgets.js";
import { jobPath } from "./job_parts.js";

/** @import {JobView} from "./job.js" */

// eslint-disable-next-line no-control-regex
const TERMINAL_STYLES = /\x1b\[[\d;?]*[A-Za-z]/g;

/**
 * The box is laid out from the bottom, so it follows new output until the reader scrolls back.
 * @param {string} title
 * @param {string} text
 * @param {boolean} running
 */
function stream(title, text, running) {
  if (text === "") return null;
  const box = h(
    "div.output",
    { tabindex: 0, role: "log", "aria-label": title },
    h("pre", null, text.replace(TERMINAL_STYLES, "")),
  );
  return card(title, running && badge("busy", "Live"), box);
}

/** @param {Api.Logs} logs */
function output({ stdout, stderr, running, dropped_bytes }) {
  if (stdout === "" && stderr === "")
    return empty(
      "No output",
      running ? "The run has written nothing so far." : "The run wrote nothing.",
    );
  const advice = note(withCode("Raise `maxOutput` to keep more."));
  return [
    dropped_bytes > 0 &&
      notice("warn", `${size(dropped_bytes)} from the middle was not kept`, advice),
    stream("Standard output", stdout, running),
    stream("Standard error", stderr, running),
  ];
}

/** @param {JobView} view */
export function logsTab({ job, run }) {
  const pace = (/** @type {Api.Logs} */ { running }) => (run && !running ? ONCE : 1);
  return whenLoaded(load(jobPath(job, ["logs"], { run }), pace), output);
}
