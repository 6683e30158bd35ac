"""A subscriber that stops reading hurts only itself (promise 6)."""

import pytest

from harness import (
    KIB,
    MIB,
    Code,
    join,
    kind_of,
    offsets,
    perform,
    publish,
    span,
    subscribe,
    wait_until,
)


def cut(broker):
    return broker.metric("hawser_disconnects_total", reason="slow_subscriber")


def stalled_reader(broker, own_socket=True):
    reader = broker.connect(own_socket=own_socket)
    reader.call(subscribe("a"))
    reader.stop_reading()
    return reader


def publish_until_one_is_cut(broker):
    """Returns how many messages that took. The publisher and a healthy reader miss nothing."""
    writer, healthy = broker.connect(), broker.connect()
    healthy.call(subscribe("a"))
    for offset in span(1, 400):
        writer.call(publish("a", bytes(256 * KIB)))
        assert healthy.expect("message").offset == offset
        if cut(broker):
            return offset
    raise AssertionError("nobody was cut")


@pytest.mark.parametrize("own_socket", [True, False], ids=["own socket", "shared socket"])
@pytest.mark.parametrize("limit", ["--max-pending", "--max-pending-total"])
def test_a_stalled_reader_is_cut_counted_and_released(start_broker, limit, own_socket):
    broker = start_broker(limit, "8MiB")
    slow = stalled_reader(broker, own_socket)
    publish_until_one_is_cut(broker)
    broker.wait_for_metric("hawser_subscriptions", 1)
    slow.resume_reading()
    assert slow.wait_for_end() != Code.OK
    broker.wait_for_metric("hawser_outbound_pending_bytes", 0)
    assert cut(broker) == broker.metric("hawser_disconnects_total") == 1
    assert broker.metric("hawser_limit_hits_total", limit=limit.removeprefix("--")) == 1


def test_a_reader_that_was_cut_resumes_without_loss(start_broker):
    broker = start_broker("--max-pending", "8MiB")
    slow = stalled_reader(broker)
    published = publish_until_one_is_cut(broker)
    slow.resume_reading()
    slow.wait_for_end()
    messages = [event.message for event in slow.take_all() if kind_of(event) == "message"]

    again = broker.connect()
    again.call(subscribe("a", since=messages[-1]))
    messages += again.messages(published - len(messages))
    assert offsets(messages) == span(1, published)


def test_a_client_that_reads_no_replies_is_cut_too(start_broker):
    broker = start_broker("--max-pending", "8MiB", "--demo-channel")
    client = broker.connect()
    client.call(join("demo"))
    client.stop_reading()
    for _ in range(64):
        client.request(perform("demo", "echo", bytes(MIB)))
    wait_until(lambda: cut(broker) == 1)
