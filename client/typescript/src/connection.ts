/** One stream after another, until the user closes or the broker dismisses the client. */

import { after, notify, onAbort } from "./async.ts";
import { Attempt } from "./attempt.ts";
import { HawserError } from "./errors.ts";
import type { Welcome } from "./generated/hawser/v1/broker.ts";
import { Inbox, type Source } from "./inbox.ts";
import type { Instance } from "./instance.ts";
import type { Settings, State } from "./options.ts";
import { Pipeline } from "./pipeline.ts";
import { Router } from "./router.ts";
import type { Dial, Transport } from "./stream.ts";
import { Subscriptions } from "./subscriptions.ts";
import { Backoff, RestoreTimer } from "./timers.ts";
import type { Presence } from "./values.ts";

/** A stream that ends sooner than this does not reset the backoff. */
const STABLE_AFTER = 1000;
/** How long the broker gets to end the stream, once all is answered. */
const FAREWELL = 500;
/** What a page hears when its tab wakes or its network returns. Node has none of these. */
const WAKE_EVENTS = ["online", "pageshow", "visibilitychange", "resume"];

/**
 * The broker replays no topic that already flows on a connection. So a client's main connection
 * opens side ones, for the subscriptions that need such a replay.
 */
export class Connection {
  /** Unset until the first welcome. */
  state?: State;
  readonly settings: Settings;
  readonly pipeline: Pipeline;
  readonly router: Router;
  readonly restoreTimer: RestoreTimer;
  readonly subscriptions: Subscriptions;
  /** By handle. */
  readonly instances = new Map<string, Instance>();
  readonly inboxes = new Set<Inbox>();
  readonly #addresses: string[];
  readonly #dials: Dial[];
  readonly #transport: Transport;
  readonly #sides = new Set<Connection>();
  readonly #backoff: Backoff;
  readonly #opened = Promise.withResolvers<void>();
  readonly #closed = Promise.withResolvers<void>();
  readonly #listening = new AbortController();
  /** It starts at random, so that clients spread over the brokers. */
  #turn: number;
  #untried: number;
  #attempt?: Attempt;
  #cause = new HawserError("CANCELLED", "the client is closed");
  #closing?: Promise<void>;
  #cancelPause?: () => void;
  #cancelExpiry?: () => void;

  constructor(addresses: string[], settings: Settings, transport: Transport, main?: Connection) {
    this.router = new Router(main?.router.touched ?? []);
    this.#transport = transport;
    this.settings = settings;
    this.pipeline = new Pipeline(settings, () => this.#attempt?.send());
    this.restoreTimer = new RestoreTimer(settings, () => this.restore());
    this.subscriptions = new Subscriptions(this.pipeline, this.router, this.restoreTimer);
    this.#addresses = addresses;
    this.#dials = (addresses.length ? addresses : [""]).map((one) => transport(one, settings));
    this.#backoff = new Backoff(settings);
    this.#turn = Math.floor(Math.random() * addresses.length);
    this.#untried = addresses.length;
  }

  open(): Promise<void> {
    const { signal } = this.settings;
    signal?.throwIfAborted();
    const forget = onAbort(signal, () => {
      this.#opened.reject(signal?.reason);
      this.close();
    });
    onAbort(this.#listening.signal, forget);
    for (const name of WAKE_EVENTS) {
      const options = { capture: true, signal: this.#listening.signal };
      globalThis.addEventListener?.(name, () => this.#wake(), options);
    }
    this.#tryNextAddress();
    return this.#opened.promise;
  }

  close(): Promise<void> {
    this.#closing ??= this.#finish();
    return this.#closing;
  }

  placeForReplay(name: string, avoid?: Connection): Connection {
    const found = [this, ...this.#sides].find((one) => one !== avoid && !one.router.isShared(name));
    const place = found ?? this.openSide();
    if (place !== this) this.#sides.add(place);
    return place;
  }

  /** It is not shared unless `placeForReplay` has made it. It closes without waiting. */
  openSide(): Connection {
    if (this.pipeline.refusal) return this;
    const settings = { ...this.settings, onState: undefined, signal: undefined, closeTimeout: 0 };
    const side = new Connection(this.#addresses, settings, this.#transport, this);
    // It takes commands at once, as if it had been connected before.
    side.pipeline.begin(this.pipeline.welcome, 0);
    side.#goOffline();
    side.open().catch(() => {});
    return side;
  }

  leaveSide(side: Connection, inbox: Inbox): void {
    side.inboxes.delete(inbox);
    if (side.inboxes.size) return;
    this.#sides.delete(side);
    side.close();
  }

  openInbox(source: Source, onPresence?: (presence: Presence) => unknown): Inbox {
    const { maxBufferedBytes } = this.settings;
    const inbox = new Inbox(source, maxBufferedBytes, this.router.touched, onPresence);
    this.inboxes.add(inbox);
    return inbox;
  }

  /**
   * Asks for what the broker lacks. A topic can be resumed only while it does not flow yet, so
   * patterns must come last.
   */
  restore(): void {
    if (this.state !== "connected") return;
    this.subscriptions.restoreTopics();
    for (const instance of this.instances.values()) instance.restore();
    this.subscriptions.restorePatterns();
  }

  onWelcome(welcome: Welcome, commands: number): void {
    this.#cancelExpiry?.();
    this.pipeline.begin(welcome, commands);
    this.subscriptions.lose();
    for (const instance of this.instances.values()) instance.lose();
    this.restoreTimer.progressed();
    this.#setState("connected");
    this.restore();
    this.#opened.resolve();
  }

  #tryNextAddress(): void {
    const dial = this.#dials[this.#turn++ % this.#dials.length] as Dial;
    const attempt: Attempt = new Attempt(this, dial, (cause) => this.#onEnd(attempt, cause));
    this.#attempt = attempt;
  }

  #onEnd({ goodbye, welcomed, inDoubt }: Attempt, cause: HawserError): void {
    this.#attempt = undefined;
    this.#cause = cause;
    this.restoreTimer.cancel();
    this.pipeline.abandon(cause, goodbye && Number(goodbye.lastSequence));
    const refused = cause.code === "UNAUTHENTICATED" || cause.code === "PERMISSION_DENIED";
    const isDone = this.#closing && this.pipeline.oldest() === undefined;
    if (!(goodbye?.reconnect ?? !refused) || isDone || this.#listening.signal.aborted) {
      this.#shutDown();
    } else if (!this.state && --this.#untried > 0) {
      this.#tryNextAddress();
    } else if (!this.state && !this.settings.waitForBroker) {
      this.#shutDown();
    } else {
      if (welcomed !== undefined) {
        if (performance.now() - welcomed > STABLE_AFTER) this.#backoff.reset();
        this.#goOffline(cause);
      } else if (!this.state && this.#untried === 0) {
        console.warn(`hawser: ${this.#failureToConnect().message}; still trying`);
      }
      this.#cancelPause = after(inDoubt ? 0 : this.#backoff.next(), () => this.#tryNextAddress());
    }
  }

  #goOffline(cause?: HawserError): void {
    this.#setState("reconnecting", cause);
    this.#expireCommands(performance.now());
  }

  #failureToConnect(): HawserError {
    const { code, message } = this.#cause;
    return new HawserError(code, `cannot connect to ${this.#addresses.join(" or ")}: ${message}`);
  }

  #wake(): void {
    this.#backoff.reset();
    this.#cancelPause?.();
    if (this.#attempt) this.#attempt.probe();
    else this.#tryNextAddress();
  }

  #expireCommands(offlineSince: number): void {
    const { offlineTimeout } = this.settings;
    const oldest = Math.max(this.pipeline.oldest() ?? performance.now(), offlineSince);
    this.#cancelExpiry = after(oldest + offlineTimeout - performance.now(), () => {
      const now = performance.now();
      const seconds = ((now - offlineSince) / 1000).toFixed(1);
      const message = `not sent: no connection for ${seconds} s (${this.#cause.message})`;
      this.pipeline.failUnsent(new HawserError("UNAVAILABLE", message), now - offlineTimeout);
      this.#expireCommands(offlineSince);
    });
  }

  async #finish(): Promise<void> {
    const closed = new HawserError("CANCELLED", "the client is closed");
    const stop = (): void => {
      this.#listening.abort();
      if (this.#attempt) this.#attempt.end(closed);
      else this.#shutDown();
    };
    this.pipeline.refusal ??= closed;
    for (const inbox of this.inboxes) inbox.end();
    let cancel = after(this.settings.closeTimeout, stop);
    await this.pipeline.drain();
    cancel();
    if (this.state === "connected") this.#attempt?.halfClose();
    cancel = after(this.state === "connected" ? FAREWELL : 0, stop);
    await this.#closed.promise;
    cancel();
  }

  #shutDown(): void {
    if (this.state === "closed") return;
    const { code, message } = this.#cause;
    this.#listening.abort();
    this.#cancelPause?.();
    this.#cancelExpiry?.();
    this.pipeline.refusal ??= new HawserError(
      code,
      `the connection has ended for good: ${message}`,
    );
    const notSent = `not sent: ${this.pipeline.refusal.message}`;
    this.pipeline.failUnsent(new HawserError("UNAVAILABLE", notSent));
    for (const inbox of this.inboxes) inbox.end(this.#cause);
    if (this.state) this.#setState("closed", this.#closing ? undefined : this.#cause);
    this.#opened.reject(this.#failureToConnect());
    this.#closed.resolve();
  }

  #setState(state: State, cause?: HawserError): void {
    this.state = state;
    notify(this.settings.onState, state, cause);
  }
}
