"""How a client is set up."""

import os
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from hawser._callbacks import log
from hawser._errors import HawserError

State = Literal["connected", "reconnecting", "closed"]
Token = str | Callable[[], str | Awaitable[str]]
File = str | os.PathLike[str]


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files, which are read anew for each connection.

    Without `ca_file`, gRPC's own authorities are trusted. `server_name` is what the broker's
    certificate must name, if that is not the address's host.
    """

    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None
    server_name: str | None = None

    def __post_init__(self) -> None:
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("a client certificate and its key go together")


def _log_failure(error: HawserError, count: int) -> None:
    log.warning("%d %s failed: %s", count, "publish" if count == 1 else "publishes", error)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Times are in seconds. docs/clients.md says what each means."""

    token: Token | None = field(default=None, repr=False)
    metadata: Mapping[str, str] = field(default_factory=dict, repr=False)
    tls: Tls | None = None
    wait_for_broker: bool = False
    connect_timeout: float = 5
    offline_timeout: float = 30
    close_timeout: float = 5
    min_backoff: float = 0.1
    max_backoff: float = 10
    max_unanswered_bytes: int = 8 << 20
    max_buffered_bytes: int = 8 << 20
    on_state: Callable[[State, HawserError | None], object] | None = None
    on_error: Callable[[HawserError, int], object] | None = _log_failure

    def __post_init__(self) -> None:
        for key, value in self.metadata.items():
            if not re.fullmatch(r"[\w.-]+", key, re.ASCII):
                raise ValueError(f"metadata key {key!r} must be letters, digits, '-', '_' or '.'")
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"the value of metadata {key!r} is not printable ASCII")


class Keywords(TypedDict, total=False):
    """Options, as keyword arguments."""

    token: Token | None
    metadata: Mapping[str, str]
    tls: Tls | None
    wait_for_broker: bool
    connect_timeout: float
    offline_timeout: float
    close_timeout: float
    min_backoff: float
    max_backoff: float
    max_unanswered_bytes: int
    max_buffered_bytes: int
    on_state: Callable[[State, HawserError | None], object] | None
    on_error: Callable[[HawserError, int], object] | None
