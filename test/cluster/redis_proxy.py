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
        self.holding = threading.Event()  # Set once something has been held back.
        self.swallowed = []  # The payloads.
        self._redis = redis
        self._swallowing = False
        self._is_held = lambda value: False
        self._released = threading.Event()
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

    def holding_confirmations(self):
        """The replies to SUBSCRIBE and PSUBSCRIBE wait, and so does what is behind them."""
        return self._holding(lambda value: value[0] in (b"subscribe", b"psubscribe"))

    def holding_history(self):
        """The same for the runs that a node reads from a topic's log."""
        return self._holding(lambda value: value[0] == b"message" and value[2].startswith(b"run "))

    @contextlib.contextmanager
    def _holding(self, is_held):
        self._released.clear()
        self._is_held = is_held
        yield
        self._released.set()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError), source.makefile("rb") as stream:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                match value := resp.read(stream):
                    case [b"message" | b"pmessage", *_, payload] if self._swallowing:
                        self.swallowed.append(payload)
                        continue
                    case [_, *_] if self._is_held(value):
                        self.holding.set()
                        self._released.wait()
                sink.sendall(resp.encode(value))
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
