"""Finding the one command that was slow or failed, and following it to a backend."""

import json
import re

import pytest

from harness import Cli, Code, code_of, join, leave, pb, perform, publish, subscribe, workers
from harness.backend import effects
from harness.web import grpc_only
from hawser.v1.backend_pb2 import ConnectResponse

TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def traced(command, traceparent=TRACE):
    command.traceparent = traceparent
    return command


def slow(broker, *flags):
    return Cli(broker).json("slow", *flags)["commands"]


def test_a_slow_command_is_listed_and_logged_with_its_wait_and_its_run(start_channel_server):
    broker = start_channel_server("--demo-channel", "--slow-command", "200ms", *workers(2))
    ann = broker.connect(user="ann")
    ann.call(join("demo"))
    ann.call_all([traced(perform("demo", "sleep", 300)), perform("demo", "echo")])
    held_up, culprit = slow(broker, "--limit", 2)
    id = ann.welcome.connection_id
    assert (culprit["action"], culprit["identity"], culprit["connection_id"]) == (
        "sleep",
        "ann",
        id,
    )
    assert (culprit["traceparent"], culprit["error"]) == (TRACE, "")
    assert culprit["run_seconds"] >= 0.3
    assert (held_up["action"], held_up["traceparent"]) == ("echo", "")
    assert held_up["wait_seconds"] >= 0.3
    line = rf'slow command: demo#sleep by "ann" on connection {id} waited .* ran for .*{TRACE}'
    assert re.search(line, broker.log)
    assert re.search(rf"demo#sleep +ann +{id} .*{TRACE}", Cli(broker).output("slow"))
    assert slow(broker, "--identity", "bob") == []


def test_a_backend_that_times_out_is_logged_with_action_identity_and_connection(backend, front):
    backend.script |= {"Connect": ConnectResponse(identity="ann"), "act": backend.hang}
    broker = front(
        *("--connect-backend", backend.address, "--backend-timeout", "1s", "--log-format", "json")
    )
    client = broker.connect()
    client.call(join("app"))
    client.refused(traced(perform("app", "act")), Code.DEADLINE_EXCEEDED)
    [line] = [json.loads(line) for line in broker.log.splitlines() if "app#act" in line]
    assert (line["level"], line["action"], line["identity"]) == ("warning", "app#act", "ann")
    assert (line["connection"], line["traceparent"]) == (client.welcome.connection_id, TRACE)
    assert line["error"].startswith("DEADLINE_EXCEEDED") and line["run_seconds"] >= 1


def test_a_flood_of_failures_makes_few_lines_and_hides_nothing_else(broker, client):
    client.refused(join("demo", "x" * 300), Code.INVALID_ARGUMENT)
    for _ in range(10):
        client.send(*[publish("a.*")] * 5000)
    client.drain()
    assert broker.metric("hawser_commands_total", action="publish", outcome="refused") == 50_000
    # Three in 5 s, for as long as a test may wait.
    assert 1 <= broker.log.count("broker#publish") <= 21
    assert slow(broker, "--limit", 2000)[-1]["action"] == "joined"


def test_refused_clients_unary_calls_and_ticks_are_listed_too(start_channel_server):
    broker = start_channel_server()
    broker.open(user="eve", on_connect="reject", traceparent=TRACE).wait_for_end()
    broker.refusal(publish("a"), user="cron", traceparent=TRACE)
    broker.connect(user="tim").call(join("ticker", on_tick="unavailable"))
    broker.wait_for_log("ticker#tick")
    found = {c["identity"]: (c["action"], c["traceparent"]) for c in slow(broker, "--limit", 2000)}
    assert found == {"eve": ("connect", TRACE), "cron": ("publish", TRACE), "tim": ("tick", "")}
    assert broker.metric("hawser_errors_total", code="PERMISSION_DENIED") == 2


@grpc_only("an HTTP header cannot carry control characters")
def test_clients_text_stays_text_and_off_the_http_port(start_channel_server):
    broker = start_channel_server()
    client = broker.connect(**{"user-bin": b"secret\x1b[2J\nann"})
    client.refused(publish("secret.topic"), Code.PERMISSION_DENIED)
    for text in Cli(broker).output("slow"), broker.log:
        assert r"secret\x1b[2J\x0aann" in text and "\x1b" not in text
    for path in "/metrics", "/status.json", "/history.json":
        assert "secret" not in broker.get(path)[1]


def test_a_traceparent_reaches_the_handler_of_its_own_command_alone(start_channel_server):
    broker = start_channel_server()
    ask = perform("probe", "traceparent")
    commands = [traced(join("probe")), ask, traced(perform("probe", "traceparent")), ask]
    replies = broker.connect().call_all(commands)
    assert [reply.data.decode() for reply in replies] == ["", "", TRACE, ""]
    assert (
        Cli(broker).output("perform", "probe", "traceparent", "--traceparent", TRACE)
        == TRACE + "\n"
    )


def test_a_traceparent_reaches_the_backend_as_a_field_and_as_metadata(backend, front):
    backend.script["act"] = effects({"reply": b"done"})
    client = front("--connect-backend", backend.address).connect(traceparent=TRACE)
    client.call_all([traced(command) for command in (join("app"), perform("app", "act"))])
    client.call_all([perform("app", "echo"), traced(leave("app"))])
    for name in "Join", "act", "Leave":
        assert backend.calls[name][0].traceparent == backend.metadata[name]["traceparent"] == TRACE
    assert backend.metadata["Connect"]["traceparent"] == TRACE
    assert "traceparent" not in backend.metadata["echo"]


@pytest.mark.parametrize("bad", ["x", TRACE.upper(), TRACE + "\r\nx-admin: 1", TRACE * 1000])
def test_a_malformed_traceparent_fails_its_command_and_goes_no_further(backend, front, bad):
    broker = front("--allow-topics", ">")
    client = broker.connect(traceparent="a header that is malformed is ignored")
    client.call(join("app"))
    for command in perform("app", "act"), subscribe("a"), publish("a"):
        assert "traceparent" in client.refused(traced(command, bad), Code.INVALID_ARGUMENT)
    assert backend.calls["act"] == []
    assert [command["traceparent"] for command in slow(broker)] == [""] * 3
    assert client.call(perform("app", "act")).error == pb.Error()


def test_traced_publishes_keep_their_order_among_others(client):
    commands = [
        publish("a", 0),
        traced(publish("a", 1)),
        traced(publish("a"), "x"),
        publish("a", 2),
    ]
    replies = [client.reply(id) for id in client.request(*commands)]
    assert [reply.position.offset for reply in replies] == [1, 2, 0, 3]
    assert code_of(replies[2]) == Code.INVALID_ARGUMENT


def test_backends_get_a_connection_id_that_no_other_broker_uses(backend, front):
    clients = [front("--connect-backend", backend.address).connect() for _ in range(3)]
    for client in clients:
        client.call(join("app"))
    ids = [client.welcome.connection_id for client in clients]
    assert len(set(ids)) == 3
    for name in "Connect", "Join":
        assert [call.connection_id for call in backend.calls[name]] == ids
