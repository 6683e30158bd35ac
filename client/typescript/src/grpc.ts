/**
 * A stream over gRPC, in Node.
 *
 * It stands on node:http2, because grpc-js 1.14 goes on dialling after a failed client is closed,
 * cannot use TLS with an IP address on Node 26, and copies each frame twice more.
 */

import { readFileSync } from "node:fs";
import { validateHeaderName, validateHeaderValue } from "node:http";
import { connect, type IncomingHttpHeaders } from "node:http2";
import { isIP } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { type ConnectionOptions, checkServerIdentity } from "node:tls";
import { errorOf, HawserError } from "./errors.ts";
import type { Tls } from "./options.ts";
import type { Transport } from "./stream.ts";

const WINDOW = 4 << 20;
/** Before each message: whether it is compressed, which nobody has offered, and its length. */
const PREFIX_SIZE = 5;
const OTHER_SERVER = "that is not the address of a broker's --listen";

function tlsOptions({ caFile, certFile, keyFile, serverName }: Tls): ConnectionOptions {
  const [ca, cert, key] = [caFile, certFile, keyFile].map((path) => path && readFileSync(path));
  return {
    ca,
    cert,
    key,
    servername: serverName && !isIP(serverName) ? serverName : undefined,
    checkServerIdentity: (host, certificate) =>
      checkServerIdentity(serverName ?? host, certificate),
  };
}

/** Why the call has ended, if the response's headers or trailers say. */
function causeIn(headers: IncomingHttpHeaders): HawserError | undefined {
  const { ":status": status = 200, "grpc-status": code, "grpc-message": text = "" } = headers;
  if (status !== 200) return new HawserError("UNAVAILABLE", `HTTP status ${status}`);
  if (!Number(code)) return;
  const cause = errorOf({ code: Number(code), message: percentDecode(`${text}`) });
  return cause.code === "UNIMPLEMENTED" ? new HawserError(cause.code, OTHER_SERVER) : cause;
}

/** Returns what takes the bytes of a response as they come. */
function splitter(onMessage: (message: Uint8Array) => void): (chunk: Buffer) => void {
  const prefix = Buffer.alloc(PREFIX_SIZE);
  let part: Buffer = prefix;
  let filled = 0;
  return (chunk) => {
    for (let at = 0; at < chunk.length || filled === part.length;) {
      const copied = chunk.copy(part, filled, at);
      at += copied;
      filled += copied;
      if (filled < part.length) return;
      if (part !== prefix) onMessage(new Uint8Array(part.buffer));
      part = part === prefix ? Buffer.allocUnsafeSlow(prefix.readUInt32BE(1)) : prefix;
      filled = 0;
    }
  };
}

export const grpc: Transport = (address, { metadata = {}, ...options }) => {
  const tls = options.tls ?? (address.startsWith("grpcs:") ? {} : undefined);
  const origin = new URL(address.replace(/^grpcs?/, tls ? "https" : "http"));
  if (!tls?.certFile !== !tls?.keyFile) {
    throw new TypeError("a client certificate and its key go together");
  }
  for (const [name, value] of Object.entries(metadata)) {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  }

  return (token, listener) => {
    const session = connect(origin, {
      ...(tls && tlsOptions(tls)),
      settings: { initialWindowSize: WINDOW },
      maxSessionMemory: 4096, // In megabytes. The broker's own limits bound its frames.
    });
    session.on("connect", () => session.destroyed || session.setLocalWindowSize(WINDOW));
    const fail = ({ code, message }: NodeJS.ErrnoException): void => {
      const why = code === "ERR_HTTP2_ERROR" ? OTHER_SERVER : message || `${code}`;
      listener.onEnd(new HawserError("UNAVAILABLE", why));
    };
    session.on("error", fail);

    const call = session.request({
      ...metadata,
      ...(token && { authorization: `Bearer ${token}` }),
      ":method": "POST",
      ":path": "/hawser.v1.Broker/Open",
      "content-type": "application/grpc",
      te: "trailers",
    });
    let cause = new HawserError("UNAVAILABLE", "the connection has ended");
    call.on("response", (headers) => {
      const refusal = causeIn(headers);
      if (refusal) listener.onEnd(refusal);
      else call.on("data", splitter(listener.onFrame));
    });
    call.on("trailers", (trailers) => {
      cause = causeIn(trailers) ?? cause;
    });
    call.on("error", (error) => fail((error.cause as Error | undefined) ?? error));
    for (const event of ["end", "close"]) call.on(event, () => listener.onEnd(cause));

    return {
      commands: 0,
      write(frame, done) {
        const prefix = Buffer.alloc(PREFIX_SIZE);
        prefix.writeUInt32BE(frame.length, 1);
        call.cork();
        call.write(prefix);
        call.write(frame, done);
        call.uncork();
      },
      halfClose: () => call.end(),
      cancel: () => session.destroy(),
    };
  };
};
