"""Peers that vanish, and handlers that outstay them."""

import pytest

from harness import MIB, Cli, join, perform, publish, wait_until
from harness.churn import CHURN_FLAGS, churn
from harness.proxy import FreezingProxy


def runs_of(broker, hook):
    return broker.metric("hawser_handler_duration_seconds_count", channel="probe", action=hook)


@pytest.mark.parametrize("backlog", [0, 16], ids=["idle", "in mid-write"])
def test_a_peer_behind_a_frozen_proxy_is_cleaned_up_once(start_channel_server, backlog):
    broker = start_channel_server("--keepalive", "1s", "--allow-topics", "a")
    with FreezingProxy(broker.front) as proxy:
        broker.connect(via=proxy.address).call(join("probe", stream="a"))
        proxy.freeze()
        for _ in range(backlog):
            broker.publish(publish("a", bytes(MIB)))
        for gauge in ("connections", "subscriptions", "outbound_memory_bytes"):
            broker.wait_for_metric(f"hawser_{gauge}", 0)
    assert runs_of(broker, "joined") == runs_of(broker, "left") == 1


@pytest.mark.parametrize("how", ["cancelled", "disconnected"])
def test_a_handler_is_cancelled_when_its_client_goes(start_channel_server, how):
    broker = start_channel_server("--handler-timeout", "1h")
    client = broker.connect(user="ann")
    client.call(join("probe"))
    ids = client.request(perform("probe", "linger"))
    wait_until(lambda: broker.metric("hawser_executor_longest_running_seconds") > 0.05)
    if how == "cancelled":
        client.cancel()
    else:
        Cli(broker).output("disconnect", "--identity", "ann")
        assert client.reply(*ids).data == b"abandoned"
    broker.wait_for_metric("hawser_connections", 0)
    assert runs_of(broker, "linger") == runs_of(broker, "left") == 1


def test_churn_leaves_nothing_behind(start_channel_server):
    broker = start_channel_server(*CHURN_FLAGS)
    churn(broker, 2_000)
    assert runs_of(broker, "joined") == runs_of(broker, "left") >= 1_500
