/**
 * Commands as they stand in a ClientFrame.
 *
 * Each ends in the one byte of its id. Reply.sequence tells commands apart, so an id only has to
 * ask for a reply or not, and that can be changed afterwards.
 */

import { BinaryWriter } from "@bufbuild/protobuf/wire";
import { HawserError } from "./errors.ts";
import * as pb from "./generated/hawser/v1/broker.ts";
import { checkTopic } from "./topics.ts";
import type { Data, Position } from "./values.ts";

export type Command = Partial<pb.Command>;

export interface PublishOptions {
  headers?: Record<string, string>;
  /** Nothing is published if this sender has lately used the same key on that topic. */
  key?: string;
}

const SCRATCH_SIZE = 1 << 16;
const MAX_CACHED_TOPICS = 1 << 14;

const encoder = new TextEncoder();
const text = new Uint8Array(SCRATCH_SIZE);
const scratch = new Uint8Array(SCRATCH_SIZE);
const topics = new Map<string, Uint8Array>();
const NOTHING = new Uint8Array();

export function toProto({ epoch, offset }: Position): pb.Position {
  return { epoch: BigInt(epoch), offset: BigInt(offset) };
}

/** What it returns for text lasts only until the next call. */
export function bytesOf(data: Data): Uint8Array {
  if (data instanceof Uint8Array) return data;
  if (typeof data !== "string") {
    throw new TypeError("data must be a string or a Uint8Array; try JSON.stringify");
  }
  if (data.length * 3 > SCRATCH_SIZE) return encoder.encode(data);
  return text.subarray(0, encoder.encodeInto(data, text).written);
}

export function encodeCommand(command: Command): Uint8Array {
  const writer = new BinaryWriter().uint32(0x0a).fork();
  pb.Command.encode({ id: 0n, traceparent: "", ...command }, writer);
  return writer.uint32(0x08).uint32(0).join().finish();
}

/** Many times as fast as `encodeCommand`. What it returns lasts only until the next call. */
export function encodePublish(topic: string, data: Uint8Array, options?: PublishOptions) {
  const name = topics.get(topic) ?? encodeTopic(topic);
  const rest = options?.headers || options?.key ? encodeOptions(options) : NOTHING;
  const publication = fieldSize(name.length) + fieldSize(data.length) + rest.length;
  const command = fieldSize(publication) + 2;
  const size = fieldSize(command);
  const out = size > SCRATCH_SIZE ? new Uint8Array(size) : scratch.subarray(0, size);
  let at = begin(out, begin(out, begin(out, 0, 0x0a, command), 0x12, publication), 0x0a, name.length);
  out.set(name, at);
  at = begin(out, at + name.length, 0x12, data.length);
  out.set(data, at);
  if (rest.length) out.set(rest, at + data.length);
  out[size - 2] = 0x08;
  out[size - 1] = 0;
  return out;
}

function encodeTopic(topic: string): Uint8Array {
  if (typeof topic !== "string") throw new HawserError("INVALID_ARGUMENT", "a topic is a string");
  const name = encoder.encode(topic);
  checkTopic(topic, name.length);
  if (topics.size >= MAX_CACHED_TOPICS) topics.clear();
  topics.set(topic, name);
  return name;
}

function encodeOptions({ headers = {}, key = "" }: PublishOptions): Uint8Array {
  const fields = { headers: new Map(Object.entries(headers)), idempotencyKey: key };
  return pb.Publication.encode({ topic: "", data: NOTHING, ...fields }).finish();
}

function fieldSize(length: number): number {
  return 1 + (length < 128 ? 1 : Math.ceil((32 - Math.clz32(length)) / 7)) + length;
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
