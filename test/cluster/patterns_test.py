"""Patterns resume, and give the latest values, whichever message log there is."""

import time

import pytest
from observing import OPEN, publish_when_up, subscriber, wait_until_up
from recording import TOPICS, restore

from harness import (
    KIB,
    MIB,
    Cli,
    Code,
    data_of,
    kind_of,
    kinds,
    offsets,
    pb,
    publish,
    span,
    subscribe,
    unsubscribe,
    wait_until,
)


class Follower:
    """A new connection with one resumable pattern, read up to where it has caught up."""

    def __init__(self, node, pattern, **start):
        self.client = node.connect()
        self.client.call(subscribe(pattern, resumable=True, **start))
        self.messages, self.gaps = [], []
        while kind_of(event := self.client.next_event()) != "caught_up":
            self.messages += [event.message] if event.HasField("message") else []
            self.gaps += [event.gap] if event.HasField("gap") else []
        self.cursor = self.client.expect("cursor").value

    @property
    def data(self):
        return sorted(data_of(self.messages))


def latest(node, pattern):
    follower = Follower(node, pattern, last=1)
    assert follower.gaps == []
    return follower.data


def test_a_pattern_resumes_on_another_broker_with_topics_that_are_new(nodes):
    here, there = nodes
    here.publish(publish("driver.0", "before"))
    first = Follower(here, "driver.*")
    here.publish(publish("driver.0", "seen"))
    assert first.client.expect("message").data == b"seen"
    cursor = first.client.expect("cursor").value
    here.publish(*[publish(f"driver.{n % 50}", n) for n in range(1500)], publish("rider.1"))

    second = Follower(there, "driver.*", cursor=cursor)
    assert (second.data, second.gaps) == (sorted(map(str, range(1500))), [])
    assert len(second.cursor) < 200
    assert Follower(here, "driver.*", cursor=second.cursor).data == []


def test_a_client_that_does_not_ask_gets_no_cursors(nodes):
    reader = subscriber(nodes[0], "a.*")
    nodes[1].publish(publish("a.b"))
    reader.expect("message")
    assert reader.drain() == []


def test_cursors_end_with_the_last_resumable_pattern(nodes):
    client = Follower(nodes[0], "a.*").client
    client.call_all([subscribe("b"), unsubscribe("a.*")])
    client.take_all()
    nodes[1].publish(publish("b"))
    client.next("message")
    assert client.drain() == []


def test_only_a_topic_whose_history_is_gone_has_a_gap(deploy):
    here, there = deploy(*OPEN, "--history-size", "550KiB", "--redis-history-size", "550KiB")
    cursor = Follower(here, "a.*").cursor
    here.publish(publish("a.quiet", "quiet"))
    for _ in range(20):
        (last,) = here.publish(publish("a.loud", bytes(100 * KIB)))
    follower = Follower(there, "a.*", cursor=cursor)
    (gap,) = follower.gaps
    loud = [message for message in follower.messages if message.topic == "a.loud"]
    assert (gap.topic, gap.position.epoch) == ("a.loud", last.epoch)
    assert offsets(loud) == span(gap.position.offset + 1, 20)
    assert "quiet" in follower.data


def test_a_forgotten_topic_is_a_gap_only_for_patterns_that_could_have_had_it(deploy):
    here, there = deploy(*OPEN, "--history-size", "256KiB", "--redis-max-size", "1MiB")
    cursor = Follower(here, ">").cursor
    for frame in range(5):
        here.publish(*[publish(f"flood.{frame}.{n}") for n in range(2000)])
    assert Follower(there, "flood.>", cursor=cursor).gaps.count(pb.Gap(topic="flood.>")) == 1
    assert Follower(there, "calm.*", cursor=cursor).gaps == []


def test_a_stalled_replay_holds_no_worker_and_counts_against_no_limit(deploy):
    here, there = deploy(*OPEN, "--max-pending", "1MiB")
    for n in range(60):
        here.publish(publish(f"a.{n % 7}", bytes(MIB // 2)))
    reader = there.connect(own_socket=True)
    reader.stop_reading()
    reader.send(subscribe("a.*", last=100))
    there.wait_for_metric("hawser_subscriptions", 1)
    there.wait_for_pool(0, 0)
    here.publish(publish("a.0", "live"))
    reader.resume_reading()
    assert [len(message.data) for message in reader.messages(61)] == [MIB // 2] * 60 + [4]


def test_a_half_close_waits_for_the_replay(nodes):
    nodes[0].publish(*[publish(f"a.{n}", bytes(10 * KIB)) for n in range(300)])
    client = nodes[1].connect()
    client.send(subscribe("a.*", last=1))
    client.half_close()
    assert client.wait_for_end() == Code.OK
    assert kinds(client.take_all()).count("message") == 300


def test_a_replay_needs_the_grant_and_a_cursor_gives_none(deploy):
    here, there = deploy()
    ann = here.connect(may_subscribe=">", may_publish=">")
    ann.call(subscribe(">", resumable=True))
    cursor = ann.next("cursor").value
    ann.call_all([publish("secret.a"), publish("public.a")])
    bob = there.connect(may_subscribe="public.*")
    for start in {"cursor": cursor}, {"last": 1}, {"since_unix_ms": 1}:
        bob.refused(subscribe("*.a", **start), Code.PERMISSION_DENIED)
    bob.call(subscribe("public.*", cursor=cursor))
    bob.next("caught_up")
    assert [e.message.topic for e in bob.drain() if e.HasField("message")] == ["public.a"]


def test_a_start_that_cannot_work_says_why(nodes):
    client = nodes[0].connect()
    invalid, flows = Code.INVALID_ARGUMENT, Code.FAILED_PRECONDITION
    assert "not one that a broker" in client.refused(subscribe("a.*", cursor=b"junk"), invalid)
    assert "from a cursor" in client.refused(subscribe("a.*", since=pb.Position()), invalid)
    assert "in since" in client.refused(subscribe("a", cursor=b"\x08\x01"), invalid)
    client.call(subscribe("a.>"))
    assert 'through "a.>"' in client.refused(subscribe("a.*", last=1), flows)


def test_a_retained_message_outlives_history_until_it_is_cleared_or_its_time_is_up(deploy):
    rules = ("--retain", "driver.*=1h", "--retain", "*.brief=1s")
    here, there = deploy(*OPEN, "--history-ttl", "100ms", *rules)
    parked = here.publish(publish("driver.1", "old"), publish("driver.1", "parked", {"k": "v"}))[1]
    here.publish(publish("driver.2", "gone"), publish("x.brief", "brief"), publish("x.y", "plain"))
    wait_until(lambda: latest(there, "*.*") == ["gone", "parked"])
    message = subscriber(there, "driver.1", last=5).expect("message")
    assert (message.data, message.headers, message.offset) == (b"parked", {"k": "v"}, parked.offset)

    watcher = subscriber(there, "driver.*")
    Cli(here).output("pub", "driver.2", "--clear")
    assert watcher.expect("message").data == b""
    assert latest(there, "driver.*") == ["parked"]
    assert subscriber(there, "driver.2", last=5).drain() == []


def test_a_cleared_topic_has_no_latest_value_while_history_still_has_it(deploy):
    here, there = deploy(*OPEN, "--retain", "a.*=1h")
    (first, _) = here.publish(publish("a.b", "value"), publish("a.b"))
    assert subscriber(there, "a.b", last=5).drain() == []
    assert Follower(there, "a.*", last=5).data == []
    assert subscriber(there, "a.b", since=first).expect("message").offset == 2


def test_retained_messages_have_a_budget_of_their_own(deploy):
    budgets = ("--history-size", "256KiB", "--redis-max-size", "1MiB", "--retain-size", "1MiB")
    here, there = deploy(*OPEN, "--retain", "kept.>=1h", *budgets)
    here.publish(*[publish(f"kept.small.{n}", n) for n in range(100)])
    for frame in range(5):
        here.publish(*[publish(f"flood.{frame}.{n}", bytes(KIB)) for n in range(2000)])
    assert len(latest(there, "kept.>")) == 100

    for n in range(200):
        here.publish(publish(f"kept.large.{n}", str(n).ljust(50 * KIB)))
    assert "199" in {data.strip() for data in latest(there, "kept.large.*")}
    assert here.metric("hawser_limit_hits_total", limit="retain-size") > 140
    assert here.metric("hawser_retained_bytes") <= MIB


def test_a_start_from_a_time_has_a_gap_only_if_something_since_then_is_gone(deploy):
    here, there = deploy(*OPEN, "--history-ttl", "500ms")
    keeper = subscriber(here, "a.b")
    before = int(time.time() * 1000) - 1
    here.publish(publish("a.b", "expired"))
    wait_until(lambda: latest(there, "a.*") == [])
    after = int(time.time() * 1000) - 1
    for since, gaps in (before, ["a.b"]), (after, []):
        assert [gap.topic for gap in Follower(there, "a.*", since_unix_ms=since).gaps] == gaps
        reader = there.connect()
        assert reader.call(subscribe("a.b", since_unix_ms=since)).position.offset == 1
        assert [event.gap.topic for event in reader.drain()] == gaps
    keeper.cancel()


def test_hawser_sub_takes_the_latest_values_and_a_time(nodes):
    nodes[0].publish(*[publish(f"a.{n % 3}", n) for n in range(6)])

    def lines(*arguments):
        return sorted(Cli(nodes[1]).output("sub", *arguments, "--no-follow").split())

    assert lines("a.*", "--last", 1) == ["3", "4", "5"]
    assert lines("a.*", ">", "a.1", "--last", 1) == ["3", "4", "5"]
    assert lines("a.*", "--since", "1m") == list("012345")
    assert lines("a.1", "--since", "2020-01-01T00:00:00+01:00") == ["1", "4"]
    assert lines("a.*", "--since", "2200-01-01T00:00:00Z") == []


def test_a_pattern_reaches_as_far_back_as_a_topic_when_the_log_has_moved_on(start_node):
    node = start_node("--redis-max-size", "16MiB")
    cursor = Follower(node, "room.*").cursor
    node.publish(*[publish(f"room.{n % 50}", n) for n in range(200)])
    for _ in range(30):
        node.publish(*[publish("chatty", bytes(100 * KIB))] * 10)
    follower = Follower(node, "room.*", cursor=cursor)
    assert (len(follower.messages), follower.gaps) == (200, [])


def test_a_cursor_outlives_a_restart_of_redis_that_loses_nothing_and_no_other(redis, node):
    early = Follower(node, "a.*").cursor
    node.publish(publish("a.b", "saved"))
    redis("SAVE")
    node.publish(publish("a.b", "lost"))
    late = Follower(node, "a.*").cursor
    redis.kill()
    redis.start()
    publish_when_up(node, publish("a.b", "after"))
    follower = Follower(node, "a.*", cursor=early)
    assert (follower.data, follower.gaps) == (["after", "saved"], [])
    follower = Follower(node, "a.*", cursor=late)
    assert (follower.data, follower.gaps) == (["after"], [pb.Gap(topic="a.*")])


def test_retained_messages_outlive_every_broker(redis, start_node):
    flags = ("--retain", "a.*=1h", "--history-ttl", "0")
    first = start_node(*flags)
    first.publish(publish("a.b", "kept"))
    first.kill()
    assert min(redis("PTTL", key) for key in redis.all_keys()) > 3_500_000
    assert latest(start_node(*flags), "a.*") == ["kept"]


def test_a_broker_that_has_no_rules_yet_leaves_retained_messages_alone(redis, start_node):
    first = start_node("--retain", "a.*=1h", "--retain", "b.*=1s")
    first.publish(publish("a.b", "kept"), publish("b.b", "brief"))
    first.kill()
    start_node()
    wait_until(lambda: not redis("HEXISTS", "hawser:v2:{all}:latest", "b.b"))
    assert redis("HEXISTS", "hawser:v2:{all}:latest", "a.b")


@pytest.mark.parametrize("recording", ["layout_v1.json.gz", "layout_v2.json.gz"])
def test_patterns_find_the_topics_that_were_stored_before(redis, start_node, recording):
    restore(recording, redis)
    node = start_node()
    wait_until_up(node)
    newest = {m.topic: m.offset for m in Follower(node, ">", last=1).messages}
    assert newest == dict.fromkeys(TOPICS, 4) | {"large": 40}
