"""Where subscriptions start, and where patterns would resume."""

import enum
from dataclasses import dataclass
from datetime import datetime

from hawser._topics import PatternTree
from hawser._values import Position

Start = Position | bytes | datetime | int | None
"""After a position or a cursor, from a time, with that many of the newest, or from now."""


class _Phase(enum.Enum):
    AWAY = enum.auto()
    REPLAYING = enum.auto()
    LIVE = enum.auto()


@dataclass(slots=True)
class _Pattern:
    start: Start  # Unless it is live.
    rank: tuple[int, int]  # The latest stream's come first, as they were confirmed.
    phase: _Phase = _Phase.REPLAYING
    shared_a_gap: bool = False


class PatternCursors:
    def __init__(self) -> None:
        self._patterns: dict[str, _Pattern] = {}
        self._names: PatternTree[str] = PatternTree()
        self._live: bytes | None = None
        self._streams = self._confirmations = 0

    def add(self, name: str, start: Start) -> None:
        """The broker has confirmed a subscription. That changes nothing for a known pattern."""
        self._patterns.setdefault(name, _Pattern(start, self._next_rank()))
        self._names.add(name, name)

    def remove(self, name: str) -> None:
        self._patterns.pop(name, None)
        self._names.remove(name, name)

    def on_cursor(self, name: str, value: bytes) -> None:
        if not name:
            self._live = value
        elif (pattern := self._patterns.get(name)) and pattern.phase is _Phase.REPLAYING:
            pattern.start = value

    def on_caught_up(self, name: str) -> bool:
        """Returns False unless this stream has that pattern."""
        pattern = self._patterns.get(name)
        if not pattern or pattern.phase is _Phase.AWAY:
            return False
        pattern.phase = _Phase.LIVE  # Its cursor is further on in this frame.
        return True

    def sharing_gap_of(self, name: str) -> list[str]:
        """The patterns that are not restored yet, and will hear what follows that one's Gap. It
        names each only once on a stream."""
        found = []
        for other in self._names.overlapping(name):
            pattern = self._patterns[other]
            if pattern.phase is _Phase.AWAY and not pattern.shared_a_gap and other != name:
                pattern.shared_a_gap = True
                found.append(other)
        return found

    def lose(self) -> None:
        """There is a new stream, which has none of the patterns until each is restored."""
        for name, pattern in self._patterns.items():
            pattern.start = self.start_of(name)
            pattern.phase, pattern.shared_a_gap = _Phase.AWAY, False
        self._streams += 1

    def on_restored(self, name: str) -> None:
        self._patterns[name].phase = _Phase.REPLAYING
        self._patterns[name].rank = self._next_rank()

    def forget(self, name: str) -> None:
        """For a pattern that cannot go on from where it was."""
        self._patterns[name].start = None

    def start_of(self, name: str) -> Start:
        pattern = self._patterns[name]
        return self._live if pattern.phase is _Phase.LIVE else pattern.start

    def in_restoring_order(self) -> list[str]:
        """Where patterns overlap, the broker replays a topic for the first of them only. So the one
        that has come furthest must be restored first."""
        return sorted(self._patterns, key=lambda name: self._patterns[name].rank)

    def _next_rank(self) -> tuple[int, int]:
        self._confirmations += 1
        return -self._streams, self._confirmations
