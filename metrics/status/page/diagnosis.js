// The words on top: what is wrong, and what to do.

import { find, repeat, write } from "./dom.js";
import { clock, elapsed } from "./format.js";

/** Advice that ends in a command. */
const COMMAND = /^(.*\brun:) (hawser .*)$/i;

/** @param {HTMLElement} card */
async function copyCommand(card) {
  const code = find("code", card);
  getSelection()?.selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // Plain HTTP has no Clipboard API. If this fails too, the command is at least selected.
    if (!document.execCommand("copy")) return;
  }
  write(card, { button: "Copied" });
  setTimeout(() => write(card, { button: "Copy" }), 2000);
}

/**
 * @param {Finding} finding
 * @param {Stats} stats
 * @param {Incident[]} incidents
 */
function since({ state }, { now, uptime_seconds: uptime }, incidents) {
  if (state === "healthy") {
    const calm = now.unix_seconds - Math.max(0, ...incidents.map((each) => each.end_unix_seconds));
    return calm < uptime - 1
      ? `last incident ${elapsed(calm)} ago`
      : `started ${elapsed(uptime)} ago`;
  }
  const incident = incidents.findLast(({ finding }) => finding.state === state);
  return incident ? `since ${clock(incident.start_unix_seconds)}` : "";
}

/**
 * @param {Stats} stats
 * @param {Incident[]} incidents
 */
export function showDiagnosis(stats, incidents) {
  repeat(find("#diagnosis"), stats.diagnosis, (card, finding) => {
    const [, advice = finding.advice, command = ""] = COMMAND.exec(finding.advice) ?? [];
    card.dataset.state = finding.state;
    write(card, {
      ".title": finding.title,
      ".since": since(finding, stats, incidents),
      ".evidence": finding.evidence,
      ".advice": advice,
      code: command,
    });
    find(".remedy", card).hidden = !advice;
    find(".command", card).hidden = !command;
    find("button", card).onclick = () => copyCommand(card);
  });
}
