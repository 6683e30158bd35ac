"""The fixtures of test/e2e, and a network that fails on demand."""

import sys
from pathlib import Path

import pytest
from relay import Relay

# The harness finds programs from its own path, so that must not hold "..", as pytest.ini's would.
sys.path.append(str(Path(__file__).parents[1] / "e2e"))
pytest_plugins = ["e2e.conftest"]
pytest.register_assert_rewrite("subscriber_contract")


@pytest.fixture
def relay():
    with Relay() as relay:
        yield relay
