"""Channels: actions, what they stream, and rejoining."""

import pytest
from driver import Failure

from harness import PATIENCE, publish, subscribe, wait_until


def test_actions_return_results_and_errors(client):
    probe = client.join(colour="green")
    assert probe.perform("param", "colour") == "green"
    with pytest.raises(Failure, match="PERMISSION_DENIED: rejected on request"):
        probe.perform("obey", "reject")
    with pytest.raises(Failure, match="NOT_FOUND"):
        probe.perform("nothing")
    with pytest.raises(Failure, match="PERMISSION_DENIED: rejected on request"):
        client.join(on_joined="reject")


def test_an_instance_gets_its_own_transmissions_and_only_what_it_streams(client):
    one, other = client.join(stream="a"), client.join(stream="b")
    one.perform("transmit", "for one")
    one.perform("broadcast", "on a")
    one.perform("stop", "a")
    client.publish("a", "unheard")
    one.perform("stream", "b")
    client.publish("b", "on b")
    assert one.until("on b") == ["for one", "on a", "on b"]
    assert [message.topic for message in one.messages] == ["", "a", "b"]
    assert other.until("on b") == ["on b"]


def test_it_rejoins_and_misses_nothing_but_what_is_not_streamed_again(broker, client, relay):
    one, other = client.join(stream="a"), client.join(stream="a")
    one.perform("stream", "extra")
    with relay.down():
        client.wait_for_state("reconnecting")
        broker.publish(publish("a", "missed"))
        waiting = one.begin_perform("broadcast", "issued offline")
    waiting.result(PATIENCE)
    assert other.until("issued offline") == ["missed", "issued offline"]
    assert sorted(one.until("issued offline")) == ["gap extra", "issued offline", "missed"]


def test_an_unanswered_action_is_unknown_and_does_not_run_again(broker, client, relay):
    probe, witness = client.join(stream="a"), broker.connect()
    witness.call(subscribe("a"))
    relay.silence(only_answers=True)
    action = probe.begin_perform("broadcast", "once")
    later = client.begin_publish("a", "later")
    assert witness.next("message").data == b"once"
    with relay.down():
        client.wait_for_state("reconnecting")
    with pytest.raises(Failure, match="UNKNOWN"):
        action.result(PATIENCE)
    assert later.result(PATIENCE)["offset"] == 2
    assert probe.until("later") == ["once", "later"]


def test_a_rejoin_outlasts_its_backend_and_ends_if_it_is_refused(serve, connect, relay, backend):
    serve("--channel-backend", f"app={backend.address}", "--demo-channel")
    client = connect()
    app, demo = client.join("app"), client.join("demo")
    relay.cut()
    backend.stop()
    serve("--channel-backend", f"app={backend.address}")
    assert "NOT_FOUND" in demo.wait_for_end()
    backend.start()
    wait_until(lambda: not app.begin_perform("echo").exception(PATIENCE))


def test_leaving_ends_the_instance(client):
    journal = client.subscribe("journal")
    probe = client.join()
    probe.call("end")
    assert journal.until("left") == ["joined", "left"]
    with pytest.raises(Failure, match="NOT_FOUND"):
        probe.perform("identity")
