// Choosing a time on the charts, with a mouse, a finger or the keys.

/** @type {Record<string, number>} How many samples each key moves by. */
const STEPS = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageDown: -10,
  PageUp: 10,
  Home: Number.NEGATIVE_INFINITY,
  End: Number.POSITIVE_INFINITY,
};

export class Cursor {
  /** @type {Sample[]} Those on the charts. */
  #samples = [];
  /** @type {number | undefined} */
  #time;
  #show;

  /** @param {(sample: Sample, marked: boolean) => void} show */
  constructor(show) {
    this.#show = show;
    // A finger never leaves as a mouse does, so a tap elsewhere stands for that.
    document.addEventListener("click", ({ target }) => {
      if (!(target instanceof Element && target.closest(".plot"))) this.#move();
    });
  }

  /** @param {import("./chart.js").Chart} chart */
  follow(chart) {
    const { plot } = chart;
    const point = (/** @type {PointerEvent} */ event) => this.#move(chart.timeAt(event.clientX));
    plot.addEventListener("pointerdown", point);
    plot.addEventListener("pointermove", point);
    plot.addEventListener("pointerleave", ({ pointerType }) => {
      if (pointerType === "mouse") this.#move();
    });
    plot.addEventListener("pointercancel", () => this.#move()); // The finger is scrolling the page.
    plot.addEventListener("keydown", (event) => this.#press(event));
  }

  /** @param {Sample[]} samples Not empty. A time that is no longer among them is let go. */
  update(samples) {
    this.#samples = samples;
    this.#move((this.#time ?? 0) >= samples[0].unix_seconds ? this.#time : undefined);
  }

  /** @param {number} time */
  #nearest(time) {
    const distances = this.#samples.map(({ unix_seconds }) => Math.abs(unix_seconds - time));
    return distances.indexOf(Math.min(...distances));
  }

  /** @param {number} [time] By default the charts go back to the newest values. */
  #move(time) {
    const sample = this.#samples.at(time === undefined ? -1 : this.#nearest(time));
    if (!sample) return;
    this.#time = time === undefined ? undefined : sample.unix_seconds;
    this.#show(sample, time !== undefined);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.key === "Escape") this.#move();
    if (!(event.key in STEPS) || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    const last = this.#samples.length - 1;
    const index = (this.#time === undefined ? last : this.#nearest(this.#time)) + STEPS[event.key];
    this.#move(this.#samples[Math.max(0, Math.min(index, last))].unix_seconds);
  }
}
