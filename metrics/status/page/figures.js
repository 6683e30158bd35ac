// The row of key figures.

import { find, repeat, write } from "./dom.js";
import { bytes, count, rate, seconds } from "./format.js";

/** @param {Sample} now */
export function showFigures(now) {
  const figures = [
    ["Queue", count(now.queue_length), `1 min peak ${count(now.queue_peak)}`],
    ["Active threads", `${now.active_threads} of ${now.max_threads}`, `${now.threads} in the pool`],
    ["Wait, p99", seconds(now.wait_p99_seconds), `reply p99 ${seconds(now.reply_p99_seconds)}`],
    ["Commands", rate(now.commands_per_second), `${rate(now.errors_per_second)} fail`],
    ["Unsent", bytes(now.unsent_bytes), `delivery p99 ${seconds(now.delivery_p99_seconds)}`],
    [
      "Connections",
      count(now.connections),
      `${count(now.runnable_connections)} waiting, ${count(now.paused_connections)} paused`,
    ],
  ];
  repeat(find("#figures"), figures, (cell, [label, value, detail]) =>
    write(cell, { ".label": label, ".value": value, ".detail": detail }),
  );
}
