"""One stream after another, until the user closes or the broker dismisses the client."""

import asyncio
import contextlib
import dataclasses
import random
import time
from collections.abc import Sequence

from hawser._attempt import Attempt
from hawser._callbacks import log, notify
from hawser._errors import Code, HawserError
from hawser._inbox import Inbox, Source
from hawser._instance import Instance
from hawser._options import Options, State
from hawser._pipeline import Pipeline
from hawser._router import Router
from hawser._stream import check_address
from hawser._subscriptions import Subscriptions
from hawser._timers import Backoff, RestoreTimer
from hawser._values import OnPresence
from hawser.v1 import broker_pb2 as pb

_STABLE_AFTER = 1.0  # A stream that ends sooner than this does not reset the backoff.
_FAREWELL = 0.5  # How long the broker gets to end the stream, once all is answered.


def _closed() -> HawserError:
    return HawserError(Code.CANCELLED, "the client is closed")


class Connection:
    """The broker replays no topic that already flows on a connection. So a client's main
    connection opens side ones, for the subscriptions that need such a replay."""

    def __init__(
        self, addresses: Sequence[str], options: Options, main: "Connection | None" = None
    ) -> None:
        for address in addresses or [""]:
            check_address(address)
        self.options = options
        self.state: State | None = None  # Until the first welcome.
        self.pipeline: Pipeline = Pipeline(options)
        self.router: Router = Router(main.router.touched if main else [])
        self.restore_timer: RestoreTimer = RestoreTimer(options, self.restore)
        self.subscriptions: Subscriptions = Subscriptions(
            self.pipeline, self.router, self.restore_timer
        )
        self.instances: dict[str, Instance] = {}  # By handle.
        self.inboxes: set[Inbox] = set()
        # In an order of this client's own, so that clients spread over the brokers.
        self._addresses = random.sample(addresses, len(addresses))
        self._attempt: Attempt | None = None  # While there is one.
        self._last_failure = _closed()
        self._closing = False
        self._welcomed = asyncio.Event()
        self._expiry: asyncio.Task[None] | None = None
        self._task = asyncio.create_task(self._run(), name="hawser")
        self._sides: list[Connection] = []
        self._closing_sides: set[asyncio.Task[None]] = set()
        if main:  # It takes commands at once, as if it had been connected before.
            self.pipeline.begin(main.pipeline.welcome)
            self._go_offline(None)

    async def opened(self) -> None:
        welcomed = asyncio.create_task(self._welcomed.wait())
        try:
            await asyncio.wait([welcomed, self._task], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self._task.cancel()
            raise
        finally:
            welcomed.cancel()
        if not self._welcomed.is_set():
            self._task.result()
            raise self._failure_to_connect()

    async def close(self) -> None:
        self._closing = True
        self.pipeline.refusal = self.pipeline.refusal or _closed()
        for inbox in list(self.inboxes):
            inbox.end()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self.options.close_timeout):
                    await self.pipeline.drain()
                if self._attempt and self.state == "connected":
                    async with asyncio.timeout(_FAREWELL):
                        await self._attempt.half_close()
                        await asyncio.wait([self._task])
        finally:
            self._task.cancel()
        await asyncio.wait([self._task, *self._closing_sides])

    def place_for_replay(self, name: str, avoid: "Connection | None") -> "Connection":
        for connection in self, *self._sides:
            if connection is not avoid and not connection.router.is_shared(name):
                return connection
        side = self.open_side()
        if side is not self:
            self._sides.append(side)
        return side

    def open_side(self) -> "Connection":
        """It is not shared unless `place_for_replay` has made it. It closes without waiting."""
        options = dataclasses.replace(self.options, on_state=None, close_timeout=0)
        return self if self.pipeline.refusal else Connection(self._addresses, options, self)

    def leave_side(self, side: "Connection", inbox: Inbox) -> None:
        side.inboxes.discard(inbox)
        if not side.inboxes:
            self._sides = [other for other in self._sides if other is not side]
            self._closing_sides.add(closing := asyncio.create_task(side.close()))
            closing.add_done_callback(self._closing_sides.discard)

    def open_inbox(self, source: Source, on_presence: OnPresence) -> Inbox:
        inbox = Inbox(source, self.options.max_buffered_bytes, self.router.touched, on_presence)
        self.inboxes.add(inbox)
        return inbox

    def restore(self) -> None:
        """Asks for what the broker lacks. A topic can be resumed only while it does not flow yet,
        so patterns must come last."""
        if self.state == "connected":
            self.subscriptions.restore_topics()
            for instance in list(self.instances.values()):
                instance.restore()
            self.subscriptions.restore_patterns()

    def on_welcome(self, welcome: pb.Welcome) -> None:
        if self._expiry:
            self._expiry.cancel()
        self.pipeline.begin(welcome)
        self.subscriptions.lose()
        for instance in self.instances.values():
            instance.lose()
        self.restore_timer.progressed()
        self._set_state("connected", None)
        self.restore()
        self._welcomed.set()

    def _failure_to_connect(self) -> HawserError:
        cause, addresses = self._last_failure, " or ".join(sorted(self._addresses))
        return HawserError(cause.code, f"cannot connect to {addresses}: {cause.message}")

    async def _run(self) -> None:
        backoff = Backoff(self.options)
        untried = len(self._addresses)
        try:
            while await self._try_next_address(backoff):
                untried -= 1
                if self.options.wait_for_broker and untried == 0 and not self.state:
                    log.warning("%s; still trying", self._failure_to_connect().message)
                if self.state or (self.options.wait_for_broker and untried <= 0):
                    await asyncio.sleep(backoff.next())
                elif untried == 0:
                    break
        except asyncio.CancelledError:
            self._last_failure = _closed()
            raise
        except Exception as error:
            self._last_failure = HawserError(Code.INTERNAL, repr(error))
            raise
        finally:
            self._shut_down()

    async def _try_next_address(self, backoff: Backoff) -> bool:
        """Returns whether to go on."""
        self._addresses.append(address := self._addresses.pop(0))
        attempt = self._attempt = Attempt(self)
        cause = self._last_failure = await attempt.run(address)
        self._attempt = None
        self.restore_timer.cancel()
        self.pipeline.abandon(cause, attempt.goodbye.last_sequence if attempt.goodbye else None)
        refused = cause.code in (Code.UNAUTHENTICATED, Code.PERMISSION_DENIED)
        if not (attempt.goodbye.reconnect if attempt.goodbye else not refused):
            return False
        if self._closing and self.pipeline.oldest() is None:
            return False
        if attempt.welcomed:
            if time.monotonic() - attempt.welcomed > _STABLE_AFTER:
                backoff.reset()
            self._go_offline(cause)
        return True

    def _go_offline(self, cause: HawserError | None) -> None:
        self._set_state("reconnecting", cause)
        self._expiry = asyncio.create_task(self._expire_commands())

    async def _expire_commands(self) -> None:
        since, timeout = time.monotonic(), self.options.offline_timeout
        while True:
            oldest = max(self.pipeline.oldest() or time.monotonic(), since)
            await asyncio.sleep(max(oldest + timeout - time.monotonic(), 0.01))
            now = time.monotonic()
            message = f"not sent: no connection for {now - since:.3g} s ({self._last_failure})"
            self.pipeline.fail_unsent(HawserError(Code.UNAVAILABLE, message), now - timeout)

    def _shut_down(self) -> None:
        cause = self._last_failure
        if self._expiry:
            self._expiry.cancel()
        self.restore_timer.cancel()
        refusal = self.pipeline.refusal = self.pipeline.refusal or HawserError(
            cause.code, f"the connection has ended for good: {cause.message}"
        )
        self.pipeline.abandon(cause, None)
        self.pipeline.fail_unsent(HawserError(Code.UNAVAILABLE, f"not sent: {refusal.message}"))
        for inbox in list(self.inboxes):
            inbox.end(cause)
        if self.state:
            self._set_state("closed", None if self._closing else cause)

    def _set_state(self, state: State, cause: HawserError | None) -> None:
        self.state = state
        log.info("%s%s", state, f": {cause}" if cause else "")
        notify(self.options.on_state, state, cause)
