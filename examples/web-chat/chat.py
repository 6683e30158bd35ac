"""The chat channel, as a backend for the stock broker. See README.md."""

import sys
from urllib.parse import unquote

from hawser.backend import Admission, Channel, Handshake, Reject, action, run


class Chat(Channel):
    def joined(self) -> None:
        if not self.params.get("room"):
            raise Reject("join with a room")
        self.room = f"chat.{self.params['room']}"
        self.stream_from(self.room, presence="join")

    @action
    def speak(self, text: bytes) -> None:
        self.broadcast(self.room, text)


def connect(client: Handshake) -> Admission:
    # This takes the client at its word. A real backend would check a cookie or a token.
    if name := client.metadata.get("user") or unquote(client.token):
        return Admission(identity=name)
    raise Reject("send your name as the token, or as the metadata `user`")


run(Chat, connect=connect, address=sys.argv[1])
