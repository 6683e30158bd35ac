"""A repeated publish is not delivered again, whichever message log there is."""

import contextlib

from observing import OPEN, subscriber, wait_until_up

from harness import (
    PATIENCE,
    Cli,
    Code,
    code_of,
    data_of,
    join,
    offsets,
    pb,
    perform,
    publish,
    wait_until,
)
from hawser.v1 import broker_pb2_grpc


def send_numbered(client, first, *commands, stream=1, **more):
    """Returns the replies."""
    numbering = pb.Numbering(publisher=b"p" * 16, stream=stream, first=first, **more)
    frame = pb.ClientFrame(commands=commands, numbering=numbering)
    for command in frame.commands:
        command.id = 1
    client.send_bytes(frame.SerializeToString())
    return [client.reply(1) for _ in commands]


def everything_on(node, topic):
    node.publish(publish(topic, "end"))
    reader = subscriber(node, topic, last=10_000)
    return list(iter(lambda: reader.expect("message").data.decode(), "end"))


def test_a_key_is_one_message_through_every_door_and_broker(nodes):
    here, there = nodes
    first = here.connect().call(publish("a", "first", key="k"))
    again = there.connect().call(publish("a", "again", key="k"))
    assert (first.duplicate, again.duplicate, again.position) == (False, True, first.position)

    keys = ["k", "", "new", "new"]
    request = pb.PublishRequest(publications=[publish("a", key, key=key).publish for key in keys])
    response = broker_pb2_grpc.BrokerStub(there.channel).Publish(request, PATIENCE)
    assert (offsets(response.positions), list(response.duplicates)) == ([1, 2, 3, 3], [0, 3])

    result = Cli(there).run("pub", "a", "by hand", "--key", "k")
    assert (result.returncode, "duplicate: 1 message" in result.stderr) == (0, True)
    assert everything_on(here, "a") == ["first", "", "new"]
    assert there.metric("hawser_duplicates_total") == 4


def test_a_key_or_a_publisher_belongs_to_one_sender(nodes):
    clients = [node.connect(user=user) for node, user in zip(nodes, ("ann", "bob"), strict=True)]
    for client in clients:
        assert not client.call(publish("a", "keyed", key="k")).duplicate
        assert not client.call(publish("b", key="k")).duplicate
        assert not send_numbered(client, 1, publish("a", "numbered"))[0].duplicate
    assert everything_on(nodes[0], "a") == ["keyed", "numbered"] * 2


def test_a_key_is_forgotten_after_the_window(deploy):
    client = deploy(*OPEN, "--dedupe-window", "200ms", count=1)[0].connect()
    client.call(publish("a", key="k"))
    wait_until(lambda: client.call(publish("a", key="k")).position.offset == 2)


def test_a_flood_of_keys_costs_only_its_own_sender(deploy):
    (node,) = deploy(*OPEN, "--dedupe-size", "256KiB", count=1)
    ann, flooder = node.connect(user="ann"), node.connect(user="flooder")
    hers = [publish("a", key=str(n)) for n in range(10)]
    ann.call_all(hers)
    for frame in range(10):
        flooder.send(*(publish("a", key=f"{frame}.{n}") for n in range(500)))
    assert not flooder.call(publish("a", key="0.0")).duplicate
    assert all(reply.duplicate for reply in ann.call_all(hers))
    assert node.metric("hawser_limit_hits_total", limit="dedupe-size") > 3000


def test_a_key_that_is_refused_can_be_used_again(nodes):
    client = nodes[0].connect()
    assert "256 bytes" in client.refused(publish("a", key="k" * 256), Code.INVALID_ARGUMENT)
    client.refused(publish("a", bytes(1024 * 1024 + 1), key="k"), Code.RESOURCE_EXHAUSTED)
    assert not client.call(publish("a", key="k")).duplicate


def test_a_frame_that_is_sent_again_lands_once_on_every_topic(nodes):
    here, there = (node.connect() for node in nodes)
    assert here.welcome.log_id == there.welcome.log_id != 0
    commands = [publish(f"t{n % 20}", n) for n in range(100)]
    before = send_numbered(here, 1, *commands[:30]) + send_numbered(here, 31, *commands[30:70])
    again = {"stream": 2, "unanswered": 11, "first_sent_unix_ms": here.welcome.unix_ms}
    after = send_numbered(there, 11, *commands[10:], **again)
    assert [reply.duplicate for reply in after] == [True] * 60 + [False] * 30
    assert [reply.position for reply in after[:60]] == [reply.position for reply in before[10:]]
    assert everything_on(nodes[0], "t3") == ["3", "23", "43", "63", "83"]


def test_a_refusal_of_what_is_sent_again_does_not_say_that_it_failed(deploy):
    client = deploy("--allow-topics", "a", count=1)[0].connect()
    (reply,) = send_numbered(client, 1, publish("b"), first_sent_unix_ms=client.welcome.unix_ms)
    assert (code_of(reply), "may have been published" in reply.error.message) == (
        Code.UNKNOWN,
        True,
    )


def test_a_numbering_that_makes_no_sense_ends_the_stream(broker):
    client = broker.connect()
    client.send_bytes(pb.ClientFrame(numbering=pb.Numbering(first=1)).SerializeToString())
    assert (client.wait_for_end(), "16 bytes" in client.details) == (Code.INVALID_ARGUMENT, True)


def test_an_actions_key_reaches_its_handler_which_runs_every_time(nodes):
    client = nodes[0].connect()
    client.call(join("probe"))
    keys = ["é 1", "é 1", ""]
    assert data_of(client.call_all(perform("probe", "key", key=key) for key in keys)) == keys
    client.call_all([perform("probe", "broadcast_once", "a", key="k")] * 2)
    assert everything_on(nodes[1], "a") == [""]
    client.refused(perform("probe", "key", key="k" * 256), Code.INVALID_ARGUMENT)


def test_a_publish_that_redis_did_not_answer_is_settled_by_its_receipt(proxy, start_node):
    node = start_node(via=proxy)
    client = node.connect()
    with contextlib.ExitStack() as fault, proxy.holding("publish"):
        (id,) = client.request(publish("a", "once", key="k"))
        wait_until(proxy.held.is_set)
        fault.enter_context(proxy.down())
    reply = client.reply(id)
    assert (code_of(reply), reply.position.offset) == (Code.OK, 1)
    assert everything_on(node, "a") == ["once"]


def test_a_publishers_receipt_shrinks_as_it_is_answered(redis, node):
    client = node.connect()
    frame = [publish(f"t{n}") for n in range(100)]
    for first in range(1, 2000, 100):
        send_numbered(client, first, *frame, unanswered=max(first - 200, 1))
    send_numbered(client, 2001, publish("t"), unanswered=2001)
    assert redis("HLEN", "hawser:v2:{all}:receipts") == 2  # One is always there.
    assert int(redis("HGET", "hawser:v2:{all}:state", "receipt_bytes")) < 300


def test_what_was_sent_before_redis_was_emptied_is_unknown(redis, node):
    client = node.connect()
    send_numbered(client, 1, publish("a"))
    redis("FLUSHALL")
    client.call_until_it_works(publish("b"))
    wait_until_up(node)
    again = {"stream": 2, "first_sent_unix_ms": client.welcome.unix_ms}
    assert code_of(*send_numbered(client, 1, publish("a"), **again)) == Code.UNKNOWN
    assert everything_on(node, "a") == []
