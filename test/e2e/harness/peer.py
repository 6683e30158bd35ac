"""A client that costs one socket and no thread, so that a test can have ten thousand.

It speaks just enough HTTP/2 for one Broker.Open stream. Its commands are too small to need flow
control.
"""

import collections
import contextlib
import socket
import struct

from harness import wire
from harness.connection import kind_of
from harness.web import WebSocket, dial
from hawser.v1 import broker_pb2 as pb

_DATA, _HEADERS, _SETTINGS, _PING, _WINDOW_UPDATE = 0, 1, 4, 6, 8
_ACK, _END_HEADERS = 1, 4
_HEAD = struct.Struct(">xHBBI")  # Length, type, flags and stream. No frame is over 16 KiB.
_PREFIX = struct.Struct(">xI")  # Of a gRPC message: its length.


def _frame(kind, flags=0, stream=0, payload=b""):
    return _HEAD.pack(len(payload), kind, flags, stream) + payload


def _data(frame):
    body = frame.SerializeToString()
    return _frame(_DATA, 0, 1, _PREFIX.pack(len(body)) + body)


def _asking(commands):
    frame = pb.ClientFrame(commands=commands)
    for id, command in enumerate(frame.commands, 1):
        command.id = id
    return frame


def _literal(name, value):
    size = len(value)
    length = bytes([size]) if size < 127 else b"\x7f" + wire.varint(size - 127)
    return bytes([0, len(name)]) + name + length + value


GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + _frame(_SETTINGS)
_REQUEST = (
    _literal(b":method", b"POST")
    + _literal(b":scheme", b"http")
    + _literal(b":path", b"/hawser.v1.Broker/Open")
    + _literal(b":authority", b"localhost")
    + _literal(b"content-type", b"application/grpc")
    + _literal(b"te", b"trailers")
)


class Peer:
    """Connects, and sends `commands` in one frame, each asking for a reply."""

    def __init__(self, address, *commands, **metadata):
        self._socket = dial(address)
        more = b"".join(_literal(name.encode(), value.encode()) for name, value in metadata.items())
        opening = GREETING + _frame(_HEADERS, _END_HEADERS, 1, _REQUEST + more)
        self._socket.sendall(opening + _data(_asking(commands)))
        self._input = self._socket.makefile("rb")
        self._data = b""
        self._unacknowledged = 0
        self._windows = [60_000, 60_000]  # At least this may be sent, on the socket and the stream.
        self._events = collections.deque()

    def request(self, *commands):
        """Sends one more frame, in which each command asks for a reply."""
        self._socket.sendall(_data(_asking(commands)))

    def send_apart(self, commands):
        """A frame for each, all in one write."""
        self._socket.sendall(b"".join(_data(pb.ClientFrame(commands=[each])) for each in commands))

    def send_unfinished(self, size):
        """Sends that much of a larger frame. Returns False if the broker hangs up first."""
        chunk, data = _frame(_DATA, 0, 1, bytes(16384)), _frame(_DATA, 0, 1, _PREFIX.pack(2 * size))
        try:
            self._socket.sendall(data)
            for _ in range(size // 16384):
                while min(self._windows) < 20_000:
                    self._read_frame()
                self._socket.sendall(chunk)
                self._windows = [window - 16384 for window in self._windows]
        except (OSError, EOFError):
            return False
        return True

    def next(self, kind):
        """The next event of this kind, unwrapped. It passes over others, but never over a Gap."""
        while True:
            while not self._events:
                self._read_frame()
            event = self._events.popleft()
            if kind_of(event) == kind:
                return getattr(event, kind)
            assert kind_of(event) not in ("gap", "goodbye"), event

    def hang_up(self):
        """Any thread may call this. One that waits for an event gets EOFError."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._input.close()
        self._socket.close()

    def _acknowledge(self, length):
        """Reopens the receive windows once half of their 64 KiB is used."""
        self._unacknowledged += length
        if self._unacknowledged >= 32768:
            credit, self._unacknowledged = struct.pack(">I", self._unacknowledged), 0
            self._socket.sendall(b"".join(_frame(_WINDOW_UPDATE, 0, id, credit) for id in (0, 1)))

    def _read_frame(self):
        head = self._input.read(_HEAD.size)
        if not head:
            raise EOFError("the broker closed the socket")
        length, kind, flags, stream = _HEAD.unpack(head)
        payload = self._input.read(length)
        if kind in (_SETTINGS, _PING) and not flags & _ACK:
            self._socket.sendall(_frame(kind, _ACK, 0, payload if kind == _PING else b""))
        elif kind == _WINDOW_UPDATE:
            self._windows[stream] += int.from_bytes(payload)
        elif kind == _DATA:
            self._data += payload
            self._acknowledge(length)
        while len(self._data) >= _PREFIX.size:
            end = _PREFIX.size + _PREFIX.unpack_from(self._data)[0]
            if len(self._data) < end:
                break
            self._events.extend(pb.ServerFrame.FromString(self._data[_PREFIX.size : end]).events)
            self._data = self._data[end:]


class WebPeer(Peer):
    """The same on a WebSocket."""

    def __init__(self, address, *commands):
        self._web = WebSocket(address)
        self._socket, self._messages = self._web.socket, iter(self._web)
        self._events = collections.deque()
        self.request(*commands)

    def request(self, *commands):
        self._web.send(_asking(commands).SerializeToString())

    def send_apart(self, commands):
        frames = (pb.ClientFrame(commands=[each]).SerializeToString() for each in commands)
        self._socket.sendall(b"".join(map(wire.web_socket_frame, frames)))

    def send_unfinished(self, size):
        """The broker hangs up as soon as it is told so large a size."""
        self._socket.sendall(wire.web_socket_frame(bytes(16384), size=size))
        for _ in self._messages:
            pass
        return False

    def close(self):
        self._socket.close()

    def _read_frame(self):
        if (message := next(self._messages, None)) is None:
            raise EOFError("the broker closed the socket")
        self._events.extend(pb.ServerFrame.FromString(message).events)


def wait_until_closed(peer):
    with peer:
        while peer.recv(1024):
            pass
