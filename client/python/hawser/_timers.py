"""When to try again."""

import asyncio
import random
import time
from collections.abc import Callable

from hawser._errors import HawserError, is_outage
from hawser._options import Options


class Backoff:
    """Pauses that double. Each is shortened by up to half at random, so that clients that were cut
    off together do not come back together."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.reset()

    def reset(self) -> None:
        self._next = self._options.min_backoff

    def next(self) -> float:
        pause = min(self._next, self._options.max_backoff)
        self._next = 2 * pause
        return pause * random.uniform(0.5, 1)


class RestoreTimer:
    """Decides whether what the broker did not take back is tried again, and calls `restore`."""

    def __init__(self, options: Options, restore: Callable[[], None]) -> None:
        self.restore = restore
        self._backoff = Backoff(options)
        self._patience = options.offline_timeout
        self._give_up = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def progressed(self) -> None:
        """For a new stream, and for each restore that works."""
        self._backoff.reset()
        self._give_up = time.monotonic() + self._patience

    def retry(self, error: HawserError) -> bool:
        if is_outage(error):
            self._give_up = time.monotonic() + self._patience
            self.schedule()
        elif error.transient and time.monotonic() < self._give_up:
            self.schedule(at_least=1)  # A command rate allows a second's worth at a time.
        else:
            return False
        return True

    def schedule(self, at_least: float = 0) -> None:
        loop = asyncio.get_running_loop()
        due = self._timer.when() if self._timer else loop.time() + self._backoff.next()
        self.cancel()
        self._timer = loop.call_at(max(due, loop.time() + at_least), self._fire)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _fire(self) -> None:
        self._timer = None
        self.restore()
