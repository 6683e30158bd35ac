"""A network in front of Redis that understands what it carries."""

import contextlib
import socket
import threading

import resp
from interop.relay import Relay


class RedisProxy(Relay):
    def __init__(self, redis):
        super().__init__()
        self.url = f"redis://{self.address}"
        self.holding = threading.Event()  # Set once a confirmation has been held back.
        self._redis = redis
        self._swallowing = False
        self._confirming = threading.Event()
        self._confirming.set()
        self.lead_to(redis)

    @contextlib.contextmanager
    def down(self):
        self.cut()
        yield
        self.lead_to(self._redis)

    @contextlib.contextmanager
    def swallowing_messages(self):
        """Commands are answered as ever."""
        self._swallowing = True
        yield
        self._swallowing = False

    @contextlib.contextmanager
    def holding_confirmations(self):
        """The replies to SUBSCRIBE and PSUBSCRIBE wait, and so does what is behind them."""
        self._confirming.clear()
        yield
        self._confirming.set()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError), source.makefile("rb") as stream:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                match value := resp.read(stream):
                    case [b"message" | b"pmessage", *_] if self._swallowing:
                        continue
                    case [b"subscribe" | b"psubscribe", *_] if not self._confirming.is_set():
                        self.holding.set()
                        self._confirming.wait()
                sink.sendall(resp.encode(value))
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
