"""Holding handlers for exactly as long as a test wants."""

import fcntl


class Gate:
    """While it is shut, whatever channel_server is told to "wait" blocks. It starts shut.

    It is a lock on a file, so it opens even when the pool is jammed or the broker is draining.
    """

    def __init__(self, path):
        self.path = path
        self._file = path.open("w")
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def open(self):
        self._file.close()
