"""Redis is away, slow, deaf or full. $OUTAGE_SECONDS sets the length of the long outage."""

import itertools
import os
import re
import signal
import time

import grpc
import pytest
from observing import attendee, subscriber, wait_until_down, wait_until_up

from harness import (
    KIB,
    MIB,
    Cli,
    Code,
    code_of,
    join,
    offsets,
    pb,
    publish,
    span,
    subscribe,
    unsubscribe,
    wait_until,
)

OUTAGE_SECONDS = float(os.environ.get("OUTAGE_SECONDS", "2"))
IMPATIENT = ("--redis-timeout", "1s")
SMALL = ("--redis-max-size", "8MiB")


def assert_says_why(node, cause):
    status, text = node.get("/readyz")
    assert (status, cause in text) == (503, True), text
    assert node.get("/healthz")[0] == 200
    node.wait_for_metric("hawser_diagnosis", 1, state="backplane_down")


def test_all_that_is_wanted_after_a_long_outage_is_resubscribed(redis, proxy, node, start_node):
    cut_off = start_node(via=proxy)
    stayer, leaver, wild = (subscriber(cut_off, topic) for topic in ("kept", "left", "wild.*"))
    with proxy.down():
        wait_until_down(cut_off)
        assert_says_why(cut_off, proxy.address)
        leaver.call(unsubscribe("left"))
        newcomer = cut_off.connect()
        (id,) = newcomer.request(subscribe("new"))
        end = time.monotonic() + OUTAGE_SECONDS
        for missed in itertools.count(1):
            visitor = cut_off.connect()
            visitor.request(subscribe(f"visited.{missed}" + ".*" * (missed % 2)))
            node.publish(publish("kept"), publish("wild.missed"))
            assert cut_off.refusal(publish("kept")).code() == Code.UNAVAILABLE
            visitor.cancel()
            if time.monotonic() > end:
                break
        cut_off.wait_for_metric("hawser_connections", 4)
        assert newcomer.take_all() == []

    assert code_of(newcomer.reply(id)) == Code.OK
    node.publish(*map(publish, ["kept", "new", "wild.card"]))
    assert offsets(stayer.expect("message") for _ in range(missed + 1)) == span(1, missed + 1)
    assert offsets(wild.expect("message") for _ in range(missed)) == span(1, missed)
    assert (newcomer.expect("message").topic, wild.expect("message").topic) == ("new", "wild.card")
    cut_off.wait_for_metric("hawser_backplane_channels", 3)
    assert cut_off.get("/readyz")[0] == 200
    assert cut_off.metric("hawser_backplane_outages_total") == 1


def test_a_redis_that_takes_writes_but_delivers_nothing_is_one_outage(proxy, node, start_node):
    deaf = start_node(*IMPATIENT, via=proxy)
    reader = subscriber(deaf, "a")
    with proxy.holding("XREAD"):
        wait_until(proxy.held.is_set)
        node.publish(publish("a", "the last"))
        wait_until_down(deaf)
        assert_says_why(deaf, "does not answer")
    assert reader.expect("message").data == b"the last"
    wait_until_up(deaf)
    assert deaf.metric("hawser_backplane_outages_total") == 1


@pytest.mark.parametrize("topic", ["a.b", "a.*"])
def test_no_subscribe_is_answered_before_redis_has(proxy, node, start_node, topic):
    slow = start_node("--redis-timeout", "1m", via=proxy)
    clients, bystander = [slow.connect(), slow.connect()], subscriber(slow, "other")
    with proxy.holding("look"):
        ids = [client.request(subscribe(topic))[0] for client in clients]
        wait_until(proxy.held.is_set)
        slow.wait_for_metric("hawser_executor_active_threads", 0)
        for _ in range(10):  # Round trips through Redis, in which a hasty reply would have come.
            node.publish(publish("other"))
            bystander.expect("message")
        assert [client.take_all() for client in clients] == [[], []]
    for client, id in zip(clients, ids, strict=True):
        assert code_of(client.reply(id)) == Code.OK
    node.publish(publish("a.b"))
    assert [client.expect("message").offset for client in clients] == [1, 1]


def overrun_log(node):
    """Pushes all that came before out of a log of SMALL's size."""
    for _ in range(20):
        node.publish(*[publish("flood", bytes(100 * KIB))] * 5)


@pytest.mark.parametrize(("room", "kept"), [("1MiB", 3), ("25KiB", 2), ("1KiB", 0)])
def test_what_has_left_the_log_is_fetched_from_history_or_a_gap(proxy, start_node, room, kept):
    flags = (*SMALL, "--redis-history-size", room)
    node, cut_off = start_node(*flags), start_node(*flags, via=proxy)
    reader, untouched, wild = (subscriber(cut_off, topic) for topic in ("a", "b", "c.*"))
    with proxy.down():
        for _ in range(3):
            node.publish(publish("a", bytes(10 * KIB)))
        overrun_log(node)
    if kept < 3:
        assert reader.expect("gap").position.offset == 3 - kept
    assert offsets(reader.expect("message") for _ in range(kept)) == span(4 - kept, 3)
    assert wild.expect("gap") == pb.Gap(topic="c.*")
    node.publish(publish("a"), publish("b"))
    assert (reader.expect("message").offset, untouched.expect("message").offset) == (4, 1)


def test_a_pattern_keeps_its_place_when_a_reader_leaves_during_a_fetch(proxy, start_node):
    node, behind = start_node(*SMALL), start_node(*SMALL, "--redis-timeout", "1m", via=proxy)
    leaver, wild = subscriber(behind, "a.b"), subscriber(behind, "a.*")
    with proxy.holding("read"):
        with proxy.down():
            node.publish(publish("a.b", "missed"))
            overrun_log(node)
            node.publish(publish("a.b", "the last"))
        wait_until(proxy.held.is_set)
        leaver.call(unsubscribe("a.b"))
    assert wild.expect("gap") == pb.Gap(topic="a.*")
    gap = wild.expect("gap")  # A pattern gets only what the log still has, in the log's order.
    assert (gap.topic, gap.position.offset) == ("a.b", 1)
    assert wild.expect("message").data == b"the last"
    behind.wait_for_metric("hawser_backplane_channels", 1)
    node.publish(publish("a.b"))
    assert wild.expect("message").offset == 3


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        (("CONFIG", "SET", "min-replicas-to-write", 1), "NOREPLICAS"),
        (("REPLICAOF", "127.0.0.1", 1), "replica"),
        (("ACL", "SETUSER", "default", "-xadd"), "xadd|can't run"),
    ],
    ids=["too few replicas", "demoted", "no right to write"],
)
def test_a_redis_that_refuses_writes_is_one_steady_outage(redis, node, setting, cause):
    redis(*setting)
    assert node.refusal(publish("a")).code() == Code.UNAVAILABLE
    wait_until(lambda: re.search(cause, node.get("/readyz")[1]))
    attempts = int(redis.info("stats")["total_connections_received"])
    looks = 0
    while int(redis.info("stats")["total_connections_received"]) < attempts + 12 + looks:
        looks += 1
        status, text = node.get("/readyz")
        assert (status, bool(re.search(cause, text))) == (503, True), text
    redis("CONFIG", "SET", "min-replicas-to-write", 0)
    redis("REPLICAOF", "NO", "ONE")
    redis("ACL", "SETUSER", "default", "+@all")
    wait_until_up(node)
    node.publish(publish("a"))
    assert node.metric("hawser_backplane_outages_total") == 1


def test_a_flush_of_the_scripts_fails_no_publish(redis, node):
    redis("SCRIPT", "FLUSH")
    assert offsets(node.publish(publish("a"))) == [1]
    assert node.metric("hawser_backplane_outages_total") == 0


def test_a_dropped_link_is_no_change_of_members(redis, node, start_node):
    ann = attendee(node, "room", "ann")
    attendee(start_node(), "room", "bob")
    ann.wait_for({"ann", "bob"})
    redis("CLIENT", "KILL", "TYPE", "normal")
    node.wait_for_log("connected to Redis", count=2)
    wait_until(lambda: redis("ZCARD", "hawser:v2:{all}:members") == 1 + 2 * 2)
    attendee(node, "room", "cy")
    ann.wait_for({"ann", "bob", "cy"})
    assert [change.left for change in ann.events if change.left] == []


@pytest.mark.parametrize("fault", ["down", "frozen"])
def test_publishes_fail_and_connections_stay_while_redis_is_away(redis, start_node, fault):
    node = start_node(*IMPATIENT)
    client = node.connect()
    with getattr(redis, fault)():
        assert redis.address in client.refused(publish("a"), Code.UNAVAILABLE)
        assert "was not published" in client.refused(publish("a"), Code.UNAVAILABLE)
        assert node.refusal(publish("a")).code() == Code.UNAVAILABLE
        client.refused(join("probe", stream="a"), Code.UNAVAILABLE)
        assert_says_why(node, redis.address)
        assert node.metric("hawser_backplane_up") == 0
        node.wait_for_metric("hawser_backplane_pending_bytes", 0)
    wait_until_up(node)
    client.call(publish("a"))
    node.wait_for_metric("hawser_diagnosis", 0, state="backplane_down")


def test_a_node_starts_without_redis_and_joins_it_later(redis, start_node):
    with redis.down():
        node = start_node()
        assert_says_why(node, "refused")
        client = node.connect()
        client.request(subscribe("a"))
    assert code_of(client.expect("reply")) == Code.OK
    node.publish(publish("a"))
    assert client.expect("message").offset == 1


def test_a_node_stops_cleanly_while_a_subscribe_waits(redis, node):
    redis.kill()
    wait_until_down(node)
    client = node.connect()
    client.request(subscribe("a"), publish("a"))
    node.wait_for_metric("hawser_connections", 1)
    node.process.terminate()
    assert node.wait_for_exit() == 0
    assert client.wait_for_end() == Code.UNAVAILABLE


def test_a_full_redis_refuses_publishes_and_nothing_else(redis, node):
    ann = attendee(node, "a", "ann")
    ann.wait_for({"ann"})
    writer = node.connect()
    writer.call(publish("a"))
    redis("CONFIG", "SET", "maxmemory", 1)
    for topic in "a", "unheard of":
        assert "maxmemory" in writer.refused(publish(topic), Code.RESOURCE_EXHAUSTED)
    reader = subscriber(node, "new")
    attendee(node, "a", "bob")
    ann.wait_for({"ann", "bob"})
    assert node.metric("hawser_backplane_outages_total") == 0

    redis("CONFIG", "SET", "maxmemory", 0)
    assert offsets(node.publish(publish("a"), publish("new"))) == [2, 1]
    reader.expect("message")


def test_a_unary_publish_on_a_nearly_full_redis_is_all_or_nothing(redis, node):
    reader = subscriber(node, ">")
    commands = [publish(f"t{n}", bytes(KIB)) for n in range(2000)]
    published = 0
    for room in range(1, 8):  # It fills up in the middle of one call or another.
        redis("CONFIG", "SET", "maxmemory", int(redis.info("memory")["used_memory"]) + room * MIB)
        try:
            node.publish(*commands)
            published += len(commands)
        except grpc.RpcError as refusal:
            assert "was not published" in refusal.details()
    redis("CONFIG", "SET", "maxmemory", 0)
    node.publish(publish("end"))
    assert 0 < published < 7 * len(commands)
    assert reader.messages(published + 1)[-1].topic == "end"


def test_members_leave_with_a_stopped_node_and_expire_with_a_killed_one(node, start_node):
    stopped, killed = start_node(), start_node()
    ann = attendee(node, "room", "ann")
    attendee(stopped, "room", "bob")
    attendee(killed, "room", "cy")
    ann.wait_for({"ann", "bob", "cy"})
    stopped.process.terminate()
    assert stopped.wait_for_exit() == 0
    ann.wait_for({"ann", "cy"})
    killed.kill()
    ann.wait_for({"ann"})


def test_a_disconnect_says_so_when_a_broker_does_not_answer(start_node):
    here, there, frozen = (start_node() for _ in range(3))
    there.connect(user="ann")
    frozen.process.send_signal(signal.SIGSTOP)
    try:
        result = Cli(here).run("disconnect", "--identity", "ann")
    finally:
        frozen.process.send_signal(signal.SIGCONT)
    assert result.stdout == "disconnected 1\n"
    assert "1 other brokers were told" in result.stderr
