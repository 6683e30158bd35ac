"""One stream to one broker, from dialling to its end."""

import asyncio
import functools
import random
import time
from typing import TYPE_CHECKING

from google.protobuf.message import DecodeError

from hawser._batch import reply_to
from hawser._callbacks import log
from hawser._decoder import decode_frame
from hawser._errors import Code, HawserError, error_of
from hawser._inbox import ITEM_SIZE
from hawser._stream import Stream, fetch_token
from hawser._subscriptions import position_of
from hawser.v1 import broker_pb2 as pb

if TYPE_CHECKING:
    from hawser._connection import Connection

_HEARTBEAT_SLACK = 1.0  # Added to twice the interval, for the delays that do not shrink with it.
_WATCHES = 8  # How often the stream is looked at while its patience runs.


class Attempt:
    def __init__(self, connection: "Connection") -> None:
        self.welcomed: float | None = None
        self.goodbye: pb.Goodbye | None = None
        self._connection = connection
        self._options = connection.options
        self._stream: Stream
        self._silent_watches = 0
        self._expires = 0.0
        self._presence: dict[str, pb.PresenceChange] = {}  # The parts so far of long lists.

    async def run(self, address: str) -> HawserError:
        """Returns why it has ended."""
        tasks: list[asyncio.Task[None]] = []
        try:
            async with asyncio.timeout(self._options.connect_timeout):
                self._stream = Stream(
                    address, self._options, await fetch_token(self._options.token)
                )
                while self.welcomed is None:
                    self._on_frame(await self._stream.read())
            tasks += map(asyncio.create_task, (self._write(), self._watch(), self._renew()))
            while True:
                self._on_frame(await self._stream.read())
        except TimeoutError:
            waited = self._options.connect_timeout
            return HawserError(Code.UNAVAILABLE, f"no word from the broker for {waited:g} s")
        except DecodeError:
            return HawserError(Code.INTERNAL, "the broker sent a malformed frame")
        except HawserError as error:
            return HawserError(error.code, self.goodbye.reason) if self.goodbye else error
        finally:
            for task in tasks:
                task.cancel()
            if hasattr(self, "_stream"):
                await self._stream.close()

    async def half_close(self) -> None:
        await self._stream.half_close()

    async def _write(self) -> None:
        while not self.goodbye:
            if not await self._stream.write(await self._connection.pipeline.next_frame()):
                return

    async def _watch(self) -> None:
        """It counts looks and not time, so a blocked event loop is not held against the broker."""
        interval = self._connection.pipeline.welcome.heartbeat_interval_ms / 1000
        patience = 2 * interval + _HEARTBEAT_SLACK
        while self._silent_watches <= _WATCHES:
            await asyncio.sleep(patience / _WATCHES)
            self._silent_watches += 1
        self._stream.cancel(
            HawserError(Code.UNAVAILABLE, f"no word from the broker for {patience:g} s")
        )

    async def _renew(self) -> None:
        """Each time that about 70% of what is left of the token's life has passed. So a source that
        fails, or still has the old token, is asked again ever sooner."""
        options = self._options
        if options.token is None and "authorization" in map(str.lower, options.metadata):
            return
        while (left := self._expires - time.monotonic()) > 0.1:
            await asyncio.sleep(left * random.uniform(0.6, 0.8))
            try:
                authenticate = pb.Authenticate(token=await fetch_token(options.token))
                command = pb.Command(authenticate=authenticate)
                await reply_to(functools.partial(self._connection.pipeline.restore, command))
            except HawserError as error:
                log.warning("the token was not renewed: %s", error)

    def _on_frame(self, frame: bytes) -> None:
        self._silent_watches = 0
        router = self._connection.router
        try:
            decode_frame(frame, router.deliver, self._on_event)
        finally:
            router.commit()
            self._connection.pipeline.report()

    def _on_event(self, event: pb.Event) -> None:
        connection = self._connection
        subscriptions, instances = connection.subscriptions, connection.instances
        match event.WhichOneof("kind"):
            case "reply":
                connection.pipeline.answer(event.reply)
            case "cursor":
                subscriptions.cursors.on_cursor(event.cursor.pattern, event.cursor.value)
            case "caught_up":
                subscriptions.on_caught_up(event.caught_up.pattern)
            case "gap" if event.gap.HasField("position"):
                connection.router.skip(event.gap.topic, position_of(event.gap.position))
            case "gap":
                subscriptions.on_gap(event.gap.topic)
            case "transmission" if instance := instances.get(event.transmission.handle):
                data = event.transmission.data
                instance.on_transmission(data, ITEM_SIZE + len(data))
            case "stream_change" if instance := instances.get(event.stream_change.handle):
                instance.on_stream_change(event.stream_change)
            case "presence":
                whole = self._presence.setdefault(event.presence.topic, pb.PresenceChange())
                whole.MergeFrom(event.presence)
                if not event.presence.more:
                    connection.router.tell(self._presence.pop(whole.topic))
            case "revoked" if event.revoked.HasField("topic"):
                subscriptions.end(event.revoked.topic, error_of(event.revoked.error))
            case "revoked" if instance := instances.get(event.revoked.handle):
                instance.inbox.end(error_of(event.revoked.error))
            case "authenticated":
                self._expires = time.monotonic() + event.authenticated.expires_in_ms / 1000
            case "welcome":
                self.welcomed = time.monotonic()
                self._expires = self.welcomed + event.welcome.expires_in_ms / 1000
                connection.on_welcome(event.welcome)
            case "goodbye":
                self.goodbye = event.goodbye
