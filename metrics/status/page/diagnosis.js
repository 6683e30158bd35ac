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
 * @param {Incident[]} incidents
 * @param {number} now
 */
function since({ state }, incidents, now) {
  if (state === "healthy") {
    const end = Math.max(0, ...incidents.map((incident) => incident.end_unix_seconds));
    return end ? `last incident ${elapsed(now - end)} ago` : "";
  }
  const incident = incidents.findLast(({ finding }) => finding.state === state);
  return incident ? `since ${clock(incident.start_unix_seconds)}` : "";
}

/**
 * @param {Stats} stats
 * @param {Incident[]} incidents
 */
export function showDiagnosis({ diagnosis, now }, incidents) {
  repeat(find("#diagnosis"), diagnosis, (card, finding) => {
    const [, advice = finding.advice, command = ""] = COMMAND.exec(finding.advice) ?? [];
    card.dataset.state = finding.state;
    write(card, {
      ".title": finding.title,
      ".since": since(finding, incidents, now.unix_seconds),
      ".evidence": finding.evidence,
      ".advice": advice,
      code: command,
    });
    find(".remedy", card).hidden = !advice;
    find(".command", card).hidden = !command;
    find("button", card).onclick = () => copyCommand(card);
  });
}
