/** Waiting, and calling the user's code. */

/** A timer that is set for longer would fire at once. */
export function after(milliseconds: number, callback: () => void): () => void {
  const timer = setTimeout(callback, Math.min(milliseconds, 2 ** 31 - 1));
  return () => clearTimeout(timer);
}

/** Calls it once the event loop has turned. Unlike a timer, this is never held back. */
export function nextTask(callback: () => void): void {
  if (typeof setImmediate === "function") {
    setImmediate(callback);
  } else {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      callback();
    };
    port2.postMessage(0);
  }
}

/** Calls it once the library's own work is done, so it can neither break nor re-enter that. */
export function notify<A extends unknown[]>(callback: ((...a: A) => unknown) | undefined, ...a: A) {
  if (callback) queueMicrotask(() => callback(...a));
}

/** Returns what takes the listener off again. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/** The signal ends the waiting, and not the work. */
export function abortable<T>(signal: AbortSignal | undefined, begin: () => Promise<T>): Promise<T> {
  if (!signal) return begin();
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const forget = onAbort(signal, () => reject(signal.reason));
    begin().then(resolve, reject).finally(forget);
  });
}

/** Lets any number of callers wait for the next change. */
export class Changes {
  #next?: PromiseWithResolvers<void>;

  next(): Promise<void> {
    this.#next ??= Promise.withResolvers();
    return this.#next.promise;
  }

  announce(): void {
    this.#next?.resolve();
    this.#next = undefined;
  }
}
