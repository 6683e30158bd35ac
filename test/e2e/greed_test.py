"""Clients that fill every limit stay inside the broker's total, and leave others a share."""

import contextlib
import itertools
import string
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import (
    KIB,
    MIB,
    SERVER,
    Broker,
    Code,
    code_of,
    join,
    pb,
    perform,
    publish,
    subscribe,
    unsubscribe,
    wait_until,
)
from harness.cgroup import limited
from harness.hog import Hog, frame
from harness.web import OVER_WEB

HITS = "hawser_limit_hits_total"
# What stops a frame without end. gRPC looks at the size only when it has the whole.
ENDLESS = "max-frame-size" if OVER_WEB else "max-transport-memory"
SMALL = (384 if OVER_WEB else 300) * MIB
OWN = "######"  # Each hog puts its number here, so that they share nothing.


def own(encoded, number):
    return encoded.replace(OWN.encode(), b"%06d" % number)


def tiny_params(count):
    names = itertools.product(string.ascii_letters + string.digits, repeat=4)
    return {"".join(name): "" for name in itertools.islice(names, count)}


# The commands that make the broker keep the most, for each kind of thing that it keeps.
STATE = {
    "topics": lambda: [subscribe(f"{OWN}{i}") for i in range(10_000)],
    "long topics": lambda: [subscribe(f"{OWN}{i}".ljust(255, "x")) for i in range(10_000)],
    "patterns": lambda: [subscribe(f"{OWN}{i:04}{'.x' * 121}.*") for i in range(2_000)],
    "presence": lambda: [
        subscribe(f"{OWN}{i}".ljust(255, "x"), presence=pb.PRESENCE_JOIN) for i in range(5_000)
    ],
    "instances": lambda: [join("demo", f"{i}".ljust(255, "x")) for i in range(1_000)],
    "large params": lambda: [join("demo", f"{i}", k="x" * 65_000) for i in range(60)],
    "tiny params": lambda: [join("demo", f"{i}", **tiny_params(256)) for i in range(200)],
}


@contextlib.contextmanager
def capped(memory):
    """A broker that the kernel kills past that much, or else one that is told the figure."""
    with limited("memory", memory) as command:
        program, *flags = command or (SERVER, "--max-memory", memory)
        with Broker(*flags, "--demo-channel", program=program) as broker:
            yield broker
            broker.kill()  # An orderly end would run all that is queued.


def assert_served(broker, client, topic):
    client.call(subscribe(topic))
    client.call_all([join("demo", topic), perform(topic, "echo"), publish(topic, bytes(100 * KIB))])
    broker.publish(publish(topic, "unary"))
    assert [len(message.data) for message in client.messages(2)] == [100 * KIB, 5]


@pytest.mark.parametrize("memory", [512 * MIB, 2048 * MIB], ids=["512MiB", "2GiB"])
def test_two_hundred_that_fill_every_limit_stay_inside_the_total(memory):
    state = [frame(commands()) for commands in STATE.values()]
    unread = frame([publish(OWN, bytes(MIB))] * 3)
    slow = frame([perform("work", "sleep", 50)] * 65_000)
    swollen = frame([join("demo", k="")] * 65_000)

    with capped(memory) as broker:
        client = broker.connect(own_socket=True)  # The oldest, which gRPC would cut first.
        hogs = [Hog(broker) for _ in range(200)]
        for number, hog in enumerate(hogs):
            hog.run(own(frame([join("demo", "work"), subscribe(OWN)]), number))
        for number, hog in enumerate(hogs):
            for kind in (number, number + 3):
                hog.run(own(state[kind % len(state)], number))
        assert_served(broker, client, "first")
        assert_served(broker, broker.connect(own_socket=True), "second")

        # All at once, and none reads again.
        for number, hog in enumerate(hogs):
            for encoded in [own(unread, number)] * (number % 4) + [slow, swollen, slow, unread]:
                hog.send(encoded)
        wait_until(lambda: broker.metric(HITS, limit="max-queue-size") > 0)
        peers = [broker.peer(publish("a")) for _ in range(20)]
        with ThreadPoolExecutor(len(peers)) as pool:
            pool.map(lambda peer: peer.send_unfinished(memory // 8), peers)
            for round in range(10):
                assert_served(broker, client, f"round {round}")
        assert_served(broker, broker.connect(own_socket=True), "last")

        samples = broker.scrape().samples
        hits = {labels["limit"]: count for name, labels, count in samples if name == HITS and count}
        print(hits)
        assert {"max-state-size", ENDLESS} <= hits.keys()
        assert broker.peak_memory() <= broker.metric("hawser_memory_budget_bytes") <= memory
        for hog in hogs:
            hog.vanish()
        for peer in peers:
            peer.close()


@pytest.mark.parametrize("kind", STATE)
def test_a_connection_is_charged_what_it_takes_and_gets_it_all_back(start_broker, kind):
    broker = start_broker("--demo-channel", "--max-state-size", "4GiB")
    encoded = frame(STATE[kind]())
    hogs = [Hog(broker) for _ in range(40)]

    def fill(numbers):
        for number in numbers:
            hogs[number].send(own(encoded, number))
            broker.wait_for_metric("hawser_executor_queue_bytes", 0)
            hogs[number].run(frame([unsubscribe("nothing")]))
        return map(broker.metric, ("process_resident_memory_bytes", "hawser_state_bytes"))

    (resident, charged), (more_resident, more_charged) = list(fill(range(8))), fill(range(8, 40))
    taken = (more_resident - resident) / (more_charged - charged)
    print(f"{kind}: takes {taken:.2f} of its charge")
    assert taken < 1.1
    assert broker.metric("hawser_errors_total") == 0
    for hog in hogs:
        hog.vanish()
    broker.wait_for_metric("hawser_state_bytes", 0)


def test_a_frame_without_end_costs_its_own_socket_and_no_other(start_broker):
    broker = start_broker("--max-transport-memory", "256MiB")
    bystanders = [broker.connect(own_socket=True) for _ in range(5)]
    with contextlib.closing(broker.peer(publish("a"))) as peer:
        assert not peer.send_unfinished(1000 * MIB)
    for client in bystanders:
        client.call(publish("a"))
    assert broker.metric(HITS, limit=ENDLESS) == 1


def test_traffic_that_has_passed_is_not_held_against_a_socket(start_broker, authority):
    flags = ("--max-transport-memory", "16MiB", *authority.issue("broker").flags)
    broker = start_broker(*flags, credentials=authority.trusted())
    client = broker.connect()
    client.call(subscribe("a"))
    for _ in range(100):
        client.call(publish("a", bytes(MIB)))
        broker.publish(publish("a", bytes(MIB)), padding="x" * 7000)
        client.messages(2)
    assert broker.metric(HITS, limit="max-transport-memory") == 0


@pytest.mark.parametrize(
    ("controller", "limit", "metric", "least", "most"),
    [
        ("memory", SMALL, "hawser_memory_budget_bytes", SMALL - 30 * MIB, SMALL),
        ("cpu", 50_000, "hawser_cpu_cores", 0.5, 0.5),
    ],
)
def test_the_limit_of_its_own_cgroup_is_found(controller, limit, metric, least, most):
    with limited(controller, limit) as command:
        if not command:
            pytest.skip("this user cannot make a control group")
        with Broker(*command[1:], program=command[0]) as broker:
            assert least <= broker.metric(metric) <= most


def test_two_that_queue_all_they_can_and_vanish_keep_nobody_out(broker):
    for hog in Hog(broker), Hog(broker):
        hog.run(frame([join("demo")]))
        queued = broker.metric("hawser_executor_queue_length")
        hog.send(frame([perform("demo", "sleep", 50)] * 65_000))
        wait_until(lambda before=queued: broker.metric("hawser_executor_queue_length") > before)
        hog.vanish()
    pauses = broker.metric(HITS, limit="max-queue")
    assert_served(broker, broker.connect(), "a")
    assert broker.metric(HITS, limit="max-queue") == pauses
    broker.kill()


def test_a_frame_that_there_is_no_room_for_does_not_run_and_may_be_sent_again(
    start_channel_server, gate
):
    broker = start_channel_server("--max-queue-size", "1MiB")
    commands = [perform("probe", "obey", "wait"), *[perform("probe", "obey", bytes(MIB))] * 3]
    waiting = []
    for active in itertools.count(1):
        client = broker.connect()
        client.call(join("probe"))
        ids = client.request(*commands)
        wait_until(
            lambda want=active: (
                broker.metric("hawser_executor_active_threads") == want
                or broker.metric("hawser_disconnects_total", reason="overloaded")
            )
        )
        if broker.metric("hawser_disconnects_total", reason="overloaded"):
            break
        waiting.append((client, ids))
        assert active < 10
    goodbye = client.expect("goodbye")
    assert (goodbye.cause, goodbye.reconnect, goodbye.last_sequence) == ("overloaded", True, 1)
    broker.connect().call_all([join("probe"), perform("probe", "obey", bytes(KIB))])
    gate.open()
    assert {code_of(client.reply(id)) for client, ids in waiting for id in ids} == {Code.OK}


@pytest.mark.parametrize("left", [True, False], ids=["left", "kept"])
def test_empty_inboxes_do_not_push_out_history(start_broker, left):
    broker = start_broker("--history-size", "1MiB")
    rooms = [f"room.{i}" for i in range(100)]
    for _ in range(5):
        broker.publish(*[publish(room, bytes(100)) for room in rooms])
    hog = Hog(broker)
    inboxes = [f"inbox.{i}" for i in range(10_000)]
    hog.run(frame([subscribe(i) for i in inboxes] + [unsubscribe(i) for i in inboxes if left]))
    client = broker.connect()
    client.call_all([subscribe(room, last=5) for room in rooms])
    assert len(client.messages(500)) == 500
    hog.vanish()
