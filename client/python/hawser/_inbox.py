"""What waits for the consumer of one subscription or channel instance."""

import asyncio
import enum
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from hawser._callbacks import notify
from hawser._errors import HawserError
from hawser._values import Gap, Message, OnPresence, Presence
from hawser.v1 import broker_pb2 as pb

ITEM_SIZE = 256
"""About what Python needs for a message, besides its contents."""


class Mark(enum.Enum):
    CAUGHT_UP = enum.auto()


Item = Message | Gap | Mark


class _Chunk(NamedTuple):
    """What one frame brought, and the pattern's cursor after it."""

    items: deque[Item]
    size: int
    cursor: bytes | None


class Source(Protocol):
    """What fills an inbox."""

    def pause(self) -> None:
        """The inbox is full, and has become `muted`."""

    def resume(self) -> None:
        """Half of it has been consumed. Unmute it, and fetch what it has missed or put a Gap."""

    def stop(self) -> None:
        """It has ended."""

    def cursor(self) -> bytes | None:
        """Of a pattern, after all that has been put."""


class Inbox:
    """It holds `limit` bytes and a few frames at most. Past that it pauses its source alone, so a
    slow consumer holds up neither the others nor the answers that it awaits."""

    def __init__(
        self,
        source: Source,
        limit: int,
        touched: list["Inbox"],
        on_presence: OnPresence,
    ) -> None:
        """It adds itself to `touched` when it has something to commit."""
        self.muted = self.ended = False
        self.ready: deque[Item] = deque()  # The consumer takes from here, on any thread.
        self.members: dict[str, set[str]] = {}  # By topic.
        self._source = source
        self._limit = limit
        self._touched = touched
        self._on_presence = on_presence
        self._fresh: deque[Item] = deque()
        self._fresh_size = 0
        self._chunks: deque[_Chunk] = deque()
        self._size = 0
        self._full = False
        self._cursor_before_ready: bytes | None = None
        self._cursor_after_ready: bytes | None = None
        self._changed = asyncio.Event()
        self._error: HawserError | None = None

    def put(self, item: Item, size: int = ITEM_SIZE) -> None:
        self.put_all((item,), size)

    def put_all(self, items: Iterable[Item], size: int) -> None:
        if self.muted:
            return
        if not self._fresh:
            self._touched.append(self)
        self._fresh += items
        self._fresh_size += size

    def commit(self) -> None:
        """Hands over what has been put. A pattern's cursor is exact only at the end of a frame."""
        if not self._fresh:
            return
        self._chunks.append(_Chunk(self._fresh, self._fresh_size, self._source.cursor()))
        backlog = self._size
        self._size += self._fresh_size
        self._fresh, self._fresh_size = deque(), 0
        self._changed.set()
        if backlog > self._limit and not self._full and not self.ended:
            self._full = self.muted = True
            self._source.pause()

    def tell(self, change: pb.PresenceChange) -> None:
        """Presence does not wait its turn among the messages, so it needs no consumer."""
        members = self.members.setdefault(change.topic, set())
        joined = [name for name in change.joined if name not in members]
        left = list(members.difference(change.joined) if change.snapshot else change.left)
        members.update(joined)
        members.difference_update(left)
        notify(self._on_presence, Presence(change.topic, members, joined, left))

    def end(self, error: HawserError | None = None) -> None:
        """An error comes after what is waiting. Without one, that is dropped."""
        if self.ended:
            return
        self._error = error
        self.ended = self.muted = True
        self.commit()
        if not error:
            self._cursor_after_ready = self.cursor
            self._chunks.clear()
            self.ready = deque()
        self._changed.set()
        self._source.stop()

    async def refill(self) -> bool:
        """Waits until something is `ready`. Returns False at the end."""
        while not self.ready:
            if self._chunks:
                self._cursor_before_ready = self._cursor_after_ready
                self.ready, size, self._cursor_after_ready = self._chunks.popleft()
                self._size -= size
                if self._full and self._size <= self._limit // 2 and not self.ended:
                    self._full = False
                    self._source.resume()
            elif self._error:
                raise self._error.copy()
            elif self.ended:
                return False
            else:
                self._changed.clear()
                await self._changed.wait()
        return True

    @property
    def cursor(self) -> bytes | None:
        """It covers nothing that the consumer has yet to take."""
        if self.ready:
            return self._cursor_before_ready
        if self._chunks or self._fresh:
            return self._cursor_after_ready
        return self._source.cursor() or self._cursor_after_ready
