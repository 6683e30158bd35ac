"""A consumer that falls behind holds little, and catches up from history or hears of a gap."""

import contextlib

import pytest
from driver import texts

from harness import KIB, publish, wait_until

SIZE = 4 * KIB
OPEN = {
    "topic": lambda client: client.subscribe("a.1"),
    "pattern": lambda client: client.subscribe("a.*"),
    "presence": lambda client: client.subscribe("a.1", presence="join"),
    "channel": lambda client: client.join(stream="a.1"),
}


def send(broker, numbers):
    for first in numbers[::20]:
        broker.publish(*(publish("a.1", str(n).ljust(SIZE)) for n in range(first, first + 20)))


def fall_behind(broker, feeds, count):
    """The feeds' consumers take one message, and then none until all is published."""
    for feed in feeds:
        feed.hold()
    send(broker, range(count))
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


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("kind", OPEN)
def test_it_does_not_disturb_a_quick_one_on_the_same_topic(broker, connect, relay, kind, offline):
    client = connect(max_buffered_bytes=512 * KIB)
    slow, quick = OPEN[kind](client), client.subscribe("*.1")
    slow.hold()
    send(broker, range(200))
    wait_until(lambda: slow.heard)
    with contextlib.suppress(TimeoutError):  # In C++, one consumer holds up all else.
        client.begin_publish("barrier").result(0.1)
    with relay.down() if offline else contextlib.nullcontext():
        slow.hold(False)
        wait_until(lambda: len(slow.heard) > 100 or client.states[-1] == "reconnecting")
    wait_until(lambda: slow.heard[-1] in ("199", "gap a.1"))
    client.publish("a.1", 200)
    assert quick.until(200) == texts(range(201))
    assert_holes_are_gaps(slow.until(200))
    assert kind == "channel" or slow.heard == quick.heard  # An instance has only one connection.


def test_slow_ones_that_share_a_topic_miss_nothing(broker, connect):
    client = connect(max_buffered_bytes=128 * KIB)
    feeds = [client.subscribe(pattern) for pattern in ("a.*", "*.1", "a.*", "a.1")]
    fall_behind(broker, feeds, 400)
    assert [feed.until(399) for feed in feeds] == [texts(range(400))] * 4


def assert_holes_are_gaps(heard):
    last, excused = -1, False
    for text in heard:
        if text.startswith("gap "):
            excused = True
            continue
        assert int(text) == last + 1 or (excused and int(text) > last)
        last, excused = int(text), False
