"""Stages each kind of incident against the real broker, and checks its diagnosis."""

import json
import re

import pytest

from harness import KIB, Cli, join, perform, publish, subscribe, wait_until, workers


class Watch:
    """Follows the diagnosis through the broker's own record, which has every second."""

    def __init__(self, broker):
        self._broker = broker

    def samples(self):
        return json.loads(self._broker.get("/history.json")[1])["samples"]

    def findings(self):
        stats = json.loads(self._broker.get("/status.json")[1])
        return {f["state"]: f"{f['evidence']} {f['advice']}" for f in stats["diagnosis"]}

    def wait_for(self, state, saying=""):
        """Returns the finding's text."""

        def text():
            found = self.findings().get(state, "")
            return saying in found and found

        return wait_until(text, self.findings)

    def wait_seconds(self, seconds):
        wanted = len(self.samples()) + seconds
        wait_until(lambda: len(self.samples()) >= wanted)

    def ends_healthy_after_only(self, *states):
        self.wait_for("healthy")
        self._broker.wait_for_metric("hawser_diagnosis", 1, state="healthy")
        incidents = json.loads(self._broker.get("/history.json")[1])["incidents"]
        findings = [incident["finding"] for incident in incidents]
        assert {finding["state"] for finding in findings} == set(states), findings


def load(broker, action, data, connections, rate, channel="demo", seconds=40):
    return Cli(broker).background(
        *("load", "--channel", channel, "--action", action, "--data", data),
        *("--connections", connections, "--rate", rate, "--duration", f"{seconds}s"),
    )


def test_a_small_pool_is_cured_by_following_the_advice(start_broker):
    broker = start_broker("--demo-channel", *workers(4))
    watch, hawser = Watch(broker), Cli(broker)
    with load(broker, "sleep", 50, connections=50, rate=200):
        text = watch.wait_for("pool_too_small")
        assert text.startswith("demo#sleep takes 5")
        assert broker.metric("hawser_diagnosis", state="pool_too_small") == 1
        assert "Pool too small: demo#sleep" in hawser.output("stats")
        hawser.output(*re.search(r"Run: hawser (pool --max \d+)", text)[1].split())
        broker.wait_for_metric("hawser_executor_queue_length", 0)
        watch.ends_healthy_after_only("pool_too_small")
    assert re.search(r"warning: Pool too small: .*info: Healthy: ", broker.log, re.DOTALL)


def test_the_default_pool_absorbs_the_same_burst_by_growing(broker):
    watch = Watch(broker)
    with load(broker, "sleep", 50, connections=50, rate=200):
        watch.wait_seconds(4)
        assert broker.metric("hawser_executor_threads") >= 10
        watch.ends_healthy_after_only()


@pytest.mark.parametrize("pool", [(), workers(32)], ids=["elastic", "32 workers"])
def test_a_computing_handler_is_cpu_bound_whatever_the_pool(start_broker, pool):
    broker = start_broker("--demo-channel", *pool)
    watch, cores = Watch(broker), int(broker.metric("hawser_cpu_cores"))
    with load(broker, "spin", 20, connections=20 * cores, rate=60 * cores):
        assert "demo#spin computes" in watch.wait_for("cpu_bound")
    broker.wait_for_pool(active=0, queued=0)
    watch.ends_healthy_after_only("cpu_bound")


def test_handlers_that_never_return_are_named_and_fail_readiness(start_channel_server, gate):
    broker = start_channel_server(*workers(4))
    watch = Watch(broker)
    for client in [broker.connect() for _ in range(6)]:
        client.send(join("probe"), *[perform("probe", "obey", "wait")] * 20)
    # It is noticed at the first sample after 5 s, which may be almost a second later.
    said = re.search(r"probe#obey has been running for ([\d.]+) s", watch.wait_for("stuck_handler"))
    assert float(said[1]) >= 5
    assert broker.metric("hawser_executor_longest_running_seconds") > 5
    wait_until(lambda: broker.get("/readyz")[0] == 503)
    assert broker.get("/healthz")[0] == 200
    gate.open()
    watch.ends_healthy_after_only("stuck_handler")
    assert broker.get("/readyz")[0] == 200


def test_a_subscriber_that_never_reads_is_listed(broker):
    watch, hawser = Watch(broker), Cli(broker)
    stalled = broker.connect(own_socket=True)
    stalled.call(subscribe("load"))
    stalled.stop_reading()
    with hawser.background(
        *("load", "--rate", 100, "--size", "64KiB", "--subscribers", 2, "--duration", "40s")
    ):
        id = stalled.welcome.connection_id
        watch.wait_for("slow_subscribers", saying=f"connection {id} (")
        assert hawser.json("connections", "--sort", "unsent")["connections"][0]["id"] == id
        stalled.cancel()
        watch.ends_healthy_after_only("slow_subscribers")


def test_large_messages_that_outrun_delivery_are_a_backlog(broker):
    watch = Watch(broker)
    with Cli(broker).background(
        *("load", "--rate", 60, "--size", "512KiB", "--subscribers", 200, "--duration", "40s")
    ):
        watch.wait_for("delivery_backlog")
    watch.ends_healthy_after_only("delivery_backlog")


def test_one_connection_that_floods_its_queue_is_named(broker, client):
    watch = Watch(broker)
    client.send(join("demo"))
    for _ in range(2000):
        client.send(perform("demo", "sleep", 10))
    text = watch.wait_for("hot_connection")
    command = f"disconnect {client.welcome.connection_id}"
    assert text.endswith(command)
    Cli(broker).output(*command.split())
    watch.ends_healthy_after_only("hot_connection")


def test_broadcasts_to_a_thousand_are_no_incident(broker, client):
    watch = Watch(broker)
    with Cli(broker).background(
        *("load", "--rate", 5, "--connections", 1, "--subscribers", 1000, "--duration", "40s")
    ):
        wait_until(lambda: broker.metric("hawser_messages_delivered_total") >= 20_000)
        watch.ends_healthy_after_only()


def test_a_bulk_publisher_that_keeps_up_is_no_incident(broker, client):
    watch, batch = Watch(broker), [publish("bulk", bytes(KIB // 8))] * 20_000
    while len(watch.samples()) < 4:
        client.send(*batch)
        client.drain()
    watch.ends_healthy_after_only()


def test_handlers_that_share_a_lock_are_not_given_more_workers_twice(start_channel_server):
    broker = start_channel_server(*workers(4))
    watch = Watch(broker)
    with load(broker, "pass", "", connections=40, rate=80, channel="turnstile"):
        watch.wait_for("pool_too_small", saying="hawser pool --max")
        Cli(broker).output("pool", "--max", 12)
        assert "hawser pool" not in watch.wait_for("pool_too_small", saying="did not raise")
    broker.kill()
