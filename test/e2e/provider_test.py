"""Keys that come from an identity provider, and tokens as the well-known ones shape them."""

import json
import time
import uuid

import jwt
import pytest

from harness import (
    MIB,
    Cli,
    Code,
    authenticate,
    failure,
    join,
    publish,
    subscribe,
    wait_until,
    workers,
)
from harness.keys import Signer, bearer
from harness.provider import AUDIENCE, ISSUER, Key, Provider

OLD, NEW = Key(), Key()
OFTEN = ("--jwks-refresh", "100ms")
TENANT, APPLICATION, STAFF = (str(uuid.uuid4()) for _ in range(3))

# For each provider: its header and claims, what its keys have besides their numbers, the broker's
# audience, two conditions that the token meets, and the topic that is the user's own.
SHAPES = {
    "Keycloak": (
        {"typ": "JWT"},
        {
            "iss": "https://login.example.com/realms/shop",
            "aud": ["hawser", "account"],
            "sub": "5d1c0a4e-7b8f-4f0e-9a53-0c2f6e1b7d44",
            "typ": "Bearer",
            "azp": "storefront",
            "scope": "openid profile email",
            "email_verified": True,
            "allowed-origins": ["https://shop.example.com"],
            "realm_access": {"roles": ["offline_access", "staff"]},
            "resource_access": {"shop.web": {"roles": ["editor"]}},
        },
        {"alg": "RS256", "use": "sig", "x5c": ["MIIC"], "x5t#S256": "7w"},
        "hawser",
        ("realm_access.roles=staff", "resource_access.shop.web.roles=editor"),
        "5d1c0a4e-7b8f-4f0e-9a53-0c2f6e1b7d44",
    ),
    "Auth0": (
        {"typ": "at+jwt"},
        {
            "iss": "https://shop.example.com/",
            "aud": ["https://hawser.example.com", "https://shop.example.com/userinfo"],
            "sub": "auth0|64f1c2",
            "client_id": "storefront",
            "scope": "openid read:news",
            "permissions": ["read:news"],
            "https://example.com/roles": ["News editor"],
        },
        {"alg": "RS256", "use": "sig", "x5c": ["MIIC"], "x5t": "7w"},
        "https://hawser.example.com",
        ("scope=read:news", "https://example.com/roles=News editor"),
        "auth0|64f1c2",
    ),
    "Okta": (
        {"typ": None},
        {
            "ver": 1,
            "iss": "https://shop.example.com/oauth2/default",
            "aud": "api://default",
            "sub": "user@example.com",
            "cid": "0oa1",
            "uid": "00u1",
            "scp": ["openid", "news.read"],
            "groups": ["Everyone", "Editors"],
        },
        {"alg": "RS256", "use": "sig"},
        "api://default",
        ("scope=news.read", "groups=Editors"),
        "user@example%2Ecom",
    ),
    "Entra": (
        {"typ": "JWT", "x5t": "7w"},
        {
            "ver": "2.0",
            "iss": f"https://login.example.com/{TENANT}/v2.0",
            "aud": APPLICATION,
            "sub": "Hk3_q9-xVb2",
            "tid": TENANT,
            "nbf": int(time.time()),
            "scp": "access_as_user News.Read",
            "groups": [*(str(uuid.uuid4()) for _ in range(199)), STAFF],
        },
        {"use": "sig", "x5c": ["MIIC"], "issuer": "https://login.example.com/{tenantid}/v2.0"},
        APPLICATION,
        ("scope=News.Read", f"groups={STAFF}"),
        "Hk3_q9-xVb2",
    ),
}


@pytest.fixture
def provider():
    with Provider(OLD) as provider:
        yield provider


def goodbye_for(broker, token):
    """The status and the Goodbye of a stream that must be refused."""
    client = broker.open(**bearer(token))
    return client.wait_for_end(), client.expect("goodbye")


def gets_in(broker, token):
    return broker.open(**bearer(token)).next_event().HasField("welcome")


@pytest.mark.parametrize("name", SHAPES)
def test_a_providers_token_needs_no_claim_of_hawsers(start_broker, provider, name):
    header, claims, members, audience, (reader, writer), own = SHAPES[name]
    key = Key(**members)
    provider.keys = [Key(alg="RSA-OAEP", use="enc"), OLD, key]
    rules = [
        f"subscribe news.> if {reader}",
        f"publish news.* if {writer}",
        f"channel demo if {writer}",
        f"subscribe secrets if {reader[:-1]}",
        f"admin if {writer}s",
        "subscribe user.{sub}",
    ]
    flags = [word for rule in rules for word in ("--grant", rule)]
    broker = start_broker(*provider.flags(claims["iss"], audience), *flags, "--demo-channel")
    token = key.token(header, **claims)
    client = broker.connect(**bearer(token))
    assert client.welcome.identity == claims["sub"]
    client.call_all(
        [subscribe("news.>"), publish("news.a"), join("demo"), subscribe(f"user.{own}")]
    )
    for command in (subscribe("secrets"), subscribe("user.*"), publish(f"user.{own}")):
        client.refused(command, Code.PERMISSION_DENIED)
    broker.publish(publish("news.a"), **bearer(token))
    assert "`admin`" in Cli(broker, token).run("stats").stderr


@pytest.mark.parametrize("way", ["stream", "unary", "renewal", "admin"])
def test_the_first_token_with_a_new_key_gets_in(start_broker, provider, way):
    broker = start_broker(*provider.flags())
    client = broker.connect(**bearer(OLD.token()))
    provider.keys.append(NEW)
    token = NEW.token(publish="a", admin=True)
    {
        "stream": lambda: broker.connect(**bearer(token)),
        "unary": lambda: broker.publish(publish("a"), **bearer(token)),
        "renewal": lambda: client.call_all([authenticate(token), publish("a")]),
        "admin": lambda: Cli(broker, token).output("stats"),
    }[way]()
    assert gets_in(broker, OLD.token())
    assert provider.fetches == 2
    broker.wait_for_pool(0, 0)


def test_a_retired_key_stops_admitting_and_its_streams_go_on(start_broker, provider):
    broker = start_broker(*provider.flags(), *OFTEN)
    client = broker.connect(**bearer(OLD.token(publish="a")))
    provider.keys = [NEW]
    broker.wait_for_log(f'has the keys "{NEW.id}"')
    wait_until(lambda: not gets_in(broker, OLD.token()))
    code, goodbye = goodbye_for(broker, OLD.token())
    assert (code, goodbye.reconnect) == (Code.UNAUTHENTICATED, True)
    assert f'"{OLD.id}" was not at --jwks-url' in goodbye.reason
    client.call(publish("a"))


def test_unknown_keys_cannot_flood_the_provider_or_keep_a_new_key_out(start_broker, provider):
    broker = start_broker(*provider.flags())
    began = time.monotonic()
    for number in range(200):
        token = NEW.token({"kid": f"made up {number}"})
        assert broker.refusal(publish("a"), **bearer(token)).code() == Code.UNAUTHENTICATED
    assert provider.fetches <= 1 + 3 + (time.monotonic() - began) // 5
    provider.keys.append(NEW)
    token = NEW.token()
    wait_until(lambda: gets_in(broker, token))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "onnect"),
        ((503, b"busy"), "HTTP status 503"),
        ((302, b"elsewhere"), "redirects are not followed"),
        ((200, b"<html>Log in</html>"), "not a JSON object"),
        ((200, b"[" * 500_000), "not a JSON object"),
        ((200, b'{"keys": []}'), "has 0 keys"),
        ((200, json.dumps({"keys": [NEW.jwk] * 101}).encode()), "has 101 keys"),
        ((200, b'{"keys": [7, {"kty": "RSA", "n": "!", "e": 3}]}'), "no key in the answer"),
        ((200, b'{"jwks_uri": "https://login.example.com/k"}'), "keys are at https://login"),
        ((200, bytes(64 * MIB)), "larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_last_good_keys_serve_through_an_outage(start_broker, provider, answer, cause):
    broker = start_broker(*provider.flags(), *OFTEN)
    provider.answer = answer
    if not answer:
        provider.stop()
    broker.wait_for_metric("hawser_reload_failing", 1, source="jwks")
    broker.wait_for_log(cause)
    assert gets_in(broker, OLD.token())
    assert broker.get("/readyz")[0] == 200
    code, goodbye = goodbye_for(broker, NEW.token())
    assert (code, goodbye.reconnect) == (Code.UNAVAILABLE, True)
    if answer:
        provider.keys, provider.answer = [NEW], None
        broker.wait_for_metric("hawser_reload_failing", 0, source="jwks")
        assert gets_in(broker, NEW.token())
    assert broker.metric("hawser_reload_failures_total", source="jwks") == 1


def test_a_broker_that_starts_in_an_outage_is_not_ready_until_it_has_keys(start_broker, provider):
    provider.answer = (500, b"down")
    broker = start_broker(*provider.flags(), *OFTEN)
    status, text = broker.get("/readyz")
    assert (status, "--jwks-url" in text) == (503, True)
    assert goodbye_for(broker, OLD.token())[0] == Code.UNAVAILABLE
    provider.answer = None
    wait_until(lambda: broker.get("/readyz")[0] == 200)
    assert gets_in(broker, OLD.token())


def test_clients_that_wait_for_a_slow_provider_hold_up_nobody(start_broker, provider):
    broker = start_broker(*provider.flags(), *workers(1), "--io-threads", 1)
    provider.flowing.clear()
    provider.keys.append(NEW)
    token = NEW.token()
    waiting = [broker.open(**bearer(token)) for _ in range(20)]
    broker.wait_for_pool(0, 20)
    broker.connect(**bearer(OLD.token(publish="a"))).call(publish("a"))
    provider.flowing.set()
    for client in waiting:
        client.expect("welcome")


def test_a_fetch_that_hangs_is_given_up(start_broker, provider):
    broker = start_broker(*provider.flags())
    provider.flowing.clear()
    code, goodbye = goodbye_for(broker, NEW.token())
    assert (code, goodbye.reconnect) == (Code.UNAVAILABLE, True)
    broker.wait_for_log("timed out")


def test_the_key_and_not_the_token_fixes_the_algorithm(start_broker, provider):
    fit = [Key(name, alg=name) for name in ("PS256", "RS512", "ES256", "ES384", "ES512")]
    unfit = {"fewer than 2048": Key(bits=1024), "not for signatures": Key(use="enc")}
    published = Key()
    published.jwk = {"kty": "oct", "kid": published.id, "alg": "HS256", "k": "YWFh" * 11}
    provider.keys += [*fit, *unfit.values(), published]
    broker = start_broker(*provider.flags())
    for key in (OLD, *fit):
        assert gets_in(broker, key.token())
        assert gets_in(broker, key.token({"kid": None}))

    claims = {"iss": ISSUER, "aud": AUDIENCE, "exp": time.time() + 600}
    refused = {cause: key.token() for cause, key in unfit.items()} | {
        '"RS384", but its key is for RS256': OLD.token({"alg": "RS384"}),
        '"RS256", but its key is for PS256': fit[0].token({"alg": "RS256"}),
        '"HS256", but its key is for RS256': jwt.encode(
            claims, OLD.jwk["n"], headers={"kid": OLD.id}
        ),
        '"none", but its key is for RS256': jwt.encode(claims, None, "none", {"kid": OLD.id}),
        "neither RSA nor": jwt.encode(claims, "a" * 33, headers={"kid": published.id}),
        "not signed with": NEW.token({"kid": OLD.id}),
        "but --jwt-issuer is": NEW.token(iss=ISSUER.rstrip("/")),
    }
    for cause, token in refused.items():
        code, goodbye = goodbye_for(broker, token)
        assert (code, goodbye.reconnect) == (Code.UNAUTHENTICATED, False)
        assert cause in goodbye.reason
    assert provider.fetches == 1


def test_operators_have_a_secret_or_meet_a_rule(start_broker, provider, tmp_path):
    signer = Signer(tmp_path)
    broker = start_broker(*provider.flags(), *signer.flags, "--grant", "admin if roles=operator")
    provider.stop()
    Cli(broker, signer.token(admin=True, iss=ISSUER, aud=AUDIENCE)).output("stats")
    Cli(broker, OLD.token(roles=["operator"])).output("stats")
    assert "not granted `admin`" in Cli(broker, OLD.token(admin=True)).run("stats").stderr


def test_the_providers_certificate_is_checked(start_broker, authority, stranger):
    with Provider(OLD, certificate=authority.issue("login")) as provider:
        assert gets_in(
            start_broker(*provider.flags(), "--jwks-tls-ca", authority.path), OLD.token()
        )
        for trust in ((), ("--jwks-tls-ca", stranger.path)):
            broker = start_broker(*provider.flags(), *trust)
            assert "certificate" in broker.log
            assert not gets_in(broker, OLD.token())


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://login.example.com/keys", "only go to loopback"),
        ("http://127.0.0.1.example.com/keys", "only go to loopback"),
        ("http://127.0.0.1:hunter2@example.com/keys", "only go to loopback"),
        ("file:///keys.json", "https://"),
        ("login.example.com/keys", "https://"),
    ],
)
def test_a_url_that_could_be_tampered_with_is_refused(url, cause):
    error = failure("--check", "--jwks-url", url, "--jwt-issuer", "a", "--jwt-audience", "b")
    assert cause in error
    assert "hunter2" not in error


def test_a_provider_needs_an_issuer_and_an_audience_and_is_not_asked_by_a_check(provider):
    for flag in ("--jwt-issuer", "--jwt-audience"):
        error = failure("--check", "--jwks-url", provider.url, flag, "a")
        assert "needs --jwt-issuer and --jwt-audience" in error
    assert provider.fetches == 0
