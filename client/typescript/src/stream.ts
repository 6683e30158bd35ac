/** What the core needs of gRPC or of a WebSocket. */

import type { HawserError } from "./errors.ts";
import type { Options } from "./options.ts";

export interface Stream {
  /** How many commands it has sent by itself, ahead of the client's. */
  readonly commands: number;
  /** `done` says that it is time for the next frame, and comes in a later task. */
  write(frame: Uint8Array<ArrayBuffer>, done: () => void): void;
  halfClose(): void;
  /** Frees all that it has. Its listener may still be called. */
  cancel(): void;
}

export interface StreamListener {
  onFrame(frame: Uint8Array): void;
  onEnd(cause: HawserError): void;
}

export type Dial = (token: string, listener: StreamListener) => Stream;

/** Throws at once if no stream could ever be opened with those. */
export type Transport = (address: string, options: Options) => Dial;
