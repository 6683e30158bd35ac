// Which charts there are, and the time range and cursor that they share.

import { Chart } from "./chart.js";
import { Cursor } from "./cursor.js";
import { find, repeat, write } from "./dom.js";
import { bytes, count, seconds, zone } from "./format.js";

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
    title: "Wait, and time to reply",
    format: seconds,
    least: 0.01,
    series: [
      { label: "wait p50", reading: "wait_p50_seconds", color: "teal" },
      { label: "wait p99", reading: "wait_p99_seconds", color: "blue" },
      { label: "reply p99", reading: "reply_p99_seconds", color: "amber" },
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
      { label: "errors", reading: "errors_per_second", color: "bad" },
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
      { label: "waited for", reading: "cores_awaited", color: "amber" },
      { label: "available", reading: "cores", color: "bad", style: LIMIT },
    ],
  },
];

export class Charts {
  /** @type {Chart[]} */
  all = [];
  /** @type {Sample[]} */
  #samples = [];
  #cursor = new Cursor((sample, marked) => {
    for (const chart of this.all) chart.showValues(sample, marked);
  });

  /** @param {Sample[]} samples What there is at first. */
  constructor(samples) {
    // Whoever comes late to an incident should see it without asking.
    const trouble = samples.findLastIndex(({ states }) => !states.includes("healthy"));
    if (trouble >= 0 && samples.length - trouble > this.#range / 2) {
      /** @type {HTMLInputElement} */ (find("#range label:last-child input")).checked = true;
    }

    repeat(find("#charts"), SPECS, (figure, spec) => {
      const chart = new Chart(figure, spec);
      this.all.push(chart);
      this.#cursor.follow(chart);
    });
    const redraw = () => this.draw(this.#samples);
    find("#range").addEventListener("change", redraw);
    addEventListener("resize", () => requestAnimationFrame(redraw));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  }

  /** @param {Sample[]} samples Not empty. */
  draw(samples) {
    this.#samples = samples;
    const end = samples[samples.length - 1].unix_seconds;
    const start = end - Math.min(this.#range, Math.max(60, end - samples[0].unix_seconds));
    const shown = samples.filter((sample) => sample.unix_seconds >= start);
    for (const chart of this.all) chart.draw(shown, [start, end]);
    this.#cursor.update(shown);
    write(document, { "#zone": `times in ${zone(end)}` });
  }

  get #range() {
    return Number(find("#range :checked").getAttribute("value"));
  }
}
