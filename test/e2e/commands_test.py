"""Commands run in order and are answered; a bad one fails alone (promises 1 and 7)."""

import pytest

from harness import (
    MIB,
    Code,
    code_of,
    data_of,
    join,
    kinds,
    leave,
    offsets,
    pb,
    perform,
    publish,
    span,
    subscribe,
    unsubscribe,
)


def test_welcome_comes_first_and_states_the_limits(broker):
    first, second = broker.connect().welcome, broker.connect().welcome
    assert first.connection_id not in ("", second.connection_id)
    assert first.server_version != ""
    assert first.heartbeat_interval_ms == 55_000
    assert first.max_message_size == MIB
    assert first.max_frame_size == 4 * MIB
    assert first.max_frame_commands == 65_536
    assert first.identity == ""


def test_commands_of_every_kind_are_answered_once_and_in_order(client):
    cycle = [
        join("demo"),
        publish("a"),
        publish("a"),
        publish("b"),
        subscribe("c"),
        perform("demo", "echo"),
        publish("not.*"),
        unsubscribe("c"),
        leave("demo"),
    ]
    ids = [id for _ in range(50) for id in client.request(*cycle)]
    replies = [client.expect("reply") for _ in ids]
    assert [reply.id for reply in replies] == ids
    assert [reply.sequence for reply in replies] == span(1, len(ids))
    assert client.drain() == []


def test_a_command_without_an_id_is_answered_only_if_it_fails(client):
    client.send(publish("a"), publish("a"), publish(""), publish("a"), join("demo"))
    (event,) = client.drain()
    assert (event.reply.id, event.reply.sequence) == (0, 3)
    assert code_of(event.reply) == Code.INVALID_ARGUMENT


def test_any_id_is_echoed_even_if_repeated(client):
    ids = [2**64 - 1, 7, 7]
    client.send(*(pb.Command(id=id, publish=publish("a").publish) for id in ids))
    assert [client.expect("reply").id for _ in ids] == ids


def test_a_publish_reply_says_where_the_message_landed(client):
    a1, a2, b1, a3 = (r.position for r in client.call_all(map(publish, "aaba")))
    assert offsets([a1, a2, b1, a3]) == [1, 2, 1, 3]
    assert 0 < a1.epoch == a2.epoch == a3.epoch < 2**53


def test_a_subscribe_reply_says_where_delivery_starts(client):
    newest = client.call_all(map(publish, "aaa"))[-1].position
    reply = client.call(subscribe("a"))
    assert (reply.position, reply.head) == (newest, 3)
    assert not client.call(subscribe("b.*")).HasField("position")


def test_an_action_returns_its_data(client):
    client.call(join("demo"))
    assert client.call(perform("demo", "echo", b"\0\xff")).data == b"\0\xff"


def test_commands_accepted_before_a_half_close_run_and_are_answered(broker, client):
    reader = broker.connect()
    reader.call(subscribe("a"))
    ids = client.request(join("demo"), perform("demo", "sleep", 50))
    ids += [id for n in range(100) for id in client.request(publish("a", n))]
    client.half_close()
    assert client.wait_for_end() == Code.OK
    assert [event.reply.id for event in client.take_all() if event.HasField("reply")] == ids
    assert offsets(reader.messages(100)) == span(1, 100)
    broker.wait_for_metric("hawser_disconnects_total", 1, reason="client_closed")


def test_a_stream_that_half_closes_at_once_is_welcomed_and_ends_well(broker):
    client = broker.open()
    client.half_close()
    assert client.wait_for_end() == Code.OK
    client.expect("welcome")


BAD_COMMANDS = {
    "no kind": (pb.Command(), Code.INVALID_ARGUMENT, "command"),
    "empty topic": (publish(""), Code.INVALID_ARGUMENT, "topic"),
    "long topic": (publish("é" * 128), Code.INVALID_ARGUMENT, "255"),
    "control character": (publish("a\nb"), Code.INVALID_ARGUMENT, "control"),
    "publish to *": (publish("a.*"), Code.INVALID_ARGUMENT, "wildcard"),
    "publish to >": (publish(">"), Code.INVALID_ARGUMENT, "wildcard"),
    "> in the middle": (subscribe("a.>.b"), Code.INVALID_ARGUMENT, ">"),
    "empty subscription": (subscribe(""), Code.INVALID_ARGUMENT, "topic"),
    "large data": (publish("a", bytes(MIB + 1)), Code.RESOURCE_EXHAUSTED, "max-message-size"),
    "large headers": (
        publish("a", bytes(MIB), {"k": "v"}),
        Code.RESOURCE_EXHAUSTED,
        "max-message-size",
    ),
    "large action": (
        perform("demo", "echo", bytes(MIB + 1)),
        Code.RESOURCE_EXHAUSTED,
        "max-message-size",
    ),
    "unknown channel": (join("nowhere"), Code.NOT_FOUND, "nowhere"),
    "unknown handle": (perform("nobody", "echo"), Code.NOT_FOUND, "nobody"),
    "unknown action": (perform("demo", "dance"), Code.NOT_FOUND, "dance"),
    "handle in use": (join("demo"), Code.ALREADY_EXISTS, "demo"),
    "bad action data": (perform("demo", "sleep", "soon"), Code.INVALID_ARGUMENT, "soon"),
    "binary action data": (
        perform("demo", "sleep", b"\xff"),
        Code.INVALID_ARGUMENT,
        "milliseconds",
    ),
}


@pytest.mark.parametrize(("command", "code", "cause"), BAD_COMMANDS.values(), ids=BAD_COMMANDS)
def test_a_bad_command_names_its_cause_and_spares_its_neighbours(client, command, code, cause):
    client.call_all([join("demo"), subscribe(">")])
    _, bad, _ = client.request(publish("a", "before"), command, publish("a", "after"))
    reply = client.reply(bad)
    assert code_of(reply) == code
    assert cause in reply.error.message
    assert data_of(client.messages(2)) == ["before", "after"]
    assert kinds(client.drain()) == ["reply", "reply"]


def test_subscriptions_are_limited_and_leaving_makes_room(start_broker):
    client = start_broker("--max-subscriptions", 2).connect()
    client.call_all([subscribe("a"), subscribe("b.*"), subscribe("a")])
    assert "max-subscriptions" in client.refused(subscribe("c"), Code.RESOURCE_EXHAUSTED)
    client.call_all([unsubscribe("a"), subscribe("c")])


def test_the_demo_channel_is_off_by_default(start_broker):
    start_broker().connect().refused(join("demo"), Code.NOT_FOUND)
