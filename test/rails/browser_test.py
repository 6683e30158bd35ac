"""Chromium with the stock clients, and the example as its guide runs it."""

import json
import shutil
from pathlib import Path

import pytest
from browser import Browser
from process import ROOT
from rails import Application

from harness import WEB, Cli, publish, wait_until

MODULES = Path(__file__).with_name("node_modules")
IMPORTS = {
    "@rails/actioncable": "@rails/actioncable/app/assets/javascripts/actioncable.esm.js",
    "turbo-rails": "@hotwired/turbo-rails/app/assets/javascripts/turbo.js",
    "@anycable/web": "@anycable/web/index.js",
    "@anycable/core": "@anycable/core/index.js",
    "nanoevents": "nanoevents/index.js",
}


def local(address):
    return address.replace("127.0.0.1", "localhost")


@pytest.fixture(scope="module")
def browser():
    with Browser() as browser:
        yield browser


@pytest.fixture
def visit(start_broker, make_application, running, browser):
    """Logs in and opens a page with that HTML. Returns the broker."""
    broker = start_broker(*WEB)
    application = make_application(**Application.behind(broker))
    public = application.folder / "public"
    shutil.copytree(MODULES, public, ignore=shutil.ignore_patterns(".*"))
    broker.puma = running(application.puma())
    broker.start_worker = lambda: running(application.worker())
    broker.worker = broker.start_worker()
    broker.worker.wait_for("attached to")

    def visit(html):
        imports = json.dumps({"imports": {name: f"/{path}" for name, path in IMPORTS.items()}})
        (public / "page.html").write_text(
            f"""<!doctype html><meta name="action-cable-url" content="ws://{broker.web}/cable">
            <script type="importmap">{imports}</script>
            <script>const login = fetch("/login", {{method: "POST", body: '"bob"'}})</script>
            <pre id="log"></pre>{html}"""
        )
        browser.get(f"http://{broker.puma.address}/page.html")

    visit.broker = broker
    yield visit
    browser.get("about:blank")


def test_the_stock_client_talks_and_comes_back_after_a_deploy(visit, browser):
    visit("""<script type="module">
      import { createConsumer } from "@rails/actioncable";
      await login;
      createConsumer().subscriptions.create({ channel: "TestChannel", streams: ["room"] }, {
        connected() { this.perform("who"); this.perform("speak", { stream: "room", text: "hi" }); },
        disconnected() { log.append("away;"); },
        received(data) { log.append(`${data.user ?? data};`); },
      });</script>""")
    browser.wait_for("#log", "bob;hi;")
    visit.broker.start_worker().wait_for("attached to")
    visit.broker.worker.popen.terminate()
    browser.wait_for("#log", "bob;hi;away;bob;hi;")


def test_a_turbo_stream_changes_the_page(visit, browser):
    puma = visit.broker.puma
    visit(f"""<ul id="messages"></ul>
      <script type="module">await login; import("turbo-rails")</script>
      <turbo-cable-stream-source channel="Turbo::StreamsChannel"
        signed-stream-name="{puma.post("/sign", "board")}"></turbo-cable-stream-source>""")
    wait_until(lambda: browser.find_elements("css selector", "[connected]"), browser.log)
    stream = '<turbo-stream action="append" target="messages"><template><li>é ☃</li></template>'
    puma.post("/broadcast", ["board", f"{stream}</turbo-stream>"])
    browser.wait_for("#messages", "é ☃")


def test_anycables_client_resumes_with_nothing_missed_or_repeated(visit, browser):
    broker = visit.broker
    visit("""<script type="module">
      import { createCable } from "@anycable/web";
      await login;
      const cable = createCable({ protocol: "actioncable-v1-ext-json" });
      const channel = cable.subscribeTo("TestChannel", { streams: ["room"] });
      channel.on("message", (data) => log.append(`${data};`));
      channel.on("info", ({ type }) => log.append(`${type};`));</script>""")
    browser.wait_for("#log", "history_received;")
    broker.publish(publish("room", 1))
    browser.wait_for("#log", "1;")
    broker.worker.popen.kill()
    broker.wait_for_metric("hawser_subscriptions", 0)
    broker.publish(publish("room", 2), publish("room", 3))
    broker.start_worker()
    browser.wait_for("#log", "history_received;1;2;3;history_received;")


def test_the_example_chats_and_shows_its_queue(shared, start_broker, running, browser):
    broker = start_broker(*WEB)
    folder = shutil.copytree(ROOT / "examples/rails", shared / "example")
    application = Application(folder, shared / "gems", **Application.behind(broker))
    settings = ("RAILS_ENV=development", f"CABLE_URL=ws://{local(broker.web)}/cable")
    application.settings += settings
    puma = running(application.puma())
    running(application.worker()).wait_for("attached to")
    browser.get(f"http://{local(puma.address)}/")
    browser.wait_for("#state", "Connected")
    browser.find_element("id", "text").send_keys("<b>hello\n")
    browser.wait_for("#messages", "<b>hello")
    browser.find_element("id", "crowd").click()
    wait_until(lambda: "Raise config.action_cable" in Cli(broker).output("stats"))
    browser.get("about:blank")
    broker.kill()
