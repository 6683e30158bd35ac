// Polls the broker once a second, and shows what it says or that it says nothing.

import { Charts } from "./charts.js";
import { showDiagnosis } from "./diagnosis.js";
import { find, write } from "./dom.js";
import { Feed, isDraining } from "./feed.js";
import { showFigures } from "./figures.js";
import { clock, elapsed } from "./format.js";
import { showActions, showBrokers, showIncidents, showRunning } from "./lists.js";

const feed = new Feed();

/** @type {Charts | undefined} Exported for tests, which cannot read a canvas. */
export let charts;

/** @param {Stats} stats */
function show(stats) {
  find("#unreachable").hidden = true;
  find("main").hidden = false;
  write(document, {
    title: `${stats.diagnosis[0].title} · Hawser`,
    "#about": `${location.host} · version ${stats.version} · up ${elapsed(stats.uptime_seconds)}`,
  });
  showDiagnosis(stats, feed.incidents);
  showFigures(stats.now);
  showActions(stats.actions);
  showRunning(stats.running);
  showBrokers(stats.brokers);
  showIncidents(feed.incidents, stats.now.unix_seconds);
  charts ??= new Charts(feed.samples);
  charts.draw(feed.samples);
}

/** @param {Error} error */
function showUnreachable(error) {
  /** @type {Record<string, string>} */
  const causes = {
    TimeoutError: "It does not answer in time.",
    TypeError: "The connection failed.",
    SyntaxError: "Something else answers in its place.",
  };
  const stopped = feed.stats !== undefined && isDraining(feed.stats);
  const cause = stopped
    ? "It was told to stop, and has."
    : (causes[error.name] ?? `The request failed: ${error.message}.`);
  const age = feed.stats ? ` What is below is from ${clock(feed.stats.now.unix_seconds)}.` : "";
  find("#unreachable").hidden = false;
  find("#unreachable .advice").hidden = stopped;
  write(document, {
    title: `${stopped ? "Stopped" : "Unreachable"} · Hawser`,
    "#unreachable h2": stopped ? "Broker stopped" : "Broker unreachable",
    "#unreachable .evidence": `${cause}${age} This page keeps trying.`,
  });
}

function refresh() {
  feed
    .poll()
    .then(show, showUnreachable)
    .finally(() => setTimeout(refresh, 1000));
}

refresh();
