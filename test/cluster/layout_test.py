"""What nodes keep in Redis. Deployments have this stored: to change it, change the version."""

import re
import time

from observing import attendee, subscriber
from redis_server import free_port

from harness import offsets, pb, publish, subscribe, unsubscribe, wait_until

STATE, LOG, PRESENCE = (f"hawser:v1:{{t:a}}:{kind}" for kind in ("state", "log", "presence"))
# From "ann": "one", and then "two" with the header k=v.
RUN = b"\x12\x03ann" + b"\x0a\x05\x12\x03one" + b"\x0a\x0d\x12\x03two\x1a\x06\x0a\x01k\x12\x01v"


def write_topic(redis, run):
    """Topic "a" in epoch 77, with `run` at offsets 41 and 42."""
    lineage = re.search(rb"master_replid:(\w+)", redis("INFO", "replication"))[1]
    now = int(time.time() * 1000)
    redis("HSET", STATE, "lineage", lineage, "epoch", 77, "head", 42)
    redis("HSET", STATE, "bytes", len(run) + 48, "oldest", now)
    redis("XADD", LOG, "42-0", "first", 41, "time", now, "run", run)


def test_a_topic_in_version_1_is_resumed_and_continued(redis, node):
    write_topic(redis, RUN)
    reader = subscriber(node, "a", since=pb.Position(epoch=77, offset=40))
    common = {"topic": "a", "epoch": 77, "sender": "ann"}
    assert reader.expect("message") == pb.Message(offset=41, data=b"one", **common)
    assert reader.expect("message") == pb.Message(
        offset=42, data=b"two", headers={"k": "v"}, **common
    )

    node.connect(user="ann").call_all([publish("a", "one"), publish("a", "two", {"k": "v"})])
    assert offsets(reader.messages(2)) == [43, 44]
    id, fields = redis("XRANGE", LOG, "-", "+")[-1]
    assert (id, fields[::2]) == (b"44-0", [b"first", b"time", b"run"])
    assert (fields[1], fields[5]) == (b"43", RUN)


def test_an_announcement_in_version_1_is_delivered(redis, node):
    write_topic(redis, RUN)
    reader = subscriber(node, "a")
    redis("PUBLISH", "hawser:v1:0:t:a", b"77 43 " + RUN)
    assert offsets(reader.messages(2)) == [43, 44]


def test_members_in_version_1_are_seen(redis, node):
    redis("HSET", PRESENCE, "version", 5, "some-node", 1)
    redis("SADD", f"{PRESENCE}:some-node", "ann", "bob")
    attendee(node, "a").wait_for({"ann", "bob"})


def test_a_damaged_run_is_a_gap(redis, node):
    write_topic(redis, RUN[:-3])
    reader = subscriber(node, "a", since=pb.Position(epoch=77, offset=40))
    assert reader.expect("gap").position == pb.Position(epoch=77, offset=42)


def test_every_key_expires_and_a_topics_keys_share_a_slot(redis, node, start_redis):
    slots = start_redis("cluster-enabled yes", f"cluster-port {free_port()}")
    for topic in "a", "}", "{}", "a}b{c":
        before = redis.all_keys()
        attendee(node, topic, "ann").wait_for({"ann"})
        node.publish(publish(topic))
        keys = redis.all_keys() - before
        assert len(keys) == 4
        assert len({slots("CLUSTER", "KEYSLOT", key) for key in keys}) == 1
    subscriber(node, "never published to")
    assert [key for key in redis.all_keys() if redis("PTTL", key) < 0] == []


def test_prefixes_and_databases_keep_clusters_apart(redis, start_broker):
    places = [(redis.url,), (redis.url, "--redis-prefix", "staging"), (f"{redis.url}/3",)]
    nodes = [start_broker("--redis", *place) for place in places]
    readers = [subscriber(node, ">") for node in nodes]
    for n, node in enumerate(nodes):
        assert offsets(node.publish(publish("a", n))) == [1]
    for n, (node, reader) in enumerate(zip(nodes, readers, strict=True)):
        node.publish(publish("a", "end"))
        assert [reader.expect("message").data for _ in range(2)] == [b"%d" % n, b"end"]
    assert redis.all_keys() == {STATE, LOG, "staging:v1:{t:a}:state", "staging:v1:{t:a}:log"}
    assert b"db3:keys=2" in redis("INFO", "keyspace")


def test_a_node_listens_only_while_it_has_subscribers(redis, node):
    def listening():
        return redis.listened_to(), redis.listened_to("p"), redis("PUBSUB", "NUMPAT")

    first, second = node.connect(), node.connect()
    first.call(publish("published"))
    assert listening() == (set(), set(), 0)
    first.call_all(map(subscribe, ["shared", "own", "wild.*", "own.*"]))
    second.call_all(map(subscribe, ["shared", "wild.>"]))
    ann = attendee(node, "room", "ann")
    ann.wait_for({"ann"})
    assert listening() == ({"shared", "own", "room"}, {"room"}, 2)

    first.cancel()
    ann.client.call(unsubscribe("room"))
    wait_until(lambda: listening() == ({"shared"}, set(), 1), listening)
    second.call_all(map(unsubscribe, ["shared", "wild.>"]))
    wait_until(lambda: listening() == (set(), set(), 0), listening)
    node.wait_for_metric("hawser_backplane_channels", 0)
