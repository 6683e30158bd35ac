"""The commands of one ClientFrame, from the first append to the last answer."""

import asyncio
import enum
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from hawser._encoder import with_reply
from hawser._errors import HawserError
from hawser.v1 import broker_pb2 as pb

Outcome = pb.Reply | HawserError
Done = Callable[[Outcome], None]


async def reply_to(begin: Callable[[Done], object]) -> pb.Reply:
    """Issues a command, and waits for its outcome."""
    future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
    begin(lambda outcome: None if future.done() else future.set_result(outcome))
    if isinstance(outcome := await future, HawserError):
        raise outcome.copy()
    return outcome


class Kind(enum.Enum):
    """Says whether a command may be sent again, after a stream has ended without its answer."""

    PUBLISH = enum.auto()  # To a broker that would recognize it.
    ACTION = enum.auto()  # Never.
    SETUP = enum.auto()  # Always, since what it did has ended with that stream.


class Waiter(NamedTuple):
    kind: Kind
    done: Done


class Doubt(NamedTuple):
    """Commands may have run. They fail with `error` unless they are sent again."""

    error: HawserError
    first_sent_unix_ms: int


@dataclass(slots=True)
class Batch:
    """Only the commands with a waiter and the last one ask for a reply. Replies come in order, so
    each vouches for the silent commands before it. A command without a waiter is a publish."""

    first: int  # The number of its first command among all of the client's, or 0 for restores.
    most_bytes: int
    most_commands: int
    created: float = field(default_factory=time.monotonic)
    commands: list[bytes] = field(default_factory=list)
    waiters: dict[int, Waiter] = field(default_factory=dict)  # By index.
    size: int = 0
    answered: int = 0
    doubt: Doubt | None = None
    # Once it has been sent: where it starts on that stream, and when it left by the broker's clock.
    sequence: int = 0
    sent_unix_ms: int = 0

    def take(self, command: bytes, waiter: Waiter | None) -> bool:
        """Returns False if it has no room."""
        size = self.size + len(command)
        if size > self.most_bytes or len(self.commands) >= self.most_commands:
            return False
        if waiter:
            self.waiters[len(self.commands)] = waiter
            command = with_reply(command)
        self.commands.append(command)
        self.size = size
        return True

    def seal(self) -> None:
        self.most_commands = 0

    def frame(self, numbering: pb.Numbering) -> bytes:
        self.seal()
        self.commands[-1] = with_reply(self.commands[-1])
        if not self.first:
            return b"".join(self.commands)
        numbering.first = self.first
        numbering.first_sent_unix_ms = self.doubt.first_sent_unix_ms if self.doubt else 0
        return b"".join([*self.commands, pb.ClientFrame(numbering=numbering).SerializeToString()])

    def runs(self) -> Iterator[tuple[Kind, "Batch"]]:
        """The unanswered commands, in batches of one kind each."""

        def kind_of(index: int) -> Kind:
            return self.waiters[index].kind if index in self.waiters else Kind.PUBLISH

        for kind, run in itertools.groupby(range(self.answered, len(self.commands)), kind_of):
            indexes = list(run)
            batch = Batch(self.first + indexes[0], self.size, len(indexes), self.created)
            for index in indexes:
                batch.take(self.commands[index], self.waiters.get(index))
            yield kind, batch
