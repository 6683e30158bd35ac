"""examples/node-client against a real broker. Run `npm ci` there first."""

import os

from process import ROOT
from subscriber_contract import SubscriberContract


class TestNodeClient(SubscriberContract):
    command = (os.environ.get("NODE", "node"), ROOT / "examples/node-client/subscriber.js")
