// Which charts there are, and the time range and pointer that they share.

import { Chart } from "./chart.js";
import { find, repeat, write } from "./dom.js";
import { bytes, clock, count, seconds } from "./format.js";

const AREA = { fillGraph: true };
const LIMIT = { strokeWidth: 1.25, stepPlot: true };

/** @type {import("./chart.js").ChartSpec[]} */
const SPECS = [
  {
    title: "Queue",
    format: count,
    least: 10,
    series: [
      { label: "peak", reading: "queue_peak", color: "grey", style: { strokeWidth: 1 } },
      { label: "commands waiting", reading: "queue_length", color: "blue", style: AREA },
    ],
  },
  {
    title: "Threads",
    format: count,
    least: 4,
    series: [
      { label: "active", reading: "busy_threads", color: "blue", style: AREA },
      {
        label: "in the pool",
        reading: "threads",
        color: "teal",
        style: { stepPlot: true, strokeWidth: 1 },
      },
      { label: "maximum", reading: "max_threads", color: "bad", style: LIMIT },
    ],
  },
  {
    title: "Wait for a worker",
    format: seconds,
    least: 0.01,
    series: [
      { label: "p50", reading: "wait_p50_seconds", color: "teal" },
      { label: "p99", reading: "wait_p99_seconds", color: "blue" },
      { label: "oldest", reading: "oldest_wait_seconds", color: "amber" },
    ],
  },
  {
    title: "Throughput per second",
    format: count,
    least: 10,
    series: [
      { label: "commands", reading: "commands_per_second", color: "blue" },
      { label: "published", reading: "published_per_second", color: "amber" },
      { label: "delivered", reading: "delivered_per_second", color: "teal" },
    ],
  },
  {
    title: "Unsent bytes",
    format: bytes,
    least: 2 ** 16,
    binary: true,
    series: [{ label: "waiting for sockets", reading: "unsent_bytes", color: "blue", style: AREA }],
  },
  {
    title: "CPU cores",
    format: count,
    least: 1,
    series: [
      { label: "used", reading: "cores_used", color: "blue", style: AREA },
      { label: "available", reading: "cores", color: "bad", style: LIMIT },
    ],
  },
];

export class Charts {
  /** @type {Chart[]} */
  all = [];
  /** @type {Sample[]} */
  #samples = [];
  /** @type {number | undefined} */
  #pointed;

  /** @param {Sample[]} samples What there is at first. */
  constructor(samples) {
    // Whoever comes late to an incident should see it without asking.
    const trouble = samples.findLastIndex(({ states }) => !states.includes("healthy"));
    if (trouble >= 0 && samples.length - trouble > this.#range / 2)
      find("#range label:last-child").click();

    repeat(find("#charts"), SPECS, (figure, spec) => {
      this.all.push(new Chart(figure, spec, (time) => this.#point(time)));
    });
    const redraw = () => this.draw(this.#samples);
    find("#range").addEventListener("change", redraw);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  }

  /** @param {Sample[]} samples Not empty. */
  draw(samples) {
    this.#samples = samples;
    const end = samples[samples.length - 1].unix_seconds;
    const start = end - Math.min(this.#range, Math.max(60, end - samples[0].unix_seconds));
    const shown = samples.filter((sample) => sample.unix_seconds >= start);
    for (const chart of this.all) chart.draw(shown, [start, end]);
    this.#point(this.#pointed);
  }

  get #range() {
    return Number(find("#range :checked").getAttribute("value"));
  }

  /** @param {number} [time] Whose values the legends show; by default, the newest. */
  #point(time) {
    this.#pointed = time;
    const sample = this.#samples.findLast(
      ({ unix_seconds }) => unix_seconds <= (time ?? Number.POSITIVE_INFINITY),
    );
    if (!sample) return;
    write(document, { "#pointed": time ? `values at ${clock(sample.unix_seconds)}` : "" });
    for (const chart of this.all) chart.showValues(sample);
  }
}
