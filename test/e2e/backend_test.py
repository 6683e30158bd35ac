"""What a channel backend and a connect backend can do."""

import grpc
import pytest

from harness import (
    KIB,
    Code,
    data_of,
    failure,
    join,
    kinds,
    leave,
    pb,
    perform,
    publish,
    subscribe,
    wait_until,
)
from harness.backend import effects
from harness.keys import Certificate
from hawser.v1.backend_pb2 import ConnectResponse


def test_a_call_carries_all_that_is_known_of_the_instance(backend, front):
    backend.script["Connect"] = ConnectResponse(identity="ann")
    backend.script["Join"] = effects({"state": b"\xff"})
    client = front("--connect-backend", backend.address).connect()
    client.call_all([join("app", room="1"), perform("app", "act", b"\0data"), leave("app")])
    calls = [*backend.calls["Join"], *backend.calls["act"], *backend.calls["Leave"]]
    assert [(call.state, call.data) for call in calls] == [
        (b"", b""),
        (b"\xff", b"\0data"),
        (b"\xff", b""),
    ]
    for call in calls:
        assert (call.channel, call.identity, dict(call.params)) == ("app", "ann", {"room": "1"})
        assert call.connection_id == client.welcome.connection_id


def test_an_actions_key_reaches_the_backend_which_can_broadcast_under_it(backend, front):
    backend.script["act"] = lambda call: effects(
        {"broadcast": {"topic": "t", "idempotency_key": call.idempotency_key}}
    )
    broker = front()
    broker.connect().call_all([join("app"), *[perform("app", "act", key="é 1")] * 2, leave("app")])
    assert [call.idempotency_key for call in backend.calls["act"]] == ["é 1"] * 2
    assert backend.calls["Leave"][0].idempotency_key == ""
    assert broker.metric("hawser_messages_published_total") == 1


def test_each_instance_has_its_own_state(backend, front):
    backend.script["act"] = lambda call: effects(
        {"reply": call.state}, {"state": call.state + call.data}
    )
    client = front().connect()
    client.call_all([join("app", "a"), join("app", "b")])
    largest = bytes(64 * KIB)
    steps = [("a", 1), ("b", largest), ("a", 2), ("a", ""), ("b", "")]
    replies = client.call_all([perform(handle, "act", data) for handle, data in steps])
    assert [reply.data for reply in replies] == [b"", b"", b"1", b"12", largest]


def test_effects_apply_in_order(backend, front):
    backend.script["act"] = effects(
        {"broadcast": {"topic": "t", "data": b"too early"}},
        {"stream": {"topic": "t"}},
        {"broadcast": {"topic": "t", "data": b"heard", "headers": {"k": "v"}}},
        {"transmit": b"private"},
        {"stop_streaming": "t"},
        {"broadcast": {"topic": "t", "data": b"too late"}},
        {"reply": b"done"},
    )
    client = front().connect()
    assert client.call_all([join("app"), perform("app", "act")])[1].data == b"done"
    assert not client.expect("stream_change").stopped
    message = client.expect("message")
    assert (message.data, dict(message.headers)) == (b"heard", {"k": "v"})
    assert client.expect("transmission") == pb.Transmission(handle="app", data=b"private")
    assert client.expect("stream_change").stopped
    assert client.drain() == []


def test_a_rejection_keeps_earlier_effects_and_ignores_later_ones(backend, front):
    error = {"code": Code.NOT_FOUND.value[0], "message": "no such order"}
    backend.script["act"] = effects({"transmit": b"1"}, {"reject": error}, {"transmit": b"2"}, {})
    client = front().connect()
    client.call(join("app"))
    assert client.refused(perform("app", "act"), Code.NOT_FOUND) == "no such order"
    assert data_of(event.transmission for event in client.drain()) == ["1"]


def test_a_rejected_join_leaves_nothing_behind(backend, front):
    backend.script["Join"] = effects({"stream": {"topic": "t"}}, {"reject": {}})
    broker = front()
    client = broker.connect()
    client.refused(join("app"), Code.PERMISSION_DENIED)
    client.refused(perform("app", "act"), Code.NOT_FOUND)
    assert (broker.metric("hawser_subscriptions"), backend.calls["Leave"]) == (0, [])


@pytest.mark.parametrize("reason", ["banned", "é" * 100 * KIB], ids=["short", "long"])
def test_a_backend_can_end_the_connection(backend, front, reason):
    backend.script["act"] = effects({"disconnect": {"reason": reason, "reconnect": True}})
    client = front().connect()
    client.send(join("app"), perform("app", "act"))
    goodbye = client.next("goodbye")
    assert (goodbye.cause, goodbye.reason[:9], goodbye.reconnect) == ("kicked", reason[:9], True)
    assert client.wait_for_end() == Code.ABORTED
    wait_until(lambda: len(backend.calls["Leave"]) == 1)


def test_leave_runs_when_a_client_vanishes_and_may_broadcast(backend, front):
    backend.script["Leave"] = effects({"broadcast": {"topic": "t", "data": b"gone"}})
    broker = front("--allow-topics", "t")
    listener, client = broker.connect(), broker.connect()
    listener.call(subscribe("t"))
    client.call(join("app"))
    client.cancel()
    assert listener.expect("message").data == b"gone"


def test_a_timer_ticks_with_the_state_until_the_instance_leaves(backend, front):
    backend.timers = {"tick": 10}
    backend.script["tick"] = lambda call: effects(
        {"transmit": call.state}, {"state": call.state + b"."}
    )
    broker = front()
    client = broker.connect()
    client.call(join("app"))
    assert data_of(client.next("transmission") for _ in range(3)) == ["", ".", ".."]
    client.refused(perform("app", "tick"), Code.NOT_FOUND)
    client.call(leave("app"))
    client.take_all()
    assert client.drain() == []
    ticks = len(backend.calls["Leave"][0].state)
    broker.wait_for_metric("hawser_handler_duration_seconds_count", ticks, action="tick")


def test_a_redeploy_changes_the_actions_of_instances_that_have_joined(backend, front):
    client = front().connect()
    client.call(join("app"))
    client.refused(perform("app", "new"), Code.NOT_FOUND)
    backend.stop()
    backend.actions = ["new"]
    backend.start()
    client.call_until_it_works(perform("app", "new"))
    client.refused(perform("app", "act"), Code.NOT_FOUND)


def test_unknown_actions_reach_neither_the_backend_nor_the_metrics(backend, front):
    broker = front()
    client = broker.connect()
    client.call(join("app"))
    client.refused(perform("app", "invented"), Code.NOT_FOUND)
    assert "invented" not in backend.calls
    assert "invented" not in broker.scrape().text


def test_a_backend_serves_over_mutual_tls(start_backend, start_broker, tmp_path):
    authority, stranger = Certificate(tmp_path, "authority"), Certificate(tmp_path, "stranger")
    theirs, ours = authority.issue("backend"), authority.issue("broker")
    pairs = [(theirs.key.read_bytes(), theirs.path.read_bytes())]
    credentials = grpc.ssl_server_credentials(pairs, authority.path.read_bytes(), True)
    route = f"--channel-backend=app=tls://{start_backend('127.0.0.1:0', credentials).address}"
    certificate = ("--backend-tls-cert", ours.path, "--backend-tls-key", ours.key)

    def client(trusting, *flags):
        return start_broker(route, "--backend-tls-ca", trusting.path, *flags).connect()

    client(authority, *certificate).call(join("app"))
    client(authority).refused(join("app"), Code.UNAVAILABLE)
    client(stranger, *certificate).refused(join("app"), Code.UNAVAILABLE)


def test_a_backend_serves_over_plain_tcp(start_backend, start_broker):
    address = start_backend("127.0.0.1:0").address
    start_broker("--channel-backend", f"app={address}").connect().call(join("app"))


@pytest.mark.parametrize(
    "route", ["app", "app=", "app=http://127.0.0.1:1", "app=dns:host:1", "=unix:none"]
)
def test_a_bad_route_stops_start_up(route):
    assert "channel" in failure("--channel-backend", route)


def test_a_connect_backend_sees_the_metadata_and_grants_topics(backend, front):
    backend.script["Connect"] = ConnectResponse(identity="ann", publish=["a"], subscribe=["*"])
    broker = front("--connect-backend", backend.address)
    client = broker.connect(**{"cookie": "session=1", "key-bin": b"\xff"})
    [request] = backend.calls["Connect"]
    assert request.metadata["cookie"] == "session=1"
    assert "key-bin" not in request.metadata
    assert "127.0.0.1" in request.peer

    client.call(subscribe("a"))
    broker.publish(publish("a"))
    assert client.expect("message").sender == client.welcome.identity == "ann"
    client.refused(publish("b"), Code.PERMISSION_DENIED)
    client.refused(subscribe("a.b"), Code.PERMISSION_DENIED)


def test_a_connect_backend_turns_a_client_away_before_any_command(backend, front):
    backend.script["Connect"] = ConnectResponse(reject={"message": "log in"}, publish=[">"])
    broker = front("--connect-backend", backend.address)
    client = broker.open()
    client.send(join("app"))
    assert (client.wait_for_end(), client.details) == (Code.UNAUTHENTICATED, "log in")
    assert kinds(client.take_all()) == ["goodbye"]
    assert broker.refusal(publish("a")).code() == Code.UNAUTHENTICATED
    assert backend.calls["Join"] == []
