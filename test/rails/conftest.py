"""The fixtures of test/e2e, and those for Redis and Rails."""

import sys
from pathlib import Path

# These find files from their own path, so that must not hold "..", as pytest.ini's would.
sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("e2e", "interop")]
pytest_plugins = ["e2e.conftest", "redis_fixtures", "rails_fixtures"]
