/**
 * Commands as they stand in a ClientFrame.
 *
 * Reply.sequence tells commands apart, so an id only has to ask for a reply or not. Each command has
 * one byte for that, which can be changed afterwards. Fields keep the order of their numbers, since
 * the broker reads them much faster then.
 */

import { BinaryWriter } from "@bufbuild/protobuf/wire";
import * as pb from "./generated/hawser/v1/broker.ts";
import { encodeTopic, isPlainTopic } from "./topics.ts";
import type { Data, Position } from "./values.ts";

export type Command = Partial<pb.Command>;

export interface PublishOptions {
  headers?: Record<string, string>;
  /** Nothing is published if this sender has lately used the same key on that topic. */
  key?: string;
}

/** A command that is ready to be written into a frame. */
export interface Encoded {
  readonly size: number;
  writeTo(out: Uint8Array, at: number): void;
}

const encoder = new TextEncoder();
const scratch = new Uint8Array(1 << 16);
const NOTHING = new Uint8Array();
const ID_SIZE = 2;

export function toProto({ epoch, offset }: Position): pb.Position {
  return { epoch: BigInt(epoch), offset: BigInt(offset) };
}

/** What it returns for text lasts only until the next call. */
export function bytesOf(data: Data): Uint8Array {
  if (data instanceof Uint8Array) return data;
  if (typeof data !== "string") {
    throw new TypeError("data must be a string or a Uint8Array; try JSON.stringify");
  }
  if (data.length * 3 > scratch.length) return encoder.encode(data);
  return scratch.subarray(0, encoder.encodeInto(data, scratch).written);
}

export function asEncoded(bytes: Uint8Array): Encoded {
  return { size: bytes.length, writeTo: (out, at) => out.set(bytes, at) };
}

export function encodeCommand(command: Command): Uint8Array<ArrayBuffer> {
  const writer = new BinaryWriter().uint32(0x0a).fork().uint32(0x08).uint32(0);
  pb.Command.encode({ id: 0n, traceparent: "", ...command }, writer);
  return writer.join().finish();
}

export function askForReply(frame: Uint8Array, commandStart: number): void {
  let at = commandStart + 1;
  while ((frame[at] ?? 0) > 127) at++;
  frame[at + ID_SIZE] = 1;
}

/** Many times as fast as `encodeCommand`, and it copies the data only once. */
export class Publish implements Encoded {
  readonly size: number;
  /** As text if each character is one byte. */
  readonly #topic: string | Uint8Array;
  readonly #data: Uint8Array;
  readonly #rest: Uint8Array;
  readonly #publicationSize: number;

  constructor(topic: string, data: Uint8Array, options?: PublishOptions) {
    this.#topic = isPlainTopic(topic) ? topic : encodeTopic(topic);
    this.#data = data;
    this.#rest = options?.headers || options?.key ? encodeOptions(options) : NOTHING;
    this.#publicationSize =
      fieldSize(this.#topic.length) + fieldSize(data.length) + this.#rest.length;
    this.size = fieldSize(fieldSize(this.#publicationSize) + ID_SIZE);
  }

  writeTo(out: Uint8Array, start: number): void {
    const topic = this.#topic;
    let at = begin(out, start, 0x0a, fieldSize(this.#publicationSize) + ID_SIZE);
    at = begin(out, at, 0x08, 0);
    at = begin(out, at, 0x12, this.#publicationSize);
    at = begin(out, at, 0x0a, topic.length);
    if (typeof topic !== "string") out.set(topic, at);
    else for (let i = 0; i < topic.length; i++) out[at + i] = topic.charCodeAt(i);
    at = begin(out, at + topic.length, 0x12, this.#data.length);
    out.set(this.#data, at);
    if (this.#rest.length) out.set(this.#rest, at + this.#data.length);
  }
}

function encodeOptions({ headers = {}, key = "" }: PublishOptions): Uint8Array {
  const fields = { headers: new Map(Object.entries(headers)), idempotencyKey: key };
  return pb.Publication.encode({ topic: "", data: NOTHING, ...fields }).finish();
}

function fieldSize(length: number): number {
  let size = 2 + length;
  for (let rest = length; rest > 127; rest >>>= 7) size++;
  return size;
}

/** Writes a field's tag and length, and returns where its contents go. */
function begin(out: Uint8Array, start: number, tag: number, length: number): number {
  let at = start;
  let rest = length;
  out[at++] = tag;
  for (; rest > 127; rest >>>= 7) out[at++] = rest | 128;
  out[at++] = rest;
  return at;
}
