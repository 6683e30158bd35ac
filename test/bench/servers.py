"""Starting each system on loopback and on one core, and the load generator on another."""

import contextlib
import functools
import json
import os
import platform
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

HERE = Path(__file__).parent
BUILT = HERE.parents[1] if "TEST_SRCDIR" in os.environ else HERE.parents[1] / "bazel-bin"
CORES = sorted(os.sched_getaffinity(0))
SERVER_CORE = ["taskset", "-c", str(CORES[0])]
LOAD_CORE = ["taskset", "-c", str(CORES[-1])]

Results = dict[str, float]

HAWSER = (
    "{built}/server/hawser-server --demo-channel --listen 127.0.0.1:{port}"
    " --http-listen 127.0.0.1:{http} --admin-listen 127.0.0.1:{admin}"
)

# The clients' port is the web listener's.
HAWSER_WEB = HAWSER.replace("--listen", "--listen 127.0.0.1:0 --web-listen")
TLS = " --tls-cert {certificate} --tls-key {key}"
# npm's install script would only link to this.
BUN = "{here}/bun/node_modules/@oven/bun-linux-{machine}/bin/bun {here}/bun/server.js {port}"

# The protocol and the command of each. All run on their defaults, but for addresses and Redis's
# snapshots and connection limit.
SYSTEMS = {
    "hawser": ("grpc", HAWSER),
    "hawser-0.1": ("grpc", HAWSER.replace("{built}/server/hawser-server", "{release}")),
    "hawser-libgrpc": ("grpc-library", HAWSER),
    "hawser-ws": ("web-socket", HAWSER_WEB),
    "hawser-wss": ("web-socket", HAWSER_WEB + TLS),
    "hawser-tls": ("grpc", HAWSER + TLS),
    "hawser-ws-2-threads": ("web-socket", HAWSER_WEB + " --io-threads 2"),
    "hawser-post": ("post", HAWSER_WEB),
    "hawser-post-tls": ("post", HAWSER_WEB + TLS),
    "hawser-unary": ("unary", HAWSER),
    "bun": ("bun", BUN),
    "bun-tls": ("bun", BUN + " {certificate} {key}"),
    "bun-cable": ("cable", BUN.replace("server.js", "cable.js")),
    "direct": (
        "backend",
        "env PYTHONPATH={built}/test/e2e /usr/bin/python3 {here}/echo_backend.py {port}",
    ),
    "bare-grpc": ("grpc", "{built}/test/bench/bare_server {port}"),
    "nats": ("nats", "/usr/sbin/nats-server --addr 127.0.0.1 --port {port}"),
    "redis": ("redis", "redis-server --bind 127.0.0.1 --port {port} --save '' --maxclients 15000"),
    "action-cable": ("cable", "puma -q -e production -b tcp://127.0.0.1:{port} {here}/cable.ru"),
}


@dataclass(frozen=True)
class Server:
    protocol: str
    pid: int
    port: int
    http: int
    admin: int
    overrides: Mapping[str, object] = field(default_factory=dict)

    def generator(self, workload: Mapping[str, object]) -> list[str]:
        options = {"protocol": self.protocol, "port": self.port, "pid": self.pid}
        options |= {**self.overrides, **workload}
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return [*LOAD_CORE, str(BUILT / "test/bench/generator"), *flags]

    def measure(self, workload: Mapping[str, object]) -> Results:
        return run_for_results(self.generator(workload))


def run_for_results(command: list[str]) -> Results:
    """Runs a program that prints a JSON object, and fails if it does."""
    results: Results = json.loads(subprocess.check_output(command, timeout=600))
    return results


@functools.cache
def _release() -> str:
    """The server of 0.1, which is built the first time."""
    return subprocess.check_output([HERE.parents[1] / "tools/old-server"], text=True).strip()


def _make_certificate(folder: str) -> dict[str, str]:
    certificate, key = f"{folder}/certificate.pem", f"{folder}/key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench"
    command = [*request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return {"certificate": certificate, "key": key}


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(command: list[str], **options: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, **options) as process:  # type: ignore[call-overload]
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def start(system: str, *flags: str) -> Iterator[Server]:
    """A fresh server, for the length of a `with` block."""
    protocol, template = SYSTEMS[system]
    port, http, admin = free_ports(3)
    tls = "{key}" in template
    settings = {name: value for name, value in os.environ.items() if not name.startswith("HAWSER_")}
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        fields = {"built": BUILT, "here": HERE, "port": port, "http": http, "admin": admin}
        fields["machine"] = platform.machine().replace("x86_64", "x64")
        if "{release}" in template:
            fields["release"] = _release()
        if tls:
            fields |= _make_certificate(folder)
        command = [word.strip("'").format(**fields) for word in (*template.split(), *flags)]
        log = stack.enter_context((Path(folder) / "log").open("w+"))
        process = stack.enter_context(
            running(SERVER_CORE + command, stdout=log, stderr=log, cwd=folder, env=settings)
        )
        deadline = time.monotonic() + 60
        ports = (port, http, admin) if "{admin}" in template else (port,)
        while not all(map(_is_listening, ports)):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{system} did not start:\n{Path(log.name).read_text()}")
            time.sleep(0.01)
        yield Server(protocol, process.pid, port, http, admin, {"tls": 1} if tls else {})


@contextlib.contextmanager
def start_backend(system: str) -> Iterator[Server]:
    """A Python backend alone, or with a broker in front that shares its core."""
    with start("direct") as backend:
        if system == "direct":
            yield backend
            return
        route = f"--channel-backend=demo=127.0.0.1:{backend.port}"
        with start(system, "--demo-channel=false", route) as broker:
            pids = f"{broker.pid},{backend.pid}"
            # Through the library, as the direct calls go.
            yield replace(broker, protocol="grpc-library", overrides={"pid": pids})
