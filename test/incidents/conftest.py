"""The fixtures of test/e2e and of test/cluster, and a stage."""

import sys
from pathlib import Path

import pytest

# The harness finds programs from its own path, so that must not hold "..", as pytest.ini's would.
sys.path.append(str(Path(__file__).parents[1] / "e2e"))
pytest_plugins = ["e2e.conftest", "redis_fixtures"]
pytest.register_assert_rewrite("stage")


@pytest.fixture
def on_stage(start_broker, gate, start_redis, start_backend, record_property):
    """Takes a broker. Depends on those fixtures so that its clients end before their servers."""
    from stage import Stage  # Only after the plugin has set up gRPC.

    stages = []

    def on_stage(broker):
        stages.append(Stage(broker, record_property))
        return stages[-1]

    yield on_stage
    for stage in stages:
        stage.close()
