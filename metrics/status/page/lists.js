// Who uses the pool, who holds it, how the other brokers are, and what went wrong before.

import { find, repeat, write } from "./dom.js";
import { clock, count, elapsed, rate, seconds } from "./format.js";

const MOST_ROWS = 10;
const LONG_SECONDS = 1;

/** @param {{channel: string, action: string}} handler */
const nameOf = ({ channel, action }) => `${channel}#${action}`;

/**
 * Shows the first few items, and a button for the rest.
 * @template Item
 * @param {string} selector Of a list that is followed by that button.
 * @param {Item[]} items
 * @param {(row: HTMLElement, item: Item) => void} fill
 */
function showList(selector, items, fill) {
  const more = find(`${selector} + .more`);
  const all = more.ariaExpanded === "true";
  repeat(find(selector), all ? items : items.slice(0, MOST_ROWS), fill);
  more.hidden = items.length <= MOST_ROWS;
  write(document, {
    [`${selector} + .more`]: all ? "Show fewer" : `Show ${items.length - MOST_ROWS} more`,
  });
  more.onclick = () => {
    more.ariaExpanded = String(!all);
    showList(selector, items, fill);
  };
}

/** @param {ActionLoad[]} actions A full bar is all the time that they take together. */
export function showActions(actions) {
  const total = actions.reduce((sum, action) => sum + action.workers, 0) || 1;
  showList("#actions", actions, (row, load) => {
    const pace = load.per_second
      ? `${rate(load.per_second)} at ${seconds(load.mean_seconds)} each`
      : "none finished";
    const errors = load.errors_per_second ? ` · ${rate(load.errors_per_second)} fail` : "";
    write(row, {
      ".name": nameOf(load),
      ".detail": `${count(load.workers)} busy · ${pace}${errors}`,
    });
    const computing = Math.min(load.cores, load.workers);
    find(".computing", row).style.width = `${(100 * computing) / total}%`;
    find(".blocked", row).style.width = `${(100 * (load.workers - computing)) / total}%`;
  });
}

/** @param {RunningHandler[]} running */
export function showRunning(running) {
  const long = running.filter((handler) => handler.age_seconds >= LONG_SECONDS);
  showList("#running", long, (row, handler) => {
    const caller = handler.connection_id ? `connection ${handler.connection_id}` : "unary call";
    write(row, {
      ".name": nameOf(handler),
      ".detail": `${elapsed(handler.age_seconds)} · ${caller}`,
    });
  });
}

/** @param {BrokerInfo} broker */
const isTroubled = ({ now }) => now.states.some((state) => state !== "healthy");

/** @param {BrokerInfo[]} brokers Those in trouble go first. A broker that is alone is not listed. */
export function showBrokers(brokers) {
  find("#cluster").hidden = brokers.length < 2;
  const ordered = [...brokers].sort((a, b) => Number(isTroubled(b)) - Number(isTroubled(a)));
  showList("#brokers", ordered, (row, broker) => {
    const { now } = broker;
    const which = broker.asked ? "this one · " : "";
    row.classList.toggle("ongoing", isTroubled(broker));
    write(row, {
      ".name": broker.name,
      ".title": broker.title,
      ".detail": `${which}version ${broker.version} · up ${elapsed(broker.uptime_seconds)}`,
      ".load": [
        `${count(now.connections)} connections`,
        `${count(now.queue_length)} waiting`,
        `${count(now.active_threads)} of ${count(now.max_threads)} workers`,
        `${count(now.cores_used)} of ${count(now.cores)} cores`,
        `${rate(now.published_per_second)} published`,
        `${rate(now.delivered_per_second)} delivered`,
      ].join(" · "),
    });
  });
}

/**
 * @param {Incident[]} incidents
 * @param {number} now
 */
export function showIncidents(incidents, now) {
  showList("#incidents", [...incidents].reverse(), (row, incident) => {
    const { finding, start_unix_seconds: start, end_unix_seconds: end } = incident;
    const course = end
      ? `lasted ${elapsed(end - start)}, ended ${elapsed(now - end)} ago`
      : `ongoing for ${elapsed(now - start)}`;
    const worst = incident.worst_unix_seconds;
    row.classList.toggle("ongoing", !end);
    write(row, {
      ".title": finding.title,
      ".culprit": incident.culprit,
      ".detail": `${clock(start)} · ${course}`,
      ".account": `${worst ? `At its worst, at ${clock(worst)}: ` : ""}${finding.evidence}`,
      ".ending": incident.ending,
    });
  });
}
