"""A client's commands, from being issued to their outcome, across any number of streams."""

import asyncio
import os
import time
from collections import deque

from hawser._batch import Batch, Done, Doubt, Kind, Outcome, Waiter, reply_to
from hawser._callbacks import notify
from hawser._encoder import encode_command
from hawser._errors import Code, HawserError, error_of
from hawser._options import Options
from hawser.v1 import broker_pb2 as pb

# Large enough to make the cost of a write vanish, small enough not to hold up the event loop.
_TARGET_FRAME_SIZE = 64 << 10
_LONGEST_NUMBERING = 64


def ignore(_: Outcome) -> None:
    """For a command that matters only as long as its stream lasts."""


class Pipeline:
    """One frame is written at a time, and what gathers meanwhile is the next."""

    def __init__(self, options: Options) -> None:
        self.welcome = pb.Welcome()  # The latest.
        self.max_message_size = 0
        self.refusal: HawserError | None = None  # Once it is set, no command is taken.
        self._options = options
        self._largest_frame = 0
        self._numbering = pb.Numbering(publisher=os.urandom(16))
        self._next_number = 1
        self._unsent: deque[Batch] = deque()
        self._unanswered_bytes = 0

        # These belong to one stream.
        self._restores: deque[Batch] = deque()
        self._sent: deque[Batch] = deque()
        self._next_sequence = 1
        self._welcomed = 0.0

        # Of the publishes that nobody waits for: since the last flush, and the last report.
        self._unflushed_failure: HawserError | None = None
        self._unreported: tuple[HawserError, int] | None = None
        self._has_unsent = asyncio.Event()
        self._progressed = asyncio.Event()

    def check(self, command: bytes) -> None:
        """Raises what `push` would. Any thread may call it."""
        if self.refusal:
            raise self.refusal.copy()
        self._check_size(command)

    def push(self, command: bytes, waiter: Waiter | None = None) -> bool:
        """Queues a command or raises. Returns True if the caller should now await `room`."""
        size, unsent, filled = len(command), self._unsent, False
        if self.refusal or not (unsent and unsent[-1].take(command, waiter)):
            self.check(command)
            filled = bool(unsent)
            unsent.append(self._new_batch(self._next_number, command, waiter))
        self._next_number += 1
        self._unanswered_bytes += size
        return filled or self._unanswered_bytes > self._options.max_unanswered_bytes

    def push_or_report(self, publish: bytes) -> None:
        """For a publish whose caller has gone on."""
        try:
            self.push(publish)
        except HawserError as error:
            self._count_failures(error, 1)
            self.report()

    async def call(self, command: bytes, kind: Kind) -> pb.Reply:
        return await reply_to(lambda done: self.push(command, Waiter(kind, done)))

    def submit(self, command: pb.Command, done: Done = ignore) -> None:
        """Queues a command that subscribes, joins or undoes that."""
        try:
            self.push(encode_command(command), Waiter(Kind.SETUP, done))
        except HawserError as error:
            done(error)

    def restore(self, command: pb.Command, done: Done) -> None:
        """Sends a command on this stream only, ahead of the others. If that ends, so does it."""
        encoded = encode_command(command)
        try:
            self._check_size(encoded)
        except HawserError as error:
            return done(error)
        waiter = Waiter(Kind.SETUP, done)
        if not (self._restores and self._restores[-1].take(encoded, waiter)):
            self._restores.append(self._new_batch(0, encoded, waiter))

    async def room(self) -> None:
        await asyncio.sleep(0)  # A loop that does nothing but publish lets the frames leave.
        while self._unanswered_bytes > self._options.max_unanswered_bytes:
            await self._progressed.wait()

    async def drain(self) -> None:
        """Waits until every command so far has its outcome."""
        end = self._next_number
        while self._first_unanswered() < end:
            await self._progressed.wait()

    def raise_failure(self) -> None:
        failure, self._unflushed_failure = self._unflushed_failure, None
        if failure:
            raise failure

    def begin(self, welcome: pb.Welcome) -> None:
        """Starts a stream."""
        before, self.welcome = self.welcome, welcome
        self.max_message_size = welcome.max_message_size
        self._largest_frame = welcome.max_frame_size - _LONGEST_NUMBERING
        self._numbering.stream += 1
        self._next_sequence = 1
        self._welcomed = time.monotonic()
        recognized = (welcome.log_id, welcome.identity) == (before.log_id, before.identity)
        lower = HawserError(Code.UNAVAILABLE, "not sent: the broker came back with lower limits")
        waiting, self._unsent = self._unsent, deque()
        failed: list[Batch] = []
        most_commands = welcome.max_frame_commands
        for batch in waiting:
            batch.seal()
            fits = len(batch.commands) <= most_commands and batch.size <= self._largest_frame
            (self._unsent if fits and (recognized or not batch.doubt) else failed).append(batch)
        self._fail(failed, lower)

    async def next_frame(self) -> bytes:
        """What it returns counts as sent."""
        while not (source := self._restores or self._unsent):
            self._has_unsent.clear()
            await self._has_unsent.wait()
        self._sent.append(batch := source.popleft())
        batch.sequence = self._next_sequence
        batch.sent_unix_ms = self.welcome.unix_ms + int((time.monotonic() - self._welcomed) * 1000)
        self._next_sequence += len(batch.commands)
        self._numbering.unanswered = self._first_unanswered()
        return batch.frame(self._numbering)

    def answer(self, reply: pb.Reply) -> None:
        batch = self._sent[0] if self._sent else Batch(0, 0, 0)
        index = reply.sequence - batch.sequence
        if not batch.answered <= index < len(batch.commands):
            raise HawserError(Code.INTERNAL, "the broker sent a reply out of turn")
        batch.answered = index + 1
        if batch.answered == len(batch.commands):
            self._sent.popleft()
            if batch.first:
                self._unanswered_bytes -= batch.size
        outcome = error_of(reply.error) if reply.HasField("error") else reply
        if waiter := batch.waiters.pop(index, None):
            waiter.done(outcome)
        elif isinstance(outcome, HawserError):
            self._count_failures(outcome, 1)

    def report(self) -> None:
        """Tells whoever waits of the outcomes so far."""
        self._progressed.set()
        self._progressed.clear()
        unreported, self._unreported = self._unreported, None
        if unreported:
            notify(self._options.on_error, *unreported)

    def abandon(self, cause: HawserError, last_sequence: int | None) -> None:
        """Ends a stream. If the broker gave a `last_sequence`, nothing after it has run."""
        unknown = HawserError(
            Code.UNKNOWN,
            f"the outcome is unknown: the connection ended before the answer ({cause.message})",
        )
        again: list[Batch] = []
        actions: list[Batch] = []
        for batch in self._sent:
            if not batch.first:
                continue
            if last_sequence is not None and batch.sequence > last_sequence and not batch.answered:
                again.append(batch)
                continue
            self._unanswered_bytes -= sum(map(len, batch.commands[: batch.answered]))
            for kind, run in batch.runs():
                if kind is not Kind.SETUP:
                    run.doubt = batch.doubt or Doubt(unknown, batch.sent_unix_ms)
                (actions if kind is Kind.ACTION else again).append(run)
        self._sent.clear()
        self._restores.clear()
        self._unsent.extendleft(reversed(again))
        self._fail(actions, unknown)

    def oldest(self) -> float | None:
        """When the first of the unsent commands was issued."""
        return self._unsent[0].created if self._unsent else None

    def fail_unsent(self, error: HawserError, issued_by: float = float("inf")) -> None:
        failed = []
        while self._unsent and self._unsent[0].created <= issued_by:
            failed.append(self._unsent.popleft())
        self._fail(failed, error)

    def _new_batch(self, first: int, command: bytes, waiter: Waiter | None) -> Batch:
        most_bytes = max(min(_TARGET_FRAME_SIZE, self._largest_frame), len(command))
        batch = Batch(first, most_bytes, self.welcome.max_frame_commands)
        batch.take(command, waiter)
        self._has_unsent.set()
        return batch

    def _check_size(self, command: bytes) -> None:
        if len(command) > (limit := self._largest_frame):
            raise HawserError(
                Code.INVALID_ARGUMENT,
                f"the command has {len(command)} bytes; the broker's limit is {limit}",
            )

    def _first_unanswered(self) -> int:
        for batches in self._sent, self._unsent:
            for batch in batches:
                if batch.first:
                    return batch.first + batch.answered
        return self._next_number

    def _fail(self, batches: list[Batch], error: HawserError) -> None:
        """A batch that is in doubt has an error of its own."""
        for batch in batches:
            outcome = batch.doubt.error if batch.doubt else error
            self._unanswered_bytes -= batch.size
            if silent := len(batch.commands) - len(batch.waiters):
                self._count_failures(outcome, silent)
            for waiter in batch.waiters.values():
                waiter.done(outcome)
        self.report()

    def _count_failures(self, error: HawserError, count: int) -> None:
        self._unflushed_failure = self._unflushed_failure or error
        first, earlier = self._unreported or (error, 0)
        self._unreported = first, earlier + count
