"""examples/node-client against a real broker. Run `npm ci` there first."""

from process import ROOT
from subscriber_contract import SubscriberContract


class TestNodeClient(SubscriberContract):
    command = ("node", ROOT / "examples/node-client/subscriber.js")
