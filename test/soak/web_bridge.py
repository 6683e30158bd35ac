"""web_bridge.py PORT TARGET [AUTHORITY]: serves Broker.Open by opening a WebSocket for each call.

So the client library, with its resuming and its numbered frames, can be a WebSocket client.
"""

import contextlib
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

sys.path.append(str(Path(__file__).absolute().parents[1] / "e2e"))
from harness.web import Refused, WebStream

port, target, *authority = sys.argv[1:]
tls = ssl.create_default_context(cafile=authority[0]) if authority else None


def open_stream(frames, context):
    with contextlib.suppress(OSError, Refused):
        stream = WebStream(target, frames, {}, tls)
        context.add_callback(stream.cancel)
        yield from stream
        context.set_code(stream.code())
        context.set_details(stream.details())
        return
    context.abort(grpc.StatusCode.UNAVAILABLE, "the WebSocket did not open")


service = grpc.method_handlers_generic_handler(
    "hawser.v1.Broker", {"Open": grpc.stream_stream_rpc_method_handler(open_stream)}
)
# The client sends frames as large as the broker takes, and pings as often as the broker lets it.
options = [("grpc.max_receive_message_length", -1), ("grpc.http2.max_ping_strikes", 0)]
server = grpc.server(ThreadPoolExecutor(16), [service], options=options)
server.add_insecure_port(f"127.0.0.1:{port}")
server.start()
server.wait_for_termination()
