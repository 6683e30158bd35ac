// Prints the messages of some topics, and resumes them after a disconnect. See README.md.

import { setTimeout as sleep } from "node:timers/promises";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const MIN_PAUSE_MS = 100;
const MAX_PAUSE_MS = 5000;
const WELCOME_TIMEOUT_MS = 20000;

const proto = `${import.meta.dirname}/../../proto/hawser/v1/broker.proto`;
// Epochs stay below 2^53, so a Number holds them.
const definition = protoLoader.loadSync(proto, { longs: Number, defaults: true, oneofs: true });
const { Broker } = grpc.loadPackageDefinition(definition).hawser.v1;

const [address, ...names] = process.argv.slice(2);
const topics = [...new Set(names)];
const positions = new Map(); // Where each topic resumes.
let pause = MIN_PAUSE_MS;

function fail(reason) {
  console.error(reason);
  process.exit(1);
}

function handle({ kind, reply, message, gap, goodbye }) {
  if (kind === "reply") {
    const topic = topics[reply.id - 1];
    if (reply.error) fail(reply.error.message);
    if (!reply.position) fail(`${topic} is a pattern, and only a topic can resume`);
    positions.getOrInsert(topic, reply.position);
    console.error(`subscribed: ${topic}`);
  } else if (kind === "message") {
    console.log(`${message.topic} ${message.data}`);
    positions.set(message.topic, { epoch: message.epoch, offset: message.offset });
  } else if (kind === "gap") {
    console.error(`gap: ${gap.topic}`); // An application would reload its state here.
    positions.set(gap.topic, gap.position);
  } else if (kind === "goodbye" && !goodbye.reconnect) {
    fail(goodbye.reason);
  }
}

// Reads one stream to its end. Its sending side stays open: a half-close means goodbye.
async function listen() {
  // A new socket each time, or gRPC's own backoff would add to ours.
  const options = { "grpc.use_local_subchannel_pool": 1 };
  const broker = new Broker(address, grpc.credentials.createInsecure(), options);
  const metadata = new grpc.Metadata();
  if (process.env.HAWSER_TOKEN) metadata.set("authorization", `Bearer ${process.env.HAWSER_TOKEN}`);
  const stream = broker.open(metadata);
  const subscribe = (topic, i) => ({
    id: i + 1,
    subscribe: { topic, since: positions.get(topic) },
  });
  stream.write({ commands: topics.map(subscribe) });

  let patience = WELCOME_TIMEOUT_MS;
  let watchdog = setTimeout(() => stream.cancel(), patience);
  stream.on("data", ({ events }) => {
    if (events[0]?.welcome) {
      pause = MIN_PAUSE_MS;
      patience = 2 * events[0].welcome.heartbeatIntervalMs;
    }
    clearTimeout(watchdog);
    watchdog = setTimeout(() => stream.cancel(), patience);
    events.forEach(handle);
  });
  stream.on("error", (error) => console.error(`disconnected: ${error.details}`));
  await new Promise((resolve) => stream.on("end", resolve));
  clearTimeout(watchdog);
  broker.close();
}

if (topics.length === 0) fail("usage: node subscriber.js HOST:PORT TOPIC...");
for (;;) {
  await listen();
  // At random, so that clients that were cut off together do not come back together.
  await sleep(pause * (0.5 + Math.random() / 2));
  pause = Math.min(2 * pause, MAX_PAUSE_MS);
}
