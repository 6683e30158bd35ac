// Who uses the pool, who holds it, and what went wrong before.

import { find, repeat, write } from "./dom.js";
import { clock, count, elapsed, rate, seconds } from "./format.js";

const MOST_ROWS = 10;
const LONG_SECONDS = 1;

/** @param {{channel: string, action: string}} handler */
const nameOf = ({ channel, action }) => `${channel}#${action}`;

/** @param {ActionLoad[]} actions A full bar is all the time that they take together. */
export function showActions(actions) {
  const total = actions.reduce((sum, action) => sum + action.workers, 0) || 1;
  repeat(find("#actions"), actions.slice(0, MOST_ROWS), (row, load) => {
    const pace = load.per_second
      ? `${rate(load.per_second)} at ${seconds(load.mean_seconds)} each`
      : "none finished";
    write(row, { ".name": nameOf(load), ".detail": `${count(load.workers)} busy · ${pace}` });
    const computing = Math.min(load.cores, load.workers);
    find(".computing", row).style.width = `${(100 * computing) / total}%`;
    find(".blocked", row).style.width = `${(100 * (load.workers - computing)) / total}%`;
  });
}

/** @param {RunningHandler[]} running */
export function showRunning(running) {
  const long = running.filter((handler) => handler.age_seconds >= LONG_SECONDS);
  repeat(find("#running"), long.slice(0, MOST_ROWS), (row, handler) => {
    const caller = handler.connection_id ? `connection ${handler.connection_id}` : "unary call";
    write(row, {
      ".name": nameOf(handler),
      ".detail": `${elapsed(handler.age_seconds)} · ${caller}`,
    });
  });
}

/**
 * @param {Incident[]} incidents
 * @param {number} now
 */
export function showIncidents(incidents, now) {
  repeat(find("#incidents"), incidents.slice(-MOST_ROWS).reverse(), (row, incident) => {
    const { finding, start_unix_seconds: start, end_unix_seconds: end } = incident;
    const course = end
      ? `lasted ${elapsed(end - start)}, ended ${elapsed(now - end)} ago`
      : `ongoing for ${elapsed(now - start)}`;
    row.classList.toggle("ongoing", !end);
    write(row, {
      ".title": finding.title,
      ".detail": `${clock(start)} · ${course}`,
      ".account": `${finding.evidence} ${finding.advice}`,
    });
  });
}
