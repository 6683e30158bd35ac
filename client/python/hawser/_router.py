"""Who gets which message."""

from dataclasses import dataclass, field

from hawser._inbox import Inbox, Mark
from hawser._topics import PatternTree, is_pattern
from hawser._values import Gap, Message, Position
from hawser.v1 import broker_pb2 as pb

_MAX_ROUTES = 1024


@dataclass(slots=True)
class _Topic:
    epoch: int
    offset: int
    inboxes: list[Inbox] = field(default_factory=list)
    # The broker has started it afresh in this other epoch, so its messages do not follow on.
    foreign_epoch: int = 0
    head: int = 0  # Where the replay ends that these wait for.
    catching_up: list[Inbox] = field(default_factory=list)


_Route = tuple[_Topic | None, list[Inbox]]


class Router:
    """Keeps one position for each literal topic, whatever its inboxes, as the broker does."""

    def __init__(self, touched: list[Inbox]) -> None:
        self.touched = touched
        self._topics: dict[str, _Topic] = {}
        self._patterns: PatternTree[Inbox] = PatternTree()
        self._claims: PatternTree[Inbox] = PatternTree()  # With the literal topics too.
        self._routes: dict[str, _Route] = {}

    def claim(self, name: str, inbox: Inbox) -> None:
        """It is about to be added."""
        self._claims.add(name, inbox)

    def add(self, name: str, inbox: Inbox, start: Position) -> None:
        """`start` becomes the position if `name` is a literal topic that has none."""
        self.claim(name, inbox)
        self._routes.clear()
        if is_pattern(name):
            return self._patterns.add(name, inbox)
        topic = self._topics.setdefault(name, _Topic(*start))
        if start.epoch != topic.epoch:
            topic.foreign_epoch = start.epoch
        topic.inboxes.append(inbox)

    def remove(self, name: str, inbox: Inbox) -> None:
        self._claims.remove(name, inbox)
        self._routes.clear()
        if is_pattern(name):
            self._patterns.remove(name, inbox)
        elif topic := self._topics.get(name):
            topic.inboxes = [other for other in topic.inboxes if other is not inbox]
            topic.catching_up = [other for other in topic.catching_up if other is not inbox]
            if not topic.inboxes:
                del self._topics[name]

    def position(self, name: str) -> Position:
        return Position(self._topics[name].epoch, self._topics[name].offset)

    def is_shared(self, name: str, inbox: Inbox | None = None) -> bool:
        """Whether one of its topics also goes to another inbox, or is about to. The broker would
        not replay that topic, and for a pattern it would not say so."""
        return any(other is not inbox for other in self._claims.overlapping(name))

    def await_head(self, name: str, inbox: Inbox, reply: pb.Reply) -> None:
        """Marks the end of the replay that this reply to a subscribe announces."""
        if reply.position.offset >= reply.head:
            return inbox.put(Mark.CAUGHT_UP)
        topic = self._topics[name]
        topic.head = reply.head
        if inbox not in topic.catching_up:
            topic.catching_up.append(inbox)

    def deliver(self, run: list[Message], size: int) -> None:
        """Takes messages that follow each other on one topic."""
        first = run[0]
        topic, inboxes = self._routes.get(first.topic) or self._find(first.topic)
        if topic is not None:
            follows = first.offset == topic.offset + 1 and first.epoch == topic.epoch
            if follows and not (topic.catching_up and topic.head < run[-1].offset):
                topic.offset += len(run)
            elif len(run) > 1:
                for message in run:
                    self.deliver([message], size // len(run))
                return
            elif not self._leap(topic, first, inboxes):
                return
        for inbox in inboxes:
            inbox.put_all(run, size)
        if topic is not None and topic.catching_up:
            self._check_head(topic)

    def skip(self, name: str, position: Position) -> None:
        """Reports a gap, after which the topic's messages follow `position`."""
        topic, inboxes = self._find(name)
        for inbox in inboxes:
            inbox.put(Gap(name))
        if topic:
            topic.epoch, topic.offset = position
            self._check_head(topic)

    def tell(self, change: pb.PresenceChange) -> None:
        if topic := self._topics.get(change.topic):
            for inbox in list(topic.inboxes):
                inbox.tell(change)

    def commit(self) -> None:
        while self.touched:
            self.touched.pop().commit()

    def _find(self, name: str) -> _Route:
        if len(self._routes) >= _MAX_ROUTES:
            self._routes.clear()
        topic = self._topics.get(name)
        inboxes = self._patterns.match(name)
        route = self._routes[name] = topic, topic.inboxes + inboxes if topic else inboxes
        return route

    @staticmethod
    def _leap(topic: _Topic, message: Message, inboxes: list[Inbox]) -> bool:
        """For a message that may not be the next one. Returns False if it is a repeat."""
        # A pattern's replay may bring it again, if the topic's own subscription resumed later.
        if message.epoch == topic.epoch and message.offset <= topic.offset:
            return False
        # After a failover of Redis, the offsets go on under a new epoch. Any other leap is a hole
        # that the broker cannot know of: a channel has started afresh what another was to resume.
        is_foreign = topic.epoch != message.epoch == topic.foreign_epoch
        if message.offset != topic.offset + 1 or is_foreign:
            for inbox in inboxes:
                inbox.put(Gap(message.topic))
        topic.epoch, topic.offset = message.epoch, message.offset
        return True

    @staticmethod
    def _check_head(topic: _Topic) -> None:
        while topic.catching_up and topic.offset >= topic.head:
            topic.catching_up.pop().put(Mark.CAUGHT_UP)
