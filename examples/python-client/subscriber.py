"""Prints the messages of some topics, and resumes them after a disconnect. See README.md."""

import asyncio
import os
import random
import sys

import grpc  # type: ignore[import]

from hawser.v1 import broker_pb2 as pb  # type: ignore[import]
from hawser.v1 import broker_pb2_grpc

MIN_PAUSE, MAX_PAUSE, WELCOME_TIMEOUT = 0.1, 5.0, 20.0  # Seconds.


def note(text: str) -> None:
    print(text, file=sys.stderr)


class Subscriber:
    def __init__(self, address: str, topics: list[str], token: str | None) -> None:
        self.address = address
        self.topics = list(dict.fromkeys(topics))
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self.positions: dict[str, pb.Position] = {}  # Where each topic resumes.
        self.pause = MIN_PAUSE
        self.patience = WELCOME_TIMEOUT

    async def run(self) -> None:
        while True:
            try:
                await self.listen()
            except grpc.aio.AioRpcError as error:
                note(f"disconnected: {error.details()}")
            except asyncio.InvalidStateError:
                note("disconnected: the stream ended before we could subscribe")
            except TimeoutError:
                note("disconnected: the broker fell silent")
            # At random, so that clients that were cut off together do not come back together.
            await asyncio.sleep(self.pause * random.uniform(0.5, 1))
            self.pause = min(2 * self.pause, MAX_PAUSE)

    async def listen(self) -> None:
        """Reads one stream to its end. Its sending side stays open: a half-close means goodbye."""
        self.patience = WELCOME_TIMEOUT
        # A new channel each time, or gRPC's own backoff would add to ours.
        async with grpc.aio.insecure_channel(self.address) as channel:
            stream = broker_pb2_grpc.BrokerStub(channel).Open(metadata=self.metadata)
            while (frame := await asyncio.wait_for(stream.read(), self.patience)) != grpc.aio.EOF:
                for event in frame.events:
                    self.handle(event)
                    if event.HasField("welcome"):
                        await stream.write(self.subscriptions())

    def subscriptions(self) -> pb.ClientFrame:
        return pb.ClientFrame(
            commands=[
                pb.Command(id=id, subscribe={"topic": topic, "since": self.positions.get(topic)})
                for id, topic in enumerate(self.topics, 1)
            ]
        )

    def handle(self, event: pb.Event) -> None:
        match event.WhichOneof("kind"):
            case "welcome":
                self.pause = MIN_PAUSE
                self.patience = 2 * event.welcome.heartbeat_interval_ms / 1000
            case "reply":
                topic = self.topics[event.reply.id - 1]
                if event.reply.HasField("error"):
                    sys.exit(event.reply.error.message)
                if not event.reply.HasField("position"):
                    sys.exit(f"{topic} is a pattern, and only a topic can resume")
                self.positions.setdefault(topic, event.reply.position)
                note(f"subscribed: {topic}")
            case "message":
                message = event.message
                print(message.topic, message.data.decode(errors="replace"), flush=True)
                position = pb.Position(epoch=message.epoch, offset=message.offset)
                self.positions[message.topic] = position
            case "gap":  # An application would reload its state here.
                note(f"gap: {event.gap.topic}")
                self.positions[event.gap.topic] = event.gap.position
            case "goodbye" if not event.goodbye.reconnect:
                sys.exit(event.goodbye.reason)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("usage: subscriber.py HOST:PORT TOPIC...")
    asyncio.run(Subscriber(sys.argv[1], sys.argv[2:], os.environ.get("HAWSER_TOKEN")).run())
