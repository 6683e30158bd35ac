"""The status page, as an operator's browser shows it."""

import http.server
import itertools
import json
import re
import signal
import threading

import pytest
from browser import Browser
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from harness import join, perform, wait_until


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    chromium.emulate()
    yield chromium
    chromium.get("about:blank")
    assert [message for message in chromium.log() if "Uncaught" in message] == []


@pytest.fixture
def proxy(broker):
    """Serves the broker under /hawser/. Its `edit` may change the text of the JSON."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.removeprefix("/hawser") if "/hawser/" in self.path else "/none"
            status, body = broker.get(path)
            self.send_response(status)
            self.send_header("Content-Type", self.types.get(path.rpartition(".")[2], "text/html"))
            self.end_headers()
            self.wfile.write((server.edit(body) if path.endswith(".json") else body).encode())

    Handler.types = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address = f"127.0.0.1:{server.server_port}"
        server.edit = lambda text: text
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def history(broker):
    return json.loads(broker.get("/history.json")[1])


def test_a_healthy_broker_says_so_and_nothing_loads_from_elsewhere(page, broker):
    address = broker.addresses["http"]
    page.visit(address)
    assert page.title == "Healthy · Hawser"
    assert page.text(".remedy") == page.text("#unreachable") == ""
    assert "0 of 64" in page.text("#figures")
    assert not re.search("NaN|undefined", page.text("body"))
    loaded = page.execute_script("return performance.getEntriesByType('resource').map(r => r.name)")
    assert f"http://{address}/dygraph.min.js" in loaded
    assert [url for url in loaded if not url.startswith(f"http://{address}/")] == []
    assert page.log() == []


def test_an_incident_shows_its_cause_and_a_command_to_copy(page, overloaded):
    page.visit(overloaded.addresses["http"])
    page.wait_for(".command code", "hawser pool --max ")
    assert page.text("#diagnosis .title") == "Pool too small"
    assert "demo#sleep" in page.text("#diagnosis .evidence")
    assert "4 of 4" in page.text("#figures")
    assert "ongoing" in page.text("#incidents li")
    assert page.text("#actions .name") == "demo#sleep"
    computing, blocked = page.find_elements(By.CSS_SELECTOR, "#actions li:first-of-type i")
    assert blocked.size["width"] > computing.size["width"]

    page.find_element(By.CSS_SELECTOR, ".command button").click()
    page.wait_for(".command button", "Copied")
    field = page.execute_script("return document.body.appendChild(document.createElement('input'))")
    field.send_keys(Keys.CONTROL, "v")
    assert re.fullmatch(r"hawser pool --max \d+", field.get_property("value"))

    ActionChains(page).move_to_element(page.find_element(By.CLASS_NAME, "plot")).perform()
    page.wait_for("#pointed", "values at")

    page.emulate(width=320)
    overflow = "const {scrollWidth, clientWidth} = document.documentElement; "
    wait_until(lambda: page.execute_script(overflow + "return scrollWidth == clientWidth"))


def test_it_has_history_when_opened_after_an_incident(page, broker, client):
    client.call(join("demo", "demo"))
    client.call_all([perform("demo", "sleep", 50)] * 90)
    wait_until(lambda: any(i["end_unix_seconds"] for i in history(broker)["incidents"]))
    page.visit(broker.addresses["http"])
    assert page.text("#diagnosis .title") == "Healthy"
    assert "last incident" in page.text("#diagnosis .since")
    assert page.text("#incidents .title") == "Hot connection"
    assert max(peak for _, peak, _ in page.plotted()) >= 89
    # Only the shading is red in the queue's chart.
    assert page.execute_script(
        """const canvas = document.querySelector(".plot canvas");
           const {data} = canvas.getContext("2d").getImageData(0, 10, canvas.width, 1);
           return data.some((red, i) => i % 4 == 0 && red > 2 * data[i + 2]);"""
    )


def test_a_long_running_handler_is_named(page, broker, client):
    client.call(join("demo", "demo"))
    client.send(perform("demo", "sleep", 60_000))
    page.visit(broker.addresses["http"])
    page.wait_for("#running", "demo#sleep")
    assert f"connection {client.welcome.connection_id}" in page.text("#running")
    broker.kill()


def test_it_follows_the_colour_scheme(page, broker):
    page.visit(broker.addresses["http"])
    root = page.find_element(By.TAG_NAME, "html")
    light = root.value_of_css_property("background-color")
    page.emulate(scheme="dark")
    assert root.value_of_css_property("background-color") != light


def test_a_tab_that_slept_fills_in_what_it_missed(page, broker):
    page.visit(broker.addresses["http"])
    page.execute_cdp_cmd("Page.setWebLifecycleState", {"state": "frozen"})
    before = len(history(broker)["samples"])
    wait_until(lambda: len(history(broker)["samples"]) >= before + 4)
    missed = {sample["unix_seconds"] for sample in history(broker)["samples"]}
    page.execute_cdp_cmd("Page.setWebLifecycleState", {"state": "active"})
    wait_until(lambda: missed <= {time for time, *_ in page.plotted()})
    assert None not in itertools.chain(*page.plotted())


def test_a_dead_broker_is_reported_and_its_charts_outlive_a_restart(page, broker, start_broker):
    page.visit(broker.addresses["http"])
    broker.kill()
    page.wait_for("#unreachable", "The connection failed")
    assert page.title == "Unreachable · Hawser"
    before = page.plotted()

    start_broker("--http-listen", broker.addresses["http"], "--max-workers", 7)
    page.wait_for("#figures", "0 of 7")
    assert page.text("#unreachable") == ""
    assert page.plotted()[: len(before)] == before


def test_a_broker_that_hangs_is_reported(page, broker):
    page.visit(broker.addresses["http"])
    broker.process.send_signal(signal.SIGSTOP)
    try:
        page.wait_for("#unreachable", "does not answer in time")
    finally:
        broker.process.send_signal(signal.SIGCONT)
    wait_until(lambda: page.text("#unreachable") == "")


def test_it_works_under_a_path_prefix_and_shows_markup_as_text(page, proxy):
    markup = "<u>text</u>"
    finding = dict.fromkeys(["state", "title", "evidence", "advice"], markup)
    names = {"channel": markup, "action": markup, "connection_id": markup}
    load = dict.fromkeys(["per_second", "mean_seconds", "workers", "cores", "age_seconds"], 1)
    changes = {
        "version": markup,
        "diagnosis": [finding],
        "actions": [names | load],
        "running": [names | load],
        "incidents": [{"finding": finding, "start_unix_seconds": 1, "end_unix_seconds": 2}],
    }
    proxy.edit = lambda text: json.dumps(json.loads(text) | changes)
    page.visit(proxy.address, "/hawser/")
    for part in ["#about", "#diagnosis", "#actions", "#running", "#incidents"]:
        assert markup in page.text(part)
    assert page.find_elements(By.TAG_NAME, "u") == []
    assert page.log() == []

    proxy.edit = lambda text: "<h1>Sign in</h1>"
    page.wait_for("#unreachable", "Something else answers")
