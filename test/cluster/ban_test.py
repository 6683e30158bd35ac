"""A ban holds on every broker, and outlives them."""

import pytest

from harness import Cli, Code, publish, wait_until
from harness.keys import Signer, bearer


def gets_in(node, user):
    return node.open(user=user).next_event().HasField("welcome")


def banned(node):
    return [ban["identity"] for ban in Cli(node).json("ban")["bans"]]


def test_a_ban_ends_connections_and_refuses_new_ones_until_it_is_lifted(nodes):
    here, there = nodes
    clients = [node.connect(user="eve") for node in (here, there, there)]
    bystander = there.connect(user="ann")
    assert Cli(here).output("ban", "eve", "--for", "1h", "--reason", "spam") == "disconnected 3\n"
    for client in (*clients, here.open(user="eve"), there.open(user="eve")):
        assert client.wait_for_end() == Code.PERMISSION_DENIED
        goodbye = client.next("goodbye")
        assert goodbye.reason.startswith("this identity is banned until 20")
        assert (goodbye.reason.endswith(": spam"), goodbye.reconnect) == (True, False)
    assert there.refusal(publish("a"), user="eve").code() == Code.PERMISSION_DENIED
    bystander.call(publish("a"))

    (ban,) = Cli(there).json("ban", "--list")["bans"]
    assert ban["end_unix_seconds"] - ban["start_unix_seconds"] == pytest.approx(3600, abs=1)
    assert Cli(there).output("ban").splitlines()[1].split()[::3] == ["eve", "spam"]
    assert Cli(there).output("ban", "eve", "--lift") == "lifted\n"
    assert (gets_in(here, "eve"), gets_in(there, "eve"), banned(here)) == (True, True, [])
    assert "is not banned" in Cli(here).run("ban", "eve", "--lift").stderr

    Cli(here).output("ban", "eve", "--for", "1h")
    Cli(there).output("ban", "eve", "--for", "200ms")
    wait_until(lambda: gets_in(here, "eve"))
    assert banned(there) == []


def test_a_mistaken_ban_is_refused(broker):
    for arguments in (
        ["eve"],
        ["--for", "1h"],
        ["eve", "--lift", "--for", "1h"],
        ["eve", "--list"],
    ):
        assert Cli(broker).run("ban", *arguments).returncode == 2
    for cause, arguments in {
        "1 to 255 bytes": ["e" * 256, "--for", "1h"],
        "more than no time": ["eve", "--for", "0s"],
        "ten years": ["eve", "--for", "100000h"],
        "at most 255": ["eve", "--for", "1h", "--reason", "r" * 256],
    }.items():
        assert cause in Cli(broker).run("ban", *arguments).stderr
    assert banned(broker) == []


def test_a_banned_operator_cannot_lift_the_ban(start_broker, tmp_path):
    signer = Signer(tmp_path)
    broker = start_broker(*signer.flags)
    token = signer.token(sub="eve", admin=True)
    Cli(broker, signer.token(admin=True)).output("ban", "eve", "--for", "1h")
    assert "banned" in Cli(broker, token).run("ban", "eve", "--lift").stderr
    assert broker.refusal(**bearer(token)).code() == Code.PERMISSION_DENIED


def test_a_ban_outlives_every_broker_and_all_else_in_redis(redis, start_node):
    first = start_node()
    for name in ("eve", "pardoned"):
        Cli(first).output("ban", name, "--for", "2400h")
    Cli(first).output("ban", "pardoned", "--lift")
    first.kill()
    lasting = [key for key in redis.all_keys() if redis("TTL", key) > 2399 * 3600]
    assert len(lasting) == 1
    redis("DEL", *set(redis.all_keys()) - set(lasting))

    second = start_node()
    assert (gets_in(second, "eve"), gets_in(second, "pardoned")) == (False, True)
    second.publish(publish("a"))
    assert redis("TTL", *lasting) > 2399 * 3600


def test_brokers_give_redis_the_bans_that_it_has_lost_or_missed(redis, node, start_node):
    other = start_node()
    Cli(node).output("ban", "lost", "--for", "1h")
    client = other.connect(user="missed")
    with redis.down():
        result = Cli(node).run("ban", "missed", "--for", "1h")
        assert (result.returncode, "it holds on this broker" in result.stderr) == (1, True)
        assert not gets_in(node, "missed")
    assert "banned" in client.next("goodbye").reason
    assert banned(start_node()) == ["lost", "missed"]


def test_a_broker_that_was_cut_off_learns_what_it_missed(node, start_node, proxy):
    remote = start_node(via=proxy)
    Cli(node).output("ban", "pardoned", "--for", "1h")
    with proxy.down():
        Cli(node).output("ban", "pardoned", "--lift")
        Cli(node).output("ban", "eve", "--for", "1h")
    wait_until(lambda: banned(remote) == ["eve"])
    assert banned(node) == ["eve"]


def test_redis_forgets_a_ban_that_has_ended(redis, node):
    Cli(node).output("ban", "eve", "--for", "1s")
    (state,) = (key for key in redis.all_keys() if key.endswith(":state"))
    wait_until(lambda: redis("HEXISTS", state, "ban:eve") == 0)
