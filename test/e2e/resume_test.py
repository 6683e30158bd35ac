"""No silent loss: history, replay and gaps (promise 4)."""

import pytest

from harness import (
    KIB,
    Code,
    code_of,
    kind_of,
    kinds,
    offsets,
    pb,
    publish,
    span,
    subscribe,
    unsubscribe,
    wait_until,
    workers,
)

CHUNK = bytes(100 * KIB)
BEYOND_THE_WINDOW = 400  # Chunks. A stalled reader's gRPC takes in far fewer.


def publish_chunks(broker, count):
    """One at a time, since history is trimmed in the runs in which messages were sent."""
    for _ in range(count):
        broker.publish(publish("a", CHUNK))


def first_message(broker):
    return broker.publish(publish("a"))[0]


def resume(broker, **start):
    """Returns a new connection and the subscribe's Reply, which must be its first event."""
    client = broker.connect()
    client.request(subscribe("a", **start))
    reply = client.expect("reply")
    assert code_of(reply) == Code.OK
    return client, reply


def wait_until_history_is_empty(broker):
    wait_until(lambda: (reply := resume(broker, last=1)[1]).position.offset == reply.head)


def test_resuming_replays_what_was_missed_then_goes_live(broker):
    positions = broker.publish(*(publish("a", n, {"n": str(n)}) for n in span(1, 5)))
    client, reply = resume(broker, since=positions[1])
    assert (reply.position, reply.head) == (positions[1], 5)
    broker.publish(publish("a", 6, {"n": "6"}))
    for n in span(3, 6):
        message = client.expect("message")
        assert (message.offset, message.data, message.headers) == (n, b"%d" % n, {"n": str(n)})
    assert client.drain() == []


@pytest.mark.parametrize(("last", "first"), [(0, 6), (2, 4), (5, 1), (2**32 - 1, 1)])
def test_last_replays_up_to_that_many_without_a_gap(broker, last, first):
    broker.publish(*[publish("a")] * 5)
    client, reply = resume(broker, last=last)
    assert (reply.position.offset, reply.head) == (first - 1, 5)
    broker.publish(publish("a"))
    assert offsets(client.expect("message") for _ in span(first, 6)) == span(first, 6)


def test_seven_missed_with_room_for_five_is_a_gap_then_five(start_broker):
    broker = start_broker("--history-size", "550KiB")
    seen = first_message(broker)
    publish_chunks(broker, 7)
    client, _ = resume(broker, since=seen)
    assert client.expect("gap") == pb.Gap(topic="a", position={"epoch": seen.epoch, "offset": 3})
    assert offsets(client.expect("message") for _ in range(5)) == span(4, 8)


def test_history_is_taken_from_the_largest_topic_first(start_broker):
    broker = start_broker("--history-size", "550KiB")
    broker.publish(publish("quiet", "kept"))
    publish_chunks(broker, 20)
    client = broker.connect()
    client.call(subscribe("quiet", last=1))
    assert client.expect("message").data == b"kept"


def test_expired_history_is_a_gap_only_for_who_missed_something(start_broker):
    broker = start_broker("--history-ttl", "100ms")
    broker.connect().call(subscribe("a"))  # A subscriber keeps the topic's position alive.
    older, newest = broker.publish(publish("a"), publish("a"))
    wait_until_history_is_empty(broker)

    behind, _ = resume(broker, since=older)
    current, _ = resume(broker, since=newest)
    broker.publish(publish("a"))
    assert behind.expect("gap").position == newest
    assert behind.expect("message").offset == current.expect("message").offset == 3


def test_a_position_outlives_its_last_subscriber(broker, client):
    position = client.call(subscribe("a")).position
    client.cancel()
    broker.wait_for_metric("hawser_subscriptions", 0)
    client, reply = resume(broker, since=position)
    assert reply.position == position
    assert client.drain() == []


def test_an_idle_topic_is_forgotten_and_comes_back_with_a_gap(start_broker):
    broker = start_broker("--history-ttl", "100ms")
    seen = first_message(broker)
    broker.wait_for_metric("hawser_topics", 0)
    client, _ = resume(broker, since=seen)
    assert client.expect("gap").position.epoch != seen.epoch


def test_a_restart_is_a_gap_then_all_that_is_retained(start_broker):
    before = start_broker()
    seen = first_message(before)
    before.kill()

    after = start_broker()
    epoch = after.publish(*[publish("a")] * 3)[0].epoch
    client, _ = resume(after, since=seen)
    assert epoch != seen.epoch
    assert client.expect("gap").position == pb.Position(epoch=epoch, offset=0)
    assert offsets(client.messages(3)) == [1, 2, 3]


def test_a_position_in_the_future_is_a_gap(broker):
    epoch = first_message(broker).epoch
    client, _ = resume(broker, since=pb.Position(epoch=epoch, offset=2**64 - 1))
    start = client.expect("gap").position.offset + 1
    broker.publish(publish("a"))
    assert offsets(client.messages(len(span(start, 2)))) == span(start, 2)


def test_a_pattern_cannot_resume_from_one_topics_position(broker, client):
    client.refused(subscribe("*", since=first_message(broker)), Code.INVALID_ARGUMENT)


def test_a_replay_beyond_the_send_limit_meets_live_traffic_without_hole_or_repeat(start_broker):
    broker = start_broker("--max-pending", "4MiB")
    seen = first_message(broker)
    publish_chunks(broker, BEYOND_THE_WINDOW)
    client, _ = resume(broker, since=seen)
    client.request(subscribe("*"))  # A pattern restored last must not jump the replay.
    for offset in span(2, 2 * BEYOND_THE_WINDOW + 1):
        if offset <= BEYOND_THE_WINDOW + 1:
            broker.publish(publish("a"))
        assert client.next("message").offset == offset
    assert kinds(client.drain()) == ["reply"]


@pytest.fixture
def stalled_replay(start_broker):
    """A broker with one worker, and a client that has stopped reading in mid-replay."""
    broker = start_broker(*workers(1), "--max-pending", "4MiB", "--history-size", "48MiB")
    seen = first_message(broker)
    publish_chunks(broker, BEYOND_THE_WINDOW)
    client = broker.connect(own_socket=True)
    client.stop_reading()
    client.request(subscribe("a", since=seen))
    broker.wait_for_metric("hawser_subscriptions", 1)
    return broker, client


def test_a_replay_waits_for_its_reader_and_holds_no_worker(stalled_replay):
    broker, client = stalled_replay
    broker.wait_for_pool(active=0, queued=0)
    broker.connect().call(publish("b"))
    client.resume_reading()
    assert offsets(client.messages(BEYOND_THE_WINDOW)) == span(2, BEYOND_THE_WINDOW + 1)


def test_a_half_close_lets_a_replay_finish(stalled_replay):
    _, client = stalled_replay
    client.half_close()
    client.resume_reading()
    assert client.wait_for_end() == Code.OK
    assert offsets(client.messages(BEYOND_THE_WINDOW)) == span(2, BEYOND_THE_WINDOW + 1)


def test_an_unsubscribe_ends_a_replay(stalled_replay):
    _, client = stalled_replay
    (id,) = client.request(unsubscribe("a"))
    client.resume_reading()
    while client.next_event().reply.id != id:
        pass
    assert client.drain() == []


def test_history_that_is_trimmed_under_a_replay_is_a_gap(stalled_replay):
    broker, client = stalled_replay
    publish_chunks(broker, BEYOND_THE_WINDOW)
    client.resume_reading()
    offset, gaps = client.expect("reply").position.offset, 0
    while offset < 2 * BEYOND_THE_WINDOW + 1:
        event = client.next_event()
        if kind_of(event) == "gap":
            assert event.gap.position.offset > offset
            offset, gaps = event.gap.position.offset, gaps + 1
        else:
            offset += 1
            assert event.message.offset == offset
    assert gaps > 0
