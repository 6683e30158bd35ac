"""SIGHUP reads the config file again."""

import signal

import pytest

from harness import Cli, Code, code_of, join, perform, publish, subscribe, workers


def pool(broker):
    return [broker.metric(f"hawser_executor_{bound}_threads") for bound in ("min", "max")]


def test_without_a_file_it_changes_nothing(broker, client):
    assert "nothing to apply" in broker.reload()
    client.call(publish("a"))


def test_it_applies_what_it_can_and_names_what_needs_a_restart(start_broker, config):
    broker = start_broker(*config("max-workers = 8"))
    config('min-workers = 3\nmax-workers = 20\nheartbeat = "1s"\nredis = "redis://:hunter2@x"')
    said = broker.reload()
    assert "min-workers from 2 to 3; max-workers from 8 to 20" in said
    assert "need a restart: redis, heartbeat" in said
    assert "hunter2" not in said
    assert pool(broker) == [3, 20]
    assert broker.connect().welcome.heartbeat_interval_ms == 55_000

    config("")
    assert "restart" not in broker.reload()
    assert pool(broker) == [2, 64]


def test_flags_and_the_operators_own_resize_stand(start_broker, config):
    broker = start_broker(*config(""), "--max-headers", 1)
    Cli(broker).output("pool", "--max", 9)
    config("max-headers = 5\nmax-params = 5")
    assert "reloaded the options: max-params from 256 to 5\n" in broker.reload()
    assert pool(broker) == [2, 9]


@pytest.mark.parametrize(
    "mistake",
    [
        "max-wrokers = 1",
        "heartbeat = ",
        "min-workers = 30",
        'channel-workers = ["nowhere=1"]',
        'jwt-secret-file = "/nowhere"',
        'redis = "http://x"',
    ],
)
def test_a_bad_file_changes_nothing(start_broker, config, mistake):
    broker = start_broker(*config("max-workers = 8"))
    config(f"max-workers = 20\n{mistake}")
    assert "no option was reloaded" in broker.reload()
    assert pool(broker) == [2, 8]
    for name in ("hawser_reload_failures_total", "hawser_reload_failing"):
        assert broker.metric(name, source="config") == 1

    config("max-workers = 20")
    broker.reload()
    broker.wait_for_metric("hawser_reload_failing", 0)
    assert pool(broker) == [2, 20]


@pytest.mark.parametrize(
    ("limit", "commands"),
    [
        ("max-headers", [publish("a", headers={"a": "", "b": ""})]),
        ("max-params", [join("demo", a="", b="")]),
        ("max-params-size", [join("demo", ab="")]),
        ("max-subscriptions", [subscribe("a"), subscribe("b")]),
        ("max-channels", [join("demo", "a"), join("demo", "b")]),
        ("max-command-rate", [publish("a"), publish("a")]),
    ],
)
def test_a_limit_changes_for_connections_that_are_open(start_broker, config, limit, commands):
    broker = start_broker(*config(f"{limit} = 1"), "--demo-channel")
    client = broker.connect()
    *_, last = map(client.reply, client.request(*commands))
    assert f"(--{limit})" in last.error.message
    config("")
    broker.reload()
    client.call(commands[-1])


def test_a_channels_cap_is_raised_and_lifted_while_commands_wait(start_channel_server, config):
    broker = start_channel_server(*workers(8), *config('channel-workers = ["probe=1"]'))
    for _ in range(6):
        broker.connect().send(join("probe", on_joined="wait"))
    broker.wait_for_pool(active=1, queued=5)
    for text, active in [('channel-workers = ["probe=3"]', 3), ("", 6)]:
        config(text)
        broker.reload()
        broker.wait_for_pool(active=active, queued=6 - active)


def test_a_grant_that_is_taken_away_stops_the_messages(start_channel_server, config):
    broker = start_channel_server(*config('allow-topics = ["old", "kept"]'))
    loser, own_grant, bystander = (broker.connect(may_subscribe=t) for t in ("x", "old", "x"))
    loser.call(subscribe("old"))
    own_grant.call(subscribe("old"))
    bystander.call_all([subscribe("kept"), join("probe", stream="old")])
    config('allow-topics = ["kept", "new"]')
    broker.reload()

    broker.publish(publish("old"), may_publish="old")
    goodbye = loser.expect("goodbye")
    assert ("--allow-topics" in goodbye.reason, goodbye.reconnect) == (True, True)
    own_grant.next("message")
    bystander.next("message")
    bystander.call(publish("new"))
    bystander.refused(publish("old"), Code.PERMISSION_DENIED)


def test_the_log_level_changes_and_the_change_is_on_record(start_broker, config):
    broker = start_broker(*config(""), "--demo-channel")
    config('log-level = "debug"')
    assert "log-level from info to debug" in broker.reload()
    broker.connect().send_bytes(b"\xff")
    broker.wait_for_log("debug: connection")
    config('log-level = "error"')
    assert "log-level from debug to error" in broker.reload()
    broker.process.terminate()
    assert broker.wait_for_exit() == 0
    assert "shutting down" not in broker.log


def test_sighup_during_a_shutdown_does_no_harm(start_channel_server, gate):
    broker = start_channel_server()
    client = broker.connect()
    _, id = client.request(join("probe"), perform("probe", "obey", "wait"))
    broker.wait_for_pool(active=1, queued=0)
    broker.process.terminate()
    broker.wait_for_log("shutting down")
    broker.process.send_signal(signal.SIGHUP)
    gate.open()
    assert code_of(client.reply(id)) == Code.OK
    assert broker.wait_for_exit() == 0
