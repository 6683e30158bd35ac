"""Running out of file descriptors."""

from pathlib import Path

import pytest

from harness import SERVER, Cli, publish, wait_until
from harness.peer import wait_until_closed
from harness.web import dial


@pytest.mark.parametrize("listener", ["grpc", "admin"])
def test_it_accepts_again_after_running_out_of_descriptors(start_broker, listener):
    broker = start_broker("--nofile=128", SERVER, program="prlimit")
    client = broker.connect()
    sockets = [dial(broker.addresses[listener]) for _ in range(200)]
    if listener == "grpc":  # Clients cannot take the descriptors that operators need.
        wait_until_closed(sockets.pop())
        assert broker.metric("hawser_sockets_refused_total") > 0
        Cli(broker).output("stats")
    else:
        wait_until(lambda: len(list(Path(f"/proc/{broker.process.pid}/fd").iterdir())) == 128)
    client.call(publish("a"))
    for socket in sockets:
        socket.close()
    for command in (["pub", "a", "hello"], ["stats"]):
        wait_until(lambda words=command: Cli(broker).run(*words).returncode == 0)


def test_silent_sockets_are_bounded_but_the_programs_own_files_do_not_count(start_broker):
    script = 'for _ in {1..400}; do exec {file}</dev/null; done; exec "$0" --max-connections 16'
    broker = start_broker("-c", script, SERVER, program="bash")
    client = broker.connect()
    sockets = [dial(broker.front) for _ in range(16 + 1 + 256)]
    wait_until_closed(sockets.pop())
    assert broker.metric("hawser_sockets_refused_total") == 1
    client.call(publish("a"))
    for socket in sockets:
        socket.close()
