"""When Redis loses or rolls back its state, an offset still never means two messages."""

import contextlib

import pytest
import resp
from observing import attendee, expect_new_epoch, subscriber, wait_until_down, wait_until_up

from harness import publish, wait_until


@pytest.mark.parametrize("snapshot", [False, True], ids=["empty", "from an old snapshot"])
def test_a_restart_changes_the_epoch(redis, node, start_node, snapshot):
    other = start_node()
    reader = subscriber(other, "a")
    node.publish(publish("a"))
    if snapshot:
        redis("SAVE")
    node.publish(publish("a"))
    seen = reader.messages(2)[-1]
    with redis.down():
        wait_until_down(node, other)
    wait_until_up(node)
    (first,) = node.publish(publish("a"))
    for client in reader, subscriber(node, "a", since=seen):
        expect_new_epoch(client, seen, first)


@pytest.mark.parametrize("topic", ["a", "*"])
def test_a_flush_changes_the_epoch(redis, node, start_node, topic):
    reader = subscriber(start_node(), topic)
    node.publish(publish("a"))
    seen = reader.expect("message")
    redis("FLUSHALL")
    expect_new_epoch(reader, seen, *node.publish(publish("a")))


def test_members_come_back_after_a_restart(redis, node, start_node):
    other = start_node()
    attendee(node, "room", "ann").wait_for({"ann"})
    with redis.down():
        wait_until_down(node, other)
    attendee(other, "room", "bob").wait_for({"ann", "bob"})


def test_nodes_follow_a_failover_whose_rollback_changes_the_epoch(start_redis, start_broker):
    primary = start_redis("repl-diskless-sync-delay 0")
    replica = start_redis(f"replicaof 127.0.0.1 {primary.port}")
    wait_until(lambda: b"master_link_status:up" in replica("INFO", "replication"))
    sentinel = start_redis(
        f"sentinel monitor main 127.0.0.1 {primary.port} 1", program="redis-sentinel"
    )
    flags = ("--redis", "redis://main", "--redis-sentinel", sentinel.address)
    here, there = start_broker(*flags), start_broker(*flags)
    reader = subscriber(there, "a")
    here.publish(publish("a", "replicated"))
    wait_until(lambda: replica("HGET", "hawser:v1:{t:a}:state", "head") == b"1")

    replica("CONFIG", "SET", "masterauth", "wrong")  # So that it cannot reconnect.
    primary("CLIENT", "KILL", "TYPE", "replica")
    here.publish(publish("a", "rolled back"))
    seen = reader.messages(2)[-1]
    assert replica("HGET", "hawser:v1:{t:a}:state", "head") == b"1"

    def fail_over():
        with contextlib.suppress(resp.RedisError):  # Until it has looked at the replica.
            return sentinel("SENTINEL", "FAILOVER", "main")

    wait_until(fail_over)
    for node in here, there:
        wait_until(lambda node=node: f"connected to Redis at {replica.address}" in node.log)
    (first,) = here.publish(publish("a"))
    for client in reader, subscriber(here, "a", since=seen):
        expect_new_epoch(client, seen, first)
