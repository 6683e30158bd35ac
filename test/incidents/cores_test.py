"""Incidents and look-alikes that keep a core busy. The broker has one, and its clients the rest."""

import contextlib
import os
import subprocess

import pytest

from harness import KIB, SERVER, publish, workers

CORE, *OTHER_CORES = sorted(os.sched_getaffinity(0))
pytestmark = pytest.mark.skipif(not OTHER_CORES, reason="the clients need a core of their own")


@pytest.fixture
def demo(on_stage, start_broker):
    os.sched_setaffinity(0, OTHER_CORES)
    return lambda *flags: on_stage(
        start_broker("-c", CORE, SERVER, "--demo-channel", *flags, program="taskset")
    )


@contextlib.contextmanager
def neighbours(count):
    """Processes that compute on the broker's core, for a minute at most."""
    command = ["taskset", "-c", str(CORE), "bash", "-c", "while ((SECONDS < 60)); do :; done"]
    with contextlib.ExitStack() as processes:
        for _ in range(count):
            processes.callback(processes.enter_context(subprocess.Popen(command)).kill)
        yield


def load(stage, *arguments):
    return stage.hawser.background("load", *arguments, "--duration", "40s")


@pytest.mark.parametrize("pool", [(), workers(32)], ids=["elastic", "32 workers"])
def test_a_computing_handler_is_cpu_bound_whatever_the_pool(demo, pool):
    stage = demo(*pool)
    crowd = stage.performing(20, "demo#spin", 20)
    stage.expect(cpu_bound="demo#spin computes", hold=3)
    crowd.stop()
    stage.ends()


def test_other_processes_take_the_cpu(demo):
    stage = demo()
    stage.performing(20, "demo#spin", 10, rate=50)
    with neighbours(5):
        stage.expect(cpu_starved="Other processes take the CPU", hold=3)
    stage.ends()


def test_large_messages_outrun_delivery(demo):
    stage = demo()
    with load(stage, "--rate", 60, "--size", "512KiB", "--subscribers", 200):
        stage.expect(delivery_backlog="Messages wait", hold=0)
    stage.ends()


def test_busy_neighbours_that_hurt_nobody_are_no_incident(demo):
    stage = demo()
    stage.crowd(5, publish("news"), rate=200)
    with neighbours(2):
        stage.stays_healthy(8)
    assert stage.broker.metric("hawser_cpu_wait_seconds_total") > 0


def test_broadcasts_to_a_thousand_are_no_incident(demo):
    stage = demo()
    with load(stage, "--rate", 5, "--connections", 1, "--subscribers", 1000):
        stage.stays_healthy(8)
    assert stage.broker.metric("hawser_messages_delivered_total") >= 10_000


def test_a_bulk_publisher_that_keeps_up_is_no_incident(demo):
    stage = demo()
    client, batch = stage.broker.connect(), [publish("bulk", bytes(KIB // 8))] * 20_000
    stage.repeat(1000, lambda: (client.send(*batch), client.drain()))
    stage.stays_healthy(7)
    assert stage.broker.metric("hawser_messages_published_total") >= 100_000
