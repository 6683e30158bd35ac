"""examples/chat does what it shows."""

import pytest

from harness import Code, built, join, perform, publish, subscribe


@pytest.fixture
def broker(start_broker):
    return start_broker(program=built("examples/chat/chat"))


def enter(broker, user, room, **options):
    client = broker.connect(user=user)
    client.call(join("chat", room=room, **options))
    assert client.expect("stream_change").topic == f"chat.{room}"
    return client


def test_speech_reaches_everyone_in_the_room_and_nobody_else(broker):
    ann, bob, eve = enter(broker, "ann", "1"), enter(broker, "bob", "1"), enter(broker, "eve", "2")
    ann.call(perform("chat", "speak", "hello"))
    for client in (ann, bob):
        message = client.expect("message")
        assert (message.topic, message.sender, message.data) == ("chat.1", "ann", b"hello")
    assert eve.drain() == []


def test_a_returning_user_catches_up(broker):
    ann = enter(broker, "ann", "1")
    ann.call_all([perform("chat", "speak", "seen"), perform("chat", "speak", "missed")])
    bob = enter(broker, "bob", "1", since={"chat.1": ann.expect("message")})
    assert bob.expect("message").data == b"missed"


def test_a_client_without_a_name_is_turned_away(broker):
    assert broker.open().wait_for_end() == Code.UNAUTHENTICATED


def test_there_is_no_way_around_joining_one_room(broker):
    eve = broker.connect(user="eve")
    eve.refused(join("chat"), Code.PERMISSION_DENIED)
    eve.refused(join("chat", room=">"), Code.INVALID_ARGUMENT)
    eve.refused(subscribe("chat.1"), Code.PERMISSION_DENIED)
    eve.refused(publish("chat.1"), Code.PERMISSION_DENIED)
