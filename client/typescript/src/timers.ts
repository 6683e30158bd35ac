/** When to try again. */

import { after } from "./async.ts";
import { type HawserError, isOutage } from "./errors.ts";
import type { Settings } from "./options.ts";

/**
 * Pauses that double. Each is shortened by up to half at random, so that clients that were cut off
 * together do not come back together.
 */
export class Backoff {
  readonly #settings: Settings;
  #last = 0;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  reset(): void {
    this.#last = 0;
  }

  next(): number {
    this.#last = Math.min(2 * this.#last || this.#settings.minBackoff, this.#settings.maxBackoff);
    return this.#last * (1 - Math.random() / 2);
  }
}

/** Decides whether what the broker did not take back is tried again, and then calls `restore`. */
export class RestoreTimer {
  readonly #backoff: Backoff;
  readonly #patience: number;
  readonly #restore: () => void;
  #giveUp = 0;
  #timer?: { due: number; cancel: () => void };

  constructor(settings: Settings, restore: () => void) {
    this.#backoff = new Backoff(settings);
    this.#patience = settings.offlineTimeout;
    this.#restore = restore;
  }

  /** For a new stream, and for each restore that works. */
  progressed(): void {
    this.#backoff.reset();
    this.#giveUp = performance.now() + this.#patience;
  }

  retry(error: HawserError): boolean {
    if (isOutage(error)) {
      this.#giveUp = performance.now() + this.#patience;
      this.schedule();
    } else if (error.transient && performance.now() < this.#giveUp) {
      this.schedule(1000); // A command rate allows a second's worth at a time.
    } else {
      return false;
    }
    return true;
  }

  schedule(atLeast = 0): void {
    const now = performance.now();
    const due = Math.max(this.#timer?.due ?? now + this.#backoff.next(), now + atLeast);
    this.cancel();
    const cancel = after(due - now, () => {
      this.#timer = undefined;
      this.#restore();
    });
    this.#timer = { due, cancel };
  }

  cancel(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }
}
