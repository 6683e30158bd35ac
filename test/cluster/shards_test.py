"""What only a Redis Cluster does."""

import collections

import pytest
from observing import (
    Chatter,
    attendee,
    numbers_up_to,
    subscriber,
    wait_until_down,
    wait_until_up,
)
from redis_cluster import SLOTS, slot_of, slot_of_key

from harness import PATIENCE, Cli, Code, code_of, offsets, pb, publish, subscribe, wait_until
from hawser.v1 import broker_pb2_grpc

TOPICS = [f"t{n}" for n in range(24)]


@pytest.fixture
def nodes(redis_cluster, start_node):
    return [start_node("--redis-timeout", "10s", via=seed) for seed in redis_cluster.nodes[:2]]


def test_each_primary_has_a_third_of_the_partitions(redis_cluster, nodes):
    slots = {slot_of(f"t{n}") for n in range(200)}
    for redis in redis_cluster.nodes:
        keys = collections.Counter(map(slot_of_key, redis.all_keys()))
        assert (list(keys.values()), keys.keys() <= slots) == ([10] * 4, True)


def refusals(cluster):
    """How often a command has found only some of its keys."""
    counts = [
        node.info("errorstats").get("errorstat_TRYAGAIN", "count=0") for node in cluster.nodes
    ]
    return sum(int(count.removeprefix("count=")) for count in counts)


def test_resharding_under_load_fails_nothing_and_loses_nothing(redis_cluster, nodes):
    here, there = nodes
    readers = {topic: subscriber(there, topic) for topic in TOPICS}
    wild, ann = subscriber(there, "*"), attendee(here, "t0", "ann")
    ann.wait_for({"ann"})
    with Chatter(here, TOPICS) as chatter:
        for slot in {slot_of(topic) for topic in TOPICS[:8]}:
            shard = slot * 3 // SLOTS
            source, target = redis_cluster.nodes[shard], redis_cluster.nodes[(shard + 1) % 3]
            with redis_cluster.moving(slot, source, target) as move:
                chatter.wait_for_more()  # All keys are still at the source.
                before = refusals(redis_cluster)
                move(2)
                wait_until(lambda before=before: refusals(redis_cluster) > before)
                move()
                chatter.wait_for_more()  # They are at the target, which does not own them yet.
            chatter.wait_for_more()

    assert chatter.errors == []
    heard = collections.defaultdict(list)
    for _ in range(sum(map(len, chatter.acknowledged.values()))):
        message = wild.expect("message")
        heard[message.topic].append(int(message.data))
    assert heard == chatter.acknowledged
    for topic, numbers in chatter.acknowledged.items():
        assert numbers_up_to(readers[topic], numbers[-1]) == numbers
    attendee(there, "t0", "bob")
    ann.wait_for({"ann", "bob"})
    assert [change.left for change in ann.events if change.left] == []
    assert [node.metric("hawser_backplane_outages_total") for node in nodes] == [0, 0]


def test_a_shards_outage_touches_only_its_topics(redis_cluster, nodes):
    here, there = nodes
    seed, other = redis_cluster.nodes[:2]
    lost, spared = redis_cluster.topic_on(seed), redis_cluster.topic_on(other)
    there.connect(user="ann")
    writer, waiting = here.connect(), there.connect()
    with seed.down():
        wait_until_down(here, there)
        (id,) = waiting.request(subscribe(lost))
        readers = [subscriber(there, topic) for topic in (spared, "*")]
        assert seed.address in writer.refused(publish(lost), Code.UNAVAILABLE)
        writer.call(publish(spared))
        assert [reader.expect("message").topic for reader in readers] == [spared] * 2
        assert here.get("/readyz")[0] == 200
        here.wait_for_metric("hawser_diagnosis", 1, state="backplane_down")
        assert "4 partitions in 12" in Cli(here).output("stats")
        assert Cli(here).output("disconnect", "--identity", "ann") == "disconnected 1\n"
    assert code_of(waiting.reply(id)) == Code.OK
    wait_until_up(here)
    writer.call(publish(lost))
    assert waiting.expect("message").topic == lost


def test_a_unary_publish_tells_the_truth_for_each_message(redis_cluster, nodes):
    here, there = nodes
    reader = subscriber(there, "*")
    redis_cluster.nodes[1]("CONFIG", "SET", "maxmemory", 1)
    commands = [publish(f"t{n}") for n in range(2000)]
    request = pb.PublishRequest(publications=[each.publish for each in commands], report_each=True)
    response = broker_pb2_grpc.BrokerStub(here.channel).Publish(request, PATIENCE)

    (failure,) = response.failures
    assert (code_of(failure), "maxmemory" in failure.error.message) == (
        Code.RESOURCE_EXHAUSTED,
        True,
    )
    assert failure.indexes == [n for n in range(2000) if slot_of(f"t{n}") * 3 // SLOTS == 1]
    landed = {
        f"t{n}": position.epoch for n, position in enumerate(response.positions) if position.offset
    }
    assert len(landed) + len(failure.indexes) == 2000
    assert {message.topic: message.epoch for message in reader.messages(len(landed))} == landed

    refusal = here.refusal(*commands)
    assert refusal.code() == Code.UNKNOWN
    assert refusal.details().startswith(f"{len(landed)} of the 2000 messages were published")


@pytest.mark.parametrize("how", ["planned", "killed"])
def test_nodes_follow_a_shards_failover_without_a_gap(redis_cluster, start_node, how):
    primary = redis_cluster.nodes[0]
    replica = redis_cluster.add_replica(primary)
    here, there = start_node(via=primary), start_node(via=replica)
    topic = redis_cluster.topic_on(primary)
    reader = subscriber(there, topic)
    (seen, _) = here.publish(publish(topic), publish(topic))
    written = int(primary.info("replication")["master_repl_offset"])
    wait_until(lambda: int(replica.info("replication")["slave_repl_offset"]) >= written)

    if how == "killed":
        primary.kill()
    replica("CLUSTER", "FAILOVER", *(["TAKEOVER"] if how == "killed" else []))
    here.wait_for_log(f"connected to Redis at {replica.address}")
    wait_until_up(here)
    here.publish(publish(topic))
    assert offsets(reader.expect("message") for _ in range(3)) == [1, 2, 3]
    resumed = subscriber(here, topic, since=seen)
    assert offsets(resumed.expect("message") for _ in range(2)) == [2, 3]
