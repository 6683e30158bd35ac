/** What goes wrong. */

const CODES = [
  "CANCELLED",
  "UNKNOWN",
  "INVALID_ARGUMENT",
  "DEADLINE_EXCEEDED",
  "NOT_FOUND",
  "ALREADY_EXISTS",
  "PERMISSION_DENIED",
  "RESOURCE_EXHAUSTED",
  "FAILED_PRECONDITION",
  "ABORTED",
  "OUT_OF_RANGE",
  "UNIMPLEMENTED",
  "INTERNAL",
  "UNAVAILABLE",
  "DATA_LOSS",
  "UNAUTHENTICATED",
] as const;

/** The name of a gRPC status code. */
export type Code = (typeof CODES)[number];

/** A command or a connection has failed. With the code `UNKNOWN`, the command may have run. */
export class HawserError extends Error {
  override readonly name = "HawserError";
  readonly code: Code;
  /** The cause is a limit that passes, so the same command may work later. */
  readonly transient: boolean;

  constructor(code: Code, message: string, transient = false) {
    super(message);
    this.code = code;
    this.transient = transient;
  }
}

/** Messages may have been missed, and there is no `onGap`. Iterating again goes on. */
export class GapError extends Error {
  override readonly name = "GapError";
  readonly topic: string;

  constructor(topic: string) {
    const what = topic ? `messages on ${JSON.stringify(topic)}` : "transmissions";
    super(`${what} may have been missed; pass onGap to reload your state and go on`);
    this.topic = topic;
  }
}

export function errorOf(error?: { code: number; message: string; transient?: boolean }) {
  const code = CODES[(error?.code ?? 0) - 1] ?? "INTERNAL";
  return new HawserError(code, error?.message ?? "", error?.transient);
}

/** Whether a channel's backend, Redis or the network is in trouble: no verdict on this client. */
export function isOutage({ code }: HawserError): boolean {
  return code === "UNAVAILABLE" || code === "DEADLINE_EXCEEDED";
}
