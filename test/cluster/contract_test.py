"""What clients may count on, whichever message log there is and whichever node each is on."""

import re

import pytest
from observing import OPEN, attendee, subscriber

from harness import (
    KIB,
    Cli,
    Code,
    code_of,
    data_of,
    join,
    kinds,
    offsets,
    pb,
    perform,
    publish,
    span,
    subscribe,
    unsubscribe,
    workers,
)
from harness.racing import assert_one_order


def test_commands_run_in_order_and_outlive_a_half_close(nodes):
    here, there = nodes
    reader, writer = subscriber(there, "a"), here.connect()
    ids = writer.request(join("probe", stream="a"))
    for n in range(0, 90, 3):
        ids += writer.request(publish("a", n), perform("probe", "broadcast", n + 1), subscribe("b"))
        ids += writer.request(publish("a", n + 2), unsubscribe("b"))
    writer.half_close()
    assert writer.wait_for_end() == Code.OK
    replies = [event.reply for event in writer.take_all() if event.HasField("reply")]
    assert [(reply.id, code_of(reply)) for reply in replies] == [(id, Code.OK) for id in ids]
    assert data_of(reader.messages(90)) == [str(n) for n in range(90)]


def test_everyone_sees_racing_publishers_in_one_order(nodes):
    readers = [subscriber(node, topic) for node in nodes for topic in ("a.b", "a.*")]
    writers = dict(zip("xy", (node.connect(own_socket=True) for node in nodes), strict=True))
    assert_one_order("a.b", writers, readers, each=250)


def test_overlapping_subscriptions_deliver_once_until_the_last_ends(nodes):
    here, there = nodes
    reader, topics = there.connect(), ["a.b", "a.*", "a.>", "*.b", ">"]
    reader.call_all(map(subscribe, [*topics, "end"]))
    for topic in topics:
        here.publish(publish("a.b", topic))
        assert reader.expect("message").data.decode() == topic
        reader.call(unsubscribe(topic))
    here.publish(publish("a.b"))
    here.publish(publish("end"))
    assert reader.expect("message").topic == "end"


def test_glob_and_hash_tag_characters_mean_nothing(nodes):
    here, there = nodes
    names = ["a*", "a?", "[ab]", "a\\", "\\a", "^]", "}", "{a}", "a é"]
    readers = {name: there.connect() for name in names}
    for name, reader in readers.items():
        reader.call_all(map(subscribe, [name, f"{name}.*", f"*.{name}", "end"]))
    for name in ["a", "ab", *names]:
        here.publish(publish(name), publish(f"{name}.x"), publish(f"x.{name}"))
    here.publish(publish("end"))
    for name, reader in readers.items():
        assert {m.topic for m in reader.messages(4)} == {name, f"{name}.x", f"x.{name}", "end"}


@pytest.mark.parametrize("topic", ["{}.b", "{}.*"])
def test_a_publish_right_after_a_subscribe_reply_is_delivered(nodes, topic):
    writer, reader = (node.connect() for node in nodes)
    for n in range(50):
        reader.call(subscribe(topic.format(n)))
        writer.send(publish(f"{n}.b"))
        assert reader.expect("message").topic == f"{n}.b"


@pytest.mark.parametrize("topic", ["a.b", "a.*"])
def test_subscribing_again_without_a_position_skips_what_was_missed(nodes, topic):
    here, there = nodes
    reader = subscriber(there, topic)
    here.publish(publish("a.b"))
    reader.expect("message")
    reader.call(unsubscribe(topic))
    here.publish(*[publish("a.b")] * 5)
    reader.call(subscribe(topic))
    here.publish(publish("a.b"))
    assert reader.expect("message").offset == 7


def test_a_client_resumes_elsewhere_while_publishing_goes_on(deploy):
    here, there, elsewhere = deploy(*OPEN, count=3)
    reader, writer = subscriber(there, "a"), here.connect()
    writer.call_all([publish("a")] * 5)
    seen = reader.messages(2)[-1]  # In the middle of a run.
    reader.cancel()
    for _ in range(40):  # Several pages of history.
        writer.call(publish("a", bytes(32 * KIB)))
    reader = elsewhere.connect()
    reader.request(subscribe("a", since=seen))
    for _ in range(55):
        writer.send(publish("a"))
    assert reader.expect("reply").position.offset == 2
    assert offsets(reader.expect("message") for _ in span(3, 100)) == span(3, 100)
    reader.refused(subscribe("a", since=seen), Code.FAILED_PRECONDITION)


def test_last_reaches_further_back_each_time_without_a_gap(nodes):
    here, there = nodes
    for _ in range(2):
        here.publish(*[publish("a")] * 3)
    for last, first in (0, 7), (1, 6), (4, 3), (99, 1):
        reader = there.connect()
        reply = reader.call(subscribe("a", last=last))
        assert (reply.position.offset, reply.head) == (first - 1, 6)
        assert offsets(reader.expect("message") for _ in span(first, 6)) == span(first, 6)


def test_seven_missed_with_room_for_five_is_a_gap_then_five(deploy):
    here, there = deploy(*OPEN, "--history-size", "550KiB", "--redis-history-size", "550KiB")
    (seen,) = here.publish(publish("a"))
    for _ in range(7):
        here.publish(publish("a", bytes(100 * KIB)))
    reader = subscriber(there, "a", since=seen)
    assert reader.expect("gap").position == pb.Position(epoch=seen.epoch, offset=3)
    assert offsets(reader.expect("message") for _ in range(5)) == span(4, 8)


def test_another_epoch_is_a_gap_then_all_that_is_retained(nodes):
    here, there = nodes
    epoch = here.publish(publish("a"), publish("a"))[0].epoch
    reader = subscriber(there, "a", since=pb.Position(epoch=epoch + 1, offset=1))
    assert reader.expect("gap").position == pb.Position(epoch=epoch, offset=0)
    assert offsets(reader.messages(2)) == [1, 2]


def test_overload_drops_nothing(deploy):
    here, there = deploy(*OPEN, *workers(1), "--max-queue", 16)
    reader, writer = subscriber(there, "a"), here.connect()
    for n in range(1000):
        writer.send(publish("a", n))
    assert data_of(reader.messages(1000)) == [str(n) for n in range(1000)]


def test_a_slow_subscriber_is_cut_and_slows_nobody(deploy):
    here, there = deploy(*OPEN, "--max-pending", "4MiB")
    subscriber(there, "a", own_socket=True).stop_reading()
    healthy = subscriber(there, "a")
    for offset in span(1, 400):
        here.publish(publish("a", bytes(256 * KIB)))
        assert healthy.expect("message").offset == offset
        if there.metric("hawser_disconnects_total", reason="slow_subscriber"):
            return
    pytest.fail("nobody was cut")


def test_a_bad_publish_fails_alone_but_takes_a_unary_call_with_it(nodes):
    here, there = nodes
    reader, writer = subscriber(there, "a"), here.connect()
    commands = publish("a", "before"), publish("a.*"), publish("a", "after")
    assert here.refusal(*commands).code() == Code.INVALID_ARGUMENT
    codes = [code_of(writer.reply(id)) for id in writer.request(*commands)]
    assert codes == [Code.OK, Code.INVALID_ARGUMENT, Code.OK]
    assert [(m.offset, m.data) for m in reader.messages(2)] == [(1, b"before"), (2, b"after")]


def test_a_unary_publish_says_where_each_message_landed(nodes):
    here, there = nodes
    reader = subscriber(there, "*")
    positions = here.publish(*(publish(topic, n) for n, topic in enumerate("aaba")))
    assert offsets(positions) == [1, 2, 1, 3]
    messages = sorted(reader.messages(4), key=lambda message: message.data)
    assert [pb.Position(epoch=m.epoch, offset=m.offset) for m in messages] == positions


def test_data_headers_and_sender_arrive_live_and_from_history(deploy):
    here, there, elsewhere = deploy(*OPEN, count=3)
    live = subscriber(there, "a")
    data, headers = bytes(range(256)), {"trace": "é1", "empty": ""}
    epoch = here.connect(user="ann").call(publish("a", data, headers)).position.epoch
    sent = pb.Message(topic="a", data=data, headers=headers, sender="ann", offset=1, epoch=epoch)
    assert live.expect("message") == subscriber(elsewhere, "a", last=1).expect("message") == sent


def test_a_channel_broadcasts_streams_and_resumes_but_cannot_be_bypassed(deploy):
    here, there, elsewhere = deploy(count=3)
    ann, bob = here.connect(user="ann"), there.connect()
    for client in ann, bob:
        client.call(join("probe", stream="a"))
        client.expect("stream_change")
    ann.call(perform("probe", "broadcast", "one"))
    seen = bob.expect("message")
    assert (seen.data, seen.sender, seen.headers) == (b"one", "ann", {"via": "probe"})

    bob.cancel()
    ann.call(perform("probe", "broadcast", "two"))
    bob = elsewhere.connect()
    bob.call(join("probe", stream="a", since={"a": seen}))
    assert bob.expect("stream_change").position.offset == 1
    assert bob.expect("message").data == b"two"
    for command in publish("a"), subscribe(">"):
        bob.refused(command, Code.PERMISSION_DENIED)


def test_a_member_is_an_identity_and_leaves_with_its_last_connection(nodes):
    here, there = nodes
    first, second = attendee(here, "room", "ann"), attendee(there, "room", "ann")
    watcher = attendee(there, "room")
    watcher.wait_for({"ann"})
    first.client.call(unsubscribe("room"))
    bob = attendee(here, "room", "bob")
    for roster in watcher, bob:
        roster.wait_for({"ann", "bob"})
    second.client.cancel()
    for roster in watcher, bob:
        roster.wait_for({"bob"})


def test_an_identity_is_disconnected_everywhere(nodes):
    anns, bob = [node.connect(user="ann") for node in nodes], nodes[1].connect(user="bob")
    result = Cli(nodes[0]).run("disconnect", "--identity", "ann", "--reason", "banned")
    assert (result.stdout, result.stderr) == ("disconnected 2\n", "")
    assert re.search("an operator .*disconnected [12] connections by identity", nodes[1].log)
    for ann in anns:
        goodbye = ann.expect("goodbye")
        assert (goodbye.cause, goodbye.reason, goodbye.reconnect) == ("kicked", "banned", False)
        assert ann.wait_for_end() == Code.ABORTED
    assert kinds(bob.drain()) == []


def test_the_heaviest_topics_and_connections_lead_their_lists(nodes):
    here, there = nodes
    chatty, bulky, idle = (here.connect(user=user) for user in ("chatty", "bulky", "idle"))
    readers = [subscriber(there, "large", user="reader") for _ in range(2)]
    idle.call(publish("quiet"))

    def first(node, listing, order):
        return Cli(node).json(listing, "--sort", order)[listing][0]

    for listing, name, order, node, expected in [
        ("topics", "name", "messages-in", here, "unheard"),
        ("topics", "name", "messages", here, "unheard"),
        ("topics", "name", "bytes-in", here, "large"),
        ("topics", "name", "bytes-out", there, "large"),
        ("connections", "identity", "messages-in", here, "chatty"),
        ("connections", "identity", "bytes-in", here, "bulky"),
        ("connections", "identity", "messages-out", there, "reader"),
    ]:
        chatty.call_all([publish("unheard")] * 500)
        bulky.call(publish("large", bytes(256 * KIB)))
        for reader in readers:
            reader.expect("message")
        assert first(node, listing, order)[name] == expected
    rates = first(there, "topics", "messages-out")["traffic"]
    assert rates["messages_out"] == pytest.approx(2 * rates["messages_in"], rel=0.3)
    assert rates["bytes_in"] / rates["messages_in"] == pytest.approx(256 * KIB, rel=0.01)
    for path in "/metrics", "/status.json", "/history.json":
        assert not re.search("unheard|chatty", here.get(path)[1])
