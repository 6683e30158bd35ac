"""A WebSocket client that speaks Action Cable's protocol."""

import json
import socket
import time

import websocket

from harness import PATIENCE

PLAIN, EXTENDED = "actioncable-v1-json", "actioncable-v1-ext-json"


def identifier_of(channel, **params):
    return json.dumps({"channel": f"{channel}Channel", **params})


class Cable:
    """`options` are websocket-client's. Unless `welcomed` is false, it takes the welcome."""

    def __init__(self, address, query="user=ann", protocol=PLAIN, welcomed=True, **options):
        host, port = address.split(":")
        self.socket = websocket.create_connection(
            f"ws://{address}/cable?{query}",
            PATIENCE,
            socket=socket.create_connection((host, port), PATIENCE),  # Past any proxy.
            subprotocols=[protocol, "actioncable-unsupported"],
            enable_multithread=True,
            **options,
        )
        if welcomed:
            assert self.next() == {"type": "welcome"}

    def close(self):
        self.socket.shutdown()

    def next(self, pings=False):
        """The next frame, or None once the server has closed the socket."""
        deadline = time.monotonic() + PATIENCE
        while text := self.socket.recv():
            if (frame := json.loads(text)).get("type") != "ping" or pings:
                return frame
            assert time.monotonic() < deadline, "only pings came"
        return None

    def message(self):
        frame = self.next()
        assert frame and "message" in frame, frame
        return frame["message"]

    def messages(self, count):
        return [self.message() for _ in range(count)]

    def farewell(self):
        """The reason and the advice to reconnect, with which the server must end it next."""
        frame = self.next()
        assert frame["type"] == "disconnect", frame
        assert self.next() is None
        return frame["reason"], frame["reconnect"]

    def send(self, command, identifier, **fields):
        self.socket.send(json.dumps({"command": command, "identifier": identifier, **fields}))

    def request(self, channel, history=None, **params):
        """Subscribes without waiting, and returns the subscription's identifier."""
        identifier = identifier_of(channel, **params)
        self.send("subscribe", identifier, **{"history": history} if history else {})
        return identifier

    def subscribe(self, channel="Test", **params):
        """Later calls are about this subscription, unless they name another."""
        self.identifier = self.request(channel, **params)
        assert self.next() == {"type": "confirm_subscription", "identifier": self.identifier}
        return self.identifier

    def perform(self, action, identifier=None, **data):
        data = json.dumps({"action": action, **data})
        self.send("message", identifier or self.identifier, data=data)

    def call(self, action, **data):
        """For an action that transmits once. No other frame may come meanwhile."""
        self.perform(action, **data)
        return self.message()
