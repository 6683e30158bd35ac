"""A network that freezes."""

import contextlib
import select
import socket
import threading

from harness.waiting import PATIENCE
from harness.web import dial


class FreezingProxy:
    """Relays one connection from `address` to `target`, for the length of a `with` block."""

    def __init__(self, target):
        self._sockets = contextlib.ExitStack()
        self._listener = self._sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._listener.settimeout(PATIENCE)
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._stop, self._stopped = map(self._sockets.enter_context, socket.socketpair())
        self._thread = threading.Thread(target=self._relay, args=(target,))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self.freeze()
        self._sockets.close()

    def freeze(self):
        """Relays nothing more, and closes nothing."""
        self._stop.close()
        self._thread.join()

    def _relay(self, target):
        near, far = map(self._sockets.enter_context, (self._listener.accept()[0], dial(target)))
        while True:
            for source in select.select([self._stopped, near, far], [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                (far if source is near else near).sendall(data)
