"""Clients that come and vanish, for a channel_server that was started with CHURN_FLAGS."""

from harness.broker import workers
from harness.commands import join, subscribe

# More workers than the hooks that linger at one time, and a history that is soon full.
CHURN_FLAGS = (*workers(16), "--allow-topics", ">", "--history-size", "1MiB")

# A hundred clients: the params that each joins with, and the event at which it vanishes.
_WAVE = [({"linger": ""}, "stream_change")] * 5 + [({}, "welcome")] * 25 + [({}, "reply")] * 70


def churn(broker, cycles):
    """Returns when the broker has let go of them all."""
    for wave in range(cycles // len(_WAVE)):
        peers = [
            broker.peer(join("probe", stream="a", **params), subscribe(f"{wave}.{i}"))
            for i, (params, _) in enumerate(_WAVE)
        ]
        for peer, (_, last_event) in zip(peers, _WAVE, strict=True):
            peer.next(last_event)
            peer.close()
    for gauge in ("connections", "subscriptions", "outbound_memory_bytes", "executor_queue_bytes"):
        broker.wait_for_metric(f"hawser_{gauge}", 0)
    broker.wait_for_pool(active=0, queued=0)
