"""The asyncio client."""

import functools
from collections.abc import Callable, Generator, Mapping, Sequence
from datetime import datetime
from typing import Any, Self, Unpack

from hawser._batch import Done, Kind, reply_to
from hawser._connection import Connection
from hawser._cursors import Start
from hawser._encoder import encode_publish
from hawser._feeds import ChannelInstance, Notices, Subscription
from hawser._follower import Follower
from hawser._inbox import Inbox
from hawser._instance import Instance
from hawser._options import Keywords, Options, State
from hawser._subscriptions import PRESENCE, Part, position_of
from hawser._topics import encode_topic
from hawser._values import Data, Gap, OnPresence, Position, Published


class Client:
    """A connection that comes back by itself when it is lost, and resumes all where it left off.

    Commands run in the order issued. It belongs to the event loop that made it.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._pipeline = connection.pipeline

    @property
    def state(self) -> State:
        return self._connection.state or "closed"

    @property
    def identity(self) -> str:
        """Who the broker takes this client to be; empty if anonymous."""
        return self._pipeline.welcome.identity

    async def publish(
        self, topic: str, data: Data, *, headers: Mapping[str, str] | None = None, key: str = ""
    ) -> None:
        """Queues a message, which lands exactly once. It waits only while too much is unanswered.

        If it fails later, `on_error` is told, and the next `flush` or `close` raises that. Nothing
        is published if this sender has lately used the same `key` on that topic.
        """
        pipeline = self._pipeline
        if pipeline.push(encode_publish(topic, data, headers, key, pipeline.max_message_size)):
            await pipeline.room()

    async def publish_and_wait(
        self, topic: str, data: Data, *, headers: Mapping[str, str] | None = None, key: str = ""
    ) -> Published:
        """Publishes, and returns where the message has landed or raises why it has not."""
        command = encode_publish(topic, data, headers, key, self._pipeline.max_message_size)
        reply = await self._pipeline.call(command, Kind.PUBLISH)
        return Published(position_of(reply.position), reply.duplicate)

    async def flush(self) -> None:
        """Waits for all earlier commands, and raises the first unraised failure of a `publish`."""
        await self._pipeline.drain()
        self._pipeline.raise_failure()

    async def subscribe(
        self,
        topic: str,
        *,
        last: int | None = None,
        since: Position | bytes | datetime | None = None,
        follow: bool = True,
        presence: Part = None,
        on_gap: Callable[[Gap], object] | None = None,
        on_presence: OnPresence = None,
        on_caught_up: Callable[[], object] | None = None,
    ) -> Subscription:
        """Subscribes to a topic or a pattern. What is published after it returns is delivered.

        It can begin with each topic's `last` few messages, or with those `since` a message's
        position, a subscription's cursor or a time. Without `follow`, it ends after those.
        `presence` is "join" or "watch", which `on_presence` implies.
        """
        if presence not in PRESENCE:
            raise ValueError(f'presence must be "join" or "watch", not {presence!r}')
        start = _start_of(last, since)
        part: Part = presence or ("watch" if on_presence else None)
        encode_topic(topic, may_be_pattern=True)
        if start is not None and self._connection.router.is_shared(topic):
            await self._pipeline.drain()  # It goes by a side connection, and must not overtake.
        follower = Follower(self._connection, topic, part, on_presence)
        await _open(follower.inbox, functools.partial(follower.subscribe, start))
        return Subscription(follower.inbox, Notices(on_gap, on_caught_up, follow))

    async def join(
        self,
        channel: str,
        params: Mapping[str, str] | None = None,
        *,
        on_gap: Callable[[Gap], object] | None = None,
        on_presence: OnPresence = None,
    ) -> ChannelInstance:
        """Starts an instance of a channel. After a reconnect it is joined afresh."""
        instance = Instance(self._connection, channel, params or {}, on_presence)
        await _open(instance.inbox, instance.join)
        return ChannelInstance(instance, Notices(on_gap), self._pipeline)

    async def close(self) -> None:
        """Ends all iteration, gives what is unanswered `close_timeout`, and raises as `flush`."""
        await self._connection.close()
        self._pipeline.raise_failure()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failing: type[BaseException] | None, *_: object) -> None:
        await (self._connection.close() if failing else self.close())


def _start_of(last: int | None, since: Position | bytes | datetime | None) -> Start:
    if since is None:
        if last is not None and not isinstance(last, int):
            raise TypeError(f"last must be a number of messages, not {last!r}")
        return last
    if last is not None:
        raise ValueError("give last or since, not both")
    if not isinstance(since, Position | bytes | datetime):
        raise TypeError(f"since must be a Position, a cursor or a datetime, not {since!r}")
    return since


async def _open(inbox: Inbox, begin: Callable[[Done], None]) -> None:
    try:
        await reply_to(begin)
    except BaseException:
        inbox.end()
        raise


class Connecting:
    """Await it for a Client, or use it in `async with`, which also closes that."""

    def __init__(self, addresses: Sequence[str], options: Options) -> None:
        self._addresses = addresses
        self._options = options

    def __await__(self) -> Generator[Any, None, Client]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Client:
        connection = Connection(self._addresses, self._options)
        await connection.opened()
        self._client = Client(connection)
        return self._client

    async def __aexit__(self, failing: type[BaseException] | None, *rest: object) -> None:
        await self._client.__aexit__(failing, *rest)


def connect(
    address: str | Sequence[str] = "127.0.0.1:50051", **options: Unpack[Keywords]
) -> Connecting:
    """Connects to HOST:PORT, or to any of several brokers. Each is tried once, unless
    `wait_for_broker` is set."""
    return Connecting([address] if isinstance(address, str) else list(address), Options(**options))
