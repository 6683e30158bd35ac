"""All that nodes keep in Redis is bounded, in size and in time."""

import time

from observing import attendee, subscriber

from harness import KIB, MIB, offsets, publish, span, subscribe, unsubscribe, wait_until

BUDGET = 16 * MIB


def size_of(redis):
    return sum(redis("MEMORY", "USAGE", key, "SAMPLES", 0) for key in redis.all_keys())


def flood(node, commands, frames):
    writer = node.connect()
    for frame in range(frames):
        writer.send(*commands(frame))
    writer.call(publish("end"))


def test_no_mix_of_messages_and_topics_outgrows_the_budget(redis, start_node):
    node = start_node("--redis-max-size", BUDGET)
    flood(node, lambda n: [publish(f"once.{n}.{i}") for i in range(5000)], 30)
    flood(node, lambda n: [publish(f"quiet.{n}.{i}", bytes(4 * KIB)) for i in range(200)], 40)
    flood(node, lambda n: [publish("chatty", bytes(100 * KIB))] * 10, 30)
    assert BUDGET / 2 < size_of(redis) < BUDGET * 1.1


def test_the_budget_is_at_most_half_of_maxmemory(start_redis, start_node):
    redis = start_redis(f"maxmemory {2 * BUDGET}")
    flood(start_node(via=redis), lambda n: [publish("chatty", bytes(100 * KIB))] * 10, 100)
    assert size_of(redis) < BUDGET


def test_a_chatty_topic_does_not_erase_a_quiet_ones_history(start_node):
    here, there = (start_node("--redis-max-size", BUDGET) for _ in range(2))
    rooms = [f"room{n}" for n in range(100)]
    for _ in range(5):
        here.publish(*[publish(room, bytes(200)) for room in rooms])
    (start,) = here.publish(publish("chatty"))
    flood(here, lambda n: [publish("chatty", bytes(10 * KIB))] * 100, 50)

    for room in rooms:
        reader = subscriber(there, room, last=9)
        assert offsets(reader.expect("message") for _ in range(5)) == span(1, 5)
    reader = subscriber(there, "chatty", since=start)
    oldest = reader.expect("gap").position.offset + 1
    assert offsets(reader.expect("message") for _ in span(oldest, 5001)) == span(oldest, 5001)


def test_empty_topics_make_way_before_those_with_messages(start_node):
    here, there = (start_node("--redis-max-size", "4MiB") for _ in range(2))
    (seen, _) = here.publish(publish("room"), publish("room"))
    client = here.connect()
    for frame in range(40):
        inboxes = [f"inbox.{frame}.{n}" for n in range(500)]
        client.call_all([*map(subscribe, inboxes), *map(unsubscribe, inboxes)])
    assert subscriber(there, "room", since=seen).expect("message").offset == 2


def test_a_flood_of_topics_does_not_evict_a_quiet_one_that_has_subscribers(start_node):
    node = start_node("--redis-max-size", "4MiB")
    readers = node.connect()
    rooms = [f"room{n}" for n in range(50)]
    readers.call_all(map(subscribe, rooms))
    node.publish(*map(publish, rooms))
    readers.messages(50)
    time.sleep(1)  # Use is counted in whole seconds.
    flood(node, lambda n: [publish(f"once.{n}.{i}") for i in range(5000)], 6)
    assert offsets(node.publish(*map(publish, rooms))) == [2] * 50


def test_a_message_larger_than_the_budget_stays_until_it_can_have_been_read(redis, start_node):
    node = start_node("--redis-max-size", "1MiB")
    node.publish(publish("a", bytes(900 * KIB)))
    node.publish(publish("b"))
    assert redis("XLEN", "hawser:v2:{all}:log") > 900 // 32
    wait_until(lambda: size_of(redis) < MIB / 2)


def test_what_nobody_uses_expires_and_a_subscribed_topic_keeps_its_epoch(redis, start_node):
    node = start_node("--history-ttl", "1s", "--redis-max-size", "1MiB")
    attendee(node, "room", "ann").wait_for({"ann"})
    (first, _) = node.publish(publish("room"), publish("forgotten"))
    flood(node, lambda n: [publish("chatty", bytes(100 * KIB))], 10)
    assert [key for key in redis.all_keys() if redis("PTTL", key) < 0] == []

    def left():
        key = "hawser:v2:{all}:"
        topics = sorted(redis("HKEYS", key + "topics"))
        return topics, redis("HLEN", key + "kept"), redis("XLEN", key + "log")

    assert left()[1] > 1
    time.sleep(25)  # Topics last 30 s at least, which is more than a wait's patience.
    wait_until(lambda: left() == ([b"", b"room"], 1, 1), left)
    (second,) = node.publish(publish("room"))
    assert (second.epoch, second.offset) == (first.epoch, 2)
