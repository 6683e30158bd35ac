"""The admin service, through the commands that operators use."""

import json
import subprocess

import pytest

from harness import Cli, Code, join, perform, publish, subscribe, workers
from harness.web import grpc_only


@pytest.fixture
def jammed(start_channel_server):
    """Both workers are stuck. Its clients have 0, 4 and 2 commands queued."""
    broker = start_channel_server(*workers(2))
    broker.clients = [broker.connect(user=user) for user in ("idle", "busy", "busy")]
    for client, count in zip(broker.clients[1:], (5, 3), strict=True):
        client.call(join("probe"))
        for _ in range(count):
            client.send(perform("probe", "obey", "wait"))
    broker.wait_for_pool(active=2, queued=6)
    return broker


def test_stats_answer_while_the_pool_is_jammed(jammed):
    stats = Cli(jammed).json("stats")
    assert (stats["now"]["active_threads"], stats["now"]["queue_length"]) == (2, 6)
    assert [handler["action"] for handler in stats["running"]] == ["obey", "obey"]
    assert "2 active of 2 threads" in Cli(jammed).output("stats")


def test_stats_repeat_when_watched(broker):
    with Cli(broker).background("stats", "--watch", "--json", stdout=subprocess.PIPE) as watch:
        first, second = (json.loads(watch.stdout.readline()) for _ in range(2))
    assert first["uptime_seconds"] < second["uptime_seconds"]


def test_connections_are_sorted_filtered_and_paged(jammed):
    def queued(*flags):
        page = Cli(jammed).json("connections", *flags)
        return [connection["queued_commands"] for connection in page["connections"]]

    assert queued() == [0, 4, 2]
    assert queued("--sort", "queued") == [4, 2, 0]
    assert queued("--sort", "queued", "--offset", 1, "--limit", 1) == [2]
    assert queued("--offset", 9) == []
    assert queued("--identity", "idle") == [0]
    assert "2 more; add --offset 1" in Cli(jammed).run("connections", "--limit", 1).stderr


@grpc_only("an HTTP header cannot carry control characters")
def test_an_identity_cannot_drive_the_operators_terminal(start_channel_server):
    broker = start_channel_server()
    broker.connect(**{"user-bin": b"a\x1b[2J\nb"})
    assert Cli(broker).output("connections").splitlines()[1].endswith(r"a\x1b[2J\x0ab")


def test_topics_are_listed_across_pages(broker, client):
    client.send(*[publish(f"t.{n:04}") for n in range(4500)], publish("t.0007"))
    client.call(subscribe("other"))

    def names(*flags):
        return [topic["name"] for topic in Cli(broker).json("topics", *flags)["topics"]]

    assert names("t.*", "--limit", 9999) == [f"t.{n:04}" for n in range(4500)]
    assert names("--sort", "messages", "--limit", 1) == ["t.0007"]
    assert names("--sort", "subscribers", "--limit", 1) == ["other"]


def test_disconnecting_an_identity_ends_its_connections_and_their_queued_frames(jammed, gate):
    output = Cli(jammed).output("disconnect", "--identity", "busy", "--reason", "enough")
    assert output == "disconnected 2\n"
    gate.open()
    for client in jammed.clients[1:]:
        goodbye = client.next("goodbye")
        assert (goodbye.reason, goodbye.reconnect, goodbye.last_sequence) == ("enough", False, 2)
        assert client.wait_for_end() == Code.ABORTED
    jammed.wait_for_metric("hawser_connections", 1)
    assert jammed.metric("hawser_disconnects_total", reason="kicked") == 2


def test_the_pool_is_resized_live_both_ways(jammed, gate):
    hawser = Cli(jammed)
    assert hawser.output("pool", "--min", 6) == "min 6, max 6\n"
    jammed.clients[0].call(join("probe"))
    assert hawser.output("pool", "--max", 1) == "min 1, max 1\n"
    jammed.wait_for_metric("hawser_executor_threads", 2)
    gate.open()
    jammed.wait_for_metric("hawser_executor_threads", 1)
    jammed.wait_for_pool(active=0, queued=0)


@pytest.mark.parametrize(
    ("command", "code", "cause"),
    [
        (("pool", "--min", 9, "--max", 3), 1, "minimum <= maximum"),
        (("pool", "--max", 4_000_000_000), 1, "4096"),
        (("disconnect", 12345), 1, 'no connection "12345"'),
        (("disconnect",), 2, "either"),
        (("topics", ">.a"), 1, "last token"),
        (("stats", "--server", "127.0.0.1:1"), 1, "cannot reach"),
        (("load", "--channel", "demo", "--action", "nope"), 1, 'no action "nope"'),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(broker, command, code, cause):
    result = Cli(broker).run(*command)
    assert (result.returncode, cause in result.stderr) == (code, True), result.stderr


def test_the_clients_listener_has_no_admin_service(broker):
    assert "--admin-listen" in Cli(broker).run("stats", "--server", broker.address).stderr
    wrong_way = Cli(broker).run("pub", "a", "b", "--server", broker.addresses["admin"])
    assert "other listener" in wrong_way.stderr


def test_load_sends_what_it_was_asked_to(broker):
    output = Cli(broker).output("load", "--rate", 2000, "--duration", "0.25s", "--subscribers", 3)
    counts = [line.split()[:2] for line in output.splitlines()]
    assert counts == [["sent", "500"], ["answered", "500"], ["delivered", "1500"]]
    assert broker.metric("hawser_messages_published_total") == 500


def test_a_kicked_client_is_told_although_its_handler_is_stuck(jammed):
    client = jammed.clients[1]
    Cli(jammed).output("disconnect", client.welcome.connection_id)
    assert client.next("goodbye").last_sequence == 6
    assert client.wait_for_end() == Code.ABORTED


def test_a_kick_stops_the_frame_that_is_running(broker, client):
    client.send(join("demo"), *[perform("demo", "sleep", 1000)] * 500)
    broker.wait_for_metric("hawser_handler_duration_seconds_count", 1, action="joined")
    Cli(broker).output("disconnect", client.welcome.connection_id)
    assert client.next("goodbye").last_sequence == 501
    broker.wait_for_pool(active=0, queued=0)
