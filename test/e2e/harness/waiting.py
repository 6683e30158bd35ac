"""Waiting for a condition."""

import time

# Seconds after which any wait fails its test. It only ends hangs: no test measures speed with it.
PATIENCE = 30


def wait_until(condition, describe=None):
    """Returns the first true value of `condition()`. `describe()` words the failure."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, describe() if describe else "it never became true"
        time.sleep(0.005)
    return value
