/** The grammar of topics and patterns. */

import { HawserError } from "./errors.ts";

const MAX_SIZE = 255;

export function isPattern(topic: string): boolean {
  return /(^|\.)[*>](\.|$)/.test(topic);
}

/** A quick test for the usual topics, which are valid and in ASCII. */
export function isPlainTopic(topic: string): boolean {
  for (let i = 0; i < topic.length; i++) {
    const code = topic.charCodeAt(i);
    if (code < 0x20 || code > 0x7e || code === 0x2a || code === 0x3e) return false;
  }
  return topic.length > 0 && topic.length <= MAX_SIZE;
}

/** Throws unless it is valid. */
export function encodeTopic(topic: string, mayBePattern = false): Uint8Array {
  const bytes = new TextEncoder().encode(topic);
  const size = bytes.length;
  const fault =
    (!size && "is empty") ||
    (size > MAX_SIZE && `has ${size} bytes; the limit is ${MAX_SIZE}`) ||
    (!mayBePattern &&
      isPattern(topic) &&
      "has a wildcard token (* or >), which only a subscription may have") ||
    (/[\p{Cc}\p{Cs}]/u.test(topic) && "has a control character or half a surrogate pair");
  if (!fault) return bytes;
  const name = JSON.stringify(topic.slice(0, MAX_SIZE));
  throw new HawserError("INVALID_ARGUMENT", `topic ${name} ${fault}`);
}

/** Values by pattern. A lookup costs what matches, however many patterns there are. */
export class PatternTree<T> {
  #values: T[] = [];
  readonly #children = new Map<string, PatternTree<T>>();
  // These repeat what #children has, so that a lookup seldom needs a token as a string.
  #any?: PatternTree<T>;
  #rest?: PatternTree<T>;
  #hasLiterals = false;

  /** Makes the value be there once, or not at all. */
  set(pattern: string, value: T, isThere: boolean): void {
    const [token = "", ...rest] = pattern.split(".");
    const child = this.#children.get(token) ?? new PatternTree<T>();
    if (rest.length) {
      child.set(rest.join("."), value, isThere);
    } else {
      child.#values = child.#values.filter((other) => other !== value);
      if (isThere) child.#values.push(value);
    }
    if (child.#values.length || child.#children.size) this.#children.set(token, child);
    else this.#children.delete(token);
    this.#any = this.#children.get("*");
    this.#rest = this.#children.get(">");
    this.#hasLiterals = this.#children.size > Number(!!this.#any) + Number(!!this.#rest);
  }

  /** The values of the patterns that have some topic in common with that one. */
  *overlapping(pattern: string): Generator<T> {
    const [token = "", ...rest] = pattern.split(".");
    for (const name of isPattern(token) ? this.#children.keys() : [token, "*", ">"]) {
      const child = this.#children.get(name);
      if (!child) continue;
      if (name === ">" || !rest.length) yield* child.#values;
      if (rest.length || token === ">")
        yield* child.overlapping(rest.length ? rest.join(".") : ">");
    }
  }

  /** Adds the values that match to `found`. The tokens before `start` have led here. */
  match(topic: string, found: T[], start = 0): void {
    if (start > topic.length) {
      for (const value of this.#values) found.push(value);
      return;
    }
    let end = start;
    while (end < topic.length && topic.charCodeAt(end) !== 0x2e) end++;
    this.#rest?.match(topic, found, topic.length + 1);
    this.#any?.match(topic, found, end + 1);
    if (this.#hasLiterals)
      this.#children.get(topic.slice(start, end))?.match(topic, found, end + 1);
  }
}
