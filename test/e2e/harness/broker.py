"""A broker process on ports of its own."""

import contextlib
import http.client
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import grpc
import pytest

from harness.connection import Connection
from harness.metrics import Scrape
from harness.peer import Peer, WebPeer
from harness.programs import SERVER, environment, run
from harness.waiting import PATIENCE, wait_until
from harness.web import OVER_WEB, WebStream, post
from hawser.v1 import broker_pb2 as pb
from hawser.v1 import broker_pb2_grpc

# Set through the environment, so that a test's own flags take precedence.
ANY_PORTS = {
    "HAWSER_LISTEN": "127.0.0.1:0",
    "HAWSER_HTTP_LISTEN": "127.0.0.1:0",
    "HAWSER_ADMIN_LISTEN": "127.0.0.1:0",
}
WEB = ("--web-listen", "127.0.0.1:0")


def workers(count):
    """The flags for a pool of fixed size."""
    return ("--min-workers", count, "--max-workers", count)


def failure(*flags, env=None):
    """What a broker that must not start says."""
    result = run(SERVER, *flags, env=ANY_PORTS | (env or {}))
    assert result.returncode > 0
    assert "listening" not in result.stderr
    return result.stderr


class Broker:
    """Runs `program` with `flags` for the length of a `with` block.

    `address` is its gRPC address, and `addresses` has every listener by the name in its log.
    `credentials` are for talking to it over TLS. `web` is the web listener's address, if there
    is one. This object's clients go there if `over_web` is set.
    """

    def __init__(self, *flags, program=SERVER, env=None, credentials=None, over_web=OVER_WEB):
        self._over_web = over_web
        self._credentials = credentials
        self.tls = credentials and credentials.context
        self._command = [str(word) for word in (program, *flags)]
        web = {"HAWSER_WEB_LISTEN": "127.0.0.1:0"} if over_web else {}
        self._environment = environment(ANY_PORTS | web | (env or {}))
        self._exit_expected = False

    def __enter__(self):
        with contextlib.ExitStack() as self._cleanup:
            self._log = self._cleanup.enter_context(tempfile.NamedTemporaryFile())
            self._cleanup.callback(lambda: print(self.log))  # pytest shows it if the test fails.
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdin=subprocess.DEVNULL, stderr=self._log
            )
            self._cleanup.callback(self._stop)
            self.addresses = wait_until(self._listeners, lambda: self.log)
            self.address = self.addresses["grpc"].replace("0.0.0.0", "127.0.0.1")
            self.web = self.addresses.get("web", "").replace("0.0.0.0", "127.0.0.1")
            self.channel = self.dial(self.address, self._credentials)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    @property
    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def dial(self, address, credentials=None):
        """A channel with a socket of its own, to a listener or to a proxy in front of one."""
        options = [("grpc.use_local_subchannel_pool", 1)]
        if credentials:
            return self._cleanup.enter_context(grpc.secure_channel(address, credentials, options))
        return self._cleanup.enter_context(grpc.insecure_channel(address, options))

    def stream(self, frames, own_socket=False, via=None, **metadata):
        """A stream of bytes, perhaps `via` the address of a proxy in front of `front`.

        gRPC's streams share a socket, as its default is.
        """
        if self._over_web:
            return WebStream(via or self.web, frames, metadata, self.tls)
        own = own_socket or via
        channel = self.dial(via or self.address, self._credentials) if own else self.channel
        call = channel.stream_stream("/hawser.v1.Broker/Open")
        return call(frames, metadata=tuple(metadata.items()))

    @property
    def front(self):
        """The address that `stream` goes to."""
        return self.web if self._over_web else self.address

    def peer(self, *commands):
        return (WebPeer if self._over_web else Peer)(self.front, *commands)

    def open(self, **arguments):
        """Takes the arguments of `stream`, and waits for no event."""
        connection = Connection(lambda frames: self.stream(frames, **arguments))
        self._cleanup.callback(connection.cancel)
        return connection

    def connect(self, **arguments):
        """Like `open`, and takes the Welcome."""
        connection = self.open(**arguments)
        connection.welcome = connection.expect("welcome")
        return connection

    def publish(self, *commands, **metadata):
        """Sends publish commands through the unary call, and returns their positions."""
        request = pb.PublishRequest(publications=[command.publish for command in commands])
        if self._over_web:
            return list(post(self.web, request, metadata, self.tls).positions)
        stub = broker_pb2_grpc.BrokerStub(self.channel)
        return list(stub.Publish(request, PATIENCE, tuple(metadata.items())).positions)

    def refusal(self, *commands, **metadata):
        """Like `publish`, for a call that must fail. Returns its grpc.RpcError."""
        with pytest.raises(grpc.RpcError) as refusal:
            self.publish(*commands, **metadata)
        return refusal.value

    def get(self, path):
        """Returns the status and text of an HTTP response."""
        server = http.client.HTTPConnection(self.addresses["http"], timeout=PATIENCE)
        with contextlib.closing(server):
            server.request("GET", path)
            response = server.getresponse()
            return response.status, response.read().decode()

    def scrape(self):
        status, text = self.get("/metrics")
        assert status == 200
        return Scrape(text)

    def metric(self, name, **labels):
        return self.scrape().value(name, **labels)

    def wait_for_metric(self, name, value, **labels):
        wait_until(
            lambda: self.metric(name, **labels) == value,
            lambda: f"{name} {labels} is {self.metric(name, **labels)}, not {value}",
        )

    def wait_for_pool(self, active, queued):
        """Waits until one scrape shows both numbers."""

        def pool():
            value = self.scrape().value
            return value("hawser_executor_active_threads"), value("hawser_executor_queue_length")

        wait_until(lambda: pool() == (active, queued), lambda: f"(active, queued) is {pool()}")

    def wait_for_log(self, words, count=1):
        wait_until(lambda: self.log.count(words) >= count, lambda: f"{words!r} is not in the log")

    def reload(self):
        """Sends SIGHUP, and returns what the log has gained once that is dealt with."""
        before = len(self.log)
        self.process.send_signal(signal.SIGHUP)
        wait_until(
            lambda: re.search("reloaded the options|no option was reloaded", self.log[before:])
        )
        return self.log[before:]

    @property
    def sanitized(self):
        """Then its memory says nothing."""
        return "tcmalloc" not in Path(f"/proc/{self.process.pid}/maps").read_text()

    def peak_memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        peak = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024
        print(f"peak resident memory: {peak / 2**20:.1f} MiB")
        return peak

    def wait_for_exit(self):
        """Returns the exit status, which is then the test's to judge."""
        self._exit_expected = True
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.wait_for_exit()

    def _listeners(self):
        assert self.process.poll() is None, "the broker did not start"
        line = re.search(r"listening: (.*)\n", self.log)
        return line and dict(re.findall(r"(\w+)=(\S+:\d+)", line[1]))

    def _stop(self):
        try:
            if not self._exit_expected:
                self.process.terminate()
                assert self.wait_for_exit() == 0
        finally:
            self.kill()
