/** How a client is set up. */

import type { HawserError } from "./errors.ts";

export type State = "connected" | "reconnecting" | "closed";

/** Paths of PEM files, which are read anew for each connection. */
export interface Tls {
  /** Whom to trust. By default, Node's own authorities. */
  caFile?: string;
  certFile?: string;
  keyFile?: string;
  /** What the broker's certificate must name, if that is not the address's host. */
  serverName?: string;
}

/** Times are in milliseconds. */
export interface Options {
  /** A function is called before each connection, and again before the token expires. */
  token?: string | (() => string | Promise<string>);
  /** For the broker's connect hook, over gRPC only. */
  metadata?: Record<string, string>;
  /** Over gRPC only. */
  tls?: Tls;
  /** Has `connect` keep trying, instead of failing once it has tried each address. */
  waitForBroker?: boolean;
  /** How long one attempt waits for the broker's welcome. 5 s. */
  connectTimeout?: number;
  /** The longest that a command waits for a reconnect. 30 s. */
  offlineTimeout?: number;
  /** How long `close` waits for answers. 5 s. */
  closeTimeout?: number;
  /** The pause between attempts doubles from here, less up to half at random. 100 ms. */
  minBackoff?: number;
  /** 10 s. */
  maxBackoff?: number;
  /** Beyond this, `publish` waits. 8 MiB. */
  maxUnansweredBytes?: number;
  /** What one subscription holds for a slow consumer, before it pauses. 8 MiB. */
  maxBufferedBytes?: number;
  onState?: (state: State, cause?: HawserError) => unknown;
  /** Told when `count` calls of `publish` have failed. By default it warns on the console. */
  onError?: (error: HawserError, count: number) => unknown;
  /** Gives up connecting, or closes the client. */
  signal?: AbortSignal;
}

const DEFAULTS = {
  connectTimeout: 5_000,
  offlineTimeout: 30_000,
  closeTimeout: 5_000,
  minBackoff: 100,
  maxBackoff: 10_000,
  maxUnansweredBytes: 8 << 20,
  maxBufferedBytes: 8 << 20,
  onError: (error: HawserError, count: number): unknown =>
    console.warn(
      `hawser: ${count} ${count === 1 ? "publish" : "publishes"} failed: ${error.message}`,
    ),
};

export type Settings = Options & typeof DEFAULTS;

export function withDefaults(options: Options): Settings {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return { ...DEFAULTS, ...Object.fromEntries(given) };
}
