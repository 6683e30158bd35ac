"""nginx, running examples/nginx/nginx.conf or another configuration."""

import contextlib
import os
import shutil
import socket
import subprocess
from pathlib import Path

from harness.waiting import wait_until

EXAMPLE = Path(__file__).parents[3] / "examples/nginx/nginx.conf"
NGINX = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")


def vacant_address():
    with socket.create_server(("127.0.0.1", 0)) as vacancy:
        return "{}:{}".format(*vacancy.getsockname())


@contextlib.contextmanager
def nginx(text, tmp_path):
    """Runs that configuration, with its own files in `tmp_path`."""
    kinds = ("client_body", "fastcgi", "proxy", "scgi", "uwsgi")
    folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(text.replace("http {", "http {" + folders))
    pid = tmp_path / "nginx.pid"  # Written once it listens.
    settings = f"daemon off; master_process off; pid {pid}; error_log stderr;"
    command = [NGINX, "-e", "stderr", "-c", tmp_path / "nginx.conf", "-g", settings]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: pid.exists() or process.poll() is not None)
            assert process.poll() is None
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def nginx_before(brokers, authority, tmp_path, defaults="", web="127.0.0.1:1"):
    """Gives its address. The example changes only in where things are, and gains `defaults`."""
    address = vacant_address()
    certificate = authority.issue("proxy")
    text = EXAMPLE.read_text()
    for original, here in {
        "listen 443": f"listen {address}",
        "127.0.0.1:50051": brokers[0],
        **({"# server 127.0.0.1:50071": f"server {brokers[1]}"} if brokers[1:] else {}),
        "server 127.0.0.1:9850": f"server {web}",
        "/etc/hawser/cert.pem": certificate.path,
        "/etc/hawser/key.pem": certificate.key,
        "http {": "http {" + defaults,
    }.items():
        assert original in text
        text = text.replace(original, str(here))
    with nginx(text, tmp_path):
        yield address
