/** The commands of one ClientFrame, from the first append to the last answer. */

import { asEncoded, askForReply, type Encoded } from "./encoder.ts";
import type { HawserError } from "./errors.ts";
import * as pb from "./generated/hawser/v1/broker.ts";

export type Outcome = pb.Reply | HawserError;
export type Done = (outcome: Outcome) => void;

/**
 * Says whether a command may be sent again, after a stream has ended without its answer. A publish
 * may, to a broker that would recognize it. An action never may. Set-up always may, since what it
 * did has ended with that stream.
 */
export type Kind = "publish" | "action" | "setup";

export interface Waiter {
  kind: Kind;
  done: Done;
}

/** Large enough to make the cost of a write vanish, small enough not to hold up the event loop. */
export const TARGET_FRAME_SIZE = 256 << 10;
export const LONGEST_NUMBERING = 64;

/**
 * Only the commands with a waiter and the last one ask for a reply. Replies come in order, so each
 * vouches for the silent commands before it. A command without a waiter is a publish.
 */
export class Batch {
  /** The number of its first command among all of the client's, or 0 for restores. */
  readonly first: number;
  readonly created: number;
  /** By index. */
  readonly waiters = new Map<number, Waiter>();
  size = 0;
  answered = 0;
  /** Its commands may have run. They fail with `error` unless they are sent again. */
  doubt?: { error: HawserError; firstSentUnixMs: number };
  /** Once it has been sent: where it starts on that stream, and when it left by the broker's clock. */
  sequence = 0;
  sentUnixMs = 0;
  #bytes = new Uint8Array();
  readonly #ends: number[] = [];

  constructor(first: number, created = performance.now()) {
    this.first = first;
    this.created = created;
  }

  get count(): number {
    return this.#ends.length;
  }

  append(command: Encoded, waiter?: Waiter): void {
    const end = this.size + command.size;
    if (end + LONGEST_NUMBERING > this.#bytes.length) {
      const larger = new Uint8Array(
        Math.max(end + LONGEST_NUMBERING, Math.min(8 * this.size, TARGET_FRAME_SIZE)),
      );
      larger.set(this.#bytes);
      this.#bytes = larger;
    }
    command.writeTo(this.#bytes, this.size);
    if (waiter) {
      this.waiters.set(this.count, waiter);
      askForReply(this.#bytes, this.size);
    }
    this.#ends.push(end);
    this.size = end;
  }

  frame(numbering: Omit<pb.Numbering, "first" | "firstSentUnixMs">): Uint8Array<ArrayBuffer> {
    askForReply(this.#bytes, this.#ends.at(-2) ?? 0);
    if (!this.first) return this.#bytes.subarray(0, this.size);
    const first = BigInt(this.first);
    const firstSentUnixMs = BigInt(this.doubt?.firstSentUnixMs ?? 0);
    const frame = { commands: [], numbering: { ...numbering, first, firstSentUnixMs } };
    const tail = pb.ClientFrame.encode(frame).finish();
    this.#bytes.set(tail, this.size);
    return this.#bytes.subarray(0, this.size + tail.length);
  }

  /** The unanswered commands, in batches of one kind each. */
  runs(): [Kind, Batch][] {
    const runs: [Kind, Batch][] = [];
    for (let index = this.answered; index < this.count; index++) {
      const waiter = this.waiters.get(index);
      const kind = waiter?.kind ?? "publish";
      let run = runs.at(-1);
      if (run?.[0] !== kind) {
        run = [kind, new Batch(this.first + index, this.created)];
        run[1].sentUnixMs = this.sentUnixMs;
        runs.push(run);
      }
      const command = this.#bytes.subarray(this.#ends[index - 1] ?? 0, this.#ends[index]);
      run[1].append(asEncoded(command), waiter);
    }
    return runs;
  }
}
