"""Timing Hawser through the other ways in that its users have."""

import http.client
import json
import os
import random
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from servers import BUILT, LOAD_CORE, Results, Server, run_for_results, running

Workload = Mapping[str, object]


def _hawser(port: int, *arguments: str) -> list[str]:
    return [*LOAD_CORE, str(BUILT / "client/hawser"), f"--server=127.0.0.1:{port}", *arguments]


def _get(server: Server, path: str) -> bytes:
    connection = http.client.HTTPConnection("127.0.0.1", server.http)
    connection.request("GET", path)
    return connection.getresponse().read()


def library(server: Server, workload: Workload) -> Results:
    program = str(BUILT / "test/bench/library_timer")
    return run_for_results([*LOAD_CORE, program, f"127.0.0.1:{server.port}", str(workload["job"])])


def pub_sub(server: Server, workload: Workload) -> Results:
    """Two million lines of 0 to 200 bytes, from a file to a file."""
    rng, count = random.Random(1), 2_000_000
    text = b"".join(rng.randbytes(rng.randrange(101)).hex().encode() + b"\n" for _ in range(10_000))
    flags = str(workload["flags"]).split()
    with tempfile.TemporaryDirectory() as folder:
        source, sink = Path(folder, "in"), Path(folder, "out")
        source.write_bytes(text * (count // 10_000))
        sub = _hawser(server.port, "sub", "lines", f"--count={count}", *flags)
        with (
            source.open() as lines,
            sink.open("w") as out,
            running(sub, stdout=out, stderr=subprocess.PIPE) as subscriber,
        ):
            assert subscriber.stderr and b"subscribed" in subscriber.stderr.readline()
            start = time.monotonic()
            subprocess.run(_hawser(server.port, "pub", "lines"), stdin=lines, check=True)
            assert subscriber.wait() == 0
            elapsed = time.monotonic() - start
        assert flags or sink.read_bytes() == source.read_bytes()
    return {"value": count / elapsed}


def admin_listing(server: Server, _: Workload) -> Results:
    """The slowest of the operator's commands, start to exit, at 10,000 connections."""
    idle = {"mode": "idle", "subscribers": 10_000, "topics": 10_000, "seconds": 60}
    commands = ("stats", "connections --sort=unsent", "topics --sort=subscribers")
    with running(server.generator(idle)) as generator:
        while json.loads(_get(server, "/status.json"))["now"]["subscriptions"] < 10_000:
            assert generator.poll() is None
            time.sleep(0.2)
        times = {}
        for command in (*commands, "connections --limit=10000"):
            start = time.monotonic()
            subprocess.run(_hawser(server.admin, *command.split()), capture_output=True, check=True)
            times[command] = time.monotonic() - start
    return {"value": max(times[command] for command in commands), **times}


def _http_cpu_seconds(server: Server) -> float:
    threads = Path(f"/proc/{server.pid}/task").iterdir()
    names = ("hawser-http", "hawser-reports")
    web = [thread for thread in threads if (thread / "comm").read_text().startswith(names)]
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in web) / 1e9


def scraping(server: Server, _: Workload) -> Results:
    """Fan-out per CPU-second while scraped 100 times a second, over the same while not.

    The scrapes' own CPU time is left out. Short turns alternate, so that drift cancels.
    """
    fanout = {"mode": "throughput", "subscribers": 100, "fan_out": 100, "window": 4096}
    wanted = threading.Event()

    def scrape() -> None:
        os.sched_setaffinity(0, {int(LOAD_CORE[-1])})
        while wanted.is_set():
            _get(server, "/metrics")
            time.sleep(0.01 - time.monotonic() % 0.01)

    quiet = scraped = share = 0.0
    for _turn in range(3):
        quiet += server.measure(fanout)["per_cpu_second"]
        wanted.set()
        scraper = threading.Thread(target=scrape)
        start, cpu = time.monotonic(), _http_cpu_seconds(server)
        scraper.start()
        results = server.measure(fanout)
        wanted.clear()
        scraper.join()
        share = (_http_cpu_seconds(server) - cpu) / (time.monotonic() - start)
        scraped += results["per_second"] / (results["cores"] - share)
    return {"value": scraped / quiet, "scrape_cores": share}
