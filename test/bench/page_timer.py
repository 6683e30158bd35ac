"""page_timer.py page PORT WORKLOAD: node/timer.js in Chromium. See libraries.py."""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / folder) for folder in ("test/metrics", "test/e2e", "bazel-bin/test/e2e")]
from browser import Browser  # noqa: E402

SCRIPT = """
const [library, timer, url, workload] = arguments;
const load = (text) => import(URL.createObjectURL(new Blob([text], { type: "text/javascript" })));
return Promise.all([load(library), load(timer)]).then(([client, { time, hawser }]) =>
  time(hawser(client, url), workload));
"""

_, _, port, workload = sys.argv
files = ("client/typescript/dist/hawser.min.js", "test/bench/node/timer.js")
with Browser() as browser:
    browser.get(f"http://127.0.0.1:{port}/")  # The broker's own origin, where it gives a 404.
    sources = [(ROOT / file).read_text() for file in files]
    url = f"ws://127.0.0.1:{port}"
    print(json.dumps(browser.execute_script(SCRIPT, *sources, url, json.loads(workload))))
