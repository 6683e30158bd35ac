/** A client's commands, from being issued to their outcome, across any number of streams. */

import { Changes, nextTask, notify } from "./async.ts";
import {
  Batch,
  type Done,
  type Kind,
  LONGEST_NUMBERING,
  TARGET_FRAME_SIZE,
  type Waiter,
} from "./batch.ts";
import { asEncoded, type Command, type Encoded, encodeCommand } from "./encoder.ts";
import { errorOf, HawserError } from "./errors.ts";
import * as pb from "./generated/hawser/v1/broker.ts";
import type { Settings } from "./options.ts";

/** A loop that does nothing but publish lets the event loop turn after this much. */
const YIELD_SIZE = 200 << 10;

/** Issues a command, and waits for its outcome. */
export function replyTo(begin: (done: Done) => void): Promise<pb.Reply> {
  return new Promise((resolve, reject) =>
    begin((outcome) => (outcome instanceof HawserError ? reject(outcome) : resolve(outcome))),
  );
}

/** One frame is written at a time, and what gathers meanwhile is the next. */
export class Pipeline {
  /** The latest. It has the broker's limits. */
  welcome = pb.Welcome.decode(new Uint8Array());
  /** Once it is set, no command is taken. */
  refusal?: HawserError;
  readonly #settings: Settings;
  readonly #onUnsent: () => void;
  readonly #publisher = crypto.getRandomValues(new Uint8Array(16));
  readonly #progress = new Changes();
  #streams = 0;
  #nextNumber = 1;
  #unsent: Batch[] = [];
  #unansweredBytes = 0;
  #sinceYield = 0;
  #room?: Promise<void>;

  // These belong to one stream.
  #restores: Batch[] = [];
  #sent: Batch[] = [];
  #nextSequence = 1;
  #welcomed = 0;

  // Of the publishes that nobody waits for: since the last flush, and the last report.
  #unflushedFailure?: HawserError;
  #unreported?: [HawserError, number];

  /** `onUnsent` is called when there is a new frame to be had. */
  constructor(settings: Settings, onUnsent: () => void) {
    this.#settings = settings;
    this.#onUnsent = onUnsent;
  }

  /** Queues a command, or throws. */
  push(command: Encoded, waiter?: Waiter): void {
    if (this.refusal) throw this.refusal;
    this.#batchFor(command, this.#unsent, this.#nextNumber).append(command, waiter);
    this.#nextNumber++;
    this.#unansweredBytes += command.size;
    this.#sinceYield += command.size;
  }

  call(command: Encoded, kind: Kind): Promise<pb.Reply> {
    return replyTo((done) => this.push(command, { kind, done }));
  }

  /** Queues a command that subscribes, joins or undoes that. */
  submit(command: Command, done: Done = () => {}): void {
    const encoded = asEncoded(encodeCommand(command));
    const refusal = this.refusal ?? this.#checkSize(encoded);
    if (refusal) done(refusal);
    else this.push(encoded, { kind: "setup", done });
  }

  /** Sends a command on this stream only, ahead of the others. It is forgotten if that ends. */
  restore(command: Command, done: Done): void {
    const encoded = asEncoded(encodeCommand(command));
    const refusal = this.#checkSize(encoded);
    if (refusal) done(refusal);
    else this.#batchFor(encoded, this.#restores, 0).append(encoded, { kind: "setup", done });
  }

  /** Returns nothing if the caller may go on now. */
  room(): Promise<void> | undefined {
    if (this.#sinceYield > YIELD_SIZE || this.#isFull()) this.#room ??= this.#awaitRoom();
    return this.#room;
  }

  /** Waits until every command so far has its outcome. */
  async drain(): Promise<void> {
    const end = this.#nextNumber;
    while (this.#firstUnanswered() < end) await this.#progress.next();
  }

  throwFailure(): void {
    const failure = this.#unflushedFailure;
    this.#unflushedFailure = undefined;
    if (failure) throw failure;
  }

  /** Starts a stream, on which the transport has already sent `commands` of its own. */
  begin(welcome: pb.Welcome, commands: number): void {
    const { logId, identity } = this.welcome;
    const recognized = logId === welcome.logId && identity === welcome.identity;
    this.welcome = welcome;
    this.#streams++;
    this.#nextSequence = 1 + commands;
    this.#welcomed = performance.now();
    const { kept = [], failed = [] } = Object.groupBy(this.#unsent, (batch) =>
      this.#fits(batch.count, batch.size, Infinity) && (recognized || !batch.doubt)
        ? "kept"
        : "failed",
    );
    this.#unsent = kept;
    this.#fail(
      failed,
      new HawserError("UNAVAILABLE", "not sent: the broker's limits are lower now"),
    );
  }

  /** What it returns counts as sent. */
  nextFrame(): Uint8Array<ArrayBuffer> | undefined {
    const batch = this.#restores.shift() ?? this.#unsent.shift();
    if (!batch) return;
    this.#sent.push(batch);
    batch.sequence = this.#nextSequence;
    batch.sentUnixMs = Number(this.welcome.unixMs) + Math.floor(performance.now() - this.#welcomed);
    this.#nextSequence += batch.count;
    const unanswered = BigInt(this.#firstUnanswered());
    return batch.frame({ publisher: this.#publisher, stream: this.#streams, unanswered });
  }

  answer(reply: pb.Reply): void {
    const batch = this.#sent[0] ?? new Batch(0);
    const index = Number(reply.sequence) - batch.sequence;
    if (index < batch.answered || index >= batch.count) throw new RangeError("a reply out of turn");
    batch.answered = index + 1;
    if (batch.answered === batch.count) {
      this.#sent.shift();
      if (batch.first) this.#unansweredBytes -= batch.size;
    }
    const error = reply.error && errorOf(reply.error);
    const waiter = batch.waiters.get(index);
    batch.waiters.delete(index);
    if (waiter) waiter.done(error ?? reply);
    else if (error) this.#countFailures(error, 1);
  }

  /** Tells whoever waits of the outcomes so far. */
  report(): void {
    this.#progress.announce();
    if (this.#unreported) notify(this.#settings.onError, ...this.#unreported);
    this.#unreported = undefined;
  }

  /** Ends a stream. Nothing after `lastSequence` has run. */
  abandon(cause: HawserError, lastSequence = Infinity): void {
    const error = new HawserError(
      "UNKNOWN",
      `the outcome is unknown: the connection ended before the answer (${cause.message})`,
    );
    const again: Batch[] = [];
    const actions: Batch[] = [];
    for (const batch of this.#sent.filter(({ first }) => first)) {
      if (batch.sequence > lastSequence && !batch.answered) {
        again.push(batch);
        continue;
      }
      this.#unansweredBytes -= batch.size;
      for (const [kind, run] of batch.runs()) {
        if (kind !== "setup") run.doubt = batch.doubt ?? { error, firstSentUnixMs: run.sentUnixMs };
        (kind === "action" ? actions : again).push(run);
        this.#unansweredBytes += run.size;
      }
    }
    this.#sent = [];
    this.#restores = [];
    this.#unsent = [...again, ...this.#unsent];
    this.#fail(actions, error);
  }

  /** Whether ending the stream now would leave an action's outcome unknown. */
  awaitsAction(): boolean {
    return this.#sent.some(({ waiters }) => [...waiters.values()].some((w) => w.kind === "action"));
  }

  /** When the first of the unsent commands was issued. */
  oldest(): number | undefined {
    return this.#unsent[0]?.created;
  }

  failUnsent(error: HawserError, issuedBy = Infinity): void {
    const kept = this.#unsent.findIndex(({ created }) => created > issuedBy);
    this.#fail(this.#unsent.splice(0, kept < 0 ? Infinity : kept), error);
  }

  #batchFor(command: Encoded, batches: Batch[], first: number): Batch {
    const last = batches[batches.length - 1];
    if (last && !last.sentUnixMs && this.#fits(last.count + 1, last.size + command.size)) {
      return last;
    }
    const refusal = this.#checkSize(command);
    if (refusal) throw refusal;
    const batch = new Batch(first);
    batches.push(batch);
    this.#onUnsent();
    return batch;
  }

  #fits(count: number, size: number, target = TARGET_FRAME_SIZE): boolean {
    const { maxFrameCommands, maxFrameSize } = this.welcome;
    return count <= maxFrameCommands && size + LONGEST_NUMBERING <= Math.min(target, maxFrameSize);
  }

  #checkSize({ size }: Encoded): HawserError | undefined {
    const limit = this.welcome.maxFrameSize - LONGEST_NUMBERING;
    if (size <= limit) return;
    const message = `the command has ${size} bytes; the broker's limit is ${limit}`;
    return new HawserError("INVALID_ARGUMENT", message);
  }

  #isFull(): boolean {
    return this.#unansweredBytes > this.#settings.maxUnansweredBytes;
  }

  async #awaitRoom(): Promise<void> {
    this.#sinceYield = 0;
    await new Promise<void>(nextTask);
    while (this.#isFull()) await this.#progress.next();
    this.#room = undefined;
  }

  #firstUnanswered(): number {
    const batch = this.#sent.find(({ first }) => first) ?? this.#unsent[0];
    return batch ? batch.first + batch.answered : this.#nextNumber;
  }

  /** A batch that is in doubt has an error of its own. */
  #fail(batches: Batch[], error: HawserError): void {
    for (const { doubt, size, count, waiters } of batches) {
      const outcome = doubt?.error ?? error;
      this.#unansweredBytes -= size;
      if (count > waiters.size) this.#countFailures(outcome, count - waiters.size);
      for (const { done } of waiters.values()) done(outcome);
    }
    this.report();
  }

  #countFailures(error: HawserError, count: number): void {
    this.#unflushedFailure ??= error;
    this.#unreported ??= [error, 0];
    this.#unreported[1] += count;
  }
}
