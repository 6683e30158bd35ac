"""The gRPC service behind hawser.backend."""

import asyncio
import contextlib
import inspect
import json
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import grpc

from hawser._backend_channel import Channel, Reject
from hawser._values import bytes_of
from hawser.v1 import backend_pb2 as pb
from hawser.v1 import backend_pb2_grpc

_ADDRESS = "127.0.0.1:50061"
_THREADS = 64  # As many as the broker's --max-workers, so that no call waits here unseen.
_GRACE = 3.0  # The broker's --backend-timeout.
_SERVER_OPTIONS = [
    ("grpc.so_reuseport", 0),  # Otherwise a forgotten process would get half of the calls.
    ("grpc.max_receive_message_length", -1),
]


@dataclass(frozen=True)
class Handshake:
    """A client that wants in, or renews its token. `identity` is what the broker has verified."""

    metadata: Mapping[str, str] = field(repr=False)
    peer: str
    identity: str
    connection_id: str
    renewal: bool

    @property
    def token(self) -> str:
        return self.metadata.get("authorization", "").removeprefix("Bearer ")


@dataclass(frozen=True)
class Admission:
    """Who the client is, the patterns that it may use without a channel, and for how long."""

    identity: str = ""
    publish: Sequence[str] = ()
    subscribe: Sequence[str] = ()
    expires: datetime | None = None

    def __post_init__(self) -> None:
        if isinstance(self.publish, str) or isinstance(self.subscribe, str):
            raise TypeError("publish and subscribe are lists of patterns")


Connect = Callable[[Handshake], Admission | Awaitable[Admission]]


class _Served:
    """A channel's class, and what its decorators say."""

    def __init__(self, channel: type[Channel]) -> None:
        self.channel = channel
        self.description = pb.DescribeResponse()
        self.takes_data: dict[str, bool] = {}
        for name, method in inspect.getmembers(channel, lambda m: hasattr(m, "hawser_period_ms")):
            self.takes_data[name] = len(inspect.signature(method).parameters) > 1
            if method.hawser_period_ms is None:
                self.description.actions.append(name)
            else:
                self.description.timers.add(name=name, period_ms=method.hawser_period_ms)


class _Service:
    def __init__(
        self, channels: Sequence[type[Channel]], connect: Connect | None, pool: ThreadPoolExecutor
    ) -> None:
        self._channels = {channel.name: _Served(channel) for channel in channels}
        if len(self._channels) < len(channels):
            raise ValueError("two channels have the same name")
        self._connect = connect
        self._pool = pool

    async def Describe(self, request: pb.DescribeRequest, context: Any) -> pb.DescribeResponse:
        return (await self._find(request.channel, context)).description

    async def Join(self, call: pb.ChannelCall, context: Any) -> pb.Effects:
        return await self._answer(await self._find(call.channel, context), call, "joined")

    async def Leave(self, call: pb.ChannelCall, context: Any) -> pb.Effects:
        return await self._answer(await self._find(call.channel, context), call, "left")

    async def Perform(self, call: pb.ChannelCall, context: Any) -> pb.Effects:
        served = await self._find(call.channel, context)
        if call.action not in served.takes_data:
            await context.abort(grpc.StatusCode.NOT_FOUND, f"no action {call.action!r}")
        return await self._answer(served, call, call.action)

    async def Connect(self, request: pb.ConnectRequest, context: Any) -> pb.ConnectResponse:
        if not self._connect:
            await context.abort(grpc.StatusCode.UNIMPLEMENTED, "this backend has no `connect`")
        handshake = Handshake(
            dict(request.metadata),
            request.peer,
            request.identity,
            request.connection_id,
            request.renewal,
        )
        try:
            admission = await self._invoke(self._connect, handshake)
        except Reject as rejection:
            return pb.ConnectResponse(reject=rejection.error)
        if not isinstance(admission, Admission):
            raise TypeError("`connect` must return an Admission, or raise Reject")
        return pb.ConnectResponse(
            identity=admission.identity,
            publish=admission.publish,
            subscribe=admission.subscribe,
            expires_unix_ms=int(admission.expires.timestamp() * 1000) if admission.expires else 0,
        )

    async def _find(self, name: str, context: Any) -> _Served:
        if name not in self._channels:
            served = ", ".join(self._channels) or "none"
            await context.abort(grpc.StatusCode.NOT_FOUND, f"no channel {name!r}; it has {served}")
        return self._channels[name]

    async def _answer(self, served: _Served, call: pb.ChannelCall, name: str) -> pb.Effects:
        effects: list[pb.Effect] = []
        instance = served.channel(call, effects)
        arguments = [call.data] if served.takes_data.get(name) else []
        try:
            # Through the class, where no attribute of the instance can hide it.
            result = await self._invoke(getattr(served.channel, name), instance, *arguments)
            last = [] if result is None else [pb.Effect(reply=bytes_of(result))]
        except Reject as rejection:
            last = [pb.Effect(reject=rejection.error)]
        if (state := json.dumps(vars(instance)).encode()) != (call.state or b"{}"):
            effects.insert(0, pb.Effect(state=state))
        return pb.Effects(effects=effects + last)

    async def _invoke(self, function: Any, *arguments: object) -> Any:
        if inspect.iscoroutinefunction(function):
            return await function(*arguments)
        result = await asyncio.get_running_loop().run_in_executor(self._pool, function, *arguments)
        return await result if inspect.isawaitable(result) else result


@contextlib.asynccontextmanager
async def serve(
    *channels: type[Channel],
    connect: Connect | None = None,
    address: str = _ADDRESS,
    credentials: grpc.ServerCredentials | None = None,
) -> AsyncIterator[int]:
    """Serves for the length of an `async with` block, and gives it the port.

    A backend believes the identity in each call, so let only the broker reach `address`.
    """
    with ThreadPoolExecutor(_THREADS, "hawser-backend") as pool:
        server = grpc.aio.server(options=_SERVER_OPTIONS)
        service = _Service(channels, connect, pool)
        backend_pb2_grpc.add_ChannelBackendServicer_to_server(service, server)
        if credentials:
            port = server.add_secure_port(address, credentials)
        else:
            port = server.add_insecure_port(address)
        await server.start()
        try:
            yield port
        finally:
            await server.stop(_GRACE)


def run(
    *channels: type[Channel],
    connect: Connect | None = None,
    address: str = _ADDRESS,
    credentials: grpc.ServerCredentials | None = None,
) -> None:
    """Serves until SIGINT or SIGTERM, and then finishes the calls that are under way."""

    async def main() -> None:
        stop = asyncio.Event()
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with serve(*channels, connect=connect, address=address, credentials=credentials):
            print(f"listening on {address}", flush=True)
            await stop.wait()

    asyncio.run(main())
