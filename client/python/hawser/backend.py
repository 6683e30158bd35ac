"""Channels in Python, for a broker that is started with --channel-backend.

    class Chat(Channel):
        def joined(self) -> None:
            self.room = f"chat.{self.params['room']}"
            self.stream_from(self.room, presence="join")

        @action
        def speak(self, data: bytes) -> None:
            self.broadcast(self.room, data)

    run(Chat)

A handler may be a coroutine function. Any other runs on a thread, so it may block.
"""

from hawser._backend_channel import Channel, Reject, action, every
from hawser._backend_server import Admission, Handshake, run, serve

__all__ = ["Admission", "Channel", "Handshake", "Reject", "action", "every", "run", "serve"]
