// bun server.js PORT [CERTIFICATE KEY]: Bun's own pub/sub, which is uWebSockets', on its defaults.
//
// A client's message is a topic's length in one byte, the topic, and data to publish there. Without
// data it subscribes. One byte confirms that, and a new connection.
const [port, certificate, key] = Bun.argv.slice(2);
const confirmation = new Uint8Array(1);

const server = Bun.serve({
  hostname: "127.0.0.1",
  port: Number(port),
  tls: certificate && { cert: Bun.file(certificate), key: Bun.file(key) },
  fetch(request) {
    if (!server.upgrade(request)) return new Response("WebSockets only", { status: 426 });
  },
  websocket: {
    open(socket) {
      socket.send(confirmation);
    },
    message(socket, message) {
      const end = 1 + message[0];
      const topic = message.latin1Slice(1, end);
      if (message.length > end) {
        server.publish(topic, message.subarray(end));
      } else {
        socket.subscribe(topic);
        socket.send(confirmation);
      }
    },
  },
});
