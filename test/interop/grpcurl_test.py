"""Runs the grpcurl lines of the docs, a page at a time. $GRPCURL or the PATH has the program."""

import os
import re

import pytest
from process import ROOT

from harness import run

LISTENERS = {"127.0.0.1:50051": "grpc", "127.0.0.1:50052": "admin"}


def grpcurl_lines(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
    lines = re.sub(r"(?<=\|)\n|\\\n", " ", "".join(blocks)).splitlines()
    return [line for line in lines if re.search(r"(^|\| +)grpcurl ", line)]


def run_page(page, broker):
    """Returns all that its lines printed."""
    output = ""
    for line in grpcurl_lines(page):
        assert any(address in line for address in LISTENERS), f"not for a local broker: {line}"
        for address, name in LISTENERS.items():
            line = line.replace(address, broker.addresses[name])
        program = 'grpcurl() { command "${GRPCURL:-grpcurl}" "$@"; }'
        result = run("bash", "-o", "pipefail", "-c", f"{program}; {line}", env={"no_proxy": "*"})
        assert result.returncode == 0, f"{line}\n{result.stderr}"
        assert '"error"' not in result.stdout, line
        output += result.stdout
    return output


PAGES = [page for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")) if grpcurl_lines(page)]


@pytest.mark.parametrize("page", PAGES, ids=os.path.basename)
def test_every_line_succeeds(broker, page):
    run_page(page, broker)


def test_the_protocol_page_lists_checks_health_and_reads_back_its_message(broker):
    output = run_page(ROOT / "docs/protocol.md", broker)
    for expected in "hawser.v1.Broker\n", '"SERVING"', '"data": "aGk="':
        assert expected in output
