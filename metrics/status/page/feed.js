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

export class Feed {
  /** @type {Sample[]} Oldest first. */
  samples = [];
  /** @type {Incident[]} Oldest first. */
  incidents = [];
  /** @type {Stats | undefined} From the last poll that succeeded. */
  stats;
  #historyDue = 0;

  /** Rejects, and changes nothing, if the broker does not answer in time. */
  async poll() {
    /** @type {Stats} */
    const stats = await read("status.json", TIMEOUT_SECONDS);
    if (this.#needsHistory(stats)) {
      this.#merge(await read("history.json", 5 * TIMEOUT_SECONDS), startOf(stats));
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
  #needsHistory({ now, uptime_seconds }) {
    const last = this.stats;
    return (
      !last ||
      now.unix_seconds >= this.#historyDue ||
      now.unix_seconds - last.now.unix_seconds > HOLE_SECONDS || // The tab slept.
      uptime_seconds < last.uptime_seconds ||
      now.states.join() !== last.now.states.join() // An incident began or ended.
    );
  }

  /**
   * Takes the broker's word for its own lifetime, and keeps what was seen before a restart.
   * @param {BrokerHistory} history
   * @param {number} started
   */
  #merge(history, started) {
    const samples = this.samples.filter((sample) => sample.unix_seconds < started);
    const incidents = this.incidents.filter((incident) => incident.start_unix_seconds < started);
    for (const incident of incidents) {
      incident.end_unix_seconds ||= samples.at(-1)?.unix_seconds ?? started;
    }
    this.samples = [...samples, ...history.samples];
    this.incidents = [...incidents, ...history.incidents];
  }
}
