/** One subscription's way through replays, and through pauses for a slow consumer. */

import { after } from "./async.ts";
import type { Done, Outcome } from "./batch.ts";
import type { Connection } from "./connection.ts";
import type { Start } from "./cursors.ts";
import { HawserError, isOutage } from "./errors.ts";
import type { SubscribeOptions } from "./feeds.ts";
import type { Inbox, Source } from "./inbox.ts";
import type { Entry } from "./subscriptions.ts";
import { isPattern } from "./topics.ts";

/**
 * To pause, it unsubscribes. To resume, it subscribes again from where it was, so the backlog waits
 * in the broker's history. With presence it stays subscribed until it resumes.
 *
 * A pattern resumes on a side connection of its own. Only closing that stops its replay, which
 * would otherwise be sent to its end at each pause, and hold up all else.
 */
export class Follower implements Source {
  readonly inbox: Inbox;
  readonly #main: Connection;
  #connection: Connection;
  #entry: Entry;
  #pausedAt: Start;

  constructor(main: Connection, name: string, { presence, onPresence }: SubscribeOptions) {
    this.inbox = main.openInbox(this, onPresence);
    this.#main = this.#connection = main;
    this.#entry = { name, inbox: this.inbox, presence: presence ?? (onPresence && "watch") };
  }

  subscribe(start: Start, done: Done, avoid?: Connection): void {
    const { name, inbox, presence } = this.#entry;
    this.#connection.subscriptions.remove(this.#entry);
    let place = this.#main;
    if (start !== undefined) {
      place = inbox.muted && isPattern(name) ? place.openSide() : place.placeForReplay(name, avoid);
    }
    this.#moveTo(place);
    this.#entry = { name, inbox, presence };
    place.subscriptions.add(this.#entry, start, (outcome) => {
      // A channel may have begun to stream one of its topics since it was placed.
      const isTaken =
        outcome instanceof HawserError
          ? outcome.code === "FAILED_PRECONDITION"
          : isPattern(name) && place.router.isShared(name, inbox);
      if (isTaken && start !== undefined && !avoid) this.subscribe(start, done, place);
      else done(outcome);
    });
  }

  pause(): void {
    this.#pausedAt = this.#connection.subscriptions.startOf(this.#entry.name);
    if (!this.#entry.presence) this.#withdraw();
  }

  resume(): void {
    if (!this.inbox.ended) this.subscribe(this.#pausedAt, (outcome) => this.#onResumed(outcome));
  }

  stop(): void {
    this.#withdraw();
    this.#main.inboxes.delete(this.inbox);
  }

  cursor(): Uint8Array | undefined {
    const { name, confirmed } = this.#entry;
    const start = confirmed && this.#connection.subscriptions.cursors.startOf(name);
    return start instanceof Uint8Array ? start : undefined;
  }

  #withdraw(): void {
    this.#connection.subscriptions.remove(this.#entry);
    this.#moveTo(this.#main);
  }

  #moveTo(connection: Connection): void {
    const left = this.#connection;
    if (left !== this.#main && left !== connection) this.#main.leaveSide(left, this.inbox);
    this.#connection = connection;
    connection.inboxes.add(this.inbox);
  }

  #onResumed(outcome: Outcome): void {
    if (this.inbox.ended) return;
    if (!(outcome instanceof HawserError)) {
      this.inbox.muted = false;
      if (this.#pausedAt === undefined) this.inbox.put({ topic: this.#entry.name });
    } else if (outcome.transient || isOutage(outcome)) {
      after(1000, () => this.resume());
    } else {
      this.inbox.end(outcome);
    }
  }
}
