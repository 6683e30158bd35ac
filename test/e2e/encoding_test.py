"""Any valid encoding is understood; an invalid or oversized frame ends the stream (promise 7)."""

from functools import partial

import grpc
import pytest

from harness import MIB, PATIENCE, Code, kinds, pb, publish, subscribe
from harness.wire import END_GROUP, FIXED32, FIXED64, START_GROUP, field, integer, tag

command = partial(field, 1)
publication, subscription, action = partial(field, 2), partial(field, 3), partial(field, 6)
topic, data, header = partial(field, 1), partial(field, 2), partial(field, 3)
key, value = partial(field, 1), partial(field, 2)

A, HI = topic(b"a"), data(b"hi")
UNKNOWN = b"".join(
    [
        integer(100, 2**64 - 1),
        tag(101, FIXED64) + bytes(8),
        field(102, b"\xff"),
        tag(103, START_GROUP) + topic(b"inside") + tag(103, END_GROUP),
        tag(2**29 - 1, FIXED32) + bytes(4),
    ]
)

# The bodies of a Publication.
UNUSUAL_PUBLICATIONS = {
    "fields in reverse": header(value(b"v"), key(b"k")) + HI + A,
    "unknown fields": UNKNOWN + A + UNKNOWN + HI + UNKNOWN,
    "repeated scalars": topic(b"*") + data(b"old") + A + HI,
    "explicitly empty data": A + HI + data(),
    "padded tags and lengths": topic(b"a", width=5) + data(b"hi", width=5),
    "wrong wire types": A + integer(1, 7) + HI + integer(2, 7) + integer(3, 7),
    "repeated header": A + header(key(b"k"), value(b"old")) + HI + header(key(b"k"), value(b"new")),
    "header without key or value": A + header(key(b"k")) + header(value(b"v")),
    "unknown fields in a header": A + header(key(b"k"), UNKNOWN, value(b"v")),
    "fields of a Message": A
    + integer(3, 9)
    + field(4, key(b"k"))
    + field(5, b"root")
    + tag(6, FIXED64)
    + bytes(8),
}

UNUSUAL_FRAMES = {
    name: command(publication(body)) for name, body in UNUSUAL_PUBLICATIONS.items()
} | {
    "unknown fields around": UNKNOWN + command(UNKNOWN, publication(A, HI), UNKNOWN) + UNKNOWN,
    "padded envelope": command(publication(A, HI, width=5), width=5),
    "id last and twice": command(integer(1, 5), publication(A, HI), integer(1, 6)),
    "publication in two parts": command(publication(A), publication(HI)),
    "last kind wins": command(subscription(A), publication(A, HI)),
    "another kind resets": command(publication(A, HI), subscription(A), publication(A)),
}

INVALID_PUBLICATIONS = {
    "bad UTF-8 in a topic": topic(b"\xff"),
    "overlong UTF-8": topic(b"\xc0\xaf"),
    "a surrogate": topic(b"\xed\xa0\x80"),
    "bad UTF-8 that is overwritten": topic(b"\xff") + A,
    "bad UTF-8 in a header's key": A + header(key(b"\xff")),
    "bad UTF-8 in a header's value": A + header(key(b"k"), value(b"\xc3")),
    "truncated field": A + HI[:-1],
    "truncated header": A + header(key(b"key")[:-1]),
    "field zero": A + integer(0, 1),
}

INVALID_FRAMES = {
    name: command(publication(body)) for name, body in INVALID_PUBLICATIONS.items()
} | {
    "text": b"not Protobuf",
    "truncated command": command(publication(A, HI))[:-1],
    "tag without a value": b"\x0a",
    "length of 4 GiB": b"\x0a\xff\xff\xff\xff\x0f",
    "varint of eleven bytes": command(b"\x08" + b"\x80" * 10 + b"\x01"),
    "wire type seven": tag(9, 7),
    "unopened group": tag(9, END_GROUP),
    "unclosed group": tag(9, START_GROUP),
    "groups nested too deeply": tag(9, START_GROUP) * 100_000 + tag(9, END_GROUP) * 100_000,
    "bad UTF-8 in a subscription": command(subscription(topic(b"\xff"))),
    "bad UTF-8 in an action": command(action(field(2, b"\xff"))),
    "bad UTF-8 in a replaced kind": command(subscription(topic(b"\xff")), publication(A)),
}

GOOD = command(publication(A, HI))


@pytest.fixture
def reader(broker):
    reader = broker.connect()
    reader.call(subscribe(">"))
    return reader


def publish_bytes(broker, request):
    return broker.channel.unary_unary("/hawser.v1.Broker/Publish")(request, PATIENCE)


def assert_delivered(reader, sent):
    message = reader.expect("message")
    assert message.epoch != 0
    assert message == pb.Message(
        topic=sent.topic, data=sent.data, headers=dict(sent.headers), offset=1, epoch=message.epoch
    )


def assert_nothing_was_forwarded(broker, reader):
    broker.publish(publish("a", "next"))
    assert reader.expect("message").data == b"next"


@pytest.mark.parametrize("frame", UNUSUAL_FRAMES.values(), ids=UNUSUAL_FRAMES)
def test_an_unusual_frame_means_what_it_means_to_protobuf(client, reader, frame):
    (sent,) = pb.ClientFrame.FromString(frame).commands
    client.send_bytes(frame)
    assert [event.reply.id for event in client.drain()] == ([sent.id] if sent.id else [])
    assert_delivered(reader, sent.publish)


@pytest.mark.parametrize("body", UNUSUAL_PUBLICATIONS.values(), ids=UNUSUAL_PUBLICATIONS)
def test_an_unusual_request_means_what_it_means_to_protobuf(broker, reader, body):
    publish_bytes(broker, UNKNOWN + field(1, body))
    assert_delivered(reader, pb.Publication.FromString(body))


@pytest.mark.parametrize("frame", INVALID_FRAMES.values(), ids=INVALID_FRAMES)
def test_an_invalid_frame_ends_the_stream_and_none_of_it_runs(broker, client, reader, frame):
    client.send_bytes(GOOD + frame)
    assert client.wait_for_end() == Code.INVALID_ARGUMENT
    assert "Protobuf" in client.details
    assert_nothing_was_forwarded(broker, reader)
    broker.wait_for_metric("hawser_disconnects_total", 1, reason="bad_frame")


@pytest.mark.parametrize("body", INVALID_PUBLICATIONS.values(), ids=INVALID_PUBLICATIONS)
def test_an_invalid_request_is_refused_whole(broker, reader, body):
    with pytest.raises(grpc.RpcError) as refusal:
        publish_bytes(broker, field(1, A) + field(1, body))
    assert refusal.value.code() == Code.INVALID_ARGUMENT
    assert_nothing_was_forwarded(broker, reader)


def test_goodbye_after_a_bad_frame_says_what_ran_before_it(client, reader):
    client.send_bytes(GOOD * 3)
    client.send_bytes(b"\xff")
    client.send_bytes(GOOD)
    goodbye = client.expect("goodbye")
    assert (goodbye.cause, goodbye.last_sequence) == ("bad_frame", 3)
    assert kinds(reader.drain()) == ["message"] * 3


def frame_of_size(size):
    return GOOD + field(15, bytes(size - len(GOOD) - 10), width=5)


def test_a_frame_may_be_exactly_at_either_limit(client):
    client.send_bytes(frame_of_size(client.welcome.max_frame_size))
    client.send_bytes(GOOD * client.welcome.max_frame_commands)
    assert client.call(publish("a")).position.offset == client.welcome.max_frame_commands + 2


@pytest.mark.parametrize("excess", ["a byte", "megabytes", "a command"])
def test_an_oversized_frame_ends_the_stream_and_none_of_it_runs(broker, client, reader, excess):
    if excess == "a command":
        client.send_bytes(GOOD * (client.welcome.max_frame_commands + 1))
    else:
        extra = 1 if excess == "a byte" else 16 * MIB
        client.send_bytes(frame_of_size(client.welcome.max_frame_size + extra))
    assert client.wait_for_end() == Code.RESOURCE_EXHAUSTED
    assert client.details != ""
    assert_nothing_was_forwarded(broker, reader)
