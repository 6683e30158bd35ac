"""The fixtures that every black-box test shares."""

import contextlib
import os

import pytest

os.environ["no_grpc_proxy"] = "127.0.0.1"  # gRPC obeys http_proxy for loopback too.
pytest.register_assert_rewrite("harness")

from harness import Broker, Gate, Running, built  # noqa: E402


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
