"""Reaching Redis: URLs, passwords and TLS."""

import re
import urllib.parse
from pathlib import Path

import pytest
from observing import attendee, subscriber, wait_until_up
from recording import restore
from redis_server import free_port

from harness import Cli, Code, failure, pb, publish, subscribe
from harness.keys import Certificate

SECRET = "hunter2"
PASSWORD = f"{SECRET}@:/%+"
IN_URL = urllib.parse.quote(PASSWORD, safe="")


def assert_works(node):
    assert node.get("/readyz")[0] == 200, node.log
    reader = subscriber(node, "a")
    node.publish(publish("a"))
    reader.expect("message")


def all_that_it_shows(node):
    pages = [node.get(path)[1] for path in ("/", "/status.json", "/metrics", "/readyz")]
    return "\n".join([*pages, Cli(node).output("stats", "--json"), node.log])


@pytest.fixture
def password_file(tmp_path):
    path = tmp_path / "password"
    path.write_text(PASSWORD + "\n")
    return path


@pytest.mark.parametrize("user", ["", "ann"])
@pytest.mark.parametrize("source", ["url", "file", "variable"])
def test_a_password_is_taken_and_never_shown(
    start_redis, start_broker, password_file, user, source
):
    redis = start_redis(
        f"user ann on >{PASSWORD} ~hawser:* &* +@all", password="another" if user else PASSWORD
    )
    in_url = f":{IN_URL}" if source == "url" else ""
    node = start_broker(
        *("--redis", f"redis://{user}{in_url}@{redis.address}"),
        *(("--redis-password-file", password_file) if source == "file" else ()),
        env={"HAWSER_REDIS_PASSWORD": PASSWORD if source == "variable" else None},
    )
    assert_works(node)
    assert SECRET not in all_that_it_shows(node)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("user ann on >another", "WRONGPASS"), ('rename-command AUTH ""', "unknown command")],
)
def test_a_refused_password_is_explained_but_not_shown(start_redis, start_broker, setting, cause):
    node = start_broker("--redis", f"redis://ann:{IN_URL}@{start_redis(setting).address}")
    refusal = node.refusal(publish("a"))
    assert (refusal.code(), cause in refusal.details()) == (Code.UNAVAILABLE, True)
    assert cause in node.log
    assert SECRET not in refusal.details() + all_that_it_shows(node)


@pytest.mark.parametrize(
    "url",
    ["http://:{}@127.0.0.1:1", "redis://:{}@127.0.0.1:port", "redis://{}@127.0.0.1:1"],
)
def test_a_bad_url_stops_start_up_and_is_not_quoted(url):
    said = failure("--redis", url.format(SECRET))
    assert ("--redis" in said, SECRET in said) == (True, False)


def test_sentinels_have_their_own_password_and_one_is_enough(
    redis, start_redis, start_broker, password_file
):
    monitor = f"sentinel monitor main 127.0.0.1 {redis.port} 1"
    dead, alive = (start_redis(monitor, program="redis-sentinel", password=PASSWORD) for _ in "12")
    dead.kill()
    assert_works(
        start_broker(
            *("--redis", "redis://main", "--redis-sentinel-password-file", password_file),
            *("--redis-sentinel", dead.address, "--redis-sentinel", alive.address),
        )
    )


def test_tls_needs_a_trusted_certificate_for_that_host(tmp_path, start_redis, start_broker):
    authority, stranger = Certificate(tmp_path, "authority"), Certificate(tmp_path, "stranger")
    certificate, port = authority.issue("redis"), free_port()
    start_redis(
        f"tls-port {port}",
        f"tls-cert-file {certificate.path}",
        f"tls-key-file {certificate.key}",
        "tls-auth-clients no",
    )

    def start(host, trusted):
        return start_broker("--redis", f"rediss://{host}:{port}", "--redis-tls-ca", trusted.path)

    assert_works(start("127.0.0.1", authority))
    for node in start("127.0.0.1", stranger), start("localhost", authority):
        assert "certificate verify failed" in node.get("/readyz")[1]

    node = start("127.0.0.1", stranger)
    stranger.path.write_bytes(stranger.path.read_bytes() + authority.path.read_bytes())
    wait_until_up(node)


def test_a_redis_on_its_default_tls_settings_is_shown_a_certificate(
    start_redis, start_broker, authority
):
    own, theirs, port = authority.issue("broker"), authority.issue("redis"), free_port()
    start_redis(
        f"tls-port {port}",
        f"tls-cert-file {theirs.path}",
        f"tls-key-file {theirs.key}",
        f"tls-ca-cert-file {authority.path}",
    )
    flags = ("--redis", f"rediss://127.0.0.1:{port}", "--redis-tls-ca", authority.path)
    assert start_broker(*flags).get("/readyz")[0] == 503
    assert_works(start_broker(*flags, "--redis-tls-cert", own.path, "--redis-tls-key", own.key))
    assert "go together" in failure(*flags, "--redis-tls-cert", own.path)


@pytest.mark.parametrize("kind", ["redis", "redis_cluster"])
def test_the_acl_that_the_docs_give_is_enough(request, start_broker, kind):
    redis = request.getfixturevalue(kind)
    servers = getattr(redis, "nodes", [redis])
    manual = (Path(__file__).parents[2] / "docs/cluster.md").read_text()
    rule = re.search(r"^ACL SETUSER hawser on >PASSWORD [^`]*", manual, re.MULTILINE)[0]
    for server in servers:
        server(*rule.split())
    if kind == "redis":
        restore("layout_v1.json.gz", redis)
    url = f"redis://hawser:PASSWORD@{servers[0].address}"
    here, there = (start_broker("--redis", url, "--redis-max-size", "4MiB") for _ in "12")

    wild, member = subscriber(there, "quiet.*"), attendee(there, "room")
    here.publish(publish("quiet.a"))
    wild.expect("message")
    for _ in range(30):
        here.publish(*(publish(f"chatty.{n}", bytes(100_000)) for n in range(10)))
    assert subscriber(here, "quiet.a", last=1).expect("message").offset == 1
    guest = attendee(here, "room")
    guest.client.call(subscribe("room", presence=pb.PRESENCE_JOIN))
    member.wait_for({"#" + guest.client.welcome.connection_id})
    here.process.terminate()
    assert here.wait_for_exit() == 0
    member.wait_for(set())
    assert Cli(there).output("disconnect", "--identity", "ann") == "disconnected 0\n"
    assert [server("ACL", "LOG") for server in servers] == [[]] * len(servers)


def test_a_new_password_is_used_once_the_link_drops(start_redis, start_broker, password_file):
    redis = start_redis(f"user ann on >{PASSWORD} ~hawser:* &* +@all")
    node = start_broker(
        "--redis", f"redis://ann@{redis.address}", "--redis-password-file", password_file
    )
    redis("ACL", "SETUSER", "ann", "resetpass", ">renewed")
    password_file.write_text("renewed\r\n")
    redis("CLIENT", "KILL", "USER", "ann")
    node.wait_for_log("connected to Redis", count=2)

    password_file.write_text("")  # The last good one stays.
    node.wait_for_metric("hawser_reload_failing", 1, source="redis-password")
    redis("CLIENT", "KILL", "USER", "ann")
    node.wait_for_log("connected to Redis", count=3)
    assert_works(node)


def test_a_new_password_reaches_the_sentinel(redis, start_redis, start_broker, password_file):
    monitor = f"sentinel monitor main 127.0.0.1 {redis.port} 1"
    sentinel = start_redis(monitor, program="redis-sentinel", password="renewed")
    node = start_broker(
        *("--redis", "redis://main", "--redis-sentinel", sentinel.address),
        *("--redis-sentinel-password-file", password_file),
    )
    assert "WRONGPASS" in node.get("/readyz")[1]
    password_file.write_text("renewed")
    wait_until_up(node)
