"""Networks that fail."""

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


class Relay:
    """Relays any connections from `address` to `target`, for the length of a `with` block."""

    def __init__(self, target):
        self.target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._lock = threading.Lock()  # Guards the next two.
        self._sockets = []
        self._down = False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._set_down(True)

    @contextlib.contextmanager
    def cut(self):
        """Breaks every connection, and each new one until the block ends."""
        self._set_down(True)
        yield
        self._set_down(False)

    def _set_down(self, down):
        with self._lock:
            self._down = down
            while self._sockets:
                with self._sockets.pop() as each, contextlib.suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                with self._lock:
                    if self._down:
                        near.close()
                        continue
                    far = dial(self.target)
                    self._sockets += [near, far]
                for ends in (near, far), (far, near):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    @staticmethod
    def _copy(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
