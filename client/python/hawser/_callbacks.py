"""Calling the user's code from inside the connection, which must outlive its faults."""

import asyncio
import inspect
import logging
from collections.abc import Callable

log = logging.getLogger("hawser")

_running: set["asyncio.Future[object]"] = set()  # The loop holds its tasks only weakly.


def notify(callback: Callable[..., object] | None, *arguments: object) -> None:
    """Calls it now. If it is a coroutine function, it goes on as a task."""
    if callback is None:
        return
    try:
        if inspect.isawaitable(result := callback(*arguments)):
            task = asyncio.ensure_future(result)
            _running.add(task)
            task.add_done_callback(_running.discard)
    except Exception:
        log.exception("%r failed", callback)
