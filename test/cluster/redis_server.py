"""A real redis-server or redis-sentinel on loopback."""

import contextlib
import signal
import socket
import subprocess

import resp

from harness import PATIENCE, wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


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
        self._command = [program, self._folder / "redis.conf"]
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
        commands = [("AUTH", self._password), command] if self._password else [command]
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as connection:
            for words in commands:
                words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
                connection.sendall(resp.encode(words))
            with connection.makefile("rb") as replies:
                reply = [resp.read(replies) for _ in commands][-1]
        if isinstance(reply, resp.RedisError):
            raise reply
        return reply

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
        yield
        self._process.send_signal(signal.SIGCONT)

    def all_keys(self):
        return {key.decode() for key in self("KEYS", "*")}

    def listened_to(self, kind="t"):
        """The topics whose messages ("t") or presence ("p") some node listens to by name."""
        prefix = f"hawser:v1:0:{kind}:"
        channels = self("PUBSUB", "CHANNELS", prefix + "*")
        return {channel.decode().removeprefix(prefix) for channel in channels}

    def _answers(self):
        assert self._process.poll() is None, "Redis did not start"
        with contextlib.suppress(OSError, resp.RedisError):
            return self("PING")
