/** The grammar of topics and patterns. */

import { HawserError } from "./errors.ts";

const MAX_SIZE = 255;

export function isPattern(topic: string): boolean {
  return /(^|\.)[*>](\.|$)/.test(topic);
}

/** Throws unless a message can be published to a topic that takes `size` bytes. */
export function checkTopic(topic: string, size: number): void {
  const fault =
    (!size && "is empty") ||
    (size > MAX_SIZE && `has ${size} bytes; the limit is ${MAX_SIZE}`) ||
    (isPattern(topic) && "has a wildcard token (* or >), which only a subscription may have") ||
    (/[\p{Cc}\p{Cs}]/u.test(topic) && "has a control character or half a surrogate pair");
  if (fault) {
    const name = JSON.stringify(topic.slice(0, MAX_SIZE));
    throw new HawserError("INVALID_ARGUMENT", `topic ${name} ${fault}`);
  }
}

/** Whether some topic matches both. */
export function overlap(one: string, other: string): boolean {
  const [left, right] = [one.split("."), other.split(".")];
  for (const [index, token] of left.slice(0, right.length).entries()) {
    const pair = [token, right[index]];
    if (pair.includes(">")) return true;
    if (token !== right[index] && !pair.includes("*")) return false;
  }
  return left.length === right.length;
}

/** Values by pattern. A lookup costs what matches, however many patterns there are. */
export class PatternTree<T> {
  readonly #values = new Set<T>();
  readonly #children = new Map<string, PatternTree<T>>();

  add(pattern: string, value: T): void {
    let node: PatternTree<T> = this;
    for (const token of pattern.split(".")) {
      const child = node.#children.get(token) ?? new PatternTree<T>();
      node.#children.set(token, child);
      node = child;
    }
    node.#values.add(value);
  }

  remove(pattern: string, value: T): void {
    const [token = "", ...rest] = pattern.split(".");
    const child = this.#children.get(token);
    if (!child) return;
    if (rest.length) child.remove(rest.join("."), value);
    else child.#values.delete(value);
    if (!child.#values.size && !child.#children.size) this.#children.delete(token);
  }

  match(topic: string): T[] {
    const found: T[] = [];
    if (this.#children.size) this.#collect(topic.split("."), 0, found);
    return found;
  }

  #collect(tokens: string[], index: number, found: T[]): void {
    const token = tokens[index];
    if (token === undefined) {
      for (const value of this.#values) found.push(value);
      return;
    }
    const children = this.#children;
    const [rest, any, same] = [children.get(">"), children.get("*"), children.get(token)];
    if (rest) rest.#collect(tokens, tokens.length, found);
    if (any) any.#collect(tokens, index + 1, found);
    if (same) same.#collect(tokens, index + 1, found);
  }
}
