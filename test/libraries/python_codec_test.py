"""The Python library's own encoder, decoder and pattern tree, held against plain models."""

import contextlib
import random

import pytest
from google.protobuf.message import DecodeError

from hawser import Message
from hawser._decoder import decode_frame
from hawser._encoder import encode_publish, with_reply
from hawser._topics import PatternTree
from hawser.v1 import broker_pb2 as pb


def some_fields(rng):
    return {
        "topic": rng.choice(["a", "é.日本", "x" * 127, "x" * 128, "x" * 255]),
        "data": rng.randbytes(rng.choice([0, 1, *range(90, 140), *range(16350, 16390)])),
        "headers": rng.choice([{}, {}, {"a": ""}, {"a": "1", "é": "x" * 200}]),
    }


def some_event(rng):
    if rng.random() < 0.2:
        return rng.choice([pb.Event(), pb.Event(reply={"sequence": 7}), pb.Event(message={})])
    offset, epoch = (rng.getrandbits(rng.choice([0, 7, 8, 53])) for _ in range(2))
    sender = rng.choice(["", "", "ann"])
    return pb.Event(message=some_fields(rng) | {"offset": offset, "epoch": epoch, "sender": sender})


def overlap(one, other):
    """Whether some topic matches both."""
    left, right = one.split("."), other.split(".")
    for pair in zip(left, right, strict=False):
        if ">" in pair:
            return True
        if pair[0] != pair[1] and "*" not in pair:
            return False
    return len(left) == len(right)


def decoded(frame):
    found = []

    def on_run(run, size):
        assert {(m.topic, m.epoch, m.offset - place) for place, m in enumerate(run)} == {
            (run[0].topic, *run[0].position)
        }
        assert 0 < size - sum(len(m.data) for m in run) < 1500 * len(run)
        found.extend(run)

    decode_frame(frame, on_run, found.append)
    return found


def modelled(frame):
    def plain(event):
        m = event.message
        message = Message(m.topic, m.data, dict(m.headers), m.sender, m.epoch, m.offset)
        return message if event.HasField("message") else event

    return [plain(event) for event in pb.ServerFrame.FromString(frame).events]


def test_a_publish_is_what_protobuf_reads():
    rng = random.Random(1)
    for _ in range(2000):
        fields, key = some_fields(rng), rng.choice(["", "key"])
        encoded = encode_publish(*fields.values(), key, limit=1 << 20)
        for id, frame in enumerate([encoded, with_reply(with_reply(encoded))]):
            expected = pb.Command(id=id, publish=fields | {"idempotency_key": key})
            assert list(pb.ClientFrame.FromString(frame).commands) == [expected]


def test_a_frame_reads_as_protobuf_reads_it():
    rng = random.Random(2)
    for _ in range(300):
        events = [some_event(rng) for _ in range(10)]
        for place in range(1, 10):
            if rng.random() < 0.5:  # The next message of a run.
                events[place].CopyFrom(events[place - 1])
                events[place].message.offset += 1
        frame = pb.ServerFrame(events=events).SerializeToString()
        assert decoded(frame) == modelled(frame)


@pytest.mark.filterwarnings("ignore:Unexpected end-group tag")
def test_a_damaged_frame_is_refused_or_reads_as_protobuf_reads_it():
    rng = random.Random(3)
    message = {"topic": "ab", "data": b"cd", "offset": 300, "sender": "e", "epoch": 1}
    whole = pb.ServerFrame(events=[{"message": message}] * 2).SerializeToString()
    with pytest.raises(DecodeError):
        decoded(whole[:-1])
    for _ in range(5000):
        frame = bytearray(whole)
        frame[rng.randrange(len(frame))] = rng.randrange(64)
        with contextlib.suppress(DecodeError):
            assert decoded(bytes(frame)) == modelled(bytes(frame))


def test_the_tree_finds_the_patterns_that_overlap_a_topic():
    rng, tree, patterns = random.Random(4), PatternTree(), set()

    def some(*tokens):
        return ".".join(rng.choices(["a", "b", "", *tokens], k=rng.randint(1, 3)))

    for _ in range(3000):
        pattern = some("*") + rng.choice(["", ".>"])
        (tree.remove if pattern in patterns else tree.add)(pattern, pattern)
        patterns ^= {pattern}
        topic = some()
        assert sorted(tree.match(topic)) == sorted(p for p in patterns if overlap(p, topic))
        overlapping = sorted(p for p in patterns if overlap(p, pattern))
        assert sorted(tree.overlapping(pattern)) == overlapping
