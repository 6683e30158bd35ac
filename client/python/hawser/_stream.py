"""One gRPC call to a broker."""

import asyncio
import contextlib
import inspect
import re
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import grpc

from hawser._errors import Code, HawserError
from hawser._options import File, Options, Tls, Token

T = TypeVar("T")

_CHANNEL_OPTIONS = [
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.max_receive_message_length", -1),  # The broker's own limits bound its frames.
    # Only with keepalive on does gRPC set TCP_USER_TIMEOUT, which ends a write to a frozen peer.
    ("grpc.keepalive_time_ms", 600_000),
]


def check_address(address: str) -> None:
    if not address or re.match(r"(ws|http)s?://", address):
        raise ValueError(f"{address!r} is no address of a broker's gRPC listener; give HOST:PORT")


async def _call_on_a_thread(function: Callable[[], T]) -> T:
    try:
        result = asyncio.get_running_loop().run_in_executor(None, function)
    except RuntimeError:  # The program is ending, and a blocking client has more to send.
        return function()
    return await result


async def fetch_token(source: Token | None) -> str:
    """A plain function may block."""
    try:
        found = await _call_on_a_thread(source) if callable(source) else source or ""
        if inspect.isawaitable(found):
            found = await found
        token = (found.decode() if isinstance(found, bytes) else found).strip("\ufeff \t\r\n")
    except Exception as error:
        raise HawserError(Code.UNAVAILABLE, f"no token: {error!r}") from error
    if not re.fullmatch("[!-~]*", token):
        raise HawserError(Code.INVALID_ARGUMENT, "the token is not one word of printable ASCII")
    return token


def _credentials(tls: Tls) -> grpc.ChannelCredentials:
    def read(file: File | None) -> bytes | None:
        return Path(file).read_text("utf-8-sig").encode() if file else None

    try:
        contents = [read(file) for file in (tls.ca_file, tls.key_file, tls.cert_file)]
        # gRPC would not say what is wrong with them.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if tls.ca_file:
            context.load_verify_locations(tls.ca_file)
        if tls.cert_file:
            context.load_cert_chain(tls.cert_file, tls.key_file, password="")
    except (OSError, ValueError) as error:
        raise HawserError(Code.INVALID_ARGUMENT, f"cannot use {tls}: {error}") from error
    return grpc.ssl_channel_credentials(*contents)


class Stream:
    """It has a socket of its own, so that gRPC's backoff does not add to the client's."""

    def __init__(self, address: str, options: Options, token: str) -> None:
        target = re.sub("^grpcs?://", "", address)
        if tls := options.tls or (Tls() if address.startswith("grpcs://") else None):
            name = [("grpc.ssl_target_name_override", tls.server_name)] if tls.server_name else []
            self._channel = grpc.aio.secure_channel(
                target, _credentials(tls), [*_CHANNEL_OPTIONS, *name]
            )
        else:
            self._channel = grpc.aio.insecure_channel(target, _CHANNEL_OPTIONS)
        metadata = {key.lower(): value for key, value in options.metadata.items()}
        if token:
            metadata["authorization"] = f"Bearer {token}"
        open_call = self._channel.stream_stream("/hawser.v1.Broker/Open")
        self._call = open_call(metadata=tuple(metadata.items()))
        self._cancelled: HawserError | None = None

    async def read(self) -> bytes:
        """Raises HawserError when the stream has ended, for whatever reason."""
        try:
            frame: bytes = await self._call.read()
        except grpc.aio.AioRpcError as error:
            code, message = Code[error.code().name], error.details() or ""
            if code is Code.UNIMPLEMENTED or "http1.x server" in message:
                message = "that is not the address of a broker's --listen"
            raise HawserError(code, message) from None
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raise self._cancelled or HawserError(
                Code.UNAVAILABLE, "the call was cancelled"
            ) from None
        if frame is grpc.aio.EOF:
            raise self._cancelled or HawserError(Code.UNAVAILABLE, "the broker ended the stream")
        return frame

    async def write(self, frame: bytes) -> bool:
        """Returns False if the stream has ended. `read` then says why."""
        with contextlib.suppress(grpc.RpcError, grpc.aio.BaseError, asyncio.InvalidStateError):
            await self._call.write(frame)
            return True
        return False

    async def half_close(self) -> None:
        with contextlib.suppress(grpc.RpcError, grpc.aio.BaseError):
            await self._call.done_writing()

    def cancel(self, cause: HawserError) -> None:
        self._cancelled = self._cancelled or cause
        self._call.cancel()

    async def close(self) -> None:
        self._call.cancel()
        await self._channel.close()
