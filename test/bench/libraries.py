"""Timing the Python and TypeScript libraries, beside NATS's own for Node.

One process on the load's core has two clients, and one publishes to the other. It keeps at most
`window` messages on their way. They have `size` bytes, or if that is 0, from 0 to 255.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from servers import BUILT, HERE, LOAD_CORE, Results, Server, run_for_results, start

_PYTHON = ("env", f"PYTHONPATH={BUILT}/client/python/site", "/usr/bin/python3", "-B")
_NODE = ("node", f"{HERE}/node/main.js")

# The server and the command of each.
CLIENTS = {
    "python": ("hawser", (*_PYTHON, f"{HERE}/python_timer.py", "asyncio")),
    "python-blocking": ("hawser", (*_PYTHON, f"{HERE}/python_timer.py", "blocking")),
    "node": ("hawser", (*_NODE, "grpc")),
    "node-ws": ("hawser-ws", (*_NODE, "ws")),
    "browser": ("hawser-ws", ("/usr/bin/python3", "-B", f"{HERE}/page_timer.py", "page")),
    "node-nats": ("nats", (*_NODE, "nats")),
    "node-nats-callback": ("nats", (*_NODE, "nats-callback")),
    "node-nats-3-callback": ("nats", (*_NODE, "nats-3-callback")),
}


@contextlib.contextmanager
def start_server(client: str) -> Iterator[Server]:
    with start(CLIENTS[client][0]) as server:
        yield replace(server, protocol=client)


def measure(server: Server, workload: Mapping[str, object]) -> Results:
    command = CLIENTS[server.protocol][1]
    return run_for_results([*LOAD_CORE, *command, str(server.port), json.dumps(workload)])
