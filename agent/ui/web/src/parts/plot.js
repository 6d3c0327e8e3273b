// <tm-plot>: the canvas of one chart, drawn by Chart.js whenever its `spec` changes.
import { Chart, Filler, LineController, LineElement, LinearScale, PointElement } from "chart.js";
import { timeTicks, valueTicks } from "../lib/ticks.js";

/** @import {Clock, Tick, Unit} from "../lib/ticks.js" */
/** @typedef {[time: number, value: number | null]} Point A null breaks the line. */
/**
 * @typedef {object} Line
 * @property {string} label
 * @property {string} colour The name of one of the theme's.
 * @property {Point[]} points
 * @property {"area" | "dashed" | "dots"} [look]
 * @property {boolean} [buckets] Whether a value holds for all the time since the point before.
 */
/** @typedef {{clock: Clock, unit: Unit, lines: Line[], top?: number, timeAxis: boolean}} PlotSpec */

// Fixed, so that charts above one another share a clock.
export const MARGINS = { left: 64, right: 24 };
const TICK_ROOM = 90;

Chart.register(Filler, LineController, LineElement, LinearScale, PointElement);

/**
 * @param {Line} line
 * @param {string} colour As "rgb(…)".
 */
function datasetOf({ points, look, buckets }, colour) {
  return {
    data: points.map(([x, y]) => ({ x, y: y ?? NaN })),
    borderColor: colour,
    backgroundColor: colour.replace(")", ", 0.13)"),
    pointBackgroundColor: colour,
    borderWidth: look === "dashed" ? 1.25 : 1.75,
    borderDash: look === "dashed" ? [4, 4] : [],
    clip: /** @type {const} */ (false),
    fill: look === "area",
    pointRadius: look === "dots" || points.length === 1 ? 2 : 0,
    stepped: buckets ? /** @type {const} */ ("after") : false,
  };
}

/**
 * @param {(width: number) => Tick[]} ticksFor
 * @param {string} colour
 */
function axisOf(ticksFor, colour) {
  /** @type {Tick[]} */
  let ticks = [];
  const afterBuildTicks = (/** @type {import("chart.js").Scale} */ scale) => {
    ticks = ticksFor(scale.chart.width);
    scale.ticks = ticks.map(({ value }) => ({ value }));
  };
  const callback = (/** @type {unknown} */ _, /** @type {number} */ index) => ticks[index].label;
  const font = { family: getComputedStyle(document.body).fontFamily, size: 11 };
  return {
    type: /** @type {const} */ ("linear"),
    afterBuildTicks,
    ticks: { callback, color: colour, font, maxRotation: 0, autoSkip: false, padding: 6 },
  };
}

class Plot extends HTMLElement {
  /** @type {Chart | undefined} */
  #chart;
  #drawn = "";

  /** @param {string} name */
  #colour(name) {
    this.style.color = `var(--${name})`;
    return getComputedStyle(this).color;
  }

  /** @param {PlotSpec} spec */
  #scales({ clock, unit, lines, top, timeAxis }) {
    const most = lines
      .flatMap((line) => line.points)
      .reduce((a, [, value]) => Math.max(a, value ?? 0), top ?? 0);
    const levels = valueTicks(unit, most);
    const x = axisOf(
      (width) => timeTicks(clock, Math.max(3, width / TICK_ROOM - 1)),
      this.#colour("faint"),
    );
    const y = axisOf(() => levels, this.#colour("faint"));
    /** @param {import("chart.js").Scale} scale */
    const afterFit = (scale) =>
      Object.assign(
        scale,
        scale.isHorizontal() ? { paddingLeft: 0, paddingRight: 0 } : { width: MARGINS.left },
      );
    const grid = { color: this.#colour("line"), drawBorder: false, drawTicks: false };
    return {
      x: {
        ...x,
        afterFit,
        display: timeAxis,
        min: clock.from,
        max: clock.to,
        grid: { ...grid, display: false },
      },
      y: { ...y, afterFit, min: 0, max: levels[levels.length - 1].value, grid },
    };
  }

  /** @param {PlotSpec} spec */
  set spec(spec) {
    const colours = spec.lines.map((line) => this.#colour(line.colour));
    const drawing = JSON.stringify([spec, colours]);
    if (drawing === this.#drawn) return;
    this.#drawn = drawing;
    this.#chart ??= this.#open();
    this.#chart.data.datasets = spec.lines.map((line, index) => datasetOf(line, colours[index]));
    this.#chart.options.scales = this.#scales(spec);
    this.#chart.update();
  }

  #open() {
    // In a shadow, since the patcher would remove a child that it did not make.
    const shadow = this.shadowRoot ?? this.attachShadow({ mode: "open" });
    const frame = document.createElement("div");
    Object.assign(frame.style, { position: "absolute", inset: "0" });
    shadow.replaceChildren(frame);
    return new Chart(frame.appendChild(document.createElement("canvas")), {
      type: "line",
      data: { datasets: [] },
      options: {
        animation: false,
        events: [],
        maintainAspectRatio: false,
        parsing: false,
        layout: { autoPadding: false, padding: { right: MARGINS.right } },
      },
    });
  }

  disconnectedCallback() {
    this.#chart?.destroy();
    this.#chart = undefined;
    this.#drawn = "";
  }
}

customElements.define("tm-plot", Plot);
