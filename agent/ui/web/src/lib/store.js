// What the API has answered. A view names what it needs each time that it is drawn, and a browser
// draws no hidden tab: so a path is read only while someone can see it.
import { redraw } from "./dom.js";
import { Refusal, request } from "./session.js";

/**
 * After an error, `data` is still the last good answer.
 * @template T
 * @typedef {{data?: T, error?: Refusal}} Loaded
 */
/**
 * Seconds between reads, which may depend on the last answer.
 * @template T
 * @typedef {number | ((data: T) => number)} Pace
 */
/** @typedef {Loaded<unknown> & {due: number, wanted: number, reading: boolean, outdated: boolean}} Entry */

export const ONCE = Infinity;
const RETRY_SECONDS = 3;
const FORGET_SECONDS = 60;
// After a slow read, the wait is this many times as long as the read.
const BACK_OFF = 10;

/** @type {Map<string, Entry>} */
const entries = new Map();

const seconds = () => performance.now() / 1000;

/**
 * @template T
 * @param {string} path
 * @param {Entry} entry
 * @param {Pace<T>} every
 */
async function read(path, entry, every) {
  const began = seconds();
  Object.assign(entry, { reading: true, outdated: false });
  try {
    const data = /** @type {T} */ (await request("GET", path));
    const wait = Math.max(
      typeof every === "number" ? every : every(data),
      BACK_OFF * (seconds() - began),
    );
    Object.assign(entry, { data, error: undefined, due: seconds() + wait });
    if (wait !== ONCE) setTimeout(redraw, 1000 * wait);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    Object.assign(entry, { error, due: seconds() + RETRY_SECONDS });
  }
  entry.reading = false;
  redraw();
}

/**
 * @template T
 * @param {string} path
 * @param {Pace<T>} every
 * @returns {Loaded<T>}
 */
export function load(path, every) {
  const entry = entries.get(path) ?? { due: 0, wanted: 0, reading: false, outdated: false };
  entries.set(path, entry);
  entry.wanted = seconds();
  if (!entry.reading && (entry.outdated || entry.due <= seconds())) read(path, entry, every);
  return /** @type {Loaded<T>} */ (entry);
}

/** Makes the page read everything again, as it must after a change. */
export function refresh() {
  for (const entry of entries.values()) entry.outdated = true;
  redraw();
}

export const forgetAll = () => entries.clear();

export function keepFresh() {
  setInterval(() => {
    if (document.hidden) return;
    for (const [path, entry] of entries)
      if (entry.wanted < seconds() - FORGET_SECONDS) entries.delete(path);
    redraw();
  }, 1000);
}
