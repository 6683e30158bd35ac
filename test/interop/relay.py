"""A TCP relay between a client and a broker."""

import contextlib
import socket
import threading


class Relay:
    """Listens at `address`, and turns clients away until it is given a broker."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._lock = threading.Lock()  # Guards the rest.
        self._target = None
        self._sockets = []
        self._silenced = set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.cut()
        _close(self._listener)

    def lead_to(self, broker):
        host, port = broker.address.split(":")
        with self._lock:
            self._target = (host, int(port))

    def cut(self):
        """Closes every connection, and turns new ones away."""
        with self._lock:
            self._target = None
            while self._sockets:
                _close(self._sockets.pop())

    def silence(self):
        """The present connections stay open and carry nothing, as if the peer had lost power."""
        with self._lock:
            self._silenced.update(self._sockets)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._connect(self._listener.accept()[0])

    def _connect(self, client):
        with self._lock:
            if self._target is None:
                return _close(client)
            try:
                broker = socket.create_connection(self._target)
            except ConnectionError:
                return _close(client)
            self._sockets += [client, broker]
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
