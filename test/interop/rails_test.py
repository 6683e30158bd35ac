"""The gem, built and installed, in a Rails application with real WebSocket clients."""

import contextlib
import json

import pytest
from process import ROOT
from rails import Rails

from harness import MIB, built, data_of, publish, run, subscribe
from harness.keys import Certificate, Signer, bearer


def output_of(*command):
    result = run(*command)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def gems(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gems")
    gem = folder / "hawser-rails.gem"
    output_of(ROOT / "client/rails/build-gem", gem)
    output_of("gem", "install", "--local", "--ignore-dependencies", "-N", "-i", folder, gem)
    return folder


@pytest.fixture
def start_rails(tmp_path, gems, start_broker):
    """Depends on start_broker so as to end before the brokers do."""
    with contextlib.ExitStack() as stack:
        yield lambda peer, *flags, scheme="grpc", **cable: stack.enter_context(
            Rails(tmp_path, gems, *flags, url=f"{scheme}://{peer.address}", **cable)
        )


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
    assert browser.next() is None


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
