/** The user's subscriptions, as the broker must know them. */

import type { Done, Outcome } from "./batch.ts";
import { isPosition, PatternCursors, type Start } from "./cursors.ts";
import { positionOf } from "./decoder.ts";
import { type Command, toProto } from "./encoder.ts";
import { HawserError } from "./errors.ts";
import * as pb from "./generated/hawser/v1/broker.ts";
import { CAUGHT_UP, type Inbox } from "./inbox.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Router } from "./router.ts";
import type { RestoreTimer } from "./timers.ts";
import { isPattern } from "./topics.ts";

/** One subscribe. It gets nothing until it is confirmed. */
export interface Entry {
  readonly name: string;
  readonly inbox: Inbox;
  readonly presence?: "join" | "watch";
  confirmed?: boolean;
  /** On this stream, if it is a pattern. */
  caughtUp?: boolean;
}

/** The entries with the same topic or pattern are one subscription to the broker. */
export class Subscriptions {
  readonly cursors = new PatternCursors();
  readonly #pipeline: Pipeline;
  readonly #router: Router;
  readonly #timer: RestoreTimer;
  readonly #entries = new Map<string, Set<Entry>>();
  /** What the broker lacks and is not being asked for, and whether it can go on where it was. */
  readonly #away = new Map<string, boolean>();

  constructor(pipeline: Pipeline, router: Router, timer: RestoreTimer) {
    this.#pipeline = pipeline;
    this.#router = router;
    this.#timer = timer;
  }

  add(entry: Entry, start: Start, done: Done): void {
    const { name, inbox } = entry;
    const siblings = (this.#entries.get(name) ?? new Set()).add(entry);
    this.#entries.set(name, siblings);
    this.#router.claim(name, inbox);
    this.#pipeline.submit(this.#command(name, start), (outcome) => {
      if (!siblings.has(entry)) return done(new HawserError("CANCELLED", "it has ended"));
      if (outcome instanceof HawserError) {
        this.remove(entry);
        return done(outcome);
      }
      entry.confirmed = true;
      // The reply's position may lie beyond a Gap that has yet to arrive, and might never.
      this.#router.add(name, inbox, isPosition(start) ? start : positionOf(outcome.position));
      if (isPattern(name)) this.cursors.add(name, start);
      done(outcome);
      this.#router.awaitHead(name, inbox, outcome);
    });
  }

  remove(entry: Entry): void {
    const { name } = entry;
    const siblings = this.#entries.get(name);
    if (!siblings?.delete(entry)) return;
    this.#router.remove(name, entry.inbox);
    entry.confirmed = false;
    if (!this.#confirmed(name).length) this.cursors.remove(name);
    if (!siblings.size) {
      this.#entries.delete(name);
      this.#away.delete(name);
      this.#pipeline.submit({ unsubscribe: { topic: name } });
    } else if (entry.presence) {
      this.#pipeline.submit(this.#command(name, undefined));
    }
  }

  /** Where a confirmed subscription has come to. */
  startOf(name: string): Start {
    return isPattern(name) ? this.cursors.startOf(name) : this.#router.position(name);
  }

  /** There is a new stream, which has none of the subscriptions. */
  lose(): void {
    for (const name of this.#entries.keys()) {
      for (const entry of this.#confirmed(name)) {
        this.#away.set(name, true);
        entry.caughtUp = false;
      }
    }
    this.cursors.lose();
  }

  restoreTopics(): void {
    for (const [name, resumes] of [...this.#away]) {
      if (isPattern(name)) continue;
      this.#away.delete(name);
      if (!this.#confirmed(name).length) continue;
      this.#restore(name, resumes ? this.#router.position(name) : undefined);
    }
  }

  restorePatterns(): void {
    for (const name of this.cursors.inRestoringOrder()) {
      const resumes = this.#away.get(name);
      if (!this.#away.delete(name)) continue;
      if (!resumes) this.cursors.forget(name);
      const start = this.cursors.startOf(name);
      if (start === undefined) {
        // Until its gap, it must not hear what an overlapping pattern brings in.
        for (const { inbox } of this.#confirmed(name)) this.#router.remove(name, inbox);
      }
      this.#restore(name, start);
    }
  }

  onCaughtUp(name: string): void {
    if (!this.cursors.onCaughtUp(name)) return;
    for (const entry of this.#confirmed(name)) {
      if (!entry.caughtUp) entry.inbox.put(CAUGHT_UP);
      entry.caughtUp = true;
    }
  }

  onGap(pattern: string): void {
    for (const name of [pattern, ...this.cursors.sharingGapOf(pattern)]) {
      for (const { inbox } of this.#confirmed(name)) inbox.put({ topic: name });
    }
  }

  end(name: string, cause: HawserError): void {
    for (const { inbox } of this.#confirmed(name)) inbox.end(cause);
  }

  #confirmed(name: string): Entry[] {
    return [...(this.#entries.get(name) ?? [])].filter(({ confirmed }) => confirmed);
  }

  /** With the largest part in presence that any of its entries has. */
  #command(topic: string, start: Start): Command {
    const parts = [...(this.#entries.get(topic) ?? [])].map(({ presence }) => presence);
    const subscribe: pb.Subscribe = {
      topic,
      resumable: isPattern(topic),
      presence: pb.Presence.PRESENCE_UNSPECIFIED,
    };
    if (parts.includes("watch")) subscribe.presence = pb.Presence.PRESENCE_WATCH;
    if (parts.includes("join")) subscribe.presence = pb.Presence.PRESENCE_JOIN;
    if (start instanceof Uint8Array) subscribe.cursor = start;
    else if (start instanceof Date) subscribe.sinceUnixMs = BigInt(start.getTime());
    else if (isPosition(start)) subscribe.since = toProto(start);
    else subscribe.last = start;
    return { subscribe };
  }

  #restore(name: string, start: Start): void {
    this.#pipeline.restore(this.#command(name, start), (outcome) =>
      this.#onRestored(name, start !== undefined, outcome),
    );
  }

  #onRestored(name: string, resumes: boolean, outcome: Outcome): void {
    const entries = this.#confirmed(name);
    if (!entries.length) return;
    if (outcome instanceof HawserError) {
      if (resumes && outcome.code === "FAILED_PRECONDITION") {
        // While it waited to be tried again, something else made the topic flow.
        this.#away.set(name, false);
        this.#timer.schedule();
      } else if (this.#timer.retry(outcome)) {
        this.#away.set(name, resumes);
      } else {
        this.end(name, outcome);
      }
      return;
    }
    this.#timer.progressed();
    const position = positionOf(outcome.position);
    if (isPattern(name)) {
      this.cursors.onRestored(name);
      for (const { inbox } of resumes ? [] : entries) {
        this.#router.add(name, inbox, position);
        inbox.put({ topic: name });
      }
      return;
    }
    if (!resumes && !this.#router.isAt(name, position)) this.#router.skip(name, position);
    for (const { inbox } of entries) this.#router.awaitHead(name, inbox, outcome);
  }
}
