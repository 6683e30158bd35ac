"""The fixtures of test/e2e, a broker in trouble, and a browser."""

import sys
from pathlib import Path

import pytest

# The harness finds programs from its own path, so that must not hold "..", as pytest.ini's would.
sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("e2e", "cluster")]
pytest_plugins = ["e2e.conftest"]


@pytest.fixture
def overloaded(start_broker):
    """A broker whose four workers have minutes of 50 ms handlers ahead of them."""
    from harness import join, perform, workers  # Only after the plugin has set up gRPC.

    broker = start_broker("--demo-channel", *workers(4))
    for _ in range(16):
        client = broker.connect()
        client.call(join("demo", "demo"))
        client.send(*[perform("demo", "sleep", 50)] * 1000)
    yield broker
    broker.kill()  # A shutdown would finish them first.


@pytest.fixture(scope="module")
def chromium():
    from browser import Browser

    with Browser() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    chromium.emulate()
    yield chromium
    chromium.get("about:blank")
    assert [message for message in chromium.log() if "Uncaught" in message] == []
