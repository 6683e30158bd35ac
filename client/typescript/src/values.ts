/** What a client hands to its user. */

/** What can be sent. Text travels as UTF-8. */
export type Data = string | Uint8Array;

/** A place in a topic. Offsets count from 1, and compare only within one epoch. */
export interface Position {
  readonly epoch: number;
  readonly offset: number;
}

export interface Published {
  readonly position: Position;
  /** It had been published before, at that position. */
  readonly duplicate: boolean;
}

export interface Gap {
  /** A topic, a pattern if any of its topics may be affected, or "" for transmissions. */
  readonly topic: string;
}

/** Who is on a topic, and how that has changed. */
export interface Presence {
  readonly topic: string;
  /** It stays up to date. */
  readonly members: ReadonlySet<string>;
  readonly joined: readonly string[];
  readonly left: readonly string[];
}

export const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
export const NO_HEADERS: Readonly<Record<string, string>> = Object.freeze({});

export class Message {
  /** Empty for a channel's transmission. */
  readonly topic: string;
  /** It may be a view of a whole frame. To keep it for long, copy it with `slice`. */
  readonly data: Uint8Array;
  readonly headers: Readonly<Record<string, string>>;
  /** The publisher's verified identity; empty if anonymous. */
  readonly sender: string;
  readonly epoch: number;
  readonly offset: number;

  constructor(
    topic: string,
    data: Uint8Array,
    headers = NO_HEADERS,
    sender = "",
    epoch = 0,
    offset = 0,
  ) {
    this.topic = topic;
    this.data = data;
    this.headers = headers;
    this.sender = sender;
    this.epoch = epoch;
    this.offset = offset;
  }

  /** Subscribing with this as `since` gives the messages after this one. */
  get position(): Position {
    return { epoch: this.epoch, offset: this.offset };
  }

  get text(): string {
    return utf8.decode(this.data);
  }

  json<T = unknown>(): T {
    return JSON.parse(this.text);
  }
}
