"""No client can cause an outage, or take another's turn, and what is idle costs Redis nothing."""

import grpc
import pytest
from observing import attendee, subscriber

from harness import (
    KIB,
    MIB,
    Code,
    code_of,
    join,
    offsets,
    pb,
    perform,
    publish,
    span,
    subscribe,
    wait_until,
)


def assert_no_outage(*nodes):
    for node in nodes:
        node.publish(publish("unrelated"))
        assert node.metric("hawser_backplane_outages_total") == 0


def test_a_burst_that_many_subscriptions_match_is_no_outage(node, start_node):
    other = start_node()
    reader = other.connect()
    reader.call_all(map(subscribe, ["a.b.c", "a.b.*", "a.*.c", "*.b.c", "a.>", "*.*.c"]))
    writer = node.connect()
    for _ in range(30):
        writer.send(*[publish("a.b.c", bytes(100 * KIB))] * 10)
    assert offsets(reader.expect("message") for _ in range(300)) == span(1, 300)
    assert_no_outage(node, other)


def test_a_huge_message_is_no_outage(start_node):
    flags = ("--max-message-size", "40MiB", "--max-frame-size", "41MiB", "--max-pending", "128MiB")
    here, there = start_node(*flags), start_node(*flags)
    data = bytes(range(256)) * (34 * MIB // 256)
    options = [("grpc.max_receive_message_length", -1)]
    with grpc.insecure_channel(there.address, options) as there.channel:
        reader = subscriber(there, "a")
        here.publish(publish("a", data))
        assert reader.expect("message").data == data
        assert_no_outage(here, there)


@pytest.mark.parametrize("how", ["since", "last"])
@pytest.mark.parametrize(("count", "size"), [(200, KIB), (60, 100 * KIB)])
def test_a_replay_need_not_fit_in_the_cache(node, start_node, how, count, size):
    small = start_node("--history-size", "32KiB")
    (seen,) = node.publish(publish("a"))
    writer = node.connect()
    for n in range(count):
        writer.call_all([publish("a", bytes([n]) * size), publish("between", bytes(KIB))])
    start = {"since": seen} if how == "since" else {"last": count}
    readers = [subscriber(small, "a", **start) for _ in range(3)]
    node.publish(publish("a", "live"))
    for reader in readers:
        messages = [reader.expect("message") for _ in range(count + 1)]
        assert offsets(messages) == span(2, count + 2)
        assert [m.data for m in messages[:-1]] == [bytes([n]) * size for n in range(count)]


def test_a_frame_of_subscribes_takes_a_few_round_trips(proxy, node, start_node):
    topics = [f"t{n}" for n in range(1000)]
    positions = node.publish(*map(publish, topics))
    node.publish(*map(publish, topics))
    client = start_node(via=proxy).connect()
    with proxy.holding("look"):  # A Redis that is far away.
        ids = client.request(*map(subscribe, topics, positions))
        wait_until(proxy.held.is_set)
    assert {code_of(client.reply(id)) for id in ids} == {Code.OK}
    assert {(m.topic, m.offset) for m in client.messages(1000)} == {(t, 2) for t in topics}
    assert proxy.sent["look"] + proxy.sent["read"] <= 12


def test_limits_judge_a_frames_subscribes_one_by_one(start_node):
    client = start_node("--max-subscriptions", 2).connect()
    ids = client.request(*map(subscribe, ["a", "bad.>.", "a", "b", "c", "b"]))
    ok, invalid, exhausted = Code.OK, Code.INVALID_ARGUMENT, Code.RESOURCE_EXHAUSTED
    assert [code_of(client.reply(id)) for id in ids] == [ok, invalid, ok, ok, exhausted, ok]


def work_in_a_beat(redis, act=lambda: None):
    """The commands that Redis runs between two of its tidyings."""

    def await_tidying():
        tidied = redis("HGET", "hawser:v2:{all}:state", "tidied")
        wait_until(lambda: redis("HGET", "hawser:v2:{all}:state", "tidied") != tidied)

    await_tidying()
    redis("CONFIG", "RESETSTAT")
    act()
    await_tidying()
    return sum(count for name, count in redis.calls().items() if name != "hget")


def test_patterns_and_idle_rooms_cost_redis_nothing(redis, start_node):
    node = start_node("--max-subscriptions", 30_000)
    client = node.connect(user="ann")
    client.call_all(subscribe(f"nothing.{n}.*") for n in range(20_000))
    client.call_all(subscribe(f"room{n}", presence=pb.PRESENCE_JOIN) for n in range(5000))
    wait_until(lambda: redis("ZCARD", "hawser:v2:{all}:members") == 1 + 2 * 5000)
    attendee(node, "last room", "bob").wait_for({"bob"})
    assert work_in_a_beat(redis, lambda: node.publish(publish("a"))) < 150
    assert redis("PUBSUB", "NUMPAT") == 0


def test_a_large_room_is_listed_whole(node, start_node, gather):
    peers = gather(node, [subscribe("room", presence=pb.PRESENCE_JOIN)] * 2100)
    for peer in peers:
        peer.next("reply")
    roster = attendee(start_node(), "room")
    wait_until(lambda: roster.apply(roster.client.next("presence")) or len(roster.members) == 2100)


def test_a_lone_message_does_not_wait_behind_bulk(proxy, start_node):
    node = start_node("--redis-timeout", "1m", via=proxy)
    with proxy.holding("publish"):
        for n in range(8):
            node.connect().send(*[publish(f"bulk.{n}.{i}", bytes(30 * KIB)) for i in range(100)])
        wait_until(lambda: node.metric("hawser_backplane_pending_bytes") > 8 * 2 * 3000 * KIB)
        before = node.metric("hawser_backplane_pending_bytes")
        client = node.connect()
        (id,) = client.request(publish("lone"))
        wait_until(lambda: node.metric("hawser_backplane_pending_bytes") > before)
        with proxy.holding("publish", after=2):  # The bulk takes a dozen.
            assert code_of(client.reply(id)) == Code.OK


def test_publishes_that_waited_for_a_worker_together_do_not_all_go_to_redis(
    proxy, start_node, config
):
    flags = ("--redis-timeout", "1m", "--max-queue-size", "8MiB", "--demo-channel")
    stalled = start_node(*flags, *config("min-workers = 1\nmax-workers = 1"), via=proxy)
    blocker, *writers = [stalled.connect(own_socket=True) for _ in range(17)]
    with proxy.holding("publish"):
        blocker.send(join("demo"), perform("demo", "sleep", 60_000))
        stalled.wait_for_pool(active=1, queued=0)
        for writer in writers:
            writer.send(publish("a", bytes(MIB // 2)))
        stalled.wait_for_pool(active=1, queued=16)
        config("min-workers = 2\nmax-workers = 2")
        stalled.reload()
        stalled.wait_for_metric("hawser_executor_runnable_connections", 0)
        assert stalled.metric("hawser_executor_queue_length") >= 4
        assert stalled.metric("hawser_backplane_pending_bytes") < 8 * MIB
        stalled.kill()


def test_what_waits_for_redis_is_bounded_and_none_of_it_is_dropped(proxy, start_node):
    stalled = start_node("--redis-timeout", "1m", "--max-queue-size", "8MiB", via=proxy)
    writers = [stalled.connect(own_socket=True) for _ in range(20)]
    with proxy.holding("publish"):
        ids = [writer.request(publish("a", bytes(MIB // 2)))[0] for writer in writers]
        wait_until(lambda: stalled.metric("hawser_executor_queue_length") >= 10)
        assert 4 * MIB < stalled.metric("hawser_backplane_pending_bytes") < 8 * MIB
    replies = [writer.reply(id) for writer, id in zip(writers, ids, strict=True)]
    assert sorted(reply.position.offset for reply in replies) == span(1, 20)
