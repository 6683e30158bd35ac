"""The connect hook, and channels that cannot be bypassed (promise 8)."""

import pytest

from harness import Code, code_of, join, offsets, perform, publish, subscribe, workers


@pytest.mark.parametrize("without", ["hook", "channels"])
def test_a_hook_or_a_channel_alone_closes_plain_topics(start_channel_server, without):
    broker = start_channel_server(without=without)
    client = broker.connect()
    for command in (publish("a"), subscribe("a"), subscribe(">"), subscribe("a", last=1)):
        client.refused(command, Code.PERMISSION_DENIED)
    assert broker.refusal(publish("a")).code() == Code.PERMISSION_DENIED


def test_allow_topics_opens_only_what_lies_wholly_inside_it(start_channel_server):
    broker = start_channel_server("--allow-topics", "open.*", "--allow-topics", "news.>")
    client = broker.connect()
    client.call_all(map(subscribe, ["open.a", "open.*", "news.*.b", "news.>"]))
    client.call_all(map(publish, ["open.a", "news.a.b"]))
    for topic in ("open", "open.a.b", "open.>", "*.a", ">", "news"):
        client.refused(subscribe(topic), Code.PERMISSION_DENIED)
    client.refused(publish("open.a.b"), Code.PERMISSION_DENIED)
    assert broker.refusal(publish("open.a"), publish("shut")).code() == Code.PERMISSION_DENIED
    assert offsets(broker.publish(publish("open.a"))) == [2]


def test_the_hook_grants_publishing_and_subscribing_apart_and_per_client(start_channel_server):
    broker = start_channel_server()
    reader, writer = broker.connect(may_subscribe="a.>"), broker.connect(may_publish="a.*")
    reader.call(subscribe("a.b"))
    reader.refused(publish("a.b"), Code.PERMISSION_DENIED)
    writer.refused(subscribe("a.b"), Code.PERMISSION_DENIED)
    writer.call(publish("a.b"))
    broker.publish(publish("a.b"), may_publish="a.b")
    assert offsets(reader.messages(2)) == [1, 2]


def test_streaming_a_topic_grants_nothing_on_it(start_channel_server):
    client = start_channel_server().connect()
    client.call(join("probe", stream="a"))
    client.refused(publish("a"), Code.PERMISSION_DENIED)
    client.refused(subscribe("a"), Code.PERMISSION_DENIED)


@pytest.mark.parametrize("pattern", [">", "*", "a.*"])
def test_a_channel_cannot_be_made_to_stream_a_pattern(start_channel_server, pattern):
    broker = start_channel_server()
    broker.connect().refused(join("probe", stream=pattern), Code.INVALID_ARGUMENT)
    assert broker.metric("hawser_subscriptions") == 0


def test_the_hooks_identity_is_welcomed_seen_by_channels_and_sent_along(start_channel_server):
    broker = start_channel_server("--allow-topics", "a")
    client = broker.connect(user="ann")
    assert client.welcome.identity == "ann"
    client.call_all([join("probe"), subscribe("a"), publish("a")])
    assert client.call(perform("probe", "identity")).data == b"ann"
    broker.publish(publish("a"), user="bob")
    assert [message.sender for message in client.messages(2)] == ["ann", "bob"]


def test_commands_wait_for_a_slow_hook(start_channel_server, gate):
    broker = start_channel_server()
    client = broker.open(on_connect="wait", may_publish="a")
    client.request(publish("a"))
    broker.wait_for_metric("hawser_executor_active_threads", 1)
    assert client.take_all() == []
    gate.open()
    client.expect("welcome")
    assert code_of(client.expect("reply")) == Code.OK


@pytest.mark.parametrize(
    ("order", "code", "reconnect"),
    [
        ("reject", Code.PERMISSION_DENIED, False),
        ("throw", Code.INTERNAL, False),
        ("unavailable", Code.UNAVAILABLE, True),
    ],
)
def test_a_client_that_the_hook_refuses_runs_nothing(start_channel_server, order, code, reconnect):
    broker = start_channel_server(*workers(1), "--allow-topics", ">")
    client = broker.open(on_connect=order)
    client.request(publish("a"))
    assert client.wait_for_end() == code
    goodbye = client.expect("goodbye")
    assert (goodbye.cause, goodbye.reconnect, goodbye.last_sequence) == ("rejected", reconnect, 0)
    broker.wait_for_metric("hawser_disconnects_total", 1, reason="rejected")
    assert broker.refusal(publish("a"), on_connect=order).code() == code
    assert offsets(broker.publish(publish("a"))) == [1]
