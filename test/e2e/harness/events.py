"""Views of events and messages that make assertions short."""

from harness.connection import kind_of


def kinds(events):
    return [kind_of(event) for event in events]


def data_of(messages):
    return [message.data.decode() for message in messages]


def offsets(messages):
    return [message.offset for message in messages]


def span(first, last):
    """The offsets from `first` to `last`, both included."""
    return list(range(first, last + 1))
