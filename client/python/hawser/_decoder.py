"""Reading a ServerFrame."""

from collections.abc import Callable

from google.protobuf.message import DecodeError

from hawser._inbox import ITEM_SIZE
from hawser._values import Message
from hawser.v1 import broker_pb2 as pb

_FIELD_1, _DATA, _OFFSET = 0x0A, 0x12, 0x18  # Tags.


def _varint(frame: bytes, at: int) -> tuple[int, int]:
    """Returns it, and where it ends."""
    value = shift = 0
    while (byte := frame[at]) > 127:
        value |= (byte & 127) << shift
        shift += 7
        at += 1
    return value | byte << shift, at + 1


def decode_frame(
    frame: bytes, on_message: Callable[[Message, int], None], on_event: Callable[[pb.Event], None]
) -> None:
    """`on_message` also gets about how much memory the message takes.

    For the usual message this is twice as fast as Protobuf. It reads the topic, the data and the
    offset by itself. The other fields seldom change, so Protobuf reads them only when they do.
    """
    end, last_rest = 0, b""
    headers: dict[str, str] = {}
    sender, epoch, overhead = "", 0, ITEM_SIZE
    while end < len(frame):
        try:
            tag, size, at = frame[end], frame[end + 1], end + 2
            if size > 127:
                size, at = _varint(frame, at - 1)
            start, end = at, at + size
            if tag != _FIELD_1 or end > len(frame):
                raise IndexError
        except IndexError:
            raise DecodeError("a frame has only whole events") from None

        try:
            length, at = frame[start + 1], start + 2
            if length > 127:
                length, at = _varint(frame, at - 1)
            if frame[start] != _FIELD_1 or at + length != end:
                raise LookupError("it is no message")
            if frame[at] != _FIELD_1 or (length := frame[at + 1]) > 127:
                raise LookupError("it does not start with a short topic")
            at += 2 + length
            topic, data = frame[at - length : at].decode(), b""
            if frame[at] == _DATA:
                length, at = frame[at + 1], at + 2
                if length > 127:
                    length, at = _varint(frame, at - 1)
                at += length
                data = frame[at - length : at]
            is_offset = frame[at] == _OFFSET
            offset, at = _varint(frame, at + 1)
            if not is_offset or at > end:
                raise LookupError("the offset does not follow")
            if (rest := frame[at:end]) != last_rest:
                fields = pb.Message.FromString(rest)
                if fields.topic or fields.data or fields.offset:
                    raise LookupError("a field comes twice")
                last_rest, sender, epoch = rest, fields.sender, fields.epoch
                headers = dict(fields.headers)
                overhead = ITEM_SIZE + ITEM_SIZE // 2 * len(headers)
        except (LookupError, UnicodeError):
            _decode_event(frame[start:end], on_message, on_event)
        else:
            on_message(Message(topic, data, headers.copy(), sender, epoch, offset), overhead + size)


def _decode_event(
    encoded: bytes, on_message: Callable[[Message, int], None], on_event: Callable[[pb.Event], None]
) -> None:
    event = pb.Event.FromString(encoded)
    if not event.HasField("message"):
        return on_event(event)
    m = event.message
    message = Message(m.topic, m.data, dict(m.headers), m.sender, m.epoch, m.offset)
    on_message(message, ITEM_SIZE + ITEM_SIZE // 2 * len(m.headers) + len(encoded))
