"""Limits come before anything is fetched from Redis."""

import pytest

from harness import KIB, Code, code_of, join, publish, subscribe


@pytest.mark.parametrize(
    ("limit", "value", "filler"),
    [
        ("max-subscriptions", 1, subscribe("other")),
        ("max-command-rate", 1, subscribe("other")),
        ("max-state-size", "64KiB", join("probe", filler="x" * 9_400)),
    ],
)
def test_a_refused_subscribe_fetches_no_history(start_node, node, limit, value, filler):
    node.publish(*[publish("a", bytes(100 * KIB))] * 10)
    other = start_node(f"--{limit}", value)
    client = other.connect()
    accepted, refused = map(client.reply, client.request(filler, subscribe("a", last=10)))
    assert code_of(accepted) == Code.OK
    assert f"(--{limit})" in refused.error.message
    assert other.metric("hawser_history_bytes") < 100 * KIB


def test_a_refused_stream_fetches_no_history(start_node, node):
    first, *_ = node.publish(*[publish("a", bytes(100 * KIB))] * 10)
    other = start_node("--max-subscriptions", 1)
    client = other.connect()
    client.call(subscribe("other"))
    client.refused(join("probe", stream="a", since={"a": first}), Code.RESOURCE_EXHAUSTED)
    assert other.metric("hawser_history_bytes") < 100 * KIB
