"""Starting each library's adapter."""

import contextlib
import http.server
import os
import queue
import subprocess
import sys
import threading
from pathlib import Path

from driver import Adapter

from harness import built, environment

ADAPTERS = Path(__file__).parent / "adapters"
BUNDLE = Path(__file__).resolve().parents[2] / "client/typescript/dist/hawser.min.js"
PYTHON = os.environ.get("TEST_PYTHON", sys.executable)  # .ci/run also names conda-forge's.
NODE = os.environ.get("NODE", "node")


@contextlib.contextmanager
def process(*command, env=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, env=environment(env), **pipes) as child:
        adapter = Adapter(lambda line: child.stdin.write(line + "\n"))
        reader = threading.Thread(target=adapter.take, args=[child.stdout])
        reader.start()
        try:
            yield adapter
        finally:
            child.kill()
            reader.join()


@contextlib.contextmanager
def page(certificate):
    from browser import Browser, trusting

    requests = queue.SimpleQueue()
    files = {path.name: path for path in (*ADAPTERS.glob("*.js"), BUNDLE)}

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            if self.path == "/request":
                self.respond(requests.get().encode())
            elif file := files.get(self.path[1:]):
                self.respond(file.read_bytes(), "text/javascript")
            else:
                self.respond(b'<!doctype html><script type="module" src="page.js"></script>')

        def do_POST(self):
            adapter.take(self.rfile.read(int(self.headers["Content-Length"])).splitlines())
            self.respond(b"")

        def respond(self, body, kind="text/html"):
            self.send_response_only(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        Browser(trusting(certificate)) as browser,
    ):
        adapter = Adapter(requests.put, origin=f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser.get(adapter.origin)
        yield adapter
        server.shutdown()


def launch(library, certificate):
    match library:
        case "cpp":
            return process(built("test/conformance/adapter"))
        case "python":
            library = {"PYTHONPATH": str(built("client/python/site"))}
            return process(PYTHON, "-B", ADAPTERS / "adapter.py", env=library)
        case "node":
            return process(NODE, ADAPTERS / "node.js")
    return page(certificate)
