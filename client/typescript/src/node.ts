/** The package as Node sees it: the same, with gRPC too. */

import { Client } from "./client.ts";
import { grpc } from "./grpc.ts";
import type { Options } from "./options.ts";
import type { Transport } from "./stream.ts";
import { webSocket } from "./web-socket.ts";

export * from "./browser.ts";

const either: Transport = (address, options) =>
  (/^grpcs?:\/\//.test(address) ? grpc : webSocket)(address, options);

export function connect(
  address: string | readonly string[],
  options: Options = {},
): Promise<Client> {
  return Client.open(address, options, either);
}
