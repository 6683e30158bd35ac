/** The package as Node sees it: the same, with gRPC too. */

import NodeSocket from "ws";
import { Client } from "./client.ts";
import { grpc } from "./grpc.ts";
import type { Options } from "./options.ts";
import type { Transport } from "./stream.ts";
import { webSocket } from "./web-socket.ts";

export * from "./browser.ts";

// Node's own WebSocket would keep the process alive until a dead peer has answered its Close.
const ws = webSocket((url, protocol) => {
  const options = { perMessageDeflate: false, maxPayload: 0 };
  return new NodeSocket(url, protocol, options) as unknown as WebSocket;
});

const either: Transport = (address, options) =>
  (/^grpcs?:\/\//.test(address) ? grpc : ws)(address, options);

export function connect(
  address: string | readonly string[],
  options: Options = {},
): Promise<Client> {
  return Client.open(address, options, either);
}
