"""Each limit takes effect just past its value, is named, and is counted."""

import re
from pathlib import Path

import pytest

from harness import (
    KIB,
    MIB,
    Code,
    code_of,
    failure,
    join,
    leave,
    perform,
    publish,
    subscribe,
    wait_until,
    workers,
)
from harness.backend import effects
from harness.peer import GREETING, wait_until_closed
from harness.web import dial, grpc_only

HITS = "hawser_limit_hits_total"


def limits_hit(broker):
    samples = broker.scrape().samples
    return {labels["limit"]: value for name, labels, value in samples if name == HITS and value}


def pairs(count):
    return {f"k{i}": "" for i in range(count)}


def test_the_docs_table_has_every_limit_with_its_default(broker):
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    rows = re.findall(r"^\| `--([a-z-]+)` \| (\S+) \|.*\| (.*) \|$", page, re.MULTILINE)
    labels = {labels["limit"] for name, labels, _ in broker.scrape().samples if name == HITS}
    assert {option for option, _, counter in rows if counter == f"`{option}`"} == labels
    reference = (Path(__file__).parents[2] / "docs/options.md").read_text()
    for option, default, _ in rows:
        assert re.search(rf"`--{option} \S+` \| {default} \|", reference), option


@pytest.mark.parametrize(
    ("limit", "value", "within", "beyond"),
    [
        ("max-message-size", 10, [publish("a", bytes(10))], publish("a", bytes(9), {"k": "v"})),
        ("max-message-size", 10, [join("demo")], perform("demo", "echo", bytes(11))),
        ("max-headers", 2, [publish("a", headers=pairs(2))], publish("a", headers=pairs(3))),
        ("max-params", 2, [join("demo", **pairs(2))], join("demo", "b", **pairs(3))),
        ("max-params-size", 4, [join("demo", k="123")], join("demo", "b", k="1234")),
        ("max-subscriptions", 2, [subscribe("a"), subscribe("b.*")], subscribe("c")),
        ("max-channels", 2, [join("demo", "a"), join("demo", "b")], join("demo", "c")),
        ("max-state-size", "64KiB", [join("demo", k="x" * 9000)], join("demo", "b", k="x" * 9000)),
        ("max-command-rate", 2, [subscribe("a"), publish("b")], publish("b")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_command_past_a_limit_fails_alone(start_broker, limit, value, within, beyond):
    broker = start_broker(f"--{limit}", value, "--demo-channel")
    client = broker.connect()
    *accepted, refused, after = map(client.reply, client.request(*within, beyond, leave("x")))
    assert {code_of(reply) for reply in [*accepted, after]} == {Code.OK}
    assert code_of(refused) == Code.RESOURCE_EXHAUSTED
    assert f"(--{limit})" in refused.error.message
    assert limits_hit(broker) == {limit: 1}


def test_the_command_rate_recovers(start_broker):
    client = start_broker("--max-command-rate", 10).connect()

    def codes(count):
        return [code_of(client.reply(id)) for id in client.request(*[publish("a")] * count)]

    assert codes(12) == [Code.OK] * 10 + [Code.RESOURCE_EXHAUSTED] * 2
    wait_until(lambda: codes(1) == [Code.OK])


@pytest.mark.parametrize(
    ("limit", "value", "command"),
    [
        ("max-frame-commands", 2, publish("a")),
        ("max-frame-size", "2MiB", publish("a", bytes(900 * KIB))),
    ],
    ids=["commands", "size"],
)
def test_a_frame_past_a_limit_runs_nothing(start_broker, limit, value, command):
    broker = start_broker(f"--{limit}", value)
    client = broker.connect()
    client.call_all([command] * 2)
    client.send(*[command] * 3)
    assert client.wait_for_end() == Code.RESOURCE_EXHAUSTED
    assert f"(--{limit})" in client.expect("goodbye").reason
    assert f"(--{limit})" in broker.refusal(*[command] * 3).details()
    assert limits_hit(broker) == {limit: 2}
    assert broker.metric("hawser_messages_published_total") == 2


def test_a_unary_publish_past_a_limit_is_counted(start_broker):
    broker = start_broker("--max-headers", 1)
    assert "(--max-headers)" in broker.refusal(publish("a", headers=pairs(2))).details()
    assert limits_hit(broker) == {"max-headers": 1}


@pytest.mark.parametrize(
    "limit",
    [
        "max-connections",
        pytest.param(
            "max-streams-per-socket", marks=grpc_only("a WebSocket has a socket to itself")
        ),
    ],
)
def test_a_stream_too_many_is_invited_back(start_broker, limit):
    broker = start_broker(f"--{limit}", 2)
    first, _, third = broker.connect(), broker.connect(), broker.open()
    assert third.wait_for_end() == Code.RESOURCE_EXHAUSTED
    goodbye = third.expect("goodbye")
    assert (goodbye.cause, goodbye.reconnect) == ("rejected", True)
    assert f"(--{limit})" in goodbye.reason
    assert limits_hit(broker) == {limit: 1}
    first.cancel()
    broker.wait_for_metric("hawser_connections", 1)
    broker.connect()


def test_an_overdue_admission_is_ended_while_its_hook_still_runs(start_channel_server, gate):
    broker = start_channel_server("--auth-timeout", "1s", *workers(1))
    client = broker.open(on_connect="wait")
    assert client.wait_for_end() == Code.RESOURCE_EXHAUSTED
    assert "(--auth-timeout)" in client.expect("goodbye").reason
    assert limits_hit(broker) == {"auth-timeout": 1}


def test_sockets_without_a_call_are_closed_and_a_quiet_stream_is_not(start_broker):
    broker = start_broker("--auth-timeout", "1s")
    quiet = broker.connect()
    sockets = []
    for listener in ("grpc", "admin"):
        for words in (b"", GREETING[:10], GREETING):
            sockets.append(dial(broker.addresses[listener]))
            sockets[-1].sendall(words)
    for socket in sockets:
        wait_until_closed(socket)
    quiet.call(publish("a"))


def test_a_handler_is_cancelled_at_its_deadline(start_channel_server):
    broker = start_channel_server("--handler-timeout", "500ms")
    client = broker.connect()
    client.call(join("probe"))
    assert client.call(perform("probe", "linger")).data == b"overdue"
    assert limits_hit(broker) == {"handler-timeout": 1}


@pytest.mark.parametrize(("limit", "value"), [("max-queue", 8), ("max-queue-size", "80KiB")])
def test_a_full_queue_pauses_streams_and_refuses_calls(start_channel_server, gate, limit, value):
    broker = start_channel_server(f"--{limit}", value, "--allow-topics", "a", *workers(8))
    clients = [broker.connect() for _ in range(8)]
    commands = (join("probe", on_joined="wait"), *[publish("a", bytes(KIB))] * 10)
    ids = [client.request(*commands) for client in clients]
    broker.wait_for_pool(active=8, queued=80)
    assert broker.metric("hawser_paused_connections") == 8
    assert f"(--{limit})" in broker.refusal(publish("a")).details()
    assert limits_hit(broker) == {limit: 9}
    gate.open()
    for client, own in zip(clients, ids, strict=True):
        assert {code_of(client.reply(id)) for id in own} == {Code.OK}


def test_a_backends_state_counts_towards_the_connections_share(backend, front):
    backend.script["act"] = lambda call: effects({"transmit": b"sent"}, {"state": call.data})
    client = front("--max-state-size", "128KiB").connect()
    client.call_all([join("app"), perform("app", "act", bytes(20 * KIB))])
    reply = client.reply(*client.request(perform("app", "act", bytes(40 * KIB))))
    assert ("(--max-state-size)" in reply.error.message, reply.error.transient) == (True, True)
    client.call(perform("app", "echo"))
    assert len(backend.calls["echo"][0].state) == 20 * KIB
    assert len(client.drain()) == 1  # No effect of the refused answer applied.


def test_a_full_history_forgets_and_says_so_with_a_gap(start_broker):
    broker = start_broker("--history-size", "1MiB")
    first, *_ = [broker.publish(publish("a", bytes(256 * KIB)))[0] for _ in range(8)]
    assert limits_hit(broker).keys() == {"history-size"}
    assert broker.metric("hawser_history_bytes") <= MIB
    client = broker.connect()
    client.call(subscribe("a", since=first))
    client.expect("gap")


def test_a_capped_channel_leaves_workers_for_the_others(start_channel_server, gate):
    broker = start_channel_server(*workers(4), "--channel-workers", "probe=2")
    clients = [broker.connect() for _ in range(6)]
    ids = [client.request(join("probe", on_joined="wait")) for client in clients]
    broker.wait_for_pool(active=2, queued=4)
    broker.connect().call_all([join("counter"), perform("counter", "count")])
    gate.open()
    for client, (id,) in zip(clients, ids, strict=True):
        assert code_of(client.reply(id)) == Code.OK


@pytest.mark.parametrize("setting", ["nowhere=1", "demo", "demo=0"])
def test_a_bad_cap_stops_start_up(setting):
    assert "--channel-workers" in failure("--demo-channel", "--channel-workers", setting)
