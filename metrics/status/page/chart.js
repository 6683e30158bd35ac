// One chart: a dygraph with the unhealthy periods shaded, a legend that holds values, and a marker
// at the time that they are from.

import { find, repeat, write } from "./dom.js";
import { HOLE_SECONDS } from "./feed.js";
import { bareClock, clock } from "./format.js";

/** @import Graph, { dygraphs } from "dygraphs" */

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {Reading} reading
 * @property {string} color A variable of theme.css.
 * @property {dygraphs.PerSeriesOptions} [style]
 *
 * @typedef {object} ChartSpec
 * @property {string} title
 * @property {(value: number) => string} format
 * @property {number} least The axis reaches at least this high, so that noise looks small.
 * @property {boolean} [binary] Whether ticks fall on powers of two.
 * @property {Series[]} series
 */

/** @param {string} name */
const themed = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/**
 * Round times, one for every 80 pixels at most.
 * @type {(from: number, to: number, pixels: number) => {v: number, label: string}[]}
 */
function timeTicks(from, to, pixels) {
  const step = [15, 30, 60, 120, 300].find((step) => (step * pixels) / (to - from) >= 80) ?? 600;
  const ticks = [];
  for (let v = Math.ceil(from / step) * step; v < to; v += step) {
    ticks.push({ v, label: bareClock(v).slice(0, step < 60 ? 8 : 5) });
  }
  return ticks;
}

export class Chart {
  /** @type {Sample[]} */
  #samples = [];

  /**
   * @param {HTMLElement} figure
   * @param {ChartSpec} spec
   */
  constructor(figure, spec) {
    this.figure = figure;
    this.spec = spec;
    this.plot = find(".plot", figure);
    this.plot.ariaLabel = `${spec.title}, through time`;
    write(figure, { ".title": spec.title });
    this.graph = new Dygraph(find(".graph", figure), [[0, ...spec.series.map(() => 0)]], {
      labels: ["time", ...spec.series.map(({ label }) => label)],
      series: Object.fromEntries(spec.series.map(({ label, style }) => [label, style ?? {}])),
      labelsKMG2: spec.binary ?? false,
      axes: {
        x: { ticker: timeTicks, drawGrid: false },
        y: {
          axisLabelFormatter: (value) => spec.format(+value),
          axisLabelWidth: 46,
          pixelsPerLabel: 28,
        },
      },
      axisLabelFontSize: 11,
      fillAlpha: 0.12,
      strokeWidth: 1.75,
      showLabelsOnHighlight: false,
      highlightCircleSize: 0,
      interactionModel: {}, // cursor.js does all that.
      underlayCallback: (canvas, area, graph) => this.#shade(canvas, area, graph),
    });
    new ResizeObserver(() => this.graph.resize()).observe(figure);
  }

  /**
   * @param {Sample[]} samples
   * @param {[number, number]} period
   */
  draw(samples, period) {
    const { series, least } = this.spec;
    const values = samples.flatMap((sample) => series.map(({ reading }) => sample[reading]));
    const rows = samples.flatMap((sample, index) => {
      const time = sample.unix_seconds;
      const row = [time, ...series.map(({ reading }) => sample[reading])];
      const afterHole = index > 0 && time - samples[index - 1].unix_seconds > HOLE_SECONDS;
      return afterHole ? [[time - 1, ...series.map(() => Number.NaN)], row] : [row];
    });
    this.#samples = samples;
    this.graph.updateOptions({
      file: rows,
      dateWindow: period,
      valueRange: [0, 1.15 * Math.max(least, ...values)],
      colors: series.map(({ color }) => themed(color)),
      gridLineColor: themed("grey"),
      gridLineWidth: 0.2,
      axisLineColor: themed("line"),
    });
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    return this.graph.toDataXCoord(clientX - this.plot.getBoundingClientRect().left) ?? 0;
  }

  /**
   * @param {Sample} sample
   * @param {boolean} marked Whether it was chosen, as opposed to being the newest.
   */
  showValues(sample, marked) {
    const { series, format } = this.spec;
    repeat(find(".legend", this.figure), series, (key, { label, reading, color }) => {
      key.style.setProperty("--color", `var(--${color})`);
      write(key, { ".label": label, ".value": format(sample[reading]) });
    });
    const time = clock(sample.unix_seconds);
    const values = series.map(({ label, reading }) => `${label} ${format(sample[reading])}`);
    const [from, to] = this.graph.xAxisRange();
    this.plot.ariaValueNow = String(Math.round((100 * (sample.unix_seconds - from)) / (to - from)));
    this.plot.ariaValueText = `${time}: ${values.join(", ")}`;

    const marker = find(".marker", this.figure);
    const x = this.graph.toDomXCoord(sample.unix_seconds) ?? 0;
    marker.hidden = find(".now", this.figure).hidden = !marked;
    marker.style.left = `${x}px`;
    marker.classList.toggle("late", x > this.plot.clientWidth / 2);
    write(marker, { time });
  }

  /**
   * @param {CanvasRenderingContext2D} canvas
   * @param {dygraphs.Area} area
   * @param {Readonly<Graph>} graph
   */
  #shade(canvas, area, graph) {
    const xOf = (/** @type {number} */ time) => Math.round(graph.toDomXCoord(time) ?? 0);
    canvas.fillStyle = themed("shade");
    this.#samples.forEach(({ states, unix_seconds: end }, index) => {
      const start = this.#samples[index - 1]?.unix_seconds ?? end;
      if (states.includes("healthy") || end - start > HOLE_SECONDS) return;
      canvas.fillRect(xOf(start), area.y, xOf(end) - xOf(start), area.h);
    });
  }
}
