"""The hawser command, pointed at one broker."""

import contextlib
import json
import subprocess

from harness.programs import built, environment, run


class Cli:
    def __init__(self, broker):
        self._program = built("client/hawser")
        self._variables = {
            "HAWSER_SERVER": broker.address,
            "HAWSER_ADMIN": broker.addresses["admin"],
        }

    def run(self, *arguments):
        return run(self._program, *arguments, env=self._variables)

    def output(self, *arguments):
        """The standard output of a command that must succeed."""
        result = self.run(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *arguments):
        return json.loads(self.output(*arguments, "--json"))

    @contextlib.contextmanager
    def background(self, *arguments, **options):
        """Runs a command for the length of a `with` block."""
        command = [str(word) for word in (self._program, *arguments)]
        with subprocess.Popen(command, env=environment(self._variables), **options) as process:
            try:
                yield process
            finally:
                process.kill()
