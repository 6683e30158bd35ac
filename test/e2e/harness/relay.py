"""A TCP relay between a client and a broker."""

import contextlib
import socket
import threading


class Relay:
    """Listens at `address`, and turns clients away while it has no target."""

    def __init__(self, target=None):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._lock = threading.Lock()  # Guards the rest.
        self._target = target
        self._pairs = []  # Of a client's socket and its broker's.
        self._silenced = set()
        self.arrivals = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.cut()
        _close(self._listener)

    def lead_to(self, address):
        with self._lock:
            self._target = address

    def cut(self):
        """Closes every connection, and turns new ones away."""
        with self._lock:
            self._target = None
            while self._pairs:
                for end in self._pairs.pop():
                    _close(end)

    @contextlib.contextmanager
    def down(self):
        """Cuts for the length of a `with` block."""
        target = self._target
        self.cut()
        yield
        self.lead_to(target)

    def silence(self, only_answers=False):
        """The present connections stay open and carry nothing, as if the peer had lost power."""
        with self._lock:
            for pair in self._pairs:
                self._silenced.update(pair[:1] if only_answers else pair)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._connect(self._listener.accept()[0])

    def _connect(self, client):
        with self._lock:
            self.arrivals += 1
            if self._target is None:
                return _close(client)
            try:
                broker = socket.create_connection(self._target.split(":"))
            except ConnectionError:
                return _close(client)
            for end in client, broker:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._pairs.append((client, broker))
        for ends in (client, broker), (broker, client):
            threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if sink not in self._silenced:
                    sink.sendall(data)
        if sink not in self._silenced:
            _close(sink)


def _close(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)  # Wakes the thread that is reading it.
    end.close()
