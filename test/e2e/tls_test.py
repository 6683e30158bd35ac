"""TLS, client certificates, and what a listener needs before it may leave loopback."""

import pytest

from harness import WEB, Cli, failure, publish, subscribe, wait_until
from harness.keys import Signer, gets_in

LISTENERS = ("grpc", "admin", "web")


@pytest.mark.parametrize("listener", LISTENERS)
def test_a_listener_speaks_only_tls(start_broker, authority, stranger, listener):
    broker = start_broker(*WEB, *authority.issue("broker").flags)
    assert gets_in(broker, authority.trusted(), listener)
    assert not gets_in(broker, stranger.trusted(), listener)
    assert not gets_in(broker, None, listener)


@pytest.mark.parametrize("listener", LISTENERS)
def test_mutual_tls_needs_the_authoritys_certificate(start_broker, authority, stranger, listener):
    broker = start_broker(*WEB, *authority.issue("broker").flags, "--tls-client-ca", authority.path)
    assert gets_in(broker, authority.trusted(authority.issue("ann")), listener)
    assert not gets_in(broker, authority.trusted(stranger.issue("ann")), listener)
    assert not gets_in(broker, authority.trusted(), listener)


def test_the_cli_presents_a_certificate_which_names_the_sender(start_broker, authority):
    flags = (*authority.issue("broker").flags, "--tls-client-ca", authority.path)
    broker = start_broker(*flags, credentials=authority.trusted(authority.issue("ann")))
    client = broker.connect()
    client.call(subscribe("a"))
    cli, as_bob = Cli(broker), ("--tls-ca", authority.path, *authority.issue("bob").flags)
    cli.output("pub", "a", "hello", *as_bob)
    assert (client.welcome.identity, client.next("message").sender) == ("ann", "bob")
    assert "ann" in cli.output("connections", *as_bob)


def test_the_cli_checks_the_brokers_certificate(start_broker, authority, stranger):
    cli = Cli(start_broker(*authority.issue("broker").flags))
    trust = ("--tls-ca", authority.path)
    cli.output("pub", "a", "hello", *trust)
    cli.output("pub", "a", "hello", *trust, "--tls-server-name", "broker")
    for flags in ([], ["--tls"], ["--tls-ca", stranger.path], [*trust, "--tls-server-name", "x"]):
        assert cli.run("pub", "a", "hello", *flags).returncode == 1


def test_a_new_certificate_is_served_and_open_streams_go_on(start_broker, authority, stranger):
    served, successor = authority.issue("broker"), stranger.issue("broker")
    broker = start_broker(*WEB, *served.flags, credentials=authority.trusted())
    client = broker.connect()
    successor.key.replace(served.key)
    successor.path.replace(served.path)
    for listener in LISTENERS:
        wait_until(lambda name=listener: gets_in(broker, stranger.trusted(), name))
    Cli(broker).output("pub", "a", "hello", "--tls-ca", stranger.path)
    client.call(publish("a"))


def test_unusable_files_stop_start_up(authority, stranger):
    assert "--tls-key" in failure("--tls-cert", authority.path)
    assert "--tls-cert" in failure("--tls-client-ca", authority.path)
    assert "does not belong" in failure("--tls-cert", authority.path, "--tls-key", stranger.key)
    assert "private key" in failure("--tls-cert", authority.key, "--tls-key", authority.path)
    assert str(stranger.key) in failure(*authority.flags, "--tls-client-ca", stranger.key)


@pytest.mark.parametrize(
    ("listener", "given", "lacking"),
    [
        ("--listen", [], {"authentication", "TLS"}),
        ("--listen", ["jwt"], {"TLS"}),
        ("--listen", ["tls"], {"authentication"}),
        ("--listen", ["anonymous"], {"TLS"}),
        ("--listen", ["plaintext"], {"authentication"}),
        ("--web-listen", [], {"authentication", "TLS"}),
        ("--web-listen", ["jwt"], {"TLS"}),
        ("--web-listen", ["tls"], {"authentication"}),
        ("--admin-listen", [], {"authentication", "TLS"}),
        ("--admin-listen", ["jwt"], {"TLS"}),
        ("--admin-listen", ["anonymous", "plaintext"], {"authentication"}),
        ("--admin-listen", ["tls", "client-ca"], {"authentication"}),
    ],
    ids=str,
)
def test_off_loopback_a_listener_names_what_it_lacks(tmp_path, authority, listener, given, lacking):
    flags = {
        "jwt": Signer(tmp_path).flags,
        "tls": authority.flags,
        "client-ca": ("--tls-client-ca", authority.path),
        "anonymous": ("--allow-anonymous",),
        "plaintext": ("--allow-plaintext",),
    }
    error = failure(listener, "0.0.0.0:0", *(flag for name in given for flag in flags[name]))
    assert listener in error
    assert {need for need in ("authentication", "TLS") if f"{need} (" in error} == lacking


def test_both_waivers_together_open_the_listener(start_broker):
    broker = start_broker("--listen", "0.0.0.0:0", "--allow-anonymous", "--allow-plaintext")
    broker.connect().call(publish("a"))
