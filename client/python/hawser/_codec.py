"""Commands as they stand in a ClientFrame.

Each ends in the one byte of its id. Reply.sequence tells commands apart, so an id only has to ask
for a reply or not, and that can be changed afterwards.
"""

import functools
from collections.abc import Mapping

from hawser._topics import encode_topic
from hawser.v1 import broker_pb2 as pb

_NO_REPLY = b"\x08\x00"


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


_cached_varint = functools.lru_cache(maxsize=4096)(_varint)


@functools.lru_cache(maxsize=1 << 14)
def _topic_field(topic: str) -> bytes:
    encoded = encode_topic(topic)
    return b"\x0a" + _cached_varint(len(encoded)) + encoded


def encode_command(command: pb.Command) -> bytes:
    fields = command.SerializeToString() + _NO_REPLY
    return b"\x0a" + _varint(len(fields)) + fields


def encode_publish(topic: str, data: bytes, headers: Mapping[str, str] | None, key: str) -> bytes:
    """Several times as fast as building a Command."""
    fields = _topic_field(topic)
    if headers or key:
        fields += pb.Publication(headers=headers, idempotency_key=key).SerializeToString()
    data_size = _cached_varint(len(data))
    size = len(fields) + 1 + len(data_size) + len(data)
    publication_size = _cached_varint(size)
    command_size = _cached_varint(1 + len(publication_size) + size + len(_NO_REPLY))
    return b"".join(
        (b"\x0a", command_size, b"\x12", publication_size, fields, b"\x12", data_size, data, _NO_REPLY)
    )


def with_reply(command: bytes) -> bytes:
    return command[:-1] + b"\x01"
