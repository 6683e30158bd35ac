"""The hawser command, pointed at one broker."""

import contextlib
import json
import subprocess

from harness.programs import built, environment, run
from harness.waiting import PATIENCE, wait_until


class Cli:
    def __init__(self, broker, token=None):
        self._program = built("client/hawser")
        self._variables = {
            "HAWSER_SERVER": broker.address,
            "HAWSER_ADMIN": broker.addresses["admin"],
            "HAWSER_TOKEN": token,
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


class Running:
    """A hawser in the background. Its output goes to files, unless `stdout` says otherwise."""

    def __init__(self, folder, broker, arguments, **streams):
        folder.mkdir()
        self._out, self._err = folder / "out", folder / "err"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [built("client/hawser"), "--server", broker.address, *map(str, arguments)],
                env=environment(),
                **({"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err} | streams),
            )

    @property
    def out(self):
        return self._out.read_bytes()

    @property
    def err(self):
        return self._err.read_text()

    def wait_until_it_says(self, words):
        wait_until(lambda: words in self.err, lambda: self.err)

    def type(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def exit_code(self):
        return self.process.wait(PATIENCE)
