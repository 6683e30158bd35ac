/** Reading a ServerFrame. */

import { BinaryReader } from "@bufbuild/protobuf/wire";
import * as pb from "./generated/hawser/v1/broker.ts";
import { Message, NO_HEADERS, type Position, utf8 } from "./values.ts";

export function positionOf(position?: pb.Position): Position {
  return { epoch: Number(position?.epoch ?? 0), offset: Number(position?.offset ?? 0) };
}

/** Messages come in runs with the same topic and sender, so the last of each is kept. */
class LastText {
  readonly #codes: number[] = [];
  #text = "";

  read(frame: Uint8Array, start: number, length: number): string {
    let same = length === this.#codes.length;
    for (let i = length - 1; same && i >= 0; i--) same = frame[start + i] === this.#codes[i];
    if (same) return this.#text;
    this.#codes.length = length;
    let all = 0;
    for (let i = 0; i < length; i++) {
      const code = frame[start + i] ?? 0;
      this.#codes[i] = code;
      all |= code;
    }
    // A TextDecoder takes long to get going.
    this.#text =
      all < 128 && length < 256
        ? String.fromCharCode(...this.#codes)
        : utf8.decode(frame.subarray(start, start + length));
    return this.#text;
  }
}

const NO_DATA = new Uint8Array();
const topics = new LastText();
const senders = new LastText();

/** `size` is a message's bytes in the frame. It throws if the frame is malformed. */
export function decodeFrame(
  frame: Uint8Array,
  onMessage: (message: Message, size: number) => void,
  onEvent: (event: pb.Event) => void,
): void {
  const reader = new BinaryReader(frame);
  while (reader.pos < frame.length) {
    if (reader.uint32() !== 0x0a) throw new RangeError("a frame has only events");
    const size = reader.uint32();
    const start = reader.pos;
    if (start + size > frame.length) throw new RangeError("an event is cut short");
    const plain = size && frame[start] === 0x0a && readPlainMessage(frame, reader, start + size);
    if (plain) {
      onMessage(plain, size);
      continue;
    }
    reader.pos = start;
    const event = pb.Event.decode(reader, size);
    if (!event.message) {
      onEvent(event);
      continue;
    }
    const { topic, data, headers, sender, epoch, offset } = event.message;
    const record = Object.fromEntries(headers);
    onMessage(new Message(topic, data, record, sender, Number(epoch), Number(offset)), size);
  }
}

/** Several times as fast as the generated code, to which it leaves all but the usual fields. */
function readPlainMessage(frame: Uint8Array, reader: BinaryReader, end: number) {
  let topic = "";
  let sender = "";
  let data: Uint8Array = NO_DATA;
  let epoch = 0;
  let offset = 0;
  reader.pos++;
  if (reader.uint32() !== end - reader.pos) return;
  while (reader.pos < end) {
    const tag = frame[reader.pos++];
    if (tag === 0x31) {
      epoch = reader.fixed32() + reader.fixed32() * 2 ** 32;
    } else if (tag === 0x18) {
      for (let scale = 1, byte = 128; byte > 127; scale *= 128) {
        byte = frame[reader.pos++] ?? 0;
        offset += (byte & 127) * scale;
      }
    } else if (tag === 0x0a || tag === 0x12 || tag === 0x2a) {
      const length = reader.uint32();
      const start = reader.pos;
      reader.pos += length;
      if (reader.pos > end) return;
      if (tag === 0x12) data = frame.subarray(start, reader.pos);
      else if (tag === 0x0a) topic = topics.read(frame, start, length);
      else sender = senders.read(frame, start, length);
    } else {
      return;
    }
  }
  return reader.pos === end && new Message(topic, data, NO_HEADERS, sender, epoch, offset);
}
