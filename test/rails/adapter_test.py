"""The subscription adapter alone, in a Rails application that holds its own WebSockets."""

import json
import tempfile
from pathlib import Path

import pytest
from cable import Cable
from rails import output_of

from harness import MIB, built, data_of, publish, subscribe, wait_until
from harness.keys import Certificate, Signer, bearer


def in_hex(stream):
    return (stream if isinstance(stream, bytes) else stream.encode()).hex()


class Browser(Cable):
    """A client of adapter_app.ru's channel."""

    def request(self, *streams, numbered=0):
        return super().request("Streams", streams=list(map(in_hex, streams)), numbered=numbered)

    def expect_confirmation(self):
        assert self.next().get("type") == "confirm_subscription"

    def subscribe(self, *streams):
        identifier = self.request(*streams)
        self.expect_confirmation()
        return identifier

    def unsubscribe(self, identifier):
        self.send("unsubscribe", identifier)

    def server_pid(self):
        """A round trip that does not involve the broker. No other frame may come meanwhile."""
        identifier = self.request()
        assert self.next() == {"type": "confirm_subscription", "identifier": identifier}
        return self.call("pid", identifier=identifier)


class Rails:
    def __init__(self, puma):
        self.puma, self.post, self.wait_for = puma, puma.post, puma.wait_for

    @property
    def output(self):
        return self.puma.output

    def try_broadcast(self, stream, message):
        """Returns the class and text of what ActionCable.server.broadcast raised, if anything."""
        return self.post("/broadcast", [in_hex(stream), message])

    def broadcast(self, stream, message):
        assert self.try_broadcast(stream, message) == ""

    def browser(self, user=""):
        return Browser(self.puma.address, f"user={user}")

    def browser_on_each_worker(self, count):
        browsers = {}

        def reached_all():
            browser = self.browser()
            browsers.setdefault(browser.server_pid(), browser)
            return len(browsers) == count

        wait_until(reached_all)
        return list(browsers.values())


@pytest.fixture
def tmp_path(shared):
    """One that Ruby can see."""
    return Path(tempfile.mkdtemp(dir=shared))


@pytest.fixture
def start_rails(make_application, running):
    def start(peer, *flags, scheme="grpc", **cable):
        application = make_application("adapter_app.ru", url=f"{scheme}://{peer.address}", **cable)
        return Rails(running(application.puma(*flags)))

    return start


def test_messages_flow_both_ways_until_the_last_subscriber_leaves(broker, client, start_rails):
    rails = start_rails(broker, channel_prefix="shop")
    first, second = rails.browser(), rails.browser()
    subscription = first.subscribe("chat:é")
    second.subscribe("chat:é")
    client.call(subscribe("shop.chat:é"))

    rails.broadcast("chat:é", {"from": "Rails ☃"})
    assert json.loads(client.next("message").data) == {"from": "Rails ☃"}
    assert first.message() == second.message() == {"from": "Rails ☃"}
    client.call(publish("shop.chat:é", '{"from": "gRPC ☃"}'))
    assert first.message() == second.message() == {"from": "gRPC ☃"}

    error = rails.try_broadcast("chat:é", "x" * MIB)
    assert error.startswith("Hawser::Cable::BroadcastError: broadcasting to shop.chat:é")

    client.cancel()
    second.unsubscribe(subscription)
    rails.broadcast("chat:é", "still here")
    assert first.message() == "still here"
    first.unsubscribe(subscription)
    broker.wait_for_metric("hawser_subscriptions", 0)

    first.subscribe("chat:é")
    rails.post("/restart")
    broker.wait_for_metric("hawser_connections", 0)
    rails.browser().subscribe("chat:é")


def test_every_stream_name_is_a_literal_topic_of_its_own(broker, client, start_rails):
    topics = {
        "chat:Z2lk": "chat:Z2lk",
        "room 7/é.a*.>b": "room 7/é.a*.>b",
        ".a..": ".a..",
        "*": "%2A",
        "%2A": "%252A",
        "a.*.>": "a.%2A.%3E",
        "*\n\0\x7f\x85": "*%0A%00%7F%C2%85",
        b"\xff*\xc3": "%FF*%C3",
        "": "%",
        "%": "%25",
        "x" * 251: "x" * 251,
    }
    names = [*topics, "x" * 252, "x" * 253, "é" * 200, "é" * 201, "\0" * 100]
    rails = start_rails(broker, channel_prefix="app")
    browser = rails.browser()
    client.call(subscribe("app.>"))
    identifiers = [browser.subscribe(name) for name in names]

    for number, name in enumerate(names):
        rails.broadcast(name, number)
        assert browser.next() == {"identifier": identifiers[number], "message": number}
    seen = [message.topic.removeprefix("app.") for message in client.messages(len(names))]
    assert seen[: len(topics)] == list(topics.values())
    assert len(set(seen)) == len(names)


def test_a_payload_that_rails_cannot_decode_harms_nothing(broker, client, start_rails):
    rails = start_rails(broker)
    browser = rails.browser(user="ann")
    browser.subscribe("news")
    broker.wait_for_metric("hawser_subscriptions", 2)
    # Action Cable decodes the first topic on its workers, and the second on the adapter's thread.
    for topic in "news", "action_cable/ann":
        client.call_all([publish(topic, b"\xff\xfe"), publish(topic, "{")])
    client.call(publish("news", '"fine"'))
    assert browser.message() == "fine"
    rails.wait_for("[Hawser] a callback raised", times=2)

    client.call(publish("action_cable/ann", '{"type": "disconnect"}'))
    assert all(frame["reason"] == "remote" for frame in iter(browser.next, None))


def test_it_waits_for_the_broker_resumes_and_survives_a_restart(start_broker, relay, start_rails):
    rails = start_rails(relay)
    browsers = [rails.browser(), rails.browser()]
    for browser in browsers:
        browser.request("news")
    rails.wait_for("[Hawser] no connection")
    for browser in browsers:
        browser.server_pid()  # No confirmation came first.
    assert "BroadcastError" in rails.try_broadcast("news", "lost")

    relay.lead_to((broker := start_broker()).address)
    for browser in browsers:
        browser.expect_confirmation()
    rails.broadcast("news", 0)
    assert browser.message() == 0

    relay.cut()
    broker.publish(*(publish("news", number) for number in range(1, 50)))
    relay.lead_to(broker.address)
    # Action Cable's worker pool does not keep their order.
    assert sorted(browser.message() for _ in range(1, 50)) == list(range(1, 50))
    assert "missed" not in rails.output

    relay.cut()
    broker.kill()
    relay.lead_to(start_broker().address)
    rails.wait_for("[Hawser] messages may have been missed on news")
    rails.broadcast("news", "again")
    assert browser.message() == "again"


def test_it_leaves_a_connection_that_falls_silent(start_broker, relay, start_rails):
    relay.lead_to((broker := start_broker("--heartbeat", "200ms")).address)
    rails = start_rails(relay)
    browser = rails.browser()
    browser.subscribe("news")
    relay.silence()
    broker.publish(publish("news", 1))
    assert browser.message() == 1
    assert "the broker was silent" in rails.output


def test_a_subscription_that_met_a_rate_limit_is_tried_again(start_broker, start_rails):
    browser = start_rails(start_broker("--max-command-rate", 20)).browser()
    browser.request(numbered=30)
    browser.expect_confirmation()


@pytest.mark.parametrize("source", ["token_file", "token_by_callable"])
def test_a_renewed_token_is_used_over_tls(tmp_path, start_broker, start_rails, source):
    signer, authority = Signer(tmp_path), Certificate(tmp_path, "authority")
    tls_flags = (*authority.issue("broker").flags, "--tls-client-ca", authority.path)
    broker = start_broker(*signer.flags, *tls_flags)
    own = authority.issue("rails")
    tls = {"ca_file": authority.path, "cert_file": own.path, "key_file": own.key}
    token = tmp_path / "token"
    token.write_text("stale")
    rails = start_rails(broker, scheme="grpcs", channel_prefix="a", **tls, **{source: token})
    browser = rails.browser()
    browser.request("news")
    rails.wait_for("[Hawser] no connection")
    assert "BroadcastError" in rails.try_broadcast("news", "refused")

    grants = ("--sub", "rails", "--publish", "a.>", "--subscribe", "a.news")
    token.write_text(output_of(built("client/hawser"), "token", *signer.cli_flags, *grants))
    browser.expect_confirmation()
    browser.request("private")
    rails.wait_for("[Hawser] a subscription was refused")
    rails.broadcast("news", "granted")
    assert browser.message() == "granted"


def test_nothing_is_missed_when_the_token_expires(tmp_path, start_broker, start_rails):
    signer, token = Signer(tmp_path), tmp_path / "token"
    broker = start_broker(*signer.flags)
    grants = {"sub": "rails", "publish": [">"], "subscribe": [">"]}
    peer = broker.connect(**bearer(signer.token(**grants)))
    token.write_text("none yet")
    browser = start_rails(broker, token_file=token).browser()
    token.write_text(signer.token(ttl=8, **grants))
    browser.subscribe("news")
    broker.wait_for_metric("hawser_disconnects_total", 1, reason="token_expired")
    peer.call(publish("news", '"meanwhile"'))
    token.write_text(signer.token(**grants))
    assert browser.message() == "meanwhile"


def test_preloaded_workers_hold_20000_streams_each(broker, client, start_rails):
    client.call(subscribe("boot"))
    rails = start_rails(broker, "--workers", 2, "--preload", broadcast_at_boot=True)
    browsers = rails.browser_on_each_worker(2)
    assert data_of(client.messages(2)) == ['"initializer"', '"rackup"']

    for browser in browsers:
        browser.request(numbered=20_000)
    for browser in browsers:
        browser.expect_confirmation()
    broker.wait_for_metric("hawser_subscriptions", 1 + 2 * 20_000)
    for number in 0, 9_999, 10_000, 19_999:
        rails.broadcast(f"numbered.{number}", number)
        assert [browser.message() for browser in browsers] == [number, number]


SUBSCRIBE = """
    require 'action_cable/subscription_adapter/hawser'
    config = Struct.new(:cable).new({ url: 'grpc://%s' })
    server = Struct.new(:config, :logger).new(config)
    adapter = ActionCable::SubscriptionAdapter::Hawser.new(server)
    live = Queue.new
    adapter.subscribe('news', ->(_) {}, -> { live << true })
    live.pop
"""


def test_exiting_just_after_a_shutdown_does_not_abort_ruby(broker, make_application):
    application = make_application()
    for _ in range(6):  # It is a race, which a third of the runs used to lose.
        application.ruby(SUBSCRIBE % broker.address + "adapter.shutdown; Thread.pass")


def test_it_fits_the_base_class_of_rails_8_2(broker, make_application):
    base = """
        require 'action_cable'
        ActionCable::SubscriptionAdapter.const_set(:Base, Class.new do
          def initialize(server) = @config = server.config
        end)
    """
    check = "print adapter.instance_variable_get(:@config).equal?(config)"
    assert make_application().ruby(base + SUBSCRIBE % broker.address + check) == "true"
