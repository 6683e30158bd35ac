"""What the tests of a cluster wait for and look at."""

from harness import pb, subscribe
from harness.roster import Roster


def wait_until_up(*nodes):
    for node in nodes:
        node.wait_for_metric("hawser_backplane_up", 1)


def wait_until_down(*nodes):
    for node in nodes:
        node.wait_for_metric("hawser_backplane_up", 0)


def subscriber(node, topic, since=None, last=None, **connection):
    """A new connection whose subscribe has been answered."""
    client = node.connect(**connection)
    client.call(subscribe(topic, since, last))
    return client


def expect_new_epoch(reader, old, first):
    """Next come a Gap, and then the message at `first`, which begins an epoch after `old`'s."""
    assert (first.epoch != old.epoch, first.offset) == (True, 1)
    assert reader.expect("gap").position == pb.Position(epoch=first.epoch, offset=0)
    message = reader.expect("message")
    assert (message.epoch, message.offset) == (first.epoch, 1)


def attendee(node, topic, user=None):
    """A connection that follows a topic's presence, and is a member if it has a `user`."""
    client = node.connect(user=user or "")
    client.call(subscribe(topic, presence=pb.PRESENCE_JOIN if user else pb.PRESENCE_WATCH))
    return Roster(client)
