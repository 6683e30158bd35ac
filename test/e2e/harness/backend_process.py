"""A backend in a process of its own, so that it can be frozen. Its channel has "echo" and "who"."""

import contextlib
import signal
import subprocess
import sys

from harness.backend import Backend, effects
from harness.programs import environment


class BackendProcess:
    """Serves for the length of a `with` block. With `tick_ms`, its channel has a timer."""

    def __init__(self, address, tick_ms=0):
        self._command = [sys.executable, "-B", "-m", __name__, address, str(tick_ms)]

    def __enter__(self):
        variables = environment({"PYTHONPATH": ":".join(sys.path)})
        self._process = subprocess.Popen(self._command, env=variables, stdout=subprocess.PIPE)
        self.address = self._process.stdout.readline().decode().strip()
        assert self.address, "the backend did not start"
        return self

    def __exit__(self, *exception):
        with self._process:
            self._process.kill()

    @contextlib.contextmanager
    def frozen(self):
        """Its sockets stay open, and even accept connections."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)


if __name__ == "__main__":
    backend = Backend(sys.argv[1])
    backend.actions = ["echo", "who"]
    backend.script["who"] = lambda call: effects({"reply": backend.address.encode()})
    if period := int(sys.argv[2]):
        backend.timers = {"tick": period}
    backend.start()
    print(backend.address, flush=True)
    signal.pause()
