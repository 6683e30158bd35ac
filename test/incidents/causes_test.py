"""Incidents that leave the cores idle, staged against the real broker. Stage has the checks."""

import re
import threading
import time

import pytest

from harness import KIB, Cli, join, perform, publish, subscribe, workers
from harness.backend_process import BackendProcess
from harness.keys import Signer, bearer


def sleeping(seconds):
    """An answer for a backend's script."""
    return lambda call: time.sleep(seconds) or b""


def raising(call):
    raise RuntimeError("on purpose")


@pytest.fixture
def demo(on_stage, start_broker):
    return lambda *flags: on_stage(start_broker("--demo-channel", "--allow-topics", ">", *flags))


@pytest.fixture
def probes(on_stage, start_channel_server):
    return lambda *flags: on_stage(start_channel_server("--demo-channel", *flags))


@pytest.fixture
def app(demo, backend):
    """`backend` serves the channel "app"."""
    return lambda *flags: demo("--channel-backend", f"app={backend.address}", *flags)


def fill(redis):
    redis("CONFIG", "SET", "maxmemory", 1)


def empty(redis):
    redis("CONFIG", "SET", "maxmemory", 0)


# The pool.


def test_long_actions_get_one_steady_figure(demo):
    stage = demo(*workers(4))
    crowd = stage.performing(60, "demo#sleep", 4000, rate=6)
    stage.expect(pool_too_small=r"needs 2[2-6] workers.* --max (2[89]|3[0-2])$", hold=8)
    stage.cure("pool_too_small")
    crowd.stop()
    stage.ends()


def test_a_step_that_overruns_the_backend_is_taken_back(app, backend):
    calls = []

    def congested(call):
        calls.append(call)
        time.sleep(0.05 * (1 + (len(calls) / 20) ** 2))
        calls.pop()
        return b""

    backend.script["act"] = congested
    stage = app()
    crowd = stage.performing(400, "app#act")
    stage.begin()
    stage.expect(pool_too_small="--max 80$")
    assert stage.cure("pool_too_small", steps=3) == ["pool --max 80", "pool --max 64"]
    assert "More workers will not help" in stage.findings()["pool_too_small"]["advice"]
    crowd.stop()
    stage.ends()


def test_a_small_pool_is_cured_by_one_step(demo):
    stage = demo(*workers(4))
    stage.performing(50, "demo#sleep", 50, rate=200)
    stage.expect(pool_too_small=r"^demo#sleep takes 5.* --max 1[34]$", hold=3)
    assert "Pool too small: demo#sleep" in stage.hawser.output("stats")
    stage.cure("pool_too_small", measure=3)
    incident = stage.ends()["pool_too_small"]
    assert re.fullmatch(
        r"The queue cleared after the pool's maximum went from 4 to 1[34]\.", incident["ending"]
    )
    assert re.search(
        r"warning: Pool too small: .* is over, after .*info: Healthy: ", stage.broker.log, re.DOTALL
    )


def test_clients_that_wait_for_replies_get_workers_in_steps(demo):
    stage = demo(*workers(4))
    stage.performing(40, "demo#sleep", 200)  # So many that 24 workers are clearly too few.
    stage.expect(pool_too_small="--max 12$", hold=4)
    assert stage.cure("pool_too_small", steps=4) == [f"pool --max {n}" for n in (12, 24, 42)]
    stage.ends()


def test_handlers_that_share_a_lock_are_not_given_more_workers_twice(probes):
    stage = probes(*workers(4))
    crowd = stage.performing(30, "turnstile#pass")
    stage.expect(pool_too_small="--max 12$")
    assert len(stage.cure("pool_too_small", steps=2)) == 1
    assert "did not raise" in stage.findings()["pool_too_small"]["evidence"]
    crowd.stop()
    stage.ends()


def test_a_capped_channel_is_told_to_raise_its_cap(demo, config):
    stage = demo(*config('channel-workers = ["demo=2"]'))
    stage.performing(30, "demo#sleep", 100, rate=30)
    stage.expect(pool_too_small="Set the channel's cap to [56].")
    config('channel-workers = ["demo=6"]')
    stage.broker.reload()
    stage.ends()


def test_timers_alone_fill_the_pool(app, backend):
    backend.timers = {"tick": 1000}
    stage = app(*workers(4))

    def tick(call):
        time.sleep(0.3)
        stage.count_a_success()
        return b""

    backend.script["tick"] = tick
    for _ in range(30):  # Timers that were in step would make bursts.
        stage.broker.connect().call(join("app"))
        time.sleep(1 / 30)
    stage.expect(pool_too_small="app#tick takes 3", hold=4)
    stage.cure("pool_too_small", steps=3)
    stage.ends()


def test_saturation_that_recurs_in_short_bursts(demo):
    stage = demo(*workers(4))
    stage.performing(24, "demo#sleep", 200, rate=1 / 3, burst=1)
    stage.expect(recurring_bursts=r"About every [23].*demo#sleep.* --max 12$", hold=6)
    stage.cure("recurring_bursts", measure=6)
    stage.ends()


# Queues beside idle workers.


def test_a_stuck_handler_grows_into_a_jam_by_another_action(probes, gate):
    stage = probes(*workers(4))
    first = stage.broker.connect()
    first.send(join("probe"), perform("probe", "linger"))
    stage.expect(stuck_handler="probe#linger has been running", hold=0)
    for client in [stage.broker.connect() for _ in range(6)]:
        client.send(join("probe"), *[perform("probe", "obey", "wait")] * 20)
    stage.wait_until(lambda findings: "probe#obey" in findings["stuck_handler"]["advice"])
    assert stage.broker.get("/readyz")[0] == 503
    assert stage.broker.get("/healthz")[0] == 200
    first.cancel()
    gate.open()
    incident = stage.ends()["stuck_handler"]
    assert incident["culprit"] == "probe#obey"
    assert re.search(r"4 of at most 4 workers stuck, and 1\d\d", incident["finding"]["evidence"])
    assert stage.broker.get("/readyz")[0] == 200


def test_a_busy_client_is_not_blamed_for_another_clients_stuck_handler(probes, gate):
    stage = probes()
    stage.broker.connect().send(join("probe"), *[perform("probe", "obey", "wait")] * 2)
    stage.performing(1, "demo#sleep", 10, rate=4, burst=24)
    stage.expect(stuck_handler="probe#obey")
    gate.open()
    stage.ends()


def test_a_connect_hook_that_does_not_return(probes, gate):
    stage = probes()
    stage.performing(5, "demo#echo", rate=20)
    arrivals = stage.repeat(5, lambda: stage.broker.open(on_connect="wait"))
    stage.expect(stuck_handler="broker#connect has been running", hold=8)
    arrivals.stop()
    gate.open()
    stage.ends()


def test_one_client_queues_fifteen_long_actions(demo):
    stage = demo()
    stage.performing(5, "demo#echo", rate=20)
    client = stage.broker.connect()
    client.send(join("demo"), *[perform("demo", "sleep", 3000)] * 15)
    id = client.welcome.connection_id
    stage.expect(hot_connection=f"Connection {id} .*demo#sleep", hold=9)
    assert stage.cure("hot_connection") == [f"disconnect {id}"]
    incident = stage.ends()["hot_connection"]
    assert incident["culprit"] == f"connection {id}"
    assert "1 connection had been disconnected" in incident["ending"]


def test_ten_equal_clients_overload_their_own_queues(demo):
    stage = demo()
    crowd = stage.performing(10, "demo#sleep", 100, rate=200)
    found = stage.expect(hot_connection="10 connections, .* share is demo#sleep, which takes 10")
    assert "disconnect" not in found["hot_connection"]["advice"]
    crowd.stop()
    stage.ends()
    assert stage.broker.metric("hawser_executor_queue_length") == 0


# Backends.


def test_a_dead_backend(app, backend):
    stage = app()
    stage.performing(10, "app#echo", rate=50)
    backend.stop()
    stage.expect(backend_failing="backend of channel app does not answer.* app#echo fails")
    backend.start()
    stage.ends()


def test_a_backend_that_hangs_in_its_calls_gets_no_more_workers(app, backend):
    stage = app()
    crowd = stage.performing(100, "app#act", rate=25)
    stage.wait(2)
    stage.begin()
    backend.script["act"] = backend.hang
    stage.expect(backend_failing=r"hangs: .* time out after 3 s")
    backend.released.set()
    crowd.stop()
    stage.ends()


def test_a_frozen_backend(demo, unix_address):
    with BackendProcess(unix_address) as backend:
        stage = demo("--channel-backend", f"app={backend.address}")
        stage.performing(100, "app#echo", rate=50)
        with backend.frozen():
            stage.begin()
            stage.expect(backend_failing="backend of channel app")
        stage.ends()


def test_a_backend_that_throws(app, backend):
    stage = app()
    stage.performing(5, "app#act", rate=10)
    stage.wait(1)
    stage.begin()
    backend.script["act"] = raising
    stage.expect(backend_failing="of its calls with an error. app#act fails")
    del backend.script["act"]
    stage.ends()


def test_a_slow_backend_is_a_symptom_with_a_name(app, backend):
    backend.script["act"] = sleeping(2)
    stage = app()
    stage.performing(30, "app#act", rate=5)
    stage.expect(commands_slow="app#act, which takes 2.* in its backend")
    del backend.script["act"]
    stage.ends()


def test_a_dead_connect_backend(demo, backend):
    stage = demo("--connect-backend", backend.address)
    backend.stop()
    stage.knocking(5)
    stage.expect(backend_failing="connect backend does not answer")
    assert stage.broker.metric("hawser_errors_total", code="UNAVAILABLE") > 10
    backend.start()
    stage.ends()


def test_a_connect_backend_that_hangs(demo, backend):
    backend.script["Connect"] = backend.hang
    stage = demo("--connect-backend", backend.address)
    knocking = stage.knocking(4, stay=5)
    stage.expect(backend_failing="connect backend hangs")
    backend.released.set()
    stage.wait(3)
    knocking.stop()
    stage.ends()


# Redis.


def test_redis_is_away(demo, redis):
    stage = demo("--redis", redis.url)
    stage.crowd(5, publish("news"), rate=50)
    with redis.down():
        stage.expect(backplane_down="Publishes fail")
    assert stage.ends()["backplane_down"]["ending"] == "Redis came back."


def test_redis_refuses_writes_for_lack_of_replicas(demo, redis):
    stage = demo("--redis", redis.url)
    stage.crowd(5, publish("news"), rate=2)
    redis("CONFIG", "SET", "min-replicas-to-write", 1)
    stage.expect(backplane_down="NOREPLICAS", hold=8)
    redis("CONFIG", "SET", "min-replicas-to-write", 0)
    stage.ends()


def test_redis_is_full(demo, redis):
    stage = demo("--redis", redis.url)
    stage.crowd(5, publish("news"), rate=50)
    fill(redis)
    stage.expect(backplane_full="maxmemory")
    empty(redis)
    stage.ends()


def test_a_neighbour_keeps_redis_busy(demo, start_redis):
    redis = start_redis("enable-debug-command yes")
    stage = demo("--redis", redis.url)
    stage.crowd(5, publish("news"), rate=50)
    neighbour = stage.repeat(10, lambda: redis("DEBUG", "SLEEP", 0.8))
    stage.expect(backplane_slow="Redis takes up to")
    assert max(sample["wait_p99_seconds"] for sample in stage.history()["samples"]) > 0.25
    assert stage.hawser.json("stats")["now"]["reply_p99_seconds"] > 0.5
    neighbour.stop()
    stage.ends()


# Failures and refusals.


def test_an_action_that_mostly_fails(probes):
    stage = probes()
    stage.performing(5, "demo#echo", rate=200)
    crowd = stage.performing(5, "probe#obey", "reject", "reject", "reject", "", rate=20)
    stage.expect(action_failing=r"[678]\d% of the calls of probe#obey .*PERMISSION_DENIED")
    crowd.stop()
    stage.ends()


def test_a_deploy_drops_an_action_that_some_clients_still_call(app, backend):
    stage = app()
    stage.performing(20, "app#echo", rate=100)
    stage.performing(6, "app#act", rate=6)
    stage.wait(1)
    stage.begin()
    backend.actions = ["echo"]
    stage.expect(action_failing="broker#unknown .*NOT_FOUND")
    backend.actions = ["act", "echo"]
    stage.ends()


def test_an_action_that_often_fails_is_a_symptom(probes):
    stage = probes()
    crowd = stage.performing(5, "probe#obey", "unavailable", *[""] * 4, rate=40)
    stage.expect(commands_failing="probe#obey .*UNAVAILABLE")
    crowd.stop()
    stage.ends()


def test_every_client_has_a_bad_token(demo, tmp_path):
    signer = Signer(tmp_path)
    stage = demo(*signer.flags)
    stage.hawser = Cli(stage.broker, token=signer.token(admin=True))
    knocking = stage.knocking(20)
    stage.expect(clients_refused="100% of new clients .*UNAUTHENTICATED")
    knocking.stop()
    stage.ends()


def test_the_broker_is_at_its_limit_of_connections(probes):
    stage = probes("--max-connections", 5, "--allow-topics", ">")
    stage.repeat(100, lambda: stage.broker.publish(publish("news")))
    stage.crowd(5, publish("news"), rate=20)
    knocking = stage.knocking(2)
    stage.expect(clients_refused="Raise --max-connections")
    knocking.stop()
    stage.ends()


def test_a_reconnect_storm(demo):
    stage = demo()
    knocking = stage.knocking(40, stay=1)
    stage.expect(reconnect_storm="Clients connect at [34]")
    knocking.stop()
    stage.ends()


def test_tokens_that_expire_as_soon_as_they_are_issued(demo, tmp_path):
    signer = Signer(tmp_path)
    stage = demo(*signer.flags)
    mended = threading.Event()

    def stay_connected():
        while not mended.is_set():
            stage.broker.connect(**bearer(signer.token(ttl=1))).wait_for_end()

    try:
        for _ in range(40):
            stage.repeat(1, stay_connected)
        stage.expect(reconnect_storm="Clients connect at")
    finally:
        mended.set()
    stage.ends()


def test_a_subscriber_that_never_reads(demo):
    stage = demo()
    stalled = stage.broker.connect(own_socket=True)
    stalled.call(subscribe("news"))
    stalled.stop_reading()
    stage.broker.connect().call_all([publish("news", bytes(512 * KIB))] * 7)
    for _ in range(24):
        stage.broker.publish(publish("news", bytes(512 * KIB)))
    stage.begin()
    id = stalled.welcome.connection_id
    stage.expect(slow_subscribers=rf"connection {id} \(")
    assert stage.hawser.json("connections", "--sort", "unsent")["connections"][0]["id"] == id
    stalled.cancel()
    stage.ends()


def test_a_broker_that_drains(probes, gate):
    stage = probes()
    stage.broker.connect().send(join("probe"), perform("probe", "obey", "wait"))
    stage.broker.wait_for_pool(active=1, queued=0)
    stage.broker.process.terminate()
    stage.expect(draining="1 handler running", hold=3)
    gate.open()
    assert stage.broker.wait_for_exit() == 0


# Two causes at once.


def test_a_dead_backend_and_a_small_pool(app, backend):
    stage = app(*workers(4))
    stage.performing(5, "app#echo", rate=10)
    backend.stop()
    stage.performing(40, "demo#sleep", 100, rate=60)
    stage.expect(backend_failing="channel app", pool_too_small="demo#sleep", hold=4)
    stage.cure("pool_too_small")
    backend.start()
    stage.ends()


def test_a_full_redis_and_a_hot_connection(demo, redis):
    stage = demo("--redis", redis.url)
    stage.crowd(5, publish("news"), rate=20)
    stage.performing(5, "demo#echo", rate=20)
    fill(redis)
    stage.broker.connect().send(join("demo"), *[perform("demo", "sleep", 50)] * 1000)
    stage.expect(backplane_full="maxmemory", hot_connection="demo#sleep")
    stage.cure("hot_connection")
    empty(redis)
    stage.ends()


def test_a_stuck_handler_and_a_failing_action(probes, gate):
    stage = probes()
    stage.broker.connect().send(join("probe"), perform("probe", "obey", "wait"))
    crowd = stage.performing(5, "demo#sleep", "soon", rate=20)
    stage.expect(stuck_handler="probe#obey", action_failing="demo#sleep .*INVALID_ARGUMENT")
    gate.open()
    crowd.stop()
    stage.ends()


def test_a_slow_redis_and_a_small_pool(demo, start_redis):
    redis = start_redis("enable-debug-command yes")
    stage = demo("--redis", redis.url, *workers(4))
    stage.crowd(5, publish("news"), rate=10)
    stage.performing(40, "demo#sleep", 100, rate=60)
    neighbour = stage.repeat(10, lambda: redis("DEBUG", "SLEEP", 1.5))
    stage.expect(backplane_slow="Redis takes", pool_too_small="demo#sleep", hold=4)
    stage.cure("pool_too_small")
    neighbour.stop()
    stage.ends()
