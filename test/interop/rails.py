"""rails_app.ru on Puma, and a WebSocket client that speaks Action Cable's protocol."""

import contextlib
import http.client
import json
import re
import socket
import time

import websocket
from process import ROOT, Process

from harness import PATIENCE, wait_until


def _hex(stream):
    return (stream if isinstance(stream, bytes) else stream.encode()).hex()


class Rails(Process):
    """Runs in `folder`, with `cable` in its cable.yml and the gems installed in `gems`."""

    def __init__(self, folder, gems, *puma_flags, **cable):
        (folder / "config").mkdir()
        settings = {"production": {"adapter": "hawser", **cable}}
        (folder / "config/cable.yml").write_text(json.dumps(settings, default=str))
        puma = ("puma", "-e", "production", "-b", "tcp://127.0.0.1:0", *puma_flags)
        app = ROOT / "test/interop/rails_app.ru"
        super().__init__(*puma, app, env={"GEM_HOME": str(gems)}, cwd=folder)

    @property
    def port(self):
        self.wait_for("Use Ctrl-C to stop")
        return int(re.search(r"Listening on http://127.0.0.1:(\d+)", self.output)[1])

    def post(self, path, body=None):
        server = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with contextlib.closing(server):
            server.request("POST", path, json.dumps(body))
            response = server.getresponse()
            assert response.status == 200
            return response.read().decode()

    def try_broadcast(self, stream, message):
        """Returns the class and text of what ActionCable.server.broadcast raised, if anything."""
        return self.post("/broadcast", [_hex(stream), message])

    def broadcast(self, stream, message):
        assert self.try_broadcast(stream, message) == ""

    def browser(self, user=""):
        return Browser(self.port, user)

    def browser_on_each_worker(self, count):
        browsers = {}

        def reached_all():
            browser = self.browser()
            browsers.setdefault(browser.server_pid(), browser)
            return len(browsers) == count

        wait_until(reached_all)
        return list(browsers.values())


class Browser:
    def __init__(self, port, user):
        self._socket = websocket.create_connection(
            f"ws://127.0.0.1:{port}/cable?user={user}",
            PATIENCE,
            socket=socket.create_connection(("127.0.0.1", port), PATIENCE),  # Past any proxy.
        )
        assert self.next() == {"type": "welcome"}

    def next(self):
        """The next frame but a ping, or None once the server has closed the socket."""
        deadline = time.monotonic() + PATIENCE
        while text := self._socket.recv():
            if (frame := json.loads(text)).get("type") != "ping":
                return frame
            assert time.monotonic() < deadline, "only pings came"
        return None

    def message(self):
        return self.next()["message"]

    def request(self, *streams, numbered=0):
        """Subscribes without waiting, and returns the subscription's identifier."""
        params = {"streams": [_hex(stream) for stream in streams], "numbered": numbered}
        identifier = json.dumps({"channel": "StreamsChannel", **params})
        self._send("subscribe", identifier)
        return identifier

    def expect_confirmation(self):
        assert self.next().get("type") == "confirm_subscription"

    def subscribe(self, *streams):
        identifier = self.request(*streams)
        self.expect_confirmation()
        return identifier

    def unsubscribe(self, identifier):
        self._send("unsubscribe", identifier)

    def server_pid(self):
        """A round trip that does not involve the broker. No other frame may come meanwhile."""
        identifier = self.request()
        assert self.next() == {"type": "confirm_subscription", "identifier": identifier}
        self._send("message", identifier, data=json.dumps({"action": "pid"}))
        return self.message()

    def _send(self, command, identifier, **fields):
        self._socket.send(json.dumps({"command": command, "identifier": identifier, **fields}))
