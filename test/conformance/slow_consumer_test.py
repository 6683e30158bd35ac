"""A consumer that falls behind holds little, and catches up from history or hears of a gap."""

import pytest
from driver import texts

from harness import KIB, publish

SIZE = 4 * KIB
OPEN = {
    "topic": lambda client: client.subscribe("a.1"),
    "pattern": lambda client: client.subscribe("a.*"),
    "presence": lambda client: client.subscribe("a.1", presence="join"),
    "channel": lambda client: client.join(stream="a.1"),
}


def fall_behind(broker, feeds, count):
    """The feeds' consumers take one message, and then none until all is published."""
    for feed in feeds:
        feed.hold()
    for first in range(0, count, 20):
        broker.publish(*(publish("a.1", str(n).ljust(SIZE)) for n in range(first, first + 20)))
    for feed in feeds:
        feed.hold(False)


@pytest.mark.parametrize("kind", OPEN)
def test_it_misses_nothing_that_history_has(serve, connect, kind):
    broker = serve("--max-pending", "2MiB")
    client = connect(max_buffered_bytes=128 * KIB)
    feed = OPEN[kind](client)
    fall_behind(broker, [feed], 1000)
    assert feed.until(999) == texts(range(1000))


@pytest.mark.parametrize("kind", OPEN)
def test_it_does_not_hold_what_history_has_dropped_but_reports_a_gap(serve, connect, kind):
    broker = serve("--max-pending", "2MiB", "--history-size", "1MiB")
    client = connect(broker.door, max_buffered_bytes=128 * KIB)
    feed = OPEN[kind](client)
    fall_behind(broker, [feed], 8000)
    heard = feed.until(7999)
    assert len(heard) < 4000
    assert_holes_are_gaps(heard)


def test_where_feeds_share_a_topic_no_loss_is_silent(serve, connect):
    broker = serve("--max-pending", "2MiB")
    client = connect(max_buffered_bytes=128 * KIB)
    slow = [open_feed(client) for open_feed in OPEN.values()]
    quick = client.subscribe("*.1")
    fall_behind(broker, slow, 400)
    quick.until(399)
    number = 399
    while not all(feed.heard[-1:] == [str(number)] for feed in slow):
        number += 1
        assert number < 5000
        client.publish("a.1", number)
        quick.until(number)
    for feed in slow:
        assert_holes_are_gaps(feed.heard)
    assert quick.heard == texts(range(number + 1))


def assert_holes_are_gaps(heard):
    last, excused = -1, False
    for text in heard:
        if text.startswith("gap "):
            excused = True
            continue
        assert int(text) == last + 1 or (excused and int(text) > last)
        last, excused = int(text), False
