// bun cable.js PORT: Bun's own pub/sub, sending the frames that cable.ru's channels would.
const identifierOf = (room) => JSON.stringify({ channel: "RoomChannel", room });

const server = Bun.serve({
  hostname: "127.0.0.1",
  port: Number(Bun.argv[2]),
  fetch(request) {
    if (!server.upgrade(request)) return new Response("WebSockets only", { status: 426 });
  },
  websocket: {
    open(socket) {
      socket.send('{"type":"welcome"}');
    },
    message(socket, frame) {
      const { command, identifier, data } = JSON.parse(frame);
      if (command === "subscribe") {
        socket.subscribe(identifier);
        socket.send(JSON.stringify({ identifier, type: "confirm_subscription" }));
      } else {
        for (const [room, text] of JSON.parse(data).texts) {
          const topic = identifierOf(room);
          server.publish(topic, JSON.stringify({ identifier: topic, message: text }));
        }
      }
    },
  },
});
