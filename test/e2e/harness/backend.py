"""Channel backends: one that a test scripts, and the Python example."""

import collections
import contextlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from harness.programs import built, environment
from harness.waiting import PATIENCE
from hawser.v1 import backend_pb2

_REQUESTS = {
    "Describe": backend_pb2.DescribeRequest,
    "Connect": backend_pb2.ConnectRequest,
    "Join": backend_pb2.ChannelCall,
    "Perform": backend_pb2.ChannelCall,
    "Leave": backend_pb2.ChannelCall,
}


def effects(*each):
    """From a dict for each effect, such as {"reply": b"hi"}."""
    return backend_pb2.Effects(effects=each)


class Backend:
    """Serves in this process, between `start` and `stop`, as often as a test likes.

    `script` has the answer to each method and action: a message, bytes to send as they are, or a
    function from the request to either. Without one the answer is empty. Describe lists `actions`
    and `timers`, and `calls` has the requests so far, under the same names as `script`.
    """

    def __init__(self, address, credentials=None):
        self.address = address
        self.actions = ["act", "echo"]
        self.timers = {}  # Periods in milliseconds.
        self.script = {"Describe": self._describe, "echo": lambda c: effects({"reply": c.data})}
        self.calls = collections.defaultdict(list)
        self.metadata = {}  # Of the last call under each name.
        self.released = threading.Event()
        self._credentials = credentials
        self._server = None

    def start(self):
        methods = {
            name: grpc.unary_unary_rpc_method_handler(self._handler(name), request.FromString)
            for name, request in _REQUESTS.items()
        }
        service = grpc.method_handlers_generic_handler("hawser.v1.ChannelBackend", methods)
        self._server = grpc.server(ThreadPoolExecutor(256), [service])
        if self._credentials:
            port = self._server.add_secure_port(self.address, self._credentials)
        else:
            port = self._server.add_insecure_port(self.address)
        if self.address.endswith(":0"):
            self.address = f"{self.address.removesuffix(':0')}:{port}"
        self._server.start()

    def stop(self):
        self.released.set()
        self._server.stop(0).wait()

    def hang(self, request):
        """An answer for `script` that comes only once `released` is set."""
        self.released.wait(PATIENCE)
        return b""

    def _describe(self, request):
        timers = [{"name": name, "period_ms": period} for name, period in self.timers.items()]
        return backend_pb2.DescribeResponse(actions=self.actions, timers=timers)

    def _handler(self, method):
        def handle(request, context):
            name = request.action if method == "Perform" else method
            self.metadata[name] = dict(context.invocation_metadata())
            self.calls[name].append(request)
            answer = self.script.get(name, b"")
            answer = answer(request) if callable(answer) else answer
            return answer if isinstance(answer, bytes) else answer.SerializeToString()

        return handle


@contextlib.contextmanager
def python_chat(address):
    """Runs the backend of examples/web-chat for the length of a `with` block, and then kills it."""
    command = [
        sys.executable,
        "-B",
        Path(__file__).parents[3] / "examples/web-chat/chat.py",
        address,
    ]
    variables = environment({"PYTHONPATH": str(built("client/python/site"))})
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as process:
        try:
            assert b"listening" in process.stdout.readline()
            yield
        finally:
            process.kill()
