"""Resident memory stays bounded. Sanitizers hold on to freed memory, so these run without."""

from harness import KIB, MIB, Cli, Code, publish, subscribe, workers
from harness.churn import CHURN_FLAGS, churn


def test_memory_levels_off_under_churn(start_channel_server):
    broker = start_channel_server(*CHURN_FLAGS)
    churn(broker, 20_000)
    warm = broker.peak_memory()
    churn(broker, 30_000)
    assert broker.peak_memory() - warm < 6 * MIB  # About 200 bytes a cycle.


def test_ten_times_the_load_that_the_pool_serves_is_all_served_under_a_cap(start_broker):
    broker = start_broker(*workers(2), "--demo-channel", "--max-queue-size", "8MiB")
    idle = broker.peak_memory()
    # Two workers serve 1,000 of these a second. The padding makes 500 MB of the 5,000.
    action = ("--channel", "demo", "--action", "sleep", "--data", "2".ljust(100_000))
    Cli(broker).output("load", "--rate", 10_000, "--duration", "500ms", *action)
    assert broker.metric("hawser_handler_duration_seconds_count", action="sleep") == 5_000
    assert broker.metric("hawser_limit_hits_total", limit="max-queue-size") > 0
    assert broker.metric("hawser_errors_total") == 0
    assert broker.peak_memory() - idle < 160 * MIB  # Mostly the receive windows of ten sockets.


def test_a_frame_far_larger_than_the_transports_memory_is_not_buffered(start_broker):
    broker = start_broker("--max-transport-memory", "32MiB")
    idle = broker.peak_memory()
    client = broker.connect(own_socket=True)
    client.send_bytes(bytes(512 * MIB))
    assert client.wait_for_end() in (Code.RESOURCE_EXHAUSTED, Code.UNAVAILABLE)
    assert broker.peak_memory() - idle < 100 * MIB
    broker.connect(own_socket=True).call(publish("a"))


def test_one_stalled_reader_in_a_hundred_costs_the_others_nothing(start_broker):
    broker = start_broker("--max-pending", "1MiB", "--history-size", "1MiB")
    idle = broker.peak_memory()
    stalled, *readers = [broker.peer(subscribe("a")) for _ in range(100)]
    for peer in (stalled, *readers):
        peer.next("reply")
    for offset in range(1, 65):
        broker.publish(publish("a", bytes(32 * KIB)))
        assert {reader.next("message").offset for reader in readers} == {offset}
    broker.wait_for_metric("hawser_connections", len(readers))
    assert broker.metric("hawser_disconnects_total", reason="slow_subscriber") == 1
    assert broker.peak_memory() - idle < 32 * MIB
    for peer in (stalled, *readers):
        peer.close()
