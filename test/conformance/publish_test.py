"""Publishing: in order, once, and never without an outcome."""

import time

import pytest
from driver import Failure, texts

from harness import KIB, MIB, PATIENCE, subscribe, wait_until


def stored(broker, topic):
    """All that the topic has had."""
    reader = broker.connect()
    head = reader.call(subscribe(topic, last=1_000_000)).head
    return [reader.next("message").data.decode().rstrip() for _ in range(head)]


def test_a_message_arrives_as_it_was_sent_at_its_acknowledged_position(client):
    news = client.subscribe("news.é")
    headers = {"lang": "日本", "empty": ""}
    published = client.publish("news.é", bytes(range(256)), headers=headers)
    client.publish("news.é", b"")
    wait_until(lambda: len(news.messages) == 2)
    first, second = news.messages
    assert (first.topic, first.data, first.headers) == ("news.é", bytes(range(256)), headers)
    assert published == {"epoch": first.epoch, "offset": 1, "duplicate": False}
    assert (second.data, second.headers, second.epoch, second.offset) == (b"", {}, first.epoch, 2)


def test_a_flood_keeps_its_order_in_frames_that_the_broker_allows(serve, connect):
    serve("--max-frame-commands", 100)
    client = connect(max_unanswered_bytes=20 * KIB)
    news = client.subscribe("news")
    client.flood("news", range(3000), size=120)
    client.call("flush")
    assert news.until(2999) == texts(range(3000))


def test_a_message_past_grpcs_default_limit_passes(serve, connect):
    serve("--max-message-size", "5MiB")
    client = connect()
    news = client.subscribe("news")
    client.flood("news", range(1), size=5 * MIB)
    news.until(0)
    assert len(news.messages[0].data) == 5 * MIB


@pytest.mark.parametrize(
    ("topic", "size", "cause"),
    [
        ("", 0, "is empty"),
        ("a.*", 0, "wildcard"),
        ("a\n", 0, "control character"),
        ("é" * 128, 0, "256 bytes; the limit is 255"),
        ("a", MIB + 1, "--max-message-size"),
    ],
    ids=["empty", "wildcard", "control", "long", "large"],
)
def test_what_the_broker_would_refuse_is_not_queued(client, topic, size, cause):
    with pytest.raises(Failure, match=f"INVALID_ARGUMENT.*{cause}"):
        client.flood(topic, range(1), size)
    assert client.publish("a")["offset"] == 1


def test_flush_reports_a_refusal_once_and_later_messages_go_ahead(serve, connect):
    broker = serve(topics="open")
    client = connect()
    client.flood("closed", range(3))
    client.flood("open", range(3))
    with pytest.raises(Failure, match="PERMISSION_DENIED"):
        client.call("flush")
    client.call("flush")
    with pytest.raises(Failure, match="PERMISSION_DENIED"):
        client.publish("closed")
    assert stored(broker, "open") == texts(range(3))


def test_a_key_makes_another_clients_repeat_harmless(client, connect):
    first = client.publish("a", key="order-7")
    assert connect().publish("a", key="order-7") == first | {"duplicate": True}


@pytest.mark.parametrize("arrived", [False, True])
def test_unanswered_publishes_land_once(broker, client, relay, arrived):
    relay.silence(only_answers=arrived)
    outcomes = [client.begin_publish("a", 0)]
    if arrived:
        wait_until(lambda: stored(broker, "a"))
    client.flood("a", range(1, 50))
    outcomes.append(client.begin_publish("a", 50))
    with relay.down():
        client.wait_for_state("reconnecting")
    assert [outcome.result(PATIENCE)["offset"] for outcome in outcomes] == [1, 51]
    assert stored(broker, "a") == texts(range(51))


def test_cuts_under_load_lose_and_repeat_nothing(client, relay):
    topic, pattern = client.subscribe("a.1"), client.subscribe("b.*")
    for cut, first in enumerate(range(0, 4000, 500), 1):
        floods = [
            client.begin_flood(name, range(first, first + 500), 200) for name in ("a.1", "b.1")
        ]
        wait_until(lambda first=first: len(topic.heard) > first)
        with relay.down():
            client.wait_for_state("reconnecting", cut)
        for flood in floods:
            flood.result(PATIENCE)
        client.wait_for_state("connected", cut + 1)
    client.call("flush")
    assert topic.until(3999) == pattern.until(3999) == texts(range(4000))


def test_after_a_lone_brokers_restart_the_outcome_is_unknown(serve, client, relay, broker):
    relay.silence(only_answers=True)
    outcome = client.begin_publish("a", "once at most")
    wait_until(lambda: stored(broker, "a"))
    relay.cut()
    successor = serve()
    with pytest.raises(Failure, match="UNKNOWN"):
        outcome.result(PATIENCE)
    client.publish("a", "later")
    assert stored(successor, "a") == ["later"]


def test_a_publisher_waits_while_too_much_is_unanswered(broker, connect, relay):
    client = connect(max_unanswered_bytes=10 * KIB)
    with relay.down():
        client.wait_for_state("reconnecting")
        flood = client.begin_flood("a", range(100), size=KIB)
        attempts = relay.arrivals
        wait_until(lambda: relay.arrivals > attempts + 3)
        assert not flood.done()
    flood.result(PATIENCE)
    client.call("flush")
    assert stored(broker, "a") == texts(range(100))


def test_the_offline_timeout_fails_what_waits(broker, connect, relay):
    client = connect(offline_timeout=200)
    with relay.down():
        client.wait_for_state("reconnecting")
        start = time.monotonic()
        with pytest.raises(Failure, match="UNAVAILABLE: not sent"):
            client.publish("a", "lost")
        assert time.monotonic() - start > 0.19
    client.wait_for_state("connected", 2)
    assert client.publish("a")["offset"] == 1


def test_close_sends_what_is_queued_and_refuses_more(broker, connect):
    client = connect(close_timeout=PATIENCE * 1000)
    client.flood("a", range(2000))
    client.call("close")
    assert stored(broker, "a") == texts(range(2000))
    client.wait_for_state("closed")
    with pytest.raises(Failure, match="CANCELLED"):
        client.publish("a")


@pytest.mark.parametrize(("fault", "code"), [("cut", "UNAVAILABLE"), ("silence", "UNKNOWN")])
def test_close_says_what_it_could_not_deliver(client, relay, fault, code):
    getattr(relay, fault)()
    if fault == "cut":
        client.wait_for_state("reconnecting")
    client.flood("a", range(3))
    with pytest.raises(Failure, match=code):
        client.call("close")
