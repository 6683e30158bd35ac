"""POST /publish, as curl and careless clients send it, and which pages may use the web listener."""

import contextlib
import json
import time

import pytest

from harness import KIB, MIB, WEB, Code, failure, publish, run, subscribe, wait_until
from harness.keys import Signer
from harness.peer import wait_until_closed
from harness.web import Refused, WebSocket, dial, http_client

HITS = "hawser_limit_hits_total"
NESTED = '{"publications":' + "[" * 1_000_000 + "]" * 1_000_000 + "}"


@pytest.fixture
def broker(start_broker):
    return start_broker(*WEB)


@pytest.fixture
def reader(broker):
    reader = broker.connect()
    reader.call(subscribe(">"))
    return reader


def curl(broker, path, *flags, body=b""):
    """Returns the status, the answer, and curl's account of the exchange."""
    url = f"http://{broker.web}{path}"
    flags = ("-sv", "--noproxy", "*", "-w", "%{http_code}", "--data-binary", "@-", *flags)
    result = run("curl", *flags, url, input=body, text=False)
    return int(result.stdout[-3:]), json.loads(result.stdout[:-3]), result.stderr.decode()


def ask(broker, method, path, body=None, **headers):
    with http_client(broker.web) as client:
        client.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        response = client.getresponse()
        response.text = response.read().decode()
        return response


def raw(broker, request):
    """All that the broker answers before it closes the socket."""
    with dial(broker.web) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read().decode()


def test_the_body_is_published_as_it_is(broker, reader):
    body = b"\xef\xbb\xbfline\r\n\0\xff\n"
    status, answer, _ = curl(broker, "/publish/news.caf%C3%A9/a+b%3F%2525", body=body)
    message = reader.expect("message")
    assert (status, message.topic, message.data) == (200, "news.café/a+b?%25", body)
    position = {"epoch": str(message.epoch), "offset": "1"}
    assert answer == {"positions": [position], "failures": [], "duplicates": []}


def test_json_may_have_a_byte_order_mark_and_crlf(broker, reader):
    body = """\ufeff{"publications": [\r
        {"topic": "a", "data": "aGk=", "headers": {"k": "v"}, "idempotencyKey": "1"},\r
        {"topic": "a", "idempotency_key": "1"}, {"topic": "b"}]}\r\n\r\n"""
    status, answer, _ = curl(broker, "/publish", body=body.encode())
    assert (status, len(answer["positions"]), answer["duplicates"]) == (200, 3, [1])
    first, second = reader.messages(2)
    assert (first.data, dict(first.headers), second.topic) == (b"hi", {"k": "v"}, "b")


def test_chunks_and_expect_work_as_curl_sends_them(broker, reader):
    body = bytes(range(256)) * 4 * KIB
    for flags in ["-H", "Transfer-Encoding: chunked"], []:
        status, _, account = curl(
            broker, "/publish/a", "-H", "Expect: 100-continue", *flags, body=body
        )
        assert (status, reader.expect("message").data) == (200, body)
        assert "< HTTP/1.1 100 Continue" in account


def test_a_body_that_is_too_large_is_refused_before_it_is_sent(broker, reader):
    status, error, account = curl(broker, "/publish/a", body=bytes(2 * MIB))
    assert (status, error["code"]) == (413, Code.RESOURCE_EXHAUSTED.value[0])
    assert "(--max-message-size)" in error["message"] and "100 Continue" not in account
    chunked = ("-H", "Transfer-Encoding: chunked")
    assert curl(broker, "/publish/a", *chunked, body=bytes(MIB + 1))[0] == 413
    assert curl(broker, "/publish", *chunked, body=b" " * 5 * MIB)[0] == 413
    assert broker.metric(HITS, limit="max-message-size") == 2
    assert reader.drain() == []


def test_a_repeat_with_the_same_key_is_not_delivered(broker, reader):
    batch = json.dumps({"publications": [{"topic": "b"}] * 2}).encode()
    for path, body, count in ("/publish/a", b"", 1), ("/publish", batch, 2):
        first, again = (curl(broker, path, "-H", "Idempotency-Key: k", body=body)[1] for _ in "12")
        assert (first["duplicates"], again["duplicates"]) == ([], list(range(count)))
        assert first["positions"] == again["positions"]
    assert [event.message.topic for event in reader.drain()] == ["a", "b", "b"]


def test_requests_on_one_socket_are_answered_in_order_even_if_sent_at_once(broker, reader):
    def request(topic, version="1.1", header="Host: localhost"):
        return f"POST /publish/{topic} HTTP/{version}\r\n{header}\r\nContent-Length: 1\r\n\r\nx"

    requests = [request("a"), "\r\n", request("*"), request("b", "1.0", "Connection: keep-alive")]
    answers = raw(broker, "".join([*requests, request("c", "1.0"), request("d")]).encode())
    statuses = [line[9:12] for line in answers.splitlines() if line.startswith("HTTP/")]
    assert statuses == ["200", "400", "200", "200"]
    assert [event.message.topic for event in reader.drain()] == ["a", "b", "c"]


def test_a_body_that_is_cut_short_is_not_published(broker, reader):
    for rest in b"Content-Length: 5\r\n\r\nhel", b"Transfer-Encoding: chunked\r\n\r\n1\r\nh\r\n":
        connection = dial(broker.web)
        connection.sendall(b"POST /publish/a HTTP/1.1\r\n" + rest)
        connection.shutdown(1)
        wait_until_closed(connection)
    assert reader.drain() == []


def test_a_token_is_taken_from_the_header_alone(start_broker, tmp_path):
    signer = Signer(tmp_path)
    broker, token = start_broker(*WEB, *signer.flags), signer.token(publish="a")
    assert ask(broker, "POST", "/publish/a", authorization=f"Bearer {token}").status == 200
    assert ask(broker, "POST", "/publish/b", authorization=f"Bearer {token}").status == 403
    assert ask(broker, "POST", f"/publish/a?access_token={token}").status == 400
    missing = ask(broker, "POST", "/publish/a")
    assert (missing.status, missing.getheader("WWW-Authenticate")) == (401, "Bearer")
    trailer = f"0\r\nAuthorization: Bearer {token}\r\n\r\n"
    head = "POST /publish/a HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n"
    assert raw(broker, (head + trailer).encode()).startswith("HTTP/1.1 401")
    assert token not in broker.log


def test_a_broker_whose_redis_is_away_says_to_come_back(start_broker):
    broker = start_broker(*WEB, "--redis", "redis://127.0.0.1:1", "--redis-timeout", "200ms")
    response = ask(broker, "POST", "/publish/a")
    assert (response.status, response.getheader("Retry-After")) == (503, "1")


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status", "cause"),
    [
        ("POST", "/publish/", "", {}, 400, "topic"),
        ("POST", "/publish/a.*", "", {}, 400, "a.*"),
        ("POST", "/publish/%ff", "", {}, 400, "UTF-8"),
        ("POST", "/publish/a%00b", "", {}, 400, "control"),
        ("POST", "/publish/a?b", "", {}, 400, "%3F"),
        ("POST", "/publish/a", "", {"Idempotency-Key": "k" * 256}, 400, "key"),
        ("POST", "/publish/a", "", {"Idempotency-Key": "\xff"}, 400, "UTF-8"),
        ("POST", "/publish/a", "", {"Content-Encoding": "gzip"}, 415, "gzip"),
        ("POST", "/publish/a", "", {"Transfer-Encoding": "gzip"}, 400, "Transfer-Encoding"),
        ("POST", "/publish/a", "", {"Cookie": "x" * 50_000}, 431, "headers"),
        ("POST", "/publish/a", "", {f"h{i}": "" for i in range(201)}, 431, "headers"),
        ("POST", "/publish", "", {}, 400, "JSON"),
        ("POST", "/publish", "hello", {}, 400, "JSON"),
        ("POST", "/publish", NESTED, {}, 400, "cannot hold a list"),
        ("POST", "/publish", '{"publications": []}\0{}', {}, 400, "NUL"),
        ("POST", "/publish", '{"topic": "a"}', {}, 400, "topic"),
        ("POST", "/publish", '{"publications": [{"topic": "a", "data": "hi!"}]}', {}, 400, "data"),
        ("POST", "/publish", '{"publications": [{"topic": "a"}, {}]}', {}, 400, "publications[1]"),
        ("POST", "/publish", json.dumps({"publications": [{}] * 65_537}), {}, 413, "commands"),
        ("GET", "/publish/a", None, {}, 405, "POST"),
        ("POST", "/connect", "", {}, 405, "GET"),
        ("GET", "/connect", None, {}, 426, "WebSocket"),
        ("GET", "/metrics", None, {}, 404, "/publish"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_its_status_and_its_cause(
    broker, reader, method, path, body, headers, status, cause
):
    response = ask(broker, method, path, body, **headers)
    assert response.status == status
    assert cause in json.loads(response.text)["message"]
    assert reader.drain() == []


def test_other_protocols_are_refused_at_once(broker):
    for opening in b"\x16\x03\x01\x02\x00\x01", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n":
        assert raw(broker, opening).startswith("HTTP/1.1 400")


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "TLS"])
def test_silent_and_slow_sockets_are_closed(start_broker, authority, tls):
    flags = ("--auth-timeout", "300ms", "--keepalive", "300ms", "--heartbeat", "400ms")
    broker = start_broker(*WEB, *flags, *(authority.issue("broker").flags if tls else ()))
    wait_until_closed(dial(broker.web))
    with dial(broker.web) as slow, pytest.raises(ConnectionError):
        slow.sendall(b"\x16\x03\x01\x30\x00" if tls else b"GET /connect HTTP/1.1\r\nCookie: ")
        for _ in range(1000):
            slow.sendall(b"x")
            time.sleep(0.02)
    if not tls:
        stalled = raw(broker, b"POST /publish/a HTTP/1.1\r\nContent-Length: 5\r\n\r\nhel")
        assert stalled.startswith("HTTP/1.1 408")


def test_unfinished_bodies_cost_their_senders_their_sockets(start_broker):
    broker = start_broker(*WEB, "--max-transport-memory", "16MiB")
    head = b"POST /publish HTTP/1.1\r\nContent-Length: 4000000\r\n\r\n"
    with contextlib.ExitStack() as stack:
        for _ in range(30):
            with contextlib.suppress(ConnectionError):
                stack.enter_context(dial(broker.web)).sendall(head + b" " * 3 * MIB)
        wait_until(lambda: broker.metric(HITS, limit="max-transport-memory") >= 25)
        assert ask(broker, "POST", "/publish/a", "hello").status == 200


# Origins


def may_use(broker, **headers):
    """Whether a request with these headers can publish, which must go for connecting too."""
    published = ask(broker, "POST", "/publish/a", **headers).status
    try:
        with WebSocket(broker.web, **headers):
            assert published == 200
            return True
    except Refused as refusal:
        assert published == refusal.args[0] == 403
        return False


def test_by_default_no_other_page_gets_in(broker):
    port = broker.web.split(":")[1]
    rebound = f"evil.example:{port}"
    assert may_use(broker)
    assert may_use(broker, origin=f"http://{broker.web}")
    assert may_use(broker, origin=f"http://localhost:{port}", host=f"localhost:{port}")
    for origin in "https://evil.example", "null", "http://127.0.0.1:1", f"https://{broker.web}":
        assert not may_use(broker, origin=origin)
    assert not may_use(broker, origin=f"http://{rebound}", host=rebound)
    assert not may_use(broker, host=rebound)
    assert broker.publish(publish("a"))[0].offset == 4
    assert '"https://evil.example" may not use this broker (--allow-origin)' in broker.log


def test_with_a_key_any_host_will_do_but_not_any_page(start_broker, tmp_path):
    signer = Signer(tmp_path)
    broker = start_broker(*WEB, *signer.flags)
    known = {"authorization": f"Bearer {signer.token(publish='a')}", "host": "broker.example"}
    assert may_use(broker, **known)
    assert not may_use(broker, origin="http://broker.example", **known)


def test_an_allowed_origin_gets_cors_and_a_reload_changes_the_list(start_broker, config):
    page = "https://app.example.com"
    broker = start_broker(*WEB, *config('allow-origin = ["HTTPS://App.example.com:443/"]'))
    assert may_use(broker, origin=page)
    for other in "http://app.example.com", f"{page}:8443", f"{page}.evil.example":
        assert not may_use(broker, origin=other)

    wanted = {"Access-Control-Request-Headers": "authorization,idempotency-key"}
    preflight = ask(broker, "OPTIONS", "/publish/a", origin=page, **wanted)
    assert preflight.status == 204
    assert preflight.getheader("Access-Control-Allow-Headers") == "authorization,idempotency-key"
    for response in preflight, ask(broker, "POST", "/publish/*", origin=page):
        assert response.getheader("Access-Control-Allow-Origin") == page
    stranger = ask(broker, "OPTIONS", "/publish/a", origin="https://evil.example", **wanted)
    assert (stranger.status, stranger.getheader("Access-Control-Allow-Origin")) == (403, None)

    config('allow-origin = ["capacitor://localhost"]')
    broker.reload()
    assert may_use(broker, origin="capacitor://localhost") and not may_use(broker, origin=page)


@pytest.mark.parametrize("text", ["*", "null", "example.com", "https://*.a.com", "https://a.com/b"])
def test_what_is_no_origin_stops_start_up(text):
    assert "is not an origin" in failure("--allow-origin", text)
