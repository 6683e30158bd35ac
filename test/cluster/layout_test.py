"""What servers have stored opens whole. The recordings were written by 0.1, and by layout 2."""

import concurrent.futures
import socket

import pytest
import resp
from observing import subscriber, wait_until_down, wait_until_up
from recording import LARGE, TOPICS, restore

from harness import Code, offsets, pb, publish, subscribe, wait_until

V1, V2 = "layout_v1.json.gz", "layout_v2.json.gz"
LOG = "hawser:v2:{all}:log"


def assert_opens_whole(node, epochs):
    """Every client resumes from its old position with no Gap, and the offsets go on."""
    client = node.connect()
    starts = dict.fromkeys(TOPICS, 1) | {"large": 0, "empty": 0}
    client.call_all(
        subscribe(topic, pb.Position(epoch=epochs[topic], offset=offset))
        for topic, offset in starts.items()
    )
    got = {topic: [] for topic in starts}
    for _ in range(3 * len(TOPICS) + len(LARGE)):
        message = client.expect("message")
        got[message.topic].append(message)
    assert [message.data for message in got["large"]] == LARGE
    for topic in TOPICS:
        common = {"topic": topic, "epoch": epochs[topic], "sender": "ann"}
        assert got[topic] == [
            pb.Message(offset=n, data=b"%d" % n, headers={} if n % 2 else {"k": "v"}, **common)
            for n in (2, 3, 4)
        ]
    positions = node.publish(publish("a"), publish("empty"))
    assert offsets(positions) == offsets(client.expect("message") for _ in range(2)) == [5, 1]
    return positions[0].epoch


@pytest.mark.parametrize("same_server", [True, False], ids=["same Redis", "restarted Redis"])
@pytest.mark.parametrize("recording", [V1, V2])
def test_it_opens_whole(redis, start_node, recording, same_server):
    epochs = restore(recording, redis, same_server)
    epoch = assert_opens_whole(start_node(), epochs)
    assert (epoch == epochs["a"]) == same_server
    assert len(redis.all_keys()) == 10


def test_what_is_migrated_need_not_fit_the_budget(redis, start_node):
    epochs = restore(V1, redis)
    node = start_node("--redis-max-size", "1MiB")
    wait_until(lambda: redis.calls().get("hscan", 0) >= 6)
    assert_opens_whole(node, epochs)


@pytest.mark.parametrize("steps", [0, 1, 2, 3, 4])
def test_two_brokers_finish_a_migration_that_a_dead_one_began(redis, proxy, start_node, steps):
    epochs = restore(V1, redis)
    with proxy.holding("migrate", after=steps):
        dying = start_node("--redis-timeout", "500ms", via=proxy)
        wait_until(proxy.held.is_set)
        assert dying.get("/readyz")[0] == 503
        dying.kill()
        proxy.cut()
    with concurrent.futures.ThreadPoolExecutor() as threads:
        nodes = list(threads.map(lambda _: start_node(), range(2)))
    wait_until_up(*nodes)
    assert_opens_whole(nodes[0], epochs)


@pytest.fixture
def attach_old_broker(redis):
    """Every broker of 0.1 listens on this channel. upgrade_test.py has a real one."""

    def attach():
        link = socket.create_connection(("127.0.0.1", redis.port))
        link.sendall(resp.command(["SUBSCRIBE", "hawser:v1:0:x:"]))
        link.recv(1)
        return link

    return attach


def test_a_new_broker_stays_unready_while_an_old_one_is_attached(
    redis, start_node, attach_old_broker
):
    epochs = restore(V1, redis)
    before = redis.all_keys()
    with attach_old_broker():
        node = start_node()
        status, text = node.get("/readyz")
        assert (status, "stop every broker of 0.1" in text) == (503, True)
        assert node.refusal(publish("a")).code() == Code.UNAVAILABLE
        assert redis.all_keys() == before
    wait_until_up(node)
    assert_opens_whole(node, epochs)


def test_an_old_broker_that_comes_later_is_an_outage_and_then_a_gap(
    redis, start_node, attach_old_broker
):
    node = start_node()
    reader, wild = subscriber(node, "a"), subscriber(node, "room.*")
    with attach_old_broker():
        wait_until_down(node)
        epochs = restore(V1, redis)
    assert wild.expect("gap") == pb.Gap(topic="room.*")
    assert reader.expect("gap").position == pb.Position(epoch=epochs["a"], offset=0)
    assert offsets(reader.expect("message") for _ in range(4)) == [1, 2, 3, 4]


def append_damaged_copy(redis, damage):
    """Appends the newest batch again, as `damage` leaves its one piece, under the next number."""
    (_, [_, piece]), (id, fields) = redis("XREVRANGE", LOG, "+", "-", "COUNT", 2)
    number = int(id.split(b"-")[0]) + 1
    redis.run_all(
        [("XADD", LOG, f"{number}-0", *fields), ("XADD", LOG, f"{number}-1", "b", damage(piece))]
    )


@pytest.mark.parametrize(
    ("damage", "about"),
    [(lambda piece: b"\xff" * len(piece), "a.b"), (lambda piece: piece[:-1], "a.*")],
    ids=["a run", "a batch"],
)
def test_damage_that_only_a_pattern_would_see_is_a_gap(redis, node, damage, about):
    wild = subscriber(node, "a.*")
    node.publish(publish("a.b", "whole"))
    wild.expect("message")
    append_damaged_copy(redis, damage)
    assert wild.expect("gap").topic == about


def test_a_damaged_run_in_history_is_a_gap(redis, start_node):
    epochs = restore(V1, redis)
    log = "hawser:v1:{t:a}:log"
    entries = redis("XRANGE", log, "-", "+")
    redis("DEL", log)
    entries[0][1][-1] = entries[0][1][-1][:-3]
    redis.run_all([("XADD", log, id, *fields) for id, fields in entries])
    reader = subscriber(start_node(), "a", since=pb.Position(epoch=epochs["a"]))
    assert reader.expect("gap").position == pb.Position(epoch=epochs["a"], offset=2)
    assert offsets(reader.expect("message") for _ in range(2)) == [3, 4]


def test_prefixes_and_databases_keep_clusters_apart(redis, start_broker):
    places = [(redis.url,), (redis.url, "--redis-prefix", "staging"), (f"{redis.url}/3",)]
    nodes = [start_broker("--redis", *place) for place in places]
    readers = [subscriber(node, ">") for node in nodes]
    for n, node in enumerate(nodes):
        assert offsets(node.publish(publish("a", n))) == [1]
    for n, (node, reader) in enumerate(zip(nodes, readers, strict=True)):
        node.publish(publish("a", "end"))
        assert [reader.expect("message").data for _ in range(2)] == [b"%d" % n, b"end"]
    assert {key.split(":")[0] for key in redis.all_keys()} == {"hawser", "staging"}
    assert redis.info("keyspace")["db3"].startswith("keys=10,")
