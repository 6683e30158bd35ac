/** What a user iterates over: subscriptions and channel instances. */

import { abortable } from "./async.ts";
import { asEncoded, bytesOf, encodeCommand } from "./encoder.ts";
import { GapError } from "./errors.ts";
import { CAUGHT_UP, type Inbox, type Item } from "./inbox.ts";
import type { Instance } from "./instance.ts";
import type { Pipeline } from "./pipeline.ts";
import { type Data, type Gap, Message, type Position, type Presence } from "./values.ts";

export interface FeedOptions {
  /** Called and awaited when the iteration gets to a gap. Without it, that throws a GapError. */
  onGap?: (gap: Gap) => unknown;
  /** Called at once, whether or not you iterate. */
  onPresence?: (presence: Presence) => unknown;
  /** Gives up waiting for the broker, or ends the iteration. */
  signal?: AbortSignal;
}

export interface SubscribeOptions extends FeedOptions {
  /** Begins with up to this many of each topic's newest messages. */
  last?: number;
  /** Begins after a message's position or a subscription's cursor, or at a time. */
  since?: Position | Uint8Array | Date;
  /** If false, the iteration ends where live messages would begin. */
  follow?: boolean;
  /** Be a member of a literal topic, or only look, which `onPresence` implies. */
  presence?: "join" | "watch";
  /** Called and awaited when the iteration gets to the end of a replay, even an empty one. */
  onCaughtUp?: () => unknown;
}

export interface PerformOptions {
  /** Lets the handler recognize your own repeat. */
  key?: string;
  traceparent?: string;
  /** Gives up waiting. The action may still run. */
  signal?: AbortSignal;
}

/**
 * Iterating gives each message once and in order. It throws a GapError at a gap, unless there is an
 * `onGap`, and a HawserError if the broker ends the feed. Leaving the loop early ends the feed.
 */
class Feed implements AsyncIterableIterator<Message>, Disposable {
  /** @internal */
  protected readonly inbox: Inbox;
  readonly #options: SubscribeOptions;

  /** @internal */
  constructor(inbox: Inbox, options: SubscribeOptions) {
    this.inbox = inbox;
    this.#options = options;
  }

  /** Who is present now, if presence was asked for. */
  get members(): Set<string> {
    return this.inbox.members.values().reduce((all, names) => all.union(names), new Set<string>());
  }

  next(): Promise<IteratorResult<Message, undefined>> {
    const item = this.inbox.take();
    return item instanceof Message
      ? Promise.resolve({ done: false, value: item })
      : this.#nextAfter(item);
  }

  async return(): Promise<IteratorResult<Message, undefined>> {
    this.inbox.end();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  [Symbol.dispose](): void {
    this.inbox.end();
  }

  async #nextAfter(first: Item | undefined): Promise<IteratorResult<Message, undefined>> {
    const { onGap, onCaughtUp, follow = true } = this.#options;
    for (let item = first; ; item = this.inbox.take()) {
      if (item instanceof Message) return { done: false, value: item };
      if (item === CAUGHT_UP) {
        if (!follow) this.inbox.end();
        await onCaughtUp?.();
      } else if (item) {
        if (!onGap) throw new GapError(item.topic);
        await onGap(item);
      } else if (!(await this.inbox.refill())) {
        return { done: true, value: undefined };
      }
    }
  }
}

export class Subscription extends Feed {
  /**
   * For a pattern: subscribing with this as `since` misses nothing that you have yet to take. It
   * may repeat the last few that you have.
   */
  get cursor(): Uint8Array | undefined {
    return this.inbox.cursor;
  }

  /** Ends the iteration at once. */
  unsubscribe(): void {
    this.inbox.end();
  }
}

/** It gives the messages of the topics that it streams, and its transmissions. */
export class ChannelInstance extends Feed {
  readonly #handle: string;
  readonly #pipeline: Pipeline;

  /** @internal */
  constructor({ inbox, handle }: Instance, options: FeedOptions, pipeline: Pipeline) {
    super(inbox, options);
    this.#handle = handle;
    this.#pipeline = pipeline;
  }

  /**
   * Returns the action's result. It never runs twice: if the connection is lost before the answer,
   * this fails with the code `UNKNOWN`.
   */
  perform(action: string, data: Data = "", options: PerformOptions = {}): Promise<Uint8Array> {
    const { key: idempotencyKey = "", traceparent = "", signal } = options;
    return abortable(signal, async () => {
      const perform = { handle: this.#handle, action, data: bytesOf(data), idempotencyKey };
      const command = asEncoded(encodeCommand({ perform, traceparent }));
      const reply = await this.#pipeline.call(command, "action");
      return reply.data.slice();
    });
  }

  /** Ends the instance, and the iteration at once. */
  leave(): void {
    this.inbox.end();
  }
}
