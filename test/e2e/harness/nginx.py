"""examples/nginx/nginx.conf, running."""

import contextlib
import os
import shutil
import socket
import subprocess
from pathlib import Path

from harness.waiting import wait_until

EXAMPLE = Path(__file__).parents[3] / "examples/nginx/nginx.conf"
NGINX = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")


@contextlib.contextmanager
def nginx_before(brokers, authority, tmp_path, defaults=""):
    """Gives its address. The example changes only in where things are, and gains `defaults`."""
    with socket.create_server(("127.0.0.1", 0)) as vacancy:
        host, port = vacancy.getsockname()
    certificate = authority.issue("proxy")
    kinds = ("client_body", "fastcgi", "proxy", "scgi", "uwsgi")
    folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in kinds)
    text = EXAMPLE.read_text()
    for original, here in {
        "listen 443": f"listen {host}:{port}",
        "127.0.0.1:50051": brokers[0],
        **({"# server 127.0.0.1:50071": f"server {brokers[1]}"} if brokers[1:] else {}),
        "/etc/hawser/cert.pem": certificate.path,
        "/etc/hawser/key.pem": certificate.key,
        "http {": "http {" + defaults + folders,
    }.items():
        assert original in text
        text = text.replace(original, str(here))
    (tmp_path / "nginx.conf").write_text(text)

    pid = tmp_path / "nginx.pid"  # Written once it listens.
    settings = f"daemon off; master_process off; pid {pid}; error_log stderr;"
    command = [NGINX, "-e", "stderr", "-c", tmp_path / "nginx.conf", "-g", settings]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: pid.exists() or process.poll() is not None)
            assert process.poll() is None
            yield f"{host}:{port}"
        finally:
            process.kill()
