"""The fixtures of test/e2e, and then those of this folder."""

import sys
from pathlib import Path

# The harness finds programs from its own path, so that must not hold "..", as pytest.ini's would.
sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("e2e", "metrics")]

# Not as plugins, whose order would not say which `broker` and `client` count.
from e2e.conftest import *  # noqa: F403
from fixtures import *  # noqa: F403


def pytest_addoption(parser):
    parser.addoption("--library", choices=["cpp", "python", "node", "browser"], required=True)
