"""Application channels: hooks, actions, streams and timers. See channel_server.cc."""

import pytest

from harness import (
    Code,
    code_of,
    data_of,
    join,
    kinds,
    leave,
    pb,
    perform,
    publish,
    subscribe,
    unsubscribe,
    wait_until,
    workers,
)


@pytest.fixture
def broker(start_channel_server):
    return start_channel_server("--allow-topics", ">")


@pytest.fixture
def journal(broker):
    """Gets a message from each Joined and Left hook."""
    reader = broker.connect()
    reader.call(subscribe("journal"))
    return reader


def assert_no_timer_runs(client):
    """No other timer fires while a new one fires five times."""
    client.take_all()
    client.call(join("ticker", handle="clock"))
    assert {client.expect("transmission").handle for _ in range(5)} == {"clock"}


def test_each_instance_has_its_own_handle_and_params(client):
    client.call_all([join("probe", colour="red"), join("probe", handle="other", colour="blue")])
    assert client.call(perform("probe", "param", "colour")).data == b"red"
    assert client.call(perform("other", "param", "colour")).data == b"blue"


def test_a_transmission_reaches_only_its_own_client(broker, client):
    other = broker.connect()
    other.call(join("probe", handle="p"))
    client.call_all([join("probe", handle="p"), perform("p", "transmit", b"\xff")])
    assert client.expect("transmission") == pb.Transmission(handle="p", data=b"\xff")
    assert other.drain() == []


def test_a_broadcast_carries_headers_and_the_senders_identity(broker, client):
    client.call(subscribe("a"))
    broker.connect(user="ann").call_all(
        [join("probe", stream="a"), perform("probe", "broadcast", "hi")]
    )
    message = client.expect("message")
    assert (message.data, message.sender, message.headers) == (b"hi", "ann", {"via": "probe"})


def test_an_action_right_behind_a_slow_join_succeeds(broker, client, gate):
    ids = client.request(join("probe", on_joined="wait"), perform("probe", "identity"))
    broker.wait_for_pool(active=1, queued=1)
    gate.open()
    assert [code_of(client.reply(id)) for id in ids] == [Code.OK, Code.OK]


def test_a_stream_change_marks_where_messages_start_and_stop(broker, client):
    (before,) = broker.publish(publish("a"))
    client.call_all([join("probe"), perform("probe", "stream", "a"), publish("a")])
    client.call_all([perform("probe", "stop", "a"), publish("a")])
    start, message, stop = client.drain()
    assert start.stream_change == pb.StreamChange(handle="probe", topic="a", position=before)
    assert message.message.offset == 2
    assert stop.stream_change == pb.StreamChange(handle="probe", topic="a", stopped=True)


def test_instances_and_subscriptions_share_one_cursor(broker, client):
    first, newest = broker.publish(publish("a"), publish("a"))
    client.call_all([subscribe("a"), join("probe", handle="x", stream="a")])
    client.call(join("probe", handle="y", stream="a", since={"a": first}))
    assert [client.expect("stream_change").position for _ in "xy"] == [newest, newest]
    for ending in (unsubscribe("a"), leave("x"), leave("y")):
        client.call_all([publish("a"), ending])
        assert kinds(client.drain()).count("message") == 1
    client.call(publish("a"))
    assert client.drain() == []


def test_a_streamed_topic_cannot_be_rewound(client):
    client.call(join("probe", stream="a"))
    client.refused(subscribe("a", last=1), Code.FAILED_PRECONDITION)


def test_a_join_resumes_only_the_topics_that_the_channel_streams(broker, client):
    a, _, b, _ = broker.publish(*map(publish, "aabb"))
    client.call(join("probe", stream="a", since={"a": a, "b": b}))
    assert client.expect("stream_change").position == a
    message = client.expect("message")
    assert (message.topic, message.offset) == ("a", 2)
    assert client.drain() == []


def test_a_join_from_another_epoch_gets_stream_change_gap_replay_live(broker, client):
    (position,) = broker.publish(publish("a", "replayed"))
    position.epoch += 1
    client.call_all([join("probe", stream="a", since={"a": position}), publish("a", "live")])
    client.expect("stream_change")
    assert client.expect("gap").position.offset == 0
    assert data_of(client.messages(2)) == ["replayed", "live"]


@pytest.mark.parametrize("ending", ["leave", "half_close", "cancel", "disconnect"])
def test_left_runs_exactly_once_however_the_instance_ends(broker, client, journal, ending):
    client.call(join("probe", stream="a"))
    if ending == "leave":
        client.call_all([leave("probe"), leave("probe")])
    elif ending == "disconnect":
        client.send(perform("probe", "disconnect"))
    client.cancel() if ending == "cancel" else client.half_close()
    assert data_of(journal.messages(2)) == ["joined", "left"]
    broker.wait_for_metric("hawser_connections", 1)
    broker.wait_for_metric("hawser_subscriptions", 1)
    assert journal.drain() == []


def test_a_client_that_vanishes_in_mid_join_is_still_left(broker, client, journal, gate):
    client.send(join("probe", stream="a", on_joined="wait"))
    client.expect("stream_change")
    client.cancel()
    gate.open()
    assert data_of(journal.messages(2)) == ["joined", "left"]
    broker.wait_for_metric("hawser_subscriptions", 1)


def test_a_channel_can_end_the_connection(client, journal):
    client.send(join("probe"), perform("probe", "disconnect", "banned"))
    client.send(publish("journal", "too late"))
    assert client.wait_for_end() != Code.OK
    goodbye = client.take_all()[-1].goodbye
    assert (goodbye.reason, goodbye.reconnect, goodbye.last_sequence) == ("banned", False, 2)
    assert data_of(journal.messages(2)) == ["joined", "left"]


FAILURES = [
    ("throw", Code.INTERNAL),
    ("throw_int", Code.INTERNAL),
    ("reject", Code.PERMISSION_DENIED),
]


class TestFailingHooks:
    @pytest.fixture
    def broker(self, start_channel_server):
        """With one worker, any later reply shows that the worker lived."""
        return start_channel_server(*workers(1), "--allow-topics", ">")

    @pytest.mark.parametrize(("order", "code"), FAILURES)
    def test_a_failed_join_releases_its_topics_timers_and_handle(
        self, client, journal, order, code
    ):
        client.refused(join("ticker", stream="a", on_joined=order), code)
        client.refused(perform("ticker", "identity"), Code.NOT_FOUND)
        client.call(publish("a"))
        assert "message" not in kinds(client.drain())
        assert journal.drain() == []  # Left is only for an instance that joined.
        assert_no_timer_runs(client)
        client.call(join("ticker"))

    @pytest.mark.parametrize(("order", "code"), FAILURES)
    def test_a_failed_action_spares_the_instance(self, client, order, code):
        client.call(join("probe", stream="a"))
        client.refused(perform("probe", "obey", order), code)
        client.call(perform("probe", "broadcast"))
        client.next("message")

    def test_a_throwing_left_still_releases_everything(self, broker, client):
        client.call(join("ticker", stream="a", on_left="throw"))
        client.refused(leave("ticker"), Code.INTERNAL)
        assert broker.metric("hawser_subscriptions") == 0
        assert_no_timer_runs(client)
        client.call(join("ticker"))

    def test_a_throwing_left_at_disconnect_spares_other_instances(self, client, journal):
        client.call_all(join("probe", handle=handle, on_left="throw") for handle in "xy")
        client.cancel()
        assert data_of(journal.messages(4)) == ["joined", "joined", "left", "left"]

    def test_a_throwing_constructor_fails_the_join(self, client):
        client.refused(join("unconstructible", handle="p"), Code.INTERNAL)
        client.call(join("probe", handle="p"))

    def test_a_throwing_timer_keeps_firing(self, client):
        client.call(join("ticker", on_tick="throw"))
        assert data_of(client.next("transmission") for _ in range(3)) == ["1", "2", "3"]


def test_a_timer_fires_until_its_instance_leaves(client):
    client.call(join("ticker"))
    assert data_of(client.expect("transmission") for _ in range(3)) == ["1", "2", "3"]
    client.call(leave("ticker"))
    assert_no_timer_runs(client)


def test_at_most_one_tick_waits_while_the_pool_is_behind(start_channel_server, gate):
    broker = start_channel_server(*workers(1), "--heartbeat", "50ms")
    ticking, blocker = broker.connect(), broker.connect()
    ticking.call(join("ticker"))
    blocker.send(join("probe", on_joined="wait"))
    wait_until(lambda: blocker.heartbeats >= 6)  # The broker's own clock: thirty ticks are due.
    broker.wait_for_pool(active=1, queued=1)
    ticking.take_all()
    gate.open()
    ticking.expect("transmission")
