"""The grammar of topics and patterns."""

import functools
import re
from typing import Generic, TypeVar

from hawser._errors import Code, HawserError

T = TypeVar("T")

_MAX_SIZE = 255
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_WILDCARD = re.compile(r"(?:^|\.)[*>](?:\.|\Z)")


def is_pattern(topic: str) -> bool:
    return ("*" in topic or ">" in topic) and _WILDCARD.search(topic) is not None


@functools.lru_cache(maxsize=1024)
def encode_topic(topic: str) -> bytes:
    """Fails unless a message can be published to it."""
    encoded = topic.encode()
    if (
        topic.isprintable()
        and 0 < len(encoded) <= _MAX_SIZE
        and "*" not in topic
        and ">" not in topic
    ):
        return encoded
    if is_pattern(topic):
        fault = "has a wildcard token (* or >), which only a subscription may have"
    elif _CONTROL.search(topic):
        fault = "has a control character"
    elif 0 < len(encoded) <= _MAX_SIZE:
        return encoded
    else:
        fault = f"has {len(encoded)} bytes; the limit is {_MAX_SIZE}" if topic else "is empty"
    raise HawserError(Code.INVALID_ARGUMENT, f"topic {topic[:_MAX_SIZE]!r} {fault}")


def overlap(one: str, other: str) -> bool:
    """Whether some topic matches both."""
    left, right = one.split("."), other.split(".")
    for pair in zip(left, right, strict=False):
        if ">" in pair:
            return True
        if pair[0] != pair[1] and "*" not in pair:
            return False
    return len(left) == len(right)


class PatternTree(Generic[T]):
    """Values by pattern. A lookup costs what matches, however many patterns there are."""

    def __init__(self) -> None:
        self._values: list[T] = []
        self._children: dict[str, PatternTree[T]] = {}

    def add(self, pattern: str, value: T) -> None:
        node = self
        for token in pattern.split("."):
            node = node._children.setdefault(token, PatternTree())
        if value not in node._values:
            node._values.append(value)

    def remove(self, pattern: str, value: T) -> None:
        token, dot, rest = pattern.partition(".")
        if (child := self._children.get(token)) is None:
            return
        if dot:
            child.remove(rest, value)
        elif value in child._values:
            child._values.remove(value)
        if not child._values and not child._children:
            del self._children[token]

    def match(self, topic: str) -> list[T]:
        found: list[T] = []
        nodes = [self]
        for token in topic.split("."):
            parents, nodes = nodes, []
            for parent in parents:
                children = parent._children
                if ">" in children:
                    found += children[">"]._values
                if "*" in children:
                    nodes.append(children["*"])
                if token in children:
                    nodes.append(children[token])
            if not nodes:
                break
        for node in nodes:
            found += node._values
        return found
