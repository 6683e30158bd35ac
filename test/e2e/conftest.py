"""The fixtures that every black-box test shares."""

import contextlib
import os

import pytest

os.environ["no_grpc_proxy"] = "127.0.0.1"  # gRPC obeys http_proxy for loopback too.
pytest.register_assert_rewrite("harness")

from harness import Broker  # noqa: E402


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
def client(broker):
    """A connection to `broker`."""
    return broker.connect()
