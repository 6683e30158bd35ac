"""Control groups for a broker, below the one that the test runs in."""

import contextlib
import os
from pathlib import Path

from harness.programs import SERVER

_FILES = {  # By controller, the limit's file in versions 1 and 2.
    "memory": ("memory.limit_in_bytes", "memory.max"),
    "cpu": ("cpu.cfs_quota_us", "cpu.max"),
}


@contextlib.contextmanager
def limited(controller, limit):
    """Gives Broker's arguments for a broker under that limit, or None if no group can be made."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = {name: group for _, names, group in lines for name in names.split(",")}
    mount, file = (
        (controller, _FILES[controller][0]) if controller in own else ("", _FILES[controller][1])
    )
    group = Path(f"/sys/fs/cgroup/{mount}/{own.get(mount, '')}/hawser-test-{os.getpid()}")
    with contextlib.ExitStack() as cleanup:
        try:
            group.mkdir()
            cleanup.callback(group.rmdir)
            with (group / file).open("r+") as setting:
                setting.write(str(limit))
        except OSError:
            group = None
        yield group and ("sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs", SERVER)
