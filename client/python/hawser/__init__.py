"""A client for the Hawser broker.

    async with hawser.connect("127.0.0.1:50051") as client:
        messages = await client.subscribe("news.>")
        await client.publish("news.today", b"hello")
        async for message in messages:
            print(message.topic, message.text)

`hawser.blocking` is the same without asyncio, and `hawser.backend` serves channels.
"""

from hawser._client import Client, connect
from hawser._errors import Code, GapError, HawserError
from hawser._feeds import ChannelInstance, Subscription
from hawser._options import State, Tls
from hawser._values import Gap, Message, Position, Presence, Published

__all__ = [
    "ChannelInstance",
    "Client",
    "Code",
    "Gap",
    "GapError",
    "HawserError",
    "Message",
    "Position",
    "Presence",
    "Published",
    "State",
    "Subscription",
    "Tls",
    "connect",
]
