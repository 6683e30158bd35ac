"""What the tests of a cluster wait for and look at."""

import contextlib
import itertools
import threading

from harness import pb, publish, subscribe, wait_until
from harness.roster import Roster

OPEN = ("--allow-topics", ">")


def wait_until_up(*nodes):
    for node in nodes:
        node.wait_for_metric("hawser_backplane_up", 1)


def wait_until_down(*nodes):
    for node in nodes:
        node.wait_for_metric("hawser_backplane_up", 0)


def publish_when_up(node, *commands):
    """Readiness alone may date from before the node noticed a fault."""
    writer = node.connect()
    writer.call_until_it_works(publish("a.probe.that.nobody.hears"))
    return [reply.position for reply in writer.call_all(commands)]


class Chatter:
    """Publishes numbers to the topics in turn, for the length of a `with` block."""

    def __init__(self, node, topics):
        self.acknowledged = {topic: [] for topic in topics}
        self.errors = []
        self._client = node.connect(own_socket=True)
        self._stop = threading.Event()
        self._rounds = 0
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        self.wait_for_more()
        return self

    def __exit__(self, *exception):
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self._thread.join)
            cleanup.callback(self._stop.set)
            self.wait_for_more()

    def wait_for_more(self):
        goal = self._rounds + 3
        wait_until(lambda: self._rounds >= goal, lambda: str(self.errors[-1:]))

    def _run(self):
        numbers = itertools.count()
        while not self._stop.is_set():
            sent = [(topic, next(numbers)) for topic in self.acknowledged for _ in range(3)]
            replies = map(
                self._client.reply, self._client.request(*itertools.starmap(publish, sent))
            )
            errors = len(self.errors)
            for (topic, number), reply in zip(sent, replies, strict=True):
                if reply.HasField("error"):
                    self.errors.append(reply.error.message)
                else:
                    self.acknowledged[topic].append(number)
            self._rounds += len(self.errors) == errors


def numbers_up_to(reader, last):
    """What a Chatter has sent, with nothing else between."""
    numbers = []
    while numbers[-1:] != [last]:
        numbers.append(int(reader.expect("message").data))
    return numbers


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
