"""The fixtures of test/e2e and the browser of test/metrics, with the Python library as `hawser`."""

import sys
from pathlib import Path

# The harness finds programs from its own path, so that must not hold "..", as pytest.ini's would.
sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("e2e", "metrics", "interop")]
pytest_plugins = ["e2e.conftest"]
