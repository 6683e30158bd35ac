"""The web listener: a WebSocket that stands in for a gRPC stream, and HTTP for the unary call."""

import collections
import contextlib
import http.client
import itertools
import json
import os
import select
import socket
import ssl
import threading

import grpc
import pytest
import wsproto
from google.protobuf import json_format
from wsproto import events

from harness.waiting import PATIENCE
from hawser.v1 import broker_pb2 as pb

# With this, a test's streams and unary calls go through the web listener: see docs/testing.md.
OVER_WEB = os.environ.get("TEST_LISTENER") == "web"


def grpc_only(why):
    return pytest.mark.skipif(OVER_WEB, reason=why)


Code = grpc.StatusCode
CODES = {code.value[0]: code for code in Code}
_CLOSE_CODES = {1000: Code.OK, 1006: Code.UNAVAILABLE, 1009: Code.RESOURCE_EXHAUSTED} | {
    4000 + number: code for number, code in CODES.items()
}


def dial(address, tls=None):
    """A socket that is reset when closed, and so leaves no port in TIME_WAIT."""
    host, port = address.split(":")
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.settimeout(PATIENCE)
    connection.connect((host, int(port)))
    return tls.wrap_socket(connection, server_hostname=host) if tls else connection


class Refused(Exception):
    """The handshake got an HTTP error. Its argument is the status."""


class WebSocket:
    """A client of /connect. One thread may receive while another sends."""

    def __init__(self, address, tls=None, path="/connect", subprotocols=("hawser.v1",), **headers):
        self.socket = dial(address, tls)
        self.close_code = self.close_reason = None
        self.pongs = []
        self._protocol = wsproto.WSConnection(wsproto.ConnectionType.CLIENT)
        self._sending = threading.RLock()
        self._events = collections.deque()
        host = headers.pop("host", address)
        self.send_event(events.Request(host, path, [], list(headers.items()), list(subprotocols)))
        answer = self._next_event()
        if not isinstance(answer, events.AcceptConnection):
            self.socket.close()
            raise Refused(getattr(answer, "status_code", None))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.close()

    def send_event(self, event):
        with self._sending:
            self.socket.sendall(self._protocol.send(event))

    def send(self, message):
        self.send_event(events.BytesMessage(message))

    def __iter__(self):
        """Each message, until the WebSocket is closed."""
        pieces = []
        while self.close_code is None:
            match self._next_event():
                case events.BytesMessage(data=data, message_finished=finished):
                    pieces.append(data)
                    if finished:
                        yield b"".join(pieces)
                        pieces.clear()
                case events.Ping() as ping:
                    with contextlib.suppress(OSError, wsproto.utilities.LocalProtocolError):
                        self.send_event(ping.response())
                case events.Pong(payload=payload):
                    self.pongs.append(bytes(payload))
                case events.CloseConnection(code=code, reason=reason):
                    self.close_code, self.close_reason = code, reason

    def _next_event(self):
        while not self._events:
            try:
                data = self._receive()
            except TimeoutError:
                raise
            except (OSError, ValueError):
                data = b""
            if not data:
                return events.CloseConnection(1006, "")
            self._protocol.receive_data(data)
            self._events.extend(self._protocol.events())
        return self._events.popleft()

    def _receive(self):
        if not isinstance(self.socket, ssl.SSLSocket):
            return self.socket.recv(1 << 18)
        while True:  # Only one thread at a time may be in OpenSSL.
            with self._sending:
                timeout = self.socket.gettimeout()
                self.socket.setblocking(False)
                try:
                    return self.socket.recv(1 << 18)
                except ssl.SSLWantReadError:
                    pass
                finally:
                    self.socket.settimeout(timeout)
            watch = select.poll()
            watch.register(self.socket, select.POLLIN)
            if not watch.poll(timeout and 1000 * timeout):
                raise TimeoutError


class WebStream:
    """As much of a grpc stream of bytes as tests use. Where `frames` ends, it sends a Close."""

    def __init__(self, address, frames, metadata, tls=None):
        self._cancelled = False
        headers = {name: value.strip() for name, value in metadata.items()}
        self._socket = WebSocket(address, tls, **headers)
        self._socket.socket.settimeout(None)
        self._messages = iter(self._socket)
        # Without a token it speaks first, so that the broker need not wait for one.
        frames = frames if "authorization" in metadata else itertools.chain([b""], frames)
        threading.Thread(target=self._send, args=[frames], daemon=True).start()

    def __iter__(self):
        return self

    def __next__(self):
        try:
            return next(self._messages)
        except StopIteration:
            self._hang_up()
            raise

    def cancel(self):
        self._cancelled = self._socket.close_code is None
        self._hang_up()
        self._socket.socket.close()

    def code(self):
        if self._cancelled:
            return Code.CANCELLED
        return _CLOSE_CODES.get(self._socket.close_code, Code.INVALID_ARGUMENT)

    def details(self):
        return self._socket.close_reason

    def _hang_up(self):
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._socket.socket, socket.SHUT_RDWR)  # Not OpenSSL's own.

    def _send(self, frames):
        with contextlib.suppress(OSError, grpc.RpcError, wsproto.utilities.LocalProtocolError):
            for frame in frames:
                self._socket.send(frame)
            self._socket.send_event(events.CloseConnection(1000))


class HttpError(grpc.RpcError):
    def __init__(self, status, error):
        super().__init__(status, error)
        self.status = status
        self.code = lambda: CODES[error.code]
        self.details = lambda: error.message


def http_client(address, tls=None):
    client = http.client.HTTPConnection(address)
    client.sock = dial(address, tls)
    return contextlib.closing(client)


def post(address, request, metadata, tls=None):
    """Sends a PublishRequest as JSON, and returns the PublishResponse or raises an HttpError."""
    with http_client(address, tls) as client:
        with contextlib.suppress(ConnectionError):  # A refusal may come before all is sent.
            client.request("POST", "/publish", json_format.MessageToJson(request), metadata)
        response = client.getresponse()
        answer = json.load(response)
    if response.status != 200:
        raise HttpError(response.status, json_format.ParseDict(answer, pb.Error()))
    return json_format.ParseDict(answer, pb.PublishResponse())
