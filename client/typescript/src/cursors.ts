/** Where subscriptions start, and where patterns would resume. */

import { PatternTree } from "./topics.ts";
import type { Position } from "./values.ts";

/** After a position or a cursor, from a time, with that many of the newest, or from now. */
export type Start = Position | Uint8Array | Date | number | undefined;

export function isPosition(start: Start): start is Position {
  return typeof start === "object" && "offset" in start;
}

interface Pattern {
  /** Unless it is live. */
  start: Start;
  phase: "away" | "replaying" | "live";
  sharedAGap: boolean;
  /** The stream that last confirmed it. */
  stream: number;
}

export class PatternCursors {
  /** In the order of their last confirmation. */
  readonly #patterns = new Map<string, Pattern>();
  readonly #names = new PatternTree<string>();
  #live?: Uint8Array;
  #stream = 0;

  /** The broker has confirmed a subscription. That changes nothing for a known pattern. */
  add(name: string, start: Start): void {
    if (this.#patterns.has(name)) return;
    this.#names.set(name, name, true);
    this.#patterns.set(name, {
      start,
      phase: "replaying",
      sharedAGap: false,
      stream: this.#stream,
    });
  }

  remove(name: string): void {
    if (this.#patterns.delete(name)) this.#names.set(name, name, false);
  }

  onCursor(name: string, value: Uint8Array): void {
    const pattern = this.#patterns.get(name);
    if (!name) this.#live = value.slice();
    else if (pattern?.phase === "replaying") pattern.start = value.slice();
  }

  /** Returns false unless this stream has that pattern. */
  onCaughtUp(name: string): boolean {
    const pattern = this.#patterns.get(name);
    if (!pattern || pattern.phase === "away") return false;
    pattern.phase = "live"; // Its cursor is further on in this frame.
    return true;
  }

  /**
   * The patterns that are not restored yet, and will hear what follows that one's Gap. It names
   * each only once on a stream.
   */
  sharingGapOf(name: string): string[] {
    const found: string[] = [];
    for (const other of this.#names.overlapping(name)) {
      const pattern = this.#patterns.get(other);
      if (pattern?.phase !== "away" || pattern.sharedAGap || other === name) continue;
      pattern.sharedAGap = true;
      found.push(other);
    }
    return found;
  }

  /** There is a new stream, which has none of the patterns until each is restored. */
  lose(): void {
    for (const [name, pattern] of this.#patterns) {
      Object.assign(pattern, { start: this.startOf(name), phase: "away", sharedAGap: false });
    }
    this.#stream++;
  }

  onRestored(name: string): void {
    const start = this.startOf(name);
    this.remove(name);
    this.add(name, start);
  }

  /** For a pattern that cannot go on from where it was. */
  forget(name: string): void {
    const pattern = this.#patterns.get(name);
    if (pattern) pattern.start = undefined;
  }

  startOf(name: string): Start {
    const pattern = this.#patterns.get(name);
    return pattern?.phase === "live" ? this.#live : pattern?.start;
  }

  /**
   * Where patterns overlap, the broker replays a topic for the first of them only. So the one that
   * has come furthest must be restored first: the latest stream's, as they were confirmed.
   */
  inRestoringOrder(): string[] {
    return [...this.#patterns].sort(([, a], [, b]) => b.stream - a.stream).map(([name]) => name);
  }
}
