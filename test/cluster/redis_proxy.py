"""A network in front of Redis that understands what it carries."""

import collections
import contextlib
import hashlib
import socket
import threading

import resp

from harness.relay import Relay

# Words that only that script has.
SCRIPTS = {
    "publish": b"all or nothing",
    "look": b"if #ARGV == 1",
    "read": b"local PAGE",
    "migrate": b"moved_bytes",
}


class RedisProxy(Relay):
    """`sent` counts the commands that it has passed on, and scripts by their names above."""

    def __init__(self, redis):
        super().__init__(redis.address)
        self.url = f"redis://{self.address}"
        self.sent = collections.Counter()
        self.held = threading.Event()  # Set once something has been held back.
        self._redis = redis
        self._scripts = {}
        self._is_held = lambda kind: False
        self._rule_changed = threading.Condition()

    @contextlib.contextmanager
    def holding(self, kind, after=0):
        """Such commands wait, once so many more have passed, and so does what is behind them."""
        limit = self.sent[kind] + after
        self.held.clear()
        before = self._set_rule(lambda other: other == kind and self.sent[kind] >= limit)
        try:
            yield
        finally:
            self._set_rule(before)

    def _set_rule(self, is_held):
        with self._rule_changed:
            before, self._is_held = self._is_held, is_held
            self._rule_changed.notify_all()
        return before

    def _kind_of(self, command):
        match command:
            case [b"SCRIPT", b"LOAD", source]:
                names = [name for name, words in SCRIPTS.items() if words in source]
                self._scripts[hashlib.sha1(source).hexdigest().encode()] = "".join(names)
            case [b"EVALSHA", digest, *_]:
                return self._scripts[digest]
        return command[0].decode()

    def _let_pass(self, kind):
        with self._rule_changed:
            while self._is_held(kind):
                self.held.set()
                self._rule_changed.wait()
            self.sent[kind] += 1

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            if source.getpeername()[1] == self._redis.port:
                return super()._copy(source, sink)
            with source.makefile("rb") as stream:
                while True:
                    command = resp.read(stream)
                    self._let_pass(self._kind_of(command))
                    sink.sendall(resp.encode(command))
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
