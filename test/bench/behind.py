"""cable.ru behind Hawser, beside the same application on Puma."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace

from servers import HERE, SERVER_CORE, Results, Server, running, start

# The protocol of each, which says who publishes: a Rails action, or a service.
BEHIND = {"hawser-rails": "cable", "hawser-rails-direct": "cable-direct"}


@contextlib.contextmanager
def start_server(system: str) -> Iterator[Server]:
    """A broker and hawser-rails share one core, and their CPU and memory are summed."""
    if system not in BEHIND:
        with start(system) as server:
            yield replace(server, overrides={"any_order": int(system == "action-cable")})
        return
    with tempfile.TemporaryDirectory() as folder, start("hawser-ws") as broker:
        gem = f"{folder}/hawser-rails.gem"
        for command in (
            [HERE.parents[1] / "client/rails/build-gem", gem],
            ["gem", "install", "--local", "--ignore-dependencies", "-N", "-i", folder, gem],
        ):
            subprocess.run(command, check=True, capture_output=True)
        cable = {"adapter": "hawser", "worker_url": f"grpc://127.0.0.1:{broker.admin}"}
        settings = os.environ | {"GEM_HOME": folder, "CABLE": json.dumps(cable)}
        command = [*SERVER_CORE, f"{folder}/bin/hawser-rails", "-eproduction", HERE / "cable.ru"]
        with running(command, cwd=folder, env=settings, stderr=subprocess.PIPE) as rails:
            if not any(b"attached to" in line for line in rails.stderr):
                raise RuntimeError("hawser-rails did not start")
            pids = f"{broker.pid},{rails.pid}"
            yield replace(broker, protocol=BEHIND[system], overrides={"pid": pids})


def measure(server: Server, workload: Mapping[str, object]) -> Results:
    """Action Cable would take minutes over a wide window, and gains nothing from one."""
    narrow = {"window": min(workload["window"], 16)} if server.overrides.get("any_order") else {}
    return server.measure({**workload, **narrow})
