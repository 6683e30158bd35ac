// The adapter on standard input and output.

import { createInterface } from "node:readline";
import * as hawser from "../../../client/typescript/dist/node.js";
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

const take = adapt(hawser, "grpc", emit);
for await (const line of createInterface({ input: process.stdin })) take(JSON.parse(line));
process.exit();
