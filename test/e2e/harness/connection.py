"""One Broker.Open stream or WebSocket, as a test sees it."""

import collections
import itertools
import queue
import threading

import grpc

from harness.commands import leave
from harness.waiting import PATIENCE, wait_until
from harness.web import CODES, WebStream
from hawser.v1 import broker_pb2 as pb

Code = grpc.StatusCode


def code_of(reply):
    return CODES[reply.error.code]


def kind_of(event):
    return event.WhichOneof("kind")


class Connection:
    """A thread reads events into an inbox, in order. Each stays there until a test takes it."""

    def __init__(self, open_stream):
        """`open_stream` takes an iterator of frames. They are bytes, in any encoding."""
        self.welcome = None  # Broker.connect sets it.
        self.heartbeats = 0
        self._ids = itertools.count(1)
        self._outgoing = queue.SimpleQueue()
        self._reading = threading.Event()
        self._reading.set()
        self._changed = threading.Condition()  # Guards the next two.
        self._inbox = collections.deque()
        self._ended = False
        self._goodbye = ""
        self._stream = open_stream(iter(self._outgoing.get, None))
        threading.Thread(target=self._read, daemon=True).start()

    # Sending. None of these waits.

    def send_bytes(self, frame):
        self._outgoing.put(frame)

    def send(self, *commands):
        """Sends one frame. The builders leave `id` zero, so only a failure is answered."""
        self.send_bytes(pb.ClientFrame(commands=commands).SerializeToString())

    def request(self, *commands):
        """Sends one frame in which each command asks for a reply, and returns their ids."""
        frame = pb.ClientFrame(commands=commands)
        for command in frame.commands:
            command.id = next(self._ids)
        self.send_bytes(frame.SerializeToString())
        return [command.id for command in frame.commands]

    # Receiving. Each waits for what it returns.

    def next_event(self):
        return self._take(lambda event: True, "an event")

    def next(self, kind):
        """The first event of this kind, such as "gap", unwrapped. Others stay in the inbox."""
        return getattr(self._take(lambda event: kind_of(event) == kind, f"a {kind}"), kind)

    def expect(self, kind):
        """The very next event, unwrapped. It must be of this kind."""
        event = self.next_event()
        assert kind_of(event) == kind
        return getattr(event, kind)

    def messages(self, count):
        return [self.next("message") for _ in range(count)]

    def reply(self, id):
        return self._take(lambda event: event.reply.id == id, f"reply {id}").reply

    # Sending, and waiting for the answer.

    def call_all(self, commands):
        """Sends one frame and returns the replies, none of which may be an error."""
        replies = [self.reply(id) for id in self.request(*commands)]
        assert [reply.error for reply in replies if reply.HasField("error")] == []
        return replies

    def call(self, command):
        return self.call_all([command])[0]

    def call_until_it_works(self, command):
        wait_until(lambda: not self.reply(*self.request(command)).HasField("error"))

    def refused(self, command, code):
        """Sends a command that must fail with `code`, and returns the error's message."""
        reply = self.reply(*self.request(command))
        assert code_of(reply) == code, reply
        return reply.error.message

    def drain(self):
        """Makes a round trip, then takes every event that has come. Shows that one did not."""
        self.call(leave("never joined"))
        return self.take_all()

    def take_all(self):
        with self._changed:
            events = list(self._inbox)
            self._inbox.clear()
        return events

    # Flow and ending.

    def stop_reading(self):
        """Reads at most one more frame. gRPC's receive window still takes some megabytes."""
        self._reading.clear()

    def resume_reading(self):
        self._reading.set()

    def half_close(self):
        self._outgoing.put(None)

    def cancel(self):
        self._stream.cancel()
        self.half_close()
        self.resume_reading()

    def wait_for_end(self):
        """Returns the stream's status code. Its events are then all in the inbox."""
        with self._changed:
            assert self._changed.wait_for(lambda: self._ended, PATIENCE), "the stream did not end"
        return self._stream.code()

    @property
    def details(self):
        """The message of the stream's status. Call wait_for_end first."""
        details = self._stream.details()
        cut_short = isinstance(self._stream, WebStream)  # A Close has room only for the start.
        return self._goodbye if cut_short and self._goodbye.startswith(details) else details

    def _take(self, matches, wanted):
        with self._changed:
            for index in itertools.count():
                self._changed.wait_for(
                    lambda n=index: len(self._inbox) > n or self._ended, PATIENCE
                )
                if len(self._inbox) <= index:
                    raise AssertionError(f"waited for {wanted}; {self._describe()}")
                if matches(event := self._inbox[index]):
                    del self._inbox[index]
                    return event

    def _describe(self):
        state = f"ended: {self._stream.code()} {self.details!r}" if self._ended else "is open"
        newest = [str(event)[:200] for event in list(self._inbox)[-5:]]
        return f"the stream {state}, and the inbox ends with {newest}"

    def _read(self):
        try:
            for frame in map(pb.ServerFrame.FromString, self._stream):
                with self._changed:
                    self.heartbeats += not frame.events
                    self._inbox.extend(frame.events)
                    self._goodbye = frame.events[-1].goodbye.reason if frame.events else ""
                    self._changed.notify_all()
                self._reading.wait()
        except grpc.RpcError:
            pass  # wait_for_end reports it.
        with self._changed:
            self._ended = True
            self._changed.notify_all()
