"""What is particular to a WebSocket. The other tests hold it to all the rest, with --config=web."""

import contextlib
import socket

import pytest
from wsproto import events

from harness import (
    KIB,
    MIB,
    WEB,
    Cli,
    Code,
    authenticate,
    code_of,
    join,
    kinds,
    pb,
    perform,
    publish,
    subscribe,
    wait_until,
    workers,
)
from harness.keys import bearer
from harness.peer import wait_until_closed
from harness.web import Refused, WebSocket, dial
from harness.wire import web_socket_frame as framed

HITS = "hawser_limit_hits_total"


@pytest.fixture
def start_web(start_broker):
    return lambda *flags, **options: start_broker(*flags, over_web=True, **options)


@pytest.fixture
def broker(start_web):
    return start_web("--demo-channel")


def encoded(*commands):
    frame = pb.ClientFrame(commands=commands)
    for id, command in enumerate(frame.commands, 1):
        command.id = id
    return frame.SerializeToString()


def events_of(web):
    return (event for frame in web for event in pb.ServerFrame.FromString(frame).events)


def say_and_close(web, *frames):
    """Returns every event that the broker then sends."""
    for frame in frames:
        web.send(frame)
    web.send_event(events.CloseConnection(1000))
    return list(events_of(web))


def test_websockets_and_grpc_streams_share_topics_and_listings(start_broker):
    broker = start_broker(*WEB, over_web=False)
    native = broker.connect()
    native.call(subscribe("a"))
    with WebSocket(broker.web) as web:
        web.send(encoded(subscribe("b"), publish("a", "from the web")))
        assert native.expect("message").data == b"from the web"
        native.call(publish("b", "from gRPC"))
        assert next(e.message.data for e in events_of(web) if e.message.data) == b"from gRPC"
        assert f"ipv4:127.0.0.1:{web.socket.getsockname()[1]}" in Cli(broker).output("connections")
        assert broker.metric("hawser_connections") == 2
    assert broker.metric("hawser_io_threads", listener="web") >= 1


def test_a_close_is_answered_after_the_replies_that_are_owed(broker):
    with WebSocket(broker.web) as web:
        said = say_and_close(web, encoded(join("demo"), perform("demo", "sleep", 100)))
        assert (kinds(said), web.close_code) == (["welcome", "reply", "reply"], 1000)
        assert web.socket.recv(1) == b""


@pytest.mark.parametrize("size", [0, 100, 125, 126, 2 * KIB, 65_535, 65_536, MIB])
def test_messages_of_each_length_and_in_fragments_arrive_whole(broker, size):
    data = (bytes(range(251)) * (size // 251 + 1))[:size]
    frame = encoded(publish("a", data))
    with WebSocket(broker.web) as web:
        web.send(encoded(subscribe("a")))
        web.send(frame)
        step = max(1, len(frame) // 7)
        for start in range(0, len(frame), step):
            web.send_event(events.BytesMessage(frame[start : start + step], message_finished=False))
            web.send_event(events.Ping(b"between"))
        said = say_and_close(web, b"")
        assert [event.message.data for event in said if event.HasField("message")] == [data, data]
        assert web.pongs == [b"between"] * len(range(0, len(frame), step))


def test_the_newest_ping_is_answered_behind_a_backlog(start_web):
    broker = start_web("--max-pending=64MiB")
    client = broker.connect()
    client.call(subscribe("sign"))
    with WebSocket(broker.web) as web:
        messages = (event.message for event in events_of(web) if event.HasField("message"))
        web.send(encoded(subscribe("a"), publish("sign")))
        client.expect("message")
        for _ in range(20):
            client.call(publish("a", bytes(MIB)))
        for number in range(40):
            web.send_event(events.Ping(b"%100d" % number))
            web.send(encoded(publish("sign")))
            client.expect("message")
        client.call(publish("a", "the last"))
        assert any(message.data == b"the last" for message in messages)
        assert int(web.pongs[-1]) == 39
        assert len(web.pongs) < 40


def test_a_frame_may_come_right_behind_the_handshake(broker):
    client = broker.connect()
    client.call(subscribe("a"))
    head = (
        "GET /connect HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Protocol: chat, hawser.v1\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )
    with dial(broker.web) as raw:
        raw.sendall(head.encode() + framed(encoded(publish("a", bytes(10 * KIB)))))
        assert len(client.expect("message").data) == 10 * KIB


def test_the_subprotocol_and_the_path_must_be_right(broker):
    for status, wrong in [
        (400, {"subprotocols": []}),
        (400, {"subprotocols": ["hawser.v2"]}),
        (404, {"path": "/"}),
    ]:
        with pytest.raises(Refused, match=str(status)):
            WebSocket(broker.web, **wrong)
    assert broker.metric("hawser_connects_total") == 0


# The first command


def test_a_browsers_token_comes_in_its_first_command(start_web, signer):
    broker = start_web(*signer.flags)
    token = signer.token(sub="ann", publish="a")
    with WebSocket(broker.web) as web:
        frames = encoded(authenticate(token), publish("a")), encoded(publish("b"))
        welcome, granted, *replies = say_and_close(web, *frames)
    assert (welcome.welcome.identity, granted.authenticated.publish) == ("ann", ["a"])
    assert [(event.reply.sequence, code_of(event.reply)) for event in replies] == [
        (1, Code.OK),
        (2, Code.OK),
        (3, Code.PERMISSION_DENIED),
    ]


def test_such_a_token_can_be_renewed_but_not_changed_for_anothers(start_web, signer):
    broker = start_web(*signer.flags)
    first, second = signer.token(sub="ann"), signer.token(sub="ann", publish="a")
    commands = map(authenticate, [first, second, signer.token(sub="bob")])
    with WebSocket(broker.web) as web:
        said = say_and_close(web, encoded(*commands, publish("a")))
    codes = [code_of(event.reply) for event in said if event.HasField("reply")]
    assert codes == [Code.OK, Code.OK, Code.PERMISSION_DENIED, Code.OK]


@pytest.mark.parametrize("fault", ["expired", "absent", "second", "in the URL"])
def test_without_a_good_first_token_nothing_runs(start_web, signer, fault):
    broker = start_web(*signer.flags, "--allow-topics", "a")
    good = signer.token()
    commands = {
        "expired": [authenticate(signer.token(-1)), publish("a")],
        "second": [publish("a"), authenticate(good)],
    }.get(fault, [publish("a")])
    path = f"/connect?token={good}&access_token={good}" if fault == "in the URL" else "/connect"
    with WebSocket(broker.web, path=path) as web:
        web.send(encoded(*commands))
        (last,) = events_of(web)
        assert (last.goodbye.cause, last.goodbye.last_sequence) == ("rejected", 0)
        assert web.close_code == 4016
    assert broker.publish(publish("a"), **bearer(good))[0].offset == 1
    broker.wait_for_metric("hawser_state_bytes", 0)


def test_a_client_that_never_sends_its_token_is_told_so(start_web, signer):
    broker = start_web(*signer.flags, "--auth-timeout", "200ms", "--heartbeat", "400ms")
    with WebSocket(broker.web) as web:
        (last,) = events_of(web)
    assert "`authenticate`" in last.goodbye.reason
    assert broker.metric(HITS, limit="auth-timeout") == 0
    broker.wait_for_metric("hawser_connections", 0)


def test_a_broker_that_needs_no_token_takes_one_without_complaint(broker):
    with WebSocket(broker.web) as web:
        said = say_and_close(web, encoded(authenticate("anything")))
    assert kinds(said) == ["welcome", "authenticated", "reply"]
    assert code_of(said[-1].reply) == Code.OK


@pytest.mark.parametrize("speaks", [True, False], ids=["with a token", "in silence"])
def test_cookies_headers_and_the_token_reach_the_connect_hook(start_web, backend, speaks):
    flags = ("--connect-backend", backend.address, "--auth-timeout", "2s", "--heartbeat", "1s")
    with WebSocket(start_web(*flags).web, Cookie="session=7", **{"X-Tenant": "shop"}) as web:
        if speaks:
            web.send(encoded(authenticate("opaque")))
        assert next(events_of(web)).HasField("welcome")
    (request,) = backend.calls["Connect"]
    assert (request.metadata["cookie"], request.metadata["x-tenant"]) == ("session=7", "shop")
    assert request.metadata.get("authorization") == ("Bearer opaque" if speaks else None)


def test_what_was_sent_before_a_close_runs_though_the_client_has_hung_up(start_web, signer):
    broker = start_web(*signer.flags, "--allow-topics", "a")
    frames = encoded(authenticate(signer.token()), publish("a")), encoded(publish("a"))
    with WebSocket(broker.web) as web:
        web.socket.sendall(b"".join(map(framed, frames)) + framed(b"", 0x88))
        web.socket.shutdown(socket.SHUT_WR)
        assert [event.reply.position.offset for event in events_of(web)][-2:] == [1, 2]


def test_a_late_first_frame_waits_for_the_hook_even_if_its_client_goes(start_channel_server, gate):
    flags = ("--allow-topics", "a", "--auth-timeout", "1m", "--heartbeat", "400ms")
    broker = start_channel_server(*WEB, *workers(1), *flags)
    reader = broker.connect()
    reader.call(subscribe("a"))
    broker.open(on_connect="wait")
    broker.wait_for_pool(active=1, queued=0)
    with WebSocket(broker.web) as web:
        broker.wait_for_pool(active=1, queued=1)
        charged = broker.metric("hawser_state_bytes")
        web.send(encoded(publish("a")))
        wait_until(lambda: broker.metric("hawser_state_bytes") > charged)
        assert broker.metric("hawser_executor_queue_length") == 1
    broker.wait_for_metric("hawser_disconnects_total", 1, reason="client_closed")
    gate.open()
    broker.wait_for_metric("hawser_connections", 2)
    assert reader.drain() == []


def test_a_client_certificate_names_a_websocket_as_it_does_a_stream(start_web, authority):
    flags = (*authority.issue("broker").flags, "--tls-client-ca", authority.path)
    broker = start_web(*flags, credentials=authority.trusted(authority.issue("ann")))
    client = broker.connect()
    client.call(subscribe("a"))
    broker.publish(publish("a", bytes(MIB)))
    assert (client.welcome.identity, client.next("message").sender) == ("ann", "ann")


# Abuse

ABUSES = {
    "announced too large": (framed(b"", size=2**40), 1009),
    "too large in fragments": (framed(b"", 0x02) + framed(bytes(MIB), 0x00) * 5, 1009),
    "text": (framed(b"hello", 0x81), 1003),
    "text that is not UTF-8": (framed(b"\xff\xfe", 0x81), 1007),
    "a reason that is not UTF-8": (framed(b"\x03\xe8\xff", 0x88), 1007),
    "a topic that is not UTF-8": (framed(encoded(publish("??")).replace(b"??", b"\xff\xfe")), 4003),
    "no mask": (b"\x82\x00", 1002),
    "compressed": (framed(b"", 0xC2), 1002),
    "a stray fragment": (framed(b"", 0x80), 1002),
    "a flood of pings": (framed(b"", 0x89) * 100_000, 1008),
    "a flood of pongs": (framed(b"", 0x8A) * 100_000, 1008),
    "a flood of empty fragments": (framed(b"", 0x02) + framed(b"", 0x00) * 100_000, 1008),
}


@pytest.mark.parametrize("abuse", ABUSES)
def test_an_abuse_ends_its_own_connection_with_the_cause(broker, client, abuse):
    sent, close_code = ABUSES[abuse]
    with WebSocket(broker.web) as web:
        web.socket.sendall(framed(encoded(publish("a"))) + sent)
        _, reply, last = events_of(web)
        assert (reply.reply.position.offset, last.goodbye.cause) == (1, "bad_frame")
        assert (web.close_code, web.close_reason) == (close_code, last.goodbye.reason[:123])
        assert len(web.pongs) < 5_000
    client.call(publish("a"))


def test_a_long_reason_is_cut_between_characters(start_web, signer):
    broker = start_web(*signer.flags)
    for padding in "", "x":
        with WebSocket(broker.web, **bearer(signer.token(aud=padding + "é" * 100))) as web:
            (last,) = events_of(web)
        assert web.close_code == 4016
        assert last.goodbye.reason.startswith(web.close_reason)
        assert 120 < len(web.close_reason.encode()) <= 123


def test_unfinished_messages_cost_their_senders_their_sockets(start_web):
    broker = start_web("--max-transport-memory", "16MiB")
    bystander, idle = broker.connect(), broker.peak_memory()
    with contextlib.ExitStack() as stack:
        for _ in range(100):
            web = stack.enter_context(WebSocket(broker.web))
            with contextlib.suppress(ConnectionError):
                web.socket.sendall(framed(bytes(3 * MIB), size=4 * MIB))
        wait_until(lambda: broker.metric(HITS, limit="max-transport-memory") >= 95)
        bystander.call(publish("a", bytes(MIB)))
        if not broker.sanitized:
            assert broker.peak_memory() - idle < 48 * MIB


def test_a_client_that_answers_pings_may_be_silent_and_one_that_does_not_is_dropped(start_web):
    broker = start_web("--keepalive", "200ms", "--heartbeat", "200ms")
    polite = broker.connect()
    with WebSocket(broker.web) as deaf:
        wait_until_closed(deaf.socket)
    seen = polite.heartbeats
    wait_until(lambda: polite.heartbeats >= seen + 4)
    polite.call(publish("a"))


def test_a_paused_client_whose_socket_is_reset_is_noticed(start_web):
    broker = start_web("--demo-channel", "--max-queue", 8)
    with WebSocket(broker.web) as web:
        web.send(encoded(join("demo"), *[perform("demo", "sleep", 20_000)] * 4))
        broker.wait_for_metric(HITS, 1, limit="max-queue")
    broker.wait_for_metric("hawser_connections_broken_total", 1)
    broker.kill()


def test_readers_that_left_in_mid_write_do_not_shrink_the_frames_of_others(start_web):
    broker = start_web("--max-transport-memory", "16MiB", "--io-threads", 1)
    broker.publish(*[publish(f"a.{i % 2}", bytes(1000)) for i in range(2000)])
    replay = encoded(subscribe("a.0", last=1000), subscribe("a.1", last=1000))
    for count in range(1, 21):
        with WebSocket(broker.web) as web:
            web.send(encoded(subscribe("b.*")))
            broker.wait_for_metric("hawser_subscriptions", 1)
            broker.publish(*[publish(f"b.{i}", bytes(1000)) for i in range(2000)])
        broker.wait_for_metric("hawser_connections_broken_total", count)
        broker.wait_for_metric("hawser_subscriptions", 0)
    with WebSocket(broker.web) as web:
        web.send(replay)
        web.send_event(events.CloseConnection(1000))
        assert max(map(len, web)) > 500 * KIB
