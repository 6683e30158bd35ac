"""examples/python-client against a real broker."""

import sys

from process import ROOT
from subscriber_contract import SubscriberContract

from harness import built


class TestPythonClient(SubscriberContract):
    command = (sys.executable, "-B", ROOT / "examples/python-client/subscriber.py")

    @property
    def env(self):
        return {"PYTHONPATH": str(built("test/e2e"))}
