"""What channels do, which must be the same on stock Action Cable and behind Hawser."""

import contextlib
import functools
import itertools
import time
from dataclasses import dataclass
from typing import Any

import pytest
import websocket
from cable import Cable, identifier_of
from rails import Application

from harness import WEB, Broker, wait_until

numbers = itertools.count()


@dataclass
class Site:
    address: str  # Of /cable.
    web: Any  # Puma.
    channels: Any  # The process that runs them.

    def broadcast(self, stream, message, raw=False):
        self.web.post("/broadcast", [stream, message, raw])


@pytest.fixture(scope="module", params=["stock", "hawser"])
def site(request, make_application):
    with contextlib.ExitStack() as stack:
        if request.param == "stock":
            puma = stack.enter_context(make_application(adapter="async").puma())
            yield Site(puma.address, puma, puma)
            return
        broker = stack.enter_context(Broker(*WEB))
        application = make_application(channel_prefix="app", **Application.behind(broker))
        puma, worker = map(stack.enter_context, (application.puma(), application.worker()))
        worker.wait_for("attached to")
        yield Site(broker.web, puma, worker)


@pytest.fixture
def connect(site):
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            contextlib.closing(Cable(site.address, *arguments, **options))
        )


@pytest.fixture
def name():
    """One that no other test uses, for a stream or a user."""
    return f"name{next(numbers)}"


@pytest.fixture
def ann(connect):
    cable = connect()
    cable.subscribe()
    return cable


def test_cookies_the_session_and_middleware_reach_the_connection(site, connect):
    cookies = site.web.request("/login", "bob").headers.get_all("set-cookie")
    cookie = "; ".join(each.split(";")[0] for each in cookies)
    bob = connect("a=%C3%A9", cookie=cookie, header=["User-Agent: test"])
    bob.subscribe()
    facts = bob.call("who")
    del facts["pid"]
    assert facts == {
        "user": "bob",
        "visits": 7,
        "tenant": "acme",
        "ip": "127.0.0.1",
        "agent": "test",
        "url": f"http://{site.address}/cable?a=%C3%A9",
    }


def test_a_stranger_is_told_not_to_come_back(connect):
    stranger = connect("", welcomed=False, cookie="user=forged")
    assert stranger.farewell() == ("unauthorized", False)


def test_a_page_of_another_origin_gets_no_connection(site, connect):
    # Stock Action Cable refuses the handshake. Hawser has answered that before Rails is asked.
    with contextlib.suppress(websocket.WebSocketBadStatusException):
        assert connect(welcomed=False, origin="http://evil.test").farewell()[0] == "invalid_request"
    site.channels.wait_for("Request origin not allowed: http://evil.test")


def test_a_ping_has_the_time(ann):
    ping = ann.next(pings=True)
    assert ping["type"] == "ping"
    assert ping["message"] == pytest.approx(time.time(), abs=30)


def test_instance_variables_last_and_are_each_subscriptions_own(ann, connect):
    assert [ann.call("count") for _ in range(3)] == [1, 2, 3]
    first = ann.identifier
    ann.subscribe(room=2)
    assert ann.call("count") == 1
    assert ann.call("count", identifier=first) == 4


def test_an_identifier_comes_back_byte_for_byte(site, connect, name):
    cable = connect()
    identifier = f'{{ "streams":["{name}"],\t"é\\"":"\\u2603 ☃", "channel":"TestChannel"}}'
    cable.send("subscribe", identifier)
    assert cable.next() == {"type": "confirm_subscription", "identifier": identifier}
    site.broadcast(name, {"text": "<é ☃>"})
    assert cable.next() == {"identifier": identifier, "message": {"text": "<é ☃>"}}


def test_data_without_an_action_goes_to_receive(ann):
    ann.send("message", ann.identifier, data='{"a": 1}')
    assert ann.message() == {"received": {"a": 1}}


def test_a_rejected_subscription_is_gone(connect):
    cable = connect()
    identifier = cable.request("Test", reject=True)
    assert cable.next() == {"type": "reject_subscription", "identifier": identifier}
    cable.perform("count", identifier)
    cable.subscribe()


def test_subscribing_twice_is_confirmed_once(site, connect, name):
    cable = connect()
    cable.send("subscribe", cable.subscribe(streams=[name]))
    assert cable.call("count") == 1
    site.broadcast(name, "once")
    assert (cable.message(), cable.call("count")) == ("once", 2)


def test_a_broadcast_reaches_each_subscription_of_each_client(site, connect, name):
    first, second = connect(), connect()
    identifiers = {first.subscribe(streams=[name], n=n) for n in range(2)}
    second.subscribe(streams=["other", name])
    second.perform("speak", stream=name, text="hello")
    assert second.message() == "hello"
    assert {first.next()["identifier"] for _ in range(2)} == identifiers


@pytest.mark.parametrize("action", ["unfollow", "unfollow_all"])
def test_a_stream_that_is_stopped_brings_no_more(site, connect, name, action):
    cable = connect()
    cable.subscribe(streams=[f"{name}-kept"])
    cable.subscribe(streams=[name])
    cable.perform(action, stream=name)

    # On stock Action Cable, a later command may overtake that one.
    def is_quiet():
        site.broadcast(name, "news")
        cable.perform("nap", seconds=0.1, text="rested")
        return list(iter(cable.message, "rested")) == []

    wait_until(is_quiet)
    site.broadcast(f"{name}-kept", "kept")
    assert "kept" in iter(cable.message, None)


def test_an_action_can_start_a_stream(site, ann, name):
    ann.perform("follow", stream=name)
    ann.socket.settimeout(0.1)

    def arrives():
        site.broadcast(name, "news")
        with contextlib.suppress(websocket.WebSocketTimeoutException):
            return ann.message() == "news"

    wait_until(arrives)


@pytest.mark.parametrize(
    ("by", "sent", "got"),
    [("block", '"é"', {"raw": '"é"', "seen": 1}), ("json", "21", 42), ("coder", "olleh", "hello")],
)
def test_a_block_or_a_coder_gets_each_message(site, connect, name, by, sent, got):
    cable = connect()
    cable.subscribe("Filter", by=by, stream=name)
    site.broadcast(name, sent, raw=True)
    assert cable.message() == got


def test_a_channels_own_transmit_sees_its_broadcasts(site, connect, name):
    cable = connect()
    cable.subscribe("Censored", stream=name)
    site.broadcast(name, {"name": "ann", "salary": 1})
    assert cable.message() == {"name": "ann"}


def test_a_payload_that_is_not_json_is_skipped(site, connect, name):
    cable = connect()
    cable.subscribe(streams=[name])
    for payload in '1,"type":"disconnect"', "{", "", "1 2":
        site.broadcast(name, payload, raw=True)
    site.broadcast(name, "fine")
    assert cable.message() == "fine"


def test_a_timer_ticks_until_its_subscription_ends(connect):
    cable = connect()
    clock = cable.request("Clock")
    frames = [cable.next() for _ in range(4)]
    assert sorted(each["message"]["tick"] for each in frames if "message" in each)[:2] == [1, 2]
    cable.send("unsubscribe", clock)
    test = cable.request("Test")
    while cable.next()["identifier"] != test:
        pass

    def is_quiet():
        cable.perform("nap", test, seconds=0.1, text="rested")
        return len(list(iter(cable.message, "rested"))) == 0

    wait_until(is_quiet)


def test_another_thread_can_transmit(ann):
    assert ann.call("later") == "later"


def test_rescue_from_works_in_a_channel_and_in_the_connection(ann):
    assert ann.call("raise_error", error="KeyError") == {"rescued": "on purpose"}
    assert ann.call("raise_error", error="IndexError") == "rescued"


def test_mistakes_and_errors_are_logged_and_cost_nothing_else(site, ann):
    for text in "not json", "[]", '{"command": "dance"}':
        ann.socket.send(text)
    ann.request("Missing")
    ann.perform("secret")
    ann.perform("count", identifier_of("Test", never="subscribed"))
    ann.perform("raise_error", error="SystemStackError")
    for words in "Subscription class not found", "Unable to process", "SystemStackError":
        site.channels.wait_for(words)
    assert ann.call("count") == 1


def test_each_call_has_rails_executor_around_it(ann):
    for note in range(10):
        assert ann.call("remember", note=note) == {"before": None, "in_executor": True}


def test_leaving_runs_unsubscribed_and_then_disconnect(site, connect, name):
    watcher, cable = connect(), connect(f"user={name}")
    watcher.subscribe(streams=["leavers"])
    cable.subscribe()
    cable.call("count")
    cable.close()
    site.channels.wait_for(f"{name} has disconnected")
    assert f"{name} has unsubscribed after 1" in site.channels.output
    assert name in iter(watcher.message, None)


def test_a_channel_can_close_its_connection(ann):
    ann.perform("leave")
    assert ann.farewell() == ("asked", False)


def test_a_remote_disconnect_ends_all_of_a_users_connections(site, connect, name):
    other, cables = connect(), [connect(f"user={name}") for _ in range(2)]

    def is_ended(cable):
        site.web.post("/kick", name)  # Action Cable does not wait until it listens for that.
        cable.socket.settimeout(0.1)
        with contextlib.suppress(websocket.WebSocketTimeoutException):
            return all(frame["reason"] == "remote" for frame in iter(cable.next, None))

    for cable in cables:
        wait_until(functools.partial(is_ended, cable))
        cable.close()
    site.channels.wait_for(f"{name} has disconnected", times=2)
    other.subscribe()
