"""Options from flags, the environment and TOML, and what stops start-up."""

import select
import socket

import pytest

from harness import ANY_PORTS, SERVER, Code, built, failure, join, publish, run


def max_workers(broker):
    return broker.metric("hawser_executor_max_threads")


def test_flags_beat_the_environment_which_beats_the_file(start_broker, config):
    file, env = config("max-workers = 5"), {"HAWSER_MAX_WORKERS": "6"}
    assert max_workers(start_broker()) == 64
    assert max_workers(start_broker(*file)) == 5
    assert max_workers(start_broker(*file, env=env)) == 6
    assert max_workers(start_broker("--max-workers", 7, *file, env=env)) == 7


def test_a_lower_maximum_alone_lowers_the_minimum(start_broker):
    broker = start_broker("--max-workers=1")
    broker.connect().call(publish("a"))
    assert broker.metric("hawser_executor_threads") == 1


@pytest.mark.parametrize(
    "text",
    [
        "max_workers = 5",
        "\ufeffmax-workers = 5\n",
        "# From Notepad\r\n\r\nmax-workers = 5\r\n",
        '  "max-workers"=5  # é\n',
    ],
    ids=["underscore", "BOM", "CRLF", "quoted key"],
)
def test_an_ordinary_file_is_read(start_broker, config, text):
    assert max_workers(start_broker(*config(text))) == 5


def test_a_file_takes_units_switches_and_lists(start_broker, config):
    text = """
        max-message-size = "2 KiB"
        heartbeat = "1m30s"
        demo-channel = true
        allow-topics = ["a", "b.*"]
    """
    client = start_broker(*config(text), program=built("examples/chat/chat")).connect(user="ann")
    assert (client.welcome.max_message_size, client.welcome.heartbeat_interval_ms) == (2048, 90_000)
    client.call_all([join("demo"), publish("a", bytes(2048)), publish("b.c")])
    client.refused(publish("a", bytes(2049)), Code.RESOURCE_EXHAUSTED)


def test_the_environment_can_turn_a_switch_off(start_broker, config):
    broker = start_broker(*config("demo-channel = true"), env={"HAWSER_DEMO_CHANNEL": "false"})
    broker.connect().refused(join("demo"), Code.NOT_FOUND)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("max-wrokers = 5", "max-wrokers"),
        ("[pool]\nmax-workers = 5", "pool"),
        ('max-workers = "many"', "max-workers"),
        ("max-workers = 2.5", "max-workers"),
        ("max-workers = [1, 2]", "max-workers"),
        ("heartbeat = 30", "heartbeat"),
        ("max-workers = ", "hawser.toml"),
    ],
)
def test_a_mistake_in_the_file_is_named(config, text, named):
    assert named in failure(*config(text))


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    for path in (tmp_path / "missing.toml", tmp_path):
        assert str(path) in failure("--config", path)


@pytest.mark.parametrize(
    "flags",
    [
        "--max-wrokers 5",
        "--max-workers 0",
        "--max-workers -1",
        "--max-workers 5x",
        "--max-workers 99999999999999999999",
        "--min-workers 9 --max-workers 3",
        "--max-pending 5parsecs",
        "--history-ttl 5",
        "--allow-topics a.>.b",
        "--log-level loud",
        "--listen 127.0.0.1:99999",
    ],
)
def test_a_bad_flag_is_named(flags):
    assert flags.split()[0].removeprefix("--") in failure(*flags.split())


def test_a_bad_variable_is_named():
    assert "HAWSER_MAX_WORKERS" in failure(env={"HAWSER_MAX_WORKERS": "many"})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("HAWSER_JWT_SECRETFILE", "HAWSER_JWT_SECRET_FILE"),
        ("HAWSER_JWT_SECRET", "HAWSER_JWT_SECRET_FILE"),
        ("HAWSER_TLS_CERT_FILE", "HAWSER_TLS_CERT"),
        ("HAWSER_REDIS_URL", "HAWSER_REDIS"),
        ("HAWSER_MAX_WROKERS", "HAWSER_MAX_WORKERS"),
        ("HAWSER_WORKERS_MAX", "HAWSER_MAX_WORKERS"),
        ("HAWSER_CONFIG_FILE", "HAWSER_CONFIG"),
        ("hawser_listen", "HAWSER_LISTEN"),
    ],
)
def test_a_variable_close_to_an_option_stops_start_up(typed, meant):
    said = failure(env={typed: "hunter2"})
    assert f"{typed}: unknown variable; did you mean {meant}?" in said
    assert "hunter2" not in said


def test_the_variables_of_kubernetes_and_of_the_cli_are_left_alone(start_broker):
    endings = ("PORT", "SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_HTTP", "PORT_50051_TCP_ADDR")
    services = ("", "REDIS_", "ADMIN_", "HTTP_", "BACKEND_")
    names = [service + ending for service in services for ending in endings]
    names += ["SERVER", "ADMIN", "TOKEN", "TOKEN_FILE", "TLS_CA", "URL", "VERSION"]
    start_broker(env={f"HAWSER_{name}": "x" for name in names}).connect().call(publish("a"))


def test_a_name_that_does_not_resolve_exits_with_the_code_that_systemd_retries():
    result = run(SERVER, "--listen", "hawser.invalid:0", env=ANY_PORTS)
    assert (result.returncode, "cannot resolve" in result.stderr) == (1, True)


def test_check_reports_every_mistake_at_once(config, authority, stranger, tmp_path):
    text = f"""
        max-wrokers = 5
        heartbeat = 30
        allow-topics = ["a.>.b", "fine", "c.>.d"]
        listen = "0.0.0.0:1"
        admin-listen = "nowhere"
        tls-cert = "{authority.path}"
        tls-key = "{stranger.key}"
        backend-tls-ca = "{tmp_path}/missing"
        channel-backend = ["app=http://x"]
        channel-workers = ["other=1"]
        redis = "http://x"
        redis-prefix = "a b"
        [pool]
    """
    result = run(SERVER, "--check", *config(text), "--lisen", "x", env={"HAWSER_TLSKEY": "x"})
    mistakes = (
        "--lisen: unknown option; did you mean listen?",
        "HAWSER_TLSKEY",
        "hawser.toml:2: max-wrokers: unknown option; did you mean max-workers?",
        "hawser.toml:3: heartbeat",
        "a.>.b",
        "c.>.d",
        "--listen: 0.0.0.0 is not a loopback address",
        "--admin-listen",
        "does not belong",
        "--backend-tls-ca: cannot read",
        "--channel-backend",
        "--channel-workers",
        "--redis:",
        "--redis-prefix",
        "hawser.toml:14: pool",
    )
    lines = result.stderr.splitlines()
    assert [mistake for mistake in mistakes if not any(mistake in line for line in lines)] == []
    assert (result.returncode, len(lines)) == (2, len(mistakes))


def test_check_passes_good_options_and_touches_no_network(broker, authority):
    with socket.create_server(("127.0.0.1", 0)) as peer:
        address = f"127.0.0.1:{peer.getsockname()[1]}"
        peers = ("--redis", f"redis://{address}", "--connect-backend", address)
        listeners = ("--listen", broker.address, "--http-listen", "hawser.invalid:1")
        result = run(SERVER, "--check", *peers, *listeners, *authority.flags)
        assert (result.returncode, result.stderr) == (0, "")
        assert select.select([peer], [], [], 0)[0] == []


def test_help_lists_the_options():
    result = run(SERVER, "--help")
    assert result.returncode == 0
    for flag in ("--config", "--listen", "--max-workers", "--history-ttl", "--demo-channel"):
        assert flag in result.stdout


def test_version_is_the_one_that_clients_are_told(client):
    result = run(SERVER, "--version")
    assert result.returncode == 0
    assert client.welcome.server_version in result.stdout.split()


@pytest.mark.parametrize(("flag", "listener"), [("--listen", "grpc"), ("--http-listen", "http")])
def test_a_port_in_use_is_a_clear_error(broker, flag, listener):
    address = broker.addresses[listener]
    error = failure(flag, address)
    assert address in error
    assert "in use" in error
