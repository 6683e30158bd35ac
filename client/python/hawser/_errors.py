"""What goes wrong."""

import enum

from hawser.v1 import broker_pb2 as pb


class Code(enum.IntEnum):
    """gRPC's status codes."""

    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    ALREADY_EXISTS = 6
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    DATA_LOSS = 15
    UNAUTHENTICATED = 16


class HawserError(Exception):
    """A command or a connection has failed. With `Code.UNKNOWN`, the command may have run.

    `transient` says that the cause is a limit that passes, so the same command may work later.
    """

    def __init__(self, code: Code, message: str, transient: bool = False) -> None:
        super().__init__(code, message, transient)
        self.code = code
        self.message = message
        self.transient = transient

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"

    def copy(self) -> "HawserError":
        """For raising one cause in several places, whose tracebacks would otherwise pile up."""
        return HawserError(self.code, self.message, self.transient)


class GapError(Exception):
    """Messages may have been missed, and there is no `on_gap`. Iterating again goes on."""

    def __init__(self, topic: str) -> None:
        super().__init__(topic)
        self.topic = topic

    def __str__(self) -> str:
        what = f"messages on {self.topic!r}" if self.topic else "transmissions"
        return f"{what} may have been missed; pass on_gap to reload your state and go on"


def error_of(error: pb.Error) -> HawserError:
    code = Code(error.code) if min(Code) <= error.code <= max(Code) else Code.INTERNAL
    return HawserError(code, error.message, error.transient)


def is_outage(error: HawserError) -> bool:
    """Whether a channel's backend, Redis or the network is in trouble: no verdict on the client."""
    return error.code in (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED)
