"""One subscription's way through replays, and through pauses for a slow consumer."""

import asyncio

from hawser._batch import Done, Outcome
from hawser._connection import Connection
from hawser._cursors import Start
from hawser._errors import Code, HawserError, is_outage
from hawser._subscriptions import Entry, Part
from hawser._topics import is_pattern
from hawser._values import Gap, OnPresence


class Follower:
    """To pause, it unsubscribes. To resume, it subscribes again from where it was, so the backlog
    waits in the broker's history. With presence it stays subscribed until it resumes.

    A pattern resumes on a side connection of its own. Only closing that stops its replay, which
    would otherwise be sent to its end at each pause, and hold up all else.
    """

    def __init__(
        self, main: Connection, name: str, presence: Part, on_presence: OnPresence
    ) -> None:
        self.inbox = main.open_inbox(self, on_presence)
        self._main = self._connection = main
        self._entry = Entry(name, self.inbox, presence)
        self._paused_at: Start = None

    def subscribe(self, start: Start, done: Done, avoid: Connection | None = None) -> None:
        name = self._entry.name
        self._connection.subscriptions.remove(self._entry)
        if start is None:
            place = self._main
        elif self.inbox.muted and is_pattern(name):
            place = self._main.open_side()
        else:
            place = self._main.place_for_replay(name, avoid)
        self._move_to(place)

        def on_reply(outcome: Outcome) -> None:
            # A channel may have begun to stream one of its topics since it was placed.
            if isinstance(outcome, HawserError):
                is_taken = outcome.code is Code.FAILED_PRECONDITION
            else:
                is_taken = is_pattern(name) and place.router.is_shared(name, self.inbox)
            if is_taken and start is not None and not avoid:
                self.subscribe(start, done, avoid=place)
            else:
                done(outcome)

        self._entry = Entry(name, self.inbox, self._entry.presence)
        place.subscriptions.add(self._entry, start, on_reply)

    def pause(self) -> None:
        self._paused_at = self._connection.subscriptions.start_of(self._entry.name)
        if not self._entry.presence:
            self._withdraw()

    def resume(self) -> None:
        if not self.inbox.ended:
            self.subscribe(self._paused_at, self._on_resumed)

    def stop(self) -> None:
        self._withdraw()
        self._main.inboxes.discard(self.inbox)

    def cursor(self) -> bytes | None:
        if not self._entry.confirmed:
            return None
        start = self._connection.subscriptions.start_of(self._entry.name)
        return start if isinstance(start, bytes) else None

    def _withdraw(self) -> None:
        self._connection.subscriptions.remove(self._entry)
        self._move_to(self._main)

    def _move_to(self, connection: Connection) -> None:
        if self._connection not in (self._main, connection):
            self._main.leave_side(self._connection, self.inbox)
        self._connection = connection
        connection.inboxes.add(self.inbox)

    def _on_resumed(self, outcome: Outcome) -> None:
        if self.inbox.ended:
            return
        if not isinstance(outcome, HawserError):
            self.inbox.muted = False
            if self._paused_at is None:
                self.inbox.put(Gap(self._entry.name))
        elif outcome.transient or is_outage(outcome):
            asyncio.get_running_loop().call_later(1, self.resume)
        else:
            self.inbox.end(outcome)
