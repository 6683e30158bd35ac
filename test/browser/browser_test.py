"""The web listener, as pages in headless Chromium use it."""

import http.server
import threading
from pathlib import Path

import pytest
from browser import Browser, trusting

from harness import WEB, publish, subscribe, wait_until
from harness.keys import Signer, bearer
from harness.relay import Relay

SCRIPT = (Path(__file__).parent / "client.js").read_bytes()


@pytest.fixture(scope="module")
def chromium(certificate):
    """It trusts that certificate, and finds any name under .test on loopback."""
    with Browser(trusting(certificate), "--host-resolver-rules=MAP *.test 127.0.0.1") as browser:
        yield browser


@pytest.fixture(scope="module")
def site():
    """The address of an empty page, and of the client beside it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            is_script = self.path.endswith(".js")
            self.send_response(200)
            self.send_header("Content-Type", "text/javascript" if is_script else "text/html")
            self.end_headers()
            self.wfile.write(SCRIPT if is_script else b"<!doctype html>")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def page(chromium):
    """Runs the body of an async function in the page. `page.load` goes to an address first."""

    def run(body, *arguments):
        script = f"return (async (...args) => {{ {body} }})(...arguments).catch(String)"
        return chromium.execute_script(script, *arguments)

    def load(address):
        chromium.get(f"http://{address}/")
        run('window.Client = (await import("/client.js")).Client')

    run.load = load
    yield run
    chromium.get("about:blank")


CONNECT = "window.client = new Client(...args); await client.ready; return 'connected'"
POST = """const [url, options] = args;
          const response = await fetch(url, {method: "POST", body: "fetched", ...options});
          return response.status"""


@pytest.mark.parametrize("s", ["", "s"], ids=["ws", "wss"])
def test_a_page_subscribes_publishes_performs_and_resumes(
    start_broker, page, site, issuer, certificate, tmp_path, s
):
    signer = Signer(tmp_path)
    token = signer.token(sub="ann", publish="a", subscribe="a", channels="demo")
    flags = (*WEB, *signer.flags, "--demo-channel", "--allow-origin", f"http://{site}")
    tls = certificate.flags if s else ()
    broker = start_broker(*flags, *tls, credentials=issuer.trusted() if s else None)
    page.load(site)

    with Relay(broker.web) as relay:
        assert page(CONNECT, f"ws{s}://{relay.address}/connect", token, "a") == "connected"
        page("await client.publish('a', 'héllo')")
        assert page("return client.perform('echo', 'hi')") == "hi"
        assert "is not granted" in page("return client.publish('b', '')")
        page("await client.publish('a', 'x'.repeat(500_000))")  # Chromium sends it in fragments.

        with relay.down():
            broker.wait_for_metric("hawser_connections", 0)
            broker.publish(publish("a", "missed"), publish("a", "too"), **bearer(token))
        headers = bearer(token) | {"Idempotency-Key": "once"}
        for _ in range(2):
            assert page(POST, f"http{s}://{broker.web}/publish/a", {"headers": headers}) == 200

        wait_until(lambda: page("return client.heard.length") >= 5)
        assert page("return client.perform('echo', 'back')") == "back"
        assert page("return client.heard") == ["héllo", "x" * 500_000, "missed", "too", "fetched"]
        assert page("return [client.welcomes, client.gaps]") == [2, 0]


def test_a_pages_cookies_reach_the_connect_hook(start_broker, backend, page, site):
    flags = ("--connect-backend", backend.address, "--allow-origin", f"http://{site}")
    broker = start_broker(*WEB, *flags, "--demo-channel", "--allow-topics", "a")
    page.load(site)
    page("document.cookie = 'session=7'")
    assert page(CONNECT, f"ws://{broker.web}/connect", "", "a") == "connected"
    assert page(POST, f"http://{broker.web}/publish/a", {"credentials": "include"}) == 200
    assert [call.metadata["cookie"] for call in backend.calls["Connect"]] == ["session=7"] * 2


@pytest.mark.parametrize("rebound", [False, True], ids=["another origin", "a rebound name"])
def test_by_default_a_strangers_page_can_neither_connect_nor_publish(
    start_broker, page, site, rebound
):
    broker = start_broker(*WEB, "--demo-channel")
    reader = broker.connect()
    reader.call(subscribe("a"))
    with Relay(site) as relay:
        stranger = relay.address.replace("127.0.0.1", "stranger.test")
        page.load(stranger)
        relay.cut()
        relay.lead_to(broker.web)  # To the browser, the page's own origin is now the broker.
        target = stranger if rebound else broker.web
        assert page(CONNECT, f"ws://{target}/connect", "", "a") == "Error: refused"
        status = page(POST, f"http://{target}/publish/a", {"mode": "no-cors"})
        assert status == (403 if rebound else 0)
    assert "stranger.test" in broker.log
    assert reader.drain() == []
