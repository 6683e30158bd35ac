// Numbers for people, in the units that the diagnosis uses.

const AGES = { s: 1, min: 60, h: 3600, days: 86_400 };
const DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });

/** @param {number} value */
export function count(value) {
  if (value >= 10_000) return COMPACT.format(value);
  return value.toLocaleString("en", { maximumFractionDigits: value < 1 ? 2 : value < 10 ? 1 : 0 });
}

/** @param {number} value */
export const rate = (value) => `${count(value)}/s`;

/**
 * @param {Record<string, number>} units The size of each, smallest first.
 * @returns {(value: number) => string}
 */
function scaled(units) {
  const entries = Object.entries(units);
  return (value) => {
    const [unit, size] = entries.findLast(([, size]) => (value || 1) >= size) ?? entries[0];
    return `${DIGITS.format(value / size)} ${unit}`;
  };
}

export const seconds = scaled({ µs: 1e-6, ms: 1e-3, ...AGES });
export const bytes = scaled({ B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 });

/** @param {number} span In seconds. Shown in whole units, as befits an age. */
export function elapsed(span) {
  const [unit, size] = Object.entries(AGES).findLast(([, size]) => span >= 2 * size) ?? ["s", 1];
  return `${Math.floor(Math.max(0, span) / size)} ${unit}`;
}

/** @param {number} unixSeconds */
export const bareClock = (unixSeconds) => new Date(unixSeconds * 1000).toLocaleTimeString("en-GB");

/** @param {number} unixSeconds */
export const zone = (unixSeconds) =>
  new Intl.DateTimeFormat("en-GB", { timeZoneName: "short" })
    .formatToParts(unixSeconds * 1000)
    .find(({ type }) => type === "timeZoneName")?.value;

/** @param {number} unixSeconds With the zone, since the broker's log is in UTC. */
export const clock = (unixSeconds) => `${bareClock(unixSeconds)} ${zone(unixSeconds)}`;
