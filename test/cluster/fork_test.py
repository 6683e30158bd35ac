"""When Redis restarts or fails over, only what it lost is a Gap, and no offset has two messages."""

import contextlib
import re

import pytest
import resp
from observing import (
    Chatter,
    attendee,
    expect_new_epoch,
    numbers_up_to,
    publish_when_up,
    subscriber,
    wait_until_down,
)

from harness import KIB, data_of, kinds, offsets, pb, publish, span, wait_until


def start_replica(start_redis, primary, *settings):
    replica = start_redis(f"replicaof 127.0.0.1 {primary.port}", *settings)
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
    return replica


class Watched:
    """A primary, its replica and a sentinel."""

    def __init__(self, start_redis, *replica_settings):
        self.primary = start_redis("repl-diskless-sync-delay 0")
        self.replica = start_replica(start_redis, self.primary, *replica_settings)
        self.sentinel = start_redis(
            f"sentinel monitor main 127.0.0.1 {self.primary.port} 1", program="redis-sentinel"
        )
        self.flags = ("--redis", "redis://main", "--redis-sentinel", self.sentinel.address)

    def fail_over(self, *nodes):
        def ask():
            with contextlib.suppress(resp.RedisError):  # Until it has looked at the replica.
                return self.sentinel("SENTINEL", "FAILOVER", "main")

        wait_until(ask)
        for node in nodes:
            node.wait_for_log(f"connected to Redis at {self.replica.address}")


@pytest.fixture
def watched(start_redis):
    return Watched(start_redis)


def expect_fork(reader, seen, later):
    """Next come a Gap, and then the message at `later`, which takes the place of `seen`."""
    assert (later.epoch != seen.epoch, later.offset) == (True, seen.offset)
    assert reader.expect("gap").position == pb.Position(epoch=later.epoch, offset=later.offset - 1)
    message = reader.expect("message")
    assert (message.epoch, message.offset) == (later.epoch, later.offset)


def test_an_empty_restart_changes_the_epoch(redis, node, start_node):
    other = start_node()
    reader = subscriber(other, "a")
    node.publish(publish("a"))
    seen = reader.expect("message")
    with redis.down():
        wait_until_down(node, other)
    (first,) = publish_when_up(node, publish("a"))
    for client in reader, subscriber(node, "a", since=seen):
        expect_new_epoch(client, seen, first)


def test_a_flush_changes_the_epoch(redis, node, start_node):
    other = start_node()
    reader, wild = subscriber(other, "a"), subscriber(other, "*")
    node.publish(publish("a"))
    seen, _ = reader.expect("message"), wild.expect("message")
    redis("FLUSHALL")
    (first,) = node.publish(publish("a"))
    assert wild.expect("gap") == pb.Gap(topic="*")
    for client in reader, wild:
        expect_new_epoch(client, seen, first)
    assert node.metric("hawser_backplane_outages_total") == 0


@pytest.mark.parametrize("key", ["state", "log", "topics", "kept", "members", "brokers"])
def test_the_eviction_of_any_key_is_a_gap_and_no_outage(redis, node, key):
    reader = subscriber(node, "a")
    node.publish(publish("a"))
    seen = reader.expect("message")
    assert redis("DEL", f"hawser:v2:{{all}}:{key}") == 1
    expect_new_epoch(reader, seen, *node.publish(publish("a")))


def test_a_restart_from_an_old_snapshot_is_a_gap_only_past_it(redis, node, start_node):
    other = start_node()
    reader, untouched = subscriber(other, "a"), subscriber(other, "b")
    saved, _ = node.publish(publish("a", "saved"), publish("b"))
    redis("SAVE")
    node.publish(publish("a", "lost"))
    seen = reader.messages(2)[-1]
    with redis.down():
        wait_until_down(node, other)
    later, _ = publish_when_up(node, publish("a", "next"), publish("b"))

    for client in reader, subscriber(node, "a", since=seen):
        expect_fork(client, seen, later)
    assert offsets(untouched.expect("message") for _ in range(2)) == [1, 2]
    assert subscriber(node, "a", since=saved).expect("message").data == b"next"
    assert data_of(subscriber(node, "a", last=9).messages(2)) == ["saved", "next"]
    assert "Redis has lost writes that it had acknowledged" in node.log


@pytest.mark.parametrize("event", ["restart from the append-only file", "first replica"])
def test_a_new_replication_id_alone_loses_nothing(start_redis, start_node, start, event):
    redis = start_redis("appendonly yes", "appendfsync always", "repl-diskless-sync-delay 0")
    here, there = start_node(via=redis), start_node(via=redis)
    readers = [subscriber(there, topic) for topic in ("a", "*")]
    cli = start(there, "sub", "a")
    early, _ = here.publish(publish("a", 1), publish("a", 2))
    if event == "first replica":
        start_replica(start_redis, redis)
    else:
        with redis.down():
            wait_until_down(here, there)
    here.wait_for_log("connected to Redis", count=2)
    (late,) = publish_when_up(here, publish("a", 3))

    assert (late.epoch != early.epoch, late.offset) == (True, 3)
    for reader in readers:
        assert data_of(reader.expect("message") for _ in range(3)) == ["1", "2", "3"]
    resumed = subscriber(start_node(via=redis), "a", since=early)
    assert [(m.epoch, m.offset) for m in (resumed.expect("message") for _ in range(2))] == [
        (early.epoch, 2),
        (late.epoch, 3),
    ]
    wait_until(lambda: cli.out.count(b"\n") == 3)
    assert "miss" not in cli.err


@contextlib.contextmanager
def in_doubt(redis, proxy, node, there):
    """`there` loses a message of another topic, and cannot yet ask how its own topics stand."""
    wild = subscriber(there, "marker.*")
    redis("SAVE")
    node.publish(publish("marker.lost"))
    wild.expect("message")
    with proxy.holding("look"):
        with redis.down():
            wait_until_down(node, there)
        publish_when_up(node)
        wild.expect("gap")
        yield
        node.publish(publish("marker.end"))
        wild.expect("message")


def test_another_topics_rollback_is_no_gap_even_without_history(redis, proxy, start_node):
    flags = ("--redis-history-size", 0, "--redis-timeout", "1m")
    node, there = start_node(*flags), start_node(*flags, via=proxy)
    reader = subscriber(there, "a")
    node.publish(publish("a"))
    with in_doubt(redis, proxy, node, there):
        node.publish(publish("a"), publish("b"), publish("a"))
    assert offsets(reader.expect("message") for _ in range(3)) == [1, 2, 3]


def test_a_pattern_keeps_the_logs_order_while_a_topic_is_in_doubt(redis, proxy, node, start_node):
    """A cursor would else pass over the topic's messages, or be behind some that it has had."""
    there = start_node("--redis-timeout", "1m", via=proxy)
    reader, wild = subscriber(there, "a"), subscriber(there, "*")
    node.publish(publish("a"))
    wild.expect("message")
    with in_doubt(redis, proxy, node, there):
        assert wild.expect("gap") == pb.Gap(topic="*")
        node.publish(publish("a", 1), publish("b", 2), publish("a", 3))
        assert data_of(wild.expect("message") for _ in range(3)) == ["1", "2", "3"]
    assert offsets(reader.expect("message") for _ in range(3)) == [1, 2, 3]
    node.publish(publish("a", 4))
    assert wild.expect("message").data == b"4"


def test_a_topic_that_outruns_its_catching_up_goes_on_after_a_gap(redis, proxy, node, start_node):
    there = start_node("--redis-timeout", "1m", "--max-pending", "64MiB", via=proxy)
    reader = subscriber(there, "a")
    node.publish(publish("a"))
    reader.expect("message")
    with in_doubt(redis, proxy, node, there):
        for _ in range(100):
            node.publish(publish("a", bytes(500 * KIB)))
        first = reader.expect("gap").position.offset + 1
        assert offsets(reader.expect("message") for _ in span(first, 101)) == span(first, 101)


def test_members_come_back_after_a_restart(redis, node, start_node):
    other = start_node()
    attendee(node, "room", "ann").wait_for({"ann"})
    with redis.down():
        wait_until_down(node, other)
    attendee(other, "room", "bob").wait_for({"ann", "bob"})


def test_a_member_whose_leaving_was_rolled_back_is_still_gone(redis, node, start_node):
    watcher = attendee(start_node(), "room")
    ann, bob = attendee(node, "room", "ann"), attendee(node, "room", "bob")
    watcher.wait_for({"ann", "bob"})
    redis("SAVE")
    bob.client.cancel()
    ann.wait_for({"ann"})
    with redis.down():
        wait_until_down(node)
    attendee(node, "room", "cy")
    watcher.wait_for({"ann", "cy"})


def test_nodes_follow_a_failover_and_only_its_rollback_is_a_gap(watched, start_broker):
    here, there = start_broker(*watched.flags), start_broker(*watched.flags)
    reader, wild = subscriber(there, "a"), subscriber(there, "b.*")
    (replicated,) = here.publish(publish("a", "replicated"))
    wait_until(lambda: watched.replica("HEXISTS", "hawser:v2:{all}:topics", "a"))
    assert watched.primary.run_all([("SET", "x", 1), ("WAIT", 1, 0)])[1] == 1

    watched.replica("CONFIG", "SET", "masterauth", "wrong")  # So that it cannot reconnect.
    watched.primary("CLIENT", "KILL", "TYPE", "replica")
    here.publish(publish("a", "rolled back"))
    seen = reader.messages(2)[-1]
    watched.fail_over(here, there)

    (later,) = here.publish(publish("a", "next"))
    for client in reader, subscriber(here, "a", since=seen):
        expect_fork(client, seen, later)
    assert wild.expect("gap") == pb.Gap(topic="b.*")
    assert subscriber(there, "a", since=replicated).expect("message").data == b"next"


def test_no_publish_is_lost_in_a_failover_after_the_sentinel_has_restarted(
    start_redis, start_broker
):
    # The test promotes the replica in the sentinel's place. That takes the sentinel about 200 ms,
    # and whether a starved broker sees it in time is a matter of timing.
    watched = Watched(start_redis, 'rename-command SLAVEOF ""', "rename-command REPLICAOF promote")
    here, there = (start_broker(*watched.flags, "--redis-timeout", "1m") for _ in range(2))
    reader = subscriber(there, "a")
    with Chatter(here, ["a"]) as chatter:
        with watched.sentinel.down():
            chatter.wait_for_more()
        wait_until(lambda: int(watched.sentinel.info("clients")["connected_clients"]) >= 3)
        watched.fail_over()
        wait_until(lambda: not re.search(b"cmd=(xread|evalsha)", watched.primary("CLIENT", "LIST")))
        assert watched.primary.run_all([("SET", "x", 1), ("WAIT", 1, 0)])[1] == 1
        watched.replica("promote", "NO", "ONE")
    acknowledged = chatter.acknowledged["a"]
    assert chatter.errors == []
    assert numbers_up_to(reader, acknowledged[-1]) == acknowledged
    assert kinds(reader.drain()) == []
    history = subscriber(start_broker(*watched.flags), "a", last=len(acknowledged))
    assert numbers_up_to(history, acknowledged[-1]) == acknowledged
