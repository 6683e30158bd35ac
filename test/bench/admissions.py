"""A broker that trusts an identity provider, and the clients that storm it."""

import contextlib
import functools
import sys
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

from servers import BUILT, HERE, LOAD_CORE, Results, Server, run_for_results, start

CLIENTS = 10_000
_HARNESS = [str(HERE.parent / "e2e"), str(BUILT / "test/e2e")]


@functools.cache
def _provider() -> Any:
    """The end-to-end tests' provider, with a key. Only this scenario needs their libraries."""
    sys.path += _HARNESS
    from harness.provider import Key, Provider

    return Provider(Key()).__enter__()


@functools.cache
def _tokens(groups: int) -> str:
    (key,) = _provider().keys
    claims = {"scope": "openid chat", "groups": [f"{number:036}" for number in range(groups)]}
    return "\n".join(key.token(sub=str(name), **claims) for name in ("stays", *range(CLIENTS)))


@contextlib.contextmanager
def start_with_provider(system: str) -> Iterator[Server]:
    rules = [f"--grant={verb} user.{{{{sub}}}} if scope=chat" for verb in ("publish", "subscribe")]
    with start(system, *_provider().flags(), *rules) as server:
        yield server


def stampede(server: Server, workload: Mapping[str, object]) -> Results:
    with tempfile.NamedTemporaryFile("w") as tokens:
        tokens.write(_tokens(int(str(workload["groups"]))))
        tokens.flush()
        python = ["env", f"PYTHONPATH={':'.join(_HARNESS)}", "/usr/bin/python3", "-B"]
        arguments = [str(HERE / "stampede.py"), str(server.port), str(server.pid), tokens.name]
        return run_for_results([*LOAD_CORE, *python, *arguments])
