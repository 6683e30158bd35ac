"""Ten thousand clients with RS256 tokens arrive at once, and then all hang up and return.

Meanwhile a bystander times its own messages. The arguments are the broker's port and process id,
and a file with a token on each line.
"""

import json
import multiprocessing
import resource
import statistics
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

from harness import publish, subscribe
from harness.keys import bearer
from harness.peer import Peer


def cpu_seconds(pid: str) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def connect_all(address: str, tokens: list[str]) -> list[Peer]:
    peers = [
        Peer(address, subscribe(f"user.{number}"), **bearer(token))
        for number, token in enumerate(tokens)
    ]
    for peer in peers:
        assert not peer.next("reply").HasField("error")
    return peers


def stay(address: str, token: str, parent: Connection) -> None:
    """Publishes to itself every 5 ms. Each time it is asked, it sends its round trips so far."""
    peer = Peer(address, subscribe("user.stays"), **bearer(token))
    peer.next("reply")
    while True:
        trips = []
        while not parent.poll(0.005):
            start = time.monotonic()
            peer.request(publish("user.stays"))
            peer.next("message")
            trips.append(time.monotonic() - start)
        parent.recv()
        parent.send(trips)


def main() -> None:
    port, pid, path = sys.argv[1:]
    address, (own, *tokens) = f"127.0.0.1:{port}", Path(path).read_text().split()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    here, there = multiprocessing.Pipe()
    bystander = multiprocessing.Process(target=stay, args=(address, own, there), daemon=True)
    bystander.start()

    def round_trips(phase: str) -> dict[str, float]:
        here.send(None)
        trips = here.recv() or [0]
        return {f"{phase}_p50": statistics.median(trips), f"{phase}_worst": max(trips)}

    round_trips("start")
    start, cpu = time.monotonic(), cpu_seconds(pid)
    peers = connect_all(address, tokens)
    results = {
        "value": len(peers) / (time.monotonic() - start),
        "per_cpu_second": len(peers) / (cpu_seconds(pid) - cpu),
    }
    results |= round_trips("arriving")
    start = time.monotonic()
    for peer in peers:
        peer.close()
    peers = connect_all(address, tokens)
    results["returning_per_second"] = len(peers) / (time.monotonic() - start)
    print(json.dumps(results | round_trips("returning")))
    bystander.kill()


if __name__ == "__main__":
    main()
