"""The incident that Hawser exists for: an action takes 0.5 s, and Rails has four threads."""

import contextlib
import json
import re
import signal
import threading
import time

import pytest
from cable import Cable
from process import ROOT
from prometheus import scraping

from harness import WEB, wait_until

CONFIG = ROOT / "metrics/prometheus/prometheus.yml"
CLIENTS = 40
RATE = 16  # Actions a second: twice what four threads can do.


class Users:
    """Each naps in turn, reconnects when it is told to, and notes how long its answers took."""

    def __init__(self, broker):
        self._broker = broker
        self._done = threading.Event()
        self.waits = []
        self._cables = [self._connect() for _ in range(CLIENTS)]
        self._threads = [threading.Thread(target=self._listen, args=[n]) for n in range(CLIENTS)]
        self._threads.append(threading.Thread(target=self._act))
        for thread in self._threads:
            thread.start()

    def close(self):
        self._done.set()
        for cable in self._cables:
            cable.socket.abort()
        for thread in self._threads:
            thread.join()

    def _connect(self):
        cable = Cable(self._broker.web)
        cable.subscribe()
        return cable

    def _act(self):
        start, sent = time.monotonic(), 0
        while not self._done.wait(start + sent / RATE - time.monotonic()):
            with contextlib.suppress(Exception):  # It is reconnecting.
                self._cables[sent % CLIENTS].perform("nap", seconds=0.5, text=time.time())
            sent += 1

    def _listen(self, number):
        while not self._done.is_set():
            with contextlib.suppress(Exception):  # The test is over.
                for frame in iter(self._cables[number].next, None):
                    if "message" in frame:
                        self.waits.append(time.time() - frame["message"])
            self._cables[number].close()
            if not self._done.is_set():
                self._cables[number] = self._connect()


def findings(broker):
    return {each["state"]: each for each in json.loads(broker.get("/status.json")[1])["diagnosis"]}


@pytest.fixture
def prometheus(tmp_path, running):
    return lambda broker: running(scraping(broker.addresses["http"], CONFIG, tmp_path))


def test_the_queue_shows_and_the_advice_cures_it(start_broker, start_worker, running, prometheus):
    broker = start_broker(*WEB)
    value = prometheus(broker).value
    small = start_worker(broker, threads=4, drain_period=1)
    users = running(contextlib.closing(Users(broker)))

    wait_until(lambda: value("hawser_executor_queue_length") >= 30)
    wait_until(lambda: value("hawser_executor_active_threads") == 4)
    wait_until(lambda: value("hawser_rails_busy_threads") == 4)
    assert value("hawser_executor_oldest_wait_seconds") > 1
    finding = wait_until(lambda: findings(broker).get("rails_saturated"))
    assert "TestChannel#nap" in finding["evidence"]
    assert list(findings(broker)) == ["rails_saturated"]
    threads = int(re.search(r"worker_pool_size to (\d+)", finding["advice"])[1])
    assert threads > RATE * 0.5
    wait_until(lambda: max(users.waits) > 2)

    start_worker(broker, threads)
    small.popen.send_signal(signal.SIGTERM)
    assert small.popen.wait(60) == 0
    wait_until(lambda: max(users.waits[-2 * RATE :]) < 0.9)
    wait_until(lambda: value("hawser_executor_queue_length") == 0)
    wait_until(lambda: "healthy" in findings(broker))
