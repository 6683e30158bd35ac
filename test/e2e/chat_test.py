"""examples/chat and the backend of examples/web-chat do what they show, and do the same."""

import pytest

from harness import Code, built, join, kinds, leave, perform, publish, subscribe
from harness.backend import python_chat


@pytest.fixture(params=["C++", "Python"])
def broker(request, start_broker, unix_address):
    if request.param == "C++":
        yield start_broker(program=built("examples/chat/chat"))
        return
    with python_chat(unix_address):
        yield start_broker(
            "--channel-backend", f"chat={unix_address}", "--connect-backend", unix_address
        )


def enter(broker, user, room, **options):
    client = broker.connect(user=user)
    client.call(join("chat", room=room, **options))
    assert client.expect("stream_change").topic == f"chat.{room}"
    return client


def test_speech_reaches_everyone_in_the_room_and_nobody_else(broker):
    ann, bob, eve = enter(broker, "ann", "1"), enter(broker, "bob", "1"), enter(broker, "eve", "2")
    ann.call(perform("chat", "speak", "hello"))
    for client in (ann, bob):
        message = client.next("message")
        assert (message.topic, message.sender, message.data) == ("chat.1", "ann", b"hello")
    assert "message" not in kinds(eve.drain())


def test_a_returning_user_catches_up(broker):
    ann = enter(broker, "ann", "1")
    ann.call_all([perform("chat", "speak", "seen"), perform("chat", "speak", "missed")])
    bob = enter(broker, "bob", "1", since={"chat.1": ann.next("message")})
    assert bob.next("message").data == b"missed"


def test_the_room_knows_who_is_in_it(broker):
    ann = enter(broker, "ann", "1")
    assert ann.expect("presence").joined == ["ann"]
    bob = enter(broker, "bob", "1")
    assert sorted(bob.expect("presence").joined) == ["ann", "bob"]
    assert ann.expect("presence").joined == ["bob"]
    bob.cancel()
    assert ann.expect("presence").left == ["bob"]


def test_one_who_leaves_can_neither_hear_nor_speak(broker):
    ann, bob = enter(broker, "ann", "1"), enter(broker, "bob", "1")
    bob.call(leave("chat"))
    assert bob.next("stream_change").stopped
    ann.call(perform("chat", "speak"))
    bob.refused(perform("chat", "speak"), Code.NOT_FOUND)
    assert "message" not in kinds(bob.drain())


def test_only_its_own_actions_run_and_each_is_counted(broker):
    ann = enter(broker, "ann", "1")
    ann.refused(perform("chat", "shout"), Code.NOT_FOUND)
    ann.call(perform("chat", "speak"))
    broker.wait_for_metric(
        "hawser_handler_duration_seconds_count", 1, channel="chat", action="speak"
    )


def test_a_client_without_a_name_is_turned_away(broker):
    assert broker.open().wait_for_end() == Code.UNAUTHENTICATED


def test_there_is_no_way_around_joining_one_room(broker):
    eve = broker.connect(user="eve")
    eve.refused(join("chat"), Code.PERMISSION_DENIED)
    eve.refused(join("chat", room=">"), Code.INVALID_ARGUMENT)
    eve.refused(subscribe("chat.1"), Code.PERMISSION_DENIED)
    eve.refused(publish("chat.1"), Code.PERMISSION_DENIED)
