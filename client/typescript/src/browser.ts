/// <reference lib="esnext.disposable" preserve="true" />
/**
 * A client for the Hawser broker.
 *
 *     const client = await connect("grpc://127.0.0.1:50051"); // In a browser, ws://
 *     const messages = await client.subscribe("news.>");
 *     await client.publish("news.today", "hello");
 *     for await (const message of messages) console.log(message.topic, message.text);
 */

import { Client } from "./client.ts";
import type { Options } from "./options.ts";
import { webSocket } from "./web-socket.ts";

export type { PublishOptions } from "./encoder.ts";
export { type Code, GapError, HawserError } from "./errors.ts";
export type {
  ChannelInstance,
  FeedOptions,
  PerformOptions,
  SubscribeOptions,
  Subscription,
} from "./feeds.ts";
export type { Options, State, Tls } from "./options.ts";
export type { Data, Gap, Message, Position, Presence, Published } from "./values.ts";
export type { Client };

/**
 * Connects to `ws://HOST:PORT` or `wss://`, or in Node also to `grpc://` or `grpcs://`. Of several
 * brokers any will do. Each is tried once, unless `waitForBroker` is set.
 */
export function connect(
  address: string | readonly string[],
  options: Options = {},
): Promise<Client> {
  return Client.open(
    address,
    options,
    webSocket((url, protocol) => new WebSocket(url, protocol)),
  );
}
