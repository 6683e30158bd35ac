// The adapter on standard input and output. $TEST_DIST may name another build of the library.

import { createInterface } from "node:readline";
import { adapt } from "./adapter.js";

let lines = "";
function emit(event) {
  if (!lines) {
    setImmediate(() => {
      process.stdout.write(lines);
      lines = "";
    });
  }
  lines += `${JSON.stringify(event)}\n`;
}

const dist = process.env.TEST_DIST ?? "../../../client/typescript/dist";
const take = adapt(await import(`${dist}/node.js`), "grpc", emit);
for await (const line of createInterface({ input: process.stdin })) take(JSON.parse(line));
process.exit();
