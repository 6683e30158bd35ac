"""Times a plain Python client that publishes to itself, one command in each frame."""

import json
import sys
import time
from collections.abc import Iterator

import grpc

from hawser.v1 import broker_pb2 as pb
from hawser.v1 import broker_pb2_grpc

COUNT = 20_000


def frames() -> Iterator[pb.ClientFrame]:
    yield pb.ClientFrame(commands=[pb.Command(subscribe=pb.Subscribe(topic="t"))])
    for _ in range(COUNT):
        publication = pb.Publication(topic="t", data=bytes(128))
        yield pb.ClientFrame(commands=[pb.Command(publish=publication)])


with grpc.insecure_channel(f"127.0.0.1:{sys.argv[1]}", [("grpc.enable_http_proxy", 0)]) as channel:
    start = time.monotonic()
    stream = broker_pb2_grpc.BrokerStub(channel).Open(frames())
    offsets = [event.message.offset for frame in stream for event in frame.events]
    print(json.dumps({"value": COUNT / (time.monotonic() - start)}))
    assert offsets[1:] == list(range(1, COUNT + 1))
