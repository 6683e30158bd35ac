"""A program that runs beside a test."""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import environment, wait_until

ROOT = Path(__file__).parents[2]


class Process:
    """Runs for the length of a `with` block, which ends its children too."""

    def __init__(self, *command, env=None, cwd=None):
        self._output = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        self.popen = subprocess.Popen(
            [str(word) for word in command],
            env=environment(env),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()
        print(self.output[-8000:])  # pytest shows it if the test fails.
        self._output.close()

    @property
    def output(self):
        """Standard output and error, in the order written."""
        return Path(self._output.name).read_text(errors="replace")

    def wait_for(self, text, times=1):
        def printed():
            running = self.popen.poll() is None
            found = self.output.count(text) >= times
            assert found or running, f"it exited without printing {text!r}"
            return found

        wait_until(printed, lambda: f"it did not print {text!r}")
