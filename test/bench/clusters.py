"""Several brokers and what joins them, all on the one core that a lone server would have."""

import contextlib
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from servers import Server, free_ports, start

SLOTS = 16384


def _joined(values: Iterable[int]) -> str:
    return ",".join(map(str, values))


def _as_one(first: Server, subscribed: Sequence[Server], redis: Sequence[Server]) -> Server:
    """The publisher connects to `first`. The CPU of all of them counts."""
    overrides = {
        "pid": _joined({server.pid for server in (first, *subscribed, *redis)}),
        "subscriber_ports": _joined(server.port for server in subscribed),
    }
    if redis:
        overrides["redis_pid"] = _joined(server.pid for server in redis)
    return replace(first, overrides=overrides)


def _ask(redis: Server, *command: object) -> str:
    words = ["redis-cli", "-p", str(redis.port), *map(str, command)]
    return subprocess.check_output(words, text=True)


@contextlib.contextmanager
def _redis(shards: int) -> Iterator[list[Server]]:
    with contextlib.ExitStack() as stack:
        if shards == 1:
            yield [stack.enter_context(start("redis"))]
            return
        buses = free_ports(shards)
        nodes = [
            stack.enter_context(
                start("redis", "--cluster-enabled", "yes", "--cluster-port", str(bus))
            )
            for bus in buses
        ]
        for n, node in enumerate(nodes):
            first, last = n * SLOTS // shards, (n + 1) * SLOTS // shards - 1
            _ask(node, "CLUSTER", "ADDSLOTSRANGE", first, last)
            _ask(node, "CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])
        deadline = time.monotonic() + 60
        while not all("cluster_state:ok" in _ask(node, "CLUSTER", "INFO") for node in nodes):
            if time.monotonic() > deadline:
                raise RuntimeError("the Redis Cluster did not form")
            time.sleep(0.1)
        yield nodes


@contextlib.contextmanager
def start_cluster(system: str, brokers: int = 3, shards: int = 1) -> Iterator[Server]:
    """Redis alone, or brokers on it: one for the publisher, and the others for the subscribers."""
    with _redis(shards) as redis, contextlib.ExitStack() as stack:
        if system == "redis":
            yield redis[0]
            return
        url = f"--redis=redis://127.0.0.1:{redis[0].port}"
        nodes = [stack.enter_context(start(system, url)) for _ in range(brokers)]
        yield replace(_as_one(nodes[0], nodes[1:], redis), protocol="grpc-acks")


@contextlib.contextmanager
def start_pair(system: str) -> Iterator[Server]:
    """Two brokers on Redis, or two NATS servers with a route. Connections take turns at them."""
    with contextlib.ExitStack() as stack:
        if system != "nats":
            redis = stack.enter_context(start("redis"))
            url = f"--redis=redis://127.0.0.1:{redis.port}"
            nodes = [stack.enter_context(start(system, url)) for _ in range(2)]
            yield _as_one(nodes[0], nodes, [redis])
            return
        routes = [f"nats://127.0.0.1:{port}" for port in free_ports(2)]
        flags = ("--cluster_name", "bench", "--routes", routes[0])
        nodes = [stack.enter_context(start(system, "--cluster", own, *flags)) for own in routes]
        time.sleep(1)  # For the route.
        yield _as_one(nodes[0], nodes, [])


@contextlib.contextmanager
def start_one(system: str, on_redis: bool, flags: Sequence[str]) -> Iterator[Server]:
    """One broker, alone or on a Redis."""
    with contextlib.ExitStack() as stack:
        if on_redis:
            flags = (
                *flags,
                f"--redis=redis://127.0.0.1:{stack.enter_context(start('redis')).port}",
            )
        yield stack.enter_context(start(system, *flags))
