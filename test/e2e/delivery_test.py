"""Who gets which message, and in what order (promises 2 and 3)."""

import threading

import pytest

from harness import (
    MIB,
    PATIENCE,
    Code,
    data_of,
    kind_of,
    kinds,
    leave,
    offsets,
    pb,
    publish,
    span,
    subscribe,
    unsubscribe,
    workers,
)
from harness.racing import assert_one_order
from hawser.v1.broker_pb2_grpc import BrokerStub


def test_a_message_arrives_with_its_data_headers_and_position(broker, client):
    client.call(subscribe("a"))
    data, headers = bytes(range(256)), {"trace": "é1", "empty": ""}
    position = broker.connect().call(publish("a", data, headers)).position
    assert client.expect("message") == pb.Message(
        topic="a", data=data, headers=headers, offset=1, epoch=position.epoch
    )


@pytest.mark.parametrize(
    "topic", ["chat:Z2lk", "room 7/é", "a*.b>", "a..b", pytest.param("x" * 255, id="longest")]
)
def test_an_unusual_topic_is_ordinary(client, topic):
    client.call_all([subscribe(topic), publish(topic)])
    assert client.next("message").topic == topic


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("a.b", {"a.b"}),
        ("*", {"a"}),
        ("a.*", {"a.b"}),
        ("*.b", {"a.b", "ab.b"}),
        ("a.>", {"a.b", "a.b.c"}),
        ("*.*.>", {"a.b.c"}),
        (">", {"a", "a.b", "a.b.c", "ab.b"}),
    ],
)
def test_a_pattern_matches_old_and_new_topics_by_token(client, pattern, matched):
    client.call_all([publish("a"), publish("a.b.c"), subscribe(pattern)])
    client.call_all(map(publish, ["a", "a.b", "a.b.c", "ab.b"]))
    assert {message.topic for message in client.messages(len(matched))} == matched
    assert client.drain() == []


def test_all_subscribers_see_racing_publishers_in_one_order(start_broker):
    broker = start_broker(*workers(4))
    readers = [broker.connect() for _ in range(3)]
    for reader, topic in zip(readers, ["a.b", "a.*", ">"], strict=True):
        reader.call(subscribe(topic))
    writers = {name: broker.connect(own_socket=True) for name in "wxyz"}
    assert_one_order("a.b", writers, readers, each=500)


def test_overlapping_subscriptions_deliver_once_until_the_last_ends(client):
    topics = ["a.b", "a.*", "*.b", ">"]
    client.call_all(map(subscribe, topics))
    for topic in topics:
        client.call(publish("a.b", topic))
        assert data_of(client.messages(1)) == [topic]
        client.call(unsubscribe(topic))
    client.call(publish("a.b"))
    assert client.drain() == []


@pytest.mark.parametrize("flowing", ["a.b", "a.*"])
def test_a_topic_that_flows_cannot_be_rewound(client, flowing):
    position = client.call_all([publish("a.b"), publish("a.b")])[0].position
    client.call(subscribe(flowing))
    client.refused(subscribe("a.b", since=position), Code.FAILED_PRECONDITION)
    client.refused(subscribe("a.b", last=1), Code.FAILED_PRECONDITION)
    client.call(publish("a.b"))
    assert offsets(client.messages(1)) == [3]
    assert client.drain() == []


@pytest.mark.parametrize("topic", ["{}.b", "{}.*"])
def test_a_publish_right_after_a_subscribe_reply_is_delivered(broker, client, topic):
    writer = broker.connect(own_socket=True)
    for n in range(200):
        client.call(subscribe(topic.format(n)))
        writer.send(publish(f"{n}.b"))
        assert client.expect("message").topic == f"{n}.b"


@pytest.mark.parametrize("topic", ["a.b", "a.*"])
def test_messages_come_only_between_subscribe_and_unsubscribe_replies(broker, client, topic):
    writer = broker.connect(own_socket=True)
    for _ in range(50):
        for command in (subscribe(topic), unsubscribe(topic)):
            writer.send(*[publish("a.b")] * 20)
            client.request(command)
            writer.send(*[publish("a.b")] * 20)
        start = client.expect("reply")
        messages = []
        while kind_of(event := client.next_event()) != "reply":
            messages.append(event.message)
        if messages:
            first = start.position.offset + 1 if topic == "a.b" else messages[0].offset
            assert offsets(messages) == span(first, messages[-1].offset)
    writer.drain()
    assert client.drain() == []


def test_subscribing_twice_is_harmless_and_undone_by_one_unsubscribe(broker, client):
    client.call_all([subscribe("a"), subscribe("a"), publish("a"), unsubscribe("a"), publish("a")])
    assert kinds(client.drain()) == ["message"]
    assert broker.metric("hawser_subscriptions") == 0


def test_leaving_what_was_never_joined_is_harmless(client):
    client.call_all([subscribe("a.*"), unsubscribe("a.b"), unsubscribe("a.>"), leave("demo")])
    client.call(publish("a.b"))
    client.expect("message")


def test_subscribing_again_without_a_position_skips_what_was_missed(client):
    client.call_all([subscribe("a"), unsubscribe("a"), *[publish("a")] * 5, subscribe("a")])
    client.call(publish("a"))
    assert client.expect("message").offset == 6


def test_a_backlog_of_the_largest_messages_fits_a_default_client(broker, client):
    client.call(subscribe("a"))
    client.stop_reading()
    for _ in range(12):
        broker.publish(*[publish("a", bytes(MIB))] * 2)
    client.resume_reading()
    assert offsets(client.messages(24)) == span(1, 24)


def test_a_largest_message_to_a_thousand_readers_cuts_nobody(broker):
    done = threading.Event()

    def frames():
        yield pb.ClientFrame(commands=[subscribe("a")])
        done.wait(PATIENCE)

    # Bare streams: Python cannot keep up with a thousand Connections' reading threads.
    stub = BrokerStub(broker.channel)
    streams = [stub.Open(frames(), PATIENCE) for _ in range(1000)]
    broker.wait_for_metric("hawser_subscriptions", 1000)
    broker.publish(publish("a", bytes(MIB)))
    for stream in streams:
        events = (event for frame in stream for event in frame.events)
        assert next(len(e.message.data) for e in events if kind_of(e) == "message") == MIB
    assert broker.metric("hawser_disconnects_total") == 0
    done.set()
