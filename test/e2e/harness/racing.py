"""Publishers that race on one topic."""

from harness.commands import publish
from harness.events import data_of, offsets, span


def assert_one_order(topic, writers, readers, each):
    """`writers`, keyed by a letter, publish `each` messages apiece. All `readers` must agree."""
    for start in range(0, each, 5):
        for name, writer in writers.items():
            writer.send(*(publish(topic, f"{name}{n}") for n in range(start, start + 5)))

    total = each * len(writers)
    first, *others = (reader.messages(total) for reader in readers)
    assert offsets(first) == span(1, total)
    assert all(other == first for other in others)
    for name in writers:
        assert [d for d in data_of(first) if d[0] == name] == [f"{name}{n}" for n in range(each)]
