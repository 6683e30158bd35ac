"""Which tokens get in, and what each may do, on every path into the broker."""

import base64
import hmac
import json
import struct
import time

import grpc
import jwt
import pytest

from harness import PATIENCE, Broker, Code, code_of, join, kind_of, pb, publish, subscribe, wire
from harness.keys import ALGORITHMS, Signer, bearer

ADDRESSED = {"iss": "login", "aud": "hawser"}
PERMISSIONS = {"publish": ["a.>"], "subscribe": ["a.>"], "channels": ["demo"], "admin": True}
ELSEWHERE = {"publish": ["b.>"], "subscribe": ["b.>"], "channels": ["chat"], "admin": False}


def on_stream(command):
    def attempt(broker, metadata):
        client = broker.open(**metadata)
        ids = client.request(command)
        if kind_of(client.next_event()) == "goodbye":
            return client.wait_for_end()
        code = code_of(client.reply(*ids))
        assert code == Code.OK or client.drain() == []
        client.cancel()
        return code

    return attempt


def unary(listener, method, request=b""):
    def attempt(broker, metadata):
        call = broker.dial(broker.addresses[listener]).unary_unary(f"/hawser.v1.{method}")
        try:
            call(request, PATIENCE, tuple(metadata.items()))
        except grpc.RpcError as error:
            return error.code()
        return Code.OK

    return attempt


PUBLICATION = pb.PublishRequest(publications=[publish("a.b").publish]).SerializeToString()
BAN = wire.field(1, b"nobody") + b"\x11" + struct.pack("<d", 60)

# Each way in, and the claim that opens it.
PATHS = {
    "publish": ("publish", on_stream(publish("a.b"))),
    "unary publish": ("publish", unary("grpc", "Broker/Publish", PUBLICATION)),
    "subscribe": ("subscribe", on_stream(subscribe("a.b"))),
    "pattern": ("subscribe", on_stream(subscribe("a.*"))),
    "since": ("subscribe", on_stream(subscribe("a.b", since=pb.Position()))),
    "last": ("subscribe", on_stream(subscribe("a.b", last=5))),
    "join": ("channels", on_stream(join("demo"))),
    "stats": ("admin", unary("admin", "Admin/GetStats")),
    "connections": ("admin", unary("admin", "Admin/ListConnections")),
    "topics": ("admin", unary("admin", "Admin/ListTopics")),
    "disconnect": ("admin", unary("admin", "Admin/Disconnect", wire.field(2, b"nobody"))),
    "bans": ("admin", unary("admin", "Admin/ListBans")),
    "ban": ("admin", unary("admin", "Admin/Ban", BAN)),
    "pool": ("admin", unary("admin", "Admin/ResizePool")),
}


def outcomes(broker, metadata):
    return {path: attempt(broker, metadata) for path, (_, attempt) in PATHS.items()}


def almighty(**changes):
    return {"exp": int(time.time()) + 3600} | ADDRESSED | PERMISSIONS | changes


def handmade(header, secret):
    """Signed with HMAC whatever the header says, as no JWT library would agree to."""

    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    body = b".".join(encode(json.dumps(part).encode()) for part in (header, almighty()))
    return (body + b"." + encode(hmac.digest(secret, body, "sha256"))).decode()


def with_claims_of(token, other):
    header, _, signature = token.split(".")
    return ".".join([header, other.split(".")[1], signature])


def same_key_longer_hash(signer):
    return jwt.encode(almighty(), signer.signing_key, signer.algorithm.replace("256", "384"))


# Each would be allowed everything, but for one fault. They take the broker's Signer.
BAD_TOKENS = {
    "empty": lambda _: "",
    "not a JWT": lambda _: "a.b.c",
    "expired": lambda signer: signer.token(**almighty(exp=time.time() - 1)),
    "no exp": lambda signer: signer.token(**almighty(exp=None)),
    "exp as text": lambda signer: signer.token(**almighty(exp="never")),
    "not valid yet": lambda signer: signer.token(**almighty(nbf=time.time() + 600)),
    "no audience": lambda signer: signer.token(**almighty(aud=None)),
    "other audience": lambda signer: signer.token(**almighty(aud=["hawser2"])),
    "no issuer": lambda signer: signer.token(**almighty(iss=None)),
    "other issuer": lambda signer: signer.token(**almighty(iss="login2")),
    "admin as text": lambda signer: signer.token(**almighty(admin="false")),
    "bad pattern": lambda signer: signer.token(**almighty(publish=["a.>.b"])),
    "unsigned": lambda _: jwt.encode(almighty(), None, "none"),
    "signature cut off": lambda signer: signer.token(**almighty()).rpartition(".")[0] + ".",
    "signature cut short": lambda signer: signer.token(**almighty())[:-8],
    "stray padding": lambda signer: signer.token(**almighty()).rpartition(".")[0] + ".A=AA",
    "claims replaced": lambda signer: with_claims_of(signer.token(), signer.token(**almighty())),
    "other type": lambda signer: handmade({"alg": "HS256", "typ": "dpop+jwt"}, signer.signing_key),
    "no algorithm": lambda signer: handmade({}, signer.verifying_key),
    "other algorithm": same_key_longer_hash,
}


@pytest.fixture(scope="module", params=ALGORITHMS)
def signer(request, tmp_path_factory):
    return Signer(tmp_path_factory.mktemp("keys"), request.param)


@pytest.fixture(scope="module")
def broker(signer):
    flags = ("--demo-channel", "--jwt-issuer", "login", "--jwt-audience", "hawser")
    with Broker(*signer.flags, *flags) as broker:
        broker.publish(publish("a.b", "history"), **bearer(signer.token(**almighty())))
        yield broker


def assert_shut_out(broker, metadata):
    assert outcomes(broker, metadata) == dict.fromkeys(PATHS, Code.UNAUTHENTICATED)


@pytest.mark.parametrize("others", [{}, ELSEWHERE], ids=["absent", "for other names"])
@pytest.mark.parametrize("granted", [*PERMISSIONS, "sub"])
def test_a_claim_opens_its_own_paths_and_no_others(broker, signer, granted, others):
    token = signer.token(**ADDRESSED | others | {granted: PERMISSIONS.get(granted, "ann")})
    assert outcomes(broker, bearer(token)) == {
        path: Code.OK if claim == granted else Code.PERMISSION_DENIED
        for path, (claim, _) in PATHS.items()
    }


def test_no_token_opens_nothing(broker):
    assert_shut_out(broker, {})


@pytest.mark.parametrize("fault", BAD_TOKENS)
def test_a_bad_token_opens_nothing(broker, signer, fault):
    assert_shut_out(broker, bearer(BAD_TOKENS[fault](signer)))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_another_keys_token_opens_nothing(broker, tmp_path, algorithm):
    assert_shut_out(broker, bearer(Signer(tmp_path, algorithm).token(**almighty())))


def test_a_public_key_is_no_secret_to_sign_with(broker, signer):
    metadata = bearer(handmade({"alg": "HS256", "typ": "JWT"}, signer.verifying_key))
    expected = Code.OK if signer.algorithm == "HS256" else Code.UNAUTHENTICATED
    assert outcomes(broker, metadata) == dict.fromkeys(PATHS, expected)


@pytest.mark.parametrize("header", [{"typ": None}, {"kid": "2027"}], ids=str)
def test_the_headers_of_identity_providers_are_accepted(broker, signer, header):
    claims = almighty(aud=["billing", "hawser"], exp=1e18, scope={"other": ["claims"]})
    broker.connect(**bearer(jwt.encode(claims, signer.signing_key, signer.algorithm, header)))


@pytest.mark.parametrize(
    ("grants", "inside", "outside"),
    [
        (["a.b"], ["a.b"], ["a", "a.bc", "a.b.c", "a.*", "*.b"]),
        (["a.*"], ["a.b", "a.*"], ["a", "a.>", "a.b.c", "*.*"]),
        (["a.>"], ["a.b.c", "a.*", "a.*.>", "a.>"], ["a", "ab.c", "*.b", ">"]),
        (["a.*", "a.*.>"], ["a.b", "a.b.>"], ["a.>"]),
        (">", ["a", "*", ">"], []),
    ],
    ids=str,
)
def test_a_pattern_must_lie_wholly_inside_one_grant(broker, signer, grants, inside, outside):
    client = broker.connect(**bearer(signer.token(**ADDRESSED, subscribe=grants)))
    client.call_all(map(subscribe, inside))
    for pattern in outside:
        client.refused(subscribe(pattern), Code.PERMISSION_DENIED)
    client.cancel()


def test_a_grant_for_one_topic_does_not_carry_its_neighbours(broker, signer):
    metadata = bearer(signer.token(**ADDRESSED, publish=["mine"]))
    commands = [publish("mine"), publish("theirs"), publish("mine")]
    assert broker.refusal(*commands, **metadata).code() == Code.PERMISSION_DENIED
    client = broker.connect(**metadata)
    codes = [code_of(client.reply(id)) for id in client.request(*commands)]
    assert codes == [Code.OK, Code.PERMISSION_DENIED, Code.OK]
