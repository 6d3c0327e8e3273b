// Round values for an axis.
import { day, duration, size, timeOfDay } from "./format.js";

/** @typedef {{value: number, label: string}} Tick */
/** @typedef {"percent" | "bytes" | "seconds" | "number"} Unit */

const CLOCK_STEPS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200,
];
const DAY = 86400;

/**
 * Rounds up to 1, 2 or 5 times a power of ten.
 * @param {number} least
 */
function decimalStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @param {number} least */
function clockStep(least) {
  if (least < 1) return decimalStep(least);
  return CLOCK_STEPS.find((step) => step >= least) ?? DAY * decimalStep(Math.max(1, least / DAY));
}

/** @param {string} text */
const withoutZeros = (text) =>
  text
    .replace(/\.0+ | 00[sm]$/, " ")
    .replace(/(\.\d)0 /, "$1 ")
    .trim();

/** @type {Record<Unit, {step: (least: number) => number, label: (value: number) => string}>} */
const UNITS = {
  percent: { step: (least) => decimalStep(Math.max(least, 1)), label: (value) => `${value}%` },
  number: {
    step: (least) => decimalStep(Math.max(least, 1)),
    label: (value) => value.toLocaleString("en-US"),
  },
  seconds: {
    step: (least) => clockStep(Math.max(least, 1e-3)),
    label: (value) => withoutZeros(duration(value)),
  },
  bytes: {
    step: (least) => 2 ** Math.ceil(Math.log2(Math.max(least, 1024))),
    label: (value) => withoutZeros(size(value)),
  },
};

/**
 * Ticks from zero up to the first that reaches `most`.
 * @param {Unit} unit
 * @param {number} most
 * @returns {Tick[]}
 */
export function valueTicks(unit, most) {
  const step = unit === "percent" && most === 100 ? 25 : UNITS[unit].step(most / 5);
  return Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, index) => ({
    value: index * step,
    label: index === 0 ? "0" : UNITS[unit].label(index * step),
  }));
}

/**
 * @typedef {object} Clock
 * @property {number} from
 * @property {number} to
 * @property {number} [ticks] The most to name, if not as many as fit.
 * @property {boolean} [elapsed] Whether times are named by how long after `from` they are.
 */

/**
 * @param {Clock} clock
 * @param {number} fitting How many fit.
 * @returns {Tick[]}
 */
export function timeTicks({ from, to, elapsed, ticks: wanted }, fitting) {
  const step = clockStep(
    Math.max((to - from) / Math.min(wanted ?? fitting, fitting), elapsed ? 1e-3 : 1),
  );
  const origin = elapsed ? from : 60 * new Date(from * 1000).getTimezoneOffset();
  const label = (/** @type {number} */ offset) => {
    if (elapsed) return UNITS.seconds.label(offset);
    return step >= DAY
      ? day(origin + offset).slice(5)
      : timeOfDay(origin + offset).slice(0, step < 60 ? 8 : 5);
  };
  const ticks = [];
  for (let index = Math.ceil((from - origin) / step); origin + index * step <= to; index++)
    ticks.push({ value: origin + index * step, label: label(index * step) });
  return ticks;
}
