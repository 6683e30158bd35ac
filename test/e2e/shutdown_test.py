"""SIGTERM finishes accepted work and says Goodbye."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import SERVER, Code, code_of, join, perform, publish, run, span, subscribe, wait_until
from harness.web import dial


def final_goodbye(client):
    assert client.wait_for_end() == Code.UNAVAILABLE
    *earlier, last = client.take_all()
    assert (last.goodbye.cause, last.goodbye.reconnect) == ("shutdown", True)
    return earlier, last.goodbye


def terminate(broker):
    """Returns once the broker has begun to shut down."""
    broker.process.terminate()
    broker.wait_for_log("shutting down")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_a_signal_says_goodbye_and_exits_cleanly(broker, client, number):
    client.call(subscribe("a"))
    broker.process.send_signal(number)
    _, goodbye = final_goodbye(client)
    assert goodbye.last_sequence == 1
    assert broker.wait_for_exit() == 0


def test_accepted_commands_finish_first(start_channel_server, gate):
    broker = start_channel_server("--allow-topics", ">")
    client = broker.connect()
    ids = client.request(join("probe", on_joined="wait"), *[publish("a")] * 5)
    broker.wait_for_pool(active=1, queued=5)
    terminate(broker)
    gate.open()
    events, goodbye = final_goodbye(client)
    assert [(event.reply.id, code_of(event.reply)) for event in events] == [
        (id, Code.OK) for id in ids
    ]
    assert goodbye.last_sequence == 6
    assert broker.wait_for_exit() == 0


def test_last_sequence_divides_what_ran_from_what_did_not(start_channel_server, gate):
    broker = start_channel_server("--allow-topics", ">", "--max-queue", 80)
    client = broker.connect()
    client.request(join("probe", on_joined="wait"))
    for _ in range(200):
        client.request(publish("a"))
    broker.wait_for_metric("hawser_paused_connections", 1)
    terminate(broker)
    gate.open()
    events, goodbye = final_goodbye(client)
    assert [event.reply.sequence for event in events] == span(1, goodbye.last_sequence)
    assert goodbye.last_sequence >= 10
    assert broker.wait_for_exit() == 0


def test_the_port_is_free_for_a_successor_at_once(start_broker, broker, client):
    broker.process.terminate()
    assert broker.wait_for_exit() == 0
    successor = start_broker("--listen", broker.address, "--http-listen", broker.addresses["http"])
    assert successor.addresses["grpc"] == broker.address


def test_a_handler_that_watches_for_cancellation_lets_it_exit_cleanly(start_channel_server):
    broker = start_channel_server("--shutdown-timeout", "3s", "--handler-timeout", "1h")
    client = broker.connect()
    client.reply(client.request(join("probe"), perform("probe", "linger"))[0])
    terminate(broker)
    (event,), _ = final_goodbye(client)
    assert event.reply.data == b"abandoned"
    assert broker.wait_for_exit() == 0


def test_a_stuck_handler_delays_neither_others_goodbyes_nor_the_exit(start_channel_server):
    broker = start_channel_server("--shutdown-timeout", "2s")
    stuck, bystander = broker.connect(), broker.connect()
    stuck.request(join("probe", on_joined="wait"))
    wait_until(lambda: broker.metric("hawser_executor_longest_running_seconds") > 0.05)
    terminate(broker)
    final_goodbye(bystander)
    assert broker.wait_for_exit() == 1
    assert "--shutdown-timeout" in broker.log


def test_an_idle_client_does_not_wait_for_anothers_queue(start_channel_server, gate):
    broker = start_channel_server("--shutdown-timeout", "1h", "--drain-period", "1s")
    busy, idle = broker.connect(), broker.connect()
    ids = busy.request(join("probe"), *[perform("probe", "obey", "wait")] * 3)
    broker.wait_for_pool(active=1, queued=2)
    terminate(broker)
    final_goodbye(idle)
    gate.open()
    events, _ = final_goodbye(busy)
    assert [event.reply.id for event in events] == ids
    assert broker.wait_for_exit() == 0


def test_new_sockets_are_refused_while_it_drains(start_channel_server, gate):
    broker = start_channel_server()
    broker.connect().send(join("probe", on_joined="wait"))
    broker.wait_for_pool(active=1, queued=0)
    terminate(broker)

    def refused():
        with contextlib.suppress(ConnectionRefusedError), dial(broker.address):
            return False
        return True

    wait_until(refused)
    assert broker.get("/readyz")[0] == 503
    gate.open()
    assert broker.wait_for_exit() == 0


def test_a_second_signal_ends_it_even_as_the_first_process_of_a_container(start_broker):
    container = ("--map-root-user", "--pid", "--fork", "--kill-child")
    if run("unshare", *container, "true").returncode != 0:
        pytest.skip("this user cannot make a namespace")
    broker = start_broker(
        *container, SERVER, "--demo-channel", "--shutdown-timeout", "1h", program="unshare"
    )
    outer = broker.process.pid
    pid = int(Path(f"/proc/{outer}/task/{outer}/children").read_text())
    broker.connect().send(join("demo"), perform("demo", "sleep", 3_600_000))
    wait_until(lambda: broker.metric("hawser_executor_longest_running_seconds") > 0.05)
    os.kill(pid, signal.SIGTERM)
    broker.wait_for_log("shutting down")
    os.kill(pid, signal.SIGTERM)
    assert broker.wait_for_exit() == 128 + signal.SIGTERM
