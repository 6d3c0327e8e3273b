// Figures as the command line writes them. What is unknown is a dash, never a zero.

/** @typedef {number | null | undefined} Figure */

export const UNKNOWN = "–";

/**
 * @param {(value: number) => string} write
 * @returns {(value: Figure) => string}
 */
const known = (write) => (value) => (typeof value === "number" ? write(value) : UNKNOWN);

/** @param {number} value */
const threeFigures = (value) => value.toFixed(Number(value < 9.995) + Number(value < 99.95));

/** @param {number} value */
const twoDigits = (value) => String(Math.floor(value)).padStart(2, "0");

export const count = known((value) => value.toLocaleString("en-US"));
export const percent = known((value) =>
  value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(Number(value > 0 && value < 9.95))}%`,
);
export const share = known((fraction) => percent(100 * fraction));
export const multiple = known((value) => `${value.toFixed(Number(value < 99.95))}×`);

export const size = known((bytes) => {
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  const units = ["KiB", "MiB", "GiB", "TiB", "PiB"];
  let value = bytes / 1024;
  for (; value >= 1023.5 && units.length > 1; units.shift()) value /= 1024;
  return `${threeFigures(value)} ${units[0]}`;
});

export const duration = known((seconds) => {
  if (seconds === 0) return "0 s";
  if (seconds < 0.9995) return `${threeFigures(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${threeFigures(seconds)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${twoDigits(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h ${twoDigits((whole / 60) % 60)}m`;
});

/** A span in its one largest unit, as for an age. */
export const roughly = known((seconds) => {
  if (seconds < 60) return `${Math.max(0, Math.floor(seconds))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86400
    ? `${Math.floor(seconds / 3600)} h`
    : `${Math.floor(seconds / 86400)} d`;
});

/**
 * @param {Figure} amount
 * @param {string} one
 * @param {string} [many]
 */
export const counted = (amount, one, many = `${one}s`) =>
  `${count(amount)} ${amount === 1 ? one : many}`;

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} name Such as "over_budget". */
export const words = (name) => sentence(name.replaceAll("_", " "));

/** @param {string} iso */
export const unixTime = (iso) => Date.parse(iso) / 1000;

/** In the reader's zone. */
export const timeOfDay = known((time) => {
  const date = new Date(time * 1000);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(twoDigits).join(":");
});

export const day = known((time) => {
  const date = new Date(time * 1000);
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()].map(twoDigits).join("-");
});

export const dateTime = known((time) => `${day(time)} ${timeOfDay(time)}`);

/** "in 5 min", "3 h ago". */
export const fromNow = known((time) => {
  const ahead = time - Date.now() / 1000;
  if (Math.abs(ahead) < 1) return ahead > 0 ? "now" : "just now";
  return ahead > 0 ? `in ${roughly(ahead)}` : `${roughly(-ahead)} ago`;
});

/** @param {string[] | string | null | undefined} command As a shell would take it. */
export function commandLine(command) {
  if (!Array.isArray(command)) return command ?? UNKNOWN;
  if (command.length === 3 && command[0] === "/bin/sh" && command[1] === "-c") return command[2];
  const quoted = (/** @type {string} */ word) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return command.map(quoted).join(" ");
}
