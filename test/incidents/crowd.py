"""Clients that keep sending, and count their successes."""

import contextlib
import itertools
import threading
import time


class Repeat:
    """Calls `function` at a fixed rate on a thread of its own, until `stop`."""

    def __init__(self, rate, function):
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(rate, function))
        self._thread.start()

    def stop(self):
        self._stopped.set()
        self._thread.join()

    def _run(self, rate, function):
        start = time.monotonic()
        for turn in itertools.count():
            if self._stopped.wait(start + turn / rate - time.monotonic()):
                return
            function()


class Crowd:
    """Each client runs `setup`, and then `command` again and again, or each of a list in turn.

    With a `rate`, that many turns come a second whatever became of the others, and a turn is one
    client's command, or with `burst`, that many from every client. Without, each client waits for
    its reply.
    """

    def __init__(self, broker, clients, command, on_success, setup=None, rate=None, burst=0):
        self._on_success = on_success
        self._commands = itertools.cycle(command if isinstance(command, list) else [command])
        self._peers = [broker.peer(*[setup] * bool(setup)) for _ in range(clients)]
        for peer in self._peers:
            assert not peer.next("reply").HasField("error") if setup else peer.next("welcome")
        self._sending = True
        self._readers = [
            threading.Thread(target=self._read, args=(peer, rate is None)) for peer in self._peers
        ]
        for reader in self._readers:
            reader.start()
        turns = itertools.cycle(self._peers)

        def turn():
            for peer in self._peers if burst else [next(turns)]:
                self._send(peer, burst or 1)

        self._pacer = rate and Repeat(rate, turn)

    def stop(self):
        """Sends no more, and stays connected."""
        self._sending = False
        if self._pacer:
            self._pacer.stop()

    def close(self):
        self.stop()
        for peer, reader in zip(self._peers, self._readers, strict=True):
            peer.hang_up()
            reader.join()
            peer.close()

    def _send(self, peer, count=1):
        with contextlib.suppress(OSError):  # It was disconnected.
            if self._sending:
                peer.request(*itertools.islice(self._commands, count))

    def _read(self, peer, waits_for_replies):
        with contextlib.suppress(OSError, EOFError, AssertionError):  # The last is a Goodbye.
            while True:
                if waits_for_replies:
                    self._send(peer)
                if not peer.next("reply").HasField("error"):
                    self._on_success()
