"""A channel instance, as the broker must know it."""

import enum
import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from hawser._batch import Done, Outcome
from hawser._errors import HawserError
from hawser._subscriptions import position_of
from hawser._values import Gap, Message, OnPresence, Position
from hawser.v1 import broker_pb2 as pb

if TYPE_CHECKING:
    from hawser._connection import Connection

# No handle is used twice, so an instance never gets what was meant for one that has left.
_numbers: Iterator[int] = itertools.count(1)


class _State(enum.Enum):
    NEW = enum.auto()  # Its first join is among the user's commands.
    JOINED = enum.auto()
    AWAY = enum.auto()
    REJOINING = enum.auto()


class Instance:
    """While it is paused it stays joined, so that actions work. To resume, it leaves and joins
    again with its topics' positions, as after a reconnect."""

    def __init__(
        self,
        connection: "Connection",
        channel: str,
        params: Mapping[str, str],
        on_presence: OnPresence,
    ) -> None:
        self.handle = f"#{next(_numbers)}"
        texts = {name: str(value) for name, value in params.items()}
        self._request = pb.Join(channel=channel, params=texts, handle=self.handle)
        self.inbox = connection.open_inbox(self, on_presence)
        self._connection = connection
        self._router = connection.router
        self._state = _State.NEW
        self._topics: set[str] = set()
        self._awaited: set[str] = set()  # Those that a rejoin has yet to stream again.
        self._paused_at: dict[str, Position] = {}
        self._resume_is_due = self._missed_transmissions = False

    def join(self, done: Done) -> None:
        def on_reply(outcome: Outcome) -> None:
            self._state = _State.JOINED
            done(outcome)
            self._resume_if_due()

        # A channel may transmit and stream before its Join is answered.
        self._connection.instances[self.handle] = self
        self._connection.pipeline.submit(self._join_command({}), on_reply)

    def lose(self) -> None:
        """There is a new stream, which does not have it."""
        if self._state is not _State.NEW:
            self._state = _State.AWAY

    def restore(self) -> None:
        if self._state is not _State.AWAY:
            return
        self._state = _State.REJOINING
        self._awaited = set(self._topics)
        since = {topic: self._router.position(topic) for topic in self._topics}
        if self._resume_is_due:
            replayed = {t: at for t, at in self._paused_at.items() if not self._is_shared(t)}
            since |= replayed
            rewind = functools.partial(self._rewind, replayed)
            self._connection.pipeline.restore(self._leave_command(), rewind)
        self._connection.pipeline.restore(self._join_command(since), self._on_rejoined)

    def on_transmission(self, data: bytes, size: int) -> None:
        self._missed_transmissions |= self.inbox.muted
        self.inbox.put(Message("", data, {}, "", 0, 0), size)

    def on_stream_change(self, change: pb.StreamChange) -> None:
        topic, position = change.topic, position_of(change.position)
        self._awaited.discard(topic)
        if change.stopped and self._state is _State.REJOINING:
            self._awaited.add(topic)  # If the join is failing, the next needs the position.
        elif change.stopped:
            self._drop(topic)
        elif topic not in self._topics:
            self._topics.add(topic)
            self._router.add(topic, self.inbox, position)
            if self.inbox.muted:
                self._paused_at.setdefault(topic, position)

    def pause(self) -> None:
        self._paused_at = {topic: self._router.position(topic) for topic in self._topics}

    def resume(self) -> None:
        self._resume_is_due = True
        self._resume_if_due()

    def stop(self) -> None:
        self._connection.inboxes.discard(self.inbox)
        self._connection.instances.pop(self.handle, None)
        for topic in list(self._topics):
            self._drop(topic)
        self._connection.pipeline.submit(self._leave_command())

    def cursor(self) -> None:
        return None

    def _resume_if_due(self) -> None:
        if self._resume_is_due and self._state is _State.JOINED and not self.inbox.ended:
            self._state = _State.AWAY
            self._connection.restore()

    def _is_shared(self, topic: str) -> bool:
        return self._router.is_shared(topic, self.inbox)

    def _rewind(self, replayed: Mapping[str, Position], left: Outcome) -> None:
        """At the point in the stream between the old instance's events and the new one's."""
        if self.inbox.ended or isinstance(left, HawserError):
            return
        self.inbox.muted = self._resume_is_due = False
        if self._missed_transmissions:
            self._missed_transmissions = False
            self.inbox.put(Gap(""))
        for topic, position in self._paused_at.items():
            if topic in replayed and not self._is_shared(topic):
                self._router.remove(topic, self.inbox)
                self._router.add(topic, self.inbox, position)
                self._topics.add(topic)
            elif topic not in self._topics or self._router.position(topic) != position:
                self.inbox.put(Gap(topic))
        self._awaited = set(self._topics)

    def _on_rejoined(self, outcome: Outcome) -> None:
        if self.inbox.ended:
            return
        if not isinstance(outcome, HawserError):
            self._connection.restore_timer.progressed()
            self._state = _State.JOINED
            while self._awaited:
                self._drop(topic := self._awaited.pop())
                self.inbox.put(Gap(topic))
            self._resume_if_due()
        elif self._connection.restore_timer.retry(outcome):
            self._state = _State.AWAY
        else:
            self.inbox.end(outcome)

    def _drop(self, topic: str) -> None:
        self._topics.discard(topic)
        self._router.remove(topic, self.inbox)
        self.inbox.members.pop(topic, None)

    def _join_command(self, since: Mapping[str, Position]) -> pb.Command:
        command = pb.Command(join=self._request)
        for topic, (epoch, offset) in since.items():
            command.join.since[topic].CopyFrom(pb.Position(epoch=epoch, offset=offset))
        return command

    def _leave_command(self) -> pb.Command:
        return pb.Command(leave=pb.Leave(handle=self.handle))
