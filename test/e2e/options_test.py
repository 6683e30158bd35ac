"""Options from flags, the environment and TOML, and what stops start-up."""

import pytest

from harness import SERVER, Code, built, failure, join, publish, run


@pytest.fixture
def config(tmp_path):
    """Writes a configuration file, and returns the flags that load it."""

    def write(text):
        path = tmp_path / "hawser.toml"
        path.write_bytes(text.encode())
        return "--config", path

    return write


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
