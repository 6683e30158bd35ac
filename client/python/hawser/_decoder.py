"""Reading a ServerFrame."""

from collections.abc import Callable

from google.protobuf.message import DecodeError

from hawser._inbox import ITEM_SIZE
from hawser._values import Message
from hawser.v1 import broker_pb2 as pb

OnRun = Callable[[list[Message], int], None]
"""Takes messages that follow each other on one topic, and about how much memory they need."""


def _varint(frame: bytes, at: int) -> tuple[int, int]:
    """Returns it, and where it ends."""
    value = shift = 0
    while (byte := frame[at]) > 127:
        value |= (byte & 127) << shift
        shift += 7
        at += 1
    return value | byte << shift, at + 1


def _overhead(headers: dict[str, str]) -> int:
    return ITEM_SIZE + ITEM_SIZE // 2 * len(headers)


def decode_frame(frame: bytes, on_run: OnRun, on_event: Callable[[pb.Event], None]) -> None:
    """For the usual message this is twice as fast as Protobuf.

    It reads the topic, the data and the offset by itself, with no call. The other fields seldom
    change, so Protobuf reads them only when they do. It also gets each event of any other shape.
    """
    run: list[Message] = []
    headers: dict[str, str] = {}
    run_name = run_rest = b""
    topic = sender = ""
    end = run_start = next_offset = epoch = 0
    overhead, frame_size = ITEM_SIZE, len(frame)
    while end < frame_size:
        start = end
        try:
            # The event and its message. Each is field 1, with a length of one byte or of two.
            if (length := frame[start + 1]) < 128:
                at, inner, end = start + 4, frame[start + 3] + 2, start + 2 + length
                is_usual = frame[start + 2] == 0x0A and inner == length
            else:
                length, at = length & 127 | frame[start + 2] << 7, start + 6
                inner, end = frame[start + 4] - 125 + (frame[start + 5] << 7), start + 3 + length
                is_usual = frame[start + 3] == 0x0A and inner == length and 131 <= length < 16384
                is_usual = is_usual and frame[start + 4] > 127
            if not (is_usual and frame[start] == frame[at] == 0x0A and frame[at + 1] < 128):
                raise LookupError
            name, data = frame[at + 2 : (at := at + 2 + frame[at + 1])], b""
            if frame[at] == 0x12:
                if (length := frame[at + 1]) < 128:
                    data = frame[at + 2 : (at := at + 2 + length)]
                else:
                    data = frame[at + 3 : (at := at + 3 + (length & 127 | frame[at + 2] << 7))]
            if frame[at] != 0x18:
                raise LookupError
            offset = shift = 0
            while (byte := frame[at := at + 1]) > 127:
                offset |= (byte & 127) << shift
                shift += 7
            offset |= byte << shift
            if not at < end <= frame_size:
                raise LookupError
            rest = frame[at + 1 : end]
            if offset != next_offset or name != run_name or rest != run_rest:
                if run:
                    on_run(run, start - run_start + overhead * len(run))
                    run = []
                if rest != run_rest:
                    fields = pb.Message.FromString(rest)
                    if fields.topic or fields.data or fields.offset:
                        raise LookupError
                    run_rest, sender, epoch = rest, fields.sender, fields.epoch
                    overhead = _overhead(headers := dict(fields.headers))
                topic, run_name, run_start = name.decode(), name, start
        except (LookupError, UnicodeError):
            if run:
                on_run(run, start - run_start + overhead * len(run))
                run = []
            run_start = end = _decode_event(frame, start, on_run, on_event)
        else:
            run.append(Message(topic, data, headers.copy(), sender, epoch, offset))
            next_offset = offset + 1
    if run:
        on_run(run, end - run_start + overhead * len(run))


def _decode_event(
    frame: bytes, start: int, on_run: OnRun, on_event: Callable[[pb.Event], None]
) -> int:
    """Returns where it ends."""
    try:
        size, at = _varint(frame, start + 1)
    except IndexError:
        size, at = len(frame), 1
    if frame[start] != 0x0A or at + size > len(frame):
        raise DecodeError("a frame has only whole events")
    event = pb.Event.FromString(frame[at : at + size])
    if event.HasField("message"):
        m, headers = event.message, dict(event.message.headers)
        message = Message(m.topic, m.data, headers, m.sender, m.epoch, m.offset)
        on_run([message], size + _overhead(headers))
    else:
        on_event(event)
    return at + size
