"""Credential files that change while the broker runs."""

import time

import grpc
import pytest

from harness import SERVER, Code, join, perform, publish, wait_until
from harness.keys import Signer, bearer, gets_in

FAILURES = "hawser_reload_failures_total"
FAILING = "hawser_reload_failing"
EXPIRY = "hawser_certificate_expiry_timestamp_seconds"
DAY = 86_400


def cut_short(chain):
    return chain[: -len(chain) // 4]


# Each spoils the files of `served`, given a good successor.
BAD_RENEWALS = {
    "an empty certificate": lambda served, new: served.path.write_bytes(b""),
    "an empty key": lambda served, new: served.key.write_bytes(b""),
    "no key": lambda served, new: served.key.unlink(),
    "only the certificate": lambda served, new: served.path.write_bytes(new.path.read_bytes()),
    "half a chain": lambda served, new: served.path.write_bytes(
        cut_short(served.path.read_bytes() + new.path.read_bytes())
    ),
    "an expired one": lambda served, new: new.issue("old", days=(-2, -1)).overwrite(served),
    "an early one": lambda served, new: new.issue("early", days=(1, 2)).overwrite(served),
}


@pytest.mark.parametrize("fault", BAD_RENEWALS)
def test_the_last_good_certificate_serves_until_a_whole_new_one_is_there(
    start_broker, authority, stranger, fault
):
    served, successor = authority.issue("broker"), stranger.issue("broker", days=(-1, 90))
    broker = start_broker(*served.flags, credentials=authority.trusted())
    client = broker.connect()
    BAD_RENEWALS[fault](served, successor)
    wait_until(lambda: "last good version" in broker.log or broker.process.poll() is not None)
    assert broker.process.poll() is None
    assert broker.metric(FAILING, source="tls") == 1
    broker.reload()  # It looks again, and has nothing new to say.
    for listener in ("grpc", "admin"):
        assert gets_in(broker, authority.trusted(), listener)
    assert broker.metric(EXPIRY, source="tls") == pytest.approx(time.time() + DAY, abs=100)

    successor.overwrite(served)
    broker.wait_for_metric(FAILING, 0, source="tls")
    for listener in ("grpc", "admin"):
        assert gets_in(broker, stranger.trusted(), listener)
    assert broker.metric(EXPIRY, source="tls") == pytest.approx(time.time() + 90 * DAY, abs=100)
    assert (broker.log.count("warning"), broker.metric(FAILURES)) == (1, 1)
    client.call(publish("a"))


def test_the_authority_of_client_certificates_can_change(start_broker, authority, stranger):
    trusted = authority.path.with_name("clients.pem")
    trusted.write_bytes(authority.path.read_bytes())
    broker = start_broker(*authority.issue("broker").flags, "--tls-client-ca", trusted)
    old, new = (authority.trusted(issuer.issue("ann")) for issuer in (authority, stranger))
    trusted.write_bytes(b"")
    broker.wait_for_metric(FAILING, 1, source="tls")
    assert (gets_in(broker, old), gets_in(broker, new)) == (True, False)
    trusted.write_bytes(stranger.path.read_bytes())
    wait_until(lambda: gets_in(broker, new))
    assert not gets_in(broker, old)


@pytest.mark.parametrize("algorithm", ["HS256", "ES256"])
def test_a_new_token_key_takes_over_and_open_streams_go_on(start_broker, tmp_path, algorithm):
    old, new = Signer(tmp_path, algorithm), Signer(tmp_path, algorithm)
    old_token, new_token = (bearer(signer.token(publish="a")) for signer in (old, new))
    broker = start_broker(*old.flags)
    client = broker.connect(**old_token)
    old.flags[1].write_bytes(new.verifying_key[:20])
    broker.wait_for_metric(FAILING, 1, source="jwt")
    broker.connect(**old_token)

    old.flags[1].write_bytes(new.verifying_key + b"\r\n")
    broker.reload()  # It does not wait for the next look.
    broker.connect(**new_token)
    assert broker.open(**old_token).wait_for_end() == Code.UNAUTHENTICATED
    client.call(publish("a"))
    assert new.verifying_key[:20].decode() not in broker.log


def test_a_secret_from_a_pipe_is_read_once(start_broker, tmp_path):
    signer = Signer(tmp_path)
    script = 'exec "$0" --jwt-secret-file <(cat "$1")'
    broker = start_broker("-c", script, SERVER, signer.flags[1], program="bash")
    broker.reload()
    broker.connect(**bearer(signer.token()))
    assert broker.metric(FAILURES) == 0


def test_a_backend_that_changes_its_authority_is_followed(
    start_backend, start_broker, authority, stranger
):
    def serve(issuer, address):
        theirs = issuer.issue("backend")
        pairs = [(theirs.key.read_bytes(), theirs.path.read_bytes())]
        return start_backend(
            address, grpc.ssl_server_credentials(pairs, issuer.path.read_bytes(), True)
        )

    backend, ours = serve(authority, "127.0.0.1:0"), authority.issue("broker")
    broker = start_broker(
        *("--channel-backend", f"app=tls://{backend.address}", "--backend-tls-ca", authority.path),
        *("--backend-tls-cert", ours.path, "--backend-tls-key", ours.key),
    )
    client = broker.connect()
    client.call(join("app"))
    backend.stop()
    serve(stranger, backend.address)
    client.refused(perform("app", "echo"), Code.UNAVAILABLE)
    stranger.issue("broker", days=(-1, 9)).overwrite(ours)
    authority.path.write_bytes(stranger.path.read_bytes())
    client.call_until_it_works(perform("app", "echo"))
    assert broker.metric(EXPIRY, source="backend-tls") > time.time() + 8 * DAY
