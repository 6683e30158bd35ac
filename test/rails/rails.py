"""A Rails application's folder, and the processes that run in it."""

import contextlib
import http.client
import json
import os
import re
from pathlib import Path

from process import Process

from harness import PATIENCE, run

# Where Ruby and Rails are installed: see tools/debian-13.
SYSTEM = Path(os.environ.get("RAILS_SYSTEM", "/"))


def output_of(*command):
    result = run(*command)
    assert result.returncode == 0, result.stderr
    return result.stdout


class Application:
    """`cable` is what its cable.yml says, and the gem is installed in `gems`."""

    def __init__(self, folder, gems, **cable):
        self.folder, self._gems = folder, gems
        self.settings = [f"GEM_HOME={self.inside(gems)}", "RAILS_ENV=production", "LANG=C.UTF-8"]
        (folder / "config").mkdir(exist_ok=True)
        settings = {name: {"adapter": "hawser", **cable} for name in ("production", "development")}
        (folder / "config/cable.yml").write_text(json.dumps(settings, default=self.inside))

    @staticmethod
    def behind(broker, scheme="grpc"):
        admin = broker.addresses["admin"]
        return {"url": f"{scheme}://{broker.address}", "worker_url": f"{scheme}://{admin}"}

    def puma(self, *flags):
        return Puma(*self._command("puma", "-b", "tcp://127.0.0.1:0", *flags))

    def worker(self, threads=4, *arguments):
        program = self.inside(self._gems / "bin/hawser-rails")
        return Process(*self._command(f"THREADS={threads}", "ruby", program, *arguments))

    def ruby(self, script):
        """Runs a script, which must succeed."""
        return output_of(*self._command("ruby", "-e", script))

    @staticmethod
    def inside(path):
        """The path as Ruby sees it."""
        return f"/{path.relative_to(SYSTEM)}"

    def _command(self, *words):
        chroot = ("/usr/sbin/chroot", SYSTEM) if Path("/") != SYSTEM else ()
        folder = self.inside(self.folder)
        return (*chroot, "env", "-C", folder, f"PWD={folder}", *self.settings, *words)


class Puma(Process):
    @property
    def address(self):
        self.wait_for("Use Ctrl-C to stop")
        return re.search(r"Listening on http://(127.0.0.1:\d+)", self.output)[1]

    def request(self, path, body=None):
        """Returns the response, with its `text`."""
        server = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        with contextlib.closing(server):
            server.request("POST", path, json.dumps(body))
            response = server.getresponse()
            response.text = response.read().decode()
            assert response.status == 200
            return response

    def post(self, path, body=None):
        return self.request(path, body).text
