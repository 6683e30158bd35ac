/** What waits for the consumer of one subscription or channel instance. */

import { Changes, notify } from "./async.ts";
import type { HawserError } from "./errors.ts";
import type { PresenceChange } from "./generated/hawser/v1/broker.ts";
import { type Gap, Message, type Presence } from "./values.ts";

/** About what the engine needs for a message, besides its contents. */
const ITEM_SIZE = 160;

export const CAUGHT_UP = "caught up";
export type Item = Message | Gap | typeof CAUGHT_UP;

/** What fills an inbox. */
export interface Source {
  /** The inbox is full, and has become `muted`. */
  pause(): void;
  /** Half of it has been consumed. Unmute it, and fetch what it has missed or put a gap. */
  resume(): void;
  /** It has ended. */
  stop(): void;
  /** Of a pattern, after all that has been put. */
  cursor(): Uint8Array | undefined;
}

/** What one frame brought, and the pattern's cursor after it. */
interface Chunk {
  items: Item[];
  size: number;
  cursor?: Uint8Array;
}

/**
 * It holds `limit` bytes and a few frames at most. Past that it pauses its source alone, so a slow
 * consumer holds up neither the others nor the answers that it awaits.
 */
export class Inbox {
  muted = false;
  ended = false;
  /** By topic. */
  readonly members = new Map<string, Set<string>>();
  readonly #source: Source;
  readonly #limit: number;
  readonly #touched: Inbox[];
  readonly #onPresence?: (presence: Presence) => unknown;
  readonly #changes = new Changes();
  readonly #whenEnded: (() => void)[] = [];
  #fresh: Chunk = { items: [], size: 0 };
  #chunks: Chunk[] = [];
  #ready: Chunk = { items: [], size: 0 };
  #taken = 0;
  #cursorBeforeReady?: Uint8Array;
  #size = 0;
  #full = false;
  #error?: HawserError;

  /** It adds itself to `touched` when it has something to commit. */
  constructor(
    source: Source,
    limit: number,
    touched: Inbox[],
    onPresence?: (p: Presence) => unknown,
  ) {
    this.#source = source;
    this.#limit = limit;
    this.#touched = touched;
    this.#onPresence = onPresence;
  }

  put(item: Item, size = 0): void {
    if (this.muted) return;
    if (this.#fresh.items.push(item) === 1) this.#touched.push(this);
    this.#fresh.size += ITEM_SIZE + size;
  }

  /** Hands over what has been put. A pattern's cursor is exact only at the end of a frame. */
  commit(): void {
    const chunk = this.#fresh;
    if (!chunk.items.length) return;
    this.#fresh = { items: [], size: 0 };
    chunk.cursor = this.#source.cursor();
    // A backlog of a few messages from each frame must not keep all those frames.
    if (this.#chunks.length) chunk.items = chunk.items.map((item) => detached(item, chunk.size));
    this.#chunks.push(chunk);
    const backlog = this.#size;
    this.#size += chunk.size;
    this.#changes.announce();
    if (backlog > this.#limit && !this.#full && !this.ended) {
      this.#full = this.muted = true;
      this.#source.pause();
    }
  }

  /** Presence does not wait its turn among the messages, so it needs no consumer. */
  tell({ topic, snapshot, ...change }: PresenceChange): void {
    const members = this.members.get(topic) ?? new Set();
    this.members.set(topic, members);
    const joined = change.joined.filter((name) => !members.has(name));
    const left = snapshot ? [...members.difference(new Set(change.joined))] : change.left;
    for (const name of joined) members.add(name);
    for (const name of left) members.delete(name);
    notify(this.#onPresence, { topic, members, joined, left });
  }

  /** An error comes after what is waiting. Without one, that is dropped. */
  end(error?: HawserError): void {
    if (this.ended) return;
    this.#error = error;
    this.ended = this.muted = true;
    this.commit();
    if (!error) {
      this.#ready = { items: [], size: 0, cursor: this.cursor };
      this.#chunks = [];
    }
    this.#changes.announce();
    this.#source.stop();
    for (const callback of this.#whenEnded.splice(0)) callback();
  }

  whenEnded(callback: () => void): void {
    this.#whenEnded.push(callback);
  }

  /** Returns nothing if it needs a `refill`. */
  take(): Item | undefined {
    return this.#isReady() ? this.#ready.items[this.#taken++] : undefined;
  }

  /** Waits until there is something to take. Returns false at the end. */
  async refill(): Promise<boolean> {
    while (!this.#isReady()) {
      const chunk = this.#chunks.shift();
      if (chunk) this.#open(chunk);
      else if (this.#error) throw this.#error;
      else if (this.ended) return false;
      else await this.#changes.next();
    }
    return true;
  }

  /** It covers nothing that the consumer has yet to take. */
  get cursor(): Uint8Array | undefined {
    if (this.#isReady()) return this.#cursorBeforeReady;
    if (this.#chunks.length) return this.#ready.cursor;
    return this.#source.cursor() ?? this.#ready.cursor;
  }

  #isReady(): boolean {
    return this.#taken < this.#ready.items.length;
  }

  #open(chunk: Chunk): void {
    this.#cursorBeforeReady = this.#ready.cursor;
    this.#ready = chunk;
    this.#taken = 0;
    this.#size -= chunk.size;
    if (this.#full && this.#size <= this.#limit / 2 && !this.ended) {
      this.#full = false;
      this.#source.resume();
    }
  }
}

function detached(item: Item, charged: number): Item {
  if (!(item instanceof Message) || item.data.buffer.byteLength <= charged) return item;
  const { topic, data, headers, sender, epoch, offset } = item;
  return new Message(topic, data.slice(), headers, sender, epoch, offset);
}
