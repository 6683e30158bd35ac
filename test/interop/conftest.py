"""The fixtures of test/e2e."""

import sys
from pathlib import Path

# The harness finds programs from its own path, so that must not hold "..", as pytest.ini's would.
sys.path.append(str(Path(__file__).parents[1] / "e2e"))
pytest_plugins = ["e2e.conftest"]
