/** A channel instance, as the broker must know it. */

import type { Done, Outcome } from "./batch.ts";
import type { Connection } from "./connection.ts";
import { positionOf } from "./decoder.ts";
import { type Command, toProto } from "./encoder.ts";
import { HawserError } from "./errors.ts";
import type { FeedOptions } from "./feeds.ts";
import type { StreamChange } from "./generated/hawser/v1/broker.ts";
import type { Inbox, Source } from "./inbox.ts";
import { Message, type Position } from "./values.ts";

let instances = 0;

/**
 * While it is paused it stays joined, so that actions work. To resume, it leaves and joins again
 * with its topics' positions, as after a reconnect.
 */
export class Instance implements Source {
  /** No handle is used twice, so an instance never gets what was meant for one that has left. */
  readonly handle = `#${++instances}`;
  readonly inbox: Inbox;
  readonly #connection: Connection;
  readonly #channel: string;
  readonly #params: Map<string, string>;
  readonly #topics = new Set<string>();
  /** While it is new, its first join is among the user's commands. */
  #state: "new" | "joined" | "away" | "rejoining" = "new";
  /** The topics that a rejoin has yet to stream again. */
  #awaited = new Set<string>();
  #pausedAt = new Map<string, Position>();
  #resumeIsDue = false;
  #missedTransmissions = false;

  constructor(connection: Connection, channel: string, params: object, options: FeedOptions) {
    this.#connection = connection;
    this.#channel = channel;
    this.#params = new Map(Object.entries(params).map(([name, value]) => [name, String(value)]));
    this.inbox = connection.openInbox(this, options.onPresence);
  }

  join(done: Done): void {
    // A channel may transmit and stream before its Join is answered.
    this.#connection.instances.set(this.handle, this);
    this.#connection.pipeline.submit(this.#joinCommand([]), (outcome) => {
      this.#state = "joined";
      done(outcome);
      this.#resumeIfDue();
    });
  }

  /** There is a new stream, which does not have it. */
  lose(): void {
    if (this.#state !== "new") this.#state = "away";
  }

  restore(): void {
    if (this.#state !== "away") return;
    const { pipeline, router } = this.#connection;
    this.#state = "rejoining";
    this.#awaited = new Set(this.#topics);
    const since = this.#positions();
    if (this.#resumeIsDue) {
      const replayed = [...this.#pausedAt].filter(([topic]) => !router.isShared(topic, this.inbox));
      since.push(...replayed);
      pipeline.restore({ leave: { handle: this.handle } }, (left) =>
        this.#rewind(new Map(replayed), left),
      );
    }
    pipeline.restore(this.#joinCommand(since), (outcome) => this.#onRejoined(outcome));
  }

  onTransmission(data: Uint8Array): void {
    this.#missedTransmissions ||= this.inbox.muted;
    this.inbox.put(new Message("", data), data.length);
  }

  onStreamChange({ topic, stopped, position }: StreamChange): void {
    this.#awaited.delete(topic);
    if (stopped && this.#state === "rejoining") {
      this.#awaited.add(topic); // If the join is failing, the next needs the position.
    } else if (stopped) {
      this.#drop(topic);
    } else if (!this.#topics.has(topic)) {
      const start = positionOf(position);
      this.#topics.add(topic);
      this.#connection.router.add(topic, this.inbox, start);
      if (this.inbox.muted && !this.#pausedAt.has(topic)) this.#pausedAt.set(topic, start);
    }
  }

  pause(): void {
    this.#pausedAt = new Map(this.#positions());
  }

  resume(): void {
    this.#resumeIsDue = true;
    this.#resumeIfDue();
  }

  stop(): void {
    this.#connection.inboxes.delete(this.inbox);
    this.#connection.instances.delete(this.handle);
    for (const topic of this.#topics) this.#drop(topic);
    this.#connection.pipeline.submit({ leave: { handle: this.handle } });
  }

  cursor(): undefined {}

  #resumeIfDue(): void {
    if (!this.#resumeIsDue || this.#state !== "joined" || this.inbox.ended) return;
    this.#state = "away";
    this.#connection.restore();
  }

  /** At the point in the stream between the old instance's events and the new one's. */
  #rewind(replayed: Map<string, Position>, left: Outcome): void {
    const { inbox } = this;
    const { router } = this.#connection;
    if (inbox.ended || left instanceof HawserError) return;
    inbox.muted = this.#resumeIsDue = false;
    if (this.#missedTransmissions) inbox.put({ topic: "" });
    this.#missedTransmissions = false;
    for (const [topic, position] of this.#pausedAt) {
      if (replayed.has(topic) && !router.isShared(topic, inbox)) {
        router.remove(topic, inbox);
        router.add(topic, inbox, position);
        this.#topics.add(topic);
      } else if (!this.#topics.has(topic) || !router.isAt(topic, position)) {
        inbox.put({ topic });
      }
    }
    this.#awaited = new Set(this.#topics);
  }

  #onRejoined(outcome: Outcome): void {
    if (this.inbox.ended) return;
    if (!(outcome instanceof HawserError)) {
      this.#connection.restoreTimer.progressed();
      this.#state = "joined";
      for (const topic of this.#awaited) {
        this.#drop(topic);
        this.inbox.put({ topic });
      }
      this.#resumeIfDue();
    } else if (this.#connection.restoreTimer.retry(outcome)) {
      this.#state = "away";
    } else {
      this.inbox.end(outcome);
    }
  }

  #drop(topic: string): void {
    this.#topics.delete(topic);
    this.#connection.router.remove(topic, this.inbox);
    this.inbox.members.delete(topic);
  }

  #positions(): [string, Position][] {
    return [...this.#topics].map((topic) => [topic, this.#connection.router.position(topic)]);
  }

  #joinCommand(positions: [string, Position][]): Command {
    const since = new Map(positions.map(([topic, position]) => [topic, toProto(position)]));
    return { join: { channel: this.#channel, params: this.#params, handle: this.handle, since } };
  }
}
