"""Commands as they stand in a ClientFrame.

Reply.sequence tells commands apart, so an id only has to ask for a reply or not. Each command has
one byte for that, which can be changed afterwards. Fields keep the order of their numbers, since
the broker reads them much faster then.
"""

import functools
from collections.abc import Mapping

from hawser._errors import Code, HawserError
from hawser._topics import encode_topic
from hawser._values import Data, bytes_of
from hawser.v1 import broker_pb2 as pb

_NO_REPLY = b"\x08\x00"


def _head(tag: bytes, length: int) -> bytes:
    """What comes before a field's contents."""
    while length > 127:
        tag += bytes([length & 127 | 128])
        length >>= 7
    return tag + bytes([length])


@functools.lru_cache(maxsize=1 << 13)
def _heads(topic_size: int, data_size: int, rest_size: int) -> tuple[bytes, bytes]:
    """What comes before a publish's topic, and between that and its data."""
    topic, data = _head(b"\x0a", topic_size), _head(b"\x12", data_size)
    size = len(topic) + topic_size + len(data) + data_size + rest_size
    command = _NO_REPLY + _head(b"\x12", size)
    return _head(b"\x0a", len(command) + size) + command + topic, data


@functools.lru_cache(maxsize=1 << 12)
def _before_data(topic: str, data_size: int, rest_size: int) -> bytes:
    name = encode_topic(topic)
    return name.join(_heads(len(name), data_size, rest_size))


def encode_command(command: pb.Command) -> bytes:
    fields = _NO_REPLY + command.SerializeToString()
    return _head(b"\x0a", len(fields)) + fields


def encode_publish(
    topic: str, data: Data, headers: Mapping[str, str] | None, key: str, limit: int
) -> bytes:
    """Several times as fast as building a Command."""
    if type(data) is not bytes:
        data = bytes_of(data)
    if (size := len(data)) > limit:
        raise HawserError(
            Code.INVALID_ARGUMENT,
            f"the message has {size} bytes; the broker's limit (--max-message-size) is {limit}",
        )
    if headers or key:
        rest = pb.Publication(headers=headers, idempotency_key=key).SerializeToString()
        return b"".join((_before_data(topic, size, len(rest)), data, rest))
    return _before_data(topic, size, 0) + data


def with_reply(command: bytes) -> bytes:
    at = 1
    while command[at] > 127:
        at += 1
    at += len(_NO_REPLY)
    return b"".join((command[:at], b"\x01", memoryview(command)[at + 1 :]))
