"""What is measured. docs/performance.md says why, and has the figures."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial

import admissions
import behind
import interfaces
import libraries
from clusters import start_cluster, start_one, start_pair
from servers import Results, Server, start, start_backend

Workload = Mapping[str, object]

PEERS = ("hawser", "nats", "redis")
BOTH_WAYS = ("hawser", "hawser-libgrpc")
WEB = ("hawser-ws", "bun")
ALL = (*BOTH_WAYS, *WEB, "nats", "redis", "bare-grpc")
OVER_TLS = ("hawser-tls", "hawser-wss", "bun-tls")
THREADS = ("hawser-ws", "hawser-ws-2-threads")
RELEASES = ("hawser", "hawser-0.1")
WINDOWS = (256, 1024, 4096)


@dataclass(frozen=True)
class Scenario:
    """One line of the results. `--only` selects by the part of the name before any slash."""

    name: str
    systems: tuple[str, ...]
    metric: str
    unit: str
    workload: Workload = field(default_factory=dict)
    windows: tuple[int, ...] = ()  # Each system gets the best of these.
    measure: Callable[[Server, Workload], Results] = Server.measure
    start: Callable[[str], AbstractContextManager[Server]] = start


def _throughput(
    name: str, systems: tuple[str, ...], windows: tuple[int, ...] = WINDOWS, **workload: object
) -> Scenario:
    workload = {"mode": "throughput", **workload}
    return Scenario(name, systems, "per_cpu_second", "deliveries per CPU-second", workload, windows)


def _chat(
    name: str, systems: tuple[str, ...] = (*BOTH_WAYS, *WEB, "nats", "redis"), **workload: object
) -> Scenario:
    workload = {"mode": "chat", "seconds": 2, **_ROOMS, **workload}
    return Scenario(name, systems, "per_cpu_second", "deliveries per CPU-second", workload)


def _calls(name: str, callers: int, **workload: object) -> Scenario:
    workload = {"mode": "calls", "subscribers": callers, "seconds": 2, **workload}
    systems = ("hawser-post", "hawser-post-tls", "hawser-unary")
    return Scenario(name, systems, "per_cpu_second", "calls per CPU-second", workload)


def _publishes(
    name: str, systems: tuple[str, ...], brokers: int = 3, shards: int = 1, **workload: object
) -> Scenario:
    workload = {"mode": "throughput", "window": 4096, **workload}
    cluster = partial(start_cluster, brokers=brokers, shards=shards)
    return Scenario(name, systems, "per_second", "acknowledged per second", workload, start=cluster)


def _actions(window: int) -> Scenario:
    workload = {"mode": "echoes", "subscribers": 50, "window": window, "seconds": 2}
    systems = (*BOTH_WAYS, "action-cable")
    return Scenario(f"actions/{window}", systems, "per_cpu_second", "per CPU-second", workload)


def _rails(
    name: str, systems: tuple[str, ...], windows: tuple[int, ...], **workload: object
) -> Scenario:
    metric, unit = (
        ("bytes_each", "bytes each") if name == "idle" else ("per_cpu_second", "per CPU-second")
    )
    systems = ("hawser-rails", *systems, "action-cable")
    return Scenario(
        f"rails/{name}",
        systems,
        metric,
        unit,
        workload,
        windows,
        behind.measure,
        behind.start_server,
    )


def _backend(server: Server, workload: Workload) -> Results:
    """Adds the mean round trip of a lone caller. The two systems' differ by what Hawser adds."""
    lone = server.measure({**workload, "subscribers": 1, "window": 1})
    return server.measure({**workload, "window": 1}) | {"round_trip": 1 / lone["per_second"]}


def _admissions(name: str, groups: int) -> Scenario:
    scenario = _interface(name, "admissions per second", admissions.stampede, groups=groups)
    return replace(scenario, start=admissions.start_with_provider)


def _round_trips(name: str, systems: tuple[str, ...], **workload: object) -> Scenario:
    return Scenario(name, systems, "p50", "seconds", {"mode": "round-trips", **workload})


def _interface(
    name: str, unit: str, measure: Callable[[Server, Workload], Results], **workload: object
) -> Scenario:
    return Scenario(name, ("hawser",), "value", unit, workload, measure=measure)


def _libraries(name: str, windows: tuple[int, ...], **workload: object) -> Scenario:
    return Scenario(
        f"libraries/{name}",
        tuple(libraries.CLIENTS),
        "value",
        "messages per second",
        {"topics": 1, "size": 0, "seconds": 2, **workload},
        windows,
        libraries.measure,
        libraries.start_server,
    )


def _on_both_logs(name: str, unit: str, job: str, *flags: str) -> list[Scenario]:
    timed = _interface(name, unit, interfaces.library, job=job)
    return [
        replace(
            timed, name=f"{name}{end}", start=partial(start_one, on_redis=bool(end), flags=flags)
        )
        for end in ("", "-redis")
    ]


_ROOMY = ("--history-size=2GiB", "--redis-max-size=2GiB")
_THOUSAND = {"subscribers": 1000, "fan_out": 1000}
_ROOMS = {"subscribers": 1000, "fan_out": 10}
_TOPICS = {"subscribers": 100, "topics": 10_000, "seconds": 2}
_PATTERNS = {"subscribers": 100, "patterns": 1}
_FAN_OUTS = ("hawser-rails-direct", "bun-cable")
_RISING = {"mode": "rising-rate", "seconds": 1, **_THOUSAND}
_IDLE = {"mode": "idle", "subscribers": 10_000, "topics": 10_000, "warm_up": 3}

SCENARIOS = (
    _throughput("fanout", ALL, subscribers=100, fan_out=100),
    _throughput("pipe", ALL),
    _throughput("rooms", (*PEERS, *WEB), topics=10_000, **_ROOMS),
    _chat("chat/paced", rate=2000),
    _chat("chat/flat-out"),
    _throughput("patterns", ("hawser", "nats"), topics=10_000, **_PATTERNS),
    _throughput("large", (*PEERS, *WEB), (64,), subscribers=10, fan_out=10, size=65_536),
    Scenario("steady", (*BOTH_WAYS, "nats", "redis"), "rate", "messages per second", _RISING),
    _actions(1),
    _actions(16),
    _rails("bulk", _FAN_OUTS, (64, 256, 1024), mode="throughput", seconds=2, **_THOUSAND),
    _rails("one-at-a-time", _FAN_OUTS, (1,), mode="throughput", seconds=2, **_THOUSAND),
    _rails("large", _FAN_OUTS, (16,), mode="throughput", subscribers=10, fan_out=10, size=60_000),
    _rails("echo-1", (), (1,), mode="echoes", subscribers=1, seconds=2),
    _rails("echo-16", (), (1,), mode="echoes", subscribers=16, seconds=2),
    _rails("echo-800", (), (16,), mode="echoes", subscribers=50, seconds=2),
    _rails("idle", (), (1,), mode="idle", subscribers=5000, topics=5000, warm_up=3),
    Scenario(
        "backend",
        ("hawser", "direct"),
        "per_second",
        "actions per second",
        {"mode": "echoes", "subscribers": 16, "seconds": 2},
        measure=_backend,
        start=start_backend,
    ),
    _round_trips("latency/busy", ALL),
    _round_trips("latency/after-idle", ("hawser", "nats"), pause=1.1, seconds=12),
    _round_trips("sparse", ALL, pause=0.05, seconds=2, **_THOUSAND),
    # Two whole rounds of heartbeats.
    Scenario("idle", (*BOTH_WAYS, *WEB), "bytes_each", "bytes each", {**_IDLE, "seconds": 112}),
    _calls("calls/1", 1),
    _calls("calls/16", 16),
    _calls("calls/large", 4, size=65_536),
    _throughput("tls/fanout", OVER_TLS, subscribers=100, fan_out=100),
    _chat("tls/paced", OVER_TLS, rate=2000),
    _chat("tls/flat-out", OVER_TLS),
    Scenario("tls/idle", OVER_TLS, "bytes_each", "bytes each", _IDLE),
    _throughput("threads/fanout", THREADS, subscribers=100, fan_out=100),
    _chat("threads/flat-out", THREADS),
    replace(
        _throughput("cluster/fanout", (*RELEASES, "redis"), subscribers=100, fan_out=100),
        start=start_cluster,
    ),
    _publishes("cluster/publishes", RELEASES),
    _publishes("cluster/topics", RELEASES, **_TOPICS),
    _publishes("cluster/topics-sustained", ("hawser",), warm_up=25, **_TOPICS),
    _publishes("cluster/patterns", ("hawser",), idle_patterns=100_000, **_TOPICS),
    _publishes("cluster/shards", ("hawser",), shards=3, order_by_topic=1, **_TOPICS),
    _publishes(
        "cluster/ten-brokers", RELEASES, 10, subscribers=9, topics=9, size=65_536, window=64
    ),
    replace(
        _throughput("cluster/rooms", RELEASES, (4096,), topics=10_000, **_ROOMS),
        start=start_cluster,
    ),
    replace(_chat("cluster/chat", (*RELEASES, "nats")), start=start_pair),
    Scenario(
        "cluster/presence",
        RELEASES,
        "redis_cores",
        "of a core, in Redis",
        {"mode": "idle", "subscribers": 100, "topics": 50_000, "presence": 1, "seconds": 10},
        start=start_cluster,
    ),
    _throughput("scale/rooms", ("hawser",), (4096,), topics=100_000, **_ROOMS),
    _throughput("scale/patterns", ("hawser",), (4096,), topics=100_000, **_PATTERNS),
    _interface("scraping", "share of throughput kept", interfaces.scraping),
    _interface("interfaces/library", "messages per second", interfaces.library, job="stream"),
    _interface("interfaces/acks", "messages per second", interfaces.library, job="acks"),
    _interface("interfaces/replay", "messages per second", interfaces.library, job="replay"),
    _interface("interfaces/unary", "calls per second", interfaces.library, job="unary"),
    _interface("interfaces/cli", "lines per second", interfaces.pub_sub, flags=""),
    _interface("interfaces/cli-json", "lines per second", interfaces.pub_sub, flags="--json"),
    _interface("interfaces/admin", "seconds", interfaces.admin_listing),
    _libraries("stream", (1024, 4096, 16384)),
    _libraries("topics", (1024, 4096, 16384), topics=100_000),
    _libraries("large", (16, 64), size=64 << 10),
    _libraries("lone", (1,)),
    _admissions("admissions/rs256", groups=2),
    _admissions("admissions/200-groups", groups=200),
    *_on_both_logs("once/spread", "messages per second", "spread"),
    *_on_both_logs("once/keys", "messages per second", "keys"),
    *_on_both_logs("catch-up/latest", "seconds", "latest"),
    *_on_both_logs("catch-up/retained", "seconds", "latest", "--retain=driver.>=1h"),
    *_on_both_logs("catch-up/narrow", "seconds", "narrow", *_ROOMY),
    *_on_both_logs("catch-up/resume", "seconds", "resume"),
)
