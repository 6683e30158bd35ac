"""What /cable promises beyond stock Action Cable: order, bounds, names and resuming."""

import contextlib
import json
import re
import time

import pytest
from cable import EXTENDED, Cable
from rails import Application

from harness import KIB, MIB, WEB, Broker, Cli, publish, wait_until

LIMITS = ("--max-pending=2MiB", "--max-subscriptions=20", "--history-size=4MiB")


@pytest.fixture(scope="module")
def site(make_application):
    with Broker(*WEB, *LIMITS) as broker:
        application = make_application(**Application.behind(broker))
        with application.worker(2) as broker.worker:
            broker.worker.wait_for("attached to")
            broker.application = application
            yield broker
            broker.worker.popen.kill()


@pytest.fixture
def connect(site):
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            contextlib.closing(Cable(site.web, *arguments, **options))
        )
    site.wait_for_pool(0, 0)


@pytest.fixture
def name(request):
    return request.node.name


def test_commands_run_in_order(connect):
    cable = connect()
    cable.subscribe()
    for number in range(200):
        cable.perform("nap", seconds=0.01 * (number % 50 == 0), text=number)
    assert cable.messages(200) == list(range(200))


def test_quick_actions_that_go_together_are_each_counted(site, connect):
    def count(outcome):
        labels = {"channel": "TestChannel", "action": "divide", "outcome": outcome}
        return site.metric("hawser_commands_total", **labels)

    cable = connect()
    cable.subscribe()
    for number in range(300):
        cable.perform("divide", by=number % 3)
    assert cable.messages(200) == [6, 3] * 100
    wait_until(lambda: (count("succeeded"), count("failed")) == (200, 100))


@pytest.mark.parametrize("channel", ["Test", "Filter"])
def test_broadcasts_come_in_order(site, connect, name, channel):
    cable = connect()
    cable.subscribe(channel, streams=[name], stream=name, by="json")
    site.publish(*(publish(name, number) for number in range(1000)))
    step = 2 if channel == "Filter" else 1
    assert cable.messages(1000) == list(range(0, 1000 * step, step))


def test_a_broadcast_from_subscribed_reaches_its_own_stream(connect, name):
    cable = connect()
    cable.request("Test", streams=[name], announce=True)
    assert {cable.next().get("message") for _ in range(2)} == {"I am here", None}


def test_a_jam_shows_in_the_queue_and_holds_up_no_ping_and_no_broadcast(site, connect, name):
    gate = site.application.folder / "gate"
    cables = [connect() for _ in range(5)]
    for cable in cables:
        cable.subscribe(streams=[name])
    for cable in cables:
        cable.perform("wait", file="gate")
    try:
        site.wait_for_pool(active=2, queued=3)
        assert site.metric("hawser_rails_busy_threads") == site.metric("hawser_rails_threads") == 2
        running = json.loads(site.get("/status.json")[1])["running"]
        assert [(each["channel"], each["action"]) for each in running] == [
            ("TestChannel", "wait")
        ] * 2
        site.publish(publish(name, '"news"'))
        assert [cable.message() for cable in cables] == ["news"] * 5
        assert connect(welcomed=False).next(pings=True)["type"] == "ping"
    finally:
        gate.touch()
    assert [cable.message() for cable in cables] == ["done"] * 5


def test_names_come_from_rails_and_never_from_a_client(site, connect):
    cable = connect()
    cable.request("Invented")
    cable.subscribe()
    cable.perform("invented")
    cable.perform("raise_error", error="ArgumentError")
    cable.call("count")
    text = site.get("/metrics")[1]
    assert "nvented" not in text
    assert 'channel="TestChannel",action="count"' in text
    assert 'channel="Connection",action="unknown"' in text
    slow = Cli(site).output("slow")
    assert "TestChannel#raise_error" in slow
    assert "ArgumentError: on purpose" in slow


def test_a_fast_timer_does_not_starve_its_clients_commands(site, connect):
    cable = connect()
    cable.identifier = cable.request("Clock", slow=0.05)
    frames = iter(cable.next, None)
    assert any(frame.get("message") == {"tick": 10} for frame in frames)
    cable.perform("echo", text="hello")
    assert "hello" in [cable.message() for _ in range(6)]


def test_a_client_that_does_not_read_is_cut_and_told(site, connect, name):
    cable = connect()
    cable.subscribe(streams=[name])
    before = site.metric("hawser_disconnects_total", reason="slow_subscriber")

    def is_cut():
        site.publish(*[publish(name, json.dumps("x" * 100 * KIB))] * 5)
        return site.metric("hawser_disconnects_total", reason="slow_subscriber") > before

    wait_until(is_cut)
    *_, last = iter(cable.next, None)
    assert last == {"type": "disconnect", "reason": "slow_subscriber", "reconnect": True}


def test_a_message_for_many_blocks_takes_its_room_in_the_queue_once(site, connect, name):
    cable = connect()
    for number in range(15):
        cable.subscribe("Filter", by="block", stream=name, number=number)
    cable.subscribe()
    cable.perform("wait", file="room")
    try:
        site.wait_for_pool(active=1, queued=0)
        site.publish(publish(name, json.dumps("x" * 500 * KIB)))
        site.wait_for_pool(active=1, queued=15)
        assert site.metric("hawser_executor_queue_bytes") < 100 * KIB
    finally:
        cable.close()
        (site.application.folder / "room").touch()


def test_inspecting_a_connection_does_not_lead_to_the_others(connect):
    cable = connect()
    cable.subscribe()
    assert cable.call("look") < 100


def test_a_long_identifier_does_not_multiply_the_brokers_memory(site, connect, name):
    cable = connect()
    cable.subscribe(streams=[name], padding="x" * 500 * KIB)
    before = site.peak_memory()
    site.publish(*[publish(name, "1")] * 2000)  # A gigabyte of frames.
    assert cable.messages(3) == [1] * 3
    assert site.sanitized or site.peak_memory() - before < 32 * MIB


def test_what_a_client_sends_cannot_end_the_process(site, connect):
    cable, other = connect("user=" + "%C3%A9" * 700), connect()
    other.subscribe()
    cable.subscribe()
    cable.perform("large", size=10 * MIB)
    cable.perform("speak", stream="a", text="x" * 2 * MIB)
    cable.socket.send(
        r'{"command":"subscribe","identifier":"{\"channel\":\"TestChannel\",\"streams\":'
        r'[\"\udc00\"]}"}'
    )
    cable.socket.send("[" * 100_000)
    cable.perform("echo", text="end")
    assert "end" in (frame.get("message") for frame in iter(cable.next, None))
    cable.request("Test", streams=list("abcdef"), padding="x" * 3 * MIB)
    assert cable.farewell() == ("slow_subscriber", True)
    assert other.call("count") == 1
    assert "(--max-message-size)" in site.worker.output


def test_a_stream_that_cannot_start_is_never_confirmed(site, connect):
    cable = connect()
    cable.request("Test", streams=[f"s{n}" for n in range(21)])
    assert cable.farewell() == ("overloaded", True)
    cause = "stream_from: this connection already has 20 subscriptions"
    wait_until(lambda: re.search(f"TestChannel#subscribed.*{cause}", Cli(site).output("slow")))


def test_a_connect_that_raises_tells_the_client_to_try_again(site, connect):
    assert connect("fail=1", welcomed=False).farewell() == ("server_restart", True)
    assert "the database is away" in Cli(site).output("slow")


def test_an_operator_sees_and_bans_the_identity_that_rails_gives(site, connect):
    hawser, cable = Cli(site), connect("user=eve")
    wait_until(lambda: "eve" in hawser.output("connections"))
    hawser.output("ban", "eve", "--for", "1h")
    assert cable.farewell() == ("remote", False)
    assert "unauthorized" in (frame.get("reason") for frame in iter(connect("user=eve").next, None))


class TestResuming:
    @staticmethod
    def leave_after_one(site, connect, name):
        """Returns the history with which a client would come back."""
        cable = connect(protocol=EXTENDED)
        cable.subscribe(streams=[name])
        site.publish(publish(name, 0))
        frame = cable.next()
        cable.socket.send('{"command":"pong"}')
        cable.close()
        return {"streams": {frame["stream_id"]: {key: frame[key] for key in ("epoch", "offset")}}}

    def test_the_past_comes_between_the_two_confirmations(self, site, connect, name):
        history = self.leave_after_one(site, connect, name)
        history["streams"]["private"] = {"epoch": "1", "offset": 0}
        site.publish(*(publish(name, number) for number in range(1, 2001)), publish("private", 1))
        cable = connect(protocol=EXTENDED)
        identifier = cable.subscribe(streams=[name], history=history)
        assert cable.messages(2000) == list(range(1, 2001))
        assert cable.next() == {"type": "confirm_history", "identifier": identifier}
        cable.request("Test", streams=[name], history=history)  # It repeats nothing.
        site.publish(publish(name, '"live"'))
        assert next(f for f in iter(cable.next, None) if "message" in f)["offset"] == 2002

    def test_a_stream_without_a_position_starts_from_the_time(self, site, connect, name):
        site.publish(publish(name, '"missed"'))
        cable = connect(protocol=EXTENDED)
        cable.subscribe(streams=[name])
        cable.send("history", cable.identifier, history={"since": int(time.time()) - 5})
        assert (cable.message(), cable.next()["type"]) == ("missed", "confirm_history")

    def test_history_that_is_gone_is_rejected(self, site, connect, name):
        history = self.leave_after_one(site, connect, name)
        for _ in range(10):
            site.publish(publish(name, json.dumps("x" * 900 * KIB)))
        cable = connect(protocol=EXTENDED)
        cable.subscribe(streams=[name], history=history)
        assert next(f for f in iter(cable.next, None) if "type" in f)["type"] == "reject_history"
        site.publish(publish(name, '"live"'))
        assert "live" in iter(cable.message, None)

    def test_a_stream_with_a_block_cannot_resume(self, connect, name):
        cable = connect(protocol=EXTENDED)
        cable.subscribe("Filter", by="json", stream=name, history={"since": 1})
        assert cable.next()["type"] == "reject_history"

    def test_only_a_subscription_that_stands_gets_a_verdict(self, connect, name):
        cable = connect(protocol=EXTENDED)
        cable.request("Test", reject=True, history={"since": 1})
        assert cable.next()["type"] == "reject_subscription"
        cable.send("history", cable.subscribe(streams=[name]), history={"streams": {}})
        assert cable.next() == {"type": "confirm_history", "identifier": cable.identifier}

    def test_the_plain_protocol_has_no_history(self, site, connect, name):
        site.publish(publish(name, '"old"'))
        cable = connect()
        cable.subscribe(streams=[name], history={"since": 1})
        assert cable.call("count") == 1
