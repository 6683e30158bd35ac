"""The TypeScript library in Node and in Chromium. `npm run build` must have made it."""

import functools
import gzip
import http.server
import os
import re
import shutil
import signal
import sys
import threading
from pathlib import Path

import pytest
from browser import Browser
from process import Process

from harness import PATIENCE, WEB, built, publish, run, wait_until
from harness.keys import Signer
from harness.relay import Relay

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / "client/typescript/dist/hawser.min.js"
NODE = os.environ.get("NODE", "node")
LISTEN = """
const [url, options] = arguments;
Object.assign(window, { heard: [], states: [] });
return import("./hawser.min.js").then(async ({ connect }) => {
  const client = await connect(url, { ...options, onState: (state) => states.push(state) });
  const messages = await client.subscribe("news");
  (async () => { for await (const { text } of messages) heard.push(text); })();
});
"""


@pytest.fixture(scope="module")
def browser():
    with Browser() as browser:
        yield browser


@pytest.fixture
def site(tmp_path, browser):
    """The origin that serves `tmp_path`, with the library in it."""
    shutil.copy(BUNDLE, tmp_path)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        browser.get("about:blank")
        server.shutdown()


def test_in_node(start_broker):
    broker = start_broker(*WEB)
    script = Path(__file__).with_name("node.test.js").resolve()
    result = run(NODE, script, env={"GRPC": broker.address, "WEB": broker.web})
    assert result.returncode == 0, result.stdout + result.stderr


def test_over_tls_node_checks_the_address_that_it_dialled(start_broker, authority):
    broker = start_broker(*authority.issue("broker").flags)
    script = """
    const { connect } = await import(process.env.LIBRARY);
    for (const serverName of [undefined, "broker", "other", "127.0.0.2"]) {
      const connecting = connect(process.env.URL, { tls: { caFile: process.env.CA, serverName } });
      console.log(await connecting.then((client) => client.close(), ({ code }) => code) ?? "ok");
    }"""
    library = str(BUNDLE.with_name("node.js"))
    variables = {"LIBRARY": library, "URL": f"grpcs://{broker.address}", "CA": str(authority.path)}
    result = run(NODE, "--input-type=module", "-e", script, env=variables)
    assert result.stdout.split() == ["ok", "ok", "UNAVAILABLE", "UNAVAILABLE"], result.stderr


@pytest.mark.parametrize("scheme", ["grpc", "ws"])
def test_node_exits_after_close_though_its_peer_is_dead(start_broker, relay, scheme):
    broker = start_broker(*WEB)
    relay.lead_to(broker.web if scheme == "ws" else broker.address)
    script = f"""
    const {{ connect }} = await import("{BUNDLE.with_name("node.js")}");
    const client = await connect("{scheme}://{relay.address}");
    process.once("SIGUSR2", () => client.close());
    console.log("connected");"""
    with Process(NODE, "--input-type=module", "-e", script) as node:
        node.wait_for("connected")
        relay.silence()
        node.popen.send_signal(signal.SIGUSR2)
        assert node.popen.wait(PATIENCE) == 0


def test_failed_attempts_leave_node_no_spare_socket(broker, relay):
    relay.lead_to(broker.address)
    script = f"""
    const {{ connect }} = await import("{BUNDLE.with_name("node.js")}");
    await connect("grpc://{relay.address}", {{ maxBackoff: 20, onState: console.log }});
    process.on("SIGUSR2", () => setTimeout(() => console.log("has waited"), 1500));
    console.log("ready");"""
    with Process(NODE, "--input-type=module", "-e", script) as node:
        node.wait_for("ready")
        with relay.down():
            wait_until(lambda: relay.arrivals > 5)
        node.wait_for("connected", 2)
        arrivals = relay.arrivals
        node.popen.send_signal(signal.SIGUSR2)
        node.wait_for("has waited")  # A gRPC library would dial again after a second.
        assert relay.arrivals == arrivals


def test_the_browsers_bundle_is_small_and_has_no_grpc():
    assert len(gzip.compress(BUNDLE.read_bytes())) < 20_000
    assert "/hawser.v1.Broker/Open" not in BUNDLE.read_text()


@pytest.mark.parametrize("fault", ["cut", "silence"])
@pytest.mark.parametrize("cure", ["network", "tab"])
def test_a_page_comes_back_when_it_wakes(start_broker, relay, browser, site, fault, cure):
    """Its backoff, and the broker's heartbeat, are both longer than the test's patience."""
    broker = start_broker(*WEB, "--allow-origin", site)
    relay.lead_to(broker.web)
    browser.get(site)
    browser.execute_script(LISTEN, f"ws://{relay.address}", {"minBackoff": 1e6, "maxBackoff": 1e6})
    if fault == "cut":
        with relay.down():
            wait_until(lambda: "reconnecting" in browser.execute_script("return states"))
    else:
        relay.silence()
    broker.publish(publish("news", "missed"))
    if cure == "network":
        for offline in True, False:
            browser.set_network_conditions(offline=offline, latency=0, throughput=-1)
            wait_until(lambda o=offline: browser.execute_script("return navigator.onLine") != o)
    else:
        page = browser.current_window_handle
        browser.switch_to.new_window("tab")
        browser.close()
        browser.switch_to.window(page)
    wait_until(lambda: browser.execute_script("return heard") == ["missed"])


def test_the_manuals_devices_job_works_over_a_link_that_drops(
    start_broker, relay, browser, site, tmp_path
):
    job = (ROOT / "docs/clients.md").read_text().split("## A whole job")[1]
    device, page = (re.search(f"```{kind}\n(.*?)```", job, re.S)[1] for kind in ("python", "html"))
    assert len((device + page).splitlines()) < 40

    signer = Signer(tmp_path)
    grants = ("--allow-topics", "fleet", "--allow-topics", "position.{sub}")
    broker = start_broker(*WEB, *signer.flags, *grants, "--allow-origin", site)
    relay.lead_to(broker.address)
    (tmp_path / "device.py").write_text(device.replace("127.0.0.1:50051", relay.address))

    def start_device(name):
        command = (sys.executable, "-B", tmp_path / "device.py", signer.token(sub=name))
        return Process(*command, env={"PYTHONPATH": str(built("client/python/site"))})

    def metres(name, state):
        found = re.search(rf"{name} {state} at (\d+)", browser.text("#list"))
        return found and int(found[1])

    with Relay(broker.web) as page_link, start_device("van-1"):
        spy = "(window.seen ??= []).push([message.sender, message.json().metres]); latest.set("
        page = page.replace("127.0.0.1:9850", page_link.address).replace("latest.set(", spy)
        (tmp_path / "index.html").write_text(page)
        browser.get(f"{site}/#{signer.token(sub='office', subscribe='position.*')}")
        with start_device("van-2"):
            wait_until(lambda: metres("van-2", "online"))
            for link in relay, page_link, relay:
                reached = wait_until(lambda: metres("van-1", "online"))
                with link.down():
                    wait_until(lambda link=link, n=link.arrivals: link.arrivals > n + 1)
                wait_until(lambda reached=reached: (metres("van-1", "online") or 0) > reached + 5)
        wait_until(lambda: metres("van-2", "offline"))

    for name in "van-1", "van-2":
        seen = [n for sender, n in browser.execute_script("return seen") if sender == name]
        assert seen == list(range(seen[0], seen[-1] + 1))
