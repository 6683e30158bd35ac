"""The status page, as an operator's browser shows it."""

import http.server
import itertools
import json
import re
import signal
import threading
from pathlib import Path

import pytest
from redis_server import Redis
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from harness import join, perform, wait_until, workers
from harness.nginx import nginx, vacant_address

MONITORING = Path(__file__).parents[2] / "docs/monitoring.md"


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
        server.broker = broker
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def history(broker):
    return json.loads(broker.get("/history.json")[1])


def test_the_other_brokers_are_listed_with_the_troubled_first(page, broker, start_broker, tmp_path):
    page.visit(broker.addresses["http"])
    assert page.text("#cluster") == ""

    with Redis(tmp_path) as redis:
        calm, stuck = (
            start_broker("--redis", redis.url, "--demo-channel", *workers(1)) for _ in "12"
        )
        for _ in range(8):
            stuck.connect().send(join("demo"), *[perform("demo", "sleep", 50)] * 1000)
        page.visit(calm.addresses["http"])
        wait_until(lambda: "Pool too small" in page.text("#brokers"))
        first, second = (row.text for row in page.find_elements(By.CSS_SELECTOR, "#brokers li"))
        stuck.kill()
    assert re.search(rf":{stuck.address.split(':')[1]}\s+Pool too small(?s:.*)8 connections", first)
    assert re.search(r"Healthy\s+this one(?s:.*)0 of 1 workers", second)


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

    page.picture("incident")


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
    assert page.text("#incidents .title") == "Restarted"
    assert page.text("#diagnosis .since").startswith("started")


def test_a_shutdown_and_the_restart_after_it_are_said_and_listed(page, start_channel_server, gate):
    broker = start_channel_server()
    broker.connect().send(join("probe"), perform("probe", "obey", "wait"))
    broker.wait_for_pool(active=1, queued=0)
    page.visit(broker.addresses["http"])
    broker.process.terminate()
    page.wait_for("#diagnosis", "Shutting down")
    gate.open()
    assert broker.wait_for_exit() == 0
    page.wait_for("#unreachable", "It was told to stop, and has.")
    assert page.title == "Stopped · Hawser"

    start_channel_server("--http-listen", broker.addresses["http"])
    page.wait_for("#diagnosis", "Healthy")
    listed = r"Restarted.*told to stop, and did.*Shutting down.*The broker stopped"
    assert re.search(listed, page.text("#incidents"), re.DOTALL)
    assert "ongoing" not in page.text("#incidents")
    page.picture("restarted")


def test_a_past_incident_is_shown_at_its_worst_and_with_no_command(page, start_broker):
    broker = start_broker("--demo-channel", *workers(4))
    for client in [broker.connect() for _ in range(16)]:
        client.send(join("demo"), *[perform("demo", "sleep", 50)] * 35)
    wait_until(lambda: any(i["end_unix_seconds"] for i in history(broker)["incidents"]))
    page.visit(broker.addresses["http"])
    assert page.text("#incidents .culprit") == "demo#sleep"
    assert re.match(r"At its worst, at .* UTC: .* \d{3} commands", page.text("#incidents .account"))
    assert page.text("#incidents .ending").startswith("The queue cleared")
    assert "hawser pool" not in page.text("body")


def test_a_jam_is_complete_and_readable_on_a_narrow_screen(page, start_channel_server):
    broker = start_channel_server(*workers(14))
    for client in [broker.connect() for _ in range(15)]:
        client.send(join("probe"), perform("probe", "obey", "wait"))
    page.emulate(width=320, height=568, phone=True, zone="Asia/Kolkata")
    page.visit(broker.addresses["http"])
    page.wait_for("#diagnosis", "14 of at most 14 workers stuck")
    assert float(re.search(r"Wait, p99\s+([\d.]+) s\b", page.text("#figures"))[1]) > 4
    assert page.text("#running + .more") == "Show 4 more"
    page.find_element(By.CSS_SELECTOR, "#running + .more").click()
    assert page.text("#running").count("probe#obey") == 14
    for part in "#diagnosis .since", "#incidents .detail":
        assert re.search(r"\d\d:\d\d:\d\d GMT\+5:30", page.text(part))
    assert page.text("#zone") == "times in GMT+5:30"

    for name in "narrow", "narrow-unreachable":
        assert page.broken_words() == []
        assert page.execute_script("return document.documentElement.scrollWidth") == 320
        page.picture(name)
        broker.kill()
        page.wait_for("#unreachable", "GMT+5:30")
    # What is old stays at full contrast, but no old verdict stands beside the new one.
    assert page.text("#diagnosis") == ""
    assert page.execute_script(
        """return [...document.querySelectorAll("main, main .card, .graph canvas")]
                    .map((each) => getComputedStyle(each))
                    .every(({opacity, filter}) => opacity == 1 && filter == "none");"""
    )


def test_a_broker_that_hangs_is_reported(page, broker):
    page.visit(broker.addresses["http"])
    broker.process.send_signal(signal.SIGSTOP)
    try:
        page.wait_for("#unreachable", "does not answer in time")
    finally:
        broker.process.send_signal(signal.SIGCONT)
    wait_until(lambda: page.text("#unreachable") == "")


def test_it_works_behind_nginx_under_a_path_prefix(page, overloaded, tmp_path):
    [location] = re.findall(r"```nginx\n(.*?)```", MONITORING.read_text(), re.DOTALL)
    location = location.replace("127.0.0.1:9851", overloaded.addresses["http"])
    address = vacant_address()
    server = f"events {{}} http {{ access_log off; server {{ listen {address}; {location} }} }}"
    with nginx(server, tmp_path):
        page.visit(address, "/hawser")  # As people type it, with no slash.
        page.wait_for(".command code", "hawser pool --max ")
        assert len(page.plotted()) > 2
        assert page.log() == []
        link = page.find_element(By.LINK_TEXT, "Metrics").get_property("href")
        assert link == f"http://{address}/hawser/metrics"
        overloaded.kill()
        page.wait_for("#unreachable", "HTTP 502")


def test_it_opens_at_the_top_of_a_short_screen_long_after_an_incident(page, proxy):
    def with_old_trouble(text):
        answer = json.loads(text)
        if samples := answer.get("samples"):
            last = samples[-1]
            past = [last | {"unix_seconds": last["unix_seconds"] - n} for n in range(400, 0, -1)]
            answer["samples"] = [past[0] | {"states": ["stuck_handler"]}, *past[1:], last]
        return json.dumps(answer)

    proxy.edit = with_old_trouble
    wait_until(lambda: history(proxy.broker)["samples"])
    page.emulate(width=568, height=260, phone=True)
    page.visit(proxy.address, "/hawser/")
    assert page.text("#range label:has(:checked)") == "15 min"
    assert page.execute_script("return scrollY") == 0


def test_it_shows_markup_as_text(page, proxy):
    markup = "<u>text</u>"
    finding = dict.fromkeys(["state", "title", "evidence", "advice"], markup)
    names = {"channel": markup, "action": markup, "connection_id": markup}
    load = dict.fromkeys(["per_second", "mean_seconds", "workers", "cores", "age_seconds"], 1)
    changes = {
        "version": markup,
        "diagnosis": [finding],
        "actions": [names | load],
        "running": [names | load],
        "incidents": [
            {"finding": finding, "culprit": markup, "ending": markup}
            | {"start_unix_seconds": 1, "end_unix_seconds": 2}
        ],
    }
    proxy.edit = lambda text: json.dumps(json.loads(text) | changes)
    page.visit(proxy.address, "/hawser/")
    for part in ["#about", "#diagnosis", "#actions", "#running", "#incidents"]:
        assert markup in page.text(part)
    assert page.find_elements(By.TAG_NAME, "u") == []
    assert page.log() == []

    proxy.edit = lambda text: "<h1>Sign in</h1>"
    page.wait_for("#unreachable", "Something else answers")
