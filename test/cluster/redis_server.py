"""A real redis-server or redis-sentinel on loopback. $REDIS_BIN names a folder of other builds."""

import contextlib
import os
import random
import signal
import socket
import subprocess
from pathlib import Path

import resp

from harness import PATIENCE, wait_until

CLUSTER_BUS = 10_000  # What a node adds to its port, for its second one.


def free_port():
    """Below the ports that the kernel hands out, so that it stays free while its server is down."""
    while True:
        port = random.SystemRandom().randrange(11_000, 21_000)
        with contextlib.suppress(OSError):
            for each in port, port + CLUSTER_BUS:
                socket.create_server(("127.0.0.1", each)).close()
            return port


class Redis:
    """Runs for the length of a `with` block. `settings` are lines of its configuration file.

    Calling it runs a command: redis("GET", "key").
    """

    def __init__(self, folder, *settings, program="redis-server", password=None):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"redis://{self.address}"
        self._password = password
        self._folder = folder / f"redis{self.port}"
        self._folder.mkdir()
        self._command = [
            Path(os.environ.get("REDIS_BIN", "/usr/bin")) / program,
            self._folder / "redis.conf",
        ]
        lines = ["bind 127.0.0.1", f"port {self.port}", *settings]
        if password:
            lines.append(f'requirepass "{password}"')
        self._command[1].write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()

    def __call__(self, *command):
        return self.run_all([command])[0]

    def run_all(self, commands):
        login = [("AUTH", self._password)] if self._password else []
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as connection:
            connection.sendall(b"".join(map(resp.command, login + commands)))
            with connection.makefile("rb") as stream:
                replies = [resp.read(stream) for _ in login + commands]
        for reply in replies:
            if isinstance(reply, resp.RedisError):
                raise reply
        return replies[len(login) :]

    def info(self, section):
        lines = self("INFO", section).decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def calls(self):
        """How often each command has run, in scripts too."""
        return {
            name.removeprefix("cmdstat_"): int(text.split(",")[0].removeprefix("calls="))
            for name, text in self.info("commandstats").items()
        }

    def start(self):
        """It comes back on the same port, and empty unless it was told to SAVE."""
        self._process = subprocess.Popen(self._command, cwd=self._folder, stdin=subprocess.DEVNULL)
        wait_until(self._answers)

    def kill(self):
        self._process.kill()
        self._process.wait()

    @contextlib.contextmanager
    def down(self):
        self.kill()
        yield
        self.start()

    @contextlib.contextmanager
    def frozen(self):
        """Its sockets stay open, and even accept connections."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def all_keys(self):
        return {key.decode() for key in self("KEYS", "*")}

    def _answers(self):
        assert self._process.poll() is None, "Redis did not start"
        with contextlib.suppress(OSError, resp.RedisError):
            return self("PING")
