"""Getting in and staying in: addresses, TLS, tokens, backoff and dismissals."""

import time

import pytest
from driver import Failure, encode

from harness import PATIENCE, Cli, wait_until
from harness.relay import Relay


def test_connect_names_the_address_that_failed(connect, relay):
    with pytest.raises(Failure, match=f"UNAVAILABLE.*{relay.address}"):
        connect()


def test_of_several_addresses_any_will_do(broker, connect):
    with Relay() as one, Relay() as other:
        for up, down in (one, other), (other, one):
            up.lead_to(broker.door)
            down.cut()
            client = connect(one.address, other.address)
            news = client.subscribe("news")
            up.cut()
            down.lead_to(broker.door)
            client.publish("news", "hello")
            assert news.until("hello") == ["hello"]
            client.call("close")


def test_the_pauses_between_attempts_grow(broker, connect, relay):
    connect(min_backoff=20, max_backoff=10_000)
    start, before = time.monotonic(), relay.arrivals
    relay.cut()
    wait_until(lambda: relay.arrivals >= before + 5)
    assert time.monotonic() - start > (20 + 40 + 80 + 160 + 320) / 2 / 1000


def test_tls_is_checked(serve, connect, issuer, certificate, stranger):
    serve(*certificate.flags)
    assert connect(ca_file=issuer.path).publish("a")["offset"] == 1
    impostor = serve(*stranger.issue("broker").flags, lead=False)
    with pytest.raises(Failure, match="UNAVAILABLE"):
        connect(impostor.door, ca_file=issuer.path)


def test_a_token_gives_the_identity_and_a_bad_one_says_why(serve, connect, signer):
    serve(*signer.flags)
    client = connect(token=signer.token(sub="ann") + "\r\n")
    news = client.subscribe("news")
    client.publish("news", "hello")
    news.until("hello")
    assert news.messages[0].sender == "ann"
    with pytest.raises(Failure, match=r"UNAUTHENTICATED.*expired"):
        connect(token=signer.token(ttl=-60))


def test_a_renewal_keeps_the_connection_and_ends_what_is_no_longer_granted(serve, connect, signer):
    serve(*signer.flags, topics="kept")
    token = signer.token(ttl=5, sub="ann", subscribe="lost", channels="probe")
    client = connect(token=token)
    kept, lost, probe = client.subscribe("kept"), client.subscribe("lost"), client.join()
    client.call("set_token", token=signer.token(ttl=90 * 86400, sub="ann"))
    assert "PERMISSION_DENIED" in lost.wait_for_end()
    assert "PERMISSION_DENIED" in probe.wait_for_end()
    client.publish("kept", "hello")
    assert kept.until("hello") == ["hello"]
    assert client.states == ["connected"]


def test_a_token_source_that_fails_is_asked_until_it_works(serve, connect, signer, relay):
    broker = serve(*signer.flags)
    client = connect(token=signer.token(sub="ann"))
    news = client.subscribe("news")
    client.call("set_token", token=None)
    with relay.down():
        client.wait_for_state("reconnecting")
    connect(broker.door, token=signer.token(sub="bob")).publish("news", "missed")
    assert client.states == ["connected", "reconnecting"]
    client.call("set_token", token=signer.token(sub="ann"))
    assert news.until("missed") == ["missed"]


def test_a_rejected_reconnect_is_final(serve, connect, signer, relay):
    serve(*signer.flags)
    client = connect(token=signer.token())
    news = client.subscribe("news")
    client.call("set_token", token="nonsense")
    with relay.down():
        client.wait_for_state("reconnecting")
    assert "UNAUTHENTICATED" in news.wait_for_end()
    client.wait_for_state("closed")


def test_a_dismissal_is_final(client):
    news, probe = client.subscribe("news"), client.join()
    probe.begin_perform("disconnect", "go away")
    assert news.wait_for_end() == probe.wait_for_end() == "ABORTED: go away"
    client.wait_for_state("closed")
    with pytest.raises(Failure, match="ended for good: go away"):
        client.publish("news")


def test_what_a_goodbye_says_did_not_run_is_sent_again(serve, connect, signer, gate):
    broker = serve(*signer.flags)
    client = connect(token=signer.token(sub="ann", channels="probe"))
    probe = client.join()
    running = probe.begin_perform("obey", "wait")
    broker.wait_for_pool(active=1, queued=0)
    waiting = probe.begin_perform("identity")
    broker.wait_for_pool(active=1, queued=1)
    Cli(broker, signer.token(admin=True)).output("disconnect", "--identity", "ann", "--reconnect")
    gate.open()
    assert (running.result(PATIENCE), waiting.result(PATIENCE)) == ("", encode("ann"))
    assert client.states == ["connected", "reconnecting", "connected"]
