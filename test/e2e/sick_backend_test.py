"""A backend that stops answering hurts only its own channel."""

import contextlib
import os

import pytest

from harness import MIB, Code, code_of, join, leave, perform, publish, wait_until
from harness.backend import effects
from harness.backend_process import BackendProcess

DOWN = "hawser_backends_down"
ECHO = perform("app", "echo")
NOT_MADE = "the call was not made"


@pytest.fixture
def spawn(start_broker):
    """Takes BackendProcess's arguments. Each is ended before the brokers."""
    with contextlib.ExitStack() as backends:
        yield lambda *arguments: backends.enter_context(BackendProcess(*arguments))


def serving(address, *flags):
    return "--channel-backend", f"app={address}", "--allow-topics", "t", *flags


def answerers(client, calls=6):
    """The addresses that answer, or None if a call fails."""
    replies = [client.reply(id) for id in client.request(*[perform("app", "who")] * calls)]
    if not any(reply.HasField("error") for reply in replies):
        return {reply.data.decode() for reply in replies}


def test_a_frozen_backend_holds_up_no_command_close_slot_or_shutdown(start_broker, spawn, gather):
    backend = spawn("127.0.0.1:0", 3000)
    broker = start_broker(*serving(backend.address, "--max-connections", 1001))
    client, crowd = broker.connect(), gather(broker, [join("app")] * 1000)
    client.call(join("app"))
    for peer in crowd:
        peer.next("reply")

    with backend.frozen():
        wait_until(lambda: NOT_MADE in client.reply(*client.request(ECHO)).error.message)
        client.refused(ECHO, Code.UNAVAILABLE)
        assert broker.metric(DOWN) == 1
        for peer in crowd:
            peer.send_apart([publish("t")])
        broker.wait_for_metric("hawser_messages_published_total", 1000)
        for peer in crowd[500:]:
            peer.close()
        broker.wait_for_metric("hawser_connections", 501)
    client.call_until_it_works(ECHO)
    assert broker.metric(DOWN) == 0
    assert broker.log.count("does not answer at") == 1
    broker.wait_for_log("answers again")

    with backend.frozen():
        broker.process.terminate()
        assert client.next("goodbye").cause == "shutdown"
        assert broker.wait_for_exit() == 0


def test_large_calls_to_a_frozen_backend_free_their_workers(start_broker, spawn, unix_address):
    backend = spawn(unix_address)
    broker = start_broker(*serving(backend.address, "--backend-timeout", "1s"))
    clients = [broker.connect() for _ in range(8)]
    for client in clients:
        client.call_all([join("app"), perform("app", "echo", bytes(MIB))])
    with backend.frozen():  # Its socket takes less than one of these.
        ids = [client.request(perform("app", "echo", bytes(MIB))) for client in clients]
        for client, [id] in zip(clients, ids, strict=True):
            assert code_of(client.reply(id)) == Code.DEADLINE_EXCEEDED
        broker.wait_for_metric(DOWN, 1)
        broker.process.terminate()
        assert broker.wait_for_exit() == 0


def test_a_connection_waits_for_no_tick_of_a_backend(backend, front):
    backend.timers = {"tick": 10}
    backend.script["tick"] = backend.hang
    broker = front("--backend-timeout", "1h", "--allow-topics", "t", "--demo-channel")
    client = broker.connect()
    client.call(join("app"))
    wait_until(lambda: backend.calls["tick"])
    client.call_all([publish("t"), join("demo"), perform("demo", "echo")])
    assert broker.metric("hawser_handler_duration_seconds_count", action="tick") == 0

    # The instance itself still has one call at a time.
    [id] = client.request(ECHO)
    broker.wait_for_pool(active=1, queued=1)
    assert backend.calls["echo"] == []
    backend.released.set()
    assert code_of(client.reply(id)) == Code.OK


def test_a_leave_that_hangs_keeps_neither_the_stream_nor_its_slot(backend, front):
    backend.script["Leave"] = backend.hang
    broker = front("--backend-timeout", "1h", "--max-connections", 1)
    client = broker.connect()
    client.call(join("app"))
    client.half_close()
    assert client.wait_for_end() == Code.OK
    wait_until(lambda: broker.open().next_event().HasField("welcome"))
    wait_until(lambda: backend.calls["Leave"])
    assert broker.metric("hawser_handler_duration_seconds_count", action="left") == 0


def test_leaves_that_time_out_do_not_pile_up_though_describe_is_answered(backend, front, gather):
    backend.script["Leave"] = backend.hang
    broker = front("--backend-timeout", "1s", "--max-workers", 8)
    crowd = gather(broker, [join("app")] * 300)
    for peer in crowd:
        peer.next("reply")
    for peer in crowd:
        peer.close()
    broker.wait_for_metric("hawser_connections", 0)
    assert len(backend.calls["Leave"]) < 30

    assert "some calls are skipped" in broker.log

    del backend.script["Leave"]
    backend.calls["Leave"].clear()
    client = broker.connect()
    wait_until(lambda: client.call_all([join("app"), leave("app")]) and backend.calls["Leave"])
    crowd = gather(broker, [join("app")] * 100)
    for peer in crowd:
        peer.next("reply")
    for peer in crowd:
        peer.close()
    wait_until(lambda: len(backend.calls["Leave"]) == 101)


def test_a_leave_that_is_answered_comes_before_the_end_of_the_stream(backend, front):
    backend.script["Leave"] = effects({"transmit": b"bye"})
    broker = front()

    def last_words():
        client = broker.connect()
        client.call(join("app"))
        client.half_close()
        assert client.wait_for_end() == Code.OK
        return [event.transmission.data for event in client.take_all()]

    wait_until(lambda: last_words() == [b"bye"])  # A busy machine may miss the half second.


def test_a_frozen_connect_backend_turns_clients_away_at_once(start_broker, spawn):
    backend = spawn("127.0.0.1:0")
    broker = start_broker("--connect-backend", backend.address, "--backend-timeout", "1s")
    broker.connect()
    with backend.frozen():
        wait_until(lambda: NOT_MADE in broker.open().expect("goodbye").reason)
    wait_until(lambda: broker.open().next_event().HasField("welcome"))


def test_calls_go_to_the_addresses_that_answer(start_broker, spawn):
    first, second = spawn("127.0.0.1:0"), spawn("127.0.0.1:0")
    both = {first.address, second.address}
    broker = start_broker(*serving(f"ipv4:127.0.0.1:1,{first.address},{second.address}"))
    client = broker.connect()
    client.call(join("app"))
    wait_until(lambda: answerers(client) == both)
    with first.frozen():
        wait_until(lambda: answerers(client, calls=2) == {second.address})
        broker.wait_for_log(f"does not answer at ipv4:{first.address}")
        assert answerers(client, calls=50) == {second.address}
        assert broker.metric(DOWN) == 0
    wait_until(lambda: answerers(client) == both)


def test_a_name_is_resolved_again_though_its_addresses_are_well(start_broker, spawn, tmp_path):
    first = spawn("127.0.0.1:0")
    port = first.address.split(":")[1]
    second = spawn(f"127.0.0.2:{port}")
    hosts = tmp_path / "hosts"

    def point_at(*backends):
        hosts.with_suffix(".new").write_text(
            "".join(f"{backend.address.split(':')[0]} app.test\n" for backend in backends)
        )
        os.utime(hosts.with_suffix(".new"), (0, next(versions)))  # The library compares seconds.
        hosts.with_suffix(".new").replace(hosts)

    versions = iter(range(1, 9))
    point_at(first)
    names = {
        "GRPC_DNS_RESOLVER": "native",
        "LD_PRELOAD": "libnss_wrapper.so",
        "NSS_WRAPPER_HOSTS": str(hosts),
        "NSS_WRAPPER_DISABLE_DEEPBIND": "1",  # The sanitizers refuse it.
    }
    broker = start_broker(*serving(f"app.test:{port}"), env=names)
    client = broker.connect()
    client.call(join("app"))
    assert answerers(client) == {first.address}
    point_at(first, second)
    wait_until(lambda: answerers(client) == {first.address, second.address})
    point_at(second)
    wait_until(lambda: answerers(client) == {second.address})
