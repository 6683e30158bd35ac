"""The status page in headless Chromium."""

import base64
import hashlib
import os
import shutil
from pathlib import Path

from cryptography.hazmat.primitives.serialization import (
    Encoding,
    PublicFormat,
    load_pem_private_key,
)
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from harness import wait_until

FLAGS = [
    "--headless",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--hide-scrollbars",
    "--no-first-run",
    "--no-proxy-server",
]


def trusting(certificate):
    """The flag that makes a Browser accept it."""
    key = load_pem_private_key(certificate.key.read_bytes(), None).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
    return f"--ignore-certificate-errors-spki-list={base64.b64encode(digest.digest()).decode()}"


class Browser(webdriver.Chrome):
    def __init__(self, *flags):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in FLAGS + list(flags) + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        super().__init__(options=options, service=Service(shutil.which("chromedriver")))

    def emulate(self, width=1280, height=900, scheme="light", phone=False, zone="UTC"):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": phone})
        self.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": zone})
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def visit(self, address, path="/"):
        """Returns once the page shows a diagnosis."""
        self.get(f"http://{address}{path}")
        wait_until(lambda: self.text("#diagnosis"), self.log)

    def text(self, selector):
        """What can be read in the first element that matches."""
        script = """const element = document.querySelector(arguments[0]);
                    return element?.checkVisibility() ? element.innerText : "";"""
        return self.execute_script(script, selector)

    def wait_for(self, selector, text):
        wait_until(lambda: text in self.text(selector), lambda: self.text("body"))

    def plotted(self):
        """The first chart's rows of a time and its values. A hole has None for values."""
        return self.execute_script(
            """return import("./main.js").then(({charts}) => charts.all[0].graph.rawData_);"""
        )

    def box(self, selector):
        """Where the first element that matches is on the screen."""
        script = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
        return self.execute_script(script, selector)

    def touch(self, *points):
        """Puts a finger on the first point, moves it through the others, and lifts it."""
        steps = [("touchStart", points[:1]), *[("touchMove", [p]) for p in points[1:]]]
        for kind, fingers in [*steps, ("touchEnd", [])]:
            event = {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in fingers]}
            self.execute_cdp_cmd("Input.dispatchTouchEvent", event)

    def broken_words(self):
        """The words that start on one line and end on the next."""
        return self.execute_script(
            """const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
               const broken = [], range = new Range();
               for (let text; (text = texts.nextNode()); ) {
                 for (const word of text.data.matchAll(/\\w+/g)) {
                   range.setStart(text, word.index);
                   range.setEnd(text, word.index + word[0].length);
                   const lines = new Set([...range.getClientRects()].map(({top}) => top));
                   if (lines.size > 1) broken.push(word[0]);
                 }
               }
               return broken;"""
        )

    def picture(self, name):
        """Saves the whole page among the test's outputs, for someone to look at."""
        if folder := os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR"):
            shot = self.execute_cdp_cmd(
                "Page.captureScreenshot",
                {
                    "captureBeyondViewport": True,
                    "clip": {"scale": 1}
                    | self.execute_cdp_cmd("Page.getLayoutMetrics", {})["cssContentSize"],
                },
            )
            Path(folder, f"{name}.png").write_bytes(base64.b64decode(shot["data"]))

    def log(self):
        """The console's messages since the last call: errors, and what the policy blocked."""
        return [entry["message"] for entry in self.get_log("browser")]
