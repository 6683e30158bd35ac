"""A client library as the tests see it, through its adapter. See adapters/README.md."""

import itertools
import json
from base64 import b64decode, b64encode
from collections import defaultdict
from concurrent.futures import Future
from types import SimpleNamespace

from harness import PATIENCE, wait_until


class Failure(Exception):
    """It reads "CODE: message"."""


def encode(data):
    return b64encode(data if isinstance(data, bytes) else str(data).encode()).decode()


class Adapter:
    """`origin` is its page's, if it runs in a browser."""

    def __init__(self, send, origin=None):
        self.origin = origin
        self.events = defaultdict(list)  # By the name of a client or a feed.
        self._send = send
        self._numbers = itertools.count(1)
        self._answers = {}

    def new_name(self):
        return f"name{next(self._numbers)}"

    def begin(self, op, **arguments):
        number = next(self._numbers)
        answer = self._answers[number] = Future()
        self._send(json.dumps({"id": number, "op": op, **arguments}, default=str))
        return answer

    def call(self, op, **arguments):
        return self.begin(op, **arguments).result(PATIENCE)

    def take(self, lines):
        for event in map(json.loads, lines):
            if "error" in event:
                failure = Failure("{code}: {message}".format(**event["error"]))
                self._answers.pop(event["id"]).set_exception(failure)
            elif "id" in event:
                self._answers.pop(event["id"]).set_result(event["result"])
            else:
                self.events[event.get("feed") or event["client"]].append(event)


class Client:
    def __init__(self, adapter, addresses, **arguments):
        self._adapter = adapter
        self._name = adapter.new_name()
        self.feeds = []
        self.call("connect", addresses=addresses, **arguments)

    def begin(self, op, **arguments):
        """Returns a Future."""
        return self._adapter.begin(op, client=self._name, **arguments)

    def call(self, op, **arguments):
        return self.begin(op, **arguments).result(PATIENCE)

    def begin_publish(self, topic, data="", **options):
        return self.begin("publish", topic=topic, data=encode(data), **options)

    def publish(self, topic, data="", **options):
        return self.begin_publish(topic, data, **options).result(PATIENCE)

    def begin_flood(self, topic, numbers, size=0):
        return self.begin("flood", topic=topic, first=numbers.start, count=len(numbers), size=size)

    def flood(self, topic, numbers, size=0):
        """Returns when they are queued."""
        self.begin_flood(topic, numbers, size).result(PATIENCE)

    def subscribe(self, topic, **options):
        return self._open("subscribe", topic=topic, **options)

    def join(self, channel="probe", **params):
        return self._open("join", channel=channel, params=params)

    @property
    def states(self):
        return [event["state"] for event in self._adapter.events[self._name]]

    def wait_for_state(self, state, times=1):
        wait_until(lambda: self.states.count(state) >= times, lambda: self.states)

    def _open(self, op, **arguments):
        feed = Feed(self._adapter)
        self.call(op, feed=feed.name, **arguments)
        self.feeds.append(feed)
        return feed


class Feed:
    """A subscription or a channel instance."""

    def __init__(self, adapter):
        self._adapter = adapter
        self.name = adapter.new_name()
        self.held = False
        self._events = adapter.events[self.name]
        self._heard = []
        self._read = 0

    def call(self, op):
        return self._adapter.call(op, feed=self.name)

    def hold(self, held=True):
        self.held = held
        self.call("hold" if held else "release")

    def begin_perform(self, action, data=""):
        return self._adapter.begin("perform", feed=self.name, action=action, data=encode(data))

    def perform(self, action, data=""):
        return b64decode(self.begin_perform(action, data).result(PATIENCE)).decode()

    def all(self, kind):
        return [event[kind] for event in list(self._events) if kind in event]

    @property
    def messages(self):
        return [
            SimpleNamespace(**message | {"data": b64decode(message["data"])})
            for message in self.all("message")
        ]

    @property
    def heard(self):
        """Each message's text without its padding, and "gap TOPIC" for each gap."""
        for event in self._events[self._read :]:
            self._read += 1
            if "gap" in event:
                self._heard.append(f"gap {event['gap']}")
            elif "message" in event:
                self._heard.append(b64decode(event["message"]["data"]).decode("latin-1").rstrip())
        return self._heard

    def until(self, last):
        """Waits until the last that it has heard is that, and returns it all."""
        wait_until(
            lambda: self.heard[-1:] == [str(last)], lambda: (self.heard[-5:], self.all("end"))
        )
        return self.heard

    def wait_until_caught_up(self, times=1):
        wait_until(lambda: len(self.all("caught_up")) >= times, lambda: self._events[-5:])

    def wait_for_members(self, *members):
        wait_until(lambda: self.all("members")[-1:] == [list(members)], lambda: self.all("members"))

    def wait_for_end(self):
        return "{code}: {message}".format(**wait_until(lambda: self.all("end"))[0])


def texts(numbers):
    return [str(number) for number in numbers]
