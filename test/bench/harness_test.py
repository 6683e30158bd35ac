"""Runs the benchmark's machinery for a moment. It checks deliveries, and no figure."""

import contextlib
import socket
import subprocess
import threading

import pytest
from run import run_once
from scenarios import SCENARIOS
from servers import Server

BRIEF = (
    "backend",
    "calls/16",
    "tls/fanout",
    "chat/paced",
    "chat/flat-out",
    "fanout",
    "patterns",
    "large",
    "actions/16",
    "rails/large",
    "latency/busy",
    "cluster/fanout",
    "cluster/shards",
    "cluster/chat",
)


@pytest.mark.parametrize(
    ("scenario", "system"),
    [
        (each, system)
        for each in SCENARIOS
        for system in each.systems
        # 0.1 takes minutes to build, and Bun needs npm.
        if each.name in BRIEF and not system.startswith(("hawser-0.1", "bun"))
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_every_system_delivers_everything_in_order(scenario, system):
    results = run_once(scenario, system, window=16, warm_up=0, seconds=0.05)
    assert results[scenario.metric] > 0


def serve_with_a_repeat(listener):
    """A NATS server for one subscriber and one publisher, which sends each message twice."""
    peers = [listener.accept()[0].makefile("rwb", buffering=0) for _ in range(2)]
    subscriber, publisher = peers
    with contextlib.suppress(OSError):
        for peer in (*peers, subscriber):
            while not peer.readline().startswith(b"PING"):
                pass
            peer.write(b"PONG\r\n")
        publisher.readline()
        subscriber.write(2 * (b"MSG room.0 1 128\r\n" + publisher.readline()))
        publisher.read()


def test_the_generator_fails_a_server_that_repeats_a_message():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve_with_a_repeat, args=[listener], daemon=True).start()
        server = Server("nats", pid=0, port=listener.getsockname()[1], http=0, admin=0)
        result = subprocess.run(server.generator({"mode": "throughput"}), capture_output=True)
    assert (result.returncode, result.stderr) == (1, b"generator: a message came out of order\n")
