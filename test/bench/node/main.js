// node main.js CLIENT PORT WORKLOAD

import { consume, hawser, time } from "./timer.js";

const [client, port, workload] = process.argv.slice(2);

function nats({ connect }, withCallback) {
  return async () => {
    const connection = await connect({ servers: `127.0.0.1:${port}` });
    return {
      publish: (topic, data) => connection.publish(topic, data),
      listen(topic, onMessage) {
        if (withCallback) connection.subscribe(topic, { callback: (_, m) => onMessage(m.data) });
        else consume(connection.subscribe(topic), onMessage);
        return connection.flush();
      },
    };
  };
}

const library = () => import("../../../client/typescript/dist/node.js");
const open = await {
  grpc: async () => hawser(await library(), `grpc://127.0.0.1:${port}`),
  ws: async () => hawser(await library(), `ws://127.0.0.1:${port}`),
  nats: async () => nats(await import("nats"), false),
  "nats-callback": async () => nats(await import("nats"), true),
  "nats-3-callback": async () => nats(await import("@nats-io/transport-node"), true),
}[client]();
console.log(JSON.stringify(await time(open, JSON.parse(workload))));
process.exit();
