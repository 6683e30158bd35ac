"""The client without asyncio, for scripts and web views.

    with hawser.blocking.connect("127.0.0.1:50051") as client:
        client.publish("news.today", b"hello")

Its methods are those of `hawser.Client`, and any thread may call them. `on_gap` and `on_caught_up`
run in the thread that iterates. Other callbacks run on the library's thread, and cannot call it.
"""

import asyncio
import atexit
import inspect
import logging
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence, Set
from datetime import datetime
from typing import Generic, Self, TypeVar, Unpack

import hawser
from hawser._encoder import encode_publish
from hawser._feeds import Feed
from hawser._options import Keywords
from hawser._subscriptions import Part
from hawser._values import Data, OnPresence

__all__ = ["ChannelInstance", "Client", "Subscription", "connect"]

T = TypeVar("T")
F = TypeVar("F", bound=Feed)

_HANDOVER_SIZE = 64 << 10  # A thread waits for room each time that it has published this much.


def _is_news(record: logging.LogRecord) -> bool:
    """grpcio 1.51 wakes every event loop for each event, and those that come too late complain."""
    is_late = record.exc_info and record.exc_info[0] is BlockingIOError
    return not (is_late and "PollerCompletionQueue" in record.getMessage())


class _Loop:
    """The thread that runs every blocking client. It starts with the first."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.is_inherited = False
        logging.getLogger("asyncio").addFilter(_is_news)
        os.register_at_fork(after_in_child=lambda: setattr(self, "is_inherited", True))
        self._thread = threading.Thread(target=self.loop.run_forever, name="hawser", daemon=True)
        self._thread.start()

    def check(self) -> None:
        if self.is_inherited:
            raise RuntimeError("gRPC does not survive a fork; connect only after the process forks")
        if threading.get_ident() == self._thread.ident:
            raise RuntimeError("this callback runs on the client's own thread, and cannot call it")

    def run(self, begin: Callable[[], Awaitable[T]]) -> T:
        async def call() -> T:
            return await begin()

        self.check()
        future = asyncio.run_coroutine_threadsafe(call(), self.loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C.


_lock = threading.Lock()
_loop: _Loop | None = None


class _Feed(Generic[F]):
    def __init__(self, client: "Client", feed: F) -> None:
        self._run = client._run
        self._feed = feed

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> hawser.Message:
        message = self.next()
        if message is None:
            raise StopIteration
        return message

    def next(self, timeout: float | None = None) -> hawser.Message | None:
        """Returns None at the end, and raises TimeoutError after that many seconds."""
        inbox, notices = self._feed._inbox, self._feed._notices

        async def refill() -> bool:
            async with asyncio.timeout(timeout):
                return await inbox.refill()

        while True:
            try:
                item = inbox.ready.popleft()
            except IndexError:
                if self._run(refill):
                    continue
                return None
            if isinstance(item, hawser.Message):
                return item
            if notices.ends(item):
                self.__exit__()
            if inspect.iscoroutine(result := notices.handle(item)):
                asyncio.run(result)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._feed.__aexit__)

    @property
    def members(self) -> Set[str]:
        return self._feed.members


class Subscription(_Feed[hawser.Subscription]):
    @property
    def cursor(self) -> bytes | None:
        async def read() -> bytes | None:
            return self._feed.cursor

        return self._run(read)

    def unsubscribe(self) -> None:
        self._run(self._feed.unsubscribe)


class ChannelInstance(_Feed[hawser.ChannelInstance]):
    def perform(
        self, action: str, data: Data = b"", *, key: str = "", traceparent: str = ""
    ) -> bytes:
        return self._run(lambda: self._feed.perform(action, data, key=key, traceparent=traceparent))

    def leave(self) -> None:
        self._run(self._feed.leave)


class Client:
    def __init__(self, loop: _Loop, client: hawser.Client) -> None:
        self._loop = loop
        self._client = client
        self._pipeline = client._pipeline
        # A trip to the loop's thread costs as much as fifty publishes, so they share one.
        self._published: deque[bytes] = deque()
        self._handover_is_due = False
        self._since_room = 0
        atexit.register(self._close_at_exit)

    @property
    def state(self) -> hawser.State:
        return self._client.state

    @property
    def identity(self) -> str:
        return self._client.identity

    def publish(
        self, topic: str, data: Data, *, headers: Mapping[str, str] | None = None, key: str = ""
    ) -> None:
        self._loop.check()
        command = encode_publish(topic, data, headers, key, self._pipeline.max_message_size)
        self._pipeline.check(command)
        self._published.append(command)
        self._since_room += len(command)
        if self._since_room > _HANDOVER_SIZE:
            self._since_room = 0
            self._run(self._pipeline.room)
        elif not self._handover_is_due:
            self._handover_is_due = True
            self._loop.loop.call_soon_threadsafe(self._hand_over)

    def publish_and_wait(
        self, topic: str, data: Data, *, headers: Mapping[str, str] | None = None, key: str = ""
    ) -> hawser.Published:
        return self._run(
            lambda: self._client.publish_and_wait(topic, data, headers=headers, key=key)
        )

    def flush(self) -> None:
        self._run(self._client.flush)

    def subscribe(
        self,
        topic: str,
        *,
        last: int | None = None,
        since: hawser.Position | bytes | datetime | None = None,
        follow: bool = True,
        presence: Part = None,
        on_gap: Callable[[hawser.Gap], object] | None = None,
        on_presence: OnPresence = None,
        on_caught_up: Callable[[], object] | None = None,
    ) -> Subscription:
        subscription = self._run(
            lambda: self._client.subscribe(
                topic,
                last=last,
                since=since,
                follow=follow,
                presence=presence,
                on_gap=on_gap,
                on_presence=on_presence,
                on_caught_up=on_caught_up,
            )
        )
        return Subscription(self, subscription)

    def join(
        self,
        channel: str,
        params: Mapping[str, str] | None = None,
        *,
        on_gap: Callable[[hawser.Gap], object] | None = None,
        on_presence: OnPresence = None,
    ) -> ChannelInstance:
        instance = self._run(
            lambda: self._client.join(channel, params, on_gap=on_gap, on_presence=on_presence)
        )
        return ChannelInstance(self, instance)

    def close(self) -> None:
        """A client that is still open when the program ends is closed then."""
        self.__exit__(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failing: type[BaseException] | None, *_: object) -> None:
        atexit.unregister(self._close_at_exit)
        self._run(lambda: self._client.__aexit__(failing))

    def _close_at_exit(self) -> None:
        if not self._loop.is_inherited:
            self.close()

    def _run(self, begin: Callable[[], Awaitable[T]]) -> T:
        def in_turn() -> Awaitable[T]:
            self._hand_over()
            return begin()

        return self._loop.run(in_turn)

    def _hand_over(self) -> None:
        self._handover_is_due = False
        while self._published:
            self._pipeline.push_or_report(self._published.popleft())


def connect(
    address: str | Sequence[str] = "127.0.0.1:50051", **options: Unpack[Keywords]
) -> Client:
    """As `hawser.connect`. Make one client for the life of the process, after any fork."""
    global _loop
    with _lock:
        loop = _loop = _loop or _Loop()
    return Client(loop, loop.run(lambda: hawser.connect(address, **options)))
