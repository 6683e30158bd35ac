"""The status page in headless Chromium."""

import os
import shutil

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


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        super().__init__(options=options, service=Service(shutil.which("chromedriver")))

    def emulate(self, width=1280, height=900, scheme="light"):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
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

    def log(self):
        """The console's messages since the last call: errors, and what the policy blocked."""
        return [entry["message"] for entry in self.get_log("browser")]
