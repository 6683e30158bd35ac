"""The user's subscriptions, as the broker must know them."""

import functools
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hawser._batch import Done, Outcome
from hawser._cursors import PatternCursors, Start
from hawser._errors import Code, HawserError
from hawser._inbox import Inbox, Mark
from hawser._pipeline import Pipeline
from hawser._router import Router
from hawser._timers import RestoreTimer
from hawser._topics import is_pattern
from hawser._values import Gap, Position
from hawser.v1 import broker_pb2 as pb

Part = Literal["join", "watch"] | None
"""A subscription's part in its topic's presence."""

PRESENCE = {None: pb.PRESENCE_UNSPECIFIED, "join": pb.PRESENCE_JOIN, "watch": pb.PRESENCE_WATCH}


def position_of(position: pb.Position) -> Position:
    return Position(position.epoch, position.offset)


@dataclass(eq=False, slots=True)
class Entry:
    """One subscribe. It gets nothing until it is confirmed."""

    name: str
    inbox: Inbox
    presence: Part
    confirmed: bool = False
    caught_up: bool = False  # On this stream, if it is a pattern.


class Subscriptions:
    """The entries with the same topic or pattern are one subscription to the broker."""

    def __init__(self, pipeline: Pipeline, router: Router, timer: RestoreTimer) -> None:
        self.cursors = PatternCursors()
        self._pipeline = pipeline
        self._router = router
        self._timer = timer
        self._entries: dict[str, list[Entry]] = {}
        # What the broker lacks and is not being asked for, and whether it can go on where it was.
        self._away: dict[str, bool] = {}

    def add(self, entry: Entry, start: Start, done: Done) -> None:
        def on_reply(outcome: Outcome) -> None:
            if entry not in self._entries.get(entry.name, ()):
                return done(HawserError(Code.CANCELLED, "the subscription has ended"))
            if isinstance(outcome, HawserError):
                self.remove(entry)
                return done(outcome)
            entry.confirmed = True
            # The reply's position may lie beyond a Gap that has yet to arrive, and might never.
            since = start if isinstance(start, Position) else position_of(outcome.position)
            self._router.add(entry.name, entry.inbox, since)
            if is_pattern(entry.name):
                self.cursors.add(entry.name, start)
            done(outcome)
            if not is_pattern(entry.name):
                self._router.await_head(entry.name, entry.inbox, outcome)

        command = self._command(entry.name, start, entry)
        self._entries.setdefault(entry.name, []).append(entry)
        self._router.claim(entry.name, entry.inbox)
        self._pipeline.submit(command, on_reply)

    def remove(self, entry: Entry) -> None:
        siblings = self._entries.get(entry.name, [])
        if entry not in siblings:
            return
        siblings.remove(entry)
        self._router.remove(entry.name, entry.inbox)
        entry.confirmed = False
        if not self._confirmed(entry.name):
            self.cursors.remove(entry.name)
        if not siblings:
            del self._entries[entry.name]
            self._away.pop(entry.name, None)
            self._pipeline.submit(pb.Command(unsubscribe=pb.Unsubscribe(topic=entry.name)))
        elif entry.presence:
            self._pipeline.submit(self._command(entry.name, None))

    def start_of(self, name: str) -> Start:
        """Where a confirmed subscription has come to."""
        return self.cursors.start_of(name) if is_pattern(name) else self._router.position(name)

    def lose(self) -> None:
        """There is a new stream, which has none of the subscriptions."""
        for name in self._entries:
            for entry in self._confirmed(name):
                self._away[name] = True
                entry.caught_up = False
        self.cursors.lose()

    def restore_topics(self) -> None:
        for name in [name for name in self._away if not is_pattern(name)]:
            resumes = self._away.pop(name)
            if self._confirmed(name):
                self._restore(name, self._router.position(name) if resumes else None)

    def restore_patterns(self) -> None:
        for name in self.cursors.in_restoring_order():
            if name not in self._away:
                continue
            if not self._away.pop(name):
                self.cursors.forget(name)
            if (start := self.cursors.start_of(name)) is None:
                # Until its gap, it must not hear what an overlapping pattern brings in.
                for entry in self._confirmed(name):
                    self._router.remove(name, entry.inbox)
            self._restore(name, start)

    def on_caught_up(self, name: str) -> None:
        if self.cursors.on_caught_up(name):
            for entry in self._confirmed(name):
                if not entry.caught_up:
                    entry.caught_up = True
                    entry.inbox.put(Mark.CAUGHT_UP)

    def on_gap(self, pattern: str) -> None:
        for name in pattern, *self.cursors.sharing_gap_of(pattern):
            for entry in self._confirmed(name):
                entry.inbox.put(Gap(name))

    def end(self, name: str, cause: HawserError) -> None:
        for entry in self._confirmed(name):
            entry.inbox.end(cause)

    def _confirmed(self, name: str) -> list[Entry]:
        return [entry for entry in self._entries.get(name, ()) if entry.confirmed]

    def _command(self, name: str, start: Start, *newcomers: Entry) -> pb.Command:
        """With the largest part in presence that any of its entries has."""
        parts = {entry.presence for entry in (*self._entries.get(name, ()), *newcomers)}
        part = "join" if "join" in parts else "watch" if "watch" in parts else None
        subscribe = pb.Subscribe(topic=name, resumable=is_pattern(name), presence=PRESENCE[part])
        match start:
            case Position(epoch, offset):
                subscribe.since.epoch, subscribe.since.offset = epoch, offset
            case bytes():
                subscribe.cursor = start
            case datetime():
                subscribe.since_unix_ms = int(start.timestamp() * 1000)
            case int():
                subscribe.last = start
        return pb.Command(subscribe=subscribe)

    def _restore(self, name: str, start: Start) -> None:
        done = functools.partial(self._on_restored, name, start is not None)
        self._pipeline.restore(self._command(name, start), done)

    def _on_restored(self, name: str, resumes: bool, outcome: Outcome) -> None:
        if not (entries := self._confirmed(name)):
            return
        if isinstance(outcome, HawserError):
            if resumes and outcome.code is Code.FAILED_PRECONDITION:
                # While it waited to be tried again, something else made the topic flow.
                self._away[name] = False
                self._timer.schedule()
            elif self._timer.retry(outcome):
                self._away[name] = resumes
            else:
                self.end(name, outcome)
            return
        self._timer.progressed()
        if is_pattern(name):
            self.cursors.on_restored(name)
            for entry in () if resumes else entries:
                self._router.add(name, entry.inbox, position_of(outcome.position))
                entry.inbox.put(Gap(name))
            return
        if not resumes and position_of(outcome.position) != self._router.position(name):
            self._router.skip(name, position_of(outcome.position))
        for entry in entries:
            self._router.await_head(name, entry.inbox, outcome)
