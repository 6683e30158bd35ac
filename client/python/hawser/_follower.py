"""One subscription's way through pauses for a slow consumer."""

import asyncio

from hawser._batch import Done, Outcome
from hawser._connection import Connection
from hawser._cursors import Start
from hawser._errors import Code, HawserError
from hawser._subscriptions import Entry, Part
from hawser._topics import is_pattern
from hawser._values import Gap, OnPresence

_PASSING = (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED)


class Follower:
    """To pause, it unsubscribes. To resume, it subscribes again from where it was, so the backlog
    waits in the broker's history. With presence it stays subscribed until it resumes."""

    def __init__(
        self, connection: Connection, name: str, presence: Part, on_presence: OnPresence
    ) -> None:
        self.inbox = connection.open_inbox(self, on_presence)
        self._connection = connection
        self._subscriptions = connection.subscriptions
        self._entry = Entry(name, self.inbox, presence)
        self._paused_at: Start = None

    def subscribe(self, start: Start, done: Done) -> None:
        self._entry = Entry(self._entry.name, self.inbox, self._entry.presence)
        self._subscriptions.add(self._entry, start, done)

    def pause(self) -> None:
        self._paused_at = self._subscriptions.start_of(self._entry.name)
        if not self._entry.presence:
            self._subscriptions.remove(self._entry)

    def resume(self) -> None:
        if self.inbox.ended:
            return
        name = self._entry.name
        if self._entry.confirmed and self._subscriptions.is_shared(name):
            self.inbox.muted = False
            if self._paused_at != self._subscriptions.start_of(name):
                self.inbox.put(Gap(name))
                self.inbox.commit()
        else:
            self._subscriptions.remove(self._entry)
            self.subscribe(self._paused_at, self._on_resumed)

    def stop(self) -> None:
        self._subscriptions.remove(self._entry)
        self._connection.inboxes.discard(self.inbox)

    def cursor(self) -> bytes | None:
        if not self._entry.confirmed:
            return None
        start = self._subscriptions.start_of(self._entry.name)
        return start if isinstance(start, bytes) else None

    def _on_resumed(self, outcome: Outcome) -> None:
        if self.inbox.ended:
            return
        name = self._entry.name
        if not isinstance(outcome, HawserError):
            self.inbox.muted = False
            # A pattern's replay passes over the topics that flow already, without a word.
            if self._paused_at is None or (
                is_pattern(name) and self._subscriptions.is_shared(name)
            ):
                self.inbox.put(Gap(name))
        elif outcome.code is Code.FAILED_PRECONDITION and self._paused_at is not None:
            self._paused_at = None
            self.resume()
        elif outcome.transient or outcome.code in _PASSING:
            asyncio.get_running_loop().call_later(1, self.resume)
        else:
            self.inbox.end(outcome)
