"""The hawser command, as a shell script meets it."""

import base64
import codecs
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import built, publish, run, subscribe, wait_until

HAWSER = built("client/hawser")
FAILURE, USAGE, GAP = 1, 2, 3


def hawser(broker, *arguments, input=b""):
    return run(HAWSER, *arguments, env={"HAWSER_SERVER": broker.address}, input=input, text=False)


@pytest.fixture
def vacant_address():
    """An address that is reserved, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield "{}:{}".format(*reserved.getsockname())


def published_by(broker, *arguments, input=b""):
    """Runs `hawser pub t`, and returns its result and the data of what it published."""
    listener = broker.connect()
    listener.call(subscribe("t"))
    result = hawser(broker, "pub", "t", *arguments, input=input)
    broker.publish(publish("t", headers={"last": ""}))
    data = []
    while "last" not in (message := listener.expect("message")).headers:
        data.append(message.data)
    return result, data


def test_help_and_version_succeed():
    assert "perform" in run(HAWSER, "--help").stdout
    assert "--count" in run(HAWSER, "sub", "--help").stdout
    version = run(HAWSER, "--version")
    assert (version.returncode, version.stdout.split()[0]) == (0, "hawser")


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "frobnicate",
        "pub",
        "pub a.* x",
        "pub t x y",
        "pub t x -H nonsense",
        "pub t x --metadata a/b=c",
        "sub",
        "sub a.>.b",
        "sub t --frobnicate",
        "sub t --count -1",
        "sub t --count 0",
        "sub t --last 1x",
        "sub t --last 4294967296",
        "sub a.* --presence",
        "sub t --since yesterday",
        "sub t --since 1m --last 1",
        "sub t --no-follow",
        "pub t x --clear",
        "perform demo",
    ],
)
def test_wrong_usage_is_told_apart_from_failure(arguments, vacant_address):
    result = run(HAWSER, "--server", vacant_address, *arguments.split())
    assert (result.returncode, result.stdout) == (USAGE, "")
    assert result.stderr


@pytest.mark.parametrize("arguments", ["pub t x", "sub t", "perform demo echo"])
def test_an_unreachable_broker_is_one_plain_line(arguments, vacant_address):
    result = run(HAWSER, *arguments.split(), "--server", vacant_address)
    assert result.returncode == FAILURE
    assert result.stderr == f"hawser: cannot connect to {vacant_address}: Connection refused\n"


def test_the_flag_beats_the_environment_and_no_proxy_is_used(broker, vacant_address):
    env = {"HAWSER_SERVER": vacant_address, "grpc_proxy": f"http://{vacant_address}"}
    env |= {"no_grpc_proxy": None, "no_proxy": None}
    assert run(HAWSER, "pub", "t", "x", "--server", broker.address, env=env).returncode == 0


@pytest.mark.parametrize("message", ["", "two\nlines", "sub", "[a,b]"])
def test_an_argument_is_one_message(broker, message):
    result, data = published_by(broker, message, input=b"ignored\n")
    assert (result.returncode, data) == (0, [message.encode()])


@pytest.mark.parametrize(
    ("flags", "text", "messages"),
    [
        ([], b"", []),
        ([], b"a\n\n b \nlast", [b"a", b"", b" b ", b"last"]),
        ([], b"\0\xff\n", [b"\0\xff"]),
        ([], codecs.BOM_UTF8, []),
        ([], codecs.BOM_UTF8 + b"a\r\n\r\nb\nc\r\r\n", [b"a", b"", b"b", b"c\r"]),
        ([], b"a\nb\r\n" + codecs.BOM_UTF8, [b"a", b"b\r", codecs.BOM_UTF8]),
        (["--raw"], codecs.BOM_UTF8 + b"a\r\n", [codecs.BOM_UTF8 + b"a\r"]),
        (["--raw"], b"\xff\xfea\n", [b"\xff\xfea"]),
    ],
)
def test_each_line_is_a_message(broker, flags, text, messages):
    result, data = published_by(broker, *flags, input=text)
    assert (result.returncode, result.stderr, data) == (0, b"", messages)


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-32"])
def test_wide_text_is_refused_with_the_cause(broker, encoding):
    result, data = published_by(broker, input="a\nb\n".encode(encoding))
    assert (result.returncode, data) == (FAILURE, [])
    assert encoding.encode() in result.stderr


def test_an_overlong_line_is_named_and_ends_the_input(start_broker):
    broker = start_broker("--max-message-size", "1KiB")
    longest = b"x" * 1024
    result, data = published_by(broker, input=b"a\r\n%b\r\n%by\r\nb\r\n" % (longest, longest))
    assert (result.returncode, data) == (FAILURE, [b"a", longest])
    assert b"line 3" in result.stderr
    assert b"2 messages were acknowledged" in result.stderr


def test_an_endless_line_is_refused(broker, start):
    with Path("/dev/zero").open("rb") as zeros:
        pub = start(broker, "pub", "t", stdin=zeros)
    assert pub.exit_code() == FAILURE
    assert "line 1" in pub.err


def test_a_typed_line_comes_out_at_once(broker, start):
    sub = start(broker, "sub", "t")
    pub = start(broker, "pub", "t", stdin=subprocess.PIPE)
    pub.type(b"one\ntw")
    wait_until(lambda: sub.out == b"one\n")
    pub.type(b"o\n")
    wait_until(lambda: sub.out == b"one\ntwo\n")


def test_a_refusal_ends_pub_while_its_input_is_still_open(start_channel_server, start):
    pub = start(start_channel_server(), "pub", "t", stdin=subprocess.PIPE)
    pub.type(b"one\n")
    assert pub.exit_code() == FAILURE
    assert "0 messages were acknowledged" in pub.err


def test_pub_fails_when_the_broker_dies_with_messages_unanswered(broker, start_broker, start):
    pub = start(broker, "pub", "t", stdin=subprocess.PIPE)
    pub.type(b"one\n")
    broker.wait_for_metric("hawser_messages_published_total", 1)
    broker.process.send_signal(signal.SIGSTOP)
    pub.type((b"x" * 99 + b"\n") * 50_000)
    broker.kill()
    restarted = start_broker("--listen", broker.address)
    assert pub.exit_code() == FAILURE
    assert "outcome is unknown" in pub.err
    assert "acknowledged" in pub.err
    assert restarted.metric("hawser_messages_published_total") == 0


def test_a_key_makes_each_line_of_the_input_one_message(broker):
    reader = broker.connect()
    reader.call(subscribe("t"))
    assert hawser(broker, "pub", "t", "--key", "k", input=b"a\na\n").stderr == b""
    result = hawser(broker, "pub", "t", "--key", "k", input=b"a\na\nb\n")
    assert (result.returncode, b"2 messages were published before" in result.stderr) == (0, True)
    assert [event.message.data for event in reader.drain()] == [b"a", b"a", b"b"]


def test_bulk_text_reaches_several_subscribers_unchanged(broker, start):
    count = 200_000
    text = b"".join(b"%d %b\n" % (i, b"\xc3\xa9" * (i % 90)) for i in range(count))
    subs = [start(broker, "sub", "t", "--count", count) for _ in range(3)]
    assert hawser(broker, "pub", "t", input=text).returncode == 0
    assert [(sub.exit_code(), sub.out == text) for sub in subs] == [(0, True)] * 3


def test_a_message_is_printed_once_however_many_patterns_match(broker, start):
    sub = start(broker, "sub", "a.b", "a.*", "a.b", ">", "--count", 3)
    broker.publish(publish("a.b", 1), publish("a.c", 1), publish("z", 2), publish("z", "extra"))
    assert (sub.exit_code(), sub.out) == (0, b"1\n1\n2\n")


def test_last_starts_in_history(broker):
    broker.publish(*[publish("[a,b]", i) for i in range(20)])
    result = hawser(broker, "sub", "[a,b]", "[a,b]", "--last", "010", "--count", 2)
    assert (result.returncode, result.stdout) == (0, b"10\n11\n")


def test_json_keeps_text_and_encodes_other_bytes(broker, start):
    sub = start(broker, "sub", "t", "--json", "--count", 2)
    hawser(broker, "pub", "-H", "a=b=c", "-H", "d=", "t", 'é "x"\n')
    (position,) = broker.publish(publish("t", b"\xff\0"))
    assert sub.exit_code() == 0
    place = {"topic": "t", "epoch": position.epoch}
    assert [json.loads(line) for line in sub.out.splitlines()] == [
        place | {"offset": 1, "headers": {"a": "b=c", "d": ""}, "data": 'é "x"\n'},
        place | {"offset": 2, "data_base64": base64.b64encode(b"\xff\0").decode()},
    ]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_sub_and_a_gap_shows_in_the_exit_code(start_broker, start, signal_number):
    broker = start_broker()
    intact, broken = start(broker, "sub", "t"), start(broker, "sub", "t")
    intact.process.send_signal(signal_number)
    assert intact.exit_code() == 0

    broker.kill()
    start_broker("--listen", broker.address)
    broken.wait_until_it_says('gap: messages on "t"')
    broken.process.send_signal(signal_number)
    assert broken.exit_code() == GAP
    assert "reconnected" in broken.err


def test_a_signal_ends_sub_though_nobody_reads_its_output(broker, start):
    sub = start(broker, "sub", "t", stdout=subprocess.PIPE)
    broker.publish(publish("t", b"x" * 1_000_000))
    os.read(sub.process.stdout.fileno(), 1)
    sub.process.terminate()
    assert sub.exit_code() == FAILURE


def test_a_closed_pipe_ends_sub_quietly(broker, start):
    sub = start(broker, "sub", "t", stdout=subprocess.PIPE)
    sub.process.stdout.close()
    assert (sub.exit_code(), sub.err) == (0, "hawser: subscribed\n")


def test_a_full_disk_is_reported(broker, start):
    with Path("/dev/full").open("wb") as full:
        sub = start(broker, "sub", "t", "--count", 1, stdout=full)
    broker.publish(publish("t", "x"))
    assert sub.exit_code() == FAILURE
    assert "No space left on device" in sub.err


@pytest.mark.parametrize("command", ["pub t <&-", "perform demo echo x >&-"])
def test_a_closed_descriptor_is_an_error(broker, command):
    result = run("sh", "-c", f'exec "$0" {command}', HAWSER, env={"HAWSER_SERVER": broker.address})
    assert result.returncode == FAILURE
    assert "Bad file descriptor" in result.stderr


def test_perform_prints_the_result_or_the_error(broker):
    echo = hawser(broker, "perform", "demo", "echo", "hello")
    assert (echo.returncode, echo.stdout) == (0, b"hello\n")
    for arguments in (["demo", "nonesuch"], ["nonesuch", "echo"]):
        result = hawser(broker, "perform", *arguments)
        assert (result.returncode, result.stdout) == (FAILURE, b"")
        assert b"nonesuch" in result.stderr


def test_params_metadata_and_transmissions_pass(start_channel_server):
    broker = start_channel_server()
    assert hawser(broker, "perform", "probe", "param", "k", "--param", "k=v").stdout == b"v\n"
    identity = hawser(broker, "--metadata", "user=ann", "perform", "probe", "identity")
    assert identity.stdout == b"ann\n"
    assert hawser(broker, "perform", "probe", "transmit", "hi").stdout == b"hi\n"
    rejected = hawser(broker, "sub", "t", "--metadata", "on_connect=reject")
    assert rejected.returncode == FAILURE
    assert b"rejected on request" in rejected.stderr


def test_sub_comes_back_to_a_broker_that_allows_few_commands(start_broker, start, broker):
    topics = [f"t{i}" for i in range(30)]
    reader = start(broker, "sub", *topics)
    broker.kill()
    successor = start_broker("--listen", broker.address, "--max-command-rate", 10)
    successor.wait_for_metric("hawser_subscriptions", 30)
    successor.publish(*[publish(topic, "x") for topic in topics])
    wait_until(lambda: reader.out.count(b"x\n") == 30, lambda: reader.err)
