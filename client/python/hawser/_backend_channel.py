"""What a channel of a backend is written with."""

import json
from collections.abc import Callable, Mapping
from typing import ClassVar, TypeVar

from hawser._errors import Code
from hawser._subscriptions import PRESENCE, Part
from hawser._values import Data, bytes_of
from hawser.v1 import backend_pb2 as pb
from hawser.v1 import broker_pb2

Method = TypeVar("Method", bound=Callable[..., object])


class Reject(Exception):
    """Raise it to fail a join or an action, or to turn a client away. The client sees the message,
    which is not so for any other exception."""

    def __init__(self, message: str, code: Code | None = None) -> None:
        super().__init__(message)
        self.error = broker_pb2.Error(code=code or 0, message=message)


def action(method: Method) -> Method:
    """Lets clients call it. It may take their data, and may return bytes or text."""
    vars(method)["hawser_period_ms"] = None
    return method


def every(seconds: float) -> Callable[[Method], Method]:
    """Has it called periodically for each instance. Clients cannot call it."""

    def mark(method: Method) -> Method:
        vars(method)["hawser_period_ms"] = round(seconds * 1000)
        return method

    return mark


class Channel:
    """One client's instance of a channel, whose `name` is by default the class's in lower case.

    The object is made afresh for each call, so that any process can answer any call. Its attributes
    are kept by the broker in between, as JSON, and the client never sees them.
    """

    __slots__ = ("__dict__", "_call", "_effects")
    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "__init__" in vars(cls):
            raise TypeError(f"{cls.__name__} is made for each call; set attributes in joined()")
        cls.name = vars(cls).get("name", cls.__name__.lower())

    def __init__(self, call: pb.ChannelCall, effects: list[pb.Effect]) -> None:
        self._call = call
        self._effects = effects
        vars(self).update(json.loads(call.state or b"{}"))

    def joined(self) -> object:
        """A client starts an instance, as it also does after a reconnect."""

    def left(self) -> object:
        """The instance ends. It is not called if the backend is away then."""

    @property
    def identity(self) -> str:
        """Verified; empty if anonymous."""
        return self._call.identity

    @property
    def params(self) -> dict[str, str]:
        """What the client joined with. It chose them: check them before you trust them."""
        return dict(self._call.params)

    @property
    def call(self) -> pb.ChannelCall:
        """It also has `connection_id`, `idempotency_key` and `traceparent`."""
        return self._call

    def stream_from(self, topic: str, *, presence: Part = None) -> None:
        self._effects.append(
            pb.Effect(stream=pb.StartStream(topic=topic, presence=PRESENCE[presence]))
        )

    def stop_streaming(self, topic: str) -> None:
        self._effects.append(pb.Effect(stop_streaming=topic))

    def broadcast(
        self, topic: str, data: Data, *, headers: Mapping[str, str] | None = None, key: str = ""
    ) -> None:
        """Publishes, with the client's identity as the sender."""
        publication = broker_pb2.Publication(
            topic=topic, data=bytes_of(data), headers=headers, idempotency_key=key
        )
        self._effects.append(pb.Effect(broadcast=publication))

    def transmit(self, data: Data) -> None:
        """Sends to this instance's client alone."""
        self._effects.append(pb.Effect(transmit=bytes_of(data)))

    def disconnect(self, reason: str, *, reconnect: bool = False) -> None:
        """Ends the client's whole connection."""
        self._effects.append(
            pb.Effect(disconnect=pb.EndConnection(reason=reason, reconnect=reconnect))
        )
