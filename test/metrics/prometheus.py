"""A real Prometheus with the shipped configuration."""

import contextlib
import http.client
import json
import re
import subprocess
import urllib.parse

import yaml

from harness import PATIENCE, wait_until


class Prometheus:
    def __init__(self, address):
        self._address = address

    def get(self, path, **parameters):
        """The data of an answer from the HTTP API, which must be a success."""
        server = http.client.HTTPConnection(self._address, timeout=PATIENCE)
        with contextlib.closing(server):
            server.request("GET", f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
            answer = json.load(server.getresponse())
        assert answer["status"] == "success", (answer, parameters)
        return answer["data"]

    def value(self, query):
        """Of its one series, or 0 if there is none yet."""
        return sum(float(each["value"][1]) for each in self.get("query", query=query)["result"])

    def has_data(self, query):
        return any(s["value"][1] != "NaN" for s in self.get("query", query=query)["result"])


@contextlib.contextmanager
def scraping(target, config_file, folder):
    """Changes only the target, and the intervals to shorter ones."""
    config = yaml.safe_load(config_file.read_text())
    config["global"]["evaluation_interval"] = "250ms"
    config["rule_files"] = [str(config_file.parent / name) for name in config["rule_files"]]
    [job] = config["scrape_configs"]
    job.update(scrape_interval="1s", static_configs=[{"targets": [target]}])
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))

    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command = ["prometheus", *flags, "--web.listen-address=127.0.0.1:0"]
    log = folder / "log"
    with log.open("w") as errors, subprocess.Popen(command, cwd=folder, stderr=errors) as process:
        try:
            wait_until(lambda: "Server is ready" in log.read_text(), log.read_text)
            listening = r'"Listening on" address=(\S+)'
            yield Prometheus(wait_until(lambda: re.search(listening, log.read_text()))[1])
        finally:
            process.kill()
