"""The operators' HTTP port, as odd and unkind clients use it."""

import contextlib
import http.client
import select
import socket
from pathlib import Path

import pytest

from harness import SERVER, wait_until
from harness.peer import wait_until_closed
from harness.web import dial


def exchange(broker, request):
    with dial(broker.addresses["http"]) as peer:
        peer.sendall(request)
        with peer.makefile("rb") as response:
            return response.read()


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]", "[::]"])
def test_it_listens_on_any_address_that_the_other_listeners_take(start_broker, host):
    if host.startswith("[") and not has_ipv6():
        pytest.skip("this machine has no IPv6")
    broker = start_broker("--http-listen", f"{host}:0")
    broker.addresses["http"] = broker.addresses["http"].replace("[::]", "[::1]")
    assert broker.get("/healthz") == (200, "ok\n")


@pytest.mark.parametrize("sent", [b"", b"GET /metrics HTTP/1.1\r\nHost:"])
@pytest.mark.parametrize("count", [10, 300])
def test_a_probe_does_not_wait_for_other_clients_to_time_out(broker, sent, count):
    with contextlib.ExitStack() as cleanup:
        others = [cleanup.enter_context(dial(broker.addresses["http"])) for _ in range(count)]
        for other in others:
            other.sendall(sent)
        assert broker.get("/healthz")[0] == 200
        # Had the probe waited its turn, the broker would have given up on these by now.
        assert select.select(others[-10:], [], [], 0)[0] == []
        assert len(list(Path(f"/proc/{broker.process.pid}/fd").iterdir())) < 100


def test_a_probe_does_not_wait_for_clients_that_never_read(broker):
    with contextlib.ExitStack() as cleanup:
        for _ in range(40):
            other = cleanup.enter_context(dial(broker.addresses["http"]))
            other.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            other.sendall(b"GET /dygraph.min.js HTTP/1.1\r\n\r\n")
        assert broker.get("/healthz")[0] == 200


def test_a_request_that_is_never_finished_is_dropped(broker):
    peer = dial(broker.addresses["http"])
    peer.sendall(b"GET /healthz")
    wait_until_closed(peer)


def test_it_answers_again_after_running_out_of_descriptors(start_broker):
    broker = start_broker("--nofile=128", SERVER, program="prlimit")
    sockets = [dial(broker.addresses["admin"]) for _ in range(200)]
    wait_until(lambda: len(list(Path(f"/proc/{broker.process.pid}/fd").iterdir())) == 128)
    with dial(broker.addresses["http"]) as probe:
        probe.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        for each in sockets:
            each.close()
        assert probe.recv(1024).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize(
    ("request_bytes", "status", "ending"),
    [
        (b"GET /healthz HTTP/1.0\r\n\r\n", 200, b"ok\n"),
        (b"GET /healthz?full=1 HTTP/1.1\r\n\r\n", 200, b"ok\n"),
        (b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 20_000 + b"\r\n\r\n", 200, b"ok\n"),
        (b"GET /healthz HTTP/1.1\r\n\r\n" * 500, 200, b"ok\n"),
        (b"HEAD /healthz HTTP/1.1\r\n\r\n", 200, b"Content-Length: 3\r\n\r\n"),
        (b"GET /<script> HTTP/1.1\r\n\r\n", 404, b"\r\n\r\nno such page\n"),
        (b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 100_000, 431, b"header limit exceeded\n"),
        (b"\x16\x03\x01 not HTTP\r\n\r\n", 400, b"bad method\n"),
    ],
    ids=["1.0", "query", "cookies", "pipelined", "head", "unknown", "huge", "garbage"],
)
def test_each_request_gets_one_fitting_response(broker, request_bytes, status, ending):
    response = exchange(broker, request_bytes)
    assert response.startswith(b"HTTP/1.1 %d " % status)
    assert response.endswith(ending)
    assert response.count(b"HTTP/1.1") == 1
    assert b"X-Content-Type-Options: nosniff" in response


def test_a_client_that_sends_a_large_body_still_learns_that_the_port_is_read_only(broker):
    with contextlib.closing(http.client.HTTPConnection(broker.addresses["http"])) as server:
        server.request("POST", "/metrics", b"x" * 20_000_000)
        response = server.getresponse()
        assert (response.status, response.read()) == (405, b"this port is read-only\n")
