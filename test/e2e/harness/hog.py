"""Clients that take all that they can."""

import contextlib
import queue

import grpc

from hawser.v1 import broker_pb2 as pb

_ID = 2**62 + 1
_REPLY = pb.Reply(id=_ID).SerializeToString()


def frame(commands):
    """Encoded, with the last command asking for a reply."""
    built = pb.ClientFrame(commands=commands)
    built.commands[-1].id = _ID
    return built.SerializeToString()


class Hog:
    """A stream on a socket of its own, which reads only when it is told to."""

    def __init__(self, broker):
        self._frames = queue.SimpleQueue()
        self._stream = broker.stream(iter(self._frames.get, None), own_socket=True)
        self.send = self._frames.put

    def run(self, encoded):
        """Sends a `frame`, and waits until it has run or the stream has ended."""
        self.send(encoded)
        with contextlib.suppress(grpc.RpcError):
            for answer in self._stream:
                if _REPLY in answer:  # Parsing thousands of refusals would be slow.
                    return

    def vanish(self):
        self._stream.cancel()
        self._frames.put(None)
