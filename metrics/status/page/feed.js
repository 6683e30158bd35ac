// The page's data. The history is large, so between reads of it each poll adds a sample.

const TIMEOUT_SECONDS = 3;
const HISTORY_EVERY_SECONDS = 30;
const KEPT_SECONDS = 900;

/** Samples further apart than this have a hole between them. */
export const HOLE_SECONDS = 3;

/**
 * @param {string} url
 * @param {number} patience In seconds.
 */
async function read(url, patience) {
  const response = await fetch(url, { signal: AbortSignal.timeout(patience * 1000) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

/** @param {Stats} stats */
const startOf = (stats) => stats.now.unix_seconds - stats.uptime_seconds;

/** @param {Stats} stats */
export const isDraining = (stats) => stats.now.states.includes("draining");

/**
 * The record that no broker can keep: of the time when it was not running.
 * @param {Stats} last What the previous process last said.
 * @param {number} started When this one did.
 * @returns {Incident}
 */
function restart(last, started) {
  const evidence = isDraining(last)
    ? "The broker was told to stop, and did."
    : "The broker stopped. The end of its previous log says whether it was told to.";
  return {
    finding: { state: "restarted", title: "Restarted", evidence, advice: "" },
    start_unix_seconds: last.now.unix_seconds,
    end_unix_seconds: started,
    worst_unix_seconds: 0,
    culprit: "",
    ending: "Its clients had to connect again.",
  };
}

export class Feed {
  /** @type {Sample[]} Oldest first. */
  samples = [];
  /** @type {Incident[]} Oldest first. */
  incidents = [];
  /** @type {Stats | undefined} From the last poll that succeeded. */
  stats;
  /** @type {Incident[]} From before the last restart. */
  #earlier = [];
  #historyDue = 0;

  /** Rejects, and changes nothing, if the broker does not answer in time. */
  async poll() {
    /** @type {Stats} */
    const stats = await read("status.json", TIMEOUT_SECONDS);
    if (this.#needsHistory(stats)) {
      this.#merge(await read("history.json", 5 * TIMEOUT_SECONDS), stats);
      this.#historyDue = stats.now.unix_seconds + HISTORY_EVERY_SECONDS;
    }
    const { now } = stats;
    this.samples = this.samples.filter(
      ({ unix_seconds: time }) => time < now.unix_seconds && time > now.unix_seconds - KEPT_SECONDS,
    );
    this.samples.push({ ...now, queue_peak: now.queue_length }); // Its own peak spans a minute.
    this.stats = stats;
    return stats;
  }

  /** @param {Stats} stats */
  #needsHistory(stats) {
    const last = this.stats;
    const { now } = stats;
    return (
      !last ||
      now.unix_seconds >= this.#historyDue ||
      now.unix_seconds - last.now.unix_seconds > HOLE_SECONDS || // The tab slept.
      startOf(stats) > last.now.unix_seconds ||
      now.states.join() !== last.now.states.join() // An incident began or ended.
    );
  }

  /**
   * Takes the broker's word for its own lifetime, and keeps what was seen before a restart.
   * @param {BrokerHistory} history
   * @param {Stats} stats
   */
  #merge(history, stats) {
    const started = startOf(stats);
    const last = this.stats;
    if (last && started > last.now.unix_seconds) {
      for (const incident of this.incidents.filter((each) => !each.end_unix_seconds)) {
        incident.end_unix_seconds = last.now.unix_seconds;
        incident.ending = "The broker stopped.";
      }
      this.#earlier = [...this.incidents, restart(last, started)];
    }
    const samples = this.samples.filter((sample) => sample.unix_seconds < started);
    this.samples = [...samples, ...history.samples];
    this.incidents = [...this.#earlier, ...history.incidents];
  }
}
