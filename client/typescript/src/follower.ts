/** One subscription's way through pauses for a slow consumer. */

import { after } from "./async.ts";
import type { Done, Outcome } from "./batch.ts";
import type { Connection } from "./connection.ts";
import { isPosition, type Start } from "./cursors.ts";
import { HawserError, isOutage } from "./errors.ts";
import type { SubscribeOptions } from "./feeds.ts";
import type { Inbox, Source } from "./inbox.ts";
import type { Entry } from "./subscriptions.ts";
import { isPattern } from "./topics.ts";

/**
 * To pause, it unsubscribes. To resume, it subscribes again from where it was, so the backlog waits
 * in the broker's history. With presence it stays subscribed until it resumes.
 */
export class Follower implements Source {
  readonly inbox: Inbox;
  readonly #connection: Connection;
  #entry: Entry;
  #pausedAt: Start;

  constructor(connection: Connection, name: string, { presence, onPresence }: SubscribeOptions) {
    this.inbox = connection.openInbox(this, onPresence);
    this.#connection = connection;
    this.#entry = { name, inbox: this.inbox, presence: presence ?? (onPresence && "watch") };
  }

  subscribe(start: Start, done: Done): void {
    const { name, inbox, presence } = this.#entry;
    this.#entry = { name, inbox, presence };
    this.#connection.subscriptions.add(this.#entry, start, done);
  }

  pause(): void {
    this.#pausedAt = this.#connection.subscriptions.startOf(this.#entry.name);
    if (!this.#entry.presence) this.#connection.subscriptions.remove(this.#entry);
  }

  resume(): void {
    if (this.inbox.ended) return;
    const { subscriptions, router } = this.#connection;
    const { name, confirmed } = this.#entry;
    if (confirmed && subscriptions.isShared(name)) {
      this.inbox.muted = false;
      if (isPosition(this.#pausedAt) && router.isAt(name, this.#pausedAt)) return;
      this.inbox.put({ topic: name });
      this.inbox.commit();
    } else {
      subscriptions.remove(this.#entry);
      this.subscribe(this.#pausedAt, (outcome) => this.#onResumed(outcome));
    }
  }

  stop(): void {
    this.#connection.subscriptions.remove(this.#entry);
  }

  cursor(): Uint8Array | undefined {
    const { name, confirmed } = this.#entry;
    const start = confirmed && this.#connection.subscriptions.cursors.startOf(name);
    return start instanceof Uint8Array ? start : undefined;
  }

  #onResumed(outcome: Outcome): void {
    if (this.inbox.ended) return;
    const { name } = this.#entry;
    const fromNow = this.#pausedAt === undefined;
    if (!(outcome instanceof HawserError)) {
      this.inbox.muted = false;
      // A pattern's replay passes over the topics that flow already, without a word.
      if (fromNow || (isPattern(name) && this.#connection.subscriptions.isShared(name))) {
        this.inbox.put({ topic: name });
      }
    } else if (outcome.code === "FAILED_PRECONDITION" && !fromNow) {
      this.#pausedAt = undefined;
      this.resume();
    } else if (outcome.transient || isOutage(outcome)) {
      after(1000, () => this.resume());
    } else {
      this.inbox.end(outcome);
    }
  }
}
