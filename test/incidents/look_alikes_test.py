"""Everyday scenes that resemble an incident, and must not be called one."""

import time

import pytest

from harness import publish, workers
from harness.keys import Signer, bearer


@pytest.fixture
def stage(on_stage, broker):
    return on_stage(broker)


def test_the_default_pool_absorbs_a_surge_by_growing(stage):
    stage.performing(50, "demo#sleep", 50, rate=200)
    stage.stays_healthy(10)
    assert stage.broker.metric("hawser_executor_threads") >= 10


def test_one_burst(on_stage, start_broker):
    stage = on_stage(start_broker("--demo-channel", *workers(4)))
    stage.performing(24, "demo#sleep", 200, rate=1 / 60, burst=1)
    stage.stays_healthy(10)
    assert stage.broker.metric("hawser_commands_total", action="sleep") == 24


def test_a_slow_call_now_and_then(stage):
    stage.performing(5, "demo#sleep", 1, rate=50)
    stage.performing(1, "demo#sleep", 2500, rate=1 / 6)
    stage.stays_healthy(14)
    assert stage.broker.metric("hawser_slow_commands_total", action="sleep") >= 2


def test_a_slow_tail_of_a_busy_action(stage):
    stage.performing(100, "demo#sleep", 1200, *[1] * 100, rate=50)
    stage.stays_healthy(10)
    assert stage.broker.metric("hawser_slow_commands_total", action="sleep") >= 3


def test_one_client_keeps_making_a_mistake(stage):
    stage.performing(5, "demo#echo", rate=100)
    stage.performing(1, "demo#misspelt", rate=10)
    stage.stays_healthy(10)
    assert stage.broker.metric("hawser_errors_total", code="NOT_FOUND") > 50


def test_an_action_that_turns_some_callers_down(on_stage, start_channel_server):
    stage = on_stage(start_channel_server())
    stage.performing(10, "probe#obey", "reject", "", "", "", rate=50)
    stage.stays_healthy(10)
    assert stage.broker.metric("hawser_commands_total", action="obey", outcome="refused") > 50


def test_a_stray_client_with_no_token(on_stage, start_broker, tmp_path):
    signer = Signer(tmp_path)
    stage = on_stage(start_broker(*signer.flags))
    stage.broker.connect(**bearer(signer.token()))
    stage.knocking(1)
    stage.stays_healthy(10)
    assert stage.broker.metric("hawser_errors_total", code="UNAUTHENTICATED") > 5


def test_many_clients_arrive_and_stay(stage):
    stage.knocking(50, stay=60)
    stage.stays_healthy(10)
    assert stage.broker.metric("hawser_connections") > 400


def test_short_lived_clients_that_say_goodbye(stage):
    def visit():
        client = stage.broker.connect()
        client.call(publish("news"))
        client.half_close()
        client.wait_for_end()

    stage.repeat(20, visit)
    stage.stays_healthy(10)
    assert stage.broker.metric("hawser_connects_total") > 150


def test_a_backend_restarts_in_a_moment(on_stage, front, backend):
    stage = on_stage(front())
    stage.performing(5, "app#echo", rate=50)
    backend.stop()
    time.sleep(0.2)
    backend.start()
    stage.stays_healthy(8)
    assert stage.broker.metric("hawser_backend_calls_total", outcome="unreached") > 0


def test_redis_pauses_once(on_stage, start_broker, redis):
    stage = on_stage(start_broker("--redis", redis.url))
    stage.crowd(5, publish("news"), rate=50)
    with redis.frozen():
        stage.wait(1)
    stage.stays_healthy(8)
    assert max(sample["reply_p99_seconds"] for sample in stage.history()["samples"]) > 0.5
