"""examples/nginx/nginx.conf, in front of a broker."""

import grpc
import pytest

from harness import MIB, PATIENCE, WEB, Cli, Code, pb, publish, subscribe, wait_until
from harness.keys import bearer
from harness.nginx import nginx_before
from harness.web import Refused, WebSocket, http_client

PAGE = "https://app.example.com"


@pytest.fixture
def token(signer):
    return signer.token(publish="a", subscribe="a")


@pytest.fixture
def broker(start_broker, signer):
    return start_broker(*signer.flags, *WEB, "--heartbeat", "200ms", "--allow-origin", PAGE)


@pytest.fixture
def nginx(broker, authority, tmp_path):
    """Its address. A default is cut short, to show that the example does not depend on it."""
    short = "client_body_timeout 1s;"
    with nginx_before([broker.address], authority, tmp_path, short, broker.web) as address:
        yield address


@pytest.fixture(autouse=True)
def route_through_nginx(broker, nginx, authority):
    broker.channel = broker.dial(nginx, authority.trusted())
    broker.web, broker.tls = nginx, authority.trusted().context


def test_a_stream_outlasts_nginxs_bounds_on_a_request(broker, token):
    reader = broker.connect(**bearer(token))
    reader.call(subscribe("a"))
    wait_until(lambda: reader.heartbeats >= 8)
    writer = broker.connect(**bearer(token))
    for _ in range(8):
        writer.call(publish("a", bytes(MIB)))
        assert len(reader.expect("message").data) == MIB


def test_calls_tokens_and_the_cli_pass(broker, nginx, authority, token, tmp_path):
    broker.publish(*[publish("a", bytes(MIB - 1024))] * 3, **bearer(token))
    assert broker.refusal(publish("a")).code() == Code.UNAUTHENTICATED
    (tmp_path / "token").write_text(token)
    flags = ("--server", nginx, "--tls-ca", authority.path, "--token-file", tmp_path / "token")
    Cli(broker).output("pub", "a", "hello", *flags)
    assert Cli(broker).output("sub", "a", "--last", 1, "--count", 1, *flags) == "hello\n"


def test_a_large_token_passes(broker, signer):
    broker.connect(**bearer(signer.token(groups=[f"{number:036}" for number in range(600)])))


def test_goodbyes_pass(broker, token):
    client, stranger = broker.connect(**bearer(token)), broker.open()
    assert stranger.wait_for_end() == Code.UNAUTHENTICATED
    assert stranger.expect("goodbye").cause == "rejected"
    broker.process.terminate()
    assert client.wait_for_end() == Code.UNAVAILABLE
    assert client.expect("goodbye").cause == "shutdown"
    assert broker.wait_for_exit() == 0


def test_what_needs_no_token_does_not_pass(broker):
    with pytest.raises(grpc.RpcError) as refusal:
        broker.channel.unary_unary("/grpc.health.v1.Health/Check")(b"", PATIENCE)
    assert refusal.value.code() == Code.UNIMPLEMENTED


def test_pages_and_posts_pass_and_origins_are_still_checked(broker, signer):
    token = bearer(signer.token(publish=">", subscribe=">"))
    with (
        WebSocket(broker.web, broker.tls, origin=PAGE, **token) as web,
        http_client(broker.web, broker.tls) as client,
    ):
        web.send(pb.ClientFrame(commands=[subscribe(">")]).SerializeToString())
        broker.wait_for_metric("hawser_subscriptions", 1)
        client.request("POST", "/publish/a//b%2F%25", bytes(MIB), token)
        assert client.getresponse().status == 200
        events = (event for frame in web for event in pb.ServerFrame.FromString(frame).events)
        assert next(event.message.topic for event in events if event.message.data) == "a//b/%"
    with pytest.raises(Refused, match="403"):
        WebSocket(broker.web, broker.tls, origin="https://evil.example", **token)
