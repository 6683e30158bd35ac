"""The worker pool: its gauges, its size, its fairness, and overload (promises 1 and 5)."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import (
    KIB,
    Cli,
    Code,
    code_of,
    join,
    offsets,
    perform,
    publish,
    span,
    subscribe,
    wait_until,
    workers,
)

WAIT = perform("probe", "obey", "wait")
NOTHING = perform("probe", "obey")


def joined(broker, count, channel="probe"):
    clients = [broker.connect() for _ in range(count)]
    for client in clients:
        client.call(join(channel))
    return clients


def test_ten_sleepers_on_four_workers_read_four_active_and_six_queued(start_broker):
    broker = start_broker("--min-workers", 4, "--max-workers", 4, "--demo-channel")
    clients = joined(broker, 10, "demo")
    for client in clients:
        client.request(perform("demo", "sleep", 1500))
    broker.wait_for_pool(active=4, queued=6)
    assert broker.metric("hawser_executor_threads") == 4
    assert broker.metric("hawser_executor_max_threads") == 4
    for client in clients:
        assert code_of(client.expect("reply")) == Code.OK
    broker.wait_for_pool(active=0, queued=0)


def test_one_connection_uses_one_worker_and_each_command_counts(start_channel_server, gate):
    broker = start_channel_server(*workers(4), "--allow-topics", ">")
    (client,) = joined(broker, 1)
    ids = client.request(WAIT, NOTHING, *[publish("a")] * 5)
    broker.wait_for_pool(active=1, queued=6)
    gate.open()
    client.reply(ids[-1])
    broker.wait_for_pool(active=0, queued=0)


def test_each_clients_actions_run_in_order_while_clients_overlap(start_channel_server):
    clients = joined(start_channel_server(*workers(8)), 50, "counter")
    for _ in range(10):
        for client in clients:
            client.request(*[perform("counter", "count")] * 100)
    for client in clients:
        assert [int(client.expect("reply").data) for _ in range(1000)] == span(1, 1000)
        assert client.call(perform("counter", "overlapped")).data == b"yes"


def test_a_long_queue_takes_turns_with_other_connections(start_broker):
    broker = start_broker(*workers(1), "--demo-channel")
    busy, other = joined(broker, 2, "demo")
    other.call(subscribe("done"))
    busy.request(*[perform("demo", "sleep", 2)] * 500, publish("done"))
    busy.expect("reply")
    assert other.drain() == []
    other.expect("message")


def test_the_pool_grows_for_handlers_that_block(start_channel_server):
    broker = start_channel_server()
    for client in joined(broker, 20):
        client.send(WAIT)
    broker.wait_for_pool(active=20, queued=0)
    assert 20 <= broker.metric("hawser_executor_threads") <= 64


def test_publishing_goes_on_while_handlers_fill_an_elastic_pool(start_channel_server, gate):
    broker = start_channel_server("--max-workers", 8, "--allow-topics", ">", without="hook")
    blocked = joined(broker, 20)
    for client in blocked:
        client.request(WAIT)
    wait_until(lambda: broker.metric("hawser_executor_active_threads") >= 6)

    reader = broker.connect()
    reader.call(subscribe("a"))
    for offset in range(1, 100, 2):
        broker.connect().call(publish("a"))
        broker.publish(publish("a"))
        assert offsets(reader.messages(2)) == [offset, offset + 1]
    assert broker.metric("hawser_executor_threads") <= 8
    gate.open()
    assert all(code_of(client.expect("reply")) == Code.OK for client in blocked)


def test_a_jammed_pool_stops_neither_heartbeats_nor_health_checks(start_channel_server):
    broker = start_channel_server(*workers(1), "--heartbeat", "50ms")
    (client,) = joined(broker, 1)
    client.send(WAIT)
    broker.wait_for_pool(active=1, queued=0)
    before = client.heartbeats
    wait_until(lambda: client.heartbeats >= before + 3)
    assert broker.get("/healthz")[0] == 200


@pytest.mark.parametrize(
    ("limit", "data"),
    [(("--max-queue", 80), b""), (("--max-queue-size", "1MiB"), bytes(20 * KIB))],
    ids=["commands", "bytes"],
)
def test_overload_pauses_reading_and_drops_nothing(start_channel_server, gate, limit, data):
    broker = start_channel_server(*limit)
    (client,) = joined(broker, 1)
    ids = client.request(WAIT)
    ids += [id for _ in range(300) for id in client.request(perform("probe", "obey", data))]
    broker.wait_for_metric("hawser_paused_connections", 1)
    assert broker.metric("hawser_executor_queue_length") < 40  # Only a share of the whole queue.
    client.half_close()

    gate.open()
    replies = [client.expect("reply") for _ in ids]
    assert [(reply.id, code_of(reply)) for reply in replies] == [(id, Code.OK) for id in ids]
    assert client.wait_for_end() == Code.OK
    broker.wait_for_metric("hawser_paused_connections", 0)


@pytest.fixture
def full_broker(start_channel_server):
    """Its queue is full of commands that wait behind handlers at the gate."""
    broker = start_channel_server("--max-queue", 80, "--allow-topics", ">")
    for client in joined(broker, 10):
        client.send(WAIT, *[NOTHING] * 10)
    broker.wait_for_pool(active=10, queued=100)
    return broker


def test_a_connection_with_nothing_queued_gets_its_turn_in_a_full_queue(full_broker):
    client = full_broker.connect()
    for offset in span(1, 20):
        assert client.call(publish("a")).position.offset == offset


def test_a_full_queue_takes_a_unary_publish_that_need_not_wait(full_broker):
    assert offsets(full_broker.publish(publish("a"))) == [1]


def test_a_full_queue_refuses_a_unary_publish_that_would_wait(full_broker, gate):
    Cli(full_broker).output("pool", "--min", 10, "--max", 10)
    with pytest.raises(grpc.RpcError) as refusal:
        full_broker.publish(publish("a"))
    assert refusal.value.code() == Code.RESOURCE_EXHAUSTED
    gate.open()
    full_broker.wait_for_pool(active=0, queued=0)
    assert offsets(full_broker.publish(publish("a"))) == [1]


def test_unary_calls_have_one_share_of_a_full_queue_between_them(full_broker, gate):
    with ThreadPoolExecutor() as pool:
        held = pool.submit(full_broker.publish, *[publish("a")] * 11, on_connect="wait")
        full_broker.wait_for_pool(active=11, queued=111)
        assert full_broker.refusal(publish("a")).code() == Code.RESOURCE_EXHAUSTED
        gate.open()
        assert offsets(held.result()) == span(1, 11)
