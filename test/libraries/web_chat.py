"""Runs examples/web-chat by its one command, on its own ports, and chats in two windows.

That command calls Bazel, so .ci/run runs this and not tools/test.
"""

import signal
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("test/e2e", "test/metrics", "test/interop", "bazel-bin/test/e2e")
sys.path += [str(ROOT / folder) for folder in FOLDERS]

from browser import Browser  # noqa: E402
from process import Process  # noqa: E402

from harness import PATIENCE, wait_until  # noqa: E402


def submit(browser, form, text):
    browser.find_element("css selector", f"#{form} input").send_keys(text + "\n")


with Process(ROOT / "examples/web-chat/run") as example, Browser() as browser:
    example.wait_for("is listening")
    for name, members in ("ann", "ann"), ("zoë", "ann, zoë"):
        browser.switch_to.new_window("window")
        browser.get("http://127.0.0.1:8000/")
        submit(browser, "enter", name)
        browser.wait_for("#members", members)
    submit(browser, "speak", "<b>hello</b>")
    browser.wait_for("#lines", "zoë: <b>hello</b>")
    browser.close()
    browser.switch_to.window(browser.window_handles[-1])
    browser.wait_for("#lines", "zoë: <b>hello</b>")
    wait_until(lambda: browser.text("#members") == "ann")
    example.popen.send_signal(signal.SIGTERM)
    example.popen.wait(PATIENCE)
print("1 passed, 0 failed")
