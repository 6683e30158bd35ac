/** A stream over a WebSocket. */

import { nextTask } from "./async.ts";
import { encodeCommand } from "./encoder.ts";
import { errorOf, HawserError } from "./errors.ts";
import type { Transport } from "./stream.ts";

export const webSocket: Transport = (address, { tls, metadata }) => {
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
    const socket = new WebSocket(url, "hawser.v1");
    let opened = false;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      opened = true;
      socket.send(token ? encodeCommand({ authenticate: { token } }) : new Uint8Array());
    };
    socket.onmessage = ({ data }) => listener.onFrame(new Uint8Array(data));
    socket.onclose = ({ code, reason }) => {
      if (code > 4000) return listener.onEnd(errorOf({ code: code - 4000, message: reason }));
      const cause = opened
        ? `the WebSocket closed with code ${code}`
        : "the WebSocket did not open; is that the broker's --web-listen, " +
          "and does --allow-origin name this page?";
      listener.onEnd(new HawserError("UNAVAILABLE", cause));
    };
    return {
      commands: token ? 1 : 0,
      write(frame, done) {
        socket.send(frame);
        nextTask(done); // A WebSocket does not say when it has sent.
      },
      halfClose: () => socket.close(1000),
      cancel: () => socket.close(1000),
    };
  };
};
