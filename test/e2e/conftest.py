"""The fixtures that every black-box test shares."""

import contextlib
import os
import resource
import tempfile

import pytest

os.environ["no_grpc_proxy"] = "127.0.0.1"  # gRPC obeys http_proxy for loopback too.
pytest.register_assert_rewrite("harness")

from harness import Broker, Gate, Running, built  # noqa: E402
from harness.backend import Backend  # noqa: E402
from harness.keys import Certificate, Signer  # noqa: E402
from harness.relay import Relay  # noqa: E402


@pytest.fixture
def start_broker():
    """Takes Broker's arguments. Each broker is stopped after the test, and must exit cleanly."""
    with contextlib.ExitStack() as brokers:
        yield lambda *flags, **options: brokers.enter_context(Broker(*flags, **options))


@pytest.fixture
def broker(start_broker):
    """A broker with the demo channel and otherwise default options."""
    return start_broker("--demo-channel")


@pytest.fixture
def gate(tmp_path, start_broker):
    """Depends on start_broker so as to open before the brokers are stopped."""
    gate = Gate(tmp_path / "gate")
    yield gate
    gate.open()


@pytest.fixture
def start_channel_server(start_broker, gate):
    """Like start_broker, for channel_server.cc. Its handlers wait at `gate`."""
    program = built("test/e2e/channel_server")
    return lambda *flags, without=None: start_broker(
        *flags, program=program, env={"GATE": str(gate.path), "WITHOUT": without}
    )


@pytest.fixture
def client(broker):
    """A connection to `broker`."""
    return broker.connect()


@pytest.fixture
def start(tmp_path, start_broker):
    """Starts a Running. Depends on start_broker so as to end it before the brokers are stopped."""
    started = []

    def start(broker, *arguments, **streams):
        running = Running(tmp_path / f"hawser{len(started)}", broker, arguments, **streams)
        started.append(running)
        if arguments[0] == "sub":
            running.wait_until_it_says("subscribed")
        return running

    yield start
    for running in started:
        with running.process:
            running.process.kill()


@pytest.fixture
def gather(start_broker):
    """Connects a Peer for each command. They go before the brokers are stopped."""
    peers = []
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def gather(broker, commands):
        if most < len(commands) + 500:
            pytest.skip(f"the hard limit of {most} open files is too low")
        peers.extend(broker.peer(command) for command in commands)
        return peers[-len(commands) :]

    yield gather
    for peer in peers:
        peer.close()


@pytest.fixture
def relay():
    with Relay() as relay:
        yield relay


@pytest.fixture
def authority(tmp_path):
    return Certificate(tmp_path, "authority")


@pytest.fixture(scope="session")
def issuer(tmp_path_factory):
    """An authority that lasts as long as a browser does."""
    return Certificate(tmp_path_factory.mktemp("tls"), "authority")


@pytest.fixture(scope="session")
def certificate(issuer):
    return issuer.issue("broker")


@pytest.fixture
def signer(tmp_path):
    return Signer(tmp_path)


@pytest.fixture
def stranger(tmp_path):
    """An authority that nobody trusts at first."""
    return Certificate(tmp_path, "stranger")


@pytest.fixture
def config(tmp_path):
    """Writes a configuration file, and returns the flags that load it."""

    def write(text):
        path = tmp_path / "hawser.toml"
        path.write_bytes(text.encode())
        return "--config", path

    return write


@pytest.fixture
def unix_address():
    """Not in tmp_path, which under Bazel is too long for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield f"unix:{folder}/socket"


@pytest.fixture
def start_backend(start_broker):
    """Takes Backend's arguments. Each is stopped before the brokers, so that none waits for it."""
    with contextlib.ExitStack() as backends:

        def start_backend(*arguments):
            backend = Backend(*arguments)
            backend.start()
            backends.callback(backend.stop)
            return backend

        yield start_backend


@pytest.fixture
def backend(start_backend, unix_address):
    return start_backend(unix_address)


@pytest.fixture
def front(start_broker, backend):
    """Like start_broker, with `backend` serving the channel "app"."""
    return lambda *flags: start_broker("--channel-backend", f"app={backend.address}", *flags)
