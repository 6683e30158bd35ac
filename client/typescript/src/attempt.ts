/** One stream to one broker, from dialling to its end. */

import { after } from "./async.ts";
import type { Connection } from "./connection.ts";
import { decodeFrame, positionOf } from "./decoder.ts";
import { errorOf, HawserError } from "./errors.ts";
import type * as pb from "./generated/hawser/v1/broker.ts";
import type { Options } from "./options.ts";
import { replyTo } from "./pipeline.ts";
import type { Dial, Stream } from "./stream.ts";

/** Added to twice the heartbeat interval, for the delays that do not shrink with it. */
const HEARTBEAT_SLACK = 1000;
/** How often the stream is looked at while its patience runs. */
const WATCHES = 8;
/** How long a stream that is in doubt has to show that it lives. */
const PROBE_TIMEOUT = 2000;

async function fetchToken(source: Options["token"]): Promise<string> {
  let token: string;
  try {
    token = (typeof source === "function" ? await source() : (source ?? "")).trim();
  } catch (error) {
    throw new HawserError("UNAVAILABLE", `no token: ${error}`);
  }
  if (/^[!-~]*$/.test(token)) return token;
  throw new HawserError("INVALID_ARGUMENT", "the token is not one word of printable ASCII");
}

export class Attempt {
  welcomed?: number;
  goodbye?: pb.Goodbye;
  /** Nothing has come since a probe. */
  inDoubt = false;
  readonly #connection: Connection;
  readonly #onEnd: (cause: HawserError) => void;
  readonly #timers = new Map<string, () => void>();
  /** The parts so far of long lists. */
  readonly #presence = new Map<string, pb.PresenceChange>();
  #stream?: Stream;
  #ended = false;
  #writing = false;
  #frames = 0;
  #expires = 0;

  /** `onEnd` is called once, and never from here. */
  constructor(connection: Connection, dial: Dial, onEnd: (cause: HawserError) => void) {
    this.#connection = connection;
    this.#onEnd = onEnd;
    const { connectTimeout, token } = connection.settings;
    this.#setTimer("watch", connectTimeout, () => this.#giveUp(connectTimeout));
    fetchToken(token)
      .then((fetched) => {
        if (this.#ended) return;
        this.#stream = dial(fetched, {
          onFrame: (frame) => this.#onFrame(frame),
          onEnd: (cause) => this.end(cause),
        });
      })
      .catch((error) =>
        this.end(
          error instanceof HawserError ? error : new HawserError("INVALID_ARGUMENT", `${error}`),
        ),
      );
  }

  end(cause: HawserError): void {
    if (this.#ended) return;
    this.#ended = true;
    for (const cancel of this.#timers.values()) cancel();
    this.#stream?.cancel();
    this.#onEnd(this.goodbye ? new HawserError(cause.code, this.goodbye.reason) : cause);
  }

  halfClose(): void {
    this.#stream?.halfClose();
  }

  /** Has the next frame written, as soon as the running code has added all that it will. */
  send(): void {
    if (this.#writing || this.welcomed === undefined) return;
    this.#writing = true;
    queueMicrotask(() => this.#write());
  }

  /** After a sleep or a change of network, a socket may be dead and not know it. */
  probe(): void {
    const { pipeline } = this.#connection;
    this.inDoubt = true;
    // The answer would wait behind an action, however slow that is.
    if (this.welcomed === undefined || pipeline.awaitsAction()) return;
    pipeline.restore({ leave: { handle: "#" } }, () => {});
    this.#setTimer("probe", PROBE_TIMEOUT, () => this.#giveUp(PROBE_TIMEOUT));
  }

  #write(): void {
    const frame = !this.#ended && !this.goodbye && this.#connection.pipeline.nextFrame();
    if (frame) this.#stream?.write(frame, () => this.#write());
    else this.#writing = false;
  }

  #setTimer(name: string, milliseconds: number, callback: () => void): void {
    this.#timers.get(name)?.();
    if (!this.#ended) this.#timers.set(name, after(milliseconds, callback));
  }

  #giveUp(silence: number): void {
    this.end(new HawserError("UNAVAILABLE", `no word from the broker for ${silence / 1000} s`));
  }

  /** It counts looks rather than time, so a blocked event loop is not held against the broker. */
  #watch(patience: number, silentWatches: number): void {
    const frames = this.#frames;
    this.#setTimer("watch", patience / WATCHES, () => {
      if (this.#frames !== frames) this.#watch(patience, 0);
      else if (silentWatches + 1 < WATCHES) this.#watch(patience, silentWatches + 1);
      else this.#giveUp(patience);
    });
  }

  /**
   * Each time that about 70% of what is left of the token's life has passed. So a source that
   * fails, or still has the old token, is asked again ever sooner.
   */
  #scheduleRenewal(): void {
    const { pipeline, settings } = this.#connection;
    const left = this.#expires - Date.now();
    const isInMetadata = Object.keys(settings.metadata ?? {}).some((k) =>
      /^authorization$/i.test(k),
    );
    if (left < 100 || (isInMetadata && !settings.token)) return;
    this.#setTimer("renewal", left * (0.6 + 0.2 * Math.random()), async () => {
      try {
        const token = await fetchToken(settings.token);
        if (this.#ended) return;
        await replyTo((done) => pipeline.restore({ authenticate: { token } }, done));
      } catch (error) {
        console.warn(`hawser: the token was not renewed: ${error}`);
      }
      this.#scheduleRenewal();
    });
  }

  #onFrame(frame: Uint8Array): void {
    if (this.#ended) return;
    const { router, pipeline } = this.#connection;
    this.#frames++;
    this.inDoubt = false;
    this.#timers.get("probe")?.();
    try {
      decodeFrame(
        frame,
        (message, size) => router.deliver(message, size),
        (event) => this.#onEvent(event),
      );
    } catch (error) {
      this.end(new HawserError("INTERNAL", `the broker sent a malformed frame (${error})`));
    }
    router.commit();
    pipeline.report();
  }

  #onEvent(event: pb.Event): void {
    const { pipeline, router, subscriptions, instances } = this.#connection;
    const { reply, cursor, caughtUp, gap, transmission, streamChange, revoked } = event;
    if (reply) {
      if (reply.sequence > (this.#stream?.commands ?? 0)) pipeline.answer(reply);
    } else if (cursor) {
      subscriptions.cursors.onCursor(cursor.pattern, cursor.value);
    } else if (caughtUp) {
      subscriptions.onCaughtUp(caughtUp.pattern);
    } else if (gap?.position) {
      router.skip(gap.topic, positionOf(gap.position));
    } else if (gap) {
      subscriptions.onGap(gap.topic);
    } else if (transmission) {
      instances.get(transmission.handle)?.onTransmission(transmission.data);
    } else if (streamChange) {
      instances.get(streamChange.handle)?.onStreamChange(streamChange);
    } else if (event.presence) {
      this.#onPresence(event.presence);
    } else if (revoked?.handle) {
      instances.get(revoked.handle)?.inbox.end(errorOf(revoked.error));
    } else if (revoked?.topic) {
      subscriptions.end(revoked.topic, errorOf(revoked.error));
    } else if (event.authenticated) {
      this.#expires = Date.now() + Number(event.authenticated.expiresInMs);
    } else if (event.welcome) {
      this.#onWelcome(event.welcome);
    } else if (event.goodbye) {
      this.goodbye = event.goodbye;
    }
  }

  #onPresence(part: pb.PresenceChange): void {
    const whole = this.#presence.get(part.topic) ?? part;
    if (whole !== part) {
      whole.joined = whole.joined.concat(part.joined);
      whole.left = whole.left.concat(part.left);
    }
    this.#presence.set(part.topic, whole);
    if (part.more) return;
    this.#presence.delete(part.topic);
    this.#connection.router.tell(whole);
  }

  #onWelcome(welcome: pb.Welcome): void {
    this.welcomed = performance.now();
    this.#expires = Date.now() + Number(welcome.expiresInMs);
    this.#watch(2 * welcome.heartbeatIntervalMs + HEARTBEAT_SLACK, 0);
    this.#scheduleRenewal();
    this.#connection.onWelcome(welcome, this.#stream?.commands ?? 0);
    this.send();
  }
}
