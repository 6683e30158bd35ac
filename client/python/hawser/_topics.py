"""The grammar of topics and patterns."""

import re
from collections.abc import Iterator
from typing import Generic, TypeVar

from hawser._errors import Code, HawserError

T = TypeVar("T")

_MAX_SIZE = 255
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_WILDCARD = re.compile(r"(?:^|\.)[*>](?:\.|\Z)")


def is_pattern(topic: str) -> bool:
    return ("*" in topic or ">" in topic) and _WILDCARD.search(topic) is not None


def encode_topic(topic: str, may_be_pattern: bool = False) -> bytes:
    """Fails unless it is valid."""
    encoded = topic.encode()
    if (
        topic.isprintable()
        and 0 < len(encoded) <= _MAX_SIZE
        and "*" not in topic
        and ">" not in topic
    ):
        return encoded
    if is_pattern(topic) and not may_be_pattern:
        fault = "has a wildcard token (* or >), which only a subscription may have"
    elif _CONTROL.search(topic):
        fault = "has a control character"
    elif 0 < len(encoded) <= _MAX_SIZE:
        return encoded
    else:
        fault = f"has {len(encoded)} bytes; the limit is {_MAX_SIZE}" if topic else "is empty"
    raise HawserError(Code.INVALID_ARGUMENT, f"topic {topic[:_MAX_SIZE]!r} {fault}")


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

    def overlapping(self, pattern: str) -> Iterator[T]:
        """The values of the patterns that have some topic in common with that one."""
        token, dot, rest = pattern.partition(".")
        for name in self._children if token in ("*", ">") else (token, "*", ">"):
            if child := self._children.get(name):
                if name == ">" or not dot:
                    yield from child._values
                if dot or token == ">":
                    yield from child.overlapping(rest if dot else ">")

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
