/** What `connect` returns. */

import { abortable, onAbort } from "./async.ts";
import type { Done } from "./batch.ts";
import { Connection } from "./connection.ts";
import { positionOf } from "./decoder.ts";
import { bytesOf, Publish, type PublishOptions } from "./encoder.ts";
import { HawserError } from "./errors.ts";
import { ChannelInstance, type FeedOptions, type SubscribeOptions, Subscription } from "./feeds.ts";
import { Follower } from "./follower.ts";
import type { Inbox } from "./inbox.ts";
import { Instance } from "./instance.ts";
import { type Options, type State, withDefaults } from "./options.ts";
import { type Pipeline, replyTo } from "./pipeline.ts";
import type { Transport } from "./stream.ts";
import { encodeTopic } from "./topics.ts";
import type { Data, Published } from "./values.ts";

const QUEUED = Promise.resolve();

/**
 * A connection that comes back by itself when it is lost, and resumes all where it left off.
 * Commands run in the order of the calls, whether or not you await each.
 */
export class Client implements AsyncDisposable {
  readonly #connection: Connection;
  readonly #pipeline: Pipeline;

  /** @internal */
  static async open(address: string | readonly string[], options: Options, transport: Transport) {
    const connection = new Connection([address].flat(), withDefaults(options), transport);
    await connection.open();
    return new Client(connection);
  }

  private constructor(connection: Connection) {
    this.#connection = connection;
    this.#pipeline = connection.pipeline;
  }

  get state(): State {
    return this.#connection.state ?? "closed";
  }

  /** Who the broker takes this client to be; empty if anonymous. */
  get identity(): string {
    return this.#pipeline.welcome.identity;
  }

  /**
   * Queues a message, which lands exactly once. It waits only while too much is unanswered. If the
   * message fails later, `onError` is told, and the next `flush` or `close` throws that.
   */
  publish(topic: string, data: Data, options?: PublishOptions): Promise<void> {
    try {
      this.#pipeline.push(this.#encode(topic, data, options));
    } catch (error) {
      return Promise.reject(error);
    }
    return this.#pipeline.room() ?? QUEUED;
  }

  /** Publishes, and returns where the message has landed or throws why it has not. */
  publishAndWait(
    topic: string,
    data: Data,
    options?: PublishOptions & { signal?: AbortSignal },
  ): Promise<Published> {
    return abortable(options?.signal, async () => {
      const reply = await this.#pipeline.call(this.#encode(topic, data, options), "publish");
      return { position: positionOf(reply.position), duplicate: reply.duplicate };
    });
  }

  /** Waits for every earlier command. Throws the first failed `publish` since the last flush. */
  async flush({ signal }: { signal?: AbortSignal } = {}): Promise<void> {
    await abortable(signal, () => this.#pipeline.drain());
    this.#pipeline.throwFailure();
  }

  /** Subscribes to a topic or a pattern. What is published after it returns is delivered. */
  async subscribe(topic: string, options: SubscribeOptions = {}): Promise<Subscription> {
    const { last, since, presence = "watch", signal } = options;
    if (last !== undefined && since) throw new TypeError("give `last` or `since`, not both");
    if (!["join", "watch"].includes(presence)) throw new TypeError('presence is "join" or "watch"');
    encodeTopic(topic, true);
    if ((since ?? last) !== undefined && this.#connection.router.isShared(topic)) {
      // It goes by a side connection, and must not overtake.
      await abortable(signal, () => this.#pipeline.drain());
    }
    const follower = new Follower(this.#connection, topic, options);
    await open(follower.inbox, signal, (done) => follower.subscribe(since ?? last, done));
    return new Subscription(follower.inbox, options);
  }

  /** Starts an instance of a channel. After a reconnect it is joined afresh. */
  async join(
    channel: string,
    params: Record<string, string> = {},
    options: FeedOptions = {},
  ): Promise<ChannelInstance> {
    const instance = new Instance(this.#connection, channel, params, options);
    await open(instance.inbox, options.signal, (done) => instance.join(done));
    return new ChannelInstance(instance, options, this.#pipeline);
  }

  /** Ends all iteration, gives what is unanswered `closeTimeout`, and throws as `flush` does. */
  async close(): Promise<void> {
    await this.#connection.close();
    this.#pipeline.throwFailure();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #encode(topic: string, data: Data, options?: PublishOptions): Publish {
    const bytes = bytesOf(data);
    const limit = this.#pipeline.welcome.maxMessageSize;
    if (bytes.length <= limit) return new Publish(topic, bytes, options);
    throw new HawserError(
      "INVALID_ARGUMENT",
      `the message has ${bytes.length} bytes; the broker's limit (--max-message-size) is ${limit}`,
    );
  }
}

async function open(inbox: Inbox, signal: AbortSignal | undefined, begin: (done: Done) => void) {
  inbox.whenEnded(onAbort(signal, () => inbox.end()));
  try {
    await abortable(signal, () => replyTo(begin));
  } catch (error) {
    inbox.end();
    throw error;
  }
}
