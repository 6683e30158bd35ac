"""Ten thousand clients with RS256 tokens reconnect at once, while others go on publishing.

It takes the broker's port and process id, and a file of tokens, one on each line.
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
    """Publishes to itself every 5 ms until it is told to stop, and sends back the round trips."""
    parent.recv()
    peer = Peer(address, subscribe("user.stays"), **bearer(token))
    peer.next("reply")
    parent.send("ready")
    trips = []
    while not parent.poll(0.005):
        start = time.monotonic()
        peer.request(publish("user.stays"))
        peer.next("message")
        trips.append(time.monotonic() - start)
    parent.send(trips)


def main() -> None:
    port, pid, path = sys.argv[1:]
    address, (own, *tokens) = f"127.0.0.1:{port}", Path(path).read_text().split()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    here, there = multiprocessing.Pipe()
    multiprocessing.Process(target=stay, args=(address, own, there), daemon=True).start()
    peers = connect_all(address, tokens)
    here.send("begin")
    here.recv()
    start, cpu = time.monotonic(), cpu_seconds(pid)
    for peer in peers:
        peer.close()
    peers = connect_all(address, tokens)
    elapsed, cpu = time.monotonic() - start, cpu_seconds(pid) - cpu
    here.send("end")
    trips = here.recv()
    results = {"value": len(peers) / elapsed, "per_cpu_second": len(peers) / cpu}
    print(json.dumps(results | {"others_p50": statistics.median(trips), "others_worst": max(trips)}))


if __name__ == "__main__":
    main()
