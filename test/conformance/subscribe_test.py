"""Subscribing: where it starts, how it resumes, and who is present."""

import time

import pytest
from driver import Failure, texts

from harness import publish, wait_until


def send(broker, topic, *data):
    return broker.publish(*(publish(topic, each) for each in data))


def test_overlapping_subscriptions_each_get_a_message_and_end_separately(client):
    feeds = [client.subscribe(topic) for topic in ("a.b", "a.b", "a.*", "*.>", "a.b.>")]
    client.publish("a.b", "one")
    assert [feed.until("one") for feed in feeds[:4]] == [["one"]] * 4
    feeds[0].call("end")
    feeds[2].call("end")
    client.publish("a.b", "two")
    assert feeds[1].until("two") == feeds[3].until("two") == ["one", "two"]
    assert [feeds[index].heard for index in (0, 2, 4)] == [["one"], ["one"], []]


def test_a_refused_subscription_names_the_cause(client):
    with pytest.raises(Failure, match=r"INVALID_ARGUMENT.*last token"):
        client.subscribe("a.>.b")


def test_a_replay_of_what_already_flows_is_whole_or_refused(broker, client, pytestconfig):
    live = client.subscribe("a.1")
    client.flood("a.2", range(1))
    client.flood("a.1", range(2))
    if pytestconfig.getoption("library") == "cpp":
        with pytest.raises(Failure, match="FAILED_PRECONDITION"):
            client.subscribe("a.1", last=1)
        return
    replays = [client.subscribe(topic, last=1) for topic in ("a.1", "a.*", "a.*")]
    for feed in replays:
        feed.wait_until_caught_up()
    assert [sorted(feed.heard) for feed in replays] == [["1"], ["0", "1"], ["0", "1"]]
    client.publish("a.1", "live")
    assert [len(feed.until("live")) for feed in (live, *replays)] == [3, 2, 3, 3]
    for feed in replays:
        feed.call("end")
    broker.wait_for_metric("hawser_connections", 1)


def test_it_starts_from_a_count_a_position_or_a_time(broker, connect):
    first, *_ = send(broker, "a", 1, 2, 3)
    time.sleep(0.005)  # Times are in milliseconds.
    later = int(time.time() * 1000) - 1
    send(broker, "a", 4)
    starts = [
        ({"last": 2}, ["3", "4"]),
        ({"since": {"epoch": first.epoch, "offset": first.offset}}, ["2", "3", "4"]),
        ({"since_unix_ms": later}, ["4"]),
        ({}, []),
    ]
    for start, expected in starts:
        feed = connect().subscribe("a", **start)
        feed.wait_until_caught_up()
        assert feed.heard == expected


def test_a_pattern_starts_with_each_topics_latest_value(broker, client):
    for topic in "abc":
        send(broker, f"car.{topic}", "old", topic)
    cars = client.subscribe("car.*", last=1)
    cars.wait_until_caught_up()
    assert sorted(cars.heard) == ["a", "b", "c"]
    send(broker, "car.a", "live")
    assert cars.until("live")[3:] == ["live"]


def test_another_client_goes_on_from_a_patterns_cursor(broker, client, connect):
    first = client.subscribe("a.*")
    send(broker, "a.1", "seen")
    first.until("seen")
    cursor = first.call("cursor")
    send(broker, "a.2", "missed")
    assert connect().subscribe("a.*", cursor=cursor).until("missed") == ["missed"]


def test_topics_and_patterns_resume_with_no_hole_or_repeat(broker, client, relay):
    busy, quiet, pattern = map(client.subscribe, ("busy", "quiet", "new.*"))
    send(broker, "busy", *range(100))
    pattern.wait_until_caught_up()
    with relay.down():
        client.wait_for_state("reconnecting")
        send(broker, "busy", *range(100, 200))
        send(broker, "quiet", "its first")
        send(broker, "new.topic", "unheard of")
    send(broker, "busy", *range(200, 300))
    assert busy.until(299) == texts(range(300))
    assert quiet.until("its first") == ["its first"]
    assert pattern.until("unheard of") == ["unheard of"]
    for feed in busy, quiet, pattern:
        feed.wait_until_caught_up(2)


def test_a_restarted_broker_is_one_gap(serve, broker, client, relay):
    topic, wide, narrow = map(client.subscribe, ("a", "b.>", "b.*"))
    for name in "a", "b.1":
        send(broker, name, "before")
    narrow.until("before")
    relay.cut()
    successor = serve(lead=False)
    for name in "a", "b.1":
        send(successor, name, "after")
    relay.lead_to(successor.door)
    for feed in wide, narrow:
        feed.wait_until_caught_up(2)
    with relay.down():
        client.wait_for_state("reconnecting", 2)
        for name in "a", "b.1":
            send(successor, name, "last")
    assert topic.until("last") == ["before", "gap a", "after", "last"]
    assert wide.until("last") == ["before", "gap b.>", "after", "last"]
    heard = narrow.until("last")
    assert heard[:2] == ["before", "gap b.*"]
    assert [text for text in heard[2:] if text != "gap b.*"] == ["after", "last"]


def test_a_refused_restore_ends_only_that_subscription(serve, client, relay):
    kept, lost = client.subscribe("kept"), client.subscribe("lost")
    relay.cut()
    successor = serve(topics="kept")
    assert "PERMISSION_DENIED" in lost.wait_for_end()
    kept.until("gap kept")
    send(successor, "kept", "still here")
    assert kept.until("still here") == ["gap kept", "still here"]


def test_restores_past_the_command_rate_are_tried_again(serve, connect, relay, config):
    broker = serve(*config(""))
    client = connect()
    feeds = [client.subscribe(f"t{number}") for number in range(15)]
    with relay.down():
        for number in range(15):
            send(broker, f"t{number}", "missed")
        config("max-command-rate = 10")
        broker.reload()
    assert [feed.until("missed") for feed in feeds] == [["missed"]] * 15


def test_presence_follows_members_through_their_reconnects(serve, connect, signer, relay):
    broker = serve(*signer.flags)
    watcher = connect(broker.door, token=signer.token(sub="eve")).subscribe(
        "room", presence="watch"
    )
    watcher.wait_for_members()
    ann = connect(token=signer.token(sub="ann")).subscribe("room", presence="join")
    bob = connect(broker.door, token=signer.token(sub="bob")).subscribe("room", presence="join")
    for feed in watcher, ann, bob:
        feed.wait_for_members("ann", "bob")
    with relay.down():
        watcher.wait_for_members("bob")
        bob.call("end")
        watcher.wait_for_members()
    watcher.wait_for_members("ann")
    ann.wait_for_members("ann")


def test_silence_is_a_dead_connection(serve, connect, relay):
    broker = serve("--heartbeat", "100ms")
    news = connect().subscribe("news")
    relay.silence()
    send(broker, "news", "missed")
    assert news.until("missed") == ["missed"]


def test_an_ended_subscription_is_not_restored(broker, client, relay):
    client.subscribe("a").call("end")
    client.subscribe("b.*").call("end")
    with relay.down():
        client.wait_for_state("reconnecting")
    client.publish("c")
    wait_until(lambda: broker.metric("hawser_subscriptions") == 0)
