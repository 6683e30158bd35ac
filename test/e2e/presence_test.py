"""Who is on a topic."""

import random
import time

import pytest

from harness import Cli, Code, pb, publish, subscribe, unsubscribe, wait_until
from harness.keys import bearer
from harness.roster import Roster

JOIN, WATCH = pb.PRESENCE_JOIN, pb.PRESENCE_WATCH


def enter(client, presence=JOIN, topic="room"):
    client.call(subscribe(topic, presence=presence))
    return Roster(client)


@pytest.fixture
def guarded(start_broker, signer):
    return start_broker(*signer.flags)


@pytest.fixture
def user(guarded, signer):
    """Connects with an identity, and the right to subscribe to "room" alone."""
    return lambda name: guarded.connect(**bearer(signer.token(sub=name, subscribe=["room"])))


def test_a_snapshot_comes_first_and_then_changes(user):
    watcher = enter(user("watcher"), WATCH)
    assert watcher.client.expect("presence") == pb.PresenceChange(topic="room", snapshot=True)
    ann = enter(user("ann"))
    ann.wait_for({"ann"})
    assert watcher.client.expect("presence") == pb.PresenceChange(topic="room", joined=["ann"])
    ann.client.call(unsubscribe("room"))
    assert watcher.client.expect("presence") == pb.PresenceChange(topic="room", left=["ann"])
    assert ann.client.drain() == []


def test_a_plain_subscriber_neither_sees_nor_is_seen(user):
    plain = user("plain")
    plain.call(subscribe("room"))
    enter(user("ann")).wait_for({"ann"})
    assert plain.drain() == []


def test_subscribing_again_changes_the_part_that_one_plays(user):
    watcher, ann = enter(user("watcher"), WATCH), user("ann")
    for presence, members in [(JOIN, {"ann"}), (WATCH, ()), (JOIN, {"ann"}), (None, ())]:
        enter(ann, presence)
        watcher.wait_for(members)


def test_one_identity_on_two_connections_is_one_member(user):
    watcher = enter(user("watcher"), WATCH)
    phone, laptop = enter(user("ann")), enter(user("ann"))
    watcher.wait_for({"ann"})
    phone.client.call(unsubscribe("room"))
    enter(user("bob"))
    watcher.wait_for({"ann", "bob"})
    assert not any(change.left for change in watcher.events)
    laptop.client.cancel()
    watcher.wait_for({"bob"})


def test_each_anonymous_connection_is_a_member_of_its_own(broker):
    enter(broker.connect())
    names = enter(broker.connect()).client.expect("presence").joined
    assert [name[0] for name in set(names)] == ["#", "#"]


@pytest.mark.parametrize("presence", [JOIN, WATCH])
def test_presence_needs_the_right_to_subscribe(user, presence):
    eve = user("eve")
    eve.refused(subscribe("private", presence=presence), Code.PERMISSION_DENIED)
    assert eve.drain() == []


@pytest.mark.parametrize(("topic", "presence"), [("a.*", JOIN), (">", WATCH), ("a", 9)])
def test_a_pattern_or_an_unknown_presence_is_refused(broker, client, topic, presence):
    client.refused(subscribe(topic, presence=presence), Code.INVALID_ARGUMENT)
    assert broker.metric("hawser_subscriptions") == 0


def test_watchers_that_arrive_during_churn_all_end_with_the_true_list(user):
    rng = random.Random(1)
    clients = {user(name): name for name in [f"user{i % 15}" for i in range(20)]}
    present, watchers = set(), []
    for _ in range(30):
        watchers.append(Roster(user("watcher")))
        late = rng.randrange(10)
        for step in range(10):
            if step == late:
                watchers[-1].client.send(subscribe("room", presence=WATCH))
            client = rng.choice(list(clients))
            present ^= {client}
            client.send(
                subscribe("room", presence=JOIN) if client in present else unsubscribe("room")
            )
        watchers[-1].wait_for({clients[client] for client in present})
    for client in clients:
        client.drain()
    enter(user("last"))  # So that no earlier list can pass for the final one.
    for watcher in watchers:
        watcher.wait_for({"last", *(clients[client] for client in present)})


def test_the_command_lists_members_and_watches_them(broker, start):
    hawser = Cli(broker)
    assert hawser.output("presence", "room") == ""
    watching = start(broker, "presence", "--watch", "room")
    watching.wait_until_it_says("watching")
    start(broker, "sub", "room")
    member = start(broker, "sub", "--presence", "room")
    [name] = hawser.output("presence", "room").split()
    wait_until(lambda: watching.out.decode() == f"+{name}\n", lambda: watching.out)
    member.process.terminate()
    wait_until(lambda: watching.out.decode() == f"+{name}\n-{name}\n", lambda: watching.out)
    watching.process.terminate()
    assert watching.exit_code() == 0


def test_the_command_refuses_a_pattern(broker):
    assert Cli(broker).run("presence", "a.*").returncode == 2
    assert Cli(broker).run("sub", "--presence", "a.*").returncode == 2


def test_a_mass_reconnect_costs_each_watcher_a_few_events(broker, gather):
    size = 5_000
    commands = [subscribe("room", presence=JOIN)] * size

    def everyone():
        """A roster that has had one snapshot."""
        watcher = enter(broker.connect(), WATCH)
        while not watcher.events or watcher.events[-1].more:
            watcher.apply(watcher.client.expect("presence"))
        watcher.client.cancel()
        return watcher

    def arrive():
        peers = gather(broker, commands)
        for peer in peers:
            peer.next("reply")
        return peers

    peers, stayer = arrive(), enter(broker.connect(), WATCH)
    before = everyone()
    assert [len(part.joined) for part in before.events] == [1_000] * 5
    stayer.wait_for(before.members)

    began, cpu = time.monotonic(), broker.metric("process_cpu_seconds_total")
    for peer in peers:
        peer.close()
    peers = arrive()
    broker.wait_for_metric("hawser_subscriptions", size + 1)
    after = everyone()
    stayer.wait_for(after.members)
    seconds, cpu = time.monotonic() - began, broker.metric("process_cpu_seconds_total") - cpu
    assert len(after.members) == size

    changes = stayer.events[len(before.events) :]
    sent = sum(change.ByteSize() for change in changes)
    print(f"{seconds:.1f} s, {cpu:.1f} s of broker CPU, {len(changes)} events, {sent} bytes")
    assert len(changes) < size / 5  # Told one by one, it would be twice the size.
    assert sent < 2 * size * (max(map(len, after.members)) + 5)

    broker.publish(publish("room", "live"))
    assert {peer.next("message").data for peer in peers[::100]} == {b"live"}
    assert broker.metric("hawser_disconnects_total", reason="slow_subscriber") == 0
