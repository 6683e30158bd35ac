// What is particular to the TypeScript client. typescript_test.py runs it, beside a broker.

import assert from "node:assert/strict";
import { test } from "node:test";
import { decodeFrame } from "../../client/typescript/dist/decoder.js";
import { askForReply, Publish } from "../../client/typescript/dist/encoder.js";
import * as pb from "../../client/typescript/dist/generated/hawser/v1/broker.js";
import { connect, GapError } from "../../client/typescript/dist/node.js";
import { PatternTree } from "../../client/typescript/dist/topics.js";

const { GRPC, WEB } = process.env;

let seed = 1;
function pick(...choices) {
  seed = (seed * 48271) % 2147483647;
  return choices[seed % choices.length];
}

/** Whether some topic matches both. */
function overlap(one, other) {
  const [left, right] = [one.split("."), other.split(".")];
  for (const pair of left.slice(0, right.length).map((token, i) => [token, right[i]])) {
    if (pair.includes(">")) return true;
    if (pair[0] !== pair[1] && !pair.includes("*")) return false;
  }
  return left.length === right.length;
}

const someFields = () => ({
  topic: pick("a", "b", "é.日本", "a*", "x".repeat(127), "x".repeat(128), "x".repeat(255)),
  data: new Uint8Array(pick(0, 110, 16365) + pick(...Array(20).keys())).fill(pick(0, 8, 255)),
  headers: new Map(pick([], [], [["a", ""]], [["__proto__", "x".repeat(200)]])),
});

test("a publish is what Protobuf reads", () => {
  for (let round = 0; round < 1000; round++) {
    const fields = { ...someFields(), idempotencyKey: pick("", "key") };
    const options = { headers: Object.fromEntries(fields.headers), key: fields.idempotencyKey };
    const publish = new Publish(fields.topic, fields.data, options);
    const frame = new Uint8Array(publish.size);
    publish.writeTo(frame, 0);
    const id = pick(0n, 1n);
    if (id) askForReply(frame, 0);
    const [command, ...others] = pb.ClientFrame.decode(frame).commands;
    assert.deepEqual([command.id, command.publish, others], [id, fields, []]);
  }
});

test("a frame reads as Protobuf wrote it, and not if it is cut short", () => {
  const number = () => pick(0, 1, 127, 128, 2 ** 32, 2 ** 53 - 1);
  for (let round = 0; round < 200; round++) {
    const messages = Array.from({ length: 10 }, () => {
      return { ...someFields(), sender: pick("", "ann"), epoch: number(), offset: number() };
    });
    const events = messages.map((m) => ({
      message: { ...m, epoch: BigInt(m.epoch), offset: BigInt(m.offset) },
    }));
    const frame = pb.ServerFrame.encode({ events }).finish();
    const read = [];
    decodeFrame(frame, (m) => read.push({ ...m, headers: new Map(Object.entries(m.headers)) }));
    assert.deepEqual(read, messages);
    assert.throws(() => decodeFrame(frame.subarray(0, -1), () => {}), RangeError);
  }
});

test("the tree finds the patterns that overlap a topic", () => {
  const [tree, patterns] = [new PatternTree(), new Set()];
  const some = (...tokens) =>
    Array.from({ length: pick(1, 2, 3) }, () => pick("a", "b", "", ...tokens)).join(".");
  for (let round = 0; round < 3000; round++) {
    const pattern = some("*") + pick("", ".>");
    if (!patterns.delete(pattern)) patterns.add(pattern);
    tree.set(pattern, pattern, patterns.has(pattern));
    const [topic, found] = [some(), []];
    tree.match(topic, found);
    assert.deepEqual(found.sort(), [...patterns].filter((p) => overlap(p, topic)).sort());
    const overlapping = [...patterns].filter((p) => overlap(p, pattern));
    assert.deepEqual([...tree.overlapping(pattern)].sort(), overlapping.sort());
  }
});

for (const url of [`grpc://${GRPC}`, `ws://${WEB}`]) {
  const name = url.split(":")[0];

  test(`${name}: a gap throws unless it is handled, and iteration can go on`, async () => {
    await using client = await connect(url);
    await client.publish(`gap.${name}`, "kept");
    const since = { epoch: 1, offset: 1 };
    const messages = await client.subscribe(`gap.${name}`, { since, follow: false });
    await assert.rejects(async () => {
      for await (const { text } of messages) assert.fail(text);
    }, GapError);
    assert.deepEqual(await Array.fromAsync(messages, ({ text }) => text), ["kept"]);
  });

  test(`${name}: calls that are not awaited keep their order, and a buffer can be reused`, async () => {
    await using client = await connect(url, { maxUnansweredBytes: 100 });
    const messages = await client.subscribe("order");
    const buffer = new Uint8Array(1);
    for (let number = 0; number < 200; number++) client.publish("order", buffer.fill(number));
    let expected = 0;
    for await (const { data } of messages) {
      assert.equal(data[0], expected++);
      if (expected === 200) break;
    }
    assert.equal((await messages.next()).done, true);
  });

  test(`${name}: a signal gives up a wait, ends an iteration and closes a client`, async () => {
    const [inner, outer] = [new AbortController(), new AbortController()];
    const client = await connect(url, { signal: outer.signal });
    const [first, second] = [await client.subscribe("a", inner), await client.subscribe("b")];
    const waits = [client.subscribe("c", inner), client.publishAndWait("d", "", inner)];
    inner.abort();
    await Promise.all(waits.map((wait) => assert.rejects(wait, { name: "AbortError" })));
    assert.deepEqual(await Array.fromAsync(first), []);
    outer.abort();
    assert.deepEqual(await Array.fromAsync(second), []);
    await assert.rejects(client.publish("a", ""), { code: "CANCELLED" });
    const options = { waitForBroker: true, signal: AbortSignal.timeout(50) };
    await assert.rejects(connect(`${name}://127.0.0.1:1`, options), { name: "TimeoutError" });
  });
}

test("a mistake in the arguments is named", async () => {
  await assert.rejects(connect(GRPC), /give ws:/);
  await assert.rejects(connect(`ws://${WEB}`, { tls: {} }), /takes neither/);
  await assert.rejects(connect(`grpc://${GRPC}`, { tls: { caFile: "missing.pem" } }), /missing/);
  await using client = await connect(`grpc://${GRPC}`);
  await assert.rejects(client.publish("a", { n: 1 }), /JSON.stringify/);
});
