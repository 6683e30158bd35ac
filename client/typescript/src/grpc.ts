/** A stream over gRPC, in Node. */

import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { checkServerIdentity } from "node:tls";
import { Client, credentials, Metadata } from "@grpc/grpc-js";
import { errorOf, HawserError } from "./errors.ts";
import type { Tls } from "./options.ts";
import type { Transport } from "./stream.ts";

const CHANNEL_OPTIONS = {
  // With a socket of its own, gRPC's backoff does not add to the client's.
  "grpc.use_local_subchannel_pool": 1,
  "grpc.enable_http_proxy": 0,
  "grpc.enable_retries": 0,
  "grpc.enable_channelz": 0,
  "grpc.max_receive_message_length": -1, // The broker's own limits bound its frames.
  "grpc-node.flow_control_window": 4 << 20,
};

function openSecurely(target: string, tls: Tls): Client {
  const read = (path?: string): Buffer | null => (path ? readFileSync(path) : null);
  const name = tls.serverName ?? new URL(`grpc://${target}`).hostname.replace(/^\[|\]$/g, "");
  const trust = credentials.createSsl(read(tls.caFile), read(tls.keyFile), read(tls.certFile), {
    checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
  });
  // grpc-js always announces a name, and Node refuses to announce an IP address.
  const announced = isIP(name) ? "hawser.invalid" : name;
  return new Client(target, trust, {
    ...CHANNEL_OPTIONS,
    "grpc.ssl_target_name_override": announced,
  });
}

export const grpc: Transport = (address, options) => {
  const target = address.replace(/^grpcs?:\/\//, "").replace(/\/$/, "");
  const tls = options.tls ?? (address.startsWith("grpcs:") ? {} : undefined);
  if (!tls?.certFile !== !tls?.keyFile) {
    throw new TypeError("a client certificate and its key go together");
  }
  const given = new Metadata();
  for (const [key, value] of Object.entries(options.metadata ?? {})) given.set(key, value);

  return (token, listener) => {
    const metadata = given.clone();
    if (token) metadata.set("authorization", `Bearer ${token}`);
    const client = tls
      ? openSecurely(target, tls)
      : new Client(target, credentials.createInsecure(), CHANNEL_OPTIONS);
    const call = client.makeBidiStreamRequest(
      "/hawser.v1.Broker/Open",
      (frame: Uint8Array) => Buffer.from(frame.buffer, frame.byteOffset, frame.length),
      // A Buffer's `slice` would not copy.
      (frame) => new Uint8Array(frame.buffer, frame.byteOffset, frame.length),
      metadata,
    );
    let cause = new HawserError("UNAVAILABLE", "the broker ended the stream");
    call.on("data", listener.onFrame);
    call.on("error", ({ code, details }: Error & { code: number; details: string }) => {
      cause = errorOf({ code, message: details });
    });
    call.on("end", () => listener.onEnd(cause));
    return {
      commands: 0,
      write: (frame, done) => call.write(frame, done),
      halfClose: () => call.end(),
      cancel() {
        call.cancel();
        client.close();
      },
    };
  };
};
