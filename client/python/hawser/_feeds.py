"""What a user iterates over: subscriptions and channel instances."""

import asyncio
import inspect
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Self

from hawser._batch import Kind
from hawser._encoder import encode_command
from hawser._errors import GapError
from hawser._inbox import Inbox, Mark
from hawser._instance import Instance
from hawser._pipeline import Pipeline
from hawser._values import Data, Gap, Message, bytes_of
from hawser.v1 import broker_pb2 as pb


@dataclass(frozen=True)
class Notices:
    """What to do about the items that are no messages, when the consumer gets to them."""

    on_gap: Callable[[Gap], object] | None
    on_caught_up: Callable[[], object] | None = None
    follow: bool = True

    def handle(self, item: Gap | Mark) -> object:
        if not isinstance(item, Gap):
            return self.on_caught_up() if self.on_caught_up else None
        if not self.on_gap:
            raise GapError(item.topic)
        return self.on_gap(item)

    def ends(self, item: Gap | Mark) -> bool:
        return item is Mark.CAUGHT_UP and not self.follow


class Feed:
    """Iterating gives each message once and in order. It raises GapError at a gap, unless there is
    an `on_gap`, and HawserError if the broker ends the feed. It stops when you end it."""

    def __init__(self, inbox: Inbox, notices: Notices) -> None:
        self._inbox = inbox
        self._notices = notices

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message:
        inbox = self._inbox
        while inbox.ready or await inbox.refill():
            if isinstance(item := inbox.ready.popleft(), Message):
                return item
            if self._notices.ends(item):
                inbox.end()
            try:
                if inspect.isawaitable(result := self._notices.handle(item)):
                    await result
            except asyncio.CancelledError:
                if not inbox.ended:
                    inbox.ready.appendleft(item)  # The handler has not done its work.
                raise
        raise StopAsyncIteration

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._inbox.end()

    @property
    def members(self) -> Set[str]:
        """Who is present now, if presence was asked for."""
        return set().union(*list(self._inbox.members.values()))


class Subscription(Feed):
    @property
    def cursor(self) -> bytes | None:
        """For a pattern: subscribing with this as `since` misses nothing that you have yet to take.
        It may repeat the last few that you have."""
        return self._inbox.cursor

    async def unsubscribe(self) -> None:
        """Ends the iteration at once."""
        self._inbox.end()


class ChannelInstance(Feed):
    """It gives the messages of the topics that it streams, and its transmissions."""

    def __init__(self, instance: Instance, notices: Notices, pipeline: Pipeline) -> None:
        super().__init__(instance.inbox, notices)
        self._handle = instance.handle
        self._pipeline = pipeline

    async def perform(
        self, action: str, data: Data = b"", *, key: str = "", traceparent: str = ""
    ) -> bytes:
        """Returns the action's result. It never runs twice: if the connection is lost before the
        answer, this fails with `Code.UNKNOWN`. `key` lets the handler recognize your own repeat."""
        perform = pb.Perform(
            handle=self._handle, action=action, data=bytes_of(data), idempotency_key=key
        )
        command = encode_command(pb.Command(perform=perform, traceparent=traceparent))
        return (await self._pipeline.call(command, Kind.ACTION)).data

    async def leave(self) -> None:
        """Ends the instance, and the iteration at once."""
        self._inbox.end()
