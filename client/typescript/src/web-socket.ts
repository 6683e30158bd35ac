/** A stream over a WebSocket. */

import { nextTask } from "./async.ts";
import { encodeCommand } from "./encoder.ts";
import { errorOf, HawserError } from "./errors.ts";
import type { Transport } from "./stream.ts";

/** Node's can also be closed without waiting for a peer that may be dead. */
type Socket = WebSocket & { terminate?(): void };

export const webSocket =
  (open: (url: URL, protocol: string) => Socket): Transport =>
  (address, { tls, metadata }) => {
    if (!/^wss?:\/\//.test(address) || !URL.canParse(address)) {
      throw new TypeError(
        `${JSON.stringify(address)} is no broker's address; give ws://HOST:PORT or wss://HOST:PORT, ` +
          "or in Node also grpc://HOST:PORT or grpcs://HOST:PORT",
      );
    }
    if (tls || metadata) throw new TypeError("a WebSocket takes neither `tls` nor `metadata`");
    const url = new URL(address);
    if (url.pathname === "/") url.pathname = "/connect";

    return (token, listener) => {
      const socket = open(url, "hawser.v1");
      let failure =
        "the WebSocket did not open; is that the broker's --web-listen, " +
        "and does --allow-origin name this page?";
      socket.binaryType = "arraybuffer";
      socket.onopen = () => {
        failure = "the WebSocket closed";
        socket.send(token ? encodeCommand({ authenticate: { token } }) : new Uint8Array());
      };
      socket.onmessage = ({ data }) => listener.onFrame(new Uint8Array(data));
      socket.onerror = (event) => {
        if ("message" in event) failure = `${event.message}`; // A browser does not say.
      };
      socket.onclose = ({ code, reason }) => {
        if (code > 4000) return listener.onEnd(errorOf({ code: code - 4000, message: reason }));
        listener.onEnd(new HawserError("UNAVAILABLE", failure));
      };
      return {
        commands: token ? 1 : 0,
        write(frame, done) {
          socket.send(frame);
          nextTask(done); // A WebSocket does not say when it has sent.
        },
        halfClose: () => socket.close(1000),
        cancel: () => (socket.terminate ? socket.terminate() : socket.close(1000)),
      };
    };
  };
