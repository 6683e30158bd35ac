"""A backend's streams wait for Redis, but no worker does."""

import pytest
from observing import wait_until_down

from harness import Code, code_of, join, perform, publish, wait_until, workers
from harness.backend import effects


@pytest.fixture
def start_front(front, proxy):
    return lambda *flags: front("--redis", proxy.url, "--allow-topics", ">", *workers(1), *flags)


def stream(topic):
    return {"stream": {"topic": topic}}


def broadcast(topic, data):
    return {"broadcast": {"topic": topic, "data": data}}


def test_joins_that_wait_for_their_streams_leave_the_only_worker_free(backend, proxy, start_front):
    backend.script["Join"] = lambda call: effects(stream(call.params["topic"]))
    node = start_front()
    clients = [node.connect() for _ in range(5)]
    with proxy.holding("look"):
        for number, client in enumerate(clients):
            client.request(join("app", topic=f"t{number}"), perform("app", "echo", "next"))
        wait_until(lambda: len(backend.calls["Join"]) == 5)
        node.wait_for_pool(active=0, queued=5)
        assert backend.calls["echo"] == []
    for number, client in enumerate(clients):
        assert client.expect("stream_change").topic == f"t{number}"
        assert [client.expect("reply").data for _ in range(2)] == [b"", b"next"]
        node.publish(publish(f"t{number}"))
        assert client.expect("message").offset == 1


def test_effects_keep_their_order_across_waits(backend, start_front):
    backend.script["act"] = effects(
        {"reply": b"done"},
        broadcast("a", b"too early"),
        stream("a"),
        {"state": b"kept"},
        stream("b"),
        broadcast("a", b"heard"),
    )
    backend.script["echo"] = lambda call: effects({"reply": call.state})
    client = start_front().connect()
    replies = client.call_all([join("app"), perform("app", "act"), perform("app", "echo")])
    assert [reply.data for reply in replies] == [b"", b"done", b"kept"]
    assert [client.expect("stream_change").topic for _ in "ab"] == ["a", "b"]
    assert client.expect("message").data == b"heard"


def test_a_tick_parks_too_and_no_command_overtakes_it(backend, proxy, start_front):
    backend.timers["tick"] = 20
    node = start_front()
    client = node.connect()
    client.call(join("app"))
    with proxy.holding("look"):
        backend.script["tick"] = effects(stream("t"), {"state": b"ticked"})
        wait_until(proxy.held.is_set)
        backend.script["echo"] = lambda call: effects({"reply": call.state})
        client.request(perform("app", "echo"))
        node.wait_for_pool(active=0, queued=1)
    assert client.expect("stream_change").topic == "t"
    assert client.expect("reply").data == b"ticked"


@pytest.mark.parametrize("trouble", ["outage", "deadline"])
def test_a_join_whose_stream_fails_is_undone(backend, proxy, start_front, trouble):
    backend.script["Join"] = effects(stream("t"), {"transmit": b"never"})
    node = start_front("--handler-timeout", "1s" if trouble == "deadline" else "1m")
    client = node.connect()
    with proxy.holding("look"):
        client.request(join("app"))
        wait_until(proxy.held.is_set)
        if trouble == "outage":
            proxy.cut()
            wait_until_down(node)
        expected = Code.UNAVAILABLE if trouble == "outage" else Code.DEADLINE_EXCEEDED
        assert code_of(client.expect("reply")) == expected
    client.request(perform("app", "act"))
    assert code_of(client.expect("reply")) == Code.NOT_FOUND
    assert node.metric("hawser_subscriptions") == 0


def test_a_client_that_vanishes_while_parked_is_left_once(backend, proxy, start_front):
    backend.script["Join"] = effects(stream("t"))
    node = start_front()
    client = node.connect()
    with proxy.holding("look"):
        client.request(join("app"))
        wait_until(proxy.held.is_set)
        client.cancel()
        node.wait_for_metric("hawser_disconnects_total", 1, reason="client_closed")
    node.wait_for_metric("hawser_connections", 0)
    assert len(backend.calls["Leave"]) == 1
    assert node.metric("hawser_subscriptions") == 0
