"""A token's life: its key, minting, expiry and renewal, and that it stays secret."""

import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from harness import (
    Cli,
    Code,
    built,
    failure,
    join,
    perform,
    publish,
    run,
    span,
    subscribe,
    wait_until,
)
from harness.keys import ALGORITHMS, Signer, bearer, private_pem, public_pem

HAWSER = built("client/hawser")
# Seconds. Long enough for a busy machine to connect with the token.
BRIEF = 3


@pytest.fixture
def broker(start_broker, signer):
    return start_broker(*signer.flags, "--demo-channel", "--log-level", "debug")


def test_the_subject_is_the_identity_and_the_sender(broker, signer):
    client = broker.connect(**bearer(signer.token(sub="zoë", publish="a", subscribe="a")))
    client.call_all([subscribe("a"), publish("a")])
    assert client.welcome.identity == client.next("message").sender == "zoë"


def test_allow_topics_adds_to_a_token_and_does_not_replace_it(start_broker, signer):
    broker = start_broker(*signer.flags, "--allow-topics", "a")
    broker.publish(publish("a"), **bearer(signer.token()))
    assert broker.refusal(publish("a")).code() == Code.UNAUTHENTICATED


def test_the_connect_hook_runs_after_the_token_and_may_add_grants(start_channel_server, signer):
    broker = start_channel_server(*signer.flags)
    assert broker.refusal(publish("a"), may_publish="a").code() == Code.UNAUTHENTICATED
    token = signer.token(publish="b")
    broker.publish(publish("a"), publish("b"), may_publish="a", **bearer(token))


def test_expiry_ends_the_connection_even_if_half_closed(start_channel_server, signer):
    broker = start_channel_server(*signer.flags, "--handler-timeout", "1h")
    metadata = bearer(signer.token(BRIEF, subscribe="a", channels="*"))
    idle, leaving = broker.connect(**metadata), broker.connect(**metadata)
    leaving.request(subscribe("a"), join("probe"), perform("probe", "linger"))
    leaving.half_close()
    for client in (idle, leaving):
        assert client.wait_for_end() == Code.UNAUTHENTICATED
        goodbye = client.next("goodbye")
        assert (goodbye.cause, goodbye.reconnect) == ("token_expired", True)
    assert broker.metric("hawser_subscriptions") == 0


def test_sub_resumes_with_a_renewed_token_and_ends_without_one(broker, signer, start, tmp_path):
    renewed, stale = tmp_path / "renewed", tmp_path / "stale"
    for file in (renewed, stale):
        file.write_text(signer.token(BRIEF, subscribe="a") + "\n")
    reader = start(broker, "sub", "a", "--token-file", renewed)
    # Another identity cannot take over the stream, so this one has to reconnect.
    renewed.write_text(signer.token(sub="another", subscribe="a"))
    forgotten = start(broker, "sub", "a", "--token-file", stale)

    # Messages flow before, during and after the reconnect.
    writer = broker.connect(**bearer(signer.token(publish="a")))
    count = 0
    while broker.metric("hawser_resumes_total") == 0:
        assert reader.process.poll() is None, reader.err
        writer.call(publish("a", count := count + 1))
    writer.call(publish("a", "end"))
    wait_until(lambda: reader.out.endswith(b"end\n"))
    reader.process.terminate()
    assert reader.exit_code() == 0, reader.err
    assert list(map(int, reader.out.split()[:-1])) == span(1, count)

    assert forgotten.exit_code() == 1
    assert "expired" in forgotten.err
    broker.wait_for_metric("hawser_disconnects_total", 2, reason="token_expired")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_hawser_token_mints_what_the_broker_and_others_accept(start_broker, tmp_path, algorithm):
    signer = Signer(tmp_path, algorithm)
    cli = Cli(start_broker(*signer.flags, "--jwt-audience", "hawser"))
    flags = "--sub ann --publish a.> --publish [b,c] --subscribe * --channel chat --admin"
    flags += " --issuer login --audience hawser --ttl 10m"
    before = time.time()
    token = cli.output("token", *signer.cli_flags, *flags.split())
    claims = jwt.decode(token.strip(), signer.verifying_key, [algorithm], audience="hawser")
    assert before + 600 <= claims.pop("exp") <= time.time() + 601
    assert claims == {
        "sub": "ann",
        "publish": ["a.>", "[b,c]"],
        "subscribe": ["*"],
        "channels": ["chat"],
        "admin": True,
        "iss": "login",
        "aud": ["hawser"],
    }
    (tmp_path / "token").write_text(token)
    for command in (["pub", "a.b", "hello"], ["stats"]):
        cli.output(*command, "--token-file", tmp_path / "token")
        assert "needs a token" in cli.run(*command).stderr


def test_the_cli_takes_a_token_from_the_environment(broker, signer):
    variables = {"HAWSER_SERVER": broker.address, "HAWSER_TOKEN": signer.token(channels="demo")}
    assert run(HAWSER, "perform", "demo", "echo", "hi", env=variables).stdout == "hi\n"


def test_hawser_token_needs_one_key_and_valid_patterns(signer):
    for flags in ([], [*signer.cli_flags, "--publish", "a.>.b"]):
        result = run(HAWSER, "token", *flags)
        assert (result.returncode, result.stdout) == (2, "")


@pytest.mark.parametrize(
    ("flag", "content", "cause"),
    [
        ("--jwt-secret-file", b"hunter2", "shorter than 32"),
        ("--jwt-secret-file", public_pem(ec.generate_private_key(ec.SECP256R1())), "PEM key"),
        (
            "--jwt-public-key-file",
            private_pem(ec.generate_private_key(ec.SECP256R1())),
            "no public",
        ),
        ("--jwt-public-key-file", public_pem(ec.generate_private_key(ec.SECP384R1())), "P-256"),
        ("--jwt-public-key-file", public_pem(rsa.generate_private_key(65537, 1024)), "2048"),
    ],
    ids=["short", "public key as secret", "private key", "P-384", "RSA-1024"],
)
def test_an_unfit_key_stops_start_up_and_is_not_quoted(tmp_path, flag, content, cause):
    (tmp_path / "key").write_bytes(content)
    error = failure(flag, tmp_path / "key")
    assert flag in error
    assert cause in error
    assert max(content.decode().splitlines(), key=len) not in error


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("form", ["one file", "the flag twice"])
def test_several_keys_all_verify(start_broker, tmp_path, algorithm, form):
    signers = [Signer(tmp_path, name) for name in (algorithm, algorithm.replace("RS", "ES"))]
    flags = [*signers[0].flags, *signers[1].flags]
    if form == "one file":
        text = b"\n\n# the next key\n".join(signer.verifying_key for signer in signers).replace(
            b"\n", b"\r\n"
        )
        (tmp_path / "keys").write_bytes(b"\xef\xbb\xbf" + text + b"\r\n")
        flags = [flags[0], tmp_path / "keys"]
    broker = start_broker(*flags)
    for signer in signers:
        broker.connect(**bearer(signer.token()))
    assert "not signed" in broker.refusal(**bearer(Signer(tmp_path, algorithm).token())).details()


@pytest.mark.parametrize("first", ["the secret of the chat service, as of January", "#" * 40])
def test_a_secret_of_several_lines_is_whole_and_a_comment_is_none(start_broker, tmp_path, first):
    (tmp_path / "secret").write_text(secret := f"{first}\n{'5f' * 32}")
    broker = start_broker("--jwt-secret-file", tmp_path / "secret")
    assert ("taken as one secret" in broker.log) == (first[0] != "#")
    claims = {"exp": time.time() + 600}
    broker.connect(**bearer(jwt.encode(claims, secret)))
    assert broker.refusal(**bearer(jwt.encode(claims, first))).code() == Code.UNAUTHENTICATED


def test_a_damaged_key_is_not_passed_over_for_a_whole_one(tmp_path):
    whole = Signer(tmp_path, "ES256").verifying_key
    (tmp_path / "keys").write_bytes(whole + whole[:-40])
    assert "damaged public key" in failure("--jwt-public-key-file", tmp_path / "keys")


def test_tokens_that_are_unusual_but_sound_get_in(broker, signer):
    claims = {"exp": time.time() + 600, "serial": 2**64 - 1, "larger": 10**30, "nul": "a\0b"}
    claims["groups"] = [f"{number:036}" for number in range(600)]
    for kind in ("at+jwt", "application/jwt", "Application/AT+JWT"):
        token = jwt.encode(claims, signer.signing_key, headers={"typ": kind})
        assert len(token) > 31_000
        broker.connect(**bearer(token))


def test_each_refusal_names_its_cause(broker, signer):
    def with_header(**header):
        return jwt.encode({"exp": time.time() + 600}, signer.signing_key, headers=header)

    header, payload, signature = signer.token().split(".")
    for token, cause in {
        signer.token(aud="billing"): '"billing", but --jwt-audience is not set',
        with_header(crit=["zip"], zip=True): "`crit`",
        with_header(crit="zip"): "`crit`",
        with_header(typ="logout+jwt"): '`typ`) is "logout+jwt"',
        signer.token(padding="x" * 30_000): "the limit is 32768",
        signer.token(sub=7): "`sub` is not a string",
        signer.token(subscribe="inbox:{sub}"): "must stand alone",
        "opaque": "three parts",
        f"{header[1:]}.{payload}.{signature}": "header is not",
        f"{header}.{payload[1:]}.{signature}": "payload is not",
    }.items():
        refusal = broker.refusal(**bearer(token))
        assert refusal.code() == Code.UNAUTHENTICATED
        assert cause in refusal.details()


def test_an_audience_without_a_key_stops_start_up():
    assert "--jwt-secret-file" in failure("--jwt-audience", "hawser")


def test_no_secret_reaches_a_log_a_metric_an_error_or_a_page(broker, signer, tmp_path):
    good = signer.token(sub="ann", admin=True)
    endless = signer.token(exp=None, jti="without an end")
    tokens = [good, signer.token(-1), endless, Signer(tmp_path).token(), good + "!"]
    broker.connect(**bearer(good))
    said = []
    for token in tokens:
        said.append(broker.refusal(publish("a"), **bearer(token)).details())
        said.append(broker.refusal(publish("a"), authorization=token).details())
        (tmp_path / "token").write_text(token)
        for command in (["pub", "a", "b"], ["connections", "--json"], ["stats", "--json"]):
            result = Cli(broker).run(*command, "--token-file", tmp_path / "token")
            said += [result.stdout, result.stderr]
    said += [broker.get(page)[1] for page in ("/", "/metrics", "/status.json", "/history.json")]
    everything = "\n".join([*said, broker.log])
    assert "has expired" in broker.log
    for secret in [signer.signing_key.decode(), *".".join(tokens).split(".")]:
        assert len(secret) >= 16, "so short a text turns up by chance, in an id"
        assert secret not in everything
