"""What a client hands to its user."""

import json
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

Data = bytes | bytearray | memoryview | str
"""What can be sent. Text travels as UTF-8."""


def bytes_of(data: Data) -> bytes:
    if isinstance(data, str):
        return data.encode()
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    raise TypeError(f"data must be bytes or str, not {type(data).__name__}; try json.dumps")


class Position(NamedTuple):
    """A place in a topic. Offsets count from 1, and compare only within one epoch."""

    epoch: int
    offset: int


class Published(NamedTuple):
    """Where a message has landed. `duplicate` says that it had been published before, there."""

    position: Position
    duplicate: bool


@dataclass(slots=True)
class Message:
    """`topic` is empty for a channel's transmission, and `sender` for an anonymous publisher."""

    topic: str
    data: bytes
    headers: Mapping[str, str]
    sender: str
    epoch: int
    offset: int

    @property
    def position(self) -> Position:
        """Subscribing with this as `since` gives the messages after this one."""
        return Position(self.epoch, self.offset)

    @property
    def text(self) -> str:
        return self.data.decode()

    def json(self) -> Any:
        return json.loads(self.data)


@dataclass(frozen=True, slots=True)
class Gap:
    """Messages may have been missed: on a topic, on any of a pattern's, or if it is empty, among a
    channel's transmissions."""

    topic: str


@dataclass(frozen=True, slots=True)
class Presence:
    """Who is on a topic, and how that has changed. `members` stays up to date."""

    topic: str
    members: Set[str]
    joined: Sequence[str]
    left: Sequence[str]


OnPresence = Callable[[Presence], object] | None
