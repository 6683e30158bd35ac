// The adapter in a page, which fetches its requests and posts its events.

import { adapt } from "./adapter.js";
import * as hawser from "./hawser.min.js";

let lines = [];
let posted = Promise.resolve();
function emit(event) {
  if (lines.push(JSON.stringify(event)) > 1) return;
  posted = posted.then(() => {
    const body = lines.join("\n");
    lines = [];
    return fetch("events", { method: "POST", body });
  });
}

const take = adapt(hawser, "ws", emit);
(async () => {
  for (;;) take(await (await fetch("request")).json());
})();
